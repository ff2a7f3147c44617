//! Finds the live states in a folder, and passes over their copies.
//!
//! A listing would not do: this also reports what it cannot look into, and tells two names of one
//! file by their inode.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::descriptor::STATE_FILE;
use super::disk::Disk;
use super::names::{name_of, path_of};
use super::read::read_head;
use crate::error::Error;
use crate::store::errors;
use crate::store::pulumi::{self, Stack};
use crate::store::recognise::{HEAD, Presence, SKIPPED_FOLDERS, starts_like_pulumi};
use crate::system::in_parallel;

/// Something on disk that is or may be a state.
pub(crate) struct FoundFile {
    pub(crate) path: PathBuf,
    pub(crate) presence: Presence,
    /// `None` if it cannot be looked at.
    pub(crate) file: Option<FileId>,
    /// Why it could not be looked into.
    pub(crate) error: Option<Error>,
}

#[derive(Clone, Copy)]
pub(crate) struct FileId {
    pub(crate) device: u64,
    pub(crate) inode: u64,
    pub(crate) size: u64,
}

impl From<Metadata> for FileId {
    fn from(file: Metadata) -> Self {
        Self { device: file.dev(), inode: file.ino(), size: file.len() }
    }
}

impl FoundFile {
    pub(crate) fn certain(path: PathBuf) -> Self {
        let file = fs::metadata(&path).ok().map(FileId::from);
        Self { path, presence: Presence::Certain, file, error: None }
    }

    fn unsearchable(path: PathBuf, error: io::Error) -> Self {
        Self { error: Some(errors::io("search it")(error)), ..Self::certain(path) }
    }
}

/// The local backend's states: `default`, and one in each folder of `workspaces`.
pub(crate) fn find_workspaces(default: PathBuf, workspaces: &Path) -> Vec<FoundFile> {
    let mut paths = vec![default];
    match fs::read_dir(workspaces).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
        Ok(entries) => paths.extend(entries.iter().map(|it| it.path().join(STATE_FILE))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        Err(error) => return vec![FoundFile::unsearchable(workspaces.to_owned(), error)],
    }
    paths[1..].sort();
    let is_absent = |error: io::Error| {
        matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
    };
    paths.retain(|path| !fs::symlink_metadata(path).is_err_and(is_absent));
    paths.into_iter().map(FoundFile::certain).collect()
}

/// The states under `folder`, in a stable order, outside the folders in `skip`.
pub(crate) fn find_in_folder(folder: &Path, skip: &[PathBuf]) -> Vec<FoundFile> {
    let root = fs::canonicalize(folder).unwrap_or_else(|_| folder.to_owned());
    let shown = |path: &Path| match path.strip_prefix(&root) {
        Ok(inside) if folder == Path::new(".") => inside.to_owned(),
        Ok(inside) => folder.join(inside),
        Err(_) => path.to_owned(),
    };
    let search = |start: &PathBuf| {
        let walk = WalkDir::new(start).follow_root_links(false).sort_by_file_name().into_iter();
        walk.filter_entry(|entry| !is_skipped(entry.path(), skip))
            .filter_map(|entry| match entry {
                Ok(entry) if entry.file_type().is_dir() => None,
                Ok(entry) => classify(entry.path(), || shown(entry.path())),
                Err(error) => Some(FoundFile::unsearchable(
                    shown(error.path().unwrap_or(&root)),
                    error.into(),
                )),
            })
            .collect::<Vec<_>>()
    };
    // The folders are gone through from where they first branch, in two halves at once.
    let mut top = root.clone();
    let mut starts = loop {
        match fs::read_dir(&top).and_then(Iterator::collect::<io::Result<Vec<_>>>).as_deref() {
            Ok([only])
                if only.file_type().is_ok_and(|it| it.is_dir())
                    && !is_skipped(&only.path(), skip) =>
            {
                top = only.path()
            }
            Ok(entries) => break entries.iter().map(fs::DirEntry::path).collect::<Vec<_>>(),
            Err(error) => return vec![FoundFile::unsearchable(shown(&top), error.kind().into())],
        }
    };
    starts.sort_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
    let (first, second) = starts.split_at(starts.len() / 2);
    let search_all = |starts: &[PathBuf]| starts.iter().flat_map(search).collect::<Vec<_>>();
    let (mut found, more) = in_parallel(|| search_all(first), || search_all(second));
    found.extend(more);
    found
}

/// The checkpoint that Pulumi reads for the stack of this name in `folder`, if it has one.
pub(crate) fn live_checkpoint(folder: &Path, stack: &str) -> Option<PathBuf> {
    let plain = folder.join(format!("{stack}{}", pulumi::ENDINGS[0]));
    let live = Stack::of(&Disk, &name_of(&plain))?.live_checkpoint()?;
    Some(path_of(&live).into_owned())
}

/// If `path` is named like a checkpoint, the different one that Pulumi reads for its stack.
pub(crate) fn other_checkpoint(path: &Path) -> Option<PathBuf> {
    let live = Stack::of(&Disk, &name_of(path))?.live_checkpoint()?;
    Some(path_of(&live).into_owned()).filter(|live| live != path)
}

fn is_skipped(path: &Path, skip: &[PathBuf]) -> bool {
    let name = path.file_name().unwrap_or_default();
    let is_pulumis = path.parent().is_some_and(|parent| parent.ends_with(pulumi::FOLDER));
    SKIPPED_FOLDERS.iter().any(|skipped| name == *skipped)
        || is_pulumis && name != pulumi::STACKS
        || skip.iter().any(|skipped| skipped == path)
}

/// What its name and its place say about a file. `None` if that is no live state.
fn presence(path: &Path) -> Option<Presence> {
    let file_name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
    // What macOS adds beside each file on a foreign disk.
    if file_name.starts_with("._") {
        return None;
    }
    if file_name.ends_with(".tfstate") {
        return Some(Presence::Certain);
    }
    let name = name_of(path);
    if let Some(stack) = Stack::of(&Disk, &name) {
        let is_superseded = stack.live_checkpoint().is_some_and(|live| live != name);
        return if is_superseded { None } else { Some(Presence::Certain) };
    }
    let may_be_export = file_name.ends_with(".json") && !file_name.ends_with(".checkpoint.json");
    may_be_export.then_some(Presence::Guess)
}

/// `None` if the file is no state. `shown` gives the path under which it is reported.
fn classify(path: &Path, shown: impl FnOnce() -> PathBuf) -> Option<FoundFile> {
    let presence = presence(path)?;
    // A link to nothing is listed, so that it is reported. Opening a pipe would hang.
    let file = fs::metadata(path).ok();
    if file.as_ref().is_some_and(|file| !file.is_file()) {
        return None;
    }
    // Moving a state to another backend leaves the local one so.
    if path.ends_with(STATE_FILE) && file.as_ref().is_some_and(|file| file.len() == 0) {
        return None;
    }
    let mut error = None;
    if presence == Presence::Guess {
        match read_head(path, HEAD) {
            Ok(head) if starts_like_pulumi(&head) => {}
            Ok(_) => return None,
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return None,
            Err(cause) => error = Some(errors::io("tell whether it is a state")(cause)),
        }
    }
    Some(FoundFile { path: shown(), presence, file: file.map(FileId::from), error })
}
