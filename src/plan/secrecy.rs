//! Carries sensitivity across a provider binary, which takes and gives plain values.

use std::collections::HashSet;

use crate::engine::catalogue::{Schema, Type, join};
use crate::engine::{Kind, Node};

/// A shorter text turns up inside others by chance.
const TELLING: usize = 4;

/// Past this many secrets in one instance only whole values are looked for, to stay linear.
const MOST_SEARCHED: usize = 64;

/// Makes secret what stayed in a secret's place, and what is new and holds a secret, is part of
/// one, or is sensitive by `schema`.
pub(super) fn carry(before: &Node, after: &mut Node, schema: Option<&Schema>) {
    if before.holds_secret() {
        let mut secrets = HashSet::new();
        gather(before, false, &mut secrets);
        let carrier = Carrier { secrets, schema };
        carrier.carry(Some(before), after, schema.map(|schema| &schema.root), "");
    }
}

fn text(node: &Node) -> Option<String> {
    match &node.kind {
        Kind::Scalar(value) if value.is_number() => Some(value.to_string()),
        _ => node.as_str().filter(|text| !text.is_empty()).map(str::to_owned),
    }
}

fn gather(node: &Node, inherited: bool, secrets: &mut HashSet<String>) {
    let is_secret = inherited || node.secret;
    match &node.kind {
        Kind::List(items) => items.iter().for_each(|item| gather(item, is_secret, secrets)),
        Kind::Object(members) => members.values().for_each(|it| gather(it, is_secret, secrets)),
        _ => secrets.extend(text(node).filter(|_| is_secret)),
    }
}

struct Carrier<'s> {
    secrets: HashSet<String>,
    schema: Option<&'s Schema>,
}

impl Carrier<'_> {
    /// `names` is the path as schemas have it, without indexes and map keys.
    fn carry(&self, before: Option<&Node>, after: &mut Node, of: Option<&Type>, names: &str) {
        after.secret = before.is_some_and(|before| before.secret);
        after.is_map = before.is_some_and(|before| before.is_map);
        let inside = |key: &str, child: &mut Node| {
            let is_block = matches!(of, Some(Type::Object(_)));
            let names = if is_block { join(names, key) } else { names.to_owned() };
            let before = before.and_then(|before| before.child(key));
            self.carry(before, child, of.and_then(|of| of.child(key)), &names);
        };
        match &mut after.kind {
            // A secret covers all below it, but marks that were there stay.
            _ if after.secret && before.is_some_and(|it| !holds_secret_inside(it)) => {}
            Kind::List(items) => {
                items.iter_mut().enumerate().for_each(|(at, item)| inside(&at.to_string(), item));
            }
            Kind::Object(members) => members.iter_mut().for_each(|(key, it)| inside(key, it)),
            _ => {
                let new = text(after).filter(|now| before.and_then(text).as_ref() != Some(now));
                after.secret |= new.is_some_and(|new| self.is_derived(&new, names));
            }
        }
    }

    fn is_derived(&self, new: &str, names: &str) -> bool {
        let overlaps = |secret: &String| {
            secret.len().min(new.len()) >= TELLING
                && (secret.contains(new) || new.contains(secret.as_str()))
        };
        let mut holders = names.match_indices('.').map(|(end, _)| &names[..end]).chain([names]);
        self.schema.is_some_and(|schema| holders.any(|it| schema.sensitive.contains(it)))
            || self.secrets.contains(new)
            || self.secrets.len() <= MOST_SEARCHED && self.secrets.iter().any(overlaps)
    }
}

fn holds_secret_inside(node: &Node) -> bool {
    node.any(&|inner| inner.secret && !std::ptr::eq(inner, node))
}
