//! The one way in which a state is replaced, by `apply` and by `rollback` alike.
//!
//! A check on whether a write may happen belongs here: before the lock if it is about the store,
//! and in [`Write::check`] if it is about what the store holds.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use bytes::Bytes;

use super::data_dir::DataDir;
use super::import_file::{ImportFile, WrittenFile, after_imports};
use super::journal::{Attempt, Journal};
use super::lock_records::LockRecords;
use super::origin::Origin;
use crate::error::{Error, ErrorKind, Result};
use crate::state::history::{Break, History};
use crate::store::local::{folder_of, other_checkpoint, remove_abandoned, write_whole};
use crate::store::{Address, LockStatus, Locked, Locking, Object, Written, errors};
use crate::system::{WORTH_A_THREAD, hold, in_parallel};
use crate::workdir::refuse_if_stale;

pub(crate) struct Guard {
    locking: Locking,
    records: LockRecords,
    /// The device and inode of each folder that has been rid of abandoned files.
    swept: Mutex<HashSet<(u64, u64)>>,
}

/// A write that is asked for.
pub(super) struct Write<'a> {
    pub(super) state: &'a Address,
    pub(super) purpose: Purpose<'a>,
    /// Its fleet file says that it has no lock.
    pub(super) skips_lock: bool,
    /// What it held without the lock, which is not downloaded again if it still does.
    pub(super) seen: Option<&'a Object>,
}

/// Where the new bytes come from. With a journal, the old bytes go into it first.
pub(super) enum Purpose<'a> {
    /// From the old bytes.
    Upgrade { journal: &'a Journal, origin: &'a Origin },
    /// From a state that is elsewhere.
    Copy { journal: &'a Journal },
    /// From a backup.
    Rollback,
}

/// What to do with the bytes that a state holds under its lock.
pub(super) enum Choice {
    Keep,
    /// `imports` is written first.
    Replace {
        new: Bytes,
        imports: Option<ImportFile>,
    },
}

impl Choice {
    pub(super) fn replace_with(new: impl Into<Bytes>) -> Self {
        Self::Replace { new: new.into(), imports: None }
    }
}

pub(super) enum WriteOutcome {
    Kept,
    Created,
    Replaced(Written),
}

impl Guard {
    pub(crate) fn new(locking: Locking, data: &DataDir) -> Self {
        Self { locking, records: LockRecords::read(data), swept: Mutex::default() }
    }

    /// Whether an earlier run may have left a lock on the state.
    pub(super) fn may_have_stale_lock(&self, state: &Address) -> bool {
        self.records.has_any_for(state)
    }

    /// Clears what runs that are now dead left on the state and beside it. The state itself stays
    /// as it is. Only a lock that stays is an error.
    pub(super) fn tidy(&self, state: &Address) -> Result<()> {
        self.records.clear_stale(state)?;
        self.sweep_beside(state);
        if !state.has_leftovers() {
            return Ok(());
        }
        let at_once = Locking::Wait(Duration::ZERO);
        match self.with_lock(state, at_once, None, |locked| locked.remove_leftovers()) {
            Err(error) if error.kind() == ErrorKind::LockLeft => return Err(error),
            // They are then no leftovers, but the work of a run that is alive.
            Err(error) if error.kind() == ErrorKind::Locked => {}
            Err(error) => tracing::warn!("{}: cannot tidy up: {error}", state.location()),
            Ok(()) => {}
        }
        Ok(())
    }

    fn sweep_beside(&self, state: &Address) {
        let Some(mut path) = state.path() else { return };
        if path.is_symlink()
            && let Ok(real) = fs::canonicalize(&path)
        {
            path = real.into();
        }
        let folder = folder_of(&path);
        let Ok(metadata) = fs::metadata(folder) else { return };
        // Held throughout, so that no other thread stages a file there meanwhile.
        let mut swept = hold(&self.swept);
        if swept.insert((metadata.dev(), metadata.ino())) {
            remove_abandoned(folder);
        }
    }

    /// Writes a copy where there is no file yet, with the access of `like`.
    pub(super) fn create(
        &self,
        path: &Path,
        new: &[u8],
        like: Option<&Path>,
    ) -> Result<WriteOutcome> {
        if let Some(live) = other_checkpoint(path) {
            return Err(superseded(&live.to_string_lossy()));
        }
        let failed = errors::io("write it");
        fs::create_dir_all(folder_of(path)).map_err(&failed)?;
        self.sweep_beside(&Address::of_file(path));
        write_whole(path, new, like).map_err(failed).map(|()| WriteOutcome::Created)
    }

    /// Locks a state that has been [tidied](Self::tidy), reads it, and does what `choose` makes of
    /// its bytes. This succeeds only if the lock is then released.
    pub(super) fn write(
        &self,
        write: &Write<'_>,
        choose: impl FnOnce(&Bytes) -> Result<Choice>,
    ) -> Result<WriteOutcome> {
        let locking = self.locking_for(write)?;
        let attempt = write.attempt()?;
        let result = self.with_lock(write.state, locking, write.seen, |locked| {
            let old = locked.read()?;
            let Choice::Replace { new, imports } = choose(&old)? else {
                return Ok(WriteOutcome::Kept);
            };
            write.check(locked, &old, &new)?;
            let written = after_imports(imports, |imports| match &attempt {
                Some(attempt) => back_up_and_write(locked, attempt, &old, &new, imports),
                None => locked.write(&new),
            })?;
            Ok(WriteOutcome::Replaced(written))
        });
        if let Some(attempt) = attempt.filter(|_| has_left_lock(&result)) {
            attempt.has_left_its_lock();
        }
        result
    }

    fn with_lock<T>(
        &self,
        state: &Address,
        locking: Locking,
        seen: Option<&Object>,
        work: impl FnOnce(&mut Locked<'_>) -> Result<T>,
    ) -> Result<T> {
        let id = uuid::Uuid::new_v4().to_string();
        let record = match locking {
            Locking::Wait(_) => self.records.add(state, &id)?,
            Locking::Skip => None,
        };
        let result = state.lock(locking, &id, seen).and_then(|mut locked| {
            let outcome = work(&mut locked);
            with_release(outcome, locked.release())
        });
        if !has_left_lock(&result)
            && let Some(record) = record
        {
            record.remove();
        }
        result
    }

    fn locking_for(&self, write: &Write<'_>) -> Result<Locking> {
        if write.skips_lock || matches!(self.locking, Locking::Skip) {
            return Ok(Locking::Skip);
        }
        match write.state.lock_status() {
            LockStatus::Known => Ok(self.locking),
            LockStatus::Off => Ok(Locking::Skip),
            LockStatus::Unknown { remedy } => {
                Err(refused("nothing says how it is locked").hint(remedy))
            }
        }
    }
}

impl<'a> Write<'a> {
    fn attempt(&self) -> Result<Option<Attempt<'a>>> {
        let (journal, origin) = match self.purpose {
            Purpose::Upgrade { journal, origin } => (journal, origin),
            Purpose::Copy { journal } => (journal, &Origin::CommandLine),
            Purpose::Rollback => return Ok(None),
        };
        journal.attempt(self.state, origin, self.skips_lock).map(Some)
    }

    /// Whether `new` may take the place of `old`.
    fn check(&self, locked: &Locked<'_>, old: &[u8], new: &[u8]) -> Result<()> {
        if let Some(live) = locked.newer_checkpoint()? {
            return Err(superseded(&live));
        }
        if let Some(path) = self.state.path() {
            refuse_if_stale(&path, old)?;
        }
        match self.purpose {
            Purpose::Copy { .. } => check_history(old, new),
            Purpose::Rollback if !self.state.accepts_old_bytes() => check_serial_rises(old, new),
            Purpose::Upgrade { .. } | Purpose::Rollback => Ok(()),
        }
    }
}

fn refused(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Refused, message)
}

/// Pulumi reads a stack's newest checkpoint, so a write would make this one the live one.
fn superseded(live: &str) -> Error {
    refused(format!("Pulumi reads {live} for this stack, and would read this one after a write"))
        .hint("work on that one, or remove it if it is the stale one")
}

/// What is no state has no history to lose, and its backup keeps it.
fn check_history(old: &[u8], new: &[u8]) -> Result<()> {
    let Some(there) = History::of(old) else { return Ok(()) };
    let fault = History::of(new).map_or(Some(Break::OtherHistory), |copy| copy.break_with(&there));
    let message = match fault {
        None => return Ok(()),
        Some(Break::OtherHistory) => "it holds a state of another lineage or stack",
        Some(Break::Older) => "it holds a later state than the copy, by its serial or its time",
    };
    Err(refused(message).hint("move it away, or choose another --out"))
}

fn check_serial_rises(old: &[u8], new: &[u8]) -> Result<()> {
    match History::serial_of(old) {
        Some(serial) if History::serial_of(new) <= Some(serial) => {
            Err(refused("its store takes no older serial"))
        }
        _ => Ok(()),
    }
}

fn back_up_and_write(
    locked: &mut Locked<'_>,
    attempt: &Attempt<'_>,
    old: &[u8],
    new: &Bytes,
    imports: Option<WrittenFile>,
) -> Result<Written> {
    let back_up = || attempt.back_up(old, new, imports);
    let entry = if new.len() < WORTH_A_THREAD {
        back_up()?
    } else {
        let ((), backed_up) = in_parallel(|| locked.stage(new), back_up);
        backed_up?
    };
    locked.write(new).inspect_err(|error| {
        if error.kind() != ErrorKind::Unconfirmed {
            attempt.was_not_written(entry);
        }
    })
}

fn has_left_lock<T>(result: &Result<T>) -> bool {
    result.as_ref().is_err_and(|error| error.kind() == ErrorKind::LockLeft)
}

fn with_release<T>(outcome: Result<T>, released: Result<()>) -> Result<T> {
    let Err(left) = released else { return outcome };
    Err(match outcome {
        Ok(_) => Error::new(ErrorKind::LockLeft, "the work on it is done, but").caused_by(left),
        Err(error) => Error::of(ErrorKind::LockLeft, error).hint(format!("and: {left}")),
    })
}
