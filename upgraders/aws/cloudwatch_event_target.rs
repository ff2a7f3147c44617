//! `aws_cloudwatch_event_target`: schema versions 0 to 1.

use crate::engine::ProviderBuilder;

pub(super) fn register(provider: &mut ProviderBuilder) {
    provider
        .resource("aws_cloudwatch_event_target")
        .step(0, |state| super::add(state, "event_bus_name", "default"));
}
