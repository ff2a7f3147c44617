//! How the planner reads and writes one instance of a Terraform state.

use std::borrow::Cow;
use std::sync::Arc;

use crate::engine::catalogue::{Schema, TypeEntry};
use crate::engine::{Attributes, UpgradeError};
use crate::plan::finding::{Finding, MissingStep};
use crate::plan::instance::{Facts, Parse, RawAttributes, Stop, StoredInstance};
use crate::plan::report::Format;
use crate::plan::target::StepSource;
use crate::state::StateError;
use crate::state::json::{Raw, Splice};
use crate::state::terraform::{Instance, Marks, flatmap, read_lazily};

/// A managed instance that has attributes. It can wait for another thread to take it.
pub(super) struct ManagedInstance<'a> {
    pub(super) instance: Instance<'a>,
    pub(super) resource_type: Cow<'a, str>,
    /// The text of `attributes` or `attributes_flat`.
    pub(super) body: Raw<'a>,
    pub(super) is_flat: bool,
    pub(super) is_to_repair: bool,
    pub(super) entry: Option<&'a TypeEntry>,
    pub(super) steps: Arc<StepSource<'a>>,
}

impl<'a> StoredInstance<'a> for ManagedInstance<'a> {
    type Kept = Marks;

    const FORMAT: Format = Format::Terraform;

    fn facts(&self) -> Facts<'_> {
        Facts {
            address: &self.instance.address,
            resource_type: &self.resource_type,
            stored: self.instance.schema_version,
            is_flat: self.is_flat,
            is_to_repair: self.is_to_repair,
            entry: self.entry,
            steps: &self.steps,
        }
    }

    fn raw(&self, _: u64) -> Result<RawAttributes, Stop<'static>> {
        if self.is_flat {
            Ok(RawAttributes::Flat(flatmap::read(self.body)?))
        } else {
            Ok(RawAttributes::Json(self.body.value()?))
        }
    }

    fn read(&self, _: u64, parse: Parse) -> Result<(Attributes, Marks), Stop<'static>> {
        let attributes = match parse {
            Parse::OnDemand => read_lazily(self.body)?,
            Parse::All => Attributes::from_json(self.body.value()?),
            Parse::Done(json) => Attributes::from_json(json),
        };
        Ok(self.instance.marked(attributes)?)
    }

    fn write(
        &self,
        splice: &mut Splice<'a>,
        version: u64,
        attributes: &Attributes,
        schema: Option<&Schema>,
        marks: Marks,
    ) -> Result<(), Stop<'static>> {
        self.write_version(splice, version)?;
        let root = schema.map(|schema| &schema.root);
        Ok(self.instance.store_attributes(splice, attributes, &marks, root)?)
    }

    fn write_version(&self, splice: &mut Splice<'a>, version: u64) -> Result<(), StateError> {
        self.instance.store_version(splice, version)
    }

    fn step_missing(step: MissingStep<'_>) -> Finding<'_> {
        Finding::StepMissing(step)
    }

    fn step_failed(error: UpgradeError) -> Finding<'static> {
        Finding::StepFailed(error)
    }
}
