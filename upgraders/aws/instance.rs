//! `aws_instance`: schema versions 1 to 2.

use crate::engine::{Attributes, Property, ProviderBuilder, Shape, StepError};

pub(super) fn register(provider: &mut ProviderBuilder) {
    let count = |name| Property::new(name, Shape::scalar()).not_secret();
    provider
        .resource("aws_instance")
        // Step 0 regroups block devices in flat attributes that no recorded release wrote.
        .gap(0, 1)
        .step(1, gather_cpu_options)
        .removes(1, "cpu_core_count", count("cpuCoreCount"))
        .removes(1, "cpu_threads_per_core", count("cpuThreadsPerCore"));
}

/// Moves the two `cpu_*` attributes into `cpu_options`. What that block already says holds.
fn gather_cpu_options(state: &mut Attributes) -> Result<(), StepError> {
    for option in ["core_count", "threads_per_core"] {
        let (old, new) = (format!("cpu_{option}"), format!("cpu_options.0.{option}"));
        if state.contains(&old)? && !state.contains(&new)? {
            state.ensure_block("cpu_options")?;
            state.copy(&old, &new)?;
        }
        state.remove(&old)?;
    }
    Ok(())
}
