//! Carries out an [`Action`] on an instance of either format: the edit, the change and the notes.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;

use serde_json::Value;

use super::action::Action;
use super::context::Depth;
use super::diff::diff;
use super::draft::Draft;
use super::effects;
use super::finding::Finding;
use super::fit::{Dropped, fit};
use super::instance::{Facts, Parse, Stop, StoredInstance};
use super::report::{AttributeChange, ChangeKind};
use super::upgrade::{NewAttributes, Upgraded, upgrade_attributes};
use crate::engine::catalogue::Schema;
use crate::engine::{Node, Registry};
use crate::state::StateError;
use crate::state::json::Splice;
use crate::upgraders::faults;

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
    Edited(Details),
}

#[derive(Default)]
struct Details {
    /// Those that differ, if a diff is wanted.
    attributes: Vec<AttributeChange>,
    /// Under `--repair`, those that lose their value.
    dropped: BTreeSet<String>,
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
            Action::Repair => self.repair(instance),
            Action::Stamp => {
                instance.write_version(self.splice, stored)?;
                Ok(Effect::Edited(Details::default()))
            }
        };
        match effect {
            Ok(Effect::Edited(Details { attributes, dropped })) => {
                let (kind, from, to) = describe(action, stored);
                steps.has_raised.fetch_or(kind == ChangeKind::Schema, Ordering::Relaxed);
                if let Some(location) = faults::locating_attribute(&steps.provider)
                    && dropped.contains(location)
                {
                    steps.dropped_location.get_or_init(|| location);
                }
                let change = self.draft.change(kind, Some(address), from, to);
                (change.attributes, change.dropped) = (attributes, dropped);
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
                if self.depth == Depth::Check && steps.schema.is_some() && !is_flat {
                    let (stored, _) = instance.read(to, Parse::All)?;
                    self.note_effects(instance.facts(), to, &stored.root, stored.root.clone());
                }
                return Ok(Effect::Nothing);
            }
            Upgraded::Due => return Ok(Effect::Edited(Details::default())),
            Upgraded::Done(new) => new,
        };
        let NewAttributes { mut attributes, kept, before, had_id, binary_schema, warnings } = new;
        let facts @ Facts { address, entry, steps, is_to_repair, .. } = instance.facts();
        if is_to_repair {
            fit_to_release(facts, &mut attributes.root)?;
        }
        let binary_schema = binary_schema.as_deref();
        let schema = binary_schema.or(entry.and_then(|entry| entry.schema_from(to)));
        instance.write(self.splice, to, &attributes, schema, kept)?;

        for warning in &warnings {
            self.draft.note(address, &Finding::BinaryWarns { provider: &steps.provider, warning });
        }
        if had_id && !attributes.has_id() {
            self.draft.note(address, &Finding::IdLost);
        }
        let Some(before) = before else { return Ok(Effect::Edited(Details::default())) };
        if self.depth == Depth::Check {
            self.note_effects(facts, to, &before, attributes.root);
            return Ok(Effect::Edited(Details::default()));
        }
        let after = &attributes.root;
        Ok(Effect::Edited(Details {
            attributes: self.diff(facts, &before, after, binary_schema),
            dropped: if is_to_repair { effects::dropped(&before, after) } else { BTreeSet::new() },
        }))
    }

    fn repair<'i>(&mut self, instance: &'i impl StoredInstance<'a>) -> Result<Effect, Stop<'i>> {
        let facts @ Facts { stored, entry, .. } = instance.facts();
        let (mut attributes, kept) = instance.read(stored, Parse::All)?;
        let before = self.depth.compares().then(|| attributes.root.clone());
        let dropped = fit_to_release(facts, &mut attributes.root)?;
        if !dropped.any {
            return Ok(Effect::Nothing);
        }
        let schema = entry.and_then(|entry| entry.schemas.get(&stored));
        instance.write(self.splice, stored, &attributes, schema, kept)?;
        let changed = before.map(|before| self.diff(facts, &before, &attributes.root, None));
        let attributes = changed.unwrap_or_default();
        Ok(Effect::Edited(Details { attributes, dropped: dropped.with_values }))
    }

    /// Empty unless a diff is wanted.
    fn diff(
        &self,
        facts: Facts<'_>,
        before: &Node,
        after: &Node,
        binary_schema: Option<&Schema>,
    ) -> Vec<AttributeChange> {
        if self.depth != Depth::Diff {
            return Vec::new();
        }
        let recorded = facts.entry.into_iter().flat_map(|entry| entry.schemas.values());
        diff(before, after, recorded.chain(binary_schema))
    }

    /// For `check`. Unless a binary made `after`, that is first decoded by the release's schema.
    fn note_effects(&mut self, facts: Facts<'_>, to: u64, before: &Node, mut after: Node) {
        let Facts { address, stored, steps, .. } = facts;
        let target = steps.named();
        if let Err(finding) = fit_to_release(facts, &mut after) {
            return self.draft.note(address, &finding);
        }
        if effects::id_changes(before, &after) {
            self.draft.note(address, &Finding::IdChanges(target));
        }
        for attribute in &effects::dropped(before, &after) {
            let is_current = to == stored;
            self.draft.note(address, &Finding::ValueDropped { target, attribute, is_current });
        }
    }
}

/// Does nothing unless the release's full schema has been looked for and found.
fn fit_to_release<'i>(facts: Facts<'i>, root: &mut Node) -> Result<Dropped, Finding<'i>> {
    let Facts { resource_type, steps, .. } = facts;
    let Some(schema) = &steps.schema else { return Ok(Dropped::default()) };
    let Some(of) = schema.resources.get(resource_type) else { return Ok(Dropped::default()) };
    let misfit = |attribute| Finding::ValueMisfit { target: steps.named(), attribute };
    fit(root, of.body, schema).map_err(misfit)
}

/// The `kind`, `from` and `to` of the change that a plan shows for an action.
fn describe(action: Action, stored: u64) -> (ChangeKind, Value, Value) {
    match action {
        Action::Upgrade { to } => (ChangeKind::Schema, stored.into(), to.into()),
        Action::ExpandFlat => (ChangeKind::Format, "attributes_flat".into(), "attributes".into()),
        Action::Stamp => (ChangeKind::Stamp, Value::Null, stored.into()),
        Action::Conform => (ChangeKind::Conform, stored.into(), stored.into()),
        Action::Repair => (ChangeKind::Repair, "attributes".into(), Value::Null),
    }
}
