//! A unit's local states, which may be beside it, in Terragrunt's cache, or in both.
//!
//! Whenever a file of the unit changes, Terragrunt copies them all into the cache, and so puts a
//! state from beside the unit over the one that the tool has been writing.

use std::fs::File;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use walkdir::WalkDir;

use crate::error::{Error, ErrorKind, Result};
use crate::state::history::{Break, History};
use crate::store::errors;
use crate::store::local::{directory_of_state, find_workspaces, read_limited, workspace_paths};

pub(in crate::workdir) const CACHE_FOLDER: &str = ".terragrunt-cache";
/// Terragrunt leaves it in each folder that it has copied a unit to.
const MANIFEST: &str = ".terragrunt-module-manifest";

/// Which of the two places has the states that the tool will use next.
pub(in crate::workdir) struct LocalStates {
    pub(in crate::workdir) folder: PathBuf,
    /// Why they must not be written.
    pub(in crate::workdir) refusal: Option<Error>,
}

/// `block` has the settings of the unit's `local` backend.
pub(in crate::workdir) fn local_states(
    unit: &Path,
    working_folder: &Result<PathBuf>,
    block: &Map<String, Value>,
) -> Result<LocalStates> {
    let at = |folder: &Path| LocalStates { folder: folder.to_owned(), refusal: None };
    let has_fixed_place = workspace_paths(block, Path::new("")).0.is_absolute();
    let beside = states_in(unit, block);
    let working_folder = match working_folder {
        Ok(folder) => folder,
        Err(_) if has_fixed_place || !beside.is_empty() => return Ok(at(unit)),
        Err(error) => return Err(error.clone()),
    };
    let cached = states_in(working_folder, block);
    if beside.is_empty() {
        if cached.is_empty() && !has_fixed_place {
            refuse_abandoned(unit, block)?;
        }
        return Ok(at(working_folder));
    }
    for name in &cached {
        let (own, copy) = (unit.join(name), working_folder.join(name));
        let refusal = if !beside.contains(name) {
            let message = "it has some states beside it, and others only in Terragrunt's cache";
            Error::new(ErrorKind::Refused, message).hint("name each by its path")
        } else if would_be_lost(&read(&copy)?, &read(&own)?) {
            stale(&own, &copy)
        } else {
            continue;
        };
        return Ok(LocalStates { refusal: Some(refusal), ..at(working_folder) });
    }
    Ok(at(unit))
}

/// Refuses to write a state, which holds `bytes`, if Terragrunt would then copy it over a later one.
pub(crate) fn refuse_if_stale(state: &Path, bytes: &[u8]) -> Result<()> {
    let state = std::path::absolute(state).unwrap_or_else(|_| state.to_owned());
    let unit = directory_of_state(&state);
    let Ok(name) = state.strip_prefix(unit) else { return Ok(()) };
    for folder in folders_in_cache(unit) {
        let copy = folder.join(name);
        if !copy.is_file() {
            continue;
        }
        let cached = read(&copy)?;
        // A module's own fixtures may have the same name.
        let histories = History::of(&cached).zip(History::of(bytes));
        let is_related =
            histories.is_some_and(|(a, b)| a.break_with(&b) != Some(Break::OtherHistory));
        if (is_related || folder.join(MANIFEST).exists()) && would_be_lost(&cached, bytes) {
            return Err(stale(&state, &copy));
        }
    }
    Ok(())
}

/// A unit that has moved, or has another source now, has left its state behind.
fn refuse_abandoned(unit: &Path, block: &Map<String, Value>) -> Result<()> {
    for folder in folders_in_cache(unit).filter(|folder| folder.join(MANIFEST).exists()) {
        if let Some(name) = states_in(&folder, block).first() {
            let state = folder.join(name);
            let message =
                format!("Terragrunt no longer looks for its state at {}", state.display());
            return Err(Error::config(message).hint("name that file, or move it beside the unit"));
        }
    }
    Ok(())
}

fn folders_in_cache(unit: &Path) -> impl Iterator<Item = PathBuf> {
    let walk = WalkDir::new(unit.join(CACHE_FOLDER)).into_iter().filter_entry(|entry| {
        entry.file_type().is_dir()
            && ![".terraform", ".git"].iter().any(|it| entry.file_name() == *it)
    });
    walk.flatten().map(walkdir::DirEntry::into_path)
}

/// Their paths from `folder`. One with an absolute path is in no folder.
fn states_in(folder: &Path, block: &Map<String, Value>) -> Vec<PathBuf> {
    let (default, others) = workspace_paths(block, Path::new(""));
    let found = find_workspaces(folder.join(&default), &folder.join(&others));
    let is_fixed =
        |path: &Path| [&default, &others].iter().any(|it| it.is_absolute() && path.starts_with(it));
    let found = found.into_iter().map(|file| file.path).filter(|path| !is_fixed(path));
    found.filter_map(|path| Some(path.strip_prefix(folder).ok()?.to_owned())).collect()
}

fn read(state: &Path) -> Result<Vec<u8>> {
    let bytes = File::open(state).map_err(errors::io("read it")).and_then(read_limited);
    bytes.map_err(|error| error.at(state.display()))
}

/// Whether anything is lost if `own` is copied over `cached`.
fn would_be_lost(cached: &[u8], own: &[u8]) -> bool {
    let histories = History::of(cached).zip(History::of(own));
    let is_older = histories.is_some_and(|(it, own)| it.break_with(&own) == Some(Break::Older));
    !(cached == own || cached.is_empty() || is_older)
}

fn stale(own: &Path, copy: &Path) -> Error {
    let message = format!(
        "Terragrunt would copy {} over {}, which is newer or of another history",
        own.display(),
        copy.display()
    );
    Error::new(ErrorKind::Refused, message).hint("put the one that is right beside the unit")
}
