//! Expands flat attributes (`ingress.1278376519.from_port = "443"`) into JSON.
//!
//! Counts (`#`, `%`) give the structure and a schema gives the types. Unless every key finds a
//! place and every count is met, nothing is expanded: the flat form loses nothing.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use crate::engine::catalogue::{Schema, Type, join};
use crate::engine::{Scalar, convert};
use crate::state::error::StateError;
use crate::state::json::{Raw, compact};

pub(crate) type Flat = BTreeMap<String, String>;

/// Keys relative to one value, with their strings. The value's own key is `None`.
type Entries<'a> = Vec<(Option<&'a str>, &'a str)>;

const MAX_DEPTH: usize = 64;

/// Reads `attributes_flat`, in which a null is as good as absent.
pub(crate) fn read(raw: Raw<'_>) -> Result<Flat, StateError> {
    let entries = raw.object()?.map()?.into_iter().filter_map(|(key, value)| match value {
        Value::Null => None,
        Value::String(text) => Some(Ok((key, text))),
        Value::Bool(_) | Value::Number(_) => Some(Ok((key, compact(&value)))),
        _ => Some(Err(raw.malformed("flat attributes hold a list or an object"))),
    });
    entries.collect()
}

/// The attributes as JSON, or `None` if they cannot be expanded without loss.
///
/// A provider gives an unset `timeouts` as null if `steps_follow`, and else as an object of nulls.
pub(crate) fn expand(flat: &Flat, schema: &Schema, steps_follow: bool) -> Option<Value> {
    let entries = flat.iter().map(|(key, text)| (Some(key.as_str()), text.as_str())).collect();
    let mut expander = Expander { partial: &schema.partial, steps_follow, spare_items: flat.len() };
    expander.object(entries, Some(&schema.root), "", 0)
}

struct Expander<'s> {
    partial: &'s BTreeSet<String>,
    steps_follow: bool,
    /// How many more items may be made up for counts that promise blocks with no attribute set.
    spare_items: usize,
}

impl Expander<'_> {
    fn value(
        &mut self,
        mut entries: Entries<'_>,
        of: Option<&Type>,
        path: &str,
        depth: usize,
    ) -> Option<Value> {
        if depth > MAX_DEPTH {
            return None;
        }
        if let [(None, text)] = entries[..] {
            return scalar(text, of);
        }
        let (items, keys) = (take_count(&mut entries, "#")?, take_count(&mut entries, "%")?);
        match (of, items, keys) {
            (Some(Type::Object(_)), ..) => self.object(entries, of, path, depth),
            (Some(Type::Map(item)), ..) => map(entries, Some(item)),
            (_, Some(count), None) => {
                let item = of.and_then(|of| of.child("0"));
                self.list(entries, count, item, path, depth)
            }
            (_, None, Some(_)) => map(entries, None),
            // Only an item of a list is a block without being declared or counted.
            _ => None,
        }
    }

    fn object(
        &mut self,
        entries: Entries<'_>,
        of: Option<&Type>,
        path: &str,
        depth: usize,
    ) -> Option<Value> {
        let mut object = Map::new();
        for (name, entries) in group(entries)? {
            let of = of.and_then(|of| of.child(name));
            // Paths matter only where the schema has something to say.
            let path = of.map(|_| join(path, name)).unwrap_or_default();
            object.insert(name.to_owned(), self.value(entries, of, &path, depth + 1)?);
        }
        // Steps tell absent from null, and a provider's own expansion gives null.
        if let Some(Type::Object(members)) = of {
            for (name, member) in members {
                let path = join(path, name);
                if !object.contains_key(name) && !self.partial.contains(&path) {
                    let unset = match member {
                        Type::Object(_) if !self.steps_follow => {
                            self.object(Vec::new(), Some(member), &path, depth + 1)?
                        }
                        _ => Value::Null,
                    };
                    object.insert(name.clone(), unset);
                }
            }
        }
        Some(object.into())
    }

    fn list(
        &mut self,
        entries: Entries<'_>,
        count: usize,
        of: Option<&Type>,
        path: &str,
        depth: usize,
    ) -> Option<Value> {
        let mut groups = BTreeMap::new();
        for (index, entries) in group(entries)? {
            // A set's hash could be negative before Terraform 0.7.
            if groups.insert(index.parse::<i64>().ok()?, entries).is_some() {
                return None;
            }
        }
        let missing = count.checked_sub(groups.len())?;
        if missing > 0 {
            self.spare_items = self.spare_items.checked_sub(missing)?;
            matches!(of, Some(Type::Object(_))).then_some(())?;
            let unused = (0..).filter(|index| !groups.contains_key(index));
            let unused: Vec<i64> = unused.take(missing).collect();
            groups.extend(unused.into_iter().map(|index| (index, Vec::new())));
        }
        let items = groups.into_values().map(|entries| {
            let is_collection =
                entries.iter().any(|(key, _)| matches!(key, None | Some("#" | "%")));
            if of.is_none() && !is_collection {
                self.object(entries, None, path, depth + 1)
            } else {
                self.value(entries, of, path, depth + 1)
            }
        });
        items.collect()
    }
}

/// Map keys are not escaped, so all that follows the map's name is the key.
fn map(entries: Entries<'_>, of: Option<&Type>) -> Option<Value> {
    entries.into_iter().map(|(key, text)| Some((key?.to_owned(), scalar(text, of)?))).collect()
}

/// Text that is not of its type stays text, for the provider to judge.
fn scalar(text: &str, of: Option<&Type>) -> Option<Value> {
    let text = Value::from(text);
    match of {
        Some(Type::Number) => Some(convert(&text, Scalar::Number).unwrap_or(text)),
        Some(Type::Bool) => Some(convert(&text, Scalar::Bool).unwrap_or(text)),
        Some(Type::String) | None => Some(text),
        Some(_) => None,
    }
}

/// Removes a count. The outer `None` is for one that is no number.
fn take_count(entries: &mut Entries<'_>, marker: &str) -> Option<Option<usize>> {
    match entries.iter().position(|(key, _)| *key == Some(marker)) {
        Some(at) => entries.remove(at).1.parse().ok().map(Some),
        None => Some(None),
    }
}

/// Splits entries by the first part of their keys.
fn group(entries: Entries<'_>) -> Option<BTreeMap<&str, Entries<'_>>> {
    let mut groups = BTreeMap::<_, Entries<'_>>::new();
    for (key, text) in entries {
        let key = key?;
        let (first, rest) = key.split_once('.').map_or((key, None), |(a, b)| (a, Some(b)));
        groups.entry(first).or_default().push((rest, text));
    }
    Some(groups)
}
