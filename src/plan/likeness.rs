//! Whether a release's schemas show that one of its types can take over the instances of another.

use crate::engine::catalogue::join;
use crate::engine::release_schema::{BodyId, Member, ReleaseSchema, Role, ValueType};

/// Why the new type cannot. Each has the path of an attribute.
pub(crate) enum Difference {
    Lacks(String),
    HasAsOtherType(String),
    /// The old one does not, so an instance may have no value for it.
    Requires(String),
    /// Types whose blocks differ have turned out to stand for different objects.
    AddsToBlock(String),
}

/// `old` and `new` are the bodies of the two types. The new one may only add optional attributes.
pub(crate) fn compare_types(
    schema: &ReleaseSchema,
    old: BodyId,
    new: BodyId,
) -> Result<(), Difference> {
    compare_bodies(schema, old, new, "")
}

fn compare_bodies(
    schema: &ReleaseSchema,
    old: BodyId,
    new: BodyId,
    outer: &str,
) -> Result<(), Difference> {
    if old == new {
        return Ok(());
    }
    let (old, new) = (schema.body(old), schema.body(new));
    for (name, member) in old {
        let path = join(outer, name);
        let Some(counterpart) = new.get(name) else { return Err(Difference::Lacks(path)) };
        compare_values(schema, &member.of, &counterpart.of, &path)?;
    }
    for (name, member) in new {
        if is_required(member) && !old.get(name).is_some_and(is_required) {
            return Err(Difference::Requires(join(outer, name)));
        }
        if !outer.is_empty() && !old.contains_key(name) {
            return Err(Difference::AddsToBlock(join(outer, name)));
        }
    }
    Ok(())
}

fn compare_values(
    schema: &ReleaseSchema,
    old: &ValueType,
    new: &ValueType,
    path: &str,
) -> Result<(), Difference> {
    use ValueType::{List, Map, Object, Set};
    match (old, new) {
        (Object(old), Object(new)) => compare_bodies(schema, *old, *new, path),
        (List(old), List(new)) | (Set(old), Set(new)) | (Map(old), Map(new)) => {
            compare_values(schema, old, new, path)
        }
        _ if old == new => Ok(()),
        _ => Err(Difference::HasAsOtherType(path.to_owned())),
    }
}

fn is_required(member: &Member) -> bool {
    matches!(member.role, Role::Required | Role::Block { least: 1.., .. })
}
