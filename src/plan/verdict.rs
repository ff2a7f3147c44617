//! What a target release makes of a type that is stored at some schema version.

use std::cmp::Ordering;

use super::finding::Finding;
use super::target::TargetRelease;
use crate::engine::catalogue::Catalogue;
use crate::engine::target::{Bounds, Position, Release};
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
pub(super) fn judge<'t>(
    target: &'t TargetRelease<'_>,
    resource_type: &str,
    stored: u64,
) -> Verdict<'t> {
    if let Some(binary) = &target.steps.binary {
        return match binary.version_of(resource_type) {
            Some(version) => within(Bounds::exactly(version), target, resource_type, stored),
            None => Finding::TypeRemoved(target.named()).into(),
        };
    }
    match target.catalogue {
        Some(catalogue) => by_catalogue(catalogue, target, resource_type, stored),
        None => by_registry(target, resource_type, stored),
    }
}

fn by_catalogue<'t>(
    catalogue: &'t Catalogue,
    target: &'t TargetRelease<'_>,
    resource_type: &str,
    stored: u64,
) -> Verdict<'t> {
    let provider = target.provider();
    let Some(entry) = catalogue.types.get(resource_type) else {
        return Finding::TypeNotRecorded { provider }.into();
    };
    let Some(position) = target.position() else {
        return match entry.versions.last() {
            Some(&Some(newest)) => without_release(provider, stored, newest),
            _ => Finding::TypeRemovedFromNewest { provider }.into(),
        };
    };
    let Some(lower) = position.lower() else {
        return Finding::OutsideRecorded(target.named()).into();
    };
    let bounds = position.bounds(entry);
    if bounds.floor.is_none() && bounds.ceiling.is_none() {
        let had_it = entry.versions.iter().take(lower).any(Option::is_some);
        return if had_it {
            Finding::TypeRemoved(target.named()).into()
        } else {
            Finding::TypeNotYetKnown(target.named()).into()
        };
    }
    let mut verdict = within(bounds, target, resource_type, stored);
    let floor = bounds.floor.unwrap_or(0);
    let neighbours_differ = match bounds.ceiling {
        Some(ceiling) => ceiling != floor,
        None => stored > floor,
    };
    if verdict.finding.is_none() && matches!(position, Position::Between(_)) && neighbours_differ {
        let (below, above) = (&catalogue.releases[lower], &catalogue.releases[lower + 1]);
        verdict.finding = Some(Finding::BetweenRecorded { target: target.named(), below, above });
    }
    verdict
}

fn by_registry<'t>(target: &'t TargetRelease<'_>, resource_type: &str, stored: u64) -> Verdict<'t> {
    let (provider, label) = (target.provider(), target.label.as_str());
    // The chains under a recorded provider's name say nothing of a fork or a namesake.
    let end_of_chain = match Recorded::named(provider) {
        Some(_) => None,
        None => target.registry.latest_version(provider, resource_type),
    };
    match (end_of_chain, &target.release) {
        (Some(latest), None) => without_release(provider, stored, latest),
        (Some(latest), Some(Release::Latest)) => {
            within(Bounds::exactly(latest), target, resource_type, stored)
        }
        (None, None) => Finding::NoCatalogueOrTarget { label }.into(),
        (_, Some(_)) => Finding::NoCatalogueOrBinary { label, target: target.named() }.into(),
    }
}

fn within<'t>(
    bounds: Bounds,
    target: &'t TargetRelease<'_>,
    resource_type: &str,
    stored: u64,
) -> Verdict<'t> {
    if let Some(ceiling) = bounds.ceiling
        && stored > ceiling
    {
        let first_reader = target.catalogue.and_then(|it| it.first_reader(resource_type, stored));
        let target = target.named();
        return Finding::NewerThanTarget { target, stored, ceiling, first_reader }.into();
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
