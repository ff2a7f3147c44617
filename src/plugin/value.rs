//! From a provider's msgpack to the JSON that a state holds.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::fmt::Write;

use rmpv::Value as Packed;
use serde_json::{Map, Value, json};

use super::schema::from_cty;
use crate::engine::catalogue::{Schema, Type, join};

/// With the levels around an instance's attributes, this stays within what a state may have.
const MAX_LEVELS: usize = 190;

/// `None` if the value is not of that type, or holds an unknown or infinite one.
pub(super) fn decode(mut msgpack: &[u8], of: &Type) -> Option<Value> {
    // rmpv counts each level twice.
    let packed = rmpv::decode::read_value_with_max_depth(&mut msgpack, 2 * MAX_LEVELS).ok()?;
    if msgpack.is_empty() { convert(packed, of) } else { None }
}

/// `json` without the attributes that its type lacks.
pub(super) fn without_removed(json: &Value, of: &Type) -> Value {
    match (json, of) {
        (Value::Object(members), Type::Object(_) | Type::Map(_)) => {
            let kept = members
                .iter()
                .filter_map(|(key, it)| Some((key, without_removed(it, of.child(key)?))));
            kept.collect()
        }
        (Value::Array(items), Type::List(item) | Type::Set(item)) => {
            items.iter().map(|it| without_removed(it, item)).collect()
        }
        _ => json.clone(),
    }
}

/// The paths of the attributes that [`without_removed`] drops. `path` is that of `json`.
pub(super) fn removed_in(json: &Value, of: &Type, path: &str) -> BTreeSet<String> {
    match (json, of) {
        (Value::Object(members), Type::Object(types)) => {
            let inside = |(name, member): (&String, &Value)| match types.get(name) {
                Some(of) => removed_in(member, of, &join(path, name)),
                None => [join(path, name)].into(),
            };
            members.iter().flat_map(inside).collect()
        }
        (Value::Object(entries), Type::Map(of)) => {
            entries.values().flat_map(|entry| removed_in(entry, of, path)).collect()
        }
        (Value::Array(items), Type::List(of) | Type::Set(of)) => {
            items.iter().flat_map(|item| removed_in(item, of, path)).collect()
        }
        _ => BTreeSet::new(),
    }
}

/// The path of a write-only attribute that has a value, which Terraform refuses to store.
pub(super) fn write_only_in<'s>(json: &Value, schema: &'s Schema) -> Option<&'s str> {
    fn has_value(json: &Value, of: &Type, names: &[&str]) -> bool {
        match (json, of, names) {
            (_, _, []) => !json.is_null(),
            (Value::Object(_), Type::Object(members), [name, rest @ ..]) => {
                members.get(*name).is_some_and(|of| has_value(&json[name], of, rest))
            }
            (Value::Object(entries), Type::Map(of), _) => {
                entries.values().any(|entry| has_value(entry, of, names))
            }
            (Value::Array(items), Type::List(of) | Type::Set(of), _) => {
                items.iter().any(|item| has_value(item, of, names))
            }
            _ => false,
        }
    }
    let mut paths = schema.write_only.iter().map(String::as_str);
    paths.find(|path| has_value(json, &schema.root, &path.split('.').collect::<Vec<_>>()))
}

fn convert(packed: Packed, of: &Type) -> Option<Value> {
    Some(match (packed, of) {
        (Packed::Nil, _) => Value::Null,
        (Packed::Boolean(flag), Type::Bool) => flag.into(),
        (Packed::String(text), Type::String) => text.into_str()?.into(),
        (Packed::String(digits), Type::Number) => number(digits.as_str()?)?,
        (Packed::Integer(whole), Type::Number) => number(&whole.to_string())?,
        // Like Terraform, this writes no exponent.
        (Packed::F64(float), Type::Number) => number(&float.to_string())?,
        (Packed::F32(float), Type::Number) => number(&f64::from(float).to_string())?,
        (Packed::Array(pair), Type::Dynamic) => {
            let [cty, value] = <[Packed; 2]>::try_from(pair).ok()?;
            let cty: Value = serde_json::from_slice(cty.as_slice()?).ok()?;
            json!({"value": convert(value, &from_cty(&cty)?)?, "type": cty})
        }
        (Packed::Array(items), Type::List(item)) => list(items, item)?.into(),
        (Packed::Array(items), Type::Set(item)) => sorted(list(items, item)?, item).into(),
        (Packed::Array(items), Type::Tuple(types)) if items.len() == types.len() => {
            let items = items.into_iter().zip(types).map(|(item, of)| convert(item, of));
            items.collect::<Option<Vec<_>>>()?.into()
        }
        (Packed::Map(entries), Type::Map(_) | Type::Object(_)) => {
            let mut members = Map::new();
            // An attribute that is left out, or a key that comes twice, would be a value lost.
            if matches!(of, Type::Object(types) if types.len() != entries.len()) {
                return None;
            }
            for (key, value) in entries {
                let key = key.as_str()?;
                if members.insert(key.to_owned(), convert(value, of.child(key)?)?).is_some() {
                    return None;
                }
            }
            members.sort_keys();
            members.into()
        }
        _ => return None,
    })
}

fn number(digits: &str) -> Option<Value> {
    digits.parse().ok().map(Value::Number)
}

fn list(items: Vec<Packed>, of: &Type) -> Option<Vec<Value>> {
    items.into_iter().map(|item| convert(item, of)).collect()
}

/// A set's members in the order in which Terraform stores them: nulls last, scalars by value, and
/// the rest by their [`describe`]d text.
fn sorted(mut items: Vec<Value>, of: &Type) -> Vec<Value> {
    match of {
        Type::String | Type::Number | Type::Bool => items.sort_by(|a, b| match (a, b) {
            (Value::String(a), Value::String(b)) => a.cmp(b),
            (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
            (Value::Number(a), Value::Number(b)) => {
                a.as_f64().partial_cmp(&b.as_f64()).unwrap_or(Ordering::Equal)
            }
            _ => a.is_null().cmp(&b.is_null()),
        }),
        _ => items.sort_by_cached_key(|item| {
            let mut text = String::new();
            describe(item, Some(of), &mut text);
            text
        }),
    }
    items.dedup();
    items
}

/// The text from which cty hashes a value.
fn describe(value: &Value, of: Option<&Type>, text: &mut String) {
    let mut each = |ends: [char; 2], items: &mut dyn Iterator<Item = (String, &Value)>| {
        text.push(ends[0]);
        for (key, item) in items {
            if ends[0] == '{' {
                write!(text, "{}:", Value::from(key.as_str())).ok();
            }
            describe(item, of.and_then(|of| of.child(&key)), text);
            text.push(';');
        }
        text.push(ends[1]);
    };
    match (value, of) {
        (Value::Object(_), Some(Type::Dynamic)) => {
            describe(&value["value"], from_cty(&value["type"]).as_ref(), text);
        }
        (Value::Object(members), _) => {
            let ends = if matches!(of, Some(Type::Map(_))) { ['{', '}'] } else { ['<', '>'] };
            each(ends, &mut members.iter().map(|(key, member)| (key.clone(), member)));
        }
        (Value::Array(items), _) => {
            let ends = if matches!(of, Some(Type::Tuple(_))) { ['<', '>'] } else { ['[', ']'] };
            each(ends, &mut items.iter().enumerate().map(|(at, item)| (at.to_string(), item)));
        }
        (Value::Null, _) => text.push('~'),
        (Value::Bool(flag), _) => text.push(if *flag { 'T' } else { 'F' }),
        (Value::Number(_) | Value::String(_), _) => *text += &value.to_string(),
    }
}
