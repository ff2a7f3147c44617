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

use super::checksum;
use super::read::{holds, read_file};
use super::terraform_lock::{self, InfoFile};
use super::write::{overwrite, stage, sync_folder};
use crate::error::Result;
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
    /// The new file, which is locked likewise.
    replacement: Option<File>,
    /// The bytes that are about to be written, and the new file that has them.
    staged: Option<(Bytes, NamedTempFile)>,
    path: Cow<'a, Path>,
    /// With symlinks followed.
    real: PathBuf,
    tool: Tool,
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

    fn replace(&mut self, new: &[u8], like: &Metadata) -> io::Result<()> {
        let staged = match self.staged.take() {
            Some((bytes, staged)) if std::ptr::eq(&bytes[..], new) => staged,
            _ => stage(&self.real, new, like)?,
        };
        if self.info_file.is_some() {
            // Whoever opens the new file must wait too.
            terraform_lock::try_lock(staged.as_file())?;
        }
        // Asked before the rename, after which NFS gives an open file a hidden name.
        let has_one_name = self.file.metadata()?.nlink() <= 1;
        self.replacement = Some(staged.persist(&self.real)?);
        // Spoiling the old inode is safe only once the rename is on disk.
        sync_folder(&self.real)?;
        if self.tool == Tool::Terraform && has_one_name {
            overwrite(&self.file, REPLACED)?;
        }
        Ok(())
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
        if let Ok(like) = self.file.metadata()
            && like.nlink() <= 1
            && let Ok(staged) = stage(&self.real, new, &like)
        {
            self.staged = Some((new.clone(), staged));
        }
    }

    fn put(&mut self, _: &Object, new: &Bytes) -> Result<()> {
        let failed = errors::io("write it");
        let metadata = self.file.metadata().map_err(&failed)?;
        if metadata.nlink() > 1 {
            // A rename would leave its other names with the old state.
            overwrite(&self.file, new).and_then(|()| self.file.sync_all()).map_err(failed)?;
        } else {
            self.replace(new, &metadata).map_err(failed)?;
        }
        checksum::renew(&self.real, new)
    }
}
