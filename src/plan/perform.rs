//! Carries out an [`Action`] on an instance of either format: the edit, the change and the notes.

use std::sync::atomic::Ordering;

use serde_json::Value;

use super::action::Action;
use super::context::Depth;
use super::diff::diff;
use super::draft::Draft;
use super::finding::Finding;
use super::instance::{Facts, Stop, StoredInstance};
use super::report::{AttributeChange, ChangeKind};
use super::upgrade::{NewAttributes, Upgraded, upgrade_attributes};
use crate::engine::Registry;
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
            Upgraded::Needless => return Ok(Effect::Nothing),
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
        let recorded = entry.into_iter().flat_map(|entry| entry.schemas.values());
        Ok(Effect::Edited(diff(&before, &attributes.root, recorded.chain(binary_schema))))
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
