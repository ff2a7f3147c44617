//! Has the provider's binary upgrade an instance's identity, or removes it. None is ever made up.

use std::sync::atomic::Ordering;

use serde_json::Value;

use super::instance::ManagedInstance;
use crate::engine::provider::ProviderFailure;
use crate::plan::context::Depth;
use crate::plan::finding::{FailedCall, Finding};
use crate::plan::perform::Performer;
use crate::plan::report::ChangeKind;
use crate::state::StateError;
use crate::state::terraform::{Instance, ResourceIdentity};

#[derive(Clone, Copy)]
pub(super) enum IdentityAction {
    /// If the binary cannot, `--repair` may allow to remove it.
    Raise {
        to: u64,
        or_remove: bool,
    },
    Remove,
}

pub(super) fn perform<'a>(
    performer: &mut Performer<'a, '_>,
    action: IdentityAction,
    managed: &ManagedInstance<'a>,
) -> Result<(), StateError> {
    match action {
        IdentityAction::Raise { to, or_remove } => raise(performer, managed, to, or_remove),
        IdentityAction::Remove => remove(performer, &managed.instance),
    }
}

fn remove<'a>(
    performer: &mut Performer<'a, '_>,
    Instance { object, address, identity, .. }: &Instance<'a>,
) -> Result<(), StateError> {
    let Some(identity) = identity else { return Ok(()) };
    performer.draft.change(ChangeKind::Repair, Some(address), "identity", Value::Null);
    identity.remove(performer.splice, object)
}

/// Raises the identity to the version `to`, or notes why not.
fn raise<'a>(
    performer: &mut Performer<'a, '_>,
    ManagedInstance { instance, resource_type, steps, .. }: &ManagedInstance<'a>,
    to: u64,
    or_remove: bool,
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
            // A provider that crashes unconfigured may well work once it is configured.
            Err(ProviderFailure::Refused(_)) if or_remove => return remove(performer, instance),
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
