//! How the planner reads and writes one bridged resource of a Pulumi state.

use super::answer;
use crate::engine::catalogue::{Schema, TypeEntry};
use crate::engine::{Attributes, Chain, Fields, Node, StepError, Stored, UpgradeError};
use crate::plan::finding::{FailedCall, Finding, MissingStep};
use crate::plan::instance::{Facts, Parse, RawAttributes, Stop, StoredInstance};
use crate::plan::report::Format;
use crate::plan::target::TargetRelease;
use crate::state::StateError;
use crate::state::json::{Object, Splice};
use crate::state::pulumi::Resource;
use crate::state::pulumi::meta::{self, Meta};
use crate::state::pulumi::outputs::Outputs;
use crate::state::pulumi::secrets::Vault;

/// A resource of a known Terraform type, with outputs.
pub(super) struct BridgedResource<'a, 'r> {
    pub(super) resource: &'r Resource<'a>,
    pub(super) resource_type: &'r str,
    pub(super) entry: &'r TypeEntry,
    pub(super) outputs: Object<'a>,
    pub(super) meta: Meta,
    pub(super) stored: Stored,
    /// The highest schema version in the numbering that it was written under.
    pub(super) highest: u64,
    pub(super) target: &'r TargetRelease<'r>,
    pub(super) vault: &'r Vault<'r>,
}

/// The outputs as they were before the steps.
pub(super) struct OldOutputs<'r> {
    outputs: Outputs<'r>,
    id: Option<Node>,
    /// The outputs had no `id`, so the steps were given the resource's own.
    is_id_borrowed: bool,
}

impl BridgedResource<'_, '_> {
    pub(super) fn chain(&self) -> Option<&Chain> {
        self.target.registry.chain(self.target.provider(), self.resource_type)
    }
}

impl<'a, 'r> StoredInstance<'a> for BridgedResource<'a, 'r> {
    type Kept = OldOutputs<'r>;

    const FORMAT: Format = Format::Pulumi;

    fn facts(&self) -> Facts<'_> {
        Facts {
            address: &self.resource.urn,
            resource_type: self.resource_type,
            stored: self.stored.version(),
            is_flat: false,
            is_to_repair: false,
            entry: Some(self.entry),
            steps: &self.target.steps,
        }
    }

    fn raw(&self, to: u64) -> Result<RawAttributes, Stop<'static>> {
        let (attributes, _) = self.read(to, Parse::All)?;
        Ok(RawAttributes::Json(attributes.to_json().map_err(explain)?))
    }

    /// Outputs have to be translated as a whole, however little of them is wanted.
    fn read(&self, to: u64, _: Parse) -> Result<(Attributes, Self::Kept), Stop<'static>> {
        let mut properties = self.outputs.map()?;
        let id = self.resource.object.string("id")?.unwrap_or_default();
        let is_id_borrowed = !properties.contains_key("id");
        if is_id_borrowed {
            properties.insert("id".to_owned(), id.as_ref().into());
        }
        let from = self.stored.version();
        let mut fields = self.entry.pulumi_fields(from);
        add_missing(&mut fields, self.entry.pulumi_fields(to));
        if let Some(chain) = self.chain() {
            chain.restore_removed(from, to, &mut fields);
        }
        let outputs =
            Outputs::read(properties, fields, self.vault).map_err(Finding::DeltaUnusable)?;
        if outputs.delta_holds_values {
            return Err(Finding::DeltaHoldsValues.into());
        }
        let attributes = outputs.attributes();
        let id = attributes.root.child("id").cloned();
        Ok((attributes, OldOutputs { outputs, id, is_id_borrowed }))
    }

    fn write(
        &self,
        splice: &mut Splice<'a>,
        version: u64,
        attributes: &Attributes,
        schema: Option<&Schema>,
        old: Self::Kept,
    ) -> Result<(), Stop<'static>> {
        let fields = schema.map(|schema| self.entry.pulumi_fields_of(schema)).unwrap_or_default();
        let mut properties = old.outputs.rewrite(attributes, &fields).map_err(explain)?.properties;
        let id = attributes.root.child("id");
        if id != old.id.as_ref() {
            let id = usable_id(id).ok_or(Finding::IdUnusable)?;
            splice.set(&self.resource.object, "id", &id.into())?;
        } else if old.is_id_borrowed {
            properties.swap_remove("id");
        }
        properties.insert(meta::KEY.to_owned(), self.meta.with_version(version));
        Ok(splice.set(&self.resource.object, "outputs", &properties.into())?)
    }

    fn write_version(&self, splice: &mut Splice<'a>, version: u64) -> Result<(), StateError> {
        let stamp = self.meta.with_version(version);
        match self.outputs.members.iter().rfind(|member| member.name == meta::KEY) {
            Some(old) => splice.replace(old, meta::KEY, &stamp),
            None => splice.insert(&self.outputs, meta::KEY, &stamp),
        }
        Ok(())
    }

    fn reconcile(given: &Node, answer: Node, schema: Option<&Schema>) -> Node {
        answer::reconcile(given, answer, schema.map(|schema| &schema.root))
    }

    fn binary_failed(call: FailedCall<'_>) -> Finding<'_> {
        Finding::PulumiBinaryFailed(call)
    }

    fn step_missing(step: MissingStep<'_>) -> Finding<'_> {
        Finding::PulumiStepMissing(step)
    }

    fn step_failed(error: UpgradeError) -> Finding<'static> {
        match error {
            UpgradeError::Step {
                cause: cause @ (StepError::NeedsSecret { .. } | StepError::Unreadable { .. }),
                ..
            } => explain(cause),
            _ => Finding::PulumiStepFailed(error),
        }
    }
}

/// A release that is not recorded may have had attributes that only later schemas show.
fn add_missing(fields: &mut Fields, later: Fields) {
    for (name, mut field) in later {
        if let Some(own) = fields.get_mut(&name) {
            if let Some((own, later)) = own.layout.fields_mut().zip(field.layout.fields_mut()) {
                add_missing(own, std::mem::take(later));
            }
        } else if fields.values().all(|own| own.name != field.name) {
            fields.insert(name, field);
        }
    }
}

/// A value that cannot be read here is no fault of the state's.
fn explain(error: StepError) -> Finding<'static> {
    match error {
        StepError::NeedsSecret { .. } => Finding::OutputSealed(error),
        StepError::Unreadable { .. } => Finding::OutputUnreadable(error),
        _ => Finding::OutputsMisfit(error),
    }
}

/// The resource's own id is never secret, and Pulumi cannot do without it.
fn usable_id(id: Option<&Node>) -> Option<&str> {
    let id = id?;
    let text = id.as_str()?;
    (!id.secret && !text.is_empty()).then_some(text)
}
