//! Reading and writing a resource's attributes by path, with secrecy carried along.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;

use super::entropy::Entropy;
use super::error::StepError;
use super::node::{Kind, Members, Node};
use super::unparsed::Unparsed;

/// A resource's attributes in Terraform's shape, whatever file they came from.
///
/// A path is attribute names and list indexes joined by dots: `"disk.0.size"`.
///
/// A value that is moved or copied stays secret if it was. Once a step has read a secret,
/// everything that it goes on to [`set`](Self::set) is secret too, so set constants first. That
/// holds as well for a step that reads a clone, or replaces the attributes as a whole.
#[derive(Clone)]
pub struct Attributes {
    /// Without the members that are still in `unparsed`.
    pub(crate) root: Node,
    pub(crate) unparsed: Option<Unparsed>,
    pub(crate) entropy: Entropy,
    /// These were expanded from `attributes_flat` just now.
    pub(crate) was_flat: bool,
    /// What paths are relative to, inside [`Self::for_each`]. Empty, or ending in a dot.
    pub(super) scope: String,
    /// Clones share it, so a step cannot read a secret unseen through one.
    pub(super) read_a_secret: Arc<AtomicBool>,
}

impl Attributes {
    /// Takes the `attributes` of a Terraform instance: an object, or null for no state.
    pub fn from_json(json: Value) -> Self {
        Self::from_node(json.into())
    }

    pub(crate) fn from_node(root: Node) -> Self {
        Self {
            root,
            unparsed: None,
            entropy: Entropy::default(),
            was_flat: false,
            scope: String::new(),
            read_a_secret: Arc::default(),
        }
    }

    /// Draws [`random_bytes`](Self::random_bytes) from `seed` and not from the system.
    #[must_use]
    pub fn with_seed(mut self, seed: [u8; 32]) -> Self {
        self.entropy = Entropy::seeded(seed);
        self
    }

    /// All the attributes, secrets included.
    ///
    /// # Errors
    /// If one of them is sealed.
    pub fn to_json(&self) -> Result<Value, StepError> {
        if self.unparsed.is_some() {
            let mut whole = self.clone();
            whole.parse_all();
            return self.read(&whole.root, false, || "*".to_owned());
        }
        self.read(&self.root, false, || "*".to_owned())
    }

    /// Random bytes, for a salt or an id.
    ///
    /// # Errors
    /// If there is neither a seed nor a system generator.
    pub fn random_bytes<const N: usize>(&mut self) -> Result<[u8; N], StepError> {
        self.entropy.bytes()
    }

    /// Whether the attribute is there, even as null.
    ///
    /// # Errors
    /// Here and in every method that takes a path: if the path leads through a sealed value.
    pub fn contains(&self, path: &str) -> Result<bool, StepError> {
        Ok(self.find(path)?.is_some())
    }

    /// Whether the attribute is absent or null. This does not count as reading a secret.
    ///
    /// # Errors
    /// If it is sealed, since a sealed value may be null.
    pub fn is_null(&self, path: &str) -> Result<bool, StepError> {
        match self.find(path)? {
            Some((Node { kind: Kind::Opaque(opaque), .. }, _)) if opaque.sealed => {
                Err(StepError::opaque(self.full(path), true))
            }
            found => Ok(found.is_none_or(|(node, _)| node.is_null())),
        }
    }

    /// Whether the attribute, or anything in it, is secret.
    pub fn is_secret(&self, path: &str) -> bool {
        self.find(path).map_or(true, |found| {
            found.is_some_and(|(node, inherited)| inherited || node.holds_secret())
        })
    }

    /// Marks an attribute as secret, if it is there.
    ///
    /// # Errors
    /// If the path leads through a sealed value.
    pub fn mark_secret(&mut self, path: &str) -> Result<(), StepError> {
        if let Some(node) = self.find_mut(path)? {
            node.secret = true;
        }
        Ok(())
    }

    /// The attribute's value, unless it is absent or null.
    ///
    /// # Errors
    /// If it is sealed.
    pub fn get(&self, path: &str) -> Result<Option<Value>, StepError> {
        match self.find(path)? {
            Some((node, inherited)) if !node.is_null() => {
                self.read(node, inherited, || self.full(path)).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Like [`get`](Self::get), for a string.
    ///
    /// # Errors
    /// If it is sealed or of another type.
    pub fn get_str(&self, path: &str) -> Result<Option<String>, StepError> {
        self.get_as(path, "a string", |value| value.as_str().map(str::to_owned))
    }

    /// Like [`get`](Self::get), for a boolean. As in Terraform, `"true"` counts as one.
    ///
    /// # Errors
    /// If it is sealed or of another type.
    pub fn get_bool(&self, path: &str) -> Result<Option<bool>, StepError> {
        self.get_as(path, "a boolean", |v| v.as_bool().or_else(|| v.as_str()?.parse().ok()))
    }

    /// Like [`get`](Self::get), for a whole number. As in Terraform, `"2"` counts as one.
    ///
    /// # Errors
    /// If it is sealed, of another type, or out of range.
    pub fn get_i64(&self, path: &str) -> Result<Option<i64>, StepError> {
        self.get_as(path, "a whole number", |v| v.as_i64().or_else(|| v.as_str()?.parse().ok()))
    }

    /// Reads a string and removes the attribute.
    ///
    /// # Errors
    /// If it is sealed or of another type.
    pub fn take_str(&mut self, path: &str) -> Result<Option<String>, StepError> {
        let value = self.get_str(path)?;
        self.remove(path)?;
        Ok(value)
    }

    /// Sets an attribute. One that was secret stays so.
    ///
    /// # Errors
    /// If the block that should hold it is not there.
    pub fn set(&mut self, path: &str, value: impl Into<Value>) -> Result<(), StepError> {
        let secret = self.has_read_a_secret();
        self.put(path, Node::from(value.into()).secret_if(secret))
    }

    /// Removes an attribute, if it is there.
    ///
    /// # Errors
    /// If the path names an item of a list.
    pub fn remove(&mut self, path: &str) -> Result<(), StepError> {
        if self.contains(path)? {
            let (members, name) = self.holder(path)?;
            members.shift_remove(name);
        }
        Ok(())
    }

    /// Moves everything into `root`.
    pub(crate) fn parse_all(&mut self) {
        if let (Some(unparsed), Kind::Object(members)) = (self.unparsed.take(), &mut self.root.kind)
        {
            members.extend(unparsed.into_nodes());
        }
    }

    /// Moves the top-level attribute that `path` is in, or is, into `root`.
    pub(crate) fn parse_holder_of(&mut self, path: &str) {
        let scope = std::mem::take(&mut self.scope);
        let whole = if scope.is_empty() { path } else { &scope };
        self.parse_member(whole.split('.').next().unwrap_or(whole));
        self.scope = scope;
    }

    /// Moves the top-level attribute `name` into `root`.
    pub(super) fn parse_member(&mut self, name: &str) {
        if let Kind::Object(members) = &mut self.root.kind
            && let Some(node) = self.unparsed.as_mut().and_then(|unparsed| unparsed.take(name))
        {
            members.insert(name.to_owned(), node);
        }
    }

    /// Whether `id` is set. This does not count as reading a secret.
    pub(crate) fn has_id(&self) -> bool {
        self.find("id")
            .ok()
            .flatten()
            .and_then(|(id, _)| id.as_str())
            .is_some_and(|id| !id.is_empty())
    }

    pub(super) fn has_read_a_secret(&self) -> bool {
        self.read_a_secret.load(Ordering::Relaxed)
    }

    /// Records that the step gets to see something, which may be a secret.
    pub(super) fn note_read(&self, is_secret: bool) {
        self.read_a_secret.fetch_or(is_secret, Ordering::Relaxed);
    }

    pub(super) fn full(&self, path: &str) -> String {
        format!("{}{path}", self.scope)
    }

    /// The value at `path`, and whether a value around it is secret.
    pub(super) fn find(&self, path: &str) -> Result<Option<(&Node, bool)>, StepError> {
        let (mut node, mut inherited) = (&self.root, false);
        for key in self.scope.split_terminator('.').chain(path.split('.')) {
            if let Kind::Opaque(opaque) = &node.kind {
                return Err(StepError::opaque(self.full(path), opaque.sealed));
            }
            inherited |= node.secret;
            let unparsed = self.unparsed.as_ref().filter(|_| std::ptr::eq(node, &self.root));
            let Some(child) = node.child(key).or_else(|| unparsed?.get(key)) else {
                return Ok(None);
            };
            node = child;
        }
        Ok(Some((node, inherited)))
    }

    pub(super) fn find_mut(&mut self, path: &str) -> Result<Option<&mut Node>, StepError> {
        self.find(path)?;
        self.parse_holder_of(path);
        let mut keys = self.scope.split_terminator('.').chain(path.split('.'));
        Ok(keys.try_fold(&mut self.root, Node::child_mut))
    }

    /// Stores `node` at `path`, as a secret if it replaces one.
    pub(super) fn put(&mut self, path: &str, node: Node) -> Result<(), StepError> {
        if let Some(slot) = self.find_mut(path)? {
            *slot = node.secret_if(slot.secret);
        } else {
            let (members, name) = self.holder(path)?;
            members.insert(name.to_owned(), node);
        }
        Ok(())
    }

    /// The object that holds the last name of `path`, and that name.
    fn holder<'p>(&mut self, path: &'p str) -> Result<(&mut Members, &'p str), StepError> {
        self.parse_holder_of(path);
        let full = self.full(path);
        let name = path.rsplit('.').next().unwrap_or(path);
        let mut parents = full[..full.len() - name.len()].split_terminator('.');
        match parents.try_fold(&mut self.root, Node::child_mut) {
            Some(Node { kind: Kind::Object(members), .. }) => Ok((members, name)),
            _ => Err(StepError::unexpected(full, "inside a block")),
        }
    }

    fn read(
        &self,
        node: &Node,
        inherited: bool,
        path: impl FnOnce() -> String,
    ) -> Result<Value, StepError> {
        self.note_read(inherited || node.holds_secret());
        node.to_json().map_err(|opaque| StepError::opaque(path(), opaque.sealed))
    }

    fn get_as<T>(
        &self,
        path: &str,
        expected: &'static str,
        convert: impl FnOnce(&Value) -> Option<T>,
    ) -> Result<Option<T>, StepError> {
        let wrong = || StepError::unexpected(self.full(path), expected);
        self.get(path)?.map(|value| convert(&value).ok_or_else(wrong)).transpose()
    }
}

/// Shows names only: any value may be a secret.
impl fmt::Debug for Attributes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parsed = self.root.members().into_iter().flat_map(Members::keys);
        f.debug_set()
            .entries(parsed)
            .entries(self.unparsed.iter().flat_map(Unparsed::names))
            .finish()
    }
}
