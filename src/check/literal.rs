//! As much of a value as can be seen without evaluating it.

use hcl_edit::expr::Expression;
use hcl_edit::template::Element;
use serde_json::Value;

use crate::config::{NodeKind, SyntaxNode, is_template, key_name};

pub(super) enum Literal<'a> {
    Null,
    Bool,
    Number,
    Text(&'a str),
    /// A string with something put in.
    Template,
    List(Vec<Self>),
    Object(Vec<(&'a str, Self)>),
    Unknown,
}

impl<'a> Literal<'a> {
    pub(super) fn of(node: &'a SyntaxNode) -> Self {
        match &node.kind {
            NodeKind::Expression(expression) => Self::native(expression),
            NodeKind::JsonScalar(Value::Null) => Self::Null,
            NodeKind::JsonScalar(Value::Bool(_)) => Self::Bool,
            NodeKind::JsonScalar(Value::Number(_)) => Self::Number,
            NodeKind::JsonScalar(Value::String(text)) if !is_template(text) => Self::Text(text),
            NodeKind::JsonArray(items) => Self::List(items.iter().map(Self::of).collect()),
            NodeKind::Body(_) if !node.members().any(|(name, _)| is_template(name)) => {
                Self::Object(node.members().map(|(name, it)| (name, Self::of(it))).collect())
            }
            _ => Self::Unknown,
        }
    }

    fn native(expression: &'a Expression) -> Self {
        match expression {
            Expression::Null(_) => Self::Null,
            Expression::Bool(_) => Self::Bool,
            Expression::Number(_) => Self::Number,
            Expression::String(text) => Self::Text(text.as_str()),
            Expression::Parenthesis(inner) => Self::native(inner.inner()),
            Expression::StringTemplate(template) => match template.as_single_element() {
                Some(Element::Interpolation(only)) => Self::native(&only.expr),
                _ => Self::Template,
            },
            Expression::HeredocTemplate(_) => Self::Template,
            Expression::Array(items) => Self::List(items.iter().map(Self::native).collect()),
            Expression::Object(object) => {
                let members =
                    object.iter().map(|(key, it)| Some((key_name(key)?, Self::native(it.expr()))));
                members.collect::<Option<_>>().map_or(Self::Unknown, Self::Object)
            }
            _ => Self::Unknown,
        }
    }
}
