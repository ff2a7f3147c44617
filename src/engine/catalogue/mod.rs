//! What the recorded releases of a provider say about its types.
//!
//! The data is written by `upstate provider record` and described in `docs/catalogues.md`.

pub(crate) mod file;
mod pulumi;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::sync::OnceLock;

use semver::Version;
use serde::{Deserialize, Serialize};

#[derive(Debug, Deserialize)]
pub(crate) struct Catalogue {
    /// The Terraform name. A shipped catalogue has none, and its types start with it.
    provider: Option<String>,
    /// Oldest first.
    pub(crate) releases: Vec<Version>,
    /// Those that have no binary to ask, and were read from the provider's source.
    #[serde(default)]
    pub(crate) from_source: Vec<Version>,
    /// The releases in which the schema versions were numbered anew.
    #[serde(default)]
    pub(crate) restarts: Vec<Version>,
    pub(crate) pulumi: Option<PulumiPackage>,
    pub(crate) types: BTreeMap<String, TypeEntry>,
    /// The types behind each token, which is in lower case.
    #[serde(skip)]
    by_token: OnceLock<HashMap<String, Vec<String>>>,
    #[serde(skip)]
    first_with_identities: Option<usize>,
}

/// The releases, by index, in which a schema version means the same.
pub(crate) type Numbering = Range<usize>;

/// The Pulumi provider that wraps this one.
#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct PulumiPackage {
    package: String,
    /// By Pulumi major version, the Terraform one. Empty if `releases` are Pulumi's own.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) wraps: BTreeMap<u64, u64>,
    /// From this Pulumi release on, its code sets `EnableZeroDefaultSchemaVersion`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) sets_flag_from: Option<Version>,
}

#[derive(Debug, Default, Deserialize, Serialize)]
pub(crate) struct TypeEntry {
    /// The schema version in each release; `None` where the release lacks the type.
    pub(crate) versions: Vec<Option<u64>>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) schemas: BTreeMap<u64, Schema>,
    /// The releases, by index, in which the type is Plugin Framework.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) framework: Vec<usize>,
    /// By stored version, the releases that have no step from it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) stepless: BTreeMap<u64, Vec<usize>>,
    /// By release, where the type has an identity.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) identities: BTreeMap<usize, IdentitySchema>,
    #[serde(default, skip_serializing_if = "PulumiNames::is_empty")]
    pub(crate) pulumi: PulumiNames,
}

/// What names a resource in its cloud. It has a version of its own, apart from the attributes'.
#[derive(Debug, Clone, Deserialize, Serialize)]
pub(crate) struct IdentitySchema {
    pub(crate) version: u64,
    pub(crate) keys: BTreeMap<String, Type>,
}

/// The union of the schemas of all releases at one version. Paths have no indexes.
#[derive(Debug, Clone, Default, Deserialize, Serialize)]
pub(crate) struct Schema {
    #[serde(rename = "type")]
    pub(crate) root: Type,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) sensitive: BTreeSet<String>,
    /// Attributes that only some of those releases have.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) partial: BTreeSet<String>,
    /// For each of those, the releases that lack it though they have its block.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) absent: BTreeMap<String, Vec<usize>>,
    /// Blocks of at most one item.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) single: BTreeSet<String>,
    /// Attributes that no state may hold a value of. Only a binary's own schema has them.
    #[serde(skip)]
    pub(crate) write_only: BTreeSet<String>,
}

#[derive(Debug, Clone, Default, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Type {
    String,
    Number,
    Bool,
    #[default]
    Dynamic,
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
    Tuple(Vec<Type>),
    Object(BTreeMap<String, Type>),
}

/// Where a Pulumi provider departs from the bridge's defaults.
#[derive(Debug, Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct PulumiNames {
    tokens: Vec<String>,
    /// For a token that another type has too: the Pulumi major versions in which it is this one's.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    majors: BTreeMap<String, Vec<u64>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    renamed: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    single: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    plural: BTreeSet<String>,
}

impl PulumiNames {
    fn is_empty(&self) -> bool {
        self.tokens.is_empty()
    }
}

impl Catalogue {
    pub(crate) fn parse(json: &str) -> serde_json::Result<Self> {
        let mut catalogue: Self = serde_json::from_str(json)?;
        let with_identities = catalogue.types.values().flat_map(|entry| entry.identities.keys());
        catalogue.first_with_identities = with_identities.min().copied();
        Ok(catalogue)
    }

    /// The numbering that the release at `index` belongs to.
    pub(crate) fn numbering_of(&self, index: usize) -> Numbering {
        let is_restart = |index: &usize| self.restarts.contains(&self.releases[*index]);
        let end = (index + 1..self.releases.len()).find(is_restart);
        (0..=index).rfind(is_restart).unwrap_or(0)..end.unwrap_or(self.releases.len())
    }

    /// Whether `version` may have been written before the numbering of `release` began.
    pub(crate) fn may_predate(&self, entry: &TypeEntry, version: u64, release: usize) -> bool {
        !self.restarts.is_empty()
            && entry.highest_in(&(0..self.numbering_of(release).start)) >= Some(version)
    }

    /// Whether a binary was asked about this release, so that what it does not list is not there.
    pub(crate) fn is_complete(&self, release: usize) -> bool {
        !self.from_source.contains(&self.releases[release])
    }

    /// Whether the release is older than the provider's first identity.
    pub(crate) fn predates_identities(&self, release: usize) -> bool {
        self.is_complete(release) && self.first_with_identities.is_none_or(|first| release < first)
    }
}

impl TypeEntry {
    pub(crate) fn highest(&self) -> u64 {
        self.versions.iter().flatten().copied().max().unwrap_or(0)
    }

    /// `None` if none of these releases has the type.
    pub(crate) fn highest_in(&self, releases: &Numbering) -> Option<u64> {
        releases.clone().filter_map(|release| self.version_in(release)).max()
    }

    /// The schema version in a release, if that has the type.
    pub(crate) fn version_in(&self, release: usize) -> Option<u64> {
        self.versions.get(release).copied().flatten()
    }

    /// The schema at `version`, or else at the next version that a recorded release has.
    pub(crate) fn schema_from(&self, version: u64) -> Option<&Schema> {
        self.schemas.range(version..).next().map(|(_, schema)| schema)
    }
}

impl Type {
    /// The type of an object's member, or of any element of a collection.
    pub(crate) fn child(&self, key: &str) -> Option<&Self> {
        match self {
            Self::Object(members) => members.get(key),
            Self::List(item) | Self::Set(item) | Self::Map(item) => Some(item),
            Self::Tuple(items) => items.get(key.parse::<usize>().ok()?),
            _ => None,
        }
    }

    /// The type of the items, through any collections.
    pub(crate) fn innermost(&self) -> &Self {
        match self {
            Self::List(item) | Self::Set(item) | Self::Map(item) => item.innermost(),
            _ => self,
        }
    }
}

/// Extends a dotted path.
pub(crate) fn join(path: &str, name: &str) -> String {
    if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") }
}
