//! Writing files so that a crash leaves the old bytes or the new.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt, fchown};
use std::path::Path;

use tempfile::NamedTempFile;

/// Creates or replaces a file that no tool locks, all at once, with the mode of `like`.
pub(crate) fn write_whole(path: &Path, bytes: &[u8], like: Option<&Path>) -> io::Result<()> {
    let new = match like {
        Some(like) => stage(path, bytes, &fs::metadata(like)?)?,
        None => stage_private(path, bytes)?,
    };
    new.persist(path)?;
    sync_folder(path)
}

/// A private file beside `path`, written and synced but not yet in place.
pub(crate) fn stage_private(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let mut new =
        tempfile::Builder::new().prefix(".upstate-").suffix(".tmp").tempfile_in(folder_of(path))?;
    new.write_all(bytes)?;
    new.as_file().sync_all()?;
    Ok(new)
}

/// The same, with the mode and owner of `like`.
pub(super) fn stage(path: &Path, bytes: &[u8], like: &Metadata) -> io::Result<NamedTempFile> {
    let new = stage_private(path, bytes)?;
    // Only root may give a file away; anyone may keep a group that they are in.
    if fchown(&new, Some(like.uid()), Some(like.gid())).is_err() {
        fchown(&new, None, Some(like.gid())).ok();
    }
    new.as_file().set_permissions(like.permissions())?;
    Ok(new)
}

pub(super) fn overwrite(file: &File, bytes: &[u8]) -> io::Result<()> {
    file.write_all_at(bytes, 0)?;
    file.set_len(bytes.len() as u64)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Syncs the folder that holds `path`.
pub(super) fn sync_folder(path: &Path) -> io::Result<()> {
    File::open(folder_of(path))?.sync_all()
}
