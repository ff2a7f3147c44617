//! Runs a step that is a function from one serde type to another.
//!
//! The step sees only the attributes that its old type names. All others stay where they are, or
//! the step fails: none is dropped unseen.

use std::collections::HashSet;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use serde_path_to_error::Segment;

use super::attributes::Attributes;
use super::catalogue::join;
use super::error::StepError;
use super::node::{Kind, Members, Node};
use super::outline::{Block, Outline};

pub(super) fn run<Old: DeserializeOwned, New: Serialize>(
    state: &mut Attributes,
    (old, new): (&Block, &Block),
    convert: impl FnOnce(Old) -> Result<New, StepError>,
) -> Result<(), StepError> {
    old.keys().chain(new.keys()).for_each(|name| state.parse_member(name));
    let given = named_part(state, &state.root, old, "")?;
    let converted = convert(serde_path_to_error::deserialize(given).map_err(misfit)?)?;
    let Ok(Value::Object(converted)) = serde_json::to_value(converted) else {
        return Err(StepError::failed("its new type does not serialise to a JSON object"));
    };

    let before = state.root.holds_secret().then(|| state.clone());
    if let Kind::Object(members) = &mut state.root.kind {
        merge_block(members, converted, (old, new), "")?;
    }
    if let Some(before) = before {
        state.carry_secrecy(before, state.has_read_a_secret());
    }
    Ok(())
}

/// What `block` names of an object. A null is left out, so that serde's defaults apply.
fn named_part(
    state: &Attributes,
    object: &Node,
    block: &Block,
    path: &str,
) -> Result<Value, StepError> {
    let mut part = Map::new();
    for (name, named) in block {
        if let Some(member) = object.child(name).filter(|member| !member.is_null()) {
            part.insert(name.clone(), read(state, member, &named.outline, &join(path, name))?);
        }
    }
    Ok(part.into())
}

fn read(state: &Attributes, node: &Node, of: &Outline, path: &str) -> Result<Value, StepError> {
    state.note_read(node.secret);
    match (&node.kind, of) {
        (Kind::Object(_), Outline::Block(block)) => named_part(state, node, block, path),
        (Kind::List(items), Outline::List(item) | Outline::Single(item)) => {
            items.iter().map(|each| read(state, each, item, path)).collect()
        }
        (Kind::Object(entries), Outline::Map(item)) => entries
            .iter()
            .map(|(key, it)| Ok((key.clone(), read(state, it, item, path)?)))
            .collect(),
        _ => {
            state.note_read(node.holds_secret());
            node.to_json().map_err(|opaque| StepError::opaque(path.to_owned(), opaque.sealed))
        }
    }
}

/// serde's message may quote the value, so only the place is passed on.
fn misfit(error: serde_path_to_error::Error<serde_json::Error>) -> StepError {
    let keys = error.path().iter().filter_map(|segment| match segment {
        Segment::Seq { index } => Some(index.to_string()),
        Segment::Map { key } => Some(key.clone()),
        _ => None,
    });
    let path = keys.collect::<Vec<_>>().join(".");
    let message = error.inner().to_string();
    match message.strip_prefix("missing field `").and_then(|rest| rest.strip_suffix('`')) {
        Some(name) => StepError::unexpected(join(&path, name), "set, as the old type requires"),
        None => StepError::unexpected(path, "what the step's old type expects"),
    }
}

fn merge_block(
    stored: &mut Members,
    converted: Map<String, Value>,
    (old, new): (&Block, &Block),
    path: &str,
) -> Result<(), StepError> {
    for (name, named) in old.iter().filter(|(name, _)| !converted.contains_key(*name)) {
        if let Some(gone) = stored.shift_remove(name) {
            require_all_named(&gone, &named.outline, &join(path, name))?;
        }
    }
    for (name, value) in converted {
        let path = join(path, &name);
        let new_outline = new.get(&name).map_or(&Outline::Any, |named| &named.outline);
        match (stored.get_mut(&name).filter(|node| !node.is_null()), old.get(&name)) {
            (None, _) => drop(stored.insert(name, value.into())),
            (Some(node), Some(named)) => merge(node, value, (&named.outline, new_outline), &path)?,
            (Some(node), None) if node.is_empty() && !value.is_null() => *node = value.into(),
            (Some(node), None) if value.is_null() || node.to_json().is_ok_and(|it| it == value) => {
            }
            (Some(_), None) => return Err(StepError::Occupied { path }),
        }
    }
    Ok(())
}

fn merge(
    stored: &mut Node,
    converted: Value,
    (old, new): (&Outline, &Outline),
    path: &str,
) -> Result<(), StepError> {
    use Outline::{List, Map, Single};
    match (&mut stored.kind, converted, old, new) {
        (Kind::Object(members), Value::Object(value), Outline::Block(old), Outline::Block(new)) => {
            merge_block(members, value, (old, new), path)
        }
        (
            Kind::List(items),
            Value::Array(values),
            List(old) | Single(old),
            List(new) | Single(new),
        ) if items.len() == values.len() && !is_reordered(items, &values, old, new) => {
            let mut pairs = items.iter_mut().zip(values);
            pairs.try_for_each(|(item, value)| merge(item, value, (old, new), path))
        }
        (Kind::Object(entries), Value::Object(values), Map(old), Map(new)) => {
            for (_, gone) in entries.iter().filter(|(key, _)| !values.contains_key(*key)) {
                require_all_named(gone, old, path)?;
            }
            entries.retain(|key, _| values.contains_key(key));
            values.into_iter().try_for_each(|(key, value)| {
                merge(entries.entry(key).or_insert_with(Node::null), value, (old, new), path)
            })
        }
        // A number that only went through an `f64` keeps its digits.
        (Kind::Scalar(Value::Number(kept)), Value::Number(number), ..)
            if number.is_f64() && kept.as_f64() == number.as_f64() =>
        {
            Ok(())
        }
        (_, converted, ..) => {
            require_all_named(stored, old, path)?;
            *stored = converted.into();
            Ok(())
        }
    }
}

/// Whether a block of the list has taken another's place, by the scalars that both types name.
fn is_reordered(items: &[Node], converted: &[Value], old: &Outline, new: &Outline) -> bool {
    let (Outline::Block(old), Outline::Block(new)) = (old, new) else { return false };
    let shared = || old.keys().filter(|name| new.contains_key(*name));
    let key = |item: &Node| -> Vec<Option<String>> {
        shared().map(|name| Some(item.child(name)?.text()?.into_owned())).collect()
    };
    let keys: Vec<_> = items.iter().map(key).collect();
    let all: HashSet<_> = keys.iter().collect();
    converted.iter().zip(&keys).any(|(value, own)| {
        let now = key(&value.clone().into());
        now != *own && all.contains(&now)
    })
}

/// Fails if a value that is about to be replaced holds one that the step has not seen.
fn require_all_named(node: &Node, of: &Outline, path: &str) -> Result<(), StepError> {
    match (&node.kind, of) {
        (Kind::Object(members), Outline::Block(block)) => {
            members.iter().try_for_each(|(name, member)| match block.get(name) {
                Some(named) => require_all_named(member, &named.outline, &join(path, name)),
                None if member.is_empty() => Ok(()),
                None => Err(StepError::unexpected(
                    join(path, name),
                    "named by the old type, though the step moves or drops its block",
                )),
            })
        }
        (Kind::Object(entries), Outline::Map(item)) => {
            entries.values().try_for_each(|entry| require_all_named(entry, item, path))
        }
        (Kind::List(items), Outline::List(item) | Outline::Single(item)) => {
            items.iter().try_for_each(|each| require_all_named(each, item, path))
        }
        _ => Ok(()),
    }
}
