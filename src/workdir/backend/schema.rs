//! A block's values as `init` records them, and as a report may show them.
//!
//! Types and secrecy come from the backend's descriptor. An attribute that has no type there is
//! taken for a secret, and gets its type from the record.

use serde_json::{Map, Value as Json};

use crate::config::{EvalError, Type, Value};
use crate::store::{Attribute, AttributeType, Secrecy, attributes_of};

pub(super) type AttributeValues = Map<String, Json>;

pub(super) const MASK: &str = "(hidden)";

#[derive(Clone, Copy, Default)]
pub(super) struct Schema(&'static [Attribute]);

impl Schema {
    pub(super) fn of(backend: &str) -> Self {
        Self(attributes_of(backend))
    }

    fn attribute(self, path: &str) -> Option<&'static Attribute> {
        self.0.iter().find(|it| it.name == path && it.of_type != AttributeType::Unknown)
    }

    pub(super) fn type_of(self, path: &str, recorded: Option<&Json>) -> AttributeType {
        match (self.attribute(path), recorded) {
            (Some(attribute), _) => attribute.of_type,
            (None, Some(Json::String(_))) => AttributeType::Text,
            (None, Some(Json::Bool(_))) => AttributeType::Flag,
            (None, Some(Json::Number(_))) => AttributeType::Number,
            _ => AttributeType::Unknown,
        }
    }

    /// The value as the record would hold it.
    pub(super) fn convert(
        self,
        path: &str,
        value: &Value,
        recorded: Option<&Json>,
    ) -> Result<Json, EvalError> {
        let text = || Box::new(Type::String);
        let wanted = match (self.type_of(path, recorded), value) {
            (_, Value::Null) => Type::Any,
            (AttributeType::Text, _) => Type::String,
            (AttributeType::Flag, _) => Type::Bool,
            (AttributeType::Number, _) => Type::Number,
            (AttributeType::Set, _) => Type::Set(text()),
            (AttributeType::List, _) => Type::List(text()),
            (AttributeType::Map, _) => Type::Map(text()),
            (AttributeType::Unknown, _) if recorded.is_some_and(is_typed) => {
                let mut typed = recorded.cloned().unwrap_or_default();
                typed["value"] = value.to_json();
                return Ok(typed);
            }
            // The record does not say whether an array is a set, which it keeps sorted.
            (AttributeType::Unknown, Value::List(_)) => {
                let set = Type::Set(text()).convert(value);
                let is_set = set.is_ok_and(|set| Some(&set.to_json()) == recorded);
                if is_set { Type::Set(text()) } else { Type::Any }
            }
            // Older backends keep a nested block as a list of one.
            (AttributeType::Unknown, Value::Map(_)) if recorded.is_some_and(Json::is_array) => {
                let first = recorded.and_then(|list| list.get(0)).filter(|it| it.is_object());
                return Ok(Json::Array(vec![self.convert(path, value, first)?]));
            }
            (of_type @ AttributeType::Object, _)
            | (of_type @ AttributeType::Unknown, Value::Map(_)) => {
                let known = recorded.and_then(Json::as_object);
                let mut object = Map::new();
                for (name, member) in value.members()? {
                    let recorded = known.and_then(|known| known.get(name));
                    // The tools drop what a nested object has too much.
                    if of_type == AttributeType::Unknown || known.is_none() || recorded.is_some() {
                        let member = self.convert(&format!("{path}.{name}"), member, recorded)?;
                        object.insert(name.clone(), member);
                    }
                }
                return Ok(object.into());
            }
            (AttributeType::Unknown, _) => Type::Any,
        };
        Ok(wanted.convert(value)?.to_json())
    }

    /// The value with all that may be secret masked.
    pub(super) fn masked(self, path: &str, value: &Json) -> Json {
        if value.is_null() {
            return Json::Null;
        }
        let Some(attribute) = self.attribute(path) else { return MASK.into() };
        match (attribute.of_type, attribute.secrecy, value) {
            (AttributeType::Object, _, Json::Object(members)) => {
                let inner = |name, member| self.masked(&format!("{path}.{name}"), member);
                members.iter().map(|(name, member)| (name.clone(), inner(name, member))).collect()
            }
            (AttributeType::Object, ..) => MASK.into(),
            (_, Secrecy::Open, _) => value.clone(),
            (_, Secrecy::Url | Secrecy::SecretUrl, Json::String(url)) => masked_url(url).into(),
            _ => MASK.into(),
        }
    }
}

/// An attribute of any type, such as the `tags` of Terraform's `cloud`, is recorded with its type.
fn is_typed(recorded: &Json) -> bool {
    let has = |name| recorded.get(name).is_some();
    recorded.as_object().is_some_and(|members| members.len() == 2) && has("value") && has("type")
}

/// This goes by the text alone, since a URL with a raw password in it may parse as another URL.
fn masked_url(url: &str) -> String {
    let (scheme, rest) = url.split_at(
        ["http://", "https://"].iter().find(|it| url.starts_with(*it)).map_or(0, |it| it.len()),
    );
    let (shown, hidden) = rest.split_at(rest.find(['?', '#']).unwrap_or(rest.len()));
    let tail = hidden.get(..1).map(|mark| format!("{mark}{MASK}")).unwrap_or_default();
    match shown.rsplit_once('@') {
        _ if hidden.contains('@') => MASK.to_owned(),
        Some((_, place)) => format!("{scheme}{MASK}@{place}{tail}"),
        None => format!("{scheme}{shown}{tail}"),
    }
}

/// Without the members that are null, at any depth: unset and null are the same.
pub(super) fn without_nulls(settings: &AttributeValues) -> AttributeValues {
    fn pruned(value: &Json) -> Json {
        match value {
            Json::Object(members) => without_nulls(members).into(),
            Json::Array(items) => items.iter().map(pruned).collect(),
            scalar => scalar.clone(),
        }
    }
    let set = settings.iter().filter(|(_, value)| !value.is_null());
    set.map(|(name, value)| (name.clone(), pruned(value))).collect()
}
