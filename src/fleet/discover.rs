//! From targets to the list of states.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use indexmap::IndexSet;

use super::origin::Origin;
use super::parallel::{REMOTE_THREADS, in_order};
use super::target::{Target, TargetKind, TargetOptions};
use crate::error::{Error, Result};
use crate::plan::Workdir;
use crate::store::local::{FoundFile, find_in_folder, find_workspaces, read_limited};
use crate::store::{Address, Found, Presence, Store};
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
    /// Why it is not read: the targets that lead to it disagree.
    pub(super) conflict: Option<Error>,
    /// Its backend may have other workspaces, which could not be listed.
    pub(super) may_have_siblings: bool,
    /// The names of the targets that lead to it.
    pub(super) targets: Vec<Arc<str>>,
    /// It was not just come upon in a search.
    is_named: bool,
}

/// What the targets lead to.
pub(crate) struct Discovery {
    /// Each state once.
    pub(crate) jobs: Vec<Job>,
    /// The name of every target, each once.
    pub(super) targets: Vec<Arc<str>>,
}

/// What one target leads to.
#[derive(Default)]
struct Listing {
    /// Its path or URL, without secrets.
    name: String,
    jobs: Vec<Job>,
    /// If its states are local, the folder that holds them.
    folder: Option<PathBuf>,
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
            conflict: None,
            may_have_siblings: false,
            targets: Vec::new(),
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

/// The states that the targets name or hold. Folders in `skip` are not searched.
pub(crate) fn discover(targets: &[Target], skip: &[PathBuf]) -> Discovery {
    let skip: Vec<PathBuf> = skip.iter().filter_map(|path| fs::canonicalize(path).ok()).collect();
    let (mut jobs, mut folders, mut seen) = (Vec::<Job>::new(), Vec::new(), HashMap::new());
    let mut names = IndexSet::new();
    let threads = if targets.iter().any(Target::is_remote) { REMOTE_THREADS } else { 1 };
    in_order(
        targets,
        threads,
        |target| (target.name.clone(), list(target, &skip)),
        |(given_name, Listing { name, jobs: found, folder })| {
            let name = Arc::<str>::from(given_name.unwrap_or(name));
            names.insert(Arc::clone(&name));
            folders.extend(folder.filter(|folder| folder.is_absolute()));
            for mut job in found {
                job.targets.push(Arc::clone(&name));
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
    Discovery { jobs, targets: names.into_iter().collect() }
}

/// Of two targets for one state, the one that says more about it decides.
fn merge(first: &mut Job, mut second: Job) {
    let rank = |job: &Job| (job.options.origin != Origin::CommandLine, job.is_named);
    let conflict = if rank(&second) == rank(first)
        && second.options.releases != first.options.releases
    {
        Some(
            Error::config("two targets give it different provider releases").hint("name it in one"),
        )
    } else {
        conflict_of_pins(first, &second)
    };
    let has_pins = |job: &Job| job.directory().is_some_and(|it| !it.pins().is_empty());
    if (rank(&second), has_pins(&second)) > (rank(first), has_pins(first)) {
        std::mem::swap(first, &mut second);
    }
    first.targets.append(&mut second.targets);
    first.may_have_siblings |= second.may_have_siblings;
    first.conflict = first.conflict.take().or(second.conflict).or(conflict);
}

/// A directory that is given for a state overrules the one that it merely lies in.
fn conflict_of_pins(one: &Job, other: &Job) -> Option<Error> {
    if one.options.workdir.is_some() != other.options.workdir.is_some() {
        return None;
    }
    one.directory()?.may_share_a_state_with(&other.directory()?).err()
}

fn list(Target { kind, options, .. }: &Target, skip: &[PathBuf]) -> Listing {
    let given = |name: &str, contents| Listing {
        name: name.to_owned(),
        jobs: vec![Job::given(name, contents, options)],
        folder: None,
    };
    let (path, folder, found) = match kind {
        TargetKind::Remote(settings, scope) => {
            let store = match Store::open(settings.clone()) {
                Ok(store) => store,
                Err(error) => {
                    return given(&options.origin.name(settings.descriptor()), Err(error));
                }
            };
            let name = store.location(scope);
            return match store.find(scope) {
                Ok(found) => {
                    let jobs = found.into_iter().map(|found| Job::remote(found, options)).collect();
                    Listing { name, jobs, folder: None }
                }
                Err(error) => given(&name, Err(error)),
            };
        }
        TargetKind::Nothing => return Listing::default(),
        TargetKind::Unusable { name, error } => return given(name, Err(error.clone())),
        TargetKind::Stdin => {
            return given("-", read_limited(std::io::stdin().lock()).map(Bytes::from));
        }
        TargetKind::Path(folder) if folder.is_dir() => {
            (folder, folder.as_path(), find_in_folder(folder, skip))
        }
        TargetKind::Path(file) => {
            (file, file.parent().unwrap_or(file), vec![FoundFile::certain(file.clone())])
        }
        TargetKind::LocalWorkspaces { default, others } => {
            (default, others.parent().unwrap_or(others), find_workspaces(default.clone(), others))
        }
    };
    let resolved = fs::canonicalize(Path::new(".").join(folder)).unwrap_or_default();
    let is_named = !matches!(kind, TargetKind::Path(path) if path == folder);
    let job = |found| Job { is_named, ..Job::local(found, folder, &resolved, options) };
    let jobs = found.into_iter().map(job).collect();
    Listing { name: path.display().to_string(), jobs, folder: Some(resolved) }
}
