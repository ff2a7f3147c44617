//! Drops the attributes that a provider release no longer has, as it does after its own steps.
//!
//! Only the release tells which those are: providers also remove attributes without raising a
//! schema version. So a chain, which knows versions alone, cannot do it.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::attributes::Attributes;
use super::catalogue::{Schema, Type, TypeEntry};
use super::node::{Kind, Node};
use super::target::Position;

impl Attributes {
    /// Drops what the release at `position` lacks. Between two recorded releases, that is what
    /// both lack. Where the catalogue has no schema to go by, nothing is dropped.
    pub(crate) fn drop_removed(&mut self, entry: &TypeEntry, position: Position) {
        let mut releases = position.neighbours().filter_map(|release| {
            let schema = entry.schemas.get(&entry.version_in(release)?)?;
            Some(TypeInRelease { release, schema, of: &schema.root })
        });
        let types = Types([releases.next(), releases.next()]);
        if types.is_empty() {
            return;
        }
        // What has nothing to drop stays text, which is far quicker to write.
        let mut path = String::new();
        if let Some(unparsed) = &self.unparsed {
            let has_removed = |&(name, text): &(&str, &str)| {
                let inner = types.member(name, name);
                path.replace_range(.., name);
                inner.is_empty() || inner.has_blocks() && may_have_removed(text, &mut path, inner)
            };
            let suspects = unparsed.texts().filter(has_removed).map(|(name, _)| name.to_owned());
            suspects.collect::<Vec<_>>().iter().for_each(|name| self.parse_member(name));
        }
        path.clear();
        prune(&mut self.root, &mut path, types);
    }
}

/// The type of one value in each of the releases that have it.
#[derive(Clone, Copy)]
struct Types<'s>([Option<TypeInRelease<'s>>; 2]);

#[derive(Clone, Copy)]
struct TypeInRelease<'s> {
    release: usize,
    schema: &'s Schema,
    of: &'s Type,
}

impl Types<'_> {
    fn is_empty(self) -> bool {
        self.0.iter().all(Option::is_none)
    }

    fn all_are(self, shape: fn(&Type) -> bool) -> bool {
        self.0.iter().flatten().all(|known| shape(known.of))
    }

    fn has_blocks(self) -> bool {
        self.all_are(|of| matches!(of.innermost(), Type::Object(_)))
    }

    /// The attribute `name` of this block, or of the blocks in this collection. `path` is its
    /// whole path.
    fn member(self, name: &str, path: &str) -> Self {
        Self(self.0.map(|known| {
            let TypeInRelease { release, schema, of } = known?;
            let of = of.innermost().child(name)?;
            let is_absent = schema.absent.get(path).is_some_and(|it| it.contains(&release));
            (!is_absent).then_some(TypeInRelease { release, schema, of })
        }))
    }

    /// Any item of this collection.
    fn item(self) -> Self {
        Self(self.0.map(|known| Some(TypeInRelease { of: known?.of.child("")?, ..known? })))
    }
}

/// Leaves alone a value that the releases give different shapes, or that has another itself.
fn prune(node: &mut Node, path: &mut String, types: Types<'_>) {
    match &mut node.kind {
        Kind::Object(members) if types.all_are(|of| matches!(of, Type::Object(_))) => {
            let outer = path.len();
            members.retain(|name, member| {
                extend(path, outer, name);
                let inner = types.member(name, path);
                if !inner.is_empty() {
                    prune(member, path, inner);
                }
                !inner.is_empty()
            });
            path.truncate(outer);
        }
        Kind::Object(entries) if types.all_are(|of| matches!(of, Type::Map(_))) => {
            entries.values_mut().for_each(|entry| prune(entry, path, types.item()));
        }
        Kind::List(items) if types.all_are(|of| matches!(of, Type::List(_) | Type::Set(_))) => {
            items.iter_mut().for_each(|item| prune(item, path, types.item()));
        }
        _ => {}
    }
}

/// Whether [`prune`] may find something to drop in the blocks that `text` holds as JSON.
fn may_have_removed(text: &str, path: &mut String, types: Types<'_>) -> bool {
    if !text.contains('{') {
        return false;
    }
    let Ok(blocks) = serde_json::from_str::<Vec<BTreeMap<&str, &RawValue>>>(text) else {
        return true;
    };
    let outer = path.len();
    blocks.iter().flatten().any(|(name, value)| {
        extend(path, outer, name);
        let inner = types.member(name, path);
        inner.is_empty() || inner.has_blocks() && may_have_removed(value.get(), path, inner)
    })
}

/// Makes `path` that of the member `name` of the block whose own path is its first `outer` bytes.
fn extend(path: &mut String, outer: usize, name: &str) {
    path.truncate(outer);
    path.extend([if outer == 0 { "" } else { "." }, name]);
}
