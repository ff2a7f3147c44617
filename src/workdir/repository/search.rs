//! Finds a repository's roots, and tells them from the modules that they call, the files that
//! they include, and the templates that stacks copy.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::pulumi::PROJECT_FILES;
use super::root::Root;
use crate::config::file_names;
use crate::config::terraform::{Module, data_folder, is_module_file};
use crate::config::terragrunt::{STACK_FILE, UNIT_FILES, Unit, unit_file};
use crate::error::{Error, Result};
use crate::store::local::WORKSPACES_FOLDER;
use crate::workdir::backend;
use crate::workdir::inputs::Inputs;
use crate::workdir::modules::is_local_source;
use crate::workdir::providers::LOCK_FILE;
use crate::workdir::root_module::read_unit;
use crate::workdir::unit::{CACHE_FOLDER, Source};

/// Caches and other people's code.
const SKIPPED: [&str; 6] = [".terraform", ".git", CACHE_FOLDER, ".pulumi", "node_modules", ".venv"];

/// How sure it is that a folder of configuration is a root module.
#[derive(PartialEq, PartialOrd)]
enum Evidence {
    /// It holds no configuration.
    None,
    /// It may as well be a module for others to call.
    Faint,
    /// It is one, unless another module calls it.
    Likely,
    /// It is one, unless its empty block is there for the unit that has it as its source.
    Probable,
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
    pub(crate) fn find(repository: &Path, inputs: &Inputs) -> Vec<Self> {
        roots_among(candidates(repository, &Evidence::Likely, inputs))
    }

    /// The same, and as many more as it takes to reach every folder of configuration.
    pub(crate) fn find_covering(repository: &Path, inputs: &Inputs) -> Vec<Self> {
        let mut candidates = candidates(repository, &Evidence::Faint, inputs);
        let calls = candidates.iter().filter(|it| it.root.is_module());
        let mut unreached: HashMap<PathBuf, Vec<PathBuf>> =
            calls.filter_map(|it| Some((it.resolved.clone()?, it.calls.clone()))).collect();
        // Modules that only call each other are what is left after the roots.
        let (roots, called): (Vec<_>, Vec<_>) = candidates.iter_mut().partition(|it| it.is_root);
        for candidate in roots.into_iter().chain(called).filter(|it| it.root.is_module()) {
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
fn candidates(repository: &Path, least: &Evidence, inputs: &Inputs) -> Vec<Candidate> {
    let mut search = Search::default();
    for folder in folders_in(repository) {
        search.look_into(&folder, inputs);
    }
    let Search { mut candidates, sources, templates } = search;
    let is_in = |set: &HashSet<PathBuf>, it: &Candidate| {
        it.resolved.as_ref().is_some_and(|it| set.contains(it))
    };
    candidates.retain(|it| !is_in(&templates, it) || it.root.folder.join(CACHE_FOLDER).exists());
    let called: HashSet<PathBuf> = candidates.iter().flat_map(|it| it.calls.clone()).collect();
    for candidate in &mut candidates {
        candidate.is_root = match candidate.evidence {
            Evidence::Certain => true,
            Evidence::Probable => !is_in(&sources, candidate),
            _ => candidate.evidence >= *least && !is_in(&called, candidate),
        };
    }
    candidates
}

#[derive(Default)]
struct Search {
    candidates: Vec<Candidate>,
    /// The resolved folders that units have as their sources.
    sources: HashSet<PathBuf>,
    /// Those that stacks copy their units and their inner stacks from.
    templates: HashSet<PathBuf>,
}

impl Search {
    fn add(&mut self, root: Root, evidence: Evidence, calls: Vec<PathBuf>) {
        if evidence != Evidence::None {
            let resolved = root.folder.canonicalize().ok();
            self.candidates.push(Candidate { root, evidence, resolved, calls, is_root: false });
        }
    }

    fn look_into(&mut self, folder: &Path, inputs: &Inputs) {
        let Ok(names) = file_names(folder) else {
            return self.add(Root::module(folder), Evidence::Certain, Vec::new());
        };
        let mut calls = Vec::new();
        let mut evidence = evidence(folder, &names, &mut calls);
        if UNIT_FILES.iter().any(|name| names.contains(*name)) {
            // A file of this name may be there only for others to include.
            let is_run = evidence != Evidence::None || names.contains(LOCK_FILE);
            evidence = if is_run { Evidence::Certain } else { Evidence::Likely };
            calls.extend(self.folders_used_by_unit(folder, inputs));
        }
        self.add(Root::module(folder), evidence, calls);
        if names.contains(STACK_FILE)
            && let Err(error) = self.follow_stack(folder, inputs)
        {
            self.add(Root::missing_units(folder, error), Evidence::Certain, Vec::new());
        }
        if PROJECT_FILES.iter().any(|name| names.contains(*name)) {
            self.add(Root::project(folder), Evidence::Certain, Vec::new());
        }
    }

    /// Its source, and the folders whose unit's file it includes.
    fn folders_used_by_unit(&mut self, folder: &Path, inputs: &Inputs) -> Vec<PathBuf> {
        let Ok(Some(unit)) = read_unit(folder, inputs) else { return Vec::new() };
        let parents =
            unit.included_files().filter(|it| UNIT_FILES.iter().any(|name| it.ends_with(name)));
        let mut used: Vec<PathBuf> =
            parents.filter_map(|file| file.parent()?.canonicalize().ok()).collect();
        let Source { files, remote, .. } = Source::of(&unit);
        let source = files.ok().filter(|_| remote.is_none()).and_then(|it| it.canonicalize().ok());
        // A unit that is another's source is still a unit, and so is one that is its own.
        if let Some(source) = source.filter(|source| unit_file(source).is_none()) {
            self.sources.insert(source.clone());
            used.push(source);
        }
        used
    }

    /// Notes the stack's templates. It is an error if its units are not there to be found.
    fn follow_stack(&mut self, folder: &Path, inputs: &Inputs) -> Result<()> {
        let stack = Unit::read(&folder.join(STACK_FILE), &inputs.environment, inputs.account)?;
        let parts = stack.stack_parts()?;
        self.templates.extend(parts.iter().filter_map(|part| part.template.clone()));
        let mut missing = Vec::new();
        for part in parts {
            if !part.is_generated? {
                missing.push(part.heading);
            }
        }
        if missing.is_empty() {
            return Ok(());
        }
        Err(Error::config(format!("its stack has not generated {}", missing.join(", ")))
            .hint("run `terragrunt stack generate` there"))
    }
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
    let block = backend::find(&module);
    let has_block = !matches!(block, Ok(None));
    let is_empty = matches!(block, Ok(Some((_, it))) if it.block.body.members().next().is_none());
    let has_values =
        names.iter().any(|name| name.ends_with(".tfvars") || name.ends_with(".tfvars.json"));
    if has_run {
        Evidence::Certain
    } else if has_block && names.contains(LOCK_FILE) {
        if is_empty { Evidence::Probable } else { Evidence::Certain }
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
