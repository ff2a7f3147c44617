//! Reads outputs through `__pulumi_raw_state_delta`, which gives Terraform's JSON with no schema.

use std::collections::HashSet;

use serde_json::Value;

use super::meta;
use super::names::unreadable;
use crate::engine::{Kind, Layout, Members, Node, Scalar, convert, snake_case};

/// The key under which the bridge keeps what turns outputs back into Terraform's JSON.
pub(crate) const KEY: &str = "__pulumi_raw_state_delta";

/// Why a delta gives no attributes.
#[derive(Debug, thiserror::Error)]
pub(crate) enum DeltaError {
    /// The outputs were edited after it was written.
    #[error("`{}` does not fit the outputs; remove it", KEY)]
    Stale,
    /// Part of it is a sealed secret.
    #[error("`{}` is a sealed secret", KEY)]
    Sealed,
}

/// One attribute of the resource, and the property that it came from.
pub(super) struct Recovered {
    pub(super) attribute: String,
    pub(super) property: String,
    pub(super) value: Node,
}

/// Whether the delta holds values of its own, which the outputs lack.
pub(crate) fn holds_values(delta: &Node) -> bool {
    delta.any(&|node| node.child("replace").is_some_and(|replace| replace.child("raw").is_some()))
}

pub(super) fn recover_resource(
    outputs: &Members,
    delta: &Node,
) -> Result<Vec<Recovered>, DeltaError> {
    if delta.any(&|node| matches!(node.kind, Kind::Opaque(_))) {
        return Err(DeltaError::Sealed);
    }
    if let Some(object) = delta.child("obj") {
        return recover_object(outputs, object);
    }
    let raw = delta.child("replace").and_then(|replace| replace.child("raw")?.members());
    let attributes = raw.ok_or(DeltaError::Stale)?.iter().map(|(attribute, value)| Recovered {
        attribute: attribute.clone(),
        property: String::new(),
        value: value.clone(),
    });
    Ok(attributes.collect())
}

fn recover_object(properties: &Members, delta: &Node) -> Result<Vec<Recovered>, DeltaError> {
    let (inner, renamed) = (delta.child("ps"), delta.child("renamed"));
    let mut ignored = HashSet::from([meta::KEY, KEY, "__defaults"]);
    if let Some(Node { kind: Kind::List(names), .. }) = delta.child("ignored") {
        ignored.extend(names.iter().filter_map(Node::as_str));
    }
    let null = Node::null();
    // Nulls are often dropped from outputs, while the delta still says what they stand for.
    let described = inner.and_then(Node::members).into_iter().flat_map(Members::keys);
    let absent = described.filter(|key| !properties.contains_key(*key)).map(|key| (key, &null));
    let present = properties.iter().filter(|(key, _)| !ignored.contains(key.as_str()));
    let recovered = present.chain(absent).map(|(property, value)| {
        let name = renamed.and_then(|renamed| renamed.child(property)?.as_str());
        Ok(Recovered {
            attribute: name.map_or_else(|| snake_case(property), str::to_owned),
            property: property.clone(),
            value: recover(value, inner.and_then(|inner| inner.child(property)))?,
        })
    });
    recovered.collect()
}

fn recover(node: &Node, delta: Option<&Node>) -> Result<Node, DeltaError> {
    let (kind, detail) = match delta.and_then(Node::members).and_then(Members::first) {
        Some((kind, detail)) => (kind.as_str(), Some(detail)),
        None => ("", None),
    };
    let part = |name: &str| detail.and_then(|detail| detail.child(name));
    let element = |key: &str| part("el").and_then(|elements| elements.child(key));
    let recovered = match (kind, &node.kind) {
        ("replace", _) => part("raw").ok_or(DeltaError::Stale)?.kind.clone(),
        ("" | "asset", Kind::Opaque(_)) | ("", Kind::Scalar(_)) => node.kind.clone(),
        (_, Kind::Opaque(opaque)) => {
            let mut opaque = opaque.clone();
            opaque.layout = Some(Layout::Unknown);
            Kind::Opaque(opaque)
        }
        ("asset", _) => return Ok(unreadable(node)),
        ("plu", Kind::Scalar(Value::Null)) => Kind::List(Vec::new()),
        ("plu", _) => Kind::List(vec![recover(node, part("i"))?]),
        ("num", Kind::Scalar(digits @ Value::String(_))) => {
            Kind::Scalar(convert(digits, Scalar::Number).map_err(|_| DeltaError::Stale)?)
        }
        ("" | "arr", Kind::List(items)) => {
            let mut indexes =
                part("el").and_then(Node::members).into_iter().flat_map(Members::keys);
            if indexes.any(|index| node.child(index).is_none()) {
                return Err(DeltaError::Stale);
            }
            let items =
                items.iter().enumerate().map(|(i, item)| recover(item, element(&i.to_string())));
            Kind::List(items.collect::<Result<_, _>>()?)
        }
        ("map", Kind::Object(entries)) => {
            let entries = entries.iter().map(|(k, v)| Ok((k.clone(), recover(v, element(k))?)));
            Kind::Object(entries.collect::<Result<_, _>>()?)
        }
        ("obj", Kind::Object(properties)) => {
            let members = recover_object(properties, detail.ok_or(DeltaError::Stale)?)?;
            Kind::Object(members.into_iter().map(|it| (it.attribute, it.value)).collect())
        }
        _ => return Err(DeltaError::Stale),
    };
    // A value from the delta is as secret as the property that it stands for.
    let secret = if kind == "replace" { node.holds_secret() } else { node.secret };
    Ok(Node::from(recovered).secret_if(secret))
}
