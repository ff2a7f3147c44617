//! What makes a run on states fail, besides a state that failed or is blocked.

use clap::Args;

#[derive(Args, Clone, Copy)]
pub(super) struct Criteria {
    /// Exit with 2 if a state is pending or behind, and with 1 if a target holds no state
    #[arg(long)]
    pub(super) detailed_exitcode: bool,
    /// Exit with 1 if anything is unchecked, a release is above its lock file's, or a target holds
    /// no state. Such a state is not written
    #[arg(long)]
    pub(super) strict: bool,
    /// Accept a target that holds no state
    #[arg(long)]
    pub(super) allow_empty: bool,
}

impl Criteria {
    pub(super) fn refuses_empty_targets(self) -> bool {
        (self.detailed_exitcode || self.strict) && !self.allow_empty
    }
}
