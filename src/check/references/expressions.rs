//! The shape of each kind of expression.

use hcl_edit::expr::{Expression, ForExpr, FuncCall, Object, ObjectKey};
use hcl_edit::template::{Directive, Element, Template};
use hcl_edit::{Decorated, Ident};

use super::walker::Walker;
use crate::check::shape::Shape;
use crate::config::{FileLine, key_name};

impl Walker<'_> {
    /// `place` is that of the attribute that holds it.
    pub(super) fn expression(&mut self, expression: &Expression, place: &FileLine) -> Shape {
        self.nested(place, |walker| match expression {
            Expression::Null(_)
            | Expression::Bool(_)
            | Expression::Number(_)
            | Expression::String(_) => Shape::Unknown,
            Expression::Variable(name) => walker.bound(name.as_str()).unwrap_or_default(),
            Expression::Traversal(traversal) => walker.traversal(traversal, place),
            Expression::Parenthesis(inner) => walker.expression(inner.inner(), place),
            Expression::StringTemplate(template) => walker.template(template, place),
            Expression::HeredocTemplate(heredoc) => walker.template(&heredoc.template, place),
            Expression::Array(items) => only(walker.all(items, place)).list(),
            Expression::Object(object) => walker.object(object, place),
            Expression::FuncCall(call) => walker.call(call, place),
            Expression::ForExpr(each) => walker.comprehension(each, place),
            Expression::Conditional(it) => {
                walker.expression(&it.cond_expr, place);
                only(walker.all([&it.true_expr, &it.false_expr], place))
            }
            Expression::UnaryOp(it) => {
                walker.expression(&it.expr, place);
                Shape::Unknown
            }
            Expression::BinaryOp(it) => {
                walker.all([&it.lhs_expr, &it.rhs_expr], place);
                Shape::Unknown
            }
        })
    }

    /// The shapes of those that hold anything, which `null`, `[]` and `{}` do not.
    fn all<'e>(
        &mut self,
        expressions: impl IntoIterator<Item = &'e Expression>,
        place: &FileLine,
    ) -> Vec<Shape> {
        let is_empty = |it: &Expression| {
            it.is_null()
                || it.as_array().is_some_and(|it| it.is_empty())
                || it.as_object().is_some_and(|it| it.is_empty())
        };
        expressions
            .into_iter()
            .filter(|it| !is_empty(it))
            .map(|it| self.expression(it, place))
            .collect()
    }

    fn object(&mut self, object: &Object, place: &FileLine) -> Shape {
        let mut members = Vec::new();
        for (key, value) in object {
            if let ObjectKey::Expression(key) = key {
                self.expression(key, place);
            }
            let shape = self.expression(value.expr(), place);
            members.extend(key_name(key).map(|name| (name, shape)));
        }
        Shape::object(members)
    }

    fn call(&mut self, call: &FuncCall, place: &FileLine) -> Shape {
        let name = call.name.name.as_str();
        let was_guarded = self.scope.is_guarded;
        self.scope.is_guarded |= matches!(name, "try" | "can");
        let arguments = self.all(call.args.iter(), place);
        self.scope.is_guarded = was_guarded;
        if call.name.is_namespaced() || call.args.expand_final() {
            return Shape::Unknown;
        }
        let first = arguments.first().cloned().unwrap_or_default();
        match name {
            "element" | "one" => first.item(),
            "chunklist" => first.item().list().list(),
            "distinct" | "reverse" | "slice" | "tolist" | "toset" | "values" => first.item().list(),
            "coalescelist" | "concat" => only(arguments).item().list(),
            "nonsensitive" | "sensitive" | "try" => only(arguments),
            _ => Shape::Unknown,
        }
    }

    fn comprehension(&mut self, each: &ForExpr, place: &FileLine) -> Shape {
        let ForExpr { intro, key_expr, value_expr, grouping, cond, .. } = each;
        let item = self.expression(&intro.collection_expr, place).item();
        let value =
            self.binding(loop_names(intro.key_var.as_ref(), &intro.value_var, item), |walker| {
                walker.all(key_expr.iter().chain(cond.iter().map(|it| &it.expr)), place);
                walker.expression(value_expr, place)
            });
        match key_expr {
            Some(_) if *grouping => value.list().map(),
            Some(_) => value.map(),
            None => value.list(),
        }
    }

    /// A template that is only one interpolation keeps that value's shape.
    pub(super) fn template(&mut self, template: &Template, place: &FileLine) -> Shape {
        let was_in_template = std::mem::replace(&mut self.scope.is_in_template, true);
        let shapes = template.iter().map(|element| match element {
            Element::Literal(_) => Shape::Unknown,
            Element::Interpolation(it) => self.expression(&it.expr, place),
            Element::Directive(it) => self.nested(place, |walker| walker.directive(it, place)),
        });
        let shape = only(shapes.collect());
        self.scope.is_in_template = was_in_template;
        shape
    }

    fn directive(&mut self, directive: &Directive, place: &FileLine) -> Shape {
        match directive {
            Directive::If(it) => {
                self.expression(&it.if_expr.cond_expr, place);
                self.template(&it.if_expr.template, place);
                if let Some(otherwise) = &it.else_expr {
                    self.template(&otherwise.template, place);
                }
            }
            Directive::For(it) => {
                let each = &it.for_expr;
                let item = self.expression(&each.collection_expr, place).item();
                let names = loop_names(each.key_var.as_ref(), &each.value_var, item);
                self.binding(names, |walker| walker.template(&each.template, place));
            }
        }
        Shape::Unknown
    }
}

/// Of several, it is not known which one a value has.
fn only(shapes: Vec<Shape>) -> Shape {
    <[Shape; 1]>::try_from(shapes).map(|[shape]| shape).unwrap_or_default()
}

fn loop_names<'n>(
    key: Option<&'n Decorated<Ident>>,
    value: &'n Decorated<Ident>,
    item: Shape,
) -> Vec<(&'n str, Shape)> {
    let key = key.map(|name| (name.as_str(), Shape::Unknown));
    key.into_iter().chain([(value.as_str(), item)]).collect()
}
