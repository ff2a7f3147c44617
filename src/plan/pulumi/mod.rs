//! Walks a Pulumi state, and plans each resource: a stamp by default, and the steps on request.

mod answer;
mod bridged;
mod hazards;
pub(crate) mod identify;

use std::collections::{BTreeMap, BTreeSet};

use bridged::BridgedResource;
use identify::{Identified, Unidentified, has_types_of_its_own, identify, is_never_bridged};
use semver::Version;

use super::action::{Action, Grounds};
use super::census::{Census, Standing};
use super::context::Context;
use super::draft::{Draft, Provenance};
use super::finding::Finding;
use super::perform::{Performed, Performer};
use super::report::{Format, HeldResource, NoteKind, Status};
use super::target::TargetRelease;
use super::verdict::judge;
use crate::engine::Stored;
use crate::engine::target::{Position, Release};
use crate::rollout::{Decision, Reason, terraform_name};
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
    let mut releases = BTreeSet::new();
    for resource in resources {
        let package = resource.package();
        let outputs = resource.object.object("outputs")?.filter(|it| !it.members.is_empty());
        let has = |key| outputs.as_ref().is_some_and(|outputs| outputs.exact(key).is_some());
        if is_never_bridged(package) && !has(meta::KEY) && !has(delta::KEY) {
            continue;
        }
        if !context.judges(&terraform_name(package)) {
            continue;
        }
        let new = || Census::new(TargetRelease::pulumi(package, context));
        let census = censuses.entry(package).or_insert_with(new);
        if let Some(release) = &resource.provider_release
            && releases.insert((package, release))
        {
            planner.check_number(&census.target, release);
        }
        if let Some(outputs) = outputs {
            planner.plan_resource(resource, outputs, census)?;
        }
    }
    let PulumiPlanner { splice, .. } = planner;
    censuses.into_values().for_each(|census| census.summarise(draft));

    let written_by = state.written_by.as_deref().map(str::to_owned);
    let provenance =
        Provenance { format: Format::Pulumi, format_version: state.version, written_by };
    let writes = draft.status() == Status::Pending && context.depth.gives_bytes();
    Ok((provenance, writes.then(|| splice.finish())))
}

struct PulumiPlanner<'a, 'c> {
    context: Context<'c>,
    draft: &'c mut Draft,
    splice: Splice<'a>,
    vault: &'c Vault<'c>,
}

impl<'a> PulumiPlanner<'a, '_> {
    /// People take the number that they see in the stack for the one that `--provider` wants.
    fn check_number(&mut self, target: &TargetRelease<'_>, recorded: &Version) {
        let given = self.context.release_of(target.provider());
        let package = target.catalogue().and_then(|catalogue| catalogue.pulumi.as_ref());
        if matches!(given, Some(Release::Exact(given)) if given == recorded)
            && target.steps.binary.is_none()
            && let Some(&wraps) = package.and_then(|package| package.wraps.get(&recorded.major))
            && wraps != recorded.major
        {
            self.draft.note_on_file(&Finding::PulumiNumberGiven {
                package: &target.label,
                target: target.named(),
                major: recorded.major,
                wraps,
                is_upgrading: self.context.options.upgrade_pulumi,
            });
        }
    }

    fn plan_resource(
        &mut self,
        resource: &Resource<'a>,
        outputs: Object<'a>,
        census: &mut Census<'_>,
    ) -> Result<(), StateError> {
        let urn = resource.urn.as_ref();
        let _span = tracing::info_span!("resource", address = urn).entered();
        let meta = outputs.exact(meta::KEY).map(Raw::value).transpose()?;
        let (identified, meta) = match look_up(resource, meta.as_ref(), &census.target) {
            Ok(found) => found,
            Err(finding) => {
                self.draft.note(urn, &finding);
                self.draft.coverage.count(false);
                return Ok(());
            }
        };
        let Identified { resource_type, entry, ref written_under, .. } = identified;
        let has_delta = outputs.exact(delta::KEY).is_some();
        let stored = meta.stored(!has_delta && !census.target.is_framework(entry, written_under));
        let standing = self.count(urn, &identified, stored.version(), census);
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
            highest: entry.highest_in(written_under).unwrap_or(0),
            target,
            vault,
        };
        self.plan_bridged(&bridged, standing.raise_to, lacks_target)
    }

    /// Counts a resource, and says how it stands in the numbering that it was written under.
    fn count<'c>(
        &mut self,
        urn: &str,
        identified: &Identified<'c>,
        stored: u64,
        census: &mut Census<'c>,
    ) -> Standing<'c> {
        let Identified { resource_type, entry, is_in_own_release, .. } = *identified;
        let mut standing = census.count(resource_type, stored, false);
        let (target, mut releases) = (&census.target, identified.written_under.clone());
        // A type that a later major version removes is judged up to its last release.
        if is_in_own_release
            && target.release().is_none()
            && let Some(last) = releases.clone().rfind(|it| entry.version_in(*it).is_some())
            && last + 1 < releases.end
        {
            self.draft.note(urn, &Finding::TypeRemovedFromNewest { provider: target.provider() });
            releases.end = last + 1;
        }
        if releases != (0..entry.versions.len()) {
            standing =
                Standing::new(judge(target, resource_type, stored, Some(&releases)), Some(entry));
        }
        if standing.is_refused() && entry.highest() == 0 && has_types_of_its_own(&target.label) {
            standing =
                Standing::new(Finding::TokenNotInRelease(target.named()).into(), Some(entry));
        }
        standing
    }

    fn plan_bridged(
        &mut self,
        bridged: &BridgedResource<'a, '_>,
        raise_to: Option<u64>,
        lacks_target: bool,
    ) -> Result<(), StateError> {
        let (urn, options) = (bridged.resource.urn.as_ref(), self.context.options);
        let due = raise_to.unwrap_or(bridged.highest);
        let release = bridged.resource.provider_release.as_ref();
        let is_gated = bridged.stored == Stored::Unmarked && due > 0;
        let release_with_flag = release.filter(|release| {
            is_gated && own_flag_from(bridged.target).is_some_and(|first| *release >= first)
        });
        let needs_stamp = is_gated && release_with_flag.is_none();
        if needs_stamp {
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
            let finding = match release_with_flag {
                Some(release) => {
                    Finding::ReleaseSetsFlag { package: &bridged.target.label, release, due }
                }
                None => Finding::LeftToBridge { stored: bridged.stored.version(), due },
            };
            self.draft.note(urn, &finding);
        }
        if (needs_stamp || is_behind) && bridged.outputs.exact(delta::KEY).is_none() {
            hazards::warn(self.draft, bridged, due)?;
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
        let own_flag_from = own_flag_from(bridged.target);
        let finding = Finding::HeldByFlag { package, due, decision, own_flag_from };
        self.draft.note(&bridged.resource.urn, &finding);
        let stage = if let Reason::Stage(stage) = decision.reason { stage } else { None };
        self.draft.held.push(HeldResource { provider: package.to_owned(), stage });
    }
}

/// The Pulumi release from which the provider turns the flag on in its own code.
fn own_flag_from<'c>(target: &TargetRelease<'c>) -> Option<&'c Version> {
    target.catalogue()?.pulumi.as_ref()?.sets_flag_from.as_ref()
}

/// A resource's Terraform type and its `__meta`, or why it cannot be checked.
fn look_up<'t, 'c>(
    resource: &Resource<'_>,
    meta: Option<&serde_json::Value>,
    target: &'t TargetRelease<'c>,
) -> Result<(Identified<'c>, Meta), Finding<'t>> {
    let Some(catalogue) = target.catalogue() else {
        return Err(Finding::PackageNotRecorded { package: &target.label });
    };
    let meta = Meta::read(meta).map_err(Finding::MetaUnreadable)?;
    let (token, stored) = (resource.token.as_ref(), meta.stored(false).version());
    let mut identified =
        match identify(catalogue, token, resource.provider_release.as_ref(), stored) {
            Ok(identified) => identified,
            Err(Unidentified::Unknown) => return Err(Finding::TokenUnknown),
            Err(Unidentified::Ambiguous) => return Err(Finding::TokenAmbiguous),
        };
    // Pulumi's providers raise some versions in patches of their own.
    if identified.entry.highest() == 0 && stored > 0 {
        return Err(Finding::TokenContradictsVersion);
    }
    if let Some(release) = target.position().and_then(Position::lower) {
        identified = identified.follow_to(catalogue, token, release);
    }
    Ok((identified, meta))
}
