//! Keeps secrets secret through a step that goes round the edits of [`Attributes`].
//!
//! The edits carry secrecy with each value. A step that builds new attributes from plain JSON
//! gives no such trail, so its result is compared with what it was given.

use std::borrow::Cow;
use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::attributes::Attributes;
use super::error::StepError;
use super::node::{Kind, Node};

const WITHHELD: &str = "its message is withheld, since the step has read a secret";

impl Attributes {
    /// Runs one step. Neither its result nor its error reveals a secret.
    pub(super) fn run_step(
        &mut self,
        edit: impl FnOnce(&mut Self) -> Result<(), StepError>,
    ) -> Result<(), StepError> {
        self.read_a_secret = Arc::default();
        let read_a_secret = Arc::clone(&self.read_a_secret);
        let (entropy, was_flat) = (self.entropy.clone(), self.was_flat);
        let before = self.root.holds_secret().then(|| self.clone());

        let result = catch_unwind(AssertUnwindSafe(|| edit(self)));

        let is_replaced = !Arc::ptr_eq(&read_a_secret, &self.read_a_secret);
        let read_a_secret = read_a_secret.load(Ordering::Relaxed);
        self.read_a_secret = Arc::default();
        if is_replaced {
            (self.entropy, self.was_flat) = (entropy.successor(), was_flat);
        }
        match (result.unwrap_or(Err(StepError::Panicked)), before) {
            (Ok(()), Some(before)) if is_replaced => {
                self.carry_secrecy(before, read_a_secret);
                Ok(())
            }
            (Err(error), Some(before)) if read_a_secret => Err(censored(error, &before.root)),
            (result, _) => result,
        }
    }

    /// Marks what was secret `before`. If the step has read a secret, then so is all that is new
    /// in its place, unless it is only a public value that has moved.
    pub(super) fn carry_secrecy(&mut self, mut before: Self, read_a_secret: bool) {
        before.parse_all();
        let carrier = Carrier { texts: Texts::of(&before.root), read_a_secret };
        // Top-level names are the schema's, and never data.
        if let Kind::Object(members) = &mut self.root.kind {
            for (name, member) in members {
                carrier.carry(before.root.child(name), member);
            }
        }
    }
}

/// Withholds words that may quote a secret, or something derived from one.
fn censored(error: StepError, before: &Node) -> StepError {
    let may_quote = match &error {
        StepError::Described { .. } => true,
        StepError::Unexpected { expected: Cow::Owned(_), .. } => true,
        // A path is the step's own text too. Shorter secrets turn up in names by chance.
        StepError::Unexpected { path, .. } | StepError::Occupied { path } => {
            Texts::of(before).secret.iter().any(|text| text.len() >= 4 && path.contains(&**text))
        }
        _ => false,
    };
    if may_quote { StepError::failed(WITHHELD) } else { error }
}

/// What is written in some attributes.
#[derive(Default)]
struct Texts<'n> {
    /// The values in secret places.
    secret: HashSet<Cow<'n, str>>,
    /// The values and the keys in all other places.
    public: HashSet<Cow<'n, str>>,
}

impl<'n> Texts<'n> {
    fn of(root: &'n Node) -> Self {
        let mut texts = Self::default();
        texts.gather(root, false);
        texts
    }

    fn gather(&mut self, node: &'n Node, inherited: bool) {
        let is_secret = inherited || node.secret;
        match &node.kind {
            Kind::List(items) => items.iter().for_each(|item| self.gather(item, is_secret)),
            Kind::Object(members) => {
                if !is_secret {
                    self.public.extend(members.keys().map(Cow::from));
                }
                members.values().for_each(|member| self.gather(member, is_secret));
            }
            _ if is_secret => self.secret.extend(node.text()),
            _ => self.public.extend(node.text()),
        }
    }

    fn is_public(&self, text: &str) -> bool {
        self.public.contains(text) && !self.secret.contains(text)
    }

    /// Whether `node` has a key or a value that was not public.
    fn is_new_in(&self, node: &Node) -> bool {
        node.any(&|part| match part.members() {
            Some(members) => members.keys().any(|key| !self.is_public(key)),
            None => part.text().is_some_and(|text| !self.is_public(&text)),
        })
    }
}

struct Carrier<'n> {
    texts: Texts<'n>,
    read_a_secret: bool,
}

impl Carrier<'_> {
    fn carry(&self, before: Option<&Node>, after: &mut Node) {
        let Some(before) = before else { return self.mark_if_new(after) };
        after.secret |= before.secret;
        after.is_map |= before.is_map;
        match (&before.kind, &mut after.kind) {
            (Kind::List(old), Kind::List(items)) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.carry(old.get(index), item);
                }
            }
            (Kind::Object(old), Kind::Object(members)) => {
                let is_new = |key: &String| !old.contains_key(key) && !self.texts.is_public(key);
                after.secret |= self.read_a_secret && members.keys().any(is_new);
                members.iter_mut().for_each(|(key, member)| self.carry(old.get(key), member));
            }
            (old, new) if old == new => {}
            _ => self.mark_if_new(after),
        }
    }

    fn mark_if_new(&self, node: &mut Node) {
        node.secret |= self.read_a_secret && self.texts.is_new_in(node);
    }
}
