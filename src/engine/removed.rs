//! Drops the attributes that a provider release no longer has, as it does after its own steps.
//!
//! Only the release tells which those are: providers also remove attributes without raising a
//! schema version. So a chain, which knows versions alone, cannot do it.

use super::attributes::Attributes;
use super::catalogue::{Schema, Type, TypeEntry, join};
use super::node::{Kind, Node};
use super::target::Position;

impl Attributes {
    /// Drops what the release at `position` lacks. Between two recorded releases, that is what
    /// both lack. Where the catalogue has no schema to go by, nothing is dropped.
    pub(crate) fn drop_removed(&mut self, entry: &TypeEntry, position: Position) {
        let releases = position.neighbours().filter_map(|release| {
            let schema = entry.schemas.get(&entry.version_in(release)?)?;
            Some(Place { release, schema, of: &schema.root })
        });
        let places: Vec<Place<'_>> = releases.collect();
        if places.is_empty() {
            return;
        }
        let outline = self.unparsed.iter().flat_map(|unparsed| unparsed.outline());
        let suspects = outline.filter(|(name, has_objects)| {
            *has_objects || places.iter().all(|place| place.member(name, name).is_none())
        });
        for name in suspects.map(|(name, _)| name.to_owned()).collect::<Vec<_>>() {
            self.parse_member(&name);
        }
        prune(&mut self.root, "", &places);
    }
}

/// A place in the attributes, as one release has it.
#[derive(Clone, Copy)]
struct Place<'s> {
    release: usize,
    schema: &'s Schema,
    of: &'s Type,
}

impl Place<'_> {
    /// The attribute `name` of this block, if the release has it. `path` is its whole path.
    fn member(self, name: &str, path: &str) -> Option<Self> {
        let of = self.of.child(name)?;
        let is_absent = self.schema.absent.get(path).is_some_and(|it| it.contains(&self.release));
        (!is_absent).then_some(Self { of, ..self })
    }

    /// Any item of this collection.
    fn item(self) -> Option<Self> {
        match self.of {
            Type::List(of) | Type::Set(of) | Type::Map(of) => Some(Self { of, ..self }),
            _ => None,
        }
    }
}

/// Leaves alone a value that the releases give different shapes, or that has another itself.
fn prune(node: &mut Node, path: &str, places: &[Place<'_>]) {
    let all_are = |shape: fn(&Type) -> bool| places.iter().all(|place| shape(place.of));
    let items = || places.iter().filter_map(|place| place.item()).collect::<Vec<_>>();
    match &mut node.kind {
        Kind::Object(members) if all_are(|of| matches!(of, Type::Object(_))) => {
            members.retain(|name, member| {
                let path = join(path, name);
                let inner: Vec<_> = places.iter().filter_map(|it| it.member(name, &path)).collect();
                if !inner.is_empty() {
                    prune(member, &path, &inner);
                }
                !inner.is_empty()
            });
        }
        Kind::Object(entries) if all_are(|of| matches!(of, Type::Map(_))) => {
            let inner = items();
            entries.values_mut().for_each(|entry| prune(entry, path, &inner));
        }
        Kind::List(list) if all_are(|of| matches!(of, Type::List(_) | Type::Set(_))) => {
            let inner = items();
            list.iter_mut().for_each(|item| prune(item, path, &inner));
        }
        _ => {}
    }
}
