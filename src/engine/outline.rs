//! The attributes that a Rust type names, from its JSON Schema, and how Pulumi holds them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

use super::catalogue::join;
use super::shape::{Field, Layout, camel_case};

pub(super) type Block = BTreeMap<String, Named>;

/// One field of a struct.
pub(super) struct Named {
    pub(super) outline: Outline,
    /// From `#[schemars(extend("pulumi_name" = ...))]`.
    pulumi_name: Option<String>,
    /// Unless it has `#[schemars(extend("secret" = false))]`.
    secret: bool,
}

pub(super) enum Outline {
    Scalar,
    /// Any JSON, an enum with data, or a type that contains itself.
    Any,
    List(Box<Outline>),
    /// A list with `#[schemars(length(max = 1))]`.
    Single(Box<Outline>),
    Map(Box<Outline>),
    Block(Block),
}

/// The fields of `T`, if it is a struct. `settings` say whether it is read or written.
pub(super) fn fields_of<T: JsonSchema>(mut settings: SchemaSettings) -> Option<Block> {
    settings.inline_subschemas = true;
    let schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    match Outline::of(&schema) {
        Outline::Block(block) => Some(block),
        _ => None,
    }
}

impl Outline {
    fn of(schema: &Value) -> Self {
        // An `Option` adds null to the types, or to the alternatives.
        if let Some([some, none]) = schema["anyOf"].as_array().map(Vec::as_slice)
            && none["type"] == "null"
        {
            return Self::of(some);
        }
        let inner = |key: &str| Box::new(Self::of(&schema[key]));
        match schema["type"].as_str().or(schema["type"][0].as_str()) {
            Some("string" | "number" | "integer" | "boolean") => Self::Scalar,
            Some("array") if schema["maxItems"] == 1 => Self::Single(inner("items")),
            Some("array") => Self::List(inner("items")),
            Some("object") => Self::of_object(schema),
            _ => Self::Any,
        }
    }

    fn of_object(schema: &Value) -> Self {
        let named = |(name, schema): (&String, &Value)| {
            let pulumi_name = schema["pulumi_name"].as_str().map(str::to_owned);
            let secret = schema["secret"] != false;
            (name.clone(), Named { outline: Self::of(schema), pulumi_name, secret })
        };
        match (schema["properties"].as_object(), &schema["additionalProperties"]) {
            (Some(properties), _) => Self::Block(properties.iter().map(named).collect()),
            (None, Value::Null | Value::Bool(false)) if schema["patternProperties"].is_null() => {
                Self::Block(Block::new())
            }
            (None, entries) => Self::Map(Box::new(Self::of(entries))),
        }
    }

    /// The fields of this block, or of the blocks in this collection.
    fn block(&self) -> Option<&Block> {
        match self {
            Self::Block(block) => Some(block),
            Self::List(item) | Self::Single(item) | Self::Map(item) => item.block(),
            Self::Scalar | Self::Any => None,
        }
    }

    /// Whether the two nest alike, whatever the fields of their blocks.
    fn nests_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::List(a), Self::List(b))
            | (Self::Single(a), Self::Single(b))
            | (Self::Map(a), Self::Map(b)) => a.nests_like(b),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    /// `secret` is that of the attribute, which its blocks' own fields can only lift.
    fn layout(&self, secret: bool) -> Layout {
        match self {
            Self::Scalar => Layout::Scalar,
            Self::Any => Layout::Unknown,
            Self::List(item) => Layout::List(Box::new(item.layout(secret))),
            Self::Single(item) => Layout::Single(Box::new(item.layout(secret))),
            Self::Map(item) => Layout::Map(Box::new(item.layout(secret))),
            Self::Block(block) => {
                let fields = block.iter().map(|(name, it)| (name.clone(), it.field(name, secret)));
                Layout::Block(fields.collect())
            }
        }
    }
}

impl Named {
    fn field(&self, attribute: &str, may_be_secret: bool) -> Field {
        let name = match (&self.pulumi_name, &self.outline) {
            (Some(name), _) => name.clone(),
            (None, Outline::List(_)) => plural(camel_case(attribute)),
            (None, _) => camel_case(attribute),
        };
        let secret = may_be_secret && self.secret;
        Field { name, layout: self.outline.layout(secret), secret }
    }
}

/// The attributes of `old` that `new` lacks or nests otherwise, by their paths below `path`.
pub(super) fn removed(old: &Block, new: &Block, path: &str) -> Vec<(String, Field)> {
    let mut found = Vec::new();
    for (name, named) in old {
        let path = join(path, name);
        match new.get(name).filter(|kept| kept.outline.nests_like(&named.outline)) {
            None => found.push((path, named.field(name, true))),
            Some(kept) => {
                if let Some((old, new)) = named.outline.block().zip(kept.outline.block()) {
                    found.extend(removed(old, new, &path));
                }
            }
        }
    }
    found
}

/// The path of every attribute in `block`, below `path`.
pub(super) fn paths(block: &Block, path: &str) -> Vec<String> {
    let mut found = Vec::new();
    for (name, named) in block {
        let path = join(path, name);
        let inner = named.outline.block().map(|inner| paths(inner, &path));
        found.push(path);
        found.extend(inner.into_iter().flatten());
    }
    found
}

/// The bridge names a list by its plural. These are the regular ones.
fn plural(word: String) -> String {
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
    if ends_in(&["ss", "sh", "ch", "x"]) {
        word + "es"
    } else if ends_in(&["s"]) {
        word
    } else if let Some(stem) = word.strip_suffix('y')
        && !ends_in(&["ay", "ey", "oy", "uy"])
    {
        format!("{stem}ies")
    } else {
        word + "s"
    }
}
