//! Rewrites a document by replacing byte ranges.
//!
//! Bytes outside the edited ranges are copied as they are, so unknown fields, key order and
//! long numbers survive. A caller edits each value at most once.

use std::collections::HashSet;
use std::ops::Range;

use serde_json::{Map, Value};

use super::raw::{Member, Object, Raw};
use super::style::{Style, quote};
use crate::state::error::StateError;

/// Deeper indentation than this is not copied, so that output stays in proportion to input.
const MAX_SPACING: usize = 1024;

pub(crate) struct Splice<'a> {
    document: &'a str,
    style: Style<'a>,
    edits: Vec<Replacement>,
    /// The new texts of all the edits.
    texts: String,
}

struct Replacement {
    /// In the document, which is shorter than 4 GiB.
    old: Range<u32>,
    new: Range<usize>,
}

impl<'a> Splice<'a> {
    pub(crate) fn new(root: &Object<'a>) -> Self {
        let document = root.raw.document;
        let style = match root.members.first() {
            Some(first) => Style {
                indent: lead(first.key).rsplit_once('\n').map_or("", |(_, indent)| indent),
                colon: Some(&document[first.key.range().end..first.value.range().start])
                    .filter(|colon| colon.len() <= 4 && !colon.contains('\n'))
                    .unwrap_or(": "),
            },
            None => Style { indent: "", colon: ":" },
        };
        Self { document, style, edits: Vec::new(), texts: String::new() }
    }

    /// Sets a field of a format's own structure, changing only the parts of it that differ.
    pub(crate) fn set(
        &mut self,
        object: &Object<'a>,
        name: &str,
        value: &Value,
    ) -> Result<(), StateError> {
        match object.member(name)? {
            Some(member) => self.update(member.value, value, lead(member.key))?,
            None => self.insert(object, name, value),
        }
        Ok(())
    }

    /// Adds a member to an object that has others and lacks this one.
    pub(crate) fn insert(&mut self, object: &Object<'a>, name: &str, value: &Value) {
        self.add(&object.members.iter().collect::<Vec<_>>(), vec![(name, value)]);
    }

    /// Gives a member another key and another value.
    pub(crate) fn replace(&mut self, member: &Member<'a>, name: &str, value: &Value) {
        let text = self.member_text(name, value, lead(member.key));
        self.edit(member.range(), &[&text]);
    }

    /// Removes a field of a format's own structure, if it is there. At most one per object.
    pub(crate) fn remove(&mut self, object: &Object<'a>, name: &str) -> Result<(), StateError> {
        let Some(member) = object.member(name)? else { return Ok(()) };
        let index = object.members.iter().position(|it| std::ptr::eq(it, member));
        self.remove_parts(object.raw, &object.members, Member::range, index.as_slice());
        Ok(())
    }

    /// Removes the items of a list that have these indexes, which must ascend.
    pub(crate) fn remove_items(&mut self, list: Raw<'a>, gone: &[usize]) -> Result<(), StateError> {
        self.remove_parts(list, &list.array()?, |item| item.range(), gone);
        Ok(())
    }

    /// Like [`set`](Self::set) for an object, in which the members that `stay` names are left alone.
    ///
    /// Those must be in the object's order.
    pub(crate) fn patch<'n>(
        &mut self,
        object: &Member<'a>,
        new: Map<String, Value>,
        stay: impl Iterator<Item = &'n str>,
    ) -> Result<(), StateError> {
        if !self.update_members(&object.value.object()?, &new, stay)? {
            self.edit(object.value.range(), &[&self.style.print(&new.into(), lead(object.key))]);
        }
        Ok(())
    }

    pub(crate) fn reserve(&mut self, edits: usize) {
        self.edits.reserve(edits);
    }

    /// An empty splice of the same document, for another thread.
    pub(crate) fn fork(&self) -> Self {
        Self { edits: Vec::new(), texts: String::new(), ..*self }
    }

    pub(crate) fn join(&mut self, fork: Self) {
        let offset = self.texts.len();
        self.texts += &fork.texts;
        let moved = |Replacement { old, new }| Replacement {
            old,
            new: new.start + offset..new.end + offset,
        };
        self.edits.extend(fork.edits.into_iter().map(moved));
    }

    pub(crate) fn finish(mut self) -> String {
        self.edits.sort_by_key(|edit| (edit.old.start, edit.old.end));
        let mut out = String::with_capacity(self.document.len() + self.texts.len());
        let mut copied = 0;
        for Replacement { old, new } in self.edits {
            out.push_str(&self.document[copied..old.start as usize]);
            out.push_str(&self.texts[new]);
            copied = old.end as usize;
        }
        out + &self.document[copied..]
    }

    fn edit(&mut self, old: Range<usize>, pieces: &[&str]) {
        let start = self.texts.len();
        self.texts.extend(pieces.iter().copied());
        self.edits.push(Replacement {
            old: old.start as u32..old.end as u32,
            new: start..self.texts.len(),
        });
    }

    fn update(&mut self, old: Raw<'a>, new: &Value, spacing: &str) -> Result<(), StateError> {
        let patched = match new {
            Value::Object(new) if old.is_object() => {
                self.update_members(&old.object()?, new, std::iter::empty())?
            }
            Value::Array(new) if old.is_array() => self.update_items(&old.array()?, new)?,
            _ => old.value()? == *new,
        };
        if !patched {
            self.edit(old.range(), &[&self.style.print(new, spacing)]);
        }
        Ok(())
    }

    /// Returns false, having done nothing, if the list has to be printed anew.
    fn update_items(&mut self, old: &[Raw<'a>], new: &[Value]) -> Result<bool, StateError> {
        if old.len() != new.len() {
            return Ok(false);
        }
        old.iter().zip(new).try_for_each(|(old, new)| self.update(*old, new, lead(*old)))?;
        Ok(true)
    }

    /// Returns false, having done nothing, if the object has to be printed anew.
    fn update_members<'n>(
        &mut self,
        old: &Object<'a>,
        new: &Map<String, Value>,
        stay: impl Iterator<Item = &'n str>,
    ) -> Result<bool, StateError> {
        let (members, mut stay) = (&old.members, stay.peekable());
        let (mut kept, mut known) = (Vec::with_capacity(members.len()), HashSet::new());
        let mut gone = Vec::new();
        for (index, member) in members.iter().enumerate() {
            if stay.next_if(|name| *name == member.name).is_none() {
                let Some(value) = new.get(member.name.as_ref()) else {
                    gone.push(index);
                    continue;
                };
                self.update(member.value, value, lead(member.key))?;
                known.insert(member.name.as_ref());
            }
            kept.push(member);
        }
        if kept.is_empty() {
            return Ok(members.is_empty() && new.is_empty());
        }
        self.remove_parts(old.raw, members, Member::range, &gone);
        let added = new.iter().map(|(name, value)| (name.as_str(), value));
        self.add(&kept, added.filter(|(name, _)| !known.contains(name)).collect());
        Ok(true)
    }

    /// `parts` are all the members or items of `whole`, and `gone` has indexes that ascend.
    fn remove_parts<T>(
        &mut self,
        whole: Raw<'a>,
        parts: &[T],
        range: impl Fn(&T) -> Range<usize>,
        gone: &[usize],
    ) {
        let kept = parts.len() - gone.len();
        if kept == 0 && !gone.is_empty() {
            return self.edit(whole.range().start + 1..whole.range().end - 1, &[]);
        }
        for (gone_before, &index) in gone.iter().enumerate() {
            // A part leaves with the comma after it, or at the end with the one before it.
            let range = if index - gone_before < kept {
                range(&parts[index]).start..range(&parts[index + 1]).start
            } else {
                range(&parts[index - 1]).end..range(&parts[index]).end
            };
            self.edit(range, &[]);
        }
    }

    /// Adds members among `kept`: in order if those are sorted, else at the end.
    fn add(&mut self, kept: &[&Member<'a>], mut added: Vec<(&str, &Value)>) {
        let Some(last) = kept.last().filter(|_| !added.is_empty()) else { return };
        let sorted = kept.is_sorted_by(|one, next| one.name.bytes().le(next.name.bytes()));
        added.sort_by_key(|(name, _)| *name);
        let spacing = lead(last.key);
        for (name, value) in added {
            let text = self.member_text(name, value, spacing);
            let next =
                sorted.then(|| kept.get(kept.partition_point(|m| *m.name < *name))).flatten();
            let (at, pieces) = match next {
                Some(next) => (next.key.range().start, [&text, ",", spacing]),
                None => (last.value.range().end, [",", spacing, &text]),
            };
            self.edit(at..at, &pieces);
        }
    }

    fn member_text(&self, name: &str, value: &Value, spacing: &str) -> String {
        let mut text = String::new();
        quote(&mut text, name);
        text + self.style.colon + &self.style.print(value, spacing)
    }
}

/// The white space before a key or an item, from the last line break in it.
fn lead(raw: Raw<'_>) -> &str {
    let before = &raw.document[..raw.range().start];
    let space = &before[before.trim_ascii_end().len()..];
    let from_break =
        space.rfind('\n').map_or(0, |at| at - usize::from(space[..at].ends_with('\r')));
    Some(&space[from_break..]).filter(|space| space.len() <= MAX_SPACING).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;
    use crate::state::json::{compact, indented};

    fn spliced(document: &str, value: &Value) -> String {
        let root = Raw::parse(document).unwrap().object().unwrap();
        let mut splice = Splice::new(&root);
        splice.set(&root, "it", value).unwrap();
        splice.finish()
    }

    fn values() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            Just(Value::Null),
            (0..3).prop_map(Value::from),
            "[a<\"é]{0,2}".prop_map(Value::from)
        ];
        leaf.prop_recursive(3, 24, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::btree_map("[a-e]", inner, 0..5).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn a_splice_equals_printing_anew(old in values(), new in values()) {
            let crlf = |value: &Value| indented(value).replace('\n', "\r\n").replace("  ", "\t");
            for print in [compact, indented, crlf] {
                let result = spliced(&print(&json!({"it": old})), &new);

                prop_assert_eq!(result, print(&json!({"it": new})));
            }
        }
    }

    #[test]
    fn removing_any_items_equals_printing_the_rest() {
        for (chosen, print) in (0..16).flat_map(|it| [compact, indented].map(|print| (it, print))) {
            let (gone, kept): (Vec<usize>, Vec<_>) = (0..4).partition(|at| chosen >> at & 1 == 1);
            let document = print(&json!({"it": [0, 1, 2, 3]}));
            let root = Raw::parse(&document).unwrap().object().unwrap();
            let mut splice = Splice::new(&root);

            splice.remove_items(root.required("it").unwrap(), &gone).unwrap();

            assert_eq!(splice.finish(), print(&json!({"it": kept})));
        }
    }

    #[test]
    fn untouched_values_keep_their_spelling() {
        let document = r#"{"it": {"z": 1E5, "y": "\u00e9",  "x": 1}}"#;
        let mut new = Raw::parse(document).unwrap().value().unwrap()["it"].take();
        new["x"] = json!(2);

        assert_eq!(spliced(document, &new), r#"{"it": {"z": 1E5, "y": "\u00e9",  "x": 2}}"#);
    }
}
