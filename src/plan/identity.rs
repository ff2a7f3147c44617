//! What a target release makes of an instance's identity.

use super::finding::{Finding, IdentityFault};
use super::target::TargetRelease;
use super::verdict::Verdict;
use crate::engine::catalogue::{Catalogue, IdentitySchema, TypeEntry};
use crate::engine::target::Position;
use crate::state::terraform::ResourceIdentity;
use crate::upgraders::faults;

/// How an identity stands with one release.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fit<'i> {
    Fits,
    Older {
        due: u64,
    },
    /// Terraform plans with it, but `show -json` fails.
    Unexpected,
    Refused(IdentityFault<'i>),
}

/// Goes by the release's binary, else by the catalogue. `raise_to` is set only with a binary.
pub(super) fn judge<'t>(
    target: &'t TargetRelease<'_>,
    resource_type: &str,
    identity: &'t ResourceIdentity<'_>,
) -> Verdict<'t> {
    let binary = target.steps.binary.as_deref();
    let fit = match (binary, target.catalogue().zip(target.entry(resource_type))) {
        (Some(binary), _) => binary.identities().map(|it| fit(identity, it.get(resource_type))),
        (None, Some((catalogue, entry))) => by_catalogue(catalogue, entry, target, identity),
        (None, None) => None,
    };
    let (named, stored) = (target.named(), identity.version);
    match fit {
        Some(Fit::Refused(fault)) => Finding::IdentityRefused { target: named, fault }.into(),
        _ if identity.is_all_null() => Finding::IdentityAllNull.into(),
        Some(Fit::Fits) => Verdict::default(),
        Some(Fit::Unexpected) => Finding::IdentityUnexpected(named).into(),
        Some(Fit::Older { due: newest }) if named.release.is_none() => {
            Finding::IdentityBehindWithoutTarget { provider: named.provider, stored, newest }.into()
        }
        Some(Fit::Older { due }) => {
            let binary_can = !faults::identity_needs_configuration(resource_type);
            if binary.is_some() && binary_can {
                return Verdict { raise_to: Some(due), finding: None };
            }
            let binary_would_help = binary_can && target.steps.lacks_only_binary();
            Finding::IdentityBehind { stored, due, binary_would_help }.into()
        }
        None => Finding::IdentityNotKnown(named).into(),
    }
}

/// Whether a recorded release opens an instance that has this identity.
pub(super) fn is_accepted(
    identity: &ResourceIdentity<'_>,
    entry: &TypeEntry,
    release: usize,
) -> bool {
    !matches!(fit(identity, entry.identities.get(&release)), Fit::Refused(_))
}

/// `None` if the recorded releases do not tell.
fn by_catalogue<'i>(
    catalogue: &Catalogue,
    entry: &TypeEntry,
    target: &TargetRelease<'_>,
    identity: &'i ResourceIdentity<'_>,
) -> Option<Fit<'i>> {
    let at = |release: usize| {
        catalogue.is_complete(release).then(|| fit(identity, entry.identities.get(&release)))
    };
    // With no target, the newest release stands in for one, and is no ground to refuse anything.
    match target.position().unwrap_or(Position::After(catalogue.releases.len() - 1)) {
        Position::Recorded(release) => at(release),
        Position::Between(lower) if catalogue.predates_identities(lower + 1) => at(lower),
        Position::Between(lower) => match (at(lower)?, at(lower + 1)?) {
            (Fit::Fits, Fit::Fits) => Some(Fit::Fits),
            (older @ Fit::Older { .. }, Fit::Older { .. }) => Some(older),
            // A key can come and go between two releases, and so can a whole identity schema.
            (Fit::Refused(IdentityFault::TooNew { .. }), upper) => {
                matches!(upper, Fit::Refused(IdentityFault::TooNew { .. })).then_some(upper)
            }
            _ => None,
        },
        Position::After(newest) => {
            at(newest).filter(|it| matches!(it, Fit::Fits | Fit::Older { .. }))
        }
        Position::Outside => None,
    }
}

/// As Terraform 1.15 decides it. `schema` is `None` if the release has no identity for the type.
fn fit<'i>(identity: &'i ResourceIdentity<'_>, schema: Option<&IdentitySchema>) -> Fit<'i> {
    let (stored, known) = (identity.version, schema.map_or(0, |schema| schema.version));
    if stored > known {
        return Fit::Refused(IdentityFault::TooNew { stored, known });
    }
    if identity.value.is_none() {
        return Fit::Fits;
    }
    let Some(schema) = schema else { return Fit::Unexpected };
    if stored < known {
        return Fit::Older { due: known };
    }
    match identity.keys().find(|key| !schema.keys.contains_key(*key)) {
        Some(key) => Fit::Refused(IdentityFault::UnknownKey(key)),
        None => Fit::Fits,
    }
}
