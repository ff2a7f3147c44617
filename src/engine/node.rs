//! The tree behind [`super::Attributes`]: JSON in which every value knows whether it is secret.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde_json::Value;

use super::shape::Layout;

pub(crate) type Members = IndexMap<String, Node>;

/// One value. It has no `Debug`, so that it cannot reach a log by accident.
#[derive(Clone, PartialEq)]
pub(crate) struct Node {
    pub(crate) kind: Kind,
    /// Covers everything below it too.
    pub(crate) secret: bool,
    /// Set on an object that is known to be a map, whose keys are data and not attribute names.
    pub(crate) is_map: bool,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Kind {
    /// Null, a boolean, a number or a string.
    Scalar(Value),
    List(Vec<Node>),
    Object(Members),
    Opaque(Box<Opaque>),
}

/// A value that can be moved but not read: a sealed secret, an asset, an object of unknown shape.
#[derive(Clone, PartialEq)]
pub(crate) struct Opaque {
    /// What to write where it is moved to. Null if it can only stay where it is.
    pub(crate) stored: Value,
    pub(crate) sealed: bool,
    /// How it is laid out inside, which a move cannot change. `None` fits anywhere.
    pub(crate) layout: Option<Layout>,
}

impl Node {
    pub(crate) fn null() -> Self {
        Kind::Scalar(Value::Null).into()
    }

    pub(crate) fn opaque(stored: Value, sealed: bool) -> Self {
        let opaque = Opaque { stored, sealed, layout: None };
        Self::from(Kind::Opaque(Box::new(opaque))).secret_if(sealed)
    }

    pub(crate) fn secret_if(mut self, secret: bool) -> Self {
        self.secret |= secret;
        self
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Scalar(Value::Null))
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        match &self.kind {
            Kind::Scalar(value) => value.as_str(),
            _ => None,
        }
    }

    pub(crate) fn members(&self) -> Option<&Members> {
        match &self.kind {
            Kind::Object(members) => Some(members),
            _ => None,
        }
    }

    /// The member of that name, or the item at that index.
    pub(crate) fn child(&self, key: &str) -> Option<&Self> {
        match &self.kind {
            Kind::Object(members) => members.get(key),
            Kind::List(items) => items.get(key.parse::<usize>().ok()?),
            _ => None,
        }
    }

    pub(crate) fn child_mut(&mut self, key: &str) -> Option<&mut Self> {
        match &mut self.kind {
            Kind::Object(members) => members.get_mut(key),
            Kind::List(items) => items.get_mut(key.parse::<usize>().ok()?),
            _ => None,
        }
    }

    /// Whether `test` holds for this value or for one inside it.
    pub(crate) fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match &self.kind {
                Kind::List(items) => items.iter().any(|item| item.any(test)),
                Kind::Object(members) => members.values().any(|member| member.any(test)),
                _ => false,
            }
    }

    pub(crate) fn holds_secret(&self) -> bool {
        self.any(&|node| node.secret)
    }

    /// Whether it is null, or a string or a collection with nothing in it.
    pub(crate) fn is_empty(&self) -> bool {
        match &self.kind {
            Kind::Scalar(value) => value.is_null() || value == "",
            Kind::List(items) => items.iter().all(Self::is_empty),
            Kind::Object(members) => members.values().all(Self::is_empty),
            Kind::Opaque(_) => false,
        }
    }

    /// A scalar as Terraform would convert it to a string, unless it is empty.
    pub(crate) fn text(&self) -> Option<Cow<'_, str>> {
        match &self.kind {
            Kind::Scalar(_) if self.is_empty() => None,
            Kind::Scalar(Value::String(text)) => Some(text.into()),
            Kind::Scalar(other) => Some(other.to_string().into()),
            _ => None,
        }
    }

    /// The plain JSON, or the first part that cannot be read.
    pub(crate) fn to_json(&self) -> Result<Value, &Opaque> {
        match &self.kind {
            Kind::Scalar(value) => Ok(value.clone()),
            Kind::List(items) => items.iter().map(Self::to_json).collect(),
            Kind::Object(members) => {
                members.iter().map(|(key, node)| Ok((key.clone(), node.to_json()?))).collect()
            }
            Kind::Opaque(opaque) => Err(opaque),
        }
    }
}

impl From<Kind> for Node {
    fn from(kind: Kind) -> Self {
        Self { kind, secret: false, is_map: false }
    }
}

impl From<Value> for Node {
    fn from(value: Value) -> Self {
        match value {
            Value::Array(items) => Kind::List(items.into_iter().map(Self::from).collect()),
            Value::Object(members) => {
                Kind::Object(members.into_iter().map(|(key, item)| (key, item.into())).collect())
            }
            scalar => Kind::Scalar(scalar),
        }
        .into()
    }
}
