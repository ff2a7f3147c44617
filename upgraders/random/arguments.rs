//! The arguments that `random_password` and `random_string` share.

use crate::engine::{Attributes, StepError};

pub(super) const MINIMUMS: [&str; 4] = ["min_lower", "min_numeric", "min_special", "min_upper"];

/// Fills in the arguments that an old import left null, and mirrors `number` as `numeric`.
///
/// With a null argument, the next plan would replace the value.
pub(super) fn complete_arguments(state: &mut Attributes) -> Result<(), StepError> {
    for minimum in MINIMUMS {
        state.set_default(minimum, 0)?;
    }
    for class in ["lower", "number", "special", "upper"] {
        state.set_default(class, true)?;
    }
    state.copy("number", "numeric")?;
    if state.is_null("length")? {
        // In bytes, as the provider counts.
        let length = state.get_str("result")?.map_or(0, |result| result.len());
        state.set("length", length)?;
    }
    Ok(())
}
