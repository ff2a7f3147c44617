//! A local state that is open for writing.
//!
//! Terraform locks the state's inode, and one that waits for the lock keeps the descriptor that it
//! opened first. After a plain rename it would create resources and record them in a deleted
//! file. So a write here also spoils the old inode, which makes that run fail before it starts.

use std::borrow::Cow;
use std::fs::{self, File, Metadata};
use std::io::{self, Seek};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use tempfile::NamedTempFile;

use super::read::{holds, read_file};
use super::terraform_lock::{self, InfoFile};
use super::write::{open_folder_of, overwrite, rewrite_in_place, stage};
use super::{access, checksum};
use crate::error::{Error, ErrorKind, Result};
use crate::store::backend::{Handle, Holding, Object, Tool};
use crate::store::errors;

/// Never empty: Terraform reads an empty file as a state with no resources.
const REPLACED: &[u8] = b"upstate replaced this state while you waited for its lock. Run again.\n";

pub(super) struct OpenFile<'a> {
    /// Set while Terraform's lock is held. Fields drop in order, and this must be gone before the
    /// next holder writes its own.
    info_file: Option<InfoFile>,
    /// Closing it, or any other descriptor of the same file, releases the lock.
    file: File,
    replacement: Option<Replacement>,
    /// The bytes that are about to be written, and the new file that has them.
    staged: Option<(Bytes, NamedTempFile)>,
    path: Cow<'a, Path>,
    /// With symlinks followed.
    real: PathBuf,
    tool: Tool,
}

/// The file that has taken the state's name.
struct Replacement {
    /// It is locked as the old one is, since whoever opens it must wait too.
    _file: File,
    folder: File,
    spoils_old_file: bool,
}

/// Whether the error shows that the state is a mount of its own, as in a container.
fn is_about_a_mount(error: &io::Error) -> bool {
    use io::ErrorKind::{CrossesDevices, ReadOnlyFilesystem, ResourceBusy};
    matches!(error.kind(), ResourceBusy | CrossesDevices | ReadOnlyFilesystem)
}

fn open_for_writing(real: &Path) -> Result<File> {
    let failed = errors::io("open it for writing");
    if !real.is_file() {
        return Err(failed(io::Error::other("it is not a regular file")));
    }
    File::options().read(true).write(true).open(real).map_err(failed)
}

impl<'a> OpenFile<'a> {
    pub(super) fn open(path: Cow<'a, Path>, tool: Tool) -> Result<Self> {
        let real = fs::canonicalize(&path).map_err(errors::io("open it for writing"))?;
        let file = open_for_writing(&real)?;
        Ok(Self { info_file: None, file, replacement: None, staged: None, path, real, tool })
    }

    /// Whether another file has taken its name since it was opened.
    fn is_replaced(&self) -> bool {
        let inode = |file: Metadata| (file.dev(), file.ino());
        self.file.metadata().map(inode).ok() != fs::metadata(&self.real).map(inode).ok()
    }

    /// Renames a new file over the state. `None` if no new file can stand in for the old one.
    fn replace(&mut self, new: &[u8]) -> io::Result<Option<Replacement>> {
        // A rename would leave its other names with the old state.
        if self.file.metadata()?.nlink() > 1 {
            return Ok(None);
        }
        let folder = open_folder_of(&self.real)?;
        let staged = match self.staged.take() {
            Some((bytes, staged)) if std::ptr::eq(&bytes[..], new) => staged,
            _ => stage(&self.real, new)?,
        };
        match access::copy(&self.file, staged.as_file()) {
            Err(error) if error.kind() == io::ErrorKind::StorageFull => return Err(error),
            Err(_) => return Ok(None),
            Ok(()) => {}
        }
        // Asked before the rename, after which NFS gives an open file a hidden name.
        let old = self.file.metadata()?;
        let spoils_old_file = self.tool == Tool::Terraform && old.nlink() <= 1;
        let file = staged.persist(&self.real)?;
        if spoils_old_file {
            // A kill would free the lock, so this comes straight after the rename. One more byte
            // makes the old file no JSON, and yet loses nothing if a power cut undoes the rename.
            self.file.set_len(old.len() + 1).ok();
        }
        Ok(Some(Replacement { _file: file, folder, spoils_old_file }))
    }

    /// Brings the rename to disk, and then leaves only a message in the old file.
    fn settle(&self, replacement: &Replacement) -> Result<()> {
        let synced = replacement.folder.sync_all();
        if replacement.spoils_old_file {
            overwrite(&self.file, REPLACED)
                .map_err(errors::io("spoil the file that it replaced"))?;
        }
        synced.map_err(|cause| {
            Error::new(ErrorKind::Io, "cannot sync its folder")
                .caused_by(cause)
                .hint("it may not outlast a power cut, so check the disk")
        })
    }
}

impl Handle for OpenFile<'_> {
    fn lock(&mut self, id: &str, _: Option<&mut Object>) -> Result<()> {
        terraform_lock::lock(&self.file, &self.path)?;
        if self.is_replaced() {
            return Err(errors::locked("a process that just replaced it", None));
        }
        self.info_file = Some(terraform_lock::announce(&self.path, id)?);
        Ok(())
    }

    /// The lock itself ends when this is dropped.
    fn unlock(&mut self, _: &str, _: Holding) -> Result<()> {
        self.info_file = None;
        Ok(())
    }

    fn read(&mut self, seen: Option<&Object>) -> Result<Option<Object>> {
        // Pulumi may have renamed a new checkpoint into place just before it gave up its lock.
        if self.tool == Tool::Pulumi && self.is_replaced() {
            self.file = open_for_writing(&self.real)?;
        }
        if let Some(seen) = seen
            && holds(&self.file, &seen.bytes)
        {
            return Ok(Some(seen.clone()));
        }
        self.file.rewind().map_err(errors::io("read it"))?;
        Ok(Some(Bytes::from(read_file(&self.file)?).into()))
    }

    /// If this fails, so will the write, which says why.
    fn stage(&mut self, new: &Bytes) {
        if self.file.metadata().is_ok_and(|old| old.nlink() <= 1)
            && let Ok(staged) = stage(&self.real, new)
        {
            self.staged = Some((new.clone(), staged));
        }
    }

    fn put(&mut self, old: &Object, new: &Bytes) -> Result<()> {
        self.replacement = match self.replace(new) {
            Ok(replacement) => replacement,
            Err(error) if is_about_a_mount(&error) => None,
            Err(error) => return Err(errors::io("write it")(error)),
        };
        if self.replacement.is_none() {
            rewrite_in_place(&self.file, &old.bytes, new)?;
        }
        Ok(())
    }

    fn after_put(&mut self, new: &[u8]) -> Result<()> {
        let settled = self.replacement.as_ref().map_or(Ok(()), |it| self.settle(it));
        checksum::renew(&self.real, new).and(settled)
    }

    /// A stale info file has gone with the taking of the lock.
    fn remove_leftovers(&mut self, now: &[u8]) -> Result<()> {
        checksum::renew(&self.real, now)
    }
}
