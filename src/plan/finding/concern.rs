//! The [`Concern`] of every finding.

use super::Finding;
use crate::engine::provider::ProviderFailure;
use crate::plan::concern::Concern;
use crate::state::pulumi::delta::DeltaError;

impl Finding<'_> {
    pub(super) fn concern(&self) -> Concern {
        match self {
            Self::TypeRemoved(_) | Self::TypeAbsent(_) => Concern::TypeRemoved,
            Self::RetypeIsDue { .. } => Concern::TypeSuperseded,
            Self::NewerThanTarget { .. } => Concern::NewerThanTarget,
            Self::IdentityRefused { .. } | Self::IdentityAllNull => Concern::IdentityRefused,
            Self::IdentityUnexpected(_) => Concern::IdentityAwkward,
            Self::IdentityBehind { .. } => Concern::IdentityBehind,
            Self::IdentitySchemasFail(_) => Concern::IdentitySchemasFail,
            // A provider that crashes unconfigured may well work once it is configured.
            Self::BinaryFailed(call)
            | Self::PulumiBinaryFailed(call)
            | Self::IdentityNotUpgraded(call)
                if matches!(call.failure, ProviderFailure::Panicked(_)) =>
            {
                Concern::Unchecked
            }
            Self::IdentityNotUpgraded(_) => Concern::IdentityRefused,
            Self::BinaryFailed(_)
            | Self::PulumiBinaryFailed(_)
            | Self::StepFailed(_)
            | Self::PulumiStepFailed(_)
            | Self::OutputsMisfit(_)
            | Self::DeltaUnusable(DeltaError::Stale) => Concern::StepFails(None),
            Self::ValueMisfit { attribute, .. } => Concern::StepFails(Some(attribute.clone())),
            Self::LeftToBridge { .. } | Self::ReleaseSetsFlag { .. } => Concern::LeftToBridge,
            Self::HeldByFlag { .. } => Concern::StepSkipped,
            Self::BinaryWarns { .. } | Self::BridgeConvertsInput { .. } => Concern::StepWarns,
            Self::DeadEnd(_) => Concern::NeedsRoute,
            Self::ProviderMoved { .. } | Self::AddressIsLegacy => Concern::ProviderMoved,
            Self::IdChanges(_) | Self::IdLost => Concern::IdChanges,
            Self::ValueDropped { attribute, .. } => {
                Concern::ValueDropped(Some((*attribute).to_owned()))
            }
            Self::BridgeDropsInput { .. } | Self::BridgeMayDropInput { .. } => {
                Concern::ValueDropped(None)
            }
            Self::LostInConversion(_)
            | Self::WriterVersionUnusual
            | Self::ConformNeedsBinary(_)
            | Self::WouldStrand(_)
            | Self::PastLockFile { .. } => Concern::None,
            // What is not known to be harmless is never passed.
            _ => Concern::Unchecked,
        }
    }
}
