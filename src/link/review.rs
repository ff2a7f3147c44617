//! Holds a chain, and what it made of one resource, against the provider's schema.
//!
//! The replays in Rust and in Go both go by this. All that it gives are paths of attributes,
//! without indexes or the keys of maps.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::resource::{LinkedType, Upgraded};
use crate::engine::catalogue::join;
use crate::engine::{Chain, Field, Fields, Kind, Layout, Node};

/// How a chain does not fit its type, whatever the state.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ChainFault {
    #[error("the chain goes to schema version {latest}, but the provider is at {target}")]
    PastTarget { latest: u64, target: u64 },
    #[error("the step from version {from} declares `{path}`, whose block the schema lacks")]
    RemovesFromNowhere { from: u64, path: String },
    #[error("the step from version {from} gives `{path}`, which the schema lacks")]
    GivesUnknown { from: u64, path: String },
}

/// `fields` are those of the version `target`.
pub(crate) fn chain_faults(chain: &Chain, target: u64, fields: &Fields) -> Vec<ChainFault> {
    if chain.latest() > target {
        return vec![ChainFault::PastTarget { latest: chain.latest(), target }];
    }
    let fields_at = |version| {
        let mut fields = fields.clone();
        chain.restore_removed(version, target, &mut fields);
        fields
    };
    let mut faults = Vec::new();
    // Behind a step that only the provider has, the attributes are not known.
    for (step, _) in chain.steps().filter(|(step, _)| chain.route(step.start, target).is_ok()) {
        let (from, old, new) = (step.start, fields_at(step.start), fields_at(step.end));
        for (path, _) in chain.removed(from, step.end) {
            if find(&old, path).is_none() {
                faults.push(ChainFault::RemovesFromNowhere { from, path: path.to_owned() });
            }
        }
        for path in chain.products(step.end) {
            if path != "id" && find(&new, path).is_none() {
                faults.push(ChainFault::GivesUnknown { from, path: path.to_owned() });
            }
        }
    }
    faults
}

/// The fields on the way to `path`, and its own.
fn find<'f>(fields: &'f Fields, path: &str) -> Option<Vec<&'f Field>> {
    let mut block = Some(fields);
    let along = path.split('.').map(|name| {
        let field = block?.get(name)?;
        block = field.layout.fields();
        Some(field)
    });
    along.collect()
}

/// What became of one resource's values.
#[derive(Default)]
pub(crate) struct Review {
    /// What the steps say that they remove or reshape, by its Pulumi names.
    pub(crate) declared: BTreeSet<String>,
    /// Declared as removed, and still there.
    pub(crate) left_over: BTreeSet<String>,
    /// Set by a step, though the schema lacks it.
    pub(crate) unknown: BTreeSet<String>,
    /// Held a value that the provider will not get, and is not declared.
    pub(crate) lost: BTreeSet<String>,
}

impl Review {
    pub(crate) fn of(linked: &LinkedType<'_>, upgraded: &Upgraded<'_>) -> Self {
        let (chain, from, to) = (upgraded.chain, upgraded.from, linked.target);
        let mut old_fields = linked.fields.clone();
        chain.restore_removed(from, to, &mut old_fields);
        let removed: Vec<&str> = chain.removed(from, to).map(|(path, _)| path).collect();
        let is_declared = |attribute: &str| {
            let holders = attribute.match_indices('.').map(|(end, _)| &attribute[..end]);
            holders.chain([attribute]).any(|path| removed.contains(&path))
        };
        let mut review = Self::default();
        for along in removed.iter().filter_map(|path| find(&old_fields, path)) {
            let names: Vec<&str> = along.iter().map(|field| field.name.as_str()).collect();
            review.declared.insert(names.join("."));
        }

        let (before, after) =
            (leaves(&upgraded.before, &old_fields), leaves(&upgraded.after, linked.fields));
        let mut arrivals: HashMap<&str, usize> = HashMap::new();
        for (place, leaf) in &after {
            let is_new = before.get(place).is_none_or(|old| old.text != leaf.text);
            match (leaf.is_in_schema, is_new) {
                (true, true) => *arrivals.entry(&leaf.text).or_default() += 1,
                (false, true) => drop(review.unknown.insert(leaf.attribute.clone())),
                (false, false) if is_declared(&leaf.attribute) => {
                    review.left_over.insert(leaf.attribute.clone());
                }
                _ => {}
            }
        }
        for (place, leaf) in &before {
            let has_stayed = after.get(place).is_some_and(|now| now.is_in_schema);
            if has_stayed || is_declared(&leaf.attribute) {
                continue;
            }
            match arrivals.get_mut(&*leaf.text) {
                Some(count @ 1..) => *count -= 1,
                _ => drop(review.lost.insert(leaf.attribute.clone())),
            }
        }
        review
    }
}

/// One value that is not empty.
struct Leaf<'n> {
    /// Where the schema lacks it, this ends at the first name that the schema lacks.
    attribute: String,
    is_in_schema: bool,
    text: Cow<'n, str>,
}

/// By their exact places, with indexes and keys.
type Leaves<'n> = BTreeMap<Vec<String>, Leaf<'n>>;

fn leaves<'n>(root: &'n Node, fields: &Fields) -> Leaves<'n> {
    let mut walk = Walk { place: Vec::new(), leaves: Leaves::new() };
    for (name, member) in root.members().into_iter().flatten() {
        let own = (name == "id").then_some(&Layout::Scalar);
        walk.enter(name, member, name, fields.get(name).map(|field| &field.layout).or(own));
    }
    walk.leaves
}

struct Walk<'n> {
    place: Vec<String>,
    leaves: Leaves<'n>,
}

impl<'n> Walk<'n> {
    /// `layout` is `None` outside the schema.
    fn enter(&mut self, key: &str, node: &'n Node, attribute: &str, layout: Option<&Layout>) {
        self.place.push(key.to_owned());
        let item = layout.map(|layout| match layout {
            Layout::List(item) | Layout::Single(item) | Layout::Map(item) => item,
            other => other,
        });
        match (&node.kind, layout) {
            (Kind::Object(members), Some(Layout::Block(fields))) => {
                for (name, member) in members {
                    let layout = fields.get(name).map(|field| &field.layout);
                    self.enter(name, member, &join(attribute, name), layout);
                }
            }
            (Kind::Object(entries), _) => {
                entries.iter().for_each(|(key, entry)| self.enter(key, entry, attribute, item));
            }
            (Kind::List(items), _) => {
                for (index, each) in items.iter().enumerate() {
                    self.enter(&index.to_string(), each, attribute, item);
                }
            }
            (Kind::Opaque(opaque), _) => {
                self.add(opaque.stored.to_string().into(), attribute, layout)
            }
            (Kind::Scalar(_), _) => {
                if let Some(text) = node.text() {
                    self.add(text, attribute, layout);
                }
            }
        }
        self.place.pop();
    }

    fn add(&mut self, text: Cow<'n, str>, attribute: &str, layout: Option<&Layout>) {
        // Pulumi's own properties, such as `__defaults`, are no attributes.
        if !attribute.contains("__") {
            let leaf =
                Leaf { attribute: attribute.to_owned(), is_in_schema: layout.is_some(), text };
            self.leaves.insert(self.place.clone(), leaf);
        }
    }
}
