//! From targets to the list of states.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;

use super::origin::Origin;
use super::parallel::{REMOTE_THREADS, in_order};
use super::target::{Target, TargetKind, TargetOptions};
use crate::error::{Error, Result};
use crate::store::local::{FoundFile, find_in_folder, find_workspaces, read_limited};
use crate::store::{Address, Found, Presence, Scope, Settings, Store};
use crate::workdir::Directory;

/// One state to work on.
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
    /// It was not just come upon in a search.
    is_named: bool,
}

/// Equal for all the names of one state.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Identity {
    /// Two names for one file must not be in flight at once: they would share one `fcntl` lock.
    Inode(u64, u64),
    Other(String),
}

impl Job {
    fn new(address: Address, identity: Identity, options: &Arc<TargetOptions>) -> Self {
        Self {
            location: address.location(),
            options: Arc::clone(options),
            address,
            identity,
            relative: PathBuf::new(),
            presence: Presence::Certain,
            size: 0,
            contents: None,
            is_named: true,
        }
    }

    fn given(location: &str, contents: Result<Bytes>, options: &Arc<TargetOptions>) -> Self {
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
    fn local(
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

    fn remote(found: Found, options: &Arc<TargetOptions>) -> Self {
        let Found { state, presence, size, is_named } = found;
        let identity = Identity::Other(state.identity());
        let job = Self::new(state, identity, options);
        // A name in a store is free text, and must not lead out of the folder.
        let parts = job.location.replacen("://", "/", 1);
        let parts = parts.split('/').map(|part| match part {
            "" | "." | ".." => format!("%{part}"),
            _ => part.to_owned(),
        });
        Self { relative: parts.collect(), presence, size, is_named, ..job }
    }
}

/// The states that the targets name or hold, each once. Folders in `skip` are not searched.
pub(crate) fn discover(targets: &[Target], skip: &[PathBuf]) -> Vec<Job> {
    let skip: Vec<PathBuf> = skip.iter().filter_map(|path| fs::canonicalize(path).ok()).collect();
    let (mut jobs, mut folders, mut seen) = (Vec::<Job>::new(), Vec::new(), HashMap::new());
    let threads = if targets.iter().any(Target::is_remote) { REMOTE_THREADS } else { 1 };
    in_order(
        targets,
        threads,
        |target| list(target, &skip),
        |(found, folder)| {
            folders.extend(folder.filter(|folder| folder.is_absolute()));
            for job in found {
                match seen.entry(job.identity.clone()) {
                    Entry::Vacant(first) => {
                        first.insert(jobs.len());
                        jobs.push(job);
                    }
                    Entry::Occupied(first) => merge(&mut jobs[*first.get()], job),
                }
            }
        },
    );
    let holds_all = |root: &&Path| folders.iter().all(|folder| folder.starts_with(root));
    let root = folders.first().and_then(|first| first.ancestors().find(holds_all));
    for job in jobs.iter_mut().filter(|job| job.address.is_local()) {
        let path = &job.relative;
        let inside = root.and_then(|root| path.strip_prefix(root).ok());
        job.relative = inside.or(path.file_name().map(Path::new)).unwrap_or(path).to_owned();
    }
    jobs
}

/// Of two targets for one state, the one that says more about it decides.
fn merge(first: &mut Job, second: Job) {
    let rank = |job: &Job| (job.options.origin != Origin::CommandLine, job.is_named);
    if rank(&second) > rank(first) {
        *first = second;
    } else if rank(&second) == rank(first) && second.options.releases != first.options.releases {
        let error = Error::config("two targets give it different provider releases");
        first.contents = Some(Err(error.hint("name it in one")));
    } else if let (Some(one), Some(other)) = (&first.options.workdir, &second.options.workdir)
        && Directory::at(one).pins_otherwise_than(&Directory::at(other))
    {
        let (one, other) = (one.display(), other.display());
        let error = Error::config(format!("{one} and {other} share it and pin different releases"));
        first.contents = Some(Err(error.hint("make them agree")));
    }
}

/// A target's states, and if they are local, the folder that holds them.
fn list(Target { kind, options }: &Target, skip: &[PathBuf]) -> (Vec<Job>, Option<PathBuf>) {
    let (folder, found) = match kind {
        TargetKind::Remote(settings, scope) => {
            return (list_remote(settings, scope, options), None);
        }
        TargetKind::Unusable { name, error } => {
            return (vec![Job::given(name, Err(error.clone()), options)], None);
        }
        TargetKind::Stdin => {
            let bytes = read_limited(std::io::stdin().lock());
            return (vec![Job::given("-", bytes.map(Bytes::from), options)], None);
        }
        TargetKind::Path(folder) if folder.is_dir() => {
            (folder.as_path(), find_in_folder(folder, skip))
        }
        TargetKind::Path(file) => {
            (file.parent().unwrap_or(file), vec![FoundFile::certain(file.clone())])
        }
        TargetKind::LocalWorkspaces { default, others } => {
            (others.parent().unwrap_or(others), find_workspaces(default.clone(), others))
        }
    };
    let resolved = fs::canonicalize(Path::new(".").join(folder)).unwrap_or_default();
    let is_named = !matches!(kind, TargetKind::Path(path) if path == folder);
    let job = |found| Job { is_named, ..Job::local(found, folder, &resolved, options) };
    (found.into_iter().map(job).collect(), Some(resolved))
}

fn list_remote(settings: &Settings, scope: &Scope, options: &Arc<TargetOptions>) -> Vec<Job> {
    let failed = |location: String, error: Error| vec![Job::given(&location, Err(error), options)];
    let store = match Store::open(settings.clone()) {
        Ok(store) => store,
        Err(error) => return failed(options.origin.name(settings.descriptor()), error),
    };
    match store.find(scope) {
        Ok(found) if found.is_empty() => {
            tracing::warn!("found no state under {:?}", store.location(scope));
            Vec::new()
        }
        Ok(found) => found.into_iter().map(|found| Job::remote(found, options)).collect(),
        Err(error) => failed(store.location(scope), error),
    }
}
