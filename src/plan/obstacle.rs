//! Why neither the binary nor a built-in step upgraded an instance, and so what would.

use super::finding::{DeadEnd, FailedCall, Finding, MissingStep};
use super::instance::{Facts, StoredInstance};
use super::readers::{Detour, StoredAs};
use crate::engine::provider::ProviderFailure;
use crate::upgraders::faults;

pub(super) enum Obstacle {
    /// Only a configured provider can run the step that starts at `from`.
    StepMissing {
        from: u64,
        why: Option<&'static str>,
    },
    FlatAttributesMisfit,
    /// It was given the instance as it is stored.
    BinaryFailed(ProviderFailure),
}

/// What there is to say of an instance that stays short of the version `to`, or stays flat.
pub(super) fn explain<'a, 'i, I: StoredInstance<'a>>(
    facts: Facts<'i>,
    to: u64,
    obstacle: Option<Obstacle>,
) -> Option<Finding<'i>> {
    let Facts { resource_type, stored, is_flat, steps, .. } = facts;
    let detour = detour(facts);
    let binary_may_run = faults::must_not_run(resource_type, stored, is_flat).is_none();
    let call = |failure| FailedCall { provider: &steps.provider, version: stored, failure };
    let dead_end = |call| {
        let (format, target, binary_would_help) = (I::FORMAT, steps.named(), binary_may_run);
        let dead_end = DeadEnd { format, target, stored, is_flat, detour, binary_would_help, call };
        Finding::DeadEnd(dead_end)
    };
    Some(match obstacle {
        Some(Obstacle::BinaryFailed(failure)) => {
            let is_too_old = match &failure {
                ProviderFailure::Refused(refusal) => refusal.lacks_step || is_flat,
                _ => false,
            };
            if is_too_old || detour.is_some() {
                dead_end(Some(call(failure)))
            } else {
                I::binary_failed(call(failure))
            }
        }
        _ if detour.is_some() => dead_end(None),
        Some(Obstacle::StepMissing { from, why }) => {
            let binary_would_help = binary_may_run && steps.lacks_only_binary();
            let why = why.or(faults::must_not_run(resource_type, stored, is_flat));
            I::step_missing(MissingStep { stored, to, from, why, binary_would_help })
        }
        Some(Obstacle::FlatAttributesMisfit) => {
            Finding::FlatAttributesMisfit { is_due: to > stored }
        }
        None => return None,
    })
}

/// The way past the target release, if it is known to be unable to read the instance.
pub(super) fn detour(facts: Facts<'_>) -> Option<Detour<'_>> {
    let Facts { resource_type, stored: version, is_flat, entry, steps, .. } = facts;
    let (catalogue, entry) = (steps.catalogue?, entry?);
    StoredAs { catalogue, entry, resource_type, version, is_flat }.detour(steps.position()?)
}
