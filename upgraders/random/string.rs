//! `random_string`: schema versions 0 to 2.

use super::arguments::{MINIMUMS, complete_arguments};
use crate::engine::{Attributes, ProviderBuilder, StepError};

pub(super) fn register(provider: &mut ProviderBuilder) {
    provider.resource("random_string").flat_step(0, add_minimums).step(1, complete_arguments);
}

/// Version 0 had no minimums. In flat attributes, an empty string means unset.
fn add_minimums(state: &mut Attributes) -> Result<(), StepError> {
    for minimum in MINIMUMS {
        if state.get(minimum)?.is_none_or(|value| value == "") {
            state.set(minimum, 0)?;
        }
    }
    Ok(())
}
