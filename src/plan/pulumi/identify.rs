//! Which Terraform type a Pulumi resource is, by its token and the release that its stack records.

use semver::Version;

use crate::engine::catalogue::{Catalogue, Numbering, TypeEntry};

/// Pulumi's own packages that have no Terraform provider behind them.
const NOT_BRIDGED: &str = "aws-apigateway aws-native awsx azure-native azure-nextgen command \
                           docker-build eks google-native kubernetes kubernetes-cert-manager \
                           kubernetes-coredns kubernetes-ingress-nginx pulumi-nodejs \
                           pulumi-python pulumiservice";

pub(super) fn is_never_bridged(package: &str) -> bool {
    NOT_BRIDGED.split(' ').any(|name| name == package)
}

/// pulumi-gcp wraps google-beta and pulumi-aws a fork, which keep types that Terraform's lack.
pub(super) fn has_types_of_its_own(package: &str) -> bool {
    matches!(package, "aws" | "gcp")
}

pub(crate) struct Identified<'c> {
    pub(crate) resource_type: &'c str,
    pub(crate) entry: &'c TypeEntry,
    /// The numbering that its schema version belongs to.
    pub(crate) written_under: Numbering,
    /// Whether the stack records a release, and what that wraps is known to have the type.
    pub(super) is_in_own_release: bool,
}

pub(crate) enum Unidentified {
    Unknown,
    Ambiguous,
}

/// `release` is the Pulumi provider's, and `stored` is the schema version in `__meta`, or 0.
pub(crate) fn identify<'c>(
    catalogue: &'c Catalogue,
    token: &str,
    release: Option<&Version>,
    stored: u64,
) -> Result<Identified<'c>, Unidentified> {
    let types = catalogue.types_of_token(token);
    let newest = types.last().ok_or(Unidentified::Unknown)?;
    if let Some(release) = release {
        let in_release = types.iter().find(|(_, _, last_major)| release.major <= *last_major);
        let &(resource_type, entry, _) = in_release.unwrap_or(newest);
        let wrapped = catalogue.wrapped_by(release);
        let written_under = match wrapped {
            Some(wrapped) => catalogue.numbering_of(wrapped),
            None => by_version(catalogue, entry, stored),
        };
        let is_in_own_release = wrapped.is_some_and(|it| entry.version_in(it).is_some());
        return Ok(Identified { resource_type, entry, written_under, is_in_own_release });
    }

    let identified = |&(resource_type, entry, _): &(&'c str, &'c TypeEntry, u64)| Identified {
        resource_type,
        entry,
        written_under: by_version(catalogue, entry, stored),
        is_in_own_release: false,
    };
    let mut fitting =
        types.iter().filter(|(_, entry, _)| entry.highest() >= stored).map(identified);
    let Some(first) = fitting.next() else { return Ok(identified(newest)) };
    // Across a restart the earlier is the safe one, as `by_version` explains.
    let is_rival = |other: &Identified<'_>| {
        other.written_under == first.written_under
            && other.entry.highest().max(first.entry.highest()) > 0
    };
    if fitting.any(|other| is_rival(&other)) { Err(Unidentified::Ambiguous) } else { Ok(first) }
}

/// The earliest numbering in which the type has migrations and has reached `stored`, else its last.
///
/// Only in an earlier one can a migration be skipped, and a stamp does no harm in a later one.
fn by_version(catalogue: &Catalogue, entry: &TypeEntry, stored: u64) -> Numbering {
    let reaches = |version: &Option<u64>| *version >= Some(stored.max(1));
    let first = entry.versions.iter().position(reaches);
    let release = first.or_else(|| entry.versions.iter().rposition(Option::is_some));
    catalogue.numbering_of(release.unwrap_or(0))
}

impl<'c> Identified<'c> {
    /// The type that the token stands for in the release at `target`, if that is numbered anew.
    pub(super) fn follow_to(self, catalogue: &'c Catalogue, token: &str, target: usize) -> Self {
        let mut types = catalogue.types_of_token(token).into_iter();
        match types.rfind(|(_, entry, _)| entry.version_in(target).is_some()) {
            Some((resource_type, entry, _)) if target >= self.written_under.end => {
                Self { resource_type, entry, ..self }
            }
            _ => self,
        }
    }
}
