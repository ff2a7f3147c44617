//! Carries out an [`Action`] on an instance of either format: the edit, the change and the notes.

use std::sync::atomic::Ordering;

use serde_json::Value;

use super::action::Action;
use super::context::Depth;
use super::diff::diff;
use super::draft::Draft;
use super::effects;
use super::finding::Finding;
use super::instance::{Facts, Parse, Stop, StoredInstance};
use super::report::{AttributeChange, ChangeKind};
use super::upgrade::{NewAttributes, Upgraded, upgrade_attributes};
use crate::engine::release_schema::ValueType;
use crate::engine::{Node, Registry};
use crate::state::StateError;
use crate::state::json::Splice;

/// Writes into a draft and edits that no other thread has.
pub(super) struct Performer<'a, 'p> {
    pub(super) registry: &'p Registry,
    pub(super) depth: Depth,
    pub(super) draft: &'p mut Draft,
    pub(super) splice: &'p mut Splice<'a>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Performed {
    /// The plan has the change.
    Changed,
    /// The instance stays as it is. If something stood in the way, the plan says so.
    Unchanged,
}

/// What an action did to an instance.
enum Effect {
    Nothing,
    /// With the attributes that differ, if a diff is wanted.
    Edited(Vec<AttributeChange>),
}

impl<'a, 'p> Performer<'a, 'p> {
    pub(super) fn perform(
        &mut self,
        action: Action,
        instance: &impl StoredInstance<'a>,
    ) -> Result<Performed, StateError> {
        let Facts { address, stored, steps, .. } = instance.facts();
        if steps.is_broken() {
            return Ok(Performed::Unchanged);
        }
        let effect = match action {
            Action::Upgrade { to } => self.rewrite(instance, to),
            Action::ExpandFlat | Action::Conform => self.rewrite(instance, stored),
            Action::Stamp => {
                instance.write_version(self.splice, stored)?;
                Ok(Effect::Edited(Vec::new()))
            }
        };
        match effect {
            Ok(Effect::Edited(attributes)) => {
                let (kind, from, to) = describe(action, stored);
                steps.has_raised.fetch_or(kind == ChangeKind::Schema, Ordering::Relaxed);
                self.draft.change(kind, Some(address), from, to).attributes = attributes;
                return Ok(Performed::Changed);
            }
            Ok(Effect::Nothing) => {}
            Err(Stop::Left(finding)) => {
                let is_dead_end = matches!(finding, Finding::DeadEnd(_));
                steps.has_dead_end.fetch_or(is_dead_end, Ordering::Relaxed);
                self.draft.note(address, &finding);
            }
            Err(Stop::BinaryBroken(error)) => {
                steps.broken.get_or_init(|| error);
            }
            Err(Stop::Malformed(error)) => return Err(error),
        }
        Ok(Performed::Unchanged)
    }

    /// Stores the attributes as they are at the version `to`.
    fn rewrite<'i>(
        &mut self,
        instance: &'i impl StoredInstance<'a>,
        to: u64,
    ) -> Result<Effect, Stop<'i>>
    where
        'p: 'i,
    {
        let new = match upgrade_attributes(instance, to, self.registry, self.depth)? {
            Upgraded::Needless => {
                let Facts { steps, is_flat, .. } = instance.facts();
                if steps.schema.is_some() && !is_flat {
                    let (stored, _) = instance.read(to, Parse::All)?;
                    self.note_effects(instance.facts(), &stored.root, stored.root.clone());
                }
                return Ok(Effect::Nothing);
            }
            Upgraded::Due => return Ok(Effect::Edited(Vec::new())),
            Upgraded::Done(new) => new,
        };
        let NewAttributes { attributes, kept, before, had_id, binary_schema, warnings } = new;
        let Facts { address, entry, steps, .. } = instance.facts();
        let binary_schema = binary_schema.as_deref();
        let schema = binary_schema.or(entry.and_then(|entry| entry.schema_from(to)));
        instance.write(self.splice, to, &attributes, schema, kept)?;

        for warning in &warnings {
            self.draft.note(address, &Finding::BinaryWarns { provider: &steps.provider, warning });
        }
        if had_id && !attributes.has_id() {
            self.draft.note(address, &Finding::IdLost);
        }
        let Some(before) = before else { return Ok(Effect::Edited(Vec::new())) };
        if self.depth == Depth::Check {
            self.note_effects(instance.facts(), &before, attributes.root);
            return Ok(Effect::Edited(Vec::new()));
        }
        let recorded = entry.into_iter().flat_map(|entry| entry.schemas.values());
        Ok(Effect::Edited(diff(&before, &attributes.root, recorded.chain(binary_schema))))
    }

    /// For `check`. Unless a binary made `after`, that is first decoded by the release's schema.
    fn note_effects(&mut self, facts: Facts<'_>, before: &Node, mut after: Node) {
        let Facts { address, resource_type, steps, .. } = facts;
        let target = steps.named();
        if let Some(schema) = &steps.schema
            && let Some(of) = schema.resources.get(resource_type)
            && let Err(attribute) =
                effects::fit(&mut after, &ValueType::Object(of.body), schema, "")
        {
            return self
                .draft
                .note(address, &Finding::ValueMisfit { target, attribute: &attribute });
        }
        if effects::id_changes(before, &after) {
            self.draft.note(address, &Finding::IdChanges(target));
        }
        for attribute in &effects::dropped(before, &after) {
            self.draft.note(address, &Finding::ValueDropped { target, attribute });
        }
    }
}

/// The `kind`, `from` and `to` of the change that a plan shows for an action.
fn describe(action: Action, stored: u64) -> (ChangeKind, Value, Value) {
    match action {
        Action::Upgrade { to } => (ChangeKind::Schema, stored.into(), to.into()),
        Action::ExpandFlat => (ChangeKind::Format, "attributes_flat".into(), "attributes".into()),
        Action::Stamp => (ChangeKind::Stamp, Value::Null, stored.into()),
        Action::Conform => (ChangeKind::Conform, stored.into(), stored.into()),
    }
}
