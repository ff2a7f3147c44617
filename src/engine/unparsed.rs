//! Top-level attributes that stay text until a step asks for them. Most steps touch two or three.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use super::node::Node;

#[derive(Clone)]
pub(crate) struct Unparsed {
    text: Arc<str>,
    /// In order of their names, each once.
    members: Vec<UnparsedMember>,
    parse: fn(&str) -> Node,
}

#[derive(Clone)]
struct UnparsedMember {
    name: Range<u32>,
    value: Range<u32>,
    node: OnceCell<Box<Node>>,
}

impl Unparsed {
    /// `members` are the ranges in `text` of names, which must be in order, and of their values.
    pub(crate) fn new(
        text: &str,
        members: impl Iterator<Item = [Range<u32>; 2]>,
        parse: fn(&str) -> Node,
    ) -> Self {
        let members =
            members.map(|[name, value]| UnparsedMember { name, value, node: OnceCell::new() });
        Self { text: text.into(), members: members.collect(), parse }
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.members.iter().map(|member| self.part(&member.name))
    }

    /// Each name, with its value as JSON.
    pub(super) fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.members.iter().map(|member| (self.part(&member.name), self.part(&member.value)))
    }

    pub(super) fn get(&self, name: &str) -> Option<&Node> {
        let member = &self.members[self.position(name)?];
        Some(member.node.get_or_init(|| (self.parse)(self.part(&member.value)).into()))
    }

    pub(super) fn take(&mut self, name: &str) -> Option<Node> {
        let UnparsedMember { value, node, .. } = self.members.remove(self.position(name)?);
        Some(node.into_inner().map_or_else(|| (self.parse)(self.part(&value)), |node| *node))
    }

    pub(super) fn into_nodes(self) -> Vec<(String, Node)> {
        let node = |it: &UnparsedMember| {
            (self.part(&it.name).to_owned(), (self.parse)(self.part(&it.value)))
        };
        self.members.iter().map(node).collect()
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.members
            .binary_search_by(|member| self.part(&member.name).bytes().cmp(name.bytes()))
            .ok()
    }

    fn part(&self, range: &Range<u32>) -> &str {
        &self.text[range.start as usize..range.end as usize]
    }
}
