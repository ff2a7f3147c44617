//! Has the provider's binary upgrade an instance's identity. Nothing else can: none is ever made up.

use std::sync::atomic::Ordering;

use super::instance::ManagedInstance;
use crate::engine::provider::ProviderFailure;
use crate::plan::context::Depth;
use crate::plan::finding::{FailedCall, Finding};
use crate::plan::perform::Performer;
use crate::plan::report::ChangeKind;
use crate::state::StateError;
use crate::state::terraform::{Instance, ResourceIdentity};

/// Raises the identity to the version `to`, or notes why not.
pub(super) fn upgrade<'a>(
    performer: &mut Performer<'a, '_>,
    ManagedInstance { instance, resource_type, steps, .. }: &ManagedInstance<'a>,
    to: u64,
) -> Result<(), StateError> {
    let Instance { object, address, identity, .. } = instance;
    let (Some(binary), Some(ResourceIdentity { version, value: Some(value) })) =
        (&steps.binary, identity)
    else {
        return Ok(());
    };
    let (provider, version) = (steps.provider.as_str(), *version);
    if performer.depth != Depth::Audit {
        let answer = match binary.upgrade_identity(resource_type, version, &value.map()?.into()) {
            Ok(answer) => answer,
            Err(ProviderFailure::Broken(error)) => {
                steps.broken.get_or_init(|| error);
                return Ok(());
            }
            Err(failure) => {
                let call = FailedCall { provider, version, failure };
                performer.draft.note(address, &Finding::IdentityNotUpgraded(call));
                return Ok(());
            }
        };
        ResourceIdentity::store(performer.splice, object, to, &answer.attributes)?;
        for warning in &answer.warnings {
            performer.draft.note(address, &Finding::BinaryWarns { provider, warning });
        }
    }
    performer.draft.change(ChangeKind::Identity, Some(address), version, to);
    steps.has_raised.store(true, Ordering::Relaxed);
    Ok(())
}
