//! `aws_cloudwatch_event_target`: schema versions 0 to 1.

use crate::engine::{Attributes, ProviderBuilder, StepError};

pub(super) fn register(provider: &mut ProviderBuilder) {
    provider.resource("aws_cloudwatch_event_target").step(0, name_the_bus);
}

/// A target from before custom buses is on the default one. The provider leaves a null as it is.
fn name_the_bus(state: &mut Attributes) -> Result<(), StepError> {
    if state.contains("event_bus_name")? { Ok(()) } else { state.set("event_bus_name", "default") }
}
