//! What the recorded releases of a provider say about its types.
//!
//! The data is written by `upstate provider record` and described in `docs/catalogues.md`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use semver::Version;
use serde::{Deserialize, Serialize};

use super::shape::{Field, Fields, Layout, camel_case};

#[derive(Debug, Deserialize)]
pub(crate) struct Catalogue {
    /// Oldest first.
    pub(crate) releases: Vec<Version>,
    /// Those that have no binary to ask, and were read from the provider's source.
    #[serde(default)]
    pub(crate) from_source: Vec<Version>,
    pub(crate) types: BTreeMap<String, TypeEntry>,
    #[serde(skip)]
    by_token: HashMap<String, String>,
    /// Types that are at version 0 in every release, by their name without underscores.
    #[serde(skip)]
    unversioned: HashMap<String, String>,
    #[serde(skip)]
    first_with_identities: Option<usize>,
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
        for (name, entry) in &catalogue.types {
            // A token that two types have had belongs to the one that is recorded.
            for token in &entry.pulumi.tokens {
                catalogue.by_token.insert(token.to_ascii_lowercase(), name.clone());
            }
            if entry.highest() == 0 {
                catalogue.unversioned.insert(name.replace('_', ""), name.clone());
            }
        }
        let with_identities = catalogue.types.values().flat_map(|entry| entry.identities.keys());
        catalogue.first_with_identities = with_identities.min().copied();
        Ok(catalogue)
    }

    /// The Terraform type behind a Pulumi token.
    ///
    /// Types with migrations come from the table alone. Pulumi's naming habits give some wrong
    /// answers, so they are trusted only to recognise types on which no step will ever run.
    pub(crate) fn type_of_token(&self, provider: &str, token: &str) -> Option<&str> {
        let token = token.to_ascii_lowercase();
        let by_habit = || {
            let mut parts = token.split(':').skip(1);
            let (module, name) = (parts.next()?.split('/').next()?, parts.next()?);
            [format!("{provider}{module}{name}"), format!("{provider}{name}"), name.to_owned()]
                .iter()
                .find_map(|squashed| self.unversioned.get(squashed))
        };
        self.by_token.get(&token).or_else(by_habit).map(String::as_str)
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

    /// The schema version in a release, if that has the type.
    pub(crate) fn version_in(&self, release: usize) -> Option<u64> {
        self.versions.get(release).copied().flatten()
    }

    /// The schema at `version`, or else at the next version that a recorded release has.
    pub(crate) fn schema_from(&self, version: u64) -> Option<&Schema> {
        self.schemas.range(version..).next().map(|(_, schema)| schema)
    }

    /// How Pulumi holds the attributes at `version`.
    pub(crate) fn pulumi_fields(&self, version: u64) -> Fields {
        match self.schema_from(version).map(|schema| self.layout(schema, &schema.root, "")) {
            Some(Layout::Block(fields)) => fields,
            _ => Fields::new(),
        }
    }

    fn layout(&self, schema: &Schema, of: &Type, path: &str) -> Layout {
        let names = &self.pulumi;
        match of {
            Type::String | Type::Number | Type::Bool => Layout::Scalar,
            Type::Dynamic | Type::Tuple(_) => Layout::Unknown,
            Type::Map(item) => Layout::Map(Box::new(self.layout(schema, item, path))),
            Type::List(item) | Type::Set(item) => {
                let item = Box::new(self.layout(schema, item, path));
                let by_limit = schema.single.contains(path) && !names.plural.contains(path);
                if by_limit || names.single.contains(path) {
                    Layout::Single(item)
                } else {
                    Layout::List(item)
                }
            }
            Type::Object(members) => {
                let fields = members.iter().map(|(name, member)| {
                    let path = join(path, name);
                    let field = Field {
                        name: names.renamed.get(&path).cloned().unwrap_or_else(|| camel_case(name)),
                        layout: self.layout(schema, member, &path),
                        secret: schema.sensitive.contains(&path),
                    };
                    (name.clone(), field)
                });
                Layout::Block(fields.collect())
            }
        }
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
