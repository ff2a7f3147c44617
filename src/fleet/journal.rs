//! Backups, and the journal that lists them. `docs/safety.md` describes the format.
//!
//! An entry reaches the disk before its state is touched, so it may describe a write that never
//! happened. Its two digests tell which.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use super::backup::{self, digest};
use super::data_dir::{DataDir, create_private, unwritable};
use super::origin::Origin;
use crate::error::Result;
use crate::store::local::{stage_private, write_whole};
use crate::store::{Address, Saved};
use crate::system::{WORTH_A_THREAD, hold, in_parallel};

pub(super) const VERSION: u32 = 2;
pub(super) const JOURNAL: &str = "journal.jsonl";

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    pub(super) journal_version: u32,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct JournalEntry {
    /// An absolute path, or a URL with no secret.
    pub(crate) location: PathBuf,
    /// The SHA-256 of the old bytes.
    pub(super) before: String,
    pub(super) after: String,
    /// Since version 2.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) remote: Option<RemoteEntry>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct RemoteEntry {
    pub(super) state: Saved,
    pub(super) origin: Origin,
    /// Whether its fleet file says that it has no lock.
    pub(super) skips_lock: bool,
    /// The backup's name, if it is sealed with the store's customer-supplied key.
    pub(super) sealed: Option<String>,
}

impl JournalEntry {
    pub(crate) fn is_remote(&self) -> bool {
        self.remote.is_some()
    }

    pub(super) fn backup_in(&self, run: &Path) -> PathBuf {
        let sealed = self.remote.as_ref().and_then(|remote| remote.sealed.clone());
        run.join(sealed.unwrap_or_else(|| backup::name(&self.before, None)))
    }
}

/// The journal of a run in progress. A run that writes nothing leaves none.
pub(crate) struct Journal {
    data: DataDir,
    id: String,
    file: Mutex<Option<Arc<File>>>,
    /// How much of the file is known to be on disk, with the names of its backups.
    synced: Mutex<Result<u64, io::ErrorKind>>,
}

impl Journal {
    pub(crate) fn new(data: &DataDir) -> Self {
        // Sorting the names sorts the runs.
        let now = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.6fZ");
        Self {
            data: data.clone(),
            id: format!("{now}-{}", std::process::id()),
            file: Mutex::new(None),
            synced: Mutex::new(Ok(0)),
        }
    }

    /// The run's name, if it has saved anything.
    pub(crate) fn id(&self) -> Option<&str> {
        hold(&self.file).as_ref().map(|_| self.id.as_str())
    }

    /// Saves the bytes that `new` is about to replace.
    pub(super) fn save(
        &self,
        state: &Address,
        origin: &Origin,
        skips_lock: bool,
        old: &[u8],
        new: &[u8],
    ) -> Result<()> {
        let folder = self.data.runs()?.join(&self.id);
        let save = || {
            let key = state.customer_key();
            let (before, after) = back_up(&folder, key, old, new)?;
            let (location, remote) = match state.path() {
                Some(path) => (std::path::absolute(path)?, None),
                None => {
                    let remote = RemoteEntry {
                        state: Saved::of(state),
                        origin: origin.clone(),
                        skips_lock,
                        sealed: key.map(|key| backup::name(&before, Some(key))),
                    };
                    (state.location().into(), Some(remote))
                }
            };
            self.append(&folder, &JournalEntry { location, before, after, remote })
        };
        save().map_err(|error| unwritable("save a backup", &folder, error))
    }

    fn append(&self, folder: &Path, entry: &JournalEntry) -> io::Result<()> {
        let line = serde_json::to_string(entry)? + "\n";
        let mut opened = hold(&self.file);
        let file = match &*opened {
            Some(file) => Arc::clone(file),
            None => Arc::clone(opened.insert(Arc::new(begin(folder)?))),
        };
        let length = file.metadata()?.len();
        // Half a line would spoil the one after it.
        (&*file).write_all(line.as_bytes()).inspect_err(|_| drop(file.set_len(length)))?;
        drop(opened);
        self.commit(folder, &file, length + line.len() as u64)
    }

    /// Waits until the first `length` bytes are on disk. One sync serves all who wait for it.
    fn commit(&self, folder: &Path, file: &File, length: u64) -> io::Result<()> {
        let mut synced = hold(&self.synced);
        // After one sync has failed, the next may succeed with the data lost.
        if (*synced)? < length {
            let appending = hold(&self.file);
            let written = file.metadata()?.len();
            drop(appending);
            let result = File::open(folder)?.sync_all().and_then(|()| file.sync_data());
            *synced = result.as_ref().map(|()| written).map_err(io::Error::kind);
            result?;
        }
        Ok(())
    }
}

/// Writes the backup of `old`, and gives the digests of `old` and `new`. The backup's name reaches
/// the disk with its entry.
fn back_up(
    folder: &Path,
    key: Option<&[u8; 32]>,
    old: &[u8],
    new: &[u8],
) -> io::Result<(String, String)> {
    create_private(folder)?;
    let stage = || {
        let sealed =
            backup::seal(old, key).ok_or_else(|| io::Error::other("it cannot be sealed"))?;
        stage_private(&folder.join(JOURNAL), &sealed)
    };
    let digests = || (digest(old), digest(new));
    let (staged, (before, after)) =
        if old.len() < WORTH_A_THREAD { (stage(), digests()) } else { in_parallel(stage, digests) };
    staged?.persist(folder.join(backup::name(&before, key)))?;
    Ok((before, after))
}

fn begin(folder: &Path) -> io::Result<File> {
    let path = folder.join(JOURNAL);
    let header = serde_json::to_string(&Header { journal_version: VERSION })? + "\n";
    write_whole(&path, header.as_bytes(), None)?;
    File::open(folder.join(".."))?.sync_all()?;
    File::options().append(true).open(path)
}
