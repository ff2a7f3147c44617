//! Which history a state belongs to, and how far along it is.

use super::compression::Compression;
use super::json::{Object, Raw};
use super::{StateError, pulumi};
use crate::text;

pub(crate) enum History {
    /// OpenTofu leaves both readable in an encrypted state.
    Terraform { lineage: String, serial: u64 },
    Pulumi {
        /// The stack and the project, as the first URN has them. An empty stack has none.
        stack: Option<String>,
        deployed: Option<jiff::Timestamp>,
    },
}

/// Why one state may not take the place of another.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Break {
    OtherHistory,
    Older,
}

impl History {
    /// `None` if the bytes are no state.
    pub(crate) fn of(bytes: &[u8]) -> Option<Self> {
        let plain = Compression::of(bytes).unpack(bytes).ok()?;
        let (text, _) = text::decode(&plain).ok()?;
        Self::of_root(&Raw::parse(&text).and_then(Raw::object).ok()?).ok()?
    }

    fn of_root(root: &Object<'_>) -> Result<Option<Self>, StateError> {
        if pulumi::is_state(root)? {
            return Self::of_deployment(pulumi::deployment(root)?).map(Some);
        }
        let (lineage, serial) = (root.string("lineage")?, root.whole_number("serial")?);
        if lineage.is_none() && serial.is_none() {
            return Ok(None);
        }
        let lineage = lineage.unwrap_or_default().into_owned();
        Ok(Some(Self::Terraform { lineage, serial: serial.unwrap_or(0) }))
    }

    fn of_deployment(deployment: Option<Object<'_>>) -> Result<Self, StateError> {
        let (mut stack, mut deployed) = (None, None);
        let Some(deployment) = deployment else { return Ok(Self::Pulumi { stack, deployed }) };
        if let Some(first) = deployment.array("resources")?.first() {
            let urn = first.object()?.string("urn")?.unwrap_or_default();
            stack = Some(urn.split("::").take(2).collect::<Vec<_>>().join("::"));
        }
        if let Some(manifest) = deployment.object("manifest")? {
            deployed = manifest.string("time")?.and_then(|time| time.parse().ok());
        }
        Ok(Self::Pulumi { stack, deployed })
    }

    /// `None` if the bytes are no state of Terraform's.
    pub(crate) fn serial_of(bytes: &[u8]) -> Option<u64> {
        match Self::of(bytes)? {
            Self::Terraform { serial, .. } => Some(serial),
            Self::Pulumi { .. } => None,
        }
    }

    /// What would be lost if this took the place of `there`.
    pub(crate) fn break_with(&self, there: &Self) -> Option<Break> {
        let (is_same, is_older) = match (self, there) {
            (Self::Terraform { lineage, serial }, Self::Terraform { lineage: its, serial: at }) => {
                (lineage == its, serial < at)
            }
            (Self::Pulumi { stack, deployed }, Self::Pulumi { stack: its, deployed: at }) => {
                (its.is_none() || stack == its, deployed < at)
            }
            _ => (false, false),
        };
        if is_same { is_older.then_some(Break::Older) } else { Some(Break::OtherHistory) }
    }
}
