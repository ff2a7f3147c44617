//! Plans a state that OpenTofu encrypted. Its plain text stays in memory.

use crate::error::Result;
use crate::plan::{Context, Plan, plan_in};
use crate::state::StateError;
use crate::text;
use crate::workdir::{Directory, Inputs};

/// The plan for what is inside `envelope`, with its new bytes sealed again.
pub(super) fn plan(
    envelope: &[u8],
    context: Context<'_>,
    directory: Option<&Directory>,
    inputs: &Inputs,
) -> Result<Plan> {
    let settings = directory.map_or_else(|| inputs.encryption(), |it| it.encryption(inputs));
    let encryption = settings?.ok_or(StateError::Encrypted)?;
    let (envelope, _) = text::decode(envelope).map_err(StateError::from)?;
    let (plain, sealer) = encryption.open(&envelope)?;
    let mut plan = plan_in(&plain, context)?;
    plan.new_bytes = plan.new_bytes.map(|new| sealer.seal(&new)).transpose()?;
    Ok(plan)
}
