//! The references in blocks: `each`, `self`, `dynamic`, `ignore_changes`, locals and JSON's strings.

use super::walker::Walker;
use crate::check::shape::Shape;
use crate::config::terraform::MergedBlock;
use crate::config::{NodeKind, SyntaxNode, is_template, parse_expression, parse_template};

impl Walker<'_> {
    /// `own` is the shape of one instance of the block, if it is a resource.
    pub(in crate::check) fn block(&mut self, block: &MergedBlock<'_>, own: &Shape) {
        let each = block.member("for_each").map(|it| self.node(it)).unwrap_or_default();
        let names = vec![("each", Shape::object([("value", each.item())])), ("self", own.clone())];
        self.binding(names, |walker| {
            for &(name, node) in block.members.iter().filter(|(name, _)| *name != "for_each") {
                walker.member(name, node);
            }
        });
        let lifecycles = block.members.iter().filter(|(name, _)| *name == "lifecycle");
        let lifecycles = lifecycles.flat_map(|(_, node)| node.as_blocks(0).unwrap_or_default());
        if let Some(ignored) =
            lifecycles.filter_map(|it| it.body.member("ignore_changes")).next_back()
        {
            self.ignored(ignored, own);
        }
    }

    /// Walks a local when it is first named, and so once.
    pub(in crate::check) fn local(&mut self, name: &str) -> Shape {
        let address = format!("local.{name}");
        if let Some(node) = self.names.locals.remove(name) {
            let outer = std::mem::take(&mut self.scope);
            let shape = self.node(node);
            self.scope = outer;
            self.names.declared.insert(address.clone(), shape);
        }
        self.names.declared.get(&address).cloned().unwrap_or_default()
    }

    /// An attribute's value, or a block.
    pub(in crate::check) fn node(&mut self, node: &SyntaxNode) -> Shape {
        self.nested(&node.place, |walker| match &node.kind {
            NodeKind::Expression(expression) => walker.expression(expression, &node.place),
            NodeKind::Label(_, rest) => walker.node(rest),
            NodeKind::Body(_) => {
                Shape::object(node.members().map(|(name, it)| (name, walker.member(name, it))))
            }
            NodeKind::JsonArray(items) => {
                items.iter().for_each(|item| drop(walker.node(item)));
                Shape::Unknown
            }
            // Some strings are no templates, such as a description, so one that fails is no fault.
            NodeKind::JsonScalar(_) => {
                match node.literal().filter(|it| is_template(it)).map(parse_template) {
                    Some(Ok(template)) => walker.template(&template, &node.place),
                    _ => Shape::Unknown,
                }
            }
        })
    }

    fn member(&mut self, name: &str, node: &SyntaxNode) -> Shape {
        match name {
            // Its names are the resource's own attributes.
            "ignore_changes" => {}
            "dynamic" if let Ok(blocks) = node.as_blocks(1) => {
                blocks.iter().for_each(|block| self.dynamic(block.labels[0], block.body));
            }
            _ => return self.node(node),
        }
        Shape::Unknown
    }

    fn dynamic(&mut self, label: &str, block: &SyntaxNode) {
        let each = block.member("for_each").map(|it| self.node(it)).unwrap_or_default();
        let iterator = block.member("iterator").and_then(|it| match &it.kind {
            NodeKind::Expression(name) => name.as_variable().map(|name| name.as_str()),
            _ => it.literal(),
        });
        let names = vec![(iterator.unwrap_or(label), Shape::object([("value", each.item())]))];
        self.binding(names, |walker| {
            for (_, node) in block.members().filter(|(name, _)| *name != "for_each") {
                walker.node(node);
            }
        });
    }

    /// Each item is a path from the resource. In JSON, and before Terraform 0.12, it is in quotes.
    fn ignored(&mut self, list: &SyntaxNode, own: &Shape) {
        let mut items = Vec::new();
        match &list.kind {
            NodeKind::Expression(native) => {
                for item in native.as_array().into_iter().flatten() {
                    let path = item.as_str().map_or_else(|| Ok(item.clone()), parse_expression);
                    items.push((path.ok(), list.place.narrowed_to(item)));
                }
            }
            NodeKind::JsonArray(strings) => {
                for item in strings {
                    let path = item.literal().and_then(|it| parse_expression(it).ok());
                    items.push((path, item.place.clone()));
                }
            }
            _ => {}
        }
        for (path, place) in items {
            if let Some(path) = path {
                self.path_from(own, &path, &place);
            }
        }
    }
}
