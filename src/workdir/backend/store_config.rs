//! A store as a block configures it, or as `init` recorded it.

use semver::Version;
use serde::{Deserialize, Serialize};

use super::schema::{AttributeValues, Schema};
use crate::state::terraform::address::Source;
use crate::store::{Descriptor, block_descriptor};
use crate::workdir::inputs::Inputs;

/// A backend, or with a provider a state store. A `cloud` block is the backend `cloud`.
#[derive(Clone)]
pub(in crate::workdir) struct StoreConfig {
    pub(in crate::workdir) kind: String,
    pub(in crate::workdir) settings: AttributeValues,
    pub(super) provider: Option<StoreProvider>,
}

#[derive(Clone)]
pub(super) struct StoreProvider {
    pub(super) source: Source,
    /// Only a provider that `init` installs has one.
    pub(super) version: Option<Version>,
    pub(super) supply: Supply,
    pub(super) settings: AttributeValues,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Supply {
    #[default]
    ManagedByTerraform,
    BuiltIn,
    Reattached,
    DevOverride,
}

impl StoreConfig {
    /// What a directory without a block uses.
    pub(super) fn implied() -> Self {
        Self { kind: "local".to_owned(), settings: AttributeValues::new(), provider: None }
    }

    pub(super) fn schema(&self) -> Schema {
        if self.provider.is_some() { Schema::default() } else { Schema::of(&self.kind) }
    }

    /// `None` for a store that only the tool itself can reach.
    pub(in crate::workdir) fn descriptor(&self) -> Option<&'static Descriptor> {
        block_descriptor(&self.kind).filter(|_| self.provider.is_none())
    }

    /// The parts of the state's address, each under its attribute's name, spelt so that two ways
    /// to write one place mostly agree. `None` if only the store could say.
    pub(in crate::workdir) fn location(
        &self,
        inputs: &Inputs,
    ) -> Option<Vec<(&'static str, Option<String>)>> {
        let parts = self.descriptor()?.locate(&self.settings, |name| inputs.variable(name));
        Some(parts).filter(|parts| !parts.is_empty())
    }
}
