//! What the names in a module's expressions stand for, and where the walk through them is.

use std::collections::HashMap;

use crate::check::finding::Finding;
use crate::check::shape::Shape;
use crate::config::{FileLine, SyntaxNode};

/// Of expressions within each other, those of the locals that they name included.
const MAX_DEPTH: usize = 400;

#[derive(Default)]
pub(in crate::check) struct Names<'m> {
    /// Resources and module calls, by address.
    pub(in crate::check) declared: HashMap<String, Shape>,
    /// Those that have not been walked yet.
    pub(in crate::check) locals: HashMap<&'m str, &'m SyntaxNode>,
}

pub(in crate::check) struct Walker<'m> {
    pub(super) names: Names<'m>,
    pub(super) scope: Scope,
    pub(in crate::check) findings: Vec<Finding>,
    depth: usize,
    is_too_deep: bool,
}

/// What holds for one attribute, and not for the locals that it names.
#[derive(Default)]
pub(super) struct Scope {
    /// `each`, `self`, and the names of loops, the innermost last.
    pub(super) bound: Vec<(String, Shape)>,
    /// Within `try` or `can`.
    pub(super) is_guarded: bool,
    /// Its line may then be part of a string.
    pub(super) is_in_template: bool,
}

impl<'m> Walker<'m> {
    pub(in crate::check) fn new(names: Names<'m>) -> Self {
        Self { names, scope: Scope::default(), findings: Vec::new(), depth: 0, is_too_deep: false }
    }

    pub(super) fn binding<T>(
        &mut self,
        names: Vec<(&str, Shape)>,
        walk: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let before = self.scope.bound.len();
        self.scope.bound.extend(names.into_iter().map(|(name, shape)| (name.to_owned(), shape)));
        let result = walk(self);
        self.scope.bound.truncate(before);
        result
    }

    pub(super) fn bound(&self, name: &str) -> Option<Shape> {
        self.scope.bound.iter().rfind(|(it, _)| it == name).map(|(_, shape)| shape.clone())
    }

    /// Takes one step inwards, within the limit.
    pub(super) fn nested(
        &mut self,
        place: &FileLine,
        walk: impl FnOnce(&mut Self) -> Shape,
    ) -> Shape {
        if self.depth == MAX_DEPTH {
            if !std::mem::replace(&mut self.is_too_deep, true) {
                let cause = format!("expressions and locals nest more than {MAX_DEPTH} deep here");
                let finding = Finding::unchecked(cause).with_remedy("simplify them").at(place);
                self.findings.push(Finding { excerpt: None, ..finding });
            }
            return Shape::Unknown;
        }
        self.depth += 1;
        let shape = walk(self);
        self.depth -= 1;
        shape
    }
}
