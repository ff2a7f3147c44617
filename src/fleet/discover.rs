//! From targets to the list of states.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use indexmap::IndexSet;

use super::job::Job;
use super::origin::Origin;
use super::parallel::{REMOTE_THREADS, in_order};
use super::selection::Selection;
use super::target::{Target, TargetKind, TargetOptions};
use crate::error::{Error, Result};
use crate::plan::Workdir;
use crate::store::local::{
    FoundFile, WORKSPACES_FOLDER, find_in_folder, find_workspaces, read_limited,
};
use crate::store::{Store, start_runtime};

/// What the targets lead to.
#[derive(Default)]
pub(crate) struct Discovery {
    /// Each state once.
    pub(crate) jobs: Vec<Job>,
    /// The name of every target, each once.
    pub(super) targets: Vec<Arc<str>>,
    /// The states that a selection did not take.
    pub(super) left_out: Vec<Job>,
    /// For `check`: the options of each target that has a `workdir`.
    pub(super) roots: Vec<Arc<TargetOptions>>,
}

impl Discovery {
    /// A target with a root module is then not empty, and a pattern may name a state's directory.
    pub(crate) fn add_roots(&mut self, targets: &[Target]) {
        let with_roots = targets.iter().filter(|target| target.options.workdir.is_some());
        self.roots = with_roots.clone().map(|target| Arc::clone(&target.options)).collect();
        let not_empty: HashSet<&str> = with_roots.filter_map(|it| it.name.as_deref()).collect();
        self.targets.retain(|target| !not_empty.contains(&**target));
        for job in &mut self.jobs {
            job.other_locations
                .extend(job.options.workdir.iter().map(|it| it.display().to_string()));
        }
    }

    /// Keeps the states that `selection` takes. An `--include` that matches none counts as a
    /// target with no state, as does an `--exclude` that leaves none. Gives the `--exclude` options
    /// that match none.
    pub(crate) fn select(&mut self, selection: &Selection) -> Result<Vec<String>> {
        if selection.takes_all() {
            return Ok(Vec::new());
        }
        let was_empty = self.is_empty();
        let mut idle = selection.idle_patterns();
        let is_taken = |job: &Job| {
            let names = selection.names(job.locations());
            idle.see(&names);
            // A target that could not be searched may hold states that are included.
            let hides_states = job.contents.as_ref().is_some_and(Result::is_err);
            if hides_states { !selection.excludes(&names) } else { selection.takes(&names) }
        };
        (self.jobs, self.left_out) = std::mem::take(&mut self.jobs).into_iter().partition(is_taken);
        let not_empty: HashSet<_> = self.left_out.iter().flat_map(|job| &job.targets).collect();
        self.targets.retain(|target| !not_empty.contains(target));
        // A root whose states are left out must not be taken for one that has none.
        let with_states: HashSet<_> =
            self.left_out.iter().map(|job| &job.options.workdir).collect();
        self.roots.retain(|root| {
            let names = selection.names(root.workdir.iter().filter_map(|folder| folder.to_str()));
            idle.see(&names);
            selection.takes(&names) && !with_states.contains(&root.workdir)
        });
        let idle = idle.into_words()?;
        if self.is_empty() && !was_empty && idle.include.is_empty() {
            self.targets.push("what --exclude leaves".into());
        }
        self.targets.extend(idle.include.into_iter().map(Arc::from));
        Ok(idle.exclude)
    }

    fn is_empty(&self) -> bool {
        self.jobs.is_empty() && self.roots.is_empty()
    }

    /// Marks the states that may not be the only one of their directory.
    /// `is_configured_outside` if the command line gives settings, so that others lead to other states.
    pub(crate) fn mark_shared_directories(&mut self, is_configured_outside: bool) {
        let folder = |job: &Job| fs::canonicalize(job.directory()?.path()).ok();
        let mut states = HashMap::<PathBuf, usize>::new();
        self.all().filter_map(folder).for_each(|it| *states.entry(it).or_default() += 1);
        let has_several =
            |it: PathBuf| states.get(&it) != Some(&1) || it.join(WORKSPACES_FOLDER).exists();
        for job in &mut self.jobs {
            let is_piped = job.contents.is_some();
            let is_one_environment = is_configured_outside || job.options.is_one_environment;
            let is_in_doubt = is_one_environment || is_piped || job.may_have_siblings;
            job.may_share_directory |= is_in_doubt || folder(job).is_none_or(has_several);
        }
    }

    /// Every state that was found, taken or not.
    pub(crate) fn all(&self) -> impl Iterator<Item = &Job> {
        self.jobs.iter().chain(&self.left_out)
    }
}

/// What one target leads to.
#[derive(Default)]
struct TargetStates {
    /// Its path or URL, without secrets.
    name: String,
    jobs: Vec<Job>,
    /// If its states are local, the folder that holds them.
    folder: Option<PathBuf>,
}

/// The states that the targets name or hold. Folders in `skip` are not searched.
pub(crate) fn discover(targets: &[Target], skip: &[PathBuf]) -> Discovery {
    let skip: Vec<PathBuf> = skip.iter().filter_map(|path| fs::canonicalize(path).ok()).collect();
    let (mut jobs, mut folders, mut seen) = (Vec::<Job>::new(), Vec::new(), HashMap::new());
    let mut names = IndexSet::new();
    let mut threads = 1;
    if targets.iter().any(Target::is_remote) {
        start_runtime();
        threads = REMOTE_THREADS;
    }
    in_order(
        targets,
        threads,
        |target| (target.name.clone(), list(target, &skip)),
        |(given_name, TargetStates { name, jobs: found, folder })| {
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
    Discovery { jobs, targets: names.into_iter().collect(), ..Discovery::default() }
}

/// Of two targets for one state, the one that says more about it decides.
fn merge(first: &mut Job, mut second: Job) {
    let rank = |job: &Job| (job.options.origin != Origin::CommandLine, job.is_named);
    let is_tied = rank(&second) == rank(first);
    let conflict = if is_tied && second.options.releases != first.options.releases {
        let error = Error::config("two targets give it different provider releases");
        Some(error.hint("name it in one"))
    } else {
        conflict_of_pins(first, &second)
    };
    let has_pins = |job: &Job| job.directory().is_some_and(|it| !it.pins().is_empty());
    if (rank(&second), has_pins(&second)) > (rank(first), has_pins(first)) {
        std::mem::swap(first, &mut second);
    }
    first.targets.append(&mut second.targets);
    first.other_locations.append(&mut second.other_locations);
    first.other_locations.push(second.location);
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

fn list(Target { kind, options, .. }: &Target, skip: &[PathBuf]) -> TargetStates {
    let given = |name: &str, contents| TargetStates {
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
                    TargetStates { name, jobs, folder: None }
                }
                Err(error) => given(&name, Err(error)),
            };
        }
        TargetKind::Nothing => return TargetStates::default(),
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
    TargetStates { name: path.display().to_string(), jobs, folder: Some(resolved) }
}
