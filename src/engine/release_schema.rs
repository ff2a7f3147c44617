//! All that one release of a provider accepts in a configuration, and offers to references.
//!
//! A catalogue knows many releases and little of each. This knows one in full. Equal bodies are
//! stored once, since some types repeat the same blocks thousands of times.

use std::collections::BTreeMap;
use std::ops::Not;

use serde::{Deserialize, Serialize};

pub(crate) const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Default, Deserialize, Serialize)]
pub(crate) struct ReleaseSchema {
    pub(crate) release_schema_version: u32,
    /// The `provider` block.
    pub(crate) provider: TypeSchema,
    pub(crate) resources: BTreeMap<String, TypeSchema>,
    pub(crate) data_sources: BTreeMap<String, TypeSchema>,
    pub(crate) ephemeral_resources: BTreeMap<String, TypeSchema>,
    pub(crate) bodies: Vec<Body>,
}

/// What a type is declared with: `resource`, `data` or `ephemeral`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Mode {
    Managed,
    Data,
    Ephemeral,
}

#[derive(Debug, Clone, Copy, Default, Deserialize, Serialize)]
pub(crate) struct TypeSchema {
    pub(crate) body: BodyId,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) deprecated: bool,
    /// Whether the tools refuse blocks in place of its arguments that are lists or sets of objects.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) strict_syntax: bool,
}

/// A place in [`ReleaseSchema::bodies`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub(crate) struct BodyId(pub(crate) usize);

/// The members of a block or an object, by name.
pub(crate) type Body = BTreeMap<String, Member>;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub(crate) struct Member {
    pub(crate) of: ValueType,
    #[serde(rename = "is")]
    pub(crate) role: Role,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(crate) deprecated: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Role {
    Required,
    Optional,
    ReadOnly,
    /// Part of an object type. An object must have it, and a block in an object's place need not.
    Key,
    /// `most` is 0 if there is no limit.
    Block {
        least: u32,
        most: u32,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ValueType {
    String,
    Number,
    Bool,
    /// Anything. It stands for a tuple too.
    Dynamic,
    List(Box<ValueType>),
    Set(Box<ValueType>),
    Map(Box<ValueType>),
    Object(BodyId),
}

impl ReleaseSchema {
    pub(crate) fn types(&self, mode: Mode) -> &BTreeMap<String, TypeSchema> {
        match mode {
            Mode::Managed => &self.resources,
            Mode::Data => &self.data_sources,
            Mode::Ephemeral => &self.ephemeral_resources,
        }
    }

    pub(crate) fn body(&self, id: BodyId) -> &Body {
        static EMPTY: Body = Body::new();
        self.bodies.get(id.0).unwrap_or(&EMPTY)
    }

    /// The member at a dotted path without indexes.
    pub(crate) fn member_at(&self, body: BodyId, path: &str) -> Option<&Member> {
        let (name, rest) = path.split_once('.').unzip();
        let member = self.body(body).get(name.unwrap_or(path))?;
        match rest {
            Some(rest) => self.member_at(member.of.inner_body()?, rest),
            None => Some(member),
        }
    }
}

impl ValueType {
    /// The body of this object, or of each object in this collection.
    pub(crate) fn inner_body(&self) -> Option<BodyId> {
        match self {
            Self::Object(body) => Some(*body),
            Self::List(item) | Self::Set(item) | Self::Map(item) => match **item {
                Self::Object(body) => Some(body),
                _ => None,
            },
            _ => None,
        }
    }

    pub(crate) fn is_primitive(&self) -> bool {
        matches!(self, Self::String | Self::Number | Self::Bool)
    }

    /// Whether the tools convert this text to it, which they do for a number or a bool.
    pub(crate) fn accepts_text(&self, text: &str) -> bool {
        match self {
            Self::Number => text.parse::<f64>().is_ok(),
            Self::Bool => matches!(text, "true" | "false" | "1" | "0"),
            Self::String | Self::Dynamic => true,
            _ => false,
        }
    }
}
