//! The repairs: those that the user asks for, and those that notes offer.

use std::collections::BTreeSet;
use std::fmt;

use crate::error::{Error, Result};
use crate::state::terraform::address::Source;

const MAX_OFFERED: usize = 100;

/// One option. Its types are identifiers, so it is safe to print as part of a command.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Repair {
    /// Removes from instances the identities and attributes that the target cannot use.
    Instances,
    ReplaceProvider {
        old: Source,
        new: Source,
    },
    Retype {
        old: String,
        new: String,
    },
    Forget(String),
}

/// Repairs that can be made together, and that leave nothing for a second run.
#[derive(Debug, Clone, Default)]
pub(crate) struct Repairs(BTreeSet<Repair>);

/// As it is typed.
impl fmt::Display for Repair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Instances => f.write_str("--repair"),
            Self::ReplaceProvider { old, new } => write!(f, "--replace-provider {old}={new}"),
            Self::Retype { old, new } => write!(f, "--retype {old}={new}"),
            Self::Forget(resource_type) => write!(f, "--forget {resource_type}"),
        }
    }
}

impl Repair {
    /// Whether this takes up what `other` starts from, or what it leads to.
    fn interferes_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::ReplaceProvider { old, .. }, Self::ReplaceProvider { old: from, new: to }) => {
                may_be_same(old, from) || may_be_same(old, to)
            }
            (Self::Retype { old, .. } | Self::Forget(old), Self::Retype { old: from, new: to }) => {
                old == from || old == to
            }
            _ => false,
        }
    }
}

/// A source with no host stands for both public registries.
fn may_be_same(one: &Source, other: &Source) -> bool {
    one == other || *one == other.identity() || one.identity() == *other
}

impl Repairs {
    pub(crate) fn add(&mut self, repair: Repair) -> Result<()> {
        if let Some(other) = self.clash_with(&repair) {
            let error = Error::usage(format!("{other} and {repair} work on the same resources"));
            return Err(error.hint("keep one, which leads from what is stored to what is wanted"));
        }
        self.0.insert(repair);
        Ok(())
    }

    /// Adds one that a note names, if it goes with the others and the command stays readable.
    pub(crate) fn offer(&mut self, repair: &Repair) {
        if self.0.len() < MAX_OFFERED && !self.has(repair) && self.clash_with(repair).is_none() {
            self.0.insert(repair.clone());
        }
    }

    /// Those that can be added to the ones that were `asked` for.
    pub(crate) fn beside(&self, asked: &Self) -> Self {
        let is_new = |it: &&Repair| !asked.has(it) && asked.clash_with(it).is_none();
        Self(self.iter().filter(is_new).cloned().collect())
    }

    fn clash_with(&self, repair: &Repair) -> Option<&Repair> {
        let mut others = self.iter().filter(|other| *other != repair);
        others.find(|other| repair.interferes_with(other) || other.interferes_with(repair))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Repair> {
        self.0.iter()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn has(&self, repair: &Repair) -> bool {
        self.0.contains(repair)
    }

    pub(crate) fn forgets_any(&self) -> bool {
        self.iter().any(|it| matches!(it, Repair::Forget(_)))
    }

    pub(super) fn retypes_any(&self) -> bool {
        self.iter().any(|it| matches!(it, Repair::Retype { .. }))
    }

    /// The `--retype` or `--forget` that is about a type.
    pub(super) fn of_type(&self, resource_type: &str) -> Option<&Repair> {
        self.iter().find(|repair| match repair {
            Repair::Retype { old, .. } | Repair::Forget(old) => old == resource_type,
            Repair::Instances | Repair::ReplaceProvider { .. } => false,
        })
    }

    /// The `--replace-provider` that is about a stored source, and its new one.
    pub(super) fn of_provider(&self, stored: &Source) -> Option<(&Repair, &Source)> {
        self.iter().find_map(|repair| match repair {
            Repair::ReplaceProvider { old, new } if may_be_same(old, stored) => Some((repair, new)),
            _ => None,
        })
    }
}
