//! Writes plans, in place or to copies, through the guard.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use bytes::Bytes;

use super::approvals::Approvals;
use super::guard::{Choice, Guard, Purpose, Write, WriteOutcome};
use super::import_file::after_imports;
use super::job::Job;
use super::journal::Journal;
use super::parallel::in_order;
use super::report::StateReport;
use super::runner::Fleet;
use crate::error::{Error, Result};
use crate::plan::{Depth, Note, NoteKind, Plan, Status};
use crate::store::{Address, interrupt};

pub(crate) struct Writer<'a> {
    pub(crate) fleet: &'a Fleet<'a>,
    pub(crate) journal: &'a Journal,
    pub(crate) guard: &'a Guard,
    pub(crate) depth: Depth,
}

impl Writer<'_> {
    /// Upgrades a state where it is. With `approvals`, only as the user was shown.
    pub(crate) fn in_place(&self, job: &Job, approvals: Option<&Approvals>) -> Result<StateReport> {
        interrupt::check()?;
        // A killed run may have left something on a state that needs no more work.
        tidy(self.guard, job)?;
        let seen = self.fleet.read(job)?;
        let mut plan = self.fleet.plan_bytes(job, &seen.bytes, self.depth)?;
        // A state with nothing to write is not even locked.
        if !self.fleet.would_write(job, &plan) {
            return Ok(StateReport::new(job, plan));
        }
        let write = Write {
            state: &job.address,
            purpose: Purpose::Upgrade { journal: self.journal, origin: &job.options.origin },
            skips_lock: job.options.skips_lock,
            seen: Some(&seen),
        };
        let outcome = self.guard.write(&write, |old| {
            if !std::ptr::eq(&old[..], &seen.bytes[..]) && *old != seen.bytes {
                plan = self.fleet.plan_bytes(job, old, self.depth)?;
            }
            let new = plan.new_bytes.take().filter(|_| self.fleet.may_write(&plan));
            let Some(new) = new else { return Ok(Choice::Keep) };
            if let Some(approvals) = approvals {
                approvals.check(job, old, &plan)?;
            }
            Ok(Choice::Replace { new: new.into(), imports: self.fleet.import_file(job, &plan) })
        })?;
        note_flaw(&mut plan, outcome);
        Ok(self.fleet.applied(job, plan))
    }

    /// Copies a state to its place under `out`, upgraded if it is pending.
    pub(crate) fn copy(&self, job: &Job, out: &Path) -> Result<StateReport> {
        interrupt::check()?;
        let old = self.fleet.read(job)?.bytes;
        let mut plan = self.fleet.plan_bytes(job, &old, self.depth)?;
        if self.fleet.may_write(&plan) {
            let path = out.join(&job.relative);
            let new = plan.new_bytes.take().map_or(old, Bytes::from);
            let write = |_| self.write_copy(job, &path, new).map_err(|it| it.at(path.display()));
            let outcome = after_imports(self.fleet.import_file(job, &plan), write)?;
            note_flaw(&mut plan, outcome);
        }
        Ok(self.fleet.applied(job, plan))
    }

    fn write_copy(&self, job: &Job, path: &Path, new: Bytes) -> Result<WriteOutcome> {
        if !path.exists() {
            return self.guard.create(path, &new, job.address.path().as_deref());
        }
        // What is there may be someone's only state, so it gets the care of any other.
        let (state, purpose) = (&Address::of_file(path), Purpose::Copy { journal: self.journal });
        self.guard.tidy(state)?;
        let choose =
            |old: &Bytes| Ok(if *old == new { Choice::Keep } else { Choice::replace_with(new) });
        self.guard.write(&Write { state, purpose, skips_lock: false, seen: None }, choose)
    }
}

fn tidy(guard: &Guard, job: &Job) -> Result<()> {
    let has_address = job.contents.is_none();
    if has_address { guard.tidy(&job.address) } else { Ok(()) }
}

fn note_flaw(plan: &mut Plan, outcome: WriteOutcome) {
    if let WriteOutcome::Replaced(written) = outcome {
        plan.notes.extend(written.warning().map(|it| Note::new(NoteKind::Warning, it)));
    }
}

impl Fleet<'_> {
    /// The report once the plan has been written, as far as it may be.
    pub(crate) fn applied(&self, job: &Job, mut plan: Plan) -> StateReport {
        if plan.status == Status::Pending && self.may_write(&plan) {
            plan.status = Status::Upgraded;
        }
        StateReport::new(job, plan)
    }

    /// For a state that is printed, and so has no guard to do this.
    pub(crate) fn write_imports(&self, job: &Job, plan: &Plan) -> Result<()> {
        after_imports(self.import_file(job, plan), |_| Ok(()))
    }

    /// Clears what killed runs left on the states, and writes none. Gives what could not be cleared.
    pub(crate) fn tidy(&self, guard: &Guard) -> Vec<Error> {
        let mut errors = Vec::new();
        let work = |job: &Job| tidy(guard, job).map_err(|error| error.at(&job.location));
        in_order(self.jobs(), self.threads, work, |result| errors.extend(result.err()));
        errors
    }

    /// Refuses an `out` in which a copy would replace one of the states, or another copy.
    pub(crate) fn check_out(&self, out: &Path) -> Result<()> {
        let real = |path: &Path| fs::canonicalize(path).ok();
        let states: HashSet<PathBuf> =
            self.found.all().filter_map(|job| real(&job.address.path()?)).collect();
        let mut copies = HashSet::new();
        for Job { location, relative, .. } in
            self.jobs().iter().filter(|job| job.contents.is_none())
        {
            if real(&out.join(relative)).is_some_and(|it| states.contains(&it)) {
                let message = format!("the copy of {location} would replace a target");
                return Err(Error::usage(message).hint("choose another --out"));
            }
            if !copies.insert(relative) {
                let message = format!("the copy of {location} would replace another's");
                return Err(Error::usage(message).hint("copy them to two folders"));
            }
        }
        Ok(())
    }
}
