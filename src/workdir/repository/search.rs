//! Finds a repository's roots, and tells root modules from the modules that they call.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::pulumi::PROJECT_FILES;
use super::root::Root;
use crate::config::file_names;
use crate::config::terraform::{Module, data_folder, is_module_file};
use crate::store::local::WORKSPACES_FOLDER;
use crate::workdir::backend;
use crate::workdir::modules::is_local_source;
use crate::workdir::providers::LOCK_FILE;

/// Caches and other people's code.
const SKIPPED: [&str; 6] =
    [".terraform", ".git", ".terragrunt-cache", ".pulumi", "node_modules", ".venv"];

/// How sure it is that a folder of configuration is a root module.
#[derive(PartialEq, PartialOrd)]
enum Evidence {
    /// It holds no configuration.
    None,
    /// It may as well be a module for others to call.
    Faint,
    /// It is one, unless another module calls it.
    Likely,
    /// A tool has been run in it, or it cannot be read.
    Certain,
}

/// A folder that may be a root.
struct Candidate {
    root: Root,
    evidence: Evidence,
    /// Its resolved path, and those of the local modules that it calls.
    resolved: Option<PathBuf>,
    calls: Vec<PathBuf>,
    is_root: bool,
}

impl Root {
    /// The roots under `repository`, itself included, in the order of their paths. A folder that
    /// cannot be read is among them, so that [`Root::storage`] says why.
    pub(crate) fn find(repository: &Path) -> Vec<Self> {
        roots_among(candidates(repository, &Evidence::Likely))
    }

    /// The same, and as many more as it takes to reach every folder of configuration.
    pub(crate) fn find_covering(repository: &Path) -> Vec<Self> {
        let mut candidates = candidates(repository, &Evidence::Faint);
        let calls = candidates.iter().filter(|it| !it.root.is_project());
        let mut unreached: HashMap<PathBuf, Vec<PathBuf>> =
            calls.filter_map(|it| Some((it.resolved.clone()?, it.calls.clone()))).collect();
        // Modules that only call each other are what is left after the roots.
        let (roots, called): (Vec<_>, Vec<_>) = candidates.iter_mut().partition(|it| it.is_root);
        for candidate in roots.into_iter().chain(called).filter(|it| !it.root.is_project()) {
            let mut waiting = Vec::from_iter(candidate.resolved.clone());
            while let Some(folder) = waiting.pop() {
                if let Some(calls) = unreached.remove(&folder) {
                    candidate.is_root = true;
                    waiting.extend(calls);
                }
            }
        }
        roots_among(candidates)
    }
}

fn roots_among(candidates: Vec<Candidate>) -> Vec<Root> {
    candidates.into_iter().filter(|it| it.is_root).map(|it| it.root).collect()
}

/// One that no other calls is a root if it has at least the evidence `least`.
fn candidates(repository: &Path, least: &Evidence) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    let mut add = |root: Root, evidence, calls| {
        if evidence != Evidence::None {
            let resolved = root.folder.canonicalize().ok();
            candidates.push(Candidate { root, evidence, resolved, calls, is_root: false });
        }
    };
    for folder in folders_in(repository) {
        let Ok(names) = file_names(&folder) else {
            add(Root::module(&folder), Evidence::Certain, Vec::new());
            continue;
        };
        let mut calls = Vec::new();
        add(Root::module(&folder), evidence(&folder, &names, &mut calls), calls);
        if PROJECT_FILES.iter().any(|name| names.contains(*name)) {
            add(Root::project(&folder), Evidence::Certain, Vec::new());
        }
    }
    let called: HashSet<PathBuf> = candidates.iter().flat_map(|it| it.calls.clone()).collect();
    for Candidate { evidence, resolved, is_root, .. } in &mut candidates {
        let is_called = resolved.as_ref().is_some_and(|it| called.contains(it));
        *is_root = *evidence == Evidence::Certain || &*evidence >= least && !is_called;
    }
    candidates
}

fn folders_in(repository: &Path) -> BTreeSet<PathBuf> {
    let walk = WalkDir::new(repository).sort_by_file_name().into_iter().filter_entry(|entry| {
        let is_skipped = SKIPPED.iter().any(|name| entry.file_name() == *name)
            || entry.path().parent().is_some_and(|parent| data_folder(parent) == entry.path());
        entry.depth() == 0 || entry.file_type().is_dir() && !is_skipped
    });
    let folders = walk.map(|entry| match entry {
        Ok(entry) => entry.into_path(),
        Err(error) => error.path().unwrap_or(repository).to_owned(),
    });
    folders.collect()
}

/// Also adds the folders that this one calls to `called`.
fn evidence(folder: &Path, names: &BTreeSet<String>, called: &mut Vec<PathBuf>) -> Evidence {
    if !names.iter().any(|name| is_module_file(name)) {
        return Evidence::None;
    }
    let Ok(module) = Module::read(folder) else { return Evidence::Certain };
    for call in module.blocks("module", 1).unwrap_or_default() {
        let source = call.block.body.member("source").and_then(|source| source.literal());
        let local = source.filter(|source| is_local_source(source));
        called.extend(local.and_then(|source| folder.join(source).canonicalize().ok()));
    }
    let has_run = names.contains("terraform.tfstate")
        || folder.join(WORKSPACES_FOLDER).is_dir()
        // An absolute TF_DATA_DIR is every folder's.
        || data_folder(Path::new("")).is_relative() && data_folder(folder).join("terraform.tfstate").is_file();
    let has_block = !matches!(backend::find(&module), Ok(None));
    let has_values =
        names.iter().any(|name| name.ends_with(".tfvars") || name.ends_with(".tfvars.json"));
    if has_run || has_block && names.contains(LOCK_FILE) {
        Evidence::Certain
    } else if has_block
        || has_values
        || names.contains(LOCK_FILE)
        || module.blocks("provider", 1).is_ok_and(|blocks| !blocks.is_empty())
    {
        Evidence::Likely
    } else {
        Evidence::Faint
    }
}
