//! Writes plans: under the state's lock, and only once its old bytes are safe.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use sha2::{Digest, Sha256};

use super::{Failure, Fleet, Job, Journal, StateReport};
use crate::plan::{Depth, Plan, Status};
use crate::store::{Locked, Locking, StoreError, write_whole};

/// The pending plans that the user was shown.
#[derive(Default)]
pub(crate) struct Approvals(Mutex<HashMap<PathBuf, [u8; 32]>>);

impl Approvals {
    /// Plans a state, and remembers the plan if it is pending.
    pub(crate) fn plan(
        &self,
        fleet: &Fleet<'_>,
        job: &Job,
        depth: Depth,
    ) -> Result<StateReport, Failure> {
        let bytes = fleet.read(job)?;
        let plan = fleet.plan_bytes(job, &bytes, depth)?;
        if plan.status == Status::Pending {
            let mut shown = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            shown.insert(job.path.clone(), fingerprint(&bytes, &plan));
        }
        Ok(StateReport::new(job, plan))
    }

    fn cover(&self, job: &Job, bytes: &[u8], plan: &Plan) -> bool {
        let shown = self.0.lock().unwrap_or_else(PoisonError::into_inner).get(&job.path).copied();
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
    pub(crate) locking: Locking,
    pub(crate) depth: Depth,
}

impl Writer<'_> {
    /// Upgrades a state where it is. With `approvals`, only as the user was shown.
    pub(crate) fn in_place(
        &self,
        job: &Job,
        approvals: Option<&Approvals>,
    ) -> Result<StateReport, Failure> {
        // A state with nothing to write is not even locked.
        let audit = self.fleet.plan(job, Depth::Audit)?;
        if audit.status != Status::Pending {
            return Ok(audit);
        }
        let mut locked = self.fleet.store.lock(&job.path, self.locking)?;
        let old = locked.read()?;
        let plan = self.fleet.plan_bytes(job, &old, self.depth)?;
        if let Some(new) = plan.new_bytes() {
            if approvals.is_some_and(|approvals| !approvals.cover(job, &old, &plan)) {
                let why =
                    "it changed after the plan was shown, and was left alone; run apply again";
                return Err(Failure::Other(why.to_owned()));
            }
            self.replace(&job.path, locked, &old, new)?;
        }
        Ok(StateReport::new(job, plan).applied())
    }

    /// Copies a state to its place under `out`, upgraded if it is pending.
    pub(crate) fn copy(&self, job: &Job, out: &Path) -> Result<StateReport, Failure> {
        let old = self.fleet.read(job)?;
        let plan = self.fleet.plan_bytes(job, &old, self.depth)?;
        if plan.status != Status::Blocked {
            let path = out.join(&job.relative);
            let written = self.write_copy(job, &path, plan.new_bytes().unwrap_or(&old));
            written.map_err(|why| Failure::Other(format!("{}: {why}", path.display())))?;
        }
        Ok(StateReport::new(job, plan).applied())
    }

    fn write_copy(&self, job: &Job, path: &Path, new: &[u8]) -> Result<(), Failure> {
        if !path.exists() {
            let failed = StoreError::io("write it");
            path.parent().map_or(Ok(()), fs::create_dir_all).map_err(&failed)?;
            return Ok(write_whole(path, new, Some(&job.path)).map_err(failed)?);
        }
        // What is there may be someone's only state, so it gets the care of any other.
        let mut locked = self.fleet.store.lock(path, self.locking)?;
        let old = locked.read()?;
        if old == new { Ok(()) } else { self.replace(path, locked, &old, new) }
    }

    fn replace(
        &self,
        path: &Path,
        locked: Box<dyn Locked>,
        old: &[u8],
        new: &[u8],
    ) -> Result<(), Failure> {
        self.journal.save(path, old, new)?;
        Ok(locked.write(new)?)
    }
}

impl Fleet<'_> {
    /// Refuses an `out` in which a copy would replace one of the states themselves.
    pub(crate) fn check_out(&self, out: &Path) -> Result<(), String> {
        let real = |path: &Path| fs::canonicalize(path).ok();
        let states: HashSet<PathBuf> = self.jobs.iter().filter_map(|job| real(&job.path)).collect();
        let lands_on_one =
            |job: &&Job| real(&out.join(&job.relative)).is_some_and(|it| states.contains(&it));
        self.jobs.iter().find(lands_on_one).map_or(Ok(()), |job| {
            let state = job.path.display();
            Err(format!("the copy of {state} would replace a target; choose another --out"))
        })
    }
}
