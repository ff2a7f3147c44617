//! A record of each lock that would outlive this process, so that a later run can clear it.
//!
//! A record reaches the disk before its lock is asked for, and its process holds a `flock` on it.
//! So whoever can take that `flock` knows that the lock's owner is dead.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::backup::digest;
use super::data_dir::{DataDir, create_private, unwritable};
use crate::error::Result;
use crate::store::{Address, who};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct LockRecord {
    lock_record_version: u32,
    location: String,
    id: String,
    /// The same for every run that locks this state in this way.
    lock: String,
    host: String,
}

pub(super) struct LockRecords {
    data: DataDir,
    /// The records that were there at the start, with their ids, by lock.
    earlier: HashMap<String, Vec<(PathBuf, String)>>,
}

/// The record of a lock of this process. If it is just dropped, it stays for a later run.
pub(super) struct OwnRecord {
    path: PathBuf,
    _flocked: File,
}

fn lock_of(state: &Address) -> Option<String> {
    state.lasting_lock().map(|lock| digest(lock.as_bytes()))
}

/// A run that is killed as it makes a record leaves it empty, and has taken no lock under it.
fn remove_if_abandoned(path: &Path) {
    if let Ok(file) = File::options().write(true).open(path)
        && file.metadata().is_ok_and(|it| it.len() == 0)
        && file.try_lock().is_ok()
    {
        fs::remove_file(path).ok();
    }
}

impl LockRecords {
    pub(super) fn read(data: &DataDir) -> Self {
        let mut earlier: HashMap<_, Vec<_>> = HashMap::new();
        let files = data.locks().ok().and_then(|folder| fs::read_dir(folder).ok());
        for path in files.into_iter().flatten().flatten().map(|file| file.path()) {
            if let Some(record) = LockRecord::read_if_usable(&path) {
                earlier.entry(record.lock).or_default().push((path, record.id));
            } else {
                remove_if_abandoned(&path);
            }
        }
        Self { data: data.clone(), earlier }
    }

    fn earlier_for(&self, state: &Address) -> &[(PathBuf, String)] {
        // Naming a local state's lock takes system calls, and mostly there is no record.
        if self.earlier.is_empty() {
            return &[];
        }
        lock_of(state).and_then(|lock| self.earlier.get(&lock)).map_or(&[], Vec::as_slice)
    }

    pub(super) fn has_any_for(&self, state: &Address) -> bool {
        !self.earlier_for(state).is_empty()
    }

    /// Clears the lock of this state if a run that is now dead left it.
    pub(super) fn clear_stale(&self, state: &Address) -> Result<()> {
        for (path, id) in self.earlier_for(state) {
            let Ok(record) = File::options().write(true).open(path) else { continue };
            let is_owner_alive = record.try_lock().is_err();
            if is_owner_alive {
                continue;
            }
            state.clear_lock(id)?;
            tracing::warn!(
                "{}: an earlier run did not finish; any lock that it left is cleared",
                state.location()
            );
            fs::remove_file(path).ok();
        }
        Ok(())
    }

    /// Records the lock that is about to be taken under `id`, unless it would end with the process.
    pub(super) fn add(&self, state: &Address, id: &str) -> Result<Option<OwnRecord>> {
        let Some(lock) = lock_of(state) else { return Ok(None) };
        let folder = self.data.locks()?;
        let (location, id, host) = (state.location(), id.to_owned(), who().1);
        let record = LockRecord { lock_record_version: VERSION, location, id, lock, host };
        let written = record.write(&folder);
        written.map(Some).map_err(|error| unwritable("record its lock", &folder, error))
    }
}

impl LockRecord {
    fn read_if_usable(path: &Path) -> Option<Self> {
        let record: Self = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
        // A `flock` says nothing sure about another machine's processes.
        let is_usable = record.lock_record_version == VERSION
            && record.host == who().1
            && uuid::Uuid::parse_str(&record.id).is_ok();
        is_usable.then_some(record)
    }

    fn write(&self, folder: &Path) -> io::Result<OwnRecord> {
        create_private(folder)?;
        let path = folder.join(format!("{}.json", self.id));
        let mut file = File::create_new(&path)?;
        // While it is empty nobody takes it for a record. Where there is no `flock`, nobody ever will.
        file.lock().ok();
        if !path.try_exists()? {
            // Another run took it for abandoned in the moment before.
            return self.write(folder);
        }
        file.write_all(&serde_json::to_vec(self)?)?;
        file.sync_all()?;
        Ok(OwnRecord { path, _flocked: file })
    }
}

impl OwnRecord {
    /// For when the lock is known to be gone.
    pub(super) fn remove(self) {
        fs::remove_file(&self.path).ok();
    }
}
