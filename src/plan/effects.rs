//! What an upgrade does to an instance's stored values. Only their names leave here.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::engine::catalogue::join;
use crate::engine::{Kind, Node};

/// The values that are not empty, by their path without indexes. What an object holds counts as the
/// object's own, unless that is in a list: it may be a map, whose keys are the user's data.
type Values<'n> = BTreeMap<String, HashSet<Cow<'n, str>>>;

pub(super) fn id_changes(before: &Node, after: &Node) -> bool {
    let id = |root: &Node| root.child("id").and_then(Node::text).map(Cow::into_owned);
    id(before).zip(id(after)).is_some_and(|(old, new)| old != new)
}

/// The outermost attributes that had a value and have none, and whose value no other has gained.
pub(super) fn dropped(before: &Node, after: &Node) -> BTreeSet<String> {
    let (old, new) = (values_of(before), values_of(after));
    let gained = new.iter().flat_map(|(path, texts)| {
        texts.iter().filter(|text| old.get(path).is_none_or(|old| !old.contains(*text)))
    });
    let gained: HashSet<_> = gained.collect();
    let remaining: HashSet<&str> = new.keys().flat_map(|path| outer_paths(path)).collect();
    let lost = old.iter().filter(|(_, texts)| !texts.iter().all(|text| gained.contains(text)));
    let outermost =
        lost.filter_map(|(path, _)| outer_paths(path).find(|it| !remaining.contains(it)));
    outermost.map(str::to_owned).collect()
}

/// `a`, `a.b` and `a.b.c` for `a.b.c`.
fn outer_paths(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('.').map(|(end, _)| &path[..end]).chain([path])
}

fn values_of(root: &Node) -> Values<'_> {
    let mut values = Values::new();
    collect(root, "", true, &mut values);
    values
}

fn collect<'n>(node: &'n Node, path: &str, is_block: bool, values: &mut Values<'n>) {
    match &node.kind {
        Kind::Object(members) if is_block => {
            for (name, member) in members {
                let is_list = matches!(member.kind, Kind::List(_));
                collect(member, &join(path, name), is_list, values);
            }
        }
        Kind::Object(members) => members.values().for_each(|it| collect(it, path, false, values)),
        Kind::List(items) => items.iter().for_each(|it| collect(it, path, is_block, values)),
        Kind::Scalar(_) | Kind::Opaque(_) => {
            if let Some(text) = node.text() {
                values.entry(path.to_owned()).or_default().insert(text);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::{Value, json};

    use super::*;

    #[rstest]
    #[case::gone(json!({"a": 1, "b": true}), json!({"a": 1}), "b")]
    #[case::nulled(json!({"a": "x"}), json!({"a": null}), "a")]
    #[case::empty(json!({"a": "", "b": [], "c": null}), json!({}), "")]
    #[case::moved(json!({"a": "x"}), json!({"b": [{"c": "x"}]}), "")]
    #[case::equal_to_another(json!({"a": "x", "b": "x"}), json!({"b": "x"}), "a")]
    #[case::whole_block(json!({"a": [{"b": 1, "c": 2}]}), json!({}), "a")]
    #[case::in_a_block(json!({"a": [{"b": 1, "c": 2}]}), json!({"a": [{"b": 1}]}), "a.c")]
    #[case::no_key_of_a_map(json!({"tags": {"hunter2": "x"}}), json!({"tags": {}}), "tags")]
    fn what_is_dropped(#[case] before: Value, #[case] after: Value, #[case] expected: &str) {
        let dropped = dropped(&before.into(), &after.into());

        assert_eq!(Vec::from_iter(dropped).join(" "), expected);
    }
}
