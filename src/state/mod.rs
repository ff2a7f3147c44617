//! State files: from bytes to instances, and from edits back to bytes.
//!
//! What to edit is decided in [`crate::plan`]; no format knows an upgrader.

pub(crate) mod compression;
#[cfg(feature = "cli")]
pub(crate) mod contents;
mod error;
#[cfg(feature = "cli")]
pub(crate) mod history;
pub(crate) mod json;
pub(crate) mod lookalikes;
pub(crate) mod pulumi;
pub(crate) mod terraform;

pub(crate) use error::MAX_BYTES;
pub use error::StateError;

use json::{Object, Raw, Span};

/// Whose state a document is.
pub(crate) enum Document<'a> {
    Terraform { root: Object<'a>, version: u64 },
    Pulumi(Object<'a>),
}

impl<'a> Document<'a> {
    pub(crate) fn recognise(text: &'a str, spans: &'a mut Vec<Span>) -> Result<Self, StateError> {
        lookalikes::refuse_text(text)?;
        let root = Raw::index(text, spans)?.object().map_err(|_| StateError::Foreign)?;
        lookalikes::refuse_json(&root)?;
        let has = |key| root.field(key).map(|found| found.is_some());
        if has("encrypted_data")? {
            return Err(StateError::Encrypted);
        }
        if pulumi::is_state(&root)? {
            return Ok(Self::Pulumi(root));
        }
        let marked = has("lineage")? || has("serial")? || has("terraform_version")?;
        let Some(version) = root.field("version")? else {
            return Err(StateError::Foreign);
        };
        match version.whole_number() {
            Ok(version @ ..=3) if has("backend")? || has("remote")? || has("state_store")? => {
                if terraform::legacy::has_resources(&root)? {
                    Ok(Self::Terraform { root, version })
                } else {
                    Err(StateError::BackendRecord)
                }
            }
            Ok(version @ 1..=3) if marked || has("modules")? => {
                Ok(Self::Terraform { root, version })
            }
            Ok(version @ 4..) if marked || has("resources")? => {
                Ok(Self::Terraform { root, version })
            }
            Err(error) if marked => Err(error),
            _ => Err(StateError::Foreign),
        }
    }
}
