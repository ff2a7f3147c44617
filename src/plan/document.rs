//! Plans a whole file: unpacks it, hands it to its format's planner, and packs the result.

use std::collections::BTreeMap;

use super::context::{Context, Depth};
use super::draft::Draft;
use super::options::Options;
use super::report::Plan;
use super::{pulumi, terraform};
use crate::state::compression::Compression;
use crate::state::{Document, StateError, lookalikes};
use crate::text::{self, Encoding};

/// Plans the upgrade of one Terraform, OpenTofu or Pulumi state, and gives its new bytes.
///
/// # Example
/// ```
/// use upstate::{Options, Status};
///
/// let state = br#"{"version": 4, "serial": 1, "resources": [{
///     "mode": "managed", "type": "random_string", "name": "suffix", "provider": "provider.random",
///     "instances": [{"schema_version": 1, "attributes": {"result": "abc", "number": true}}]
/// }]}"#;
///
/// let plan = upstate::plan(state, &Options::new().provider("random", "3.9.0".parse()?))?;
///
/// assert_eq!(plan.status, Status::Pending);
/// assert!(str::from_utf8(plan.new_bytes().unwrap())?.contains(r#""numeric": true"#));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If the bytes are no usable state. One that may not be upgraded is
/// [`Status::Blocked`](crate::Status::Blocked).
pub fn plan(state: &[u8], options: &Options<'_>) -> Result<Plan, StateError> {
    plan_in(
        state,
        Context { options, workdir: &(), releases: &BTreeMap::new(), depth: Depth::Upgrade },
    )
}

pub(crate) fn plan_in(state: &[u8], context: Context<'_>) -> Result<Plan, StateError> {
    lookalikes::refuse_bytes(state)?;
    let compression = Compression::of(state);
    let unpacked = compression.unpack(state)?;
    let (text, encoding) = text::decode(&unpacked)?;
    let mut draft = Draft::default();
    match encoding {
        Encoding::Utf8 => {}
        Encoding::Utf8WithBom => draft.reformat("UTF-8 with a byte order mark", "UTF-8"),
        Encoding::Utf16 => draft.reformat("UTF-16", "UTF-8"),
    }
    let (provenance, new_text) = match Document::recognise(&text, &mut Vec::new())? {
        Document::Pulumi(root) => pulumi::plan(&root, context, &mut draft)?,
        Document::Terraform { .. } if compression != Compression::None => {
            let cause = "Terraform reads no compressed state; decompress it first".to_owned();
            return Err(StateError::Encoding { cause });
        }
        Document::Terraform { root, version } => {
            terraform::plan(root, version, context, &mut draft)?
        }
    };
    let new_bytes = new_text.map(|text| compression.pack(text.into_bytes())).transpose()?;
    Ok(draft.into_plan(provenance, new_bytes))
}
