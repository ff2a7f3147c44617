//! What a catalogue says of the Pulumi provider: the type behind a token, and the names in it.

use std::collections::HashMap;

use semver::Version;

use super::{Catalogue, Schema, Type, TypeEntry, join};
use crate::engine::shape::{Field, Fields, Layout, camel_case};

impl Catalogue {
    pub(crate) fn has_tokens(&self) -> bool {
        !self.by_token().is_empty()
    }

    /// Whether its releases are the Pulumi provider's, so that it says nothing of Terraform's.
    pub(crate) fn counts_pulumi_releases(&self) -> bool {
        self.pulumi.as_ref().is_some_and(|package| package.wraps.is_empty())
    }

    /// The Terraform types that a token has stood for, the earliest first, each with the last
    /// Pulumi major version in which it did.
    pub(crate) fn types_of_token(&self, token: &str) -> Vec<(&str, &TypeEntry, u64)> {
        let names = self.by_token().get(&token.to_ascii_lowercase()).into_iter().flatten();
        let mut types = Vec::new();
        for (name, entry) in names.filter_map(|name| self.types.get_key_value(name)) {
            let own = entry.pulumi.majors.iter().filter(|(it, _)| it.eq_ignore_ascii_case(token));
            let last_major = own.flat_map(|(_, majors)| majors).max();
            types.push((name.as_str(), entry, last_major.copied().unwrap_or(u64::MAX)));
        }
        types.sort_by_key(|(_, _, last_major)| *last_major);
        types
    }

    /// The newest recorded release of the major version that a Pulumi release wraps, by index.
    pub(crate) fn wrapped_by(&self, release: &Version) -> Option<usize> {
        let wraps = &self.pulumi.as_ref()?.wraps;
        let (_, major) = wraps.range(..=release.major).next_back().or(wraps.first_key_value())?;
        let last = self.releases.iter().rposition(|wrapped| wrapped.major <= *major);
        Some(last.unwrap_or(0))
    }

    fn by_token(&self) -> &HashMap<String, Vec<String>> {
        self.by_token.get_or_init(|| {
            let mut by_token: HashMap<_, Vec<_>> = HashMap::new();
            for (name, entry) in &self.types {
                for token in &entry.pulumi.tokens {
                    let types = by_token.entry(token.to_ascii_lowercase()).or_default();
                    // Some tokens changed only their letter case.
                    if types.last() != Some(name) {
                        types.push(name.clone());
                    }
                }
            }
            by_token
        })
    }
}

impl TypeEntry {
    /// How Pulumi holds the attributes at `version`.
    pub(crate) fn pulumi_fields(&self, version: u64) -> Fields {
        self.schema_from(version).map(|schema| self.pulumi_fields_of(schema)).unwrap_or_default()
    }

    /// How Pulumi holds the attributes of `schema`, which is one of this type's.
    pub(crate) fn pulumi_fields_of(&self, schema: &Schema) -> Fields {
        match self.layout(schema, &schema.root, "") {
            Layout::Block(fields) => fields,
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
