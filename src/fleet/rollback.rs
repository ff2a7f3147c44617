//! Restores the bytes that runs replaced, unless something else has written the state since.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::backup::mark;
use super::encrypted;
use super::guard::{Choice, Guard, Purpose, Write, WriteOutcome};
use super::run::{Replaced, Run};
use super::run_files::read_begun;
use super::secrets::Secrets;
use super::selection::{IdleWords, Selection};
use super::whereabouts::Whereabouts;
use crate::error::{Error, ErrorKind, Result};
use crate::state::StateError;
use crate::state::contents::with_serial;
use crate::state::history::History;
use crate::store::{Address, interrupt};

const RENUMBERED: &str =
    "its store takes no older serial, so it has its old contents under a new one";

/// What became of one run's write to one state.
#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct Restoration {
    /// Its absolute path or URL.
    pub(crate) location: String,
    pub(crate) status: RestoreStatus,
    /// Why it failed, or what went wrong after it was restored.
    pub(crate) message: Option<String>,
    /// The run that wrote it.
    pub(crate) run: String,
    /// In that run's journal. Unset if the run only locked it.
    #[serde(skip)]
    place: Option<usize>,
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

/// One state, and what the runs that are to be undone did to it.
pub(crate) struct Trail<'a> {
    state: Whereabouts,
    /// The newest of the runs that touched it.
    run: &'a Run,
    /// Newest first. There is none if the runs only locked it.
    writes: Vec<Replaced<'a>>,
}

impl<'a> Trail<'a> {
    /// Of the states that `selection` takes. `runs` are newest first.
    pub(crate) fn all_of(runs: &'a [Run], selection: &Selection) -> Result<(Vec<Self>, IdleWords)> {
        let mut trails = IndexMap::new();
        for run in runs {
            let written = run.replaced().map(|write| (write.entry.whereabouts(), Some(write)));
            let begun = read_begun(&run.folder.path).into_iter().map(|state| (state, None));
            for (state, write) in written.chain(begun) {
                let trail = trails.entry(state.key());
                trail.or_insert(Self { state, run, writes: Vec::new() }).writes.extend(write);
            }
        }
        let mut idle = selection.idle_patterns();
        let is_taken = |trail: &Self| {
            let names = selection.names([&*trail.state.location.to_string_lossy()]);
            idle.see(&names);
            selection.takes(&names)
        };
        Ok((trails.into_values().filter(is_taken).collect(), idle.into_words()?))
    }

    pub(crate) fn is_remote(&self) -> bool {
        self.state.remote.is_some()
    }

    /// Goes back through the writes from the bytes that the state has `now`. Gives what can be
    /// done about each, and the oldest one whose backup is to be put in place.
    fn retrace(&self, state: &Address, now: &[u8]) -> (Vec<Restoration>, Option<&Replaced<'a>>) {
        let (mut at, mut oldest, mut steps) = (mark(state, now), None, Vec::new());
        for (index, write) in self.writes.iter().enumerate() {
            let is_earlier =
                |it: &Replaced<'_>| at == it.entry.mark_before() || at == it.entry.after;
            if at == write.entry.after {
                (at, oldest) = (write.entry.mark_before().to_owned(), Some(write));
                steps.push(Restoration::of(write, RestoreStatus::Pending));
            } else if self.writes[index..].iter().any(is_earlier) {
                steps.push(Restoration::of(write, RestoreStatus::Unchanged));
            } else {
                let message = "it has changed since that apply, and restoring would lose that";
                let error = Error::new(ErrorKind::Changed, message).hint("compare them by hand");
                steps.push(Restoration::failed(write, &error));
            }
        }
        (steps, oldest)
    }

    fn renumber(&self, old: &[u8], serial: u64) -> Result<Vec<u8>> {
        match (with_serial(old, serial), &self.state.remote) {
            (Err(StateError::Encrypted), Some(remote)) => {
                encrypted::renumber(old, serial, &remote.origin)
            }
            (renumbered, _) => Ok(renumbered?),
        }
    }

    /// Deletes the `import` blocks of the writes that are undone, or that a kill prevented.
    fn without_imports(&self, mut steps: Vec<Restoration>) -> Vec<Restoration> {
        for (write, step) in self.writes.iter().zip(&mut steps) {
            if let Some(imports) = &write.entry.imports
                && matches!(step.status, RestoreStatus::Restored | RestoreStatus::Unchanged)
                && let Some(stays) = imports.remove()
            {
                let flaw = step.message.take().map(|flaw| flaw + "; ").unwrap_or_default();
                step.message = Some(flaw + &stays);
            }
        }
        steps
    }

    fn failed(&self, error: &Error) -> Vec<Restoration> {
        if !self.writes.is_empty() {
            return self.writes.iter().map(|write| Restoration::failed(write, error)).collect();
        }
        vec![Restoration {
            location: self.state.location.to_string_lossy().into_owned(),
            status: RestoreStatus::Failed,
            message: Some(format!("it was not written, but may be locked: {error}")),
            run: self.run.id().to_owned(),
            place: None,
        }]
    }
}

impl Restoration {
    fn of(write: &Replaced<'_>, status: RestoreStatus) -> Self {
        let (run, place) = (write.run.id().to_owned(), Some(write.place));
        Self { location: write.location(), status, message: None, run, place }
    }

    fn failed(write: &Replaced<'_>, error: &Error) -> Self {
        let message = format!("{error} (its backup is {})", write.backup().display());
        Self { message: Some(message), ..Self::of(write, RestoreStatus::Failed) }
    }
}

pub(crate) struct Restorer<'a> {
    guard: &'a Guard,
    /// Settings that go over those of every remote state.
    backend_config: &'a [(String, String)],
    secrets: Secrets,
}

impl<'a> Restorer<'a> {
    pub(crate) fn new(guard: &'a Guard, backend_config: &'a [(String, String)]) -> Self {
        Self { guard, backend_config, secrets: Secrets::default() }
    }

    /// Says what [`restore`](Self::restore) would do, and neither locks nor writes.
    pub(crate) fn preview(&self, trail: &Trail<'_>) -> Vec<Restoration> {
        if trail.writes.is_empty() {
            return Vec::new();
        }
        self.at_state(trail, |state| {
            let (steps, oldest) = trail.retrace(state, &state.read()?.bytes);
            oldest.map(|write| write.old_bytes(state)).transpose()?;
            Ok(steps)
        })
    }

    /// Only clears what the runs left on the state. Gives its `preview` unless that fails.
    pub(crate) fn tidy(&self, trail: &Trail<'_>, preview: &[Restoration]) -> Vec<Restoration> {
        self.at_state(trail, |state| {
            self.guard.tidy(state).map(|()| trail.without_imports(preview.to_vec()))
        })
    }

    pub(crate) fn restore(&self, trail: &Trail<'_>) -> Vec<Restoration> {
        if trail.writes.is_empty() {
            return self.tidy(trail, &[]);
        }
        self.at_state(trail, |state| {
            self.guard.tidy(state)?;
            let skips_lock = trail.state.skips_lock();
            let write = Write { state, purpose: Purpose::Rollback, skips_lock, seen: None };
            let (mut steps, mut serial) = (Vec::new(), None);
            let outcome = self.guard.write(&write, |now| {
                let oldest;
                (steps, oldest) = trail.retrace(state, now);
                let Some(write) = oldest else { return Ok(Choice::Keep) };
                let old = write.old_bytes(state)?;
                if !state.accepts_old_bytes() {
                    serial = History::serial_of(now).map(|serial| serial.saturating_add(1));
                }
                match serial {
                    Some(serial) => trail.renumber(&old, serial).map(Choice::replace_with),
                    None => Ok(Choice::replace_with(old)),
                }
            })?;
            if let WriteOutcome::Replaced(written) = outcome {
                for step in steps.iter_mut().filter(|it| it.status == RestoreStatus::Pending) {
                    step.status = RestoreStatus::Restored;
                    step.message =
                        written.warning().or_else(|| serial.map(|_| RENUMBERED.to_owned()));
                }
            }
            Ok(trail.without_imports(steps))
        })
    }

    /// Whether an earlier run may have left a lock on the state.
    pub(crate) fn may_have_stale_lock(&self, trail: &Trail<'_>) -> bool {
        let state = self.secrets.open(&trail.state, self.backend_config);
        state.is_ok_and(|state| self.guard.may_have_stale_lock(&state))
    }

    fn at_state(
        &self,
        trail: &Trail<'_>,
        work: impl FnOnce(&Address) -> Result<Vec<Restoration>>,
    ) -> Vec<Restoration> {
        let state =
            interrupt::check().and_then(|()| self.secrets.open(&trail.state, self.backend_config));
        state.and_then(|state| work(&state)).unwrap_or_else(|error| trail.failed(&error))
    }
}

/// Records in each run what a rollback of the states that `selection` takes has done.
pub(crate) fn record_rollback(runs: &mut [Run], selection: &Selection, done: &[Restoration]) {
    let is_failed = |it: &Restoration| it.status == RestoreStatus::Failed;
    let is_tidy = selection.takes_all() && !done.iter().any(is_failed);
    for run in runs {
        let id = run.id().to_owned();
        let undone = done.iter().filter(|it| it.run == id && !is_failed(it));
        run.note_undone(undone.filter_map(|it| it.place), is_tidy);
    }
}
