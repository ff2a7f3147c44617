//! A module's top-level blocks, each with what the override files make of it.

use std::collections::{HashMap, HashSet};

use super::module::{Module, ModuleBlock};
use crate::config::syntax::{FileLine, HclBlock, SyntaxNode};
use crate::error::Result;

/// The attributes and blocks of a body.
pub(crate) type Members<'a> = Vec<(&'a str, &'a SyntaxNode)>;

pub(crate) struct MergedBlock<'a> {
    pub(crate) labels: Vec<&'a str>,
    /// That of its first declaration.
    pub(crate) place: &'a FileLine,
    /// As it is without the override files.
    pub(crate) original: &'a SyntaxNode,
    pub(crate) is_overridden: bool,
    /// `lifecycle` is merged argument by argument, so each is here, the overriding ones last.
    pub(crate) members: Members<'a>,
}

impl Module {
    pub(crate) fn merged(&self, kind: &str, labels: usize) -> Result<Vec<MergedBlock<'_>>> {
        let (mut merged, mut places) = (Vec::<MergedBlock<'_>>::new(), HashMap::<_, usize>::new());
        for ModuleBlock { block, is_override, .. } in self.blocks(kind, labels)? {
            let alias = block.body.member("alias").filter(|_| kind == "provider");
            let key = (block.labels.clone(), alias.and_then(SyntaxNode::literal));
            match places.get(&key) {
                Some(&place) if is_override => {
                    merged[place].replace(block.body.members().collect())
                }
                _ => {
                    places.insert(key, merged.len());
                    merged.push(block.into());
                }
            }
        }
        Ok(merged)
    }
}

impl<'a> From<HclBlock<'a>> for MergedBlock<'a> {
    fn from(HclBlock { labels, body }: HclBlock<'a>) -> Self {
        Self {
            labels,
            place: &body.place,
            original: body,
            is_overridden: false,
            members: body.members().collect(),
        }
    }
}

impl<'a> MergedBlock<'a> {
    pub(crate) fn member(&self, name: &str) -> Option<&'a SyntaxNode> {
        self.members.iter().rfind(|(found, _)| *found == name).map(|(_, node)| *node)
    }

    /// An attribute replaces its namesake, and a block all blocks of its type, dynamic or not.
    fn replace(&mut self, overriding: Members<'a>) {
        let replaced: HashSet<&str> = overriding.iter().flat_map(|it| names_set_by(*it)).collect();
        let stays = |name: &&str| *name == "lifecycle" || !replaced.contains(name);
        self.members.retain(|member| names_set_by(*member).iter().any(stays));
        self.members.extend(overriding);
        self.is_overridden = true;
    }
}

fn names_set_by<'a>((name, node): (&'a str, &'a SyntaxNode)) -> Vec<&'a str> {
    match node.as_blocks(1) {
        Ok(blocks) if name == "dynamic" => blocks.iter().map(|it| it.labels[0]).collect(),
        _ => vec![name],
    }
}
