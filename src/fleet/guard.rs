//! The one way in which a state is replaced, by `apply` and by `rollback` alike.
//!
//! A check on whether a write may happen belongs here: before the lock if it is about the store,
//! and in [`Write::under_lock`] if it is about what the state holds.

use bytes::Bytes;

use super::data_dir::DataDir;
use super::journal::Journal;
use super::lock_records::LockRecords;
use super::origin::Origin;
use crate::error::{Error, ErrorKind, Result};
use crate::store::{Address, LockStatus, Locked, Locking, Object};
use crate::system::{WORTH_A_THREAD, in_parallel};

pub(crate) struct Guard {
    locking: Locking,
    records: LockRecords,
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

pub(super) enum Purpose<'a> {
    /// The old bytes go into the journal first.
    Apply { journal: &'a Journal, origin: &'a Origin },
    /// The new bytes are a backup.
    Rollback,
}

/// What to do with the bytes that a state holds under its lock.
pub(super) enum Choice {
    Keep,
    ReplaceWith(Bytes),
}

#[derive(PartialEq, Eq)]
pub(super) enum WriteOutcome {
    Kept,
    Replaced,
}

impl Guard {
    pub(crate) fn new(locking: Locking, data: &DataDir) -> Self {
        Self { locking, records: LockRecords::read(data) }
    }

    /// Whether an earlier run may have left a lock on the state.
    pub(super) fn may_have_stale_lock(&self, state: &Address) -> bool {
        self.records.has_any_for(state)
    }

    /// Clears the state's lock if a run that is now dead left it.
    pub(super) fn clear_stale_lock(&self, state: &Address) -> Result<()> {
        self.records.clear_stale(state)
    }

    /// Locks the state, reads it, and does what `choose` makes of its bytes. This succeeds only if
    /// the lock is then released.
    pub(super) fn write(
        &self,
        write: &Write<'_>,
        choose: impl FnOnce(&Bytes) -> Result<Choice>,
    ) -> Result<WriteOutcome> {
        self.clear_stale_lock(write.state)?;
        let (locking, id) = (self.locking_for(write)?, uuid::Uuid::new_v4().to_string());
        let record = match locking {
            Locking::Wait(_) => self.records.add(write.state, &id)?,
            Locking::Skip => None,
        };
        let result = write.state.lock(locking, &id, write.seen).and_then(|mut locked| {
            let outcome = write.under_lock(&mut locked, choose);
            with_release(outcome, locked.release())
        });
        let is_left = result.as_ref().is_err_and(|error| error.kind() == ErrorKind::LockLeft);
        if !is_left && let Some(record) = record {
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
                Err(Error::new(ErrorKind::Refused, "nothing says how it is locked").hint(remedy))
            }
        }
    }
}

impl Write<'_> {
    fn under_lock(
        &self,
        locked: &mut Locked<'_>,
        choose: impl FnOnce(&Bytes) -> Result<Choice>,
    ) -> Result<WriteOutcome> {
        let old = locked.read()?;
        let Choice::ReplaceWith(new) = choose(&old)? else { return Ok(WriteOutcome::Kept) };
        match self.purpose {
            Purpose::Apply { journal, origin } => {
                let (state, skips_lock) = (self.state, self.skips_lock);
                let back_up = || journal.save(state, origin, skips_lock, &old, &new);
                back_up_while_staging(locked, &new, back_up)?;
            }
            Purpose::Rollback if !self.state.accepts_old_bytes() => {
                return Err(Error::new(ErrorKind::Refused, "its store takes no older serial")
                    .hint("raise the serial in a copy of the backup, and `state push` that"));
            }
            Purpose::Rollback => {}
        }
        locked.write(&new)?;
        Ok(WriteOutcome::Replaced)
    }
}

fn back_up_while_staging(
    locked: &mut Locked<'_>,
    new: &Bytes,
    back_up: impl FnOnce() -> Result<()> + Send,
) -> Result<()> {
    if new.len() < WORTH_A_THREAD {
        return back_up();
    }
    let ((), backed_up) = in_parallel(|| locked.stage(new), back_up);
    backed_up
}

fn with_release(outcome: Result<WriteOutcome>, released: Result<()>) -> Result<WriteOutcome> {
    let Err(left) = released else { return outcome };
    Err(match outcome {
        Ok(_) => Error::new(ErrorKind::LockLeft, "the work on it is done, but").caused_by(left),
        Err(error) => Error::of(ErrorKind::LockLeft, error).hint(format!("and: {left}")),
    })
}
