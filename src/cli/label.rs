//! What a state is called in the formats that people read.

use serde::{Serialize, Serializer};

use crate::fleet::StateReport;
use crate::plan::Status;

/// Its status, except that a state of which nothing was checked is not called current.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Label {
    Of(Status),
    Unchecked,
}

impl Label {
    pub(super) fn of(state: &StateReport) -> Self {
        let is_unchecked = state.coverage.checked == 0 && state.coverage.instances > 0;
        match state.status {
            Status::Current if is_unchecked => Self::Unchecked,
            status => Self::Of(status),
        }
    }

    pub(super) fn needs_attention(self) -> bool {
        matches!(self, Self::Of(Status::Failed | Status::Blocked))
    }

    /// For readers of a report who have never run upstate.
    pub(super) fn meaning(self) -> &'static str {
        match self {
            Self::Of(Status::Failed) => "could not be read, locked or written",
            Self::Of(Status::Blocked) => "may not be upgraded",
            Self::Of(Status::Pending) => "upstate apply has changes to write",
            Self::Of(Status::Upgraded) => "the changes were written",
            Self::Of(Status::Behind) => "an upgrade is due; see the notes",
            Self::Unchecked => "nothing in it could be checked",
            Self::Of(Status::Current) => "nothing is known to be due",
        }
    }

    /// The gravest first, so the unchecked come just before the current.
    fn rank(self) -> (Status, bool) {
        match self {
            Self::Of(status) => (status, true),
            Self::Unchecked => (Status::Current, false),
        }
    }
}

impl Ord for Label {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.rank().cmp(&other.rank())
    }
}

impl PartialOrd for Label {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Serialize for Label {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Of(status) => status.serialize(serializer),
            Self::Unchecked => serializer.serialize_str("unchecked"),
        }
    }
}
