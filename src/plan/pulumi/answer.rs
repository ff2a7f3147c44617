//! Takes from a Terraform binary's answer only what its steps changed.
//!
//! A binary also fits its answer to its schema: it adds a null for each missing attribute, sorts
//! sets, and drops what it does not know. Pulumi's outputs hold properties that only the Pulumi
//! provider knows, so none of that may reach them.

use serde_json::{Map, Value};

use crate::engine::catalogue::Type;
use crate::engine::{Kind, Node};

/// `given` with the changes that `answer` makes to it. Both are of the type `of`.
pub(super) fn reconcile(given: &Node, answer: Node, of: Option<&Type>) -> Node {
    if essence(given, of) == essence(&answer, of) {
        return given.clone();
    }
    let child = |key: &str| of.and_then(|of| of.child(key));
    match (&given.kind, answer.kind, of) {
        (Kind::Object(old), Kind::Object(new), Some(Type::Object(_)) | None) => {
            let (mut members, null) = (old.clone(), Node::null());
            for (name, member) in new {
                let member = reconcile(old.get(&name).unwrap_or(&null), member, child(&name));
                if old.contains_key(&name) || !member.is_null() {
                    members.insert(name, member);
                }
            }
            Kind::Object(members).into()
        }
        // The items of a larger set have no places by which to pair them.
        (Kind::List(old), Kind::List(new), _)
            if old.len() == new.len() && (old.len() == 1 || matches!(of, Some(Type::List(_)))) =>
        {
            let items = old.iter().zip(new).map(|(old, new)| reconcile(old, new, child("0")));
            Kind::List(items.collect()).into()
        }
        (_, kind, _) => kind.into(),
    }
}

/// What the binary can tell of a value. Null also stands for an empty collection.
fn essence(node: &Node, of: Option<&Type>) -> Value {
    let child = |key: &str| of.and_then(|of| of.child(key));
    match &node.kind {
        // Pulumi's numbers are doubles, however they are spelt.
        Kind::Scalar(Value::Number(number)) => number.as_f64().into(),
        Kind::Scalar(other) => other.clone(),
        Kind::Opaque(opaque) => opaque.stored.clone(),
        Kind::List(items) if items.is_empty() => Value::Null,
        Kind::List(items) => {
            let mut items: Vec<_> = items.iter().map(|item| essence(item, child("0"))).collect();
            if matches!(of, Some(Type::Set(_))) {
                items.sort_by_cached_key(Value::to_string);
            }
            items.into()
        }
        Kind::Object(members) => {
            let is_block = matches!(of, Some(Type::Object(_)));
            let known = members.iter().filter(|(name, _)| !is_block || child(name).is_some());
            let mut set: Map<_, _> =
                known.map(|(name, it)| (name.clone(), essence(it, child(name)))).collect();
            set.retain(|_, value| !value.is_null());
            set.sort_keys();
            if set.is_empty() { Value::Null } else { set.into() }
        }
    }
}
