//! What a target release makes of a type that is stored at some schema version.

use std::cmp::Ordering;

use super::finding::{Finding, LackedType};
use super::forgotten::Succession;
use super::repair::Repair;
use super::target::TargetRelease;
use crate::engine::catalogue::{Catalogue, Numbering};
use crate::engine::release_schema::Mode;
use crate::engine::target::{Bounds, Position, Release};
use crate::state::terraform::address::is_identifier;
use crate::upgraders::Recorded;

#[derive(Default)]
pub(super) struct Verdict<'t> {
    /// The version that is due, if it is above the stored one.
    pub(super) raise_to: Option<u64>,
    pub(super) finding: Option<Finding<'t>>,
}

impl<'t> From<Finding<'t>> for Verdict<'t> {
    fn from(finding: Finding<'t>) -> Self {
        Self { raise_to: None, finding: Some(finding) }
    }
}

/// Goes by the release's binary, else by the catalogue, else by the registry's chains.
///
/// `written_under` is the numbering that `stored` belongs to, if the state tells.
pub(super) fn judge<'t>(
    target: &'t TargetRelease<'_>,
    resource_type: &str,
    stored: u64,
    written_under: Option<&Numbering>,
) -> Verdict<'t> {
    if let Some(binary) = &target.steps.binary {
        return match binary.version_of(resource_type) {
            Some(version) => within(Bounds::exactly(version), target, stored),
            None => lacking(target, resource_type).into(),
        };
    }
    match target.catalogue() {
        Some(catalogue) => by_catalogue(catalogue, target, resource_type, stored, written_under),
        None => by_registry(target, resource_type, stored),
    }
}

fn by_catalogue<'t>(
    catalogue: &'t Catalogue,
    target: &'t TargetRelease<'_>,
    resource_type: &str,
    stored: u64,
    written_under: Option<&Numbering>,
) -> Verdict<'t> {
    let provider = target.provider();
    let Some(entry) = catalogue.types.get(resource_type) else {
        return match target.position() {
            Some(Position::Recorded(release)) if catalogue.is_complete(release) => {
                lacking(target, resource_type).into()
            }
            _ => Finding::TypeNotRecorded(target.named()).into(),
        };
    };
    let Some(position) = target.position() else {
        let known = written_under.map_or(catalogue.releases.len(), |numbering| numbering.end);
        return match entry.version_in(known - 1) {
            Some(newest) => without_release(provider, stored, newest),
            None => Finding::TypeRemovedFromNewest { provider }.into(),
        };
    };
    let Some(lower) = position.lower() else {
        return Finding::OutsideRecorded(target.named()).into();
    };
    let bounds = position.bounds(entry);
    if bounds.floor.is_none() && bounds.ceiling.is_none() {
        return lacking(target, resource_type).into();
    }
    let numbering = catalogue.numbering_of(lower);
    let is_incomparable = match written_under {
        // Pulumi's providers rewrite such a version in a hook, whatever it is.
        Some(own) => own.start < numbering.start && bounds.floor <= Some(stored),
        None => catalogue.may_predate(entry, stored, lower) && bounds.floor == Some(stored),
    };
    if is_incomparable {
        let restart = &catalogue.releases[numbering.start];
        return Finding::NumberedAnew { target: target.named(), stored, restart }.into();
    }
    let mut verdict = within(bounds, target, stored);
    if verdict.finding.is_none() && bounds.floor != bounds.ceiling {
        let (target, below) = (target.named(), &catalogue.releases[lower]);
        verdict.finding = Some(match position {
            Position::Between(_) => {
                Finding::BetweenRecorded { target, below, above: &catalogue.releases[lower + 1] }
            }
            _ => Finding::NewerThanRecorded { target, newest: below },
        });
    }
    verdict
}

/// For a type that the release is known to lack.
fn lacking<'t>(target: &'t TargetRelease<'_>, resource_type: &str) -> Finding<'t> {
    let succession = succession(target, resource_type);
    // A state may have any text as a type, and that must not get into a command.
    let can_forget = !target.is_bridged && is_identifier(resource_type);
    let repair = can_forget.then(|| Repair::Forget(resource_type.to_owned()).into());
    let lacked = LackedType { target: target.named(), repair, succession };
    let lower = target.position().and_then(Position::lower);
    let earlier = target.entry(resource_type).zip(lower);
    if earlier.is_some_and(|(entry, lower)| entry.versions[..=lower].iter().any(Option::is_some)) {
        Finding::TypeRemoved(lacked)
    } else {
        Finding::TypeAbsent(lacked)
    }
}

/// What takes the place of a type that the release lacks. Only types that it has are named.
pub(super) fn succession(target: &TargetRelease<'_>, resource_type: &str) -> Succession {
    let Some(known) = target.successors else { return Succession::Candidates(Vec::new()) };
    let labelled = known.of_type(Mode::Managed, resource_type).iter().map(String::as_str);
    let at_hand: Vec<_> =
        labelled.filter(|successor| is_known_to_have(target, successor)).collect();
    match at_hand[..] {
        [successor] if known.keeps_id(resource_type) => Succession::SameId(successor),
        _ => Succession::Candidates(at_hand),
    }
}

pub(super) fn is_known_to_have(target: &TargetRelease<'_>, resource_type: &str) -> bool {
    if let Some(binary) = &target.steps.binary {
        return binary.version_of(resource_type).is_some();
    }
    let recorded = target.position().zip(target.entry(resource_type));
    recorded.is_some_and(|(position, entry)| position.bounds(entry).floor.is_some())
}

fn by_registry<'t>(target: &'t TargetRelease<'_>, resource_type: &str, stored: u64) -> Verdict<'t> {
    let (provider, label) = (target.provider(), target.label.as_str());
    // The chains under a recorded provider's name say nothing of a fork or a namesake.
    let end_of_chain = match Recorded::named(provider) {
        Some(_) => None,
        None => target.registry.latest_version(provider, resource_type),
    };
    match (end_of_chain, target.release()) {
        (Some(latest), None) => without_release(provider, stored, latest),
        (Some(latest), Some(Release::Latest)) => within(Bounds::exactly(latest), target, stored),
        (None, None) => Finding::NoCatalogueOrTarget { label }.into(),
        (_, Some(_)) => Finding::NoCatalogueOrBinary { label, target: target.named() }.into(),
    }
}

fn within<'t>(bounds: Bounds, target: &'t TargetRelease<'_>, stored: u64) -> Verdict<'t> {
    if let Some(ceiling) = bounds.ceiling
        && stored > ceiling
    {
        return Finding::NewerThanTarget { target: target.named(), stored, ceiling }.into();
    }
    Verdict { raise_to: bounds.floor.filter(|floor| *floor > stored), finding: None }
}

fn without_release(provider: &str, stored: u64, newest: u64) -> Verdict<'_> {
    match stored.cmp(&newest) {
        Ordering::Equal => Verdict::default(),
        Ordering::Greater => Finding::AheadWithoutTarget { provider, stored, newest }.into(),
        Ordering::Less => Finding::BehindWithoutTarget { provider, stored, newest }.into(),
    }
}
