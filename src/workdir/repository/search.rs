//! Finds a repository's roots, and tells root modules from the modules that they call.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::pulumi::PROJECT_FILES;
use super::root::Root;
use crate::config::file_names;
use crate::config::terraform::{Module, data_folder, is_module_file};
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

impl Root {
    /// The roots under `repository`, itself included, in the order of their paths. A folder that
    /// cannot be read is among them, so that [`Root::storage`] says why.
    pub(crate) fn find(repository: &Path) -> Vec<Self> {
        Self::with_at_least(&Evidence::Likely, repository)
    }

    /// The same, and every other folder of configuration that no module there calls.
    pub(crate) fn find_uncalled(repository: &Path) -> Vec<Self> {
        Self::with_at_least(&Evidence::Faint, repository)
    }

    fn with_at_least(least: &Evidence, repository: &Path) -> Vec<Self> {
        let (mut candidates, mut called) = (Vec::new(), HashSet::new());
        for folder in folders_in(repository) {
            let Ok(names) = file_names(&folder) else {
                candidates.push((Evidence::Certain, Self::module(&folder)));
                continue;
            };
            candidates.push((evidence(&folder, &names, &mut called), Self::module(&folder)));
            if PROJECT_FILES.iter().any(|name| names.contains(*name)) {
                candidates.push((Evidence::Certain, Self::project(&folder)));
            }
        }
        let is_called =
            |root: &Self| root.folder.canonicalize().is_ok_and(|it| called.contains(&it));
        candidates.retain(|(evidence, root)| {
            *evidence == Evidence::Certain || evidence >= least && !is_called(root)
        });
        candidates.into_iter().map(|(_, root)| root).collect()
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
fn evidence(folder: &Path, names: &BTreeSet<String>, called: &mut HashSet<PathBuf>) -> Evidence {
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
        || folder.join("terraform.tfstate.d").is_dir()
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
