//! `aws_cloudwatch_event_rule`: schema versions 0 to 1.

use crate::engine::{Attributes, ProviderBuilder, StepError};

pub(super) fn register(provider: &mut ProviderBuilder) {
    provider.resource("aws_cloudwatch_event_rule").step(0, add_state);
}

/// Spells `is_enabled` as `state`, which can take more than two values.
fn add_state(state: &mut Attributes) -> Result<(), StepError> {
    match state.get_bool("is_enabled")? {
        Some(true) => state.set("state", "ENABLED"),
        Some(false) => state.set("state", "DISABLED"),
        // The provider crashes here. The next refresh fills in both.
        None => Ok(()),
    }
}
