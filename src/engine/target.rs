//! Which schema version a provider release expects, as far as the catalogue can tell.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use semver::Version;

use super::catalogue::{Catalogue, TypeEntry};

/// The release of a Terraform provider that states are upgraded for.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Release {
    /// The newest that upstate knows.
    Latest,
    /// This one.
    Exact(Version),
}

impl FromStr for Release {
    type Err = semver::Error;

    /// Reads `latest`, `6.46.0` or `v6.46.0`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.eq_ignore_ascii_case("latest") {
            return Ok(Self::Latest);
        }
        text.trim_start_matches(['v', 'V']).parse().map(Self::Exact)
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Latest => f.write_str("latest"),
            Self::Exact(version) => version.fmt(f),
        }
    }
}

/// Where a release lies among the recorded ones, by their indexes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Position {
    Recorded(usize),
    /// After this one and before the next.
    Between(usize),
    /// After this one, the newest of its numbering, in the same major version.
    After(usize),
    /// Before the oldest or in a later major version, where numbering may have restarted.
    Outside,
}

/// What a release is known to expect of one type.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Bounds {
    /// It has this version at least, so raising to it is safe. `None`: it may lack the type.
    pub(crate) floor: Option<u64>,
    /// It has this version at most. `None`: unknown.
    pub(crate) ceiling: Option<u64>,
}

impl Bounds {
    pub(crate) fn exactly(version: u64) -> Self {
        Self { floor: Some(version), ceiling: Some(version) }
    }
}

impl Position {
    pub(crate) fn of(release: &Release, catalogue: &Catalogue) -> Self {
        let releases = &catalogue.releases;
        let Some(newest) = releases.len().checked_sub(1) else { return Self::Outside };
        let Release::Exact(version) = release else { return Self::Recorded(newest) };
        match releases.binary_search_by(|recorded| recorded.cmp_precedence(version)) {
            Ok(index) => Self::Recorded(index),
            Err(0) => Self::Outside,
            // What comes after a restart says nothing of the releases before it.
            Err(next) if next <= newest && catalogue.restarts.contains(&releases[next]) => {
                Self::after(next - 1, version, releases)
            }
            Err(next) if next <= newest => Self::Between(next - 1),
            Err(_) => Self::after(newest, version, releases),
        }
    }

    fn after(last: usize, version: &Version, releases: &[Version]) -> Self {
        if version.major == releases[last].major { Self::After(last) } else { Self::Outside }
    }

    /// The newest recorded release that is not above it.
    pub(crate) fn lower(self) -> Option<usize> {
        match self {
            Self::Recorded(index) | Self::Between(index) | Self::After(index) => Some(index),
            Self::Outside => None,
        }
    }

    /// The recorded releases that tell most about it: itself, or those next to it.
    pub(crate) fn neighbours(self) -> Range<usize> {
        match self {
            Self::Recorded(index) | Self::After(index) => index..index + 1,
            Self::Between(index) => index..index + 2,
            Self::Outside => 0..0,
        }
    }

    pub(crate) fn bounds(self, entry: &TypeEntry) -> Bounds {
        let at = |index: usize| entry.version_in(index);
        let ceiling = match self {
            Self::Recorded(index) => at(index),
            Self::Between(index) => at(index + 1),
            Self::After(_) | Self::Outside => None,
        };
        Bounds { floor: self.lower().and_then(at), ceiling }
    }
}
