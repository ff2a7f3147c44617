//! Restores the bytes that an apply replaced, unless something has written the state since.

use schemars::JsonSchema;
use serde::Serialize;

use super::Failure;
use super::journal::{Entry, Run, digest};
use crate::store::{Locking, Store};

/// What became of one state.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Restoration {
    /// Its absolute path.
    pub(crate) location: String,
    pub(crate) status: Fate,
    /// Why it failed.
    pub(crate) message: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Fate {
    /// It is as the apply left it, and can be restored.
    Pending,
    /// It has its old bytes again.
    Restored,
    /// It had its old bytes already.
    Unchanged,
    /// It was left alone.
    Failed,
}

/// Restores one state. Without `locking`, only says whether it could.
pub(crate) fn restore(
    store: &dyn Store,
    run: &Run,
    entry: &Entry,
    locking: Option<Locking>,
) -> Restoration {
    let location = entry.location.to_string_lossy().into_owned();
    match attempt(store, run, entry, locking) {
        Ok(status) => Restoration { location, status, message: None },
        Err(why) => {
            let message = format!("{why} (its backup is {})", run.backup_of(entry).display());
            Restoration { location, status: Fate::Failed, message: Some(message) }
        }
    }
}

fn attempt(
    store: &dyn Store,
    run: &Run,
    entry: &Entry,
    locking: Option<Locking>,
) -> Result<Fate, Failure> {
    let mut locked = locking.map(|locking| store.lock(&entry.location, locking)).transpose()?;
    let now = digest(&locked.as_mut().map_or_else(|| store.read(&entry.location), |it| it.read())?);
    if now == entry.before {
        return Ok(Fate::Unchanged);
    }
    if now != entry.after {
        let why =
            "it has changed since that apply, and restoring would lose that; compare them by hand";
        return Err(Failure::Other(why.to_owned()));
    }
    let backup = std::fs::read(run.backup_of(entry)).ok().filter(|old| digest(old) == entry.before);
    let backup =
        backup.ok_or_else(|| Failure::Other("the backup is missing or damaged".to_owned()))?;
    match locked {
        Some(locked) => Ok(locked.write(&backup).map(|()| Fate::Restored)?),
        None => Ok(Fate::Pending),
    }
}
