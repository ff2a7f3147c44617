//! Writing files so that a failure leaves the old bytes or the new.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use tempfile::NamedTempFile;

use super::{access, terraform_lock};
use crate::error::{Error, ErrorKind, Result};
use crate::store::errors;

const STAGED_PREFIX: &str = ".upstate-";
const STAGED_SUFFIX: &str = ".tmp";

/// Creates or replaces a file that no tool locks, all at once, with the access of `like`.
pub(crate) fn write_whole(path: &Path, bytes: &[u8], like: Option<&Path>) -> io::Result<()> {
    let folder = open_folder_of(path)?;
    let new = stage(path, bytes)?;
    if let Some(like) = like {
        access::copy_or_narrow(&File::open(like)?, new.as_file())?;
    }
    new.persist(path)?;
    // The file is there by now, so this is no failure to write it.
    if let Err(error) = folder.sync_all() {
        tracing::warn!("{} is written, but its folder cannot be synced: {error}", path.display());
    }
    Ok(())
}

/// A private file beside `path`, written and synced but not yet in place. It has Terraform's lock
/// for as long as it is open, by which [`remove_abandoned`] knows that it is still wanted.
pub(crate) fn stage(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(STAGED_PREFIX).suffix(STAGED_SUFFIX);
    let new = builder.tempfile_in(folder_of(path))?;
    terraform_lock::try_lock(new.as_file()).ok();
    new.as_file().write_all(bytes)?;
    new.as_file().sync_all()?;
    Ok(new)
}

/// Removes the files that killed runs had staged in `folder`.
///
/// A process is not kept out by its own locks, so call this before staging anything there.
pub(crate) fn remove_abandoned(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_staged =
            |name: &str| name.starts_with(STAGED_PREFIX) && name.ends_with(STAGED_SUFFIX);
        if entry.file_name().to_str().is_some_and(is_staged)
            && entry.file_type().is_ok_and(|kind| kind.is_file())
            && let Ok(file) = File::options().write(true).open(entry.path())
            && terraform_lock::try_lock(&file).is_ok()
            && let Err(error) = fs::remove_file(entry.path())
        {
            let path = entry.path();
            tracing::warn!("cannot remove {}, which a killed run left: {error}", path.display());
        }
    }
}

/// Changes a file from `old` to `new` where it is. If that fails, it has the old bytes again.
pub(super) fn rewrite_in_place(file: &File, old: &[u8], new: &[u8]) -> Result<()> {
    // The part that needs more room goes first, so that a full disk stops it before any harm.
    let (shared, extra) = new.split_at(old.len().min(new.len()));
    let grown = file.write_all_at(extra, shared.len() as u64).and_then(|()| file.sync_data());
    if let Err(cause) = grown {
        return Err(after_undoing(cause, file.set_len(old.len() as u64)));
    }
    let fill = |bytes| overwrite(file, bytes).and_then(|()| file.sync_all());
    fill(new).map_err(|cause| after_undoing(cause, fill(old)))
}

fn after_undoing(cause: io::Error, undone: io::Result<()>) -> Error {
    match undone {
        Ok(()) => errors::io("write it")(cause),
        Err(_) => Error::new(ErrorKind::Unconfirmed, "cannot write it, or put its old bytes back")
            .caused_by(cause)
            .hint("it may be damaged: copy its backup, which `upstate runs show` names, over it"),
    }
}

pub(super) fn overwrite(file: &File, bytes: &[u8]) -> io::Result<()> {
    file.write_all_at(bytes, 0)?;
    file.set_len(bytes.len() as u64)
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// For syncing a rename. It is opened beforehand, so that a lack of descriptors stops the write.
pub(super) fn open_folder_of(path: &Path) -> io::Result<File> {
    File::open(folder_of(path))
}
