//! One run of `apply`, as its folder tells it.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::backup::{self, digest};
use super::run_files::{BEGUN, JOURNAL, JournalEntry, RunStatus, TIME_IN_NAME, read_journal};
use crate::error::{Error, ErrorKind, Result};
use crate::store::Address;
use crate::store::local::remove_abandoned;

/// An error names no more backups than this.
const MOST_NAMED: usize = 20;

/// What became of a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Outcome {
    /// It came to its end, though some states may have failed.
    Finished,
    /// A signal or a crash stopped it.
    Interrupted,
    /// It has not ended yet.
    Running,
    /// Every state that it wrote has been restored.
    RolledBack,
}

/// The folder of a run, which has not been read yet.
pub(crate) struct RunFolder {
    pub(crate) id: String,
    pub(crate) started: jiff::Timestamp,
    pub(crate) path: PathBuf,
}

pub(crate) struct Run {
    pub(crate) folder: RunFolder,
    entries: Vec<JournalEntry>,
    pub(super) status: RunStatus,
    is_running: bool,
}

/// A state that a run has, or may have, replaced.
pub(crate) struct Replaced<'a> {
    pub(super) run: &'a Run,
    pub(super) entry: &'a JournalEntry,
    /// In the journal, from 0.
    pub(super) place: usize,
}

impl RunFolder {
    /// `None` unless its name is a run's.
    pub(super) fn at(path: PathBuf) -> Option<Self> {
        let id = path.file_name()?.to_str()?.to_owned();
        let (time, _process) = id.split_once('-')?;
        let time = jiff::civil::DateTime::strptime(TIME_IN_NAME, time).ok()?;
        let started = jiff::tz::TimeZone::UTC.to_timestamp(time).ok()?;
        Some(Self { id, started, path })
    }

    pub(super) fn has_journal(&self) -> bool {
        self.path.join(JOURNAL).is_file()
    }

    /// Whether its apply, which holds a `flock` on the folder, is alive.
    pub(crate) fn is_running(&self) -> bool {
        let attempt = File::open(&self.path).map(|folder| folder.try_lock_shared());
        matches!(attempt, Ok(Err(TryLockError::WouldBlock)))
    }

    pub(crate) fn open(self) -> Result<Run> {
        let is_running = self.is_running();
        let status = RunStatus::read(&self.path)?;
        let entries = read_journal(&self.path).map_err(|error| match error.kind() {
            ErrorKind::State => error.hint(by_hand(&self.path, &self.backups())),
            _ => error,
        })?;
        Ok(Run { folder: self, entries, status, is_running })
    }

    fn backups(&self) -> BTreeSet<String> {
        let files = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let names = files.filter_map(|file| file.file_name().into_string().ok());
        names.filter(|name| backup::is_name(name)).collect()
    }

    /// Deletes it with its backups.
    pub(crate) fn remove(&self) -> Result<()> {
        fs::remove_dir_all(&self.path).map_err(|cause| {
            Error::new(ErrorKind::Io, format!("cannot remove {}", self.path.display()))
                .caused_by(cause)
                .hint("correct that and run again")
        })
    }
}

fn by_hand(folder: &Path, backups: &BTreeSet<String>) -> String {
    let mut names: Vec<String> = backups.iter().take(MOST_NAMED).cloned().collect();
    if backups.len() > MOST_NAMED {
        names.push(format!("and {} more", backups.len() - MOST_NAMED));
    }
    format!("restore by hand from the backups in {}: {}", folder.display(), names.join(", "))
}

impl Run {
    pub(crate) fn id(&self) -> &str {
        &self.folder.id
    }

    pub(crate) fn outcome(&self) -> Outcome {
        if self.is_running {
            Outcome::Running
        } else if self.status.is_rolled_back {
            Outcome::RolledBack
        } else if self.status.is_finished {
            Outcome::Finished
        } else {
            Outcome::Interrupted
        }
    }

    pub(crate) fn replaced(&self) -> impl Iterator<Item = Replaced<'_>> {
        let written = (0..self.entries.len()).filter(|it| !self.status.unwritten.contains(it));
        written.map(|place| self.replaced_at(place))
    }

    pub(super) fn replaced_at(&self, place: usize) -> Replaced<'_> {
        Replaced { run: self, entry: &self.entries[place], place }
    }

    /// Fails if the run saved more than its journal lists.
    pub(crate) fn check_whole(&self) -> Result<()> {
        let listed: HashSet<String> = self.entries.iter().map(JournalEntry::backup_name).collect();
        let backups = self.folder.backups();
        let left_over: BTreeSet<String> =
            backups.iter().filter(|name| !listed.contains(*name)).cloned().collect();
        let message = match self.status.entries {
            Some(all) if all > self.entries.len() => {
                format!("it is cut short, and lists {} of {all} states", self.entries.len())
            }
            _ if left_over.is_empty() || self.is_running => return Ok(()),
            _ => "it does not list every backup, and may be cut short".to_owned(),
        };
        // States that had the same bytes share a backup.
        let named = if left_over.is_empty() { &backups } else { &left_over };
        let folder = &self.folder.path;
        Err(Error::config(message).at(folder.join(JOURNAL).display()).hint(by_hand(folder, named)))
    }

    /// Records that a rollback has dealt with the entries at these places. `is_tidy` if it also
    /// cleared all that the run may have left.
    pub(super) fn note_undone(&mut self, places: impl Iterator<Item = usize>, is_tidy: bool) {
        self.status.undone.extend(places);
        let is_undone = self.replaced().all(|replaced| replaced.is_undone());
        self.status.is_rolled_back = is_undone && self.check_whole().is_ok();
        // An earlier rollback may have been killed just here.
        remove_abandoned(&self.folder.path);
        if is_tidy {
            fs::remove_file(self.folder.path.join(BEGUN)).ok();
        }
        if let Err(error) = self.status.write(&self.folder.path) {
            let folder = self.folder.path.display();
            tracing::warn!("cannot record the rollback in {folder}: {error}");
        }
    }
}

impl Replaced<'_> {
    /// An absolute path or a URL.
    pub(crate) fn location(&self) -> String {
        self.entry.location.to_string_lossy().into_owned()
    }

    pub(crate) fn backup(&self) -> PathBuf {
        self.run.folder.path.join(self.entry.backup_name())
    }

    pub(super) fn old_bytes(&self, state: &Address) -> Result<Vec<u8>> {
        let is_sealed = self.entry.is_sealed();
        let key = if is_sealed { state.customer_key() } else { None };
        if let Ok(stored) = fs::read(self.backup())
            && let Some(old) = backup::open(stored, key)
            && digest(&old) == self.entry.before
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

    pub(crate) fn is_undone(&self) -> bool {
        self.run.status.undone.contains(&self.place)
    }
}
