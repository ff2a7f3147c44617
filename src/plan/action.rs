//! What is to be done to an instance, and the one place that decides it.
//!
//! Deciding reads no attributes. [`super::perform`] carries the action out.

/// Each is one kind of change in a plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    /// Run the steps up to the schema version `to`.
    Upgrade { to: u64 },
    /// Store flat attributes as JSON, at the same version.
    ExpandFlat,
    /// Record the version that the instance is at, and leave its attributes alone.
    Stamp,
    /// Have the binary fit the attributes to its schema, at the same version.
    Conform,
    /// Drop the attributes that the release lacks, and leave the others as they are.
    Repair,
}

/// All that the decision depends on. A format sets what it has, and leaves the rest.
#[derive(Clone, Copy, Default)]
pub(super) struct Grounds {
    /// The version that is due, if it is above the stored one and upstate is to run the steps.
    pub(super) raise_to: Option<u64>,
    pub(super) is_flat: bool,
    /// Its migrations are skipped for as long as it records no version.
    pub(super) needs_stamp: bool,
    pub(super) conform: bool,
    pub(super) repair: bool,
}

impl Action {
    /// An earlier action here does the work of the later ones too.
    pub(super) fn decide(grounds: Grounds) -> Option<Self> {
        if let Some(to) = grounds.raise_to {
            Some(Self::Upgrade { to })
        } else if grounds.is_flat {
            Some(Self::ExpandFlat)
        } else if grounds.needs_stamp {
            Some(Self::Stamp)
        } else if grounds.conform {
            Some(Self::Conform)
        } else if grounds.repair {
            Some(Self::Repair)
        } else {
            None
        }
    }
}
