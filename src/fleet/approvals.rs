//! Which of the pending states `apply` may write: those that were shown, and those within `--limit`.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::fingerprint::Fingerprint;
use super::job::{Identity, Job};
use super::report::StateReport;
use super::runner::{Fleet, without_panic};
use crate::error::{Error, ErrorKind, Result};
use crate::plan::{Depth, Plan, Status};
use crate::system::hold;

/// The pending plans that the user was shown.
#[derive(Default)]
pub(crate) struct Approvals(Mutex<HashMap<Identity, Fingerprint>>);

impl Approvals {
    /// Plans a state, and remembers the plan if it would be written.
    pub(crate) fn plan(&self, fleet: &Fleet<'_>, job: &Job, depth: Depth) -> Result<StateReport> {
        let bytes = fleet.read(job)?.bytes;
        let plan = fleet.plan_bytes(job, &bytes, depth)?;
        if fleet.would_write(job, &plan) {
            hold(&self.0).insert(job.identity.clone(), Fingerprint::of(&bytes, &plan));
        }
        Ok(StateReport::new(job, plan))
    }

    pub(crate) fn count(&self) -> usize {
        hold(&self.0).len()
    }

    pub(super) fn check(&self, job: &Job, bytes: &[u8], plan: &Plan) -> Result<()> {
        let now = Fingerprint::of(bytes, plan);
        if hold(&self.0).get(&job.identity) == Some(&now) {
            return Ok(());
        }
        let message = "it changed after the plan was shown, and was left alone";
        Err(Error::new(ErrorKind::Changed, message).hint("run `upstate apply` again"))
    }
}

impl Fleet<'_> {
    /// Whether `apply` would replace the state.
    pub(super) fn would_write(&self, job: &Job, plan: &Plan) -> bool {
        plan.status == Status::Pending && self.may_write(plan) && !job.is_held_back
    }

    /// Holds back all but the first `limit` states that would be written. Gives their locations.
    pub(crate) fn limit_to(&mut self, limit: usize) -> Vec<String> {
        let (mut chosen, has_enough) = (HashSet::new(), AtomicBool::new(false));
        let would_write = |job: &Job| {
            let plan = self.plan_bytes(job, &self.read(job)?.bytes, Depth::Upgrade)?;
            Ok(self.would_write(job, &plan))
        };
        // What fails here is reported when the states are gone through again.
        let candidate = |job: &Job| {
            let is_wanted = !has_enough.load(Ordering::SeqCst)
                && without_panic(|| would_write(job)).unwrap_or(false);
            is_wanted.then(|| job.identity.clone())
        };
        self.in_waves(Depth::Upgrade, candidate, |_, candidate| {
            if chosen.len() < limit {
                chosen.extend(candidate);
            }
            has_enough.store(chosen.len() == limit, Ordering::SeqCst);
        });
        for job in &mut self.found.jobs {
            job.is_held_back = !chosen.contains(&job.identity);
        }
        self.jobs().iter().filter(|job| !job.is_held_back).map(|it| it.location.clone()).collect()
    }
}
