//! Which repair mends a finding, and the words for a repair that is refused.

use super::words::{Words, cause};
use super::{Finding, ForgetFault, LackedType, NamedRelease, RetypeFault};
use crate::engine::provider::ProviderFailure;
use crate::plan::forgotten::Succession;
use crate::plan::likeness::Difference;
use crate::plan::repair::Repair;

const IMPORT_INSTEAD: &str = "use a `removed` block and an `import` block in its place";

impl Finding<'_> {
    pub(in crate::plan) fn repair(&self) -> Option<Repair> {
        match self {
            Self::IdentityRefused { .. } | Self::IdentityAllNull | Self::IdentityUnexpected(_) => {
                Some(Repair::Instances)
            }
            Self::IdentityNotUpgraded(call) => {
                matches!(call.failure, ProviderFailure::Refused(_)).then_some(Repair::Instances)
            }
            Self::TypeRemoved(lacked) | Self::TypeAbsent(lacked) => {
                lacked.repair.as_deref().cloned()
            }
            Self::ProviderMoved { stored, required } => {
                Some(Repair::ReplaceProvider { old: (*stored).clone(), new: required.clone() })
            }
            Self::RetypeIsDue { old, new } => {
                Some(Repair::Retype { old: (*old).to_owned(), new: (*new).to_owned() })
            }
            _ => None,
        }
    }
}

impl LackedType<'_> {
    pub(super) fn words(&self, what: String) -> Words {
        let Some(repair) = &self.repair else { return cause(what) };
        let then = match &self.succession {
            Succession::SameId(successor) => format!("import it as {successor}"),
            Succession::Candidates(none) if none.is_empty() => "leave it unmanaged".to_owned(),
            Succession::Candidates(some) => format!("move by hand to {}", some.join(" or ")),
        };
        cause(what).remedy(format!("run `upstate apply {repair}` to take it out and {then}"))
    }
}

impl RetypeFault {
    pub(super) fn words(&self, target: &NamedRelease<'_>, old: &str, new: &str) -> Words {
        let refused = |why: String| cause(format!("it is not retyped, since {why}"));
        match self {
            Self::NoSchema => {
                refused(format!("the schemas of {target} are not at hand")).ask_for_release(target)
            }
            Self::OldTypeAbsent => refused(format!("{target} has no {old} to compare {new} with"))
                .remedy(format!("pass --forget {old} in its place")),
            Self::NewTypeAbsent => refused(format!("{target} has no {new}"))
                .remedy("check the name; a type of another provider takes a `moved` block"),
            Self::Differs(difference) => refused(match difference {
                Difference::Lacks(path) => format!("{new} lacks `{path}`"),
                Difference::HasAsOtherType(path) => format!("{new} has `{path}` as another type"),
                Difference::Requires(path) => format!("only {new} requires `{path}`"),
                Difference::AddsToBlock(path) => format!("{new} adds `{path}` inside a block"),
            })
            .remedy(IMPORT_INSTEAD),
            Self::Behind => refused(format!("a step of {old} is due"))
                .remedy("first run `upstate apply` without --retype"),
            Self::OtherVersion => {
                refused(format!("{target} does not have both types at the stored schema version"))
                    .remedy(IMPORT_INSTEAD)
            }
            Self::NotAtHand(error) => refused(format!("its configuration is not at hand: {error}")),
            Self::StillDeclared => refused(format!(
                "the configuration still has it as {old}, and the next plan would destroy it"
            ))
            .remedy(format!("first change its block to {new}")),
            Self::NotDeclared => refused(format!(
                "the configuration has no {new} at its address, and the next plan would destroy it"
            ))
            .remedy("first give its block that type, under the same name"),
            Self::Taken => refused(format!("the state has {new} at its address already"))
                .remedy("take one of the two out with `terraform state rm`"),
        }
    }
}

impl ForgetFault {
    pub(super) fn words(self, target: &NamedRelease<'_>) -> Words {
        match self {
            Self::HasType => cause(format!("it is not forgotten, since {target} has its type"))
                .remedy("use a `removed` block, or --exclude this state"),
            Self::NotKnownToLack => {
                cause(format!("it is not forgotten, since {target} is not known to lack its type"))
                    .ask_for_release(target)
            }
        }
    }
}
