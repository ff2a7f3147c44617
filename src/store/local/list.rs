//! Finds the live states in a folder, and passes over their copies.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::pulumi::Stack;
use super::read_head;
use crate::store::{Listed, StoreError};

/// Caches and other people's code, whose states are records or fixtures.
const SKIPPED: [&str; 4] = [".terraform", ".terragrunt-cache", ".git", "node_modules"];

pub(super) fn states(folder: &Path, skip: &[PathBuf]) -> Vec<Listed> {
    let root = fs::canonicalize(folder).unwrap_or_else(|_| folder.to_owned());
    let shown = |path: &Path| match path.strip_prefix(&root) {
        Ok(inside) if folder == Path::new(".") => inside.to_owned(),
        Ok(inside) => folder.join(inside),
        Err(_) => path.to_owned(),
    };
    let walk = WalkDir::new(&root).sort_by_file_name().into_iter();
    let walk = walk.filter_entry(|entry| entry.depth() == 0 || !is_skipped(entry.path(), skip));
    let listed = walk.filter_map(|entry| match entry {
        Ok(entry) if entry.file_type().is_dir() => None,
        Ok(entry) => {
            let is_guess = classify(entry.path())?;
            Some(Listed { path: shown(entry.path()), is_guess, error: None })
        }
        Err(error) => Some(Listed {
            path: shown(error.path().unwrap_or(&root)),
            is_guess: false,
            error: Some(StoreError::io("search it")(io::Error::from(error))),
        }),
    });
    listed.collect()
}

fn is_skipped(path: &Path, skip: &[PathBuf]) -> bool {
    let name = path.file_name().unwrap_or_default();
    let in_backend = path.parent().is_some_and(|parent| parent.ends_with(".pulumi"));
    SKIPPED.iter().any(|skipped| name == *skipped)
        || in_backend && name != "stacks"
        || skip.iter().any(|skipped| skipped == path)
}

/// `None` if the file is no state, and else whether that is only a guess.
fn classify(path: &Path) -> Option<bool> {
    let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
    // A link to nothing is listed, so that it is reported. Opening a pipe would hang.
    let is_special = || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file());
    if name.starts_with("._") {
        // What macOS adds beside each file on a foreign disk.
        None
    } else if name.ends_with(".tfstate") {
        (!is_special()).then_some(false)
    } else if let Some(stack) = Stack::of(path) {
        (stack.is_live() && !is_special()).then_some(false)
    } else {
        let is_candidate = name.ends_with(".json") && !name.ends_with(".checkpoint.json");
        (is_candidate && !is_special() && starts_like_an_export(path)).then_some(true)
    }
}

fn starts_like_an_export(path: &Path) -> bool {
    let mut head = read_head(path, 8192).unwrap_or_default();
    // Without its zero bytes, UTF-16 reads as ASCII.
    head.retain(|&byte| byte != 0);
    let head = String::from_utf8_lossy(&head).to_ascii_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| head.contains(word));
    has(&["\"deployment\"", "\"checkpoint\"", "\"latest\""]) && has(&["\"magic\"", "\"urn:pulumi:"])
}
