//! Restores the bytes that an apply replaced, unless something has written the state since.

use schemars::JsonSchema;
use serde::Serialize;

use super::backup::{self, digest};
use super::guard::{Choice, Guard, Purpose, Write, WriteOutcome};
use super::journal::JournalEntry;
use super::run::Run;
use crate::error::{Error, ErrorKind, Result};
use crate::store::{Address, interrupt};

/// What became of one state.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Restoration {
    /// Its absolute path or URL.
    pub(crate) location: String,
    pub(crate) status: RestoreStatus,
    /// Why it failed.
    pub(crate) message: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Fate")]
pub(crate) enum RestoreStatus {
    /// It is as the apply left it, and can be restored.
    Pending,
    /// It has its old bytes again.
    Restored,
    /// It had its old bytes already.
    Unchanged,
    /// It was left alone.
    Failed,
}

pub(crate) struct Restorer<'a> {
    pub(crate) run: &'a Run,
    /// Settings that go over those of every remote state.
    pub(crate) backend_config: &'a [(String, String)],
    pub(crate) guard: &'a Guard,
}

impl Restorer<'_> {
    /// Says what [`restore`](Self::restore) would do, and neither locks nor writes.
    pub(crate) fn preview(&self, entry: &JournalEntry) -> Restoration {
        self.report(entry, |state| match self.choose(entry, state, &state.read()?.bytes)? {
            Choice::Keep => Ok(RestoreStatus::Unchanged),
            Choice::ReplaceWith(_) => Ok(RestoreStatus::Pending),
        })
    }

    pub(crate) fn restore(&self, entry: &JournalEntry) -> Restoration {
        self.report(entry, |state| {
            let skips_lock = entry.remote.as_ref().is_some_and(|remote| remote.skips_lock);
            let write = Write { state, purpose: Purpose::Rollback, skips_lock, seen: None };
            match self.guard.write(&write, |now| self.choose(entry, state, now))? {
                WriteOutcome::Kept => Ok(RestoreStatus::Unchanged),
                WriteOutcome::Replaced => Ok(RestoreStatus::Restored),
            }
        })
    }

    /// Whether an earlier run may have left a lock on one of the states.
    pub(crate) fn may_have_stale_lock(&self) -> bool {
        let mut states = self.run.entries.iter().filter_map(|entry| self.address(entry).ok());
        states.any(|state| self.guard.may_have_stale_lock(&state))
    }

    fn report(
        &self,
        entry: &JournalEntry,
        work: impl FnOnce(&Address) -> Result<RestoreStatus>,
    ) -> Restoration {
        let location = entry.location.to_string_lossy().into_owned();
        match interrupt::check().and_then(|()| work(&self.address(entry)?)) {
            Ok(status) => Restoration { location, status, message: None },
            Err(error) => {
                let backup = self.run.backup_of(entry);
                let message = format!("{error} (its backup is {})", backup.display());
                Restoration { location, status: RestoreStatus::Failed, message: Some(message) }
            }
        }
    }

    fn address(&self, entry: &JournalEntry) -> Result<Address> {
        let Some(remote) = &entry.remote else { return Ok(Address::of_file(&entry.location)) };
        // The environment or the command line may give the secrets just as well.
        let source = if remote.state.lacks_secrets() {
            self.run.secrets.settings_of(&remote.origin)
        } else {
            None
        };
        remote.state.open(source.as_ref(), self.backend_config)
    }

    /// What to do with the bytes that the state has `now`.
    fn choose(&self, entry: &JournalEntry, state: &Address, now: &[u8]) -> Result<Choice> {
        let now = digest(now);
        if now == entry.before {
            return Ok(Choice::Keep);
        }
        if now != entry.after {
            let message = "it has changed since that apply, and restoring would lose that";
            return Err(Error::new(ErrorKind::Changed, message).hint("compare them by hand"));
        }
        Ok(Choice::ReplaceWith(self.old_bytes(entry, state)?.into()))
    }

    fn old_bytes(&self, entry: &JournalEntry, state: &Address) -> Result<Vec<u8>> {
        let is_sealed = entry.remote.as_ref().is_some_and(|remote| remote.sealed.is_some());
        let key = if is_sealed { state.customer_key() } else { None };
        if let Ok(stored) = std::fs::read(self.run.backup_of(entry))
            && let Some(old) = backup::open(stored, key)
            && digest(&old) == entry.before
        {
            return Ok(old);
        }
        let message = if is_sealed {
            "the backup is missing, damaged, or sealed with a key that was not given"
        } else {
            "the backup is missing or damaged"
        };
        Err(Error::new(ErrorKind::Refused, message))
    }
}
