//! The edits that most steps consist of. Each does nothing where its source is absent.
//!
//! One that fails may be half done: pass its error on, and the engine discards the whole upgrade.

use serde_json::Value;

use super::attributes::Attributes;
use super::error::StepError;
use super::node::{Kind, Members, Node};
use super::scalar::{Expected, Scalar, convert};

impl Attributes {
    /// Moves an attribute. A sealed one moves too.
    ///
    /// # Errors
    /// If `to` holds a different value, or its block is not there.
    pub fn rename(&mut self, from: &str, to: &str) -> Result<(), StepError> {
        if to.strip_prefix(from).is_some_and(|rest| rest.starts_with('.')) {
            return Err(StepError::unexpected(self.full(to), "outside the value that moves"));
        }
        self.take(from)?.map_or(Ok(()), |node| self.settle(to, node))
    }

    /// Copies an attribute over another. A sealed one is copied too.
    ///
    /// # Errors
    /// If the block that should hold `to` is not there.
    pub fn copy(&mut self, from: &str, to: &str) -> Result<(), StepError> {
        self.detached(from)?.map_or(Ok(()), |node| self.put(to, node))
    }

    /// Sets an attribute that is absent or null.
    ///
    /// # Errors
    /// If it is sealed, or its block is not there.
    pub fn set_default(&mut self, path: &str, value: impl Into<Value>) -> Result<(), StepError> {
        if self.is_null(path)? { self.set(path, value) } else { Ok(()) }
    }

    /// Converts between strings, numbers and booleans. Numbers keep their digits.
    ///
    /// # Errors
    /// If the value is sealed, or has no form in that type.
    pub fn retype(&mut self, path: &str, to: Scalar) -> Result<(), StepError> {
        self.convert_with(path, &|value| convert(&value, to))
    }

    /// Replaces a value, even a null, with what `change` makes of it. This counts as reading it.
    ///
    /// # Errors
    /// What `change` returns; or if the value is sealed.
    pub fn update(
        &mut self,
        path: &str,
        change: impl FnOnce(Value) -> Result<Value, StepError>,
    ) -> Result<(), StepError> {
        if !self.contains(path)? {
            return Ok(());
        }
        let changed = change(self.get(path)?.unwrap_or_default())?;
        self.set(path, changed)
    }

    /// Like [`update`](Self::update), for a `change` that is known to let no value out. So only
    /// its result is secret, and not what the step sets later.
    pub(crate) fn convert_with(
        &mut self,
        path: &str,
        change: &dyn Fn(Value) -> Result<Value, Expected>,
    ) -> Result<(), StepError> {
        let full = self.full(path);
        let Some(node) = self.find_mut(path)? else { return Ok(()) };
        let value = node.to_json().map_err(|o| StepError::opaque(full.clone(), o.sealed))?;
        let changed =
            change(value).map_err(|Expected(wanted)| StepError::unexpected(full, wanted))?;
        *node = Node::from(changed).secret_if(node.holds_secret());
        Ok(())
    }

    /// Moves the attributes `names`, which are siblings of `block`, into it as its only item.
    ///
    /// # Errors
    /// If the block has several items, or holds a different value under one of the names.
    pub fn wrap_block(&mut self, block: &str, names: &[&str]) -> Result<(), StepError> {
        // All leave before any arrives, since one of them may have the block's own name.
        let mut moving = Vec::new();
        for name in names {
            moving.extend(self.take(&sibling(block, name))?.map(|node| (name, node)));
        }
        moving.into_iter().try_for_each(|(name, node)| {
            self.ensure_block(block)?;
            self.settle(&format!("{block}.0.{name}"), node)
        })
    }

    /// Moves the attributes of a block's only item up beside it, and removes the block.
    ///
    /// # Errors
    /// If the block has several items, or a sibling holds a different value.
    pub fn unwrap_block(&mut self, block: &str) -> Result<(), StepError> {
        let item = format!("{block}.0");
        if !self.has_item(block)? {
            return self.remove(block);
        }
        let names = self.keys(&item)?;
        let Some(item) = self.detached(&item)? else { return Ok(()) };
        self.remove(block)?;
        names.iter().try_for_each(|name| {
            let node = item.child(name).cloned().unwrap_or_else(Node::null);
            self.settle(&sibling(block, name), node.secret_if(item.secret))
        })
    }

    /// Gives a block one empty item, unless it has an item.
    ///
    /// # Errors
    /// If it has several, or is no list.
    pub fn ensure_block(&mut self, block: &str) -> Result<(), StepError> {
        if self.has_item(block)? {
            return Ok(());
        }
        self.put(block, Kind::List(vec![Kind::Object(Members::new()).into()]).into())
    }

    /// Turns a value into a list of that one value, and null into an empty list.
    ///
    /// # Errors
    /// If the path leads through a sealed value.
    pub fn wrap_list(&mut self, path: &str) -> Result<(), StepError> {
        if let Some(node) = self.find_mut(path)? {
            let item = std::mem::replace(node, Node::null());
            let secret = item.secret;
            let items = if item.is_null() { Vec::new() } else { vec![item] };
            *node = Node::from(Kind::List(items)).secret_if(secret);
        }
        Ok(())
    }

    /// Like [`wrap_list`](Self::wrap_list), but a list stays as it is.
    ///
    /// A linked bridge reads outputs by the new schema, which makes a list of a lone block.
    ///
    /// # Errors
    /// If the value is sealed.
    pub fn ensure_list(&mut self, path: &str) -> Result<(), StepError> {
        if matches!(self.readable(path)?, Some(Kind::List(_))) {
            Ok(())
        } else {
            self.wrap_list(path)
        }
    }

    /// Turns a list into its only item, or into null if it is empty.
    ///
    /// # Errors
    /// If it has several items, or is no list.
    pub fn unwrap_list(&mut self, path: &str) -> Result<(), StepError> {
        if !self.contains(path)? {
            return Ok(());
        }
        self.has_item(path)?;
        let item = self.detached(&format!("{path}.0"))?;
        self.put(path, item.unwrap_or_else(Node::null))
    }

    /// Runs `edit` on each item of a list of blocks, with paths relative to the item.
    ///
    /// # Errors
    /// What `edit` returns; or if the attribute is sealed or no list.
    pub fn for_each(
        &mut self,
        path: &str,
        mut edit: impl FnMut(&mut Self) -> Result<(), StepError>,
    ) -> Result<(), StepError> {
        for index in 0..self.items(path)?.len() {
            let item = format!("{path}.{index}");
            if !self.is_null(&item)? {
                let scope = self.full(&item) + ".";
                let outer = std::mem::replace(&mut self.scope, scope);
                let result = edit(self);
                self.scope = outer;
                result?;
            }
        }
        Ok(())
    }

    /// Removes the entries of a map whose key fails `keep`. Keys may hold dots.
    ///
    /// If the whole map is secret, this counts as reading a secret.
    ///
    /// # Errors
    /// If the attribute is sealed or no map.
    pub fn retain_keys(
        &mut self,
        path: &str,
        mut keep: impl FnMut(&str) -> bool,
    ) -> Result<(), StepError> {
        self.keys(path)?;
        self.note_read(self.find(path)?.is_some_and(|(map, inherited)| inherited || map.secret));
        if let Some(Node { kind: Kind::Object(members), .. }) = self.find_mut(path)? {
            members.retain(|key, _| keep(key));
        }
        Ok(())
    }

    /// A copy of the value at `path` that is secret on its own if it was secret in place.
    fn detached(&self, path: &str) -> Result<Option<Node>, StepError> {
        Ok(self.find(path)?.map(|(node, inherited)| node.clone().secret_if(inherited)))
    }

    fn take(&mut self, path: &str) -> Result<Option<Node>, StepError> {
        let node = self.detached(path)?;
        self.remove(path).map(|()| node)
    }

    /// Stores a moved value, unless that would lose the one that is there.
    fn settle(&mut self, path: &str, node: Node) -> Result<(), StepError> {
        if let Some((present, _)) = self.find(path)?
            && !present.is_null()
        {
            if node.is_null() {
                return Ok(());
            }
            if present.kind != node.kind {
                return Err(StepError::Occupied { path: self.full(path) });
            }
        }
        self.put(path, node)
    }

    /// What is at `path`, unless that is absent or null.
    fn readable(&self, path: &str) -> Result<Option<&Kind>, StepError> {
        match self.find(path)?.map(|(node, _)| &node.kind) {
            Some(Kind::Opaque(opaque)) => Err(StepError::opaque(self.full(path), opaque.sealed)),
            Some(Kind::Scalar(Value::Null)) => Ok(None),
            kind => Ok(kind),
        }
    }

    fn items(&self, path: &str) -> Result<&[Node], StepError> {
        match self.readable(path)? {
            None => Ok(&[]),
            Some(Kind::List(items)) => Ok(items),
            Some(_) => Err(StepError::unexpected(self.full(path), "a list")),
        }
    }

    fn keys(&self, path: &str) -> Result<Vec<String>, StepError> {
        match self.readable(path)? {
            None => Ok(Vec::new()),
            Some(Kind::Object(members)) => Ok(members.keys().cloned().collect()),
            Some(_) => Err(StepError::unexpected(self.full(path), "a map or a block")),
        }
    }

    fn has_item(&self, path: &str) -> Result<bool, StepError> {
        match self.items(path)? {
            [] => Ok(false),
            [item] => Ok(!item.is_null()),
            _ => Err(StepError::unexpected(self.full(path), "a list of at most one item")),
        }
    }
}

fn sibling(path: &str, name: &str) -> String {
    path.rsplit_once('.').map_or_else(|| name.to_owned(), |(parent, _)| format!("{parent}.{name}"))
}
