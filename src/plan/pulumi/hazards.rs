//! What the bridge does to outputs that have no delta: it fits them to the new schema before any
//! step sees them, which drops some properties and converts others.

use std::mem::discriminant;

use serde_json::Value;

use super::bridged::BridgedResource;
use crate::engine::Fields;
use crate::engine::catalogue::{Type, join};
use crate::plan::draft::Draft;
use crate::plan::finding::Finding;
use crate::state::StateError;
use crate::state::pulumi::secrets::is_secret;

/// Warns of what the steps up to the version `to` will not get as it is stored.
pub(super) fn warn(
    draft: &mut Draft,
    bridged: &BridgedResource<'_, '_>,
    to: u64,
) -> Result<(), StateError> {
    let (urn, from) = (&bridged.resource.urn, bridged.stored.version());
    let is_built_in = bridged.chain().is_some_and(|chain| chain.route(from, to).is_ok());
    let chain = bridged.chain().into_iter();
    let mut dropped: Vec<String> =
        chain.flat_map(|chain| chain.removed(from, to)).map(|(_, it)| it.name.clone()).collect();
    let is_declared = is_built_in || !dropped.is_empty();
    if !is_declared {
        dropped = lacking_in_schema(bridged, to);
    }
    dropped.retain(|property| bridged.outputs.exact(property).is_some_and(|it| !it.is_null()));
    if !dropped.is_empty() {
        let properties = &dropped;
        let finding = if is_declared {
            Finding::BridgeDropsInput { properties }
        } else {
            Finding::BridgeMayDropInput { properties }
        };
        draft.note(urn, &finding);
    }

    let converted = converted(bridged, to)?;
    if !converted.is_empty() {
        draft.note(urn, &Finding::BridgeConvertsInput { properties: &converted, is_built_in });
    }
    Ok(())
}

/// The properties that the schema at `to` no longer has. None, if that schema is not known.
fn lacking_in_schema(bridged: &BridgedResource<'_, '_>, to: u64) -> Vec<String> {
    let (entry, from) = (bridged.entry, bridged.stored.version());
    let Some(new) = entry.schemas.get(&to).map(|schema| entry.pulumi_fields_of(schema)) else {
        return Vec::new();
    };
    if entry.versions.len() > 1 {
        let removed = entry.pulumi_fields(from).into_iter().filter(|(it, _)| !new.contains_key(it));
        return removed.map(|(_, field)| field.name).collect();
    }
    // A catalogue of one release has no old schema, so only the outputs tell what there was.
    let is_known = |name: &str| {
        name == "id" || name.starts_with("__") || new.values().any(|field| field.name == name)
    };
    let names = bridged.outputs.members.iter().map(|member| member.name.to_string());
    names.filter(|name| !is_known(name)).collect()
}

/// The paths of the properties that hold a value, and have another type at `to`.
fn converted(bridged: &BridgedResource<'_, '_>, to: u64) -> Result<Vec<String>, StateError> {
    let (entry, from) = (bridged.entry, bridged.stored.version());
    let Some((old, new)) = entry.schemas.get(&from).zip(entry.schemas.get(&to)) else {
        return Ok(Vec::new());
    };
    let mut converted = Vec::new();
    for path in retyped(&old.root, &new.root, &entry.pulumi_fields_of(old), "") {
        let names: Vec<&str> = path.split('.').collect();
        if let Some(property) = bridged.outputs.exact(names[0])
            && has_value(&property.value()?, &names[1..])
        {
            converted.push(path);
        }
    }
    Ok(converted)
}

/// Wrapping in a list is no change of type here: the bridge adds and removes that itself.
fn retyped(old: &Type, new: &Type, fields: &Fields, path: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for (name, field) in fields {
        let Some((old, new)) = old.child(name).zip(new.child(name)) else { continue };
        let (old, new, path) = (old.innermost(), new.innermost(), join(path, &field.name));
        if discriminant(old) != discriminant(new) {
            paths.push(path);
        } else if let Some(inner) = field.layout.fields() {
            paths.extend(retyped(old, new, inner, &path));
        }
    }
    paths
}

fn has_value(value: &Value, names: &[&str]) -> bool {
    match (value, names) {
        (Value::Array(items), _) => items.iter().any(|item| has_value(item, names)),
        (_, [name, rest @ ..]) if !is_secret(value) => has_value(&value[name], rest),
        _ => !value.is_null(),
    }
}
