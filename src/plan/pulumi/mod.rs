//! Walks a Pulumi state, and plans each resource: a stamp by default, and the steps on request.

mod bridged;

use std::collections::BTreeMap;

use bridged::BridgedResource;

use super::action::{Action, Grounds};
use super::census::{Census, Standing};
use super::context::{Context, Depth};
use super::draft::{Draft, Provenance};
use super::finding::Finding;
use super::perform::{Performed, Performer};
use super::report::{Format, HeldResource, NoteKind, Status};
use super::target::TargetRelease;
use crate::engine::Stored;
use crate::engine::catalogue::TypeEntry;
use crate::rollout::{Decision, Reason};
use crate::state::StateError;
use crate::state::json::{Object, Raw, Splice};
use crate::state::pulumi::meta::{self, Meta};
use crate::state::pulumi::secrets::Vault;
use crate::state::pulumi::{Resource, State, delta};

/// Gives the new text if there is one to write.
pub(super) fn plan(
    root: &Object<'_>,
    context: Context<'_>,
    draft: &mut Draft,
) -> Result<(Provenance, Option<String>), StateError> {
    let state = State::index(root)?;
    if let Some(why) = &state.unwritable {
        draft.note_on_file(&Finding::Unwritable(why));
    }
    // The oldest checkpoints predate `__meta`, so its absence there proves nothing.
    let resources = if state.version < 3 { &[][..] } else { &state.resources };
    let vault = Vault::of(state.secrets_provider.as_ref(), context.options.passphrase.as_ref());
    let mut planner = PulumiPlanner { context, draft, splice: Splice::new(root), vault: &vault };
    let mut censuses = BTreeMap::new();
    for resource in resources {
        let package = resource.token.split(':').next().unwrap_or_default();
        let new = || Census::new(TargetRelease::pulumi(package, context));
        planner.plan_resource(resource, censuses.entry(package).or_insert_with(new))?;
    }
    let PulumiPlanner { splice, .. } = planner;
    censuses.into_values().for_each(|census| census.summarise(draft));

    let written_by = state.written_by.as_deref().map(str::to_owned);
    let provenance =
        Provenance { format: Format::Pulumi, format_version: state.version, written_by };
    let writes = draft.status() == Status::Pending && context.depth != Depth::Audit;
    Ok((provenance, writes.then(|| splice.finish())))
}

struct PulumiPlanner<'a, 'c> {
    context: Context<'c>,
    draft: &'c mut Draft,
    splice: Splice<'a>,
    vault: &'c Vault<'c>,
}

impl<'a> PulumiPlanner<'a, '_> {
    fn plan_resource(
        &mut self,
        resource: &Resource<'a>,
        census: &mut Census<'_>,
    ) -> Result<(), StateError> {
        let urn = resource.urn.as_ref();
        let _span = tracing::info_span!("resource", address = urn).entered();
        let outputs = resource.object.object("outputs")?.filter(|it| !it.members.is_empty());
        let Some(outputs) = outputs else { return Ok(()) };
        let meta = outputs.exact(meta::KEY).map(Raw::value).transpose()?;
        let (resource_type, entry, meta) =
            match identify(&resource.token, meta.as_ref(), &census.target) {
                Ok(identified) => identified,
                Err(finding) => {
                    self.draft.note(urn, &finding);
                    self.draft.coverage.count(false);
                    return Ok(());
                }
            };
        let has_delta = outputs.exact(delta::KEY).is_some();
        let stored = meta.stored(!has_delta && !census.target.is_framework(entry));
        let mut standing = census.count(resource_type, stored.version(), false);
        // Pulumi's naming habits are trusted only to tell that nothing is due.
        if standing.is_refused() && entry.highest() == 0 {
            let finding = Finding::TokenNotInRelease(census.target.named());
            standing = Standing::new(finding.into(), standing.entry);
        }
        self.draft.coverage.count(standing.is_checked);
        // Stamping and the bridge need no target, so its absence matters only to an upgrade here.
        let lacks_target = standing.note.as_ref().is_some_and(|it| it.kind == NoteKind::NoTarget);
        if let Some(note) = standing.note
            && (self.context.options.upgrade_pulumi || !lacks_target)
        {
            census.note(self.draft, urn, note);
        }
        let (target, vault) = (&census.target, self.vault);
        let bridged = BridgedResource {
            resource,
            resource_type,
            entry,
            outputs,
            meta,
            stored,
            target,
            vault,
        };
        self.plan_bridged(&bridged, standing.raise_to, lacks_target)
    }

    fn plan_bridged(
        &mut self,
        bridged: &BridgedResource<'a, '_>,
        raise_to: Option<u64>,
        lacks_target: bool,
    ) -> Result<(), StateError> {
        let (urn, options) = (bridged.resource.urn.as_ref(), self.context.options);
        let due = raise_to.unwrap_or_else(|| bridged.entry.highest());
        let needs_stamp = bridged.stored == Stored::Unmarked && bridged.entry.highest() > 0;
        if needs_stamp {
            let release = bridged.resource.provider_release.as_ref();
            let decision = options.rollout.decide(&bridged.target.label, release);
            if !decision.on {
                // A target release may be older than the type's first migration.
                if raise_to.is_some() || bridged.target.release().is_none() {
                    self.hold(bridged, due, &decision);
                }
                return Ok(());
            }
        }

        let for_the_bridge = Grounds { needs_stamp, ..Grounds::default() };
        if options.upgrade_pulumi && raise_to.is_some() {
            let grounds = Grounds { raise_to, ..for_the_bridge };
            if self.act(grounds, bridged)? == Performed::Changed {
                return Ok(());
            }
        }
        // Whatever steps are due, the bridge will run them.
        self.act(for_the_bridge, bridged)?;
        let is_behind = raise_to.is_some() || lacks_target;
        if is_behind && !needs_stamp && !options.upgrade_pulumi {
            self.draft.note(urn, &Finding::LeftToBridge { stored: bridged.stored.version(), due });
        }
        if (needs_stamp || is_behind) && bridged.outputs.exact(delta::KEY).is_none() {
            self.warn_of_dropped(bridged, due);
        }
        Ok(())
    }

    fn act(
        &mut self,
        grounds: Grounds,
        bridged: &BridgedResource<'a, '_>,
    ) -> Result<Performed, StateError> {
        let Some(action) = Action::decide(grounds) else { return Ok(Performed::Unchanged) };
        let Context { options, depth, .. } = self.context;
        let (draft, splice) = (&mut *self.draft, &mut self.splice);
        Performer { registry: options.registry, depth, draft, splice }.perform(action, bridged)
    }

    fn hold(&mut self, bridged: &BridgedResource<'a, '_>, due: u64, decision: &Decision) {
        let package = bridged.target.label.as_str();
        self.draft.note(&bridged.resource.urn, &Finding::HeldByFlag { package, due, decision });
        let stage = if let Reason::Stage(stage) = decision.reason { stage } else { None };
        self.draft.held.push(HeldResource { provider: package.to_owned(), stage });
    }

    /// Without a delta, the bridge fits outputs to the new schema before any step sees them.
    fn warn_of_dropped(&mut self, bridged: &BridgedResource<'a, '_>, to: u64) {
        let from = bridged.stored.version();
        let declaring_chain = bridged.chain().filter(|chain| {
            chain.route(from, to).is_ok() || chain.removed(from, to).next().is_some()
        });
        let mut dropped: Vec<String> = match declaring_chain {
            Some(chain) => chain.removed(from, to).map(|(_, field)| field.name.clone()).collect(),
            None => {
                let (old, new) =
                    (bridged.entry.pulumi_fields(from), bridged.entry.pulumi_fields(to));
                let removed = old.into_iter().filter(|(name, _)| !new.contains_key(name));
                removed.map(|(_, field)| field.name).collect()
            }
        };
        dropped.retain(|property| bridged.outputs.exact(property).is_some_and(|it| !it.is_null()));
        if dropped.is_empty() {
            return;
        }
        let finding = match declaring_chain {
            Some(_) => Finding::BridgeDropsInput { properties: &dropped },
            None => Finding::BridgeMayDropInput { properties: &dropped },
        };
        self.draft.note(&bridged.resource.urn, &finding);
    }
}

/// A resource's Terraform type and its `__meta`, or why it cannot be checked.
fn identify<'t>(
    token: &str,
    meta: Option<&serde_json::Value>,
    target: &'t TargetRelease<'_>,
) -> Result<(&'static str, &'static TypeEntry, Meta), Finding<'t>> {
    let Some(catalogue) = target.catalogue() else {
        return Err(Finding::PackageNotRecorded { package: &target.label });
    };
    let resource_type =
        catalogue.type_of_token(target.provider(), token).ok_or(Finding::TokenUnknown)?;
    let entry = target.entry(resource_type).ok_or(Finding::TokenUnknown)?;
    let meta = Meta::read(meta).map_err(Finding::MetaUnreadable)?;
    // Such a type is known only by Pulumi's naming habits, which a version contradicts.
    if entry.highest() == 0 && meta.stored(false).version() > 0 {
        return Err(Finding::TokenContradictsVersion);
    }
    Ok((resource_type, entry, meta))
}
