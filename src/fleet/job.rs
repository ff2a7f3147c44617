//! One state to work on, and what its targets say about it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;

use super::fingerprint::Fingerprint;
use super::target::TargetOptions;
use crate::error::{Error, Result};
use crate::store::local::FoundFile;
use crate::store::{Address, Found, Presence};
use crate::workdir::Directory;

pub(crate) struct Job {
    /// How reports name it; `-` for standard input.
    pub(crate) location: String,
    pub(crate) options: Arc<TargetOptions>,
    pub(super) address: Address,
    pub(super) identity: Identity,
    /// Its place under `--out`.
    pub(super) relative: PathBuf,
    /// Unless it is certain, it is passed over in silence if it turns out to be no state.
    pub(super) presence: Presence,
    /// 0 if it is not known.
    pub(super) size: u64,
    /// Set where the store is not to be asked: for a stream, or a known failure.
    pub(super) contents: Option<Result<Bytes>>,
    /// Why it is not read: the targets that lead to it disagree.
    pub(super) conflict: Option<Error>,
    /// Its backend may have other workspaces, which could not be listed.
    pub(super) may_have_siblings: bool,
    /// Under `--forget`: other states may have the same working directory.
    pub(super) may_share_directory: bool,
    /// The names of the targets that lead to it.
    pub(super) targets: Vec<Arc<str>>,
    /// It was not just come upon in a search.
    pub(super) is_named: bool,
    /// Its other names, as links give it.
    pub(super) other_locations: Vec<String>,
    /// What a saved plan expects of it. It fails if it holds, or would become, anything else.
    pub(super) expected: Option<Box<Fingerprint>>,
    /// It is planned and reported, but not written: it is past `--limit`, or not in the saved plan.
    pub(super) is_held_back: bool,
}

/// Equal for all the names of one state.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Identity {
    /// Two names for one file must not be in flight at once: they would share one `fcntl` lock.
    Inode(u64, u64),
    Other(String),
}

impl Job {
    /// The directory whose lock file applies. For `-` that is the current one, in which
    /// `state pull` must have run.
    pub(super) fn directory(&self) -> Option<Directory> {
        match &self.options.workdir {
            Some(workdir) => Some(Directory::at(workdir)),
            None => self.address.path().map(|path| Directory::of_state(&path)),
        }
    }

    pub(super) fn new(address: Address, identity: Identity, options: &Arc<TargetOptions>) -> Self {
        Self {
            location: address.location(),
            options: Arc::clone(options),
            address,
            identity,
            relative: PathBuf::new(),
            presence: Presence::Certain,
            size: 0,
            contents: None,
            conflict: None,
            may_have_siblings: false,
            may_share_directory: false,
            targets: Vec::new(),
            is_named: true,
            other_locations: Vec::new(),
            expected: None,
            is_held_back: false,
        }
    }

    pub(super) fn locations(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.location).chain(&self.other_locations).map(String::as_str)
    }

    pub(super) fn given(
        location: &str,
        contents: Result<Bytes>,
        options: &Arc<TargetOptions>,
    ) -> Self {
        let identity = Identity::Other(format!(
            "{location} {:?}",
            contents.as_ref().err().map(Error::to_string)
        ));
        Self {
            contents: Some(contents),
            ..Self::new(Address::of_file(location.as_ref()), identity, options)
        }
    }

    /// For now `relative` is its path with `folder` resolved.
    pub(super) fn local(
        found: FoundFile,
        folder: &Path,
        resolved: &Path,
        options: &Arc<TargetOptions>,
    ) -> Self {
        let FoundFile { path, presence, file, error } = found;
        let (identity, size) = match file {
            Some(file) => (Identity::Inode(file.device, file.inode), file.size),
            None => (Identity::Other(path.to_string_lossy().into_owned()), 0),
        };
        Self {
            relative: resolved.join(path.strip_prefix(folder).unwrap_or(&path)),
            presence,
            size,
            contents: error.map(Err),
            ..Self::new(Address::of_file(&path), identity, options)
        }
    }

    pub(super) fn remote(found: Found, options: &Arc<TargetOptions>) -> Self {
        let Found { state, presence, size, is_named, may_have_siblings } = found;
        let identity = Identity::Other(state.identity());
        let job = Self::new(state, identity, options);
        // A name in a store is free text, and must not lead out of the folder.
        let parts = job.location.replacen("://", "/", 1);
        let parts = parts.split('/').map(|part| match part {
            "" | "." | ".." => format!("%{part}"),
            _ => part.to_owned(),
        });
        Self { relative: parts.collect(), presence, size, is_named, may_have_siblings, ..job }
    }
}
