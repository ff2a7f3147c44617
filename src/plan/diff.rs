//! The attributes that steps changed, masked unless a schema says that they are not sensitive.
//!
//! Old states mark nothing as sensitive, so the absence of a mark proves nothing.

use indexmap::IndexSet;
use serde_json::Value;

use super::report::AttributeChange;
use crate::engine::catalogue::{Schema, Type, join};
use crate::engine::{Kind, Node};

pub(super) fn diff<'s>(
    before: &Node,
    after: &Node,
    schemas: impl Iterator<Item = &'s Schema>,
) -> Vec<AttributeChange> {
    let mut differ = Differ { schemas: schemas.collect(), changes: Vec::new() };
    let types = differ.schemas.iter().map(|schema| &schema.root).collect();
    differ.children(
        Some(before),
        Some(after),
        &TypedPath { path: String::new(), names: String::new(), types },
    );
    differ.changes
}

struct Differ<'e> {
    schemas: Vec<&'e Schema>,
    changes: Vec<AttributeChange>,
}

struct TypedPath<'e> {
    path: String,
    /// The path without indexes and map keys, as the catalogue has it.
    names: String,
    /// Its type in each schema version that knows it.
    types: Vec<&'e Type>,
}

impl Differ<'_> {
    fn children(&mut self, before: Option<&Node>, after: Option<&Node>, at: &TypedPath<'_>) {
        let keys: IndexSet<String> = before.into_iter().chain(after).flat_map(keys).collect();
        let is_block = at.types.iter().any(|of| matches!(of, Type::Object(_)));
        for key in keys {
            let [old, new] =
                [before, after].map(|side| side?.child(&key).filter(|it| !it.is_null()));
            if old != new {
                let names = if is_block { join(&at.names, &key) } else { at.names.clone() };
                let types = at.types.iter().filter_map(|of| of.child(&key)).collect();
                self.value(old, new, &TypedPath { path: join(&at.path, &key), names, types });
            }
        }
    }

    fn value(&mut self, before: Option<&Node>, after: Option<&Node>, at: &TypedPath<'_>) {
        let sides = || before.into_iter().chain(after);
        let masked = at.types.is_empty()
            || at.types.iter().any(|of| matches!(of, Type::Dynamic))
            || self.schemas.iter().any(|schema| schema.sensitive.contains(&at.names))
            || sides().any(|node| node.secret || matches!(node.kind, Kind::Opaque(_)));
        let is_scalar = |node: &Node| matches!(node.kind, Kind::Scalar(_));
        if !masked && !sides().any(is_scalar) {
            return self.children(before, after, at);
        }
        // Where a collection became a scalar, there is no telling what inside it was sensitive.
        let masked = masked || !sides().all(is_scalar);
        let [from, to] = [before, after].map(|side| match side.map(|node| &node.kind) {
            None => Value::Null,
            Some(Kind::Scalar(value)) if !masked => value.clone(),
            Some(_) => "(sensitive)".into(),
        });
        self.changes.push(AttributeChange { path: at.path.clone(), from, to, masked });
    }
}

fn keys(node: &Node) -> Vec<String> {
    match &node.kind {
        Kind::Object(members) => members.keys().cloned().collect(),
        Kind::List(items) => (0..items.len()).map(|index| index.to_string()).collect(),
        _ => Vec::new(),
    }
}
