//! Digests by which a state and its plan are known again. They reveal no value.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::backup::{digest, mark};
use crate::error::{Error, ErrorKind, Result};
use crate::plan::{Plan, Status};
use crate::store::Address;

const ANEW: &str = "save and review a new plan";

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Fingerprint {
    /// Of the state's bytes.
    before: String,
    /// Of the list of changes, and the releases that they are for.
    changes: String,
    /// Of the new bytes, where they are known to be the same each time. A step may draw a salt,
    /// and encryption draws a nonce.
    after: Option<String>,
    /// Of the bytes that an earlier run of the same saved plan gave the state.
    #[serde(skip)]
    pub(super) written: Option<String>,
}

fn digest_of_changes(plan: &Plan) -> String {
    // Without the attributes, which only `--diff` lists.
    let changes: Vec<_> =
        plan.changes.iter().map(|it| json!([it.kind, it.address, it.from, it.to])).collect();
    let releases: Vec<_> =
        plan.providers.iter().map(|it| json!([it.provider, it.target])).collect();
    digest(json!([changes, releases]).to_string().as_bytes())
}

impl Fingerprint {
    pub(super) fn of(bytes: &[u8], plan: &Plan) -> Self {
        Self { before: digest(bytes), changes: digest_of_changes(plan), after: None, written: None }
    }

    /// The same, with the new bytes if a `second` planning gave them too.
    pub(super) fn of_two(bytes: &[u8], plan: &Plan, second: &Plan) -> Self {
        let repeated = plan.new_bytes().filter(|new| Some(*new) == second.new_bytes());
        Self { after: repeated.map(digest), ..Self::of(bytes, plan) }
    }

    /// The plan that `make` gives for a state with these bytes, if both are what was saved.
    pub(super) fn same_plan(
        &self,
        state: &Address,
        bytes: &[u8],
        make: impl FnOnce() -> Result<Plan>,
    ) -> Result<Plan> {
        let now = digest(bytes);
        if now == self.before {
            let plan = make()?;
            return self.check_plan(&plan).map(|()| plan);
        }
        if self.written.as_ref().is_some_and(|written| *written == mark(state, bytes)) {
            let plan = make()?;
            if plan.status != Status::Pending {
                return Ok(plan);
            }
        }
        let is_applied = self.after.as_ref() == Some(&now);
        let how = if is_applied { ": it has this plan's result already" } else { "" };
        let message = format!("it has changed since the plan was saved, and was left alone{how}");
        Err(Error::new(ErrorKind::Changed, message).hint(ANEW))
    }

    fn check_plan(&self, plan: &Plan) -> Result<()> {
        let has_other_bytes = self.after.is_some() && self.after != plan.new_bytes().map(digest);
        if has_other_bytes || self.changes != digest_of_changes(plan) {
            let message = "its upgrade is no longer the one that was saved, and it was left alone";
            let causes = "check its lock file, the flag and the provider binaries";
            return Err(
                Error::new(ErrorKind::Changed, message).hint(format!("{causes}, or {ANEW}"))
            );
        }
        Ok(())
    }
}
