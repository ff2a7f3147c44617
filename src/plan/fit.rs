//! Does to attributes what decoding them by a release's schema would: drops those that it lacks.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::engine::catalogue::join;
use crate::engine::release_schema::{BodyId, ReleaseSchema, ValueType};
use crate::engine::{Kind, Node};

#[derive(Default)]
pub(super) struct Dropped {
    pub(super) any: bool,
    /// The paths, without indexes and map keys, of those that were not empty.
    pub(super) with_values: BTreeSet<String>,
}

/// The error is the path of a value that is not of its type.
pub(super) fn fit(root: &mut Node, of: BodyId, schema: &ReleaseSchema) -> Result<Dropped, String> {
    let mut fitter = Fitter { schema, dropped: Dropped::default() };
    fitter.fit(root, &ValueType::Object(of), "")?;
    Ok(fitter.dropped)
}

struct Fitter<'s> {
    schema: &'s ReleaseSchema,
    dropped: Dropped,
}

impl Fitter<'_> {
    fn fit(&mut self, node: &mut Node, of: &ValueType, path: &str) -> Result<(), String> {
        match (&mut node.kind, of) {
            (Kind::Scalar(Value::Null) | Kind::Opaque(_), _)
            | (_, ValueType::Dynamic)
            | (Kind::Scalar(_), ValueType::String)
            | (Kind::Scalar(Value::Number(_)), ValueType::Number)
            | (Kind::Scalar(Value::Bool(_)), ValueType::Bool) => Ok(()),
            (Kind::Scalar(Value::String(text)), _) if of.accepts_text(text) => Ok(()),
            (Kind::List(items), ValueType::List(item) | ValueType::Set(item)) => {
                items.iter_mut().try_for_each(|it| self.fit(it, item, path))
            }
            (Kind::Object(members), ValueType::Map(item)) => {
                members.values_mut().try_for_each(|it| self.fit(it, item, path))
            }
            (Kind::Object(members), ValueType::Object(body)) => {
                let body = self.schema.body(*body);
                for (name, member) in members.iter_mut() {
                    match body.get(name) {
                        Some(known) => self.fit(member, &known.of, &join(path, name))?,
                        None => self.note_dropped(member, join(path, name)),
                    }
                }
                members.retain(|name, _| body.contains_key(name));
                Ok(())
            }
            _ => Err(path.to_owned()),
        }
    }

    fn note_dropped(&mut self, node: &Node, path: String) {
        self.dropped.any = true;
        if !node.is_empty() {
            self.dropped.with_values.insert(path);
        }
    }
}
