//! Works on a state that OpenTofu encrypted. Its plain text stays in memory.

use super::origin::Origin;
use crate::error::Result;
use crate::plan::{Context, Plan, plan_in};
use crate::state::StateError;
use crate::state::contents::with_serial;
use crate::state::terraform::encryption::Sealer;
use crate::text;
use crate::workdir::{Directory, Inputs};

/// The plan for what is inside `envelope`, with its new bytes sealed again.
pub(super) fn plan(
    envelope: &[u8],
    context: Context<'_>,
    directory: Option<&Directory>,
    inputs: &Inputs,
) -> Result<Plan> {
    let (plain, sealer) = open(envelope, directory, inputs)?;
    let mut plan = plan_in(&plain, context)?;
    plan.is_by_opentofu = true;
    plan.new_bytes = plan.new_bytes.map(|new| sealer.seal(&new)).transpose()?;
    Ok(plan)
}

/// The same state under another serial, which is sealed in with the rest.
pub(super) fn renumber(envelope: &[u8], serial: u64, origin: &Origin) -> Result<Vec<u8>> {
    let directory = origin.directory().map(Directory::at);
    let (plain, sealer) = open(envelope, directory.as_ref(), &origin.inputs()?)?;
    Ok(sealer.seal(&with_serial(&plain, serial)?)?)
}

fn open(
    envelope: &[u8],
    directory: Option<&Directory>,
    inputs: &Inputs,
) -> Result<(Vec<u8>, Sealer)> {
    let settings = directory.map_or_else(|| inputs.encryption(), |it| it.encryption(inputs));
    let encryption = settings?.ok_or(StateError::Encrypted)?;
    let (envelope, _) = text::decode(envelope).map_err(StateError::from)?;
    Ok(encryption.open(&envelope)?)
}
