//! Writes plans, in place or to copies, through the guard.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use bytes::Bytes;
use sha2::{Digest, Sha256};

use super::guard::{Choice, Guard, Purpose, Write};
use super::job::{Identity, Job};
use super::journal::Journal;
use super::report::StateReport;
use super::runner::Fleet;
use crate::error::{Error, ErrorKind, Result};
use crate::plan::{Depth, Plan, Status};
use crate::store::local::write_whole;
use crate::store::{Address, errors, interrupt};
use crate::system::hold;

/// The pending plans that the user was shown.
#[derive(Default)]
pub(crate) struct Approvals(Mutex<HashMap<Identity, [u8; 32]>>);

impl Approvals {
    /// Plans a state, and remembers the plan if it is pending.
    pub(crate) fn plan(&self, fleet: &Fleet<'_>, job: &Job, depth: Depth) -> Result<StateReport> {
        let bytes = fleet.read(job)?.bytes;
        let plan = fleet.plan_bytes(job, &bytes, depth)?;
        if plan.status == Status::Pending {
            let mut shown = hold(&self.0);
            shown.insert(job.identity.clone(), fingerprint(&bytes, &plan));
        }
        Ok(StateReport::new(job, plan))
    }

    fn cover(&self, job: &Job, bytes: &[u8], plan: &Plan) -> bool {
        let shown = hold(&self.0).get(&job.identity).copied();
        shown == Some(fingerprint(bytes, plan))
    }
}

/// Not the new bytes, which differ from run to run wherever a step draws a salt.
fn fingerprint(bytes: &[u8], plan: &Plan) -> [u8; 32] {
    let changes = serde_json::to_vec(&plan.changes).unwrap_or_default();
    Sha256::new().chain_update(bytes).chain_update(changes).finalize().into()
}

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
        // A killed run may have left its lock on a state that needs no more work.
        self.guard.clear_stale_lock(&job.address)?;
        let seen = self.fleet.read(job)?;
        let mut plan = self.fleet.plan_bytes(job, &seen.bytes, self.depth)?;
        // A state with nothing to write is not even locked.
        if plan.status != Status::Pending || !self.fleet.may_write(&plan) {
            return Ok(StateReport::new(job, plan));
        }
        let write = Write {
            state: &job.address,
            purpose: self.purpose(job),
            skips_lock: job.options.skips_lock,
            seen: Some(&seen),
        };
        self.guard.write(&write, |old| {
            if !std::ptr::eq(&old[..], &seen.bytes[..]) && *old != seen.bytes {
                plan = self.fleet.plan_bytes(job, old, self.depth)?;
            }
            let new = plan.new_bytes.take().filter(|_| self.fleet.may_write(&plan));
            let Some(new) = new else { return Ok(Choice::Keep) };
            if approvals.is_some_and(|approvals| !approvals.cover(job, old, &plan)) {
                let message = "it changed after the plan was shown, and was left alone";
                return Err(
                    Error::new(ErrorKind::Changed, message).hint("run `upstate apply` again")
                );
            }
            Ok(Choice::ReplaceWith(new.into()))
        })?;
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
            self.write_copy(job, &path, new).map_err(|error| error.at(path.display()))?;
        }
        Ok(self.fleet.applied(job, plan))
    }

    fn write_copy(&self, job: &Job, path: &Path, new: Bytes) -> Result<()> {
        if !path.exists() {
            let failed = errors::io("write it");
            if let Some(folder) = path.parent() {
                fs::create_dir_all(folder).map_err(&failed)?;
            }
            return write_whole(path, &new, job.address.path().as_deref()).map_err(failed);
        }
        // What is there may be someone's only state, so it gets the care of any other.
        let state = &Address::of_file(path);
        let write = Write { state, purpose: self.purpose(job), skips_lock: false, seen: None };
        let choose =
            |old: &Bytes| Ok(if *old == new { Choice::Keep } else { Choice::ReplaceWith(new) });
        self.guard.write(&write, choose).map(drop)
    }

    fn purpose<'a>(&'a self, job: &'a Job) -> Purpose<'a> {
        Purpose::Apply { journal: self.journal, origin: &job.options.origin }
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

    /// Whether an earlier run may have left a lock on one of the states.
    pub(crate) fn may_have_stale_lock(&self, guard: &Guard) -> bool {
        self.jobs().iter().any(|job| guard.may_have_stale_lock(&job.address))
    }

    /// Refuses an `out` in which a copy would replace one of the states, or another copy.
    pub(crate) fn check_out(&self, out: &Path) -> Result<()> {
        let real = |path: &Path| fs::canonicalize(path).ok();
        let states: HashSet<PathBuf> =
            self.jobs().iter().filter_map(|job| real(&job.address.path()?)).collect();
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
