//! Translates values between Pulumi's shape and Terraform's, by a layout.
//!
//! A stored value may come from an older schema than its layout, so reading follows the value
//! where the two disagree, and makes opaque what it cannot place.

use std::collections::HashMap;

use serde_json::Value;

use super::secrets::bare;
use crate::engine::{
    Field, Fields, Kind, Layout, Members, Node, Scalar, camel_case, convert, snake_case,
};

/// Starts the attribute name of a property that has no Terraform name, which is kept as it is.
const VERBATIM: char = '\0';

/// A value cannot be laid out as asked without being read, or without dropping items.
pub(super) enum Misfit {
    Sealed,
    Unreadable,
    SeveralItems,
}

/// Finds the attribute behind each property of one block.
pub(super) struct Names<'f> {
    fields: &'f Fields,
    by_property: HashMap<&'f str, (&'f String, &'f Field)>,
}

impl<'f> Names<'f> {
    pub(super) fn new(fields: &'f Fields) -> Self {
        let by_property = fields.iter().map(|entry| (entry.1.name.as_str(), entry)).collect();
        Self { fields, by_property }
    }

    pub(super) fn attribute(&self, property: &str) -> (String, Option<&'f Field>) {
        if let Some((name, field)) = self.by_property.get(property) {
            return ((*name).clone(), Some(field));
        }
        let name = snake_case(property);
        let reversible = camel_case(&name) == property && !self.fields.contains_key(&name);
        (if reversible { name } else { format!("{VERBATIM}{property}") }, None)
    }
}

/// The property that holds an attribute.
pub(super) fn property_name(attribute: &str, fields: &Fields) -> String {
    match (fields.get(attribute), attribute.strip_prefix(VERBATIM)) {
        (Some(field), _) => field.name.clone(),
        (None, Some(verbatim)) => verbatim.to_owned(),
        (None, None) => camel_case(attribute),
    }
}

pub(super) fn layout_of(field: Option<&Field>) -> &Layout {
    field.map_or(&Layout::Unknown, |field| &field.layout)
}

pub(super) fn to_terraform(node: &Node, layout: &Layout) -> Node {
    let list =
        |items: &[Node], item| Kind::List(items.iter().map(|n| to_terraform(n, item)).collect());
    let kind = match (&node.kind, layout) {
        (Kind::Opaque(opaque), _) => {
            let mut opaque = opaque.clone();
            opaque.layout = is_nested(layout).then(|| layout.clone());
            Kind::Opaque(opaque)
        }
        (Kind::Scalar(Value::Null), Layout::Single(_)) => Kind::List(Vec::new()),
        (Kind::List(items), Layout::List(item)) => list(items, item),
        (Kind::List(items), Layout::Single(item)) if !matches!(**item, Layout::List(_)) => {
            list(items, item)
        }
        (_, Layout::Single(item)) | (Kind::Object(_), Layout::List(item)) => {
            list(std::slice::from_ref(node), item)
        }
        (Kind::List(items), _) => list(items, &Layout::Unknown),
        (Kind::Scalar(value), Layout::Coerced { terraform, .. }) => coerced(value, *terraform),
        (Kind::Scalar(_), _) => node.kind.clone(),
        (Kind::Object(entries), Layout::Map(item)) => {
            Kind::Object(entries.iter().map(|(k, v)| (k.clone(), to_terraform(v, item))).collect())
        }
        (Kind::Object(properties), Layout::Block(fields)) => {
            let names = Names::new(fields);
            let members = properties.iter().map(|(property, value)| {
                let (name, field) = names.attribute(property);
                (name, to_terraform(value, layout_of(field)))
            });
            Kind::Object(members.collect())
        }
        // A map and a block look alike, and only one of them has its keys renamed.
        (Kind::Object(_), _) => return unreadable(node),
    };
    Node::from(kind).secret_if(node.secret)
}

/// An opaque value. If part of it is secret, all of it is; if part is sealed, it cannot move.
pub(super) fn unreadable(node: &Node) -> Node {
    match bare(node) {
        Some(stored) => Node::opaque(stored, false).secret_if(node.holds_secret()),
        None => Node::opaque(Value::Null, true),
    }
}

pub(super) fn to_pulumi(node: &Node, layout: &Layout) -> Result<Node, Misfit> {
    let list =
        |items: &[Node], item| items.iter().map(|n| to_pulumi(n, item)).collect::<Result<_, _>>();
    let kind = match (&node.kind, layout) {
        (Kind::Opaque(opaque), _) => match &opaque.layout {
            Some(inside) if inside != layout => {
                return Err(if opaque.sealed { Misfit::Sealed } else { Misfit::Unreadable });
            }
            _ => node.kind.clone(),
        },
        (Kind::List(items), Layout::Single(item)) => match &items[..] {
            [] => Kind::Scalar(Value::Null),
            [only] => return Ok(to_pulumi(only, item)?.secret_if(node.secret)),
            _ => return Err(Misfit::SeveralItems),
        },
        (Kind::List(items), Layout::List(item)) => Kind::List(list(items, item)?),
        (Kind::List(items), _) => Kind::List(list(items, &Layout::Unknown)?),
        (Kind::Scalar(value), Layout::Coerced { pulumi, .. }) => coerced(value, *pulumi),
        (Kind::Scalar(_), _) => node.kind.clone(),
        (Kind::Object(members), Layout::Block(fields)) => {
            let properties = members.iter().map(|(name, value)| {
                Ok((property_name(name, fields), field_to_pulumi(value, fields.get(name))?))
            });
            Kind::Object(properties.collect::<Result<Members, _>>()?)
        }
        (Kind::Object(entries), _) => {
            let item = if let Layout::Map(item) = layout { item } else { &Layout::Unknown };
            let entries = entries.iter().map(|(k, v)| Ok((k.clone(), to_pulumi(v, item)?)));
            Kind::Object(entries.collect::<Result<Members, _>>()?)
        }
    };
    Ok(Node::from(kind).secret_if(node.secret))
}

pub(super) fn field_to_pulumi(node: &Node, field: Option<&Field>) -> Result<Node, Misfit> {
    to_pulumi(node, layout_of(field))
}

/// Marks the attributes that `fields` call secret, in Terraform's shape.
pub(super) fn mark_secrets(members: &mut Members, fields: &Fields) {
    for (name, member) in members {
        // Nothing says that an attribute of unknown history was not secret.
        let field = fields.get(name);
        member.secret |= field.is_none_or(|field| field.secret) && name != "id";
        mark_inside(member, layout_of(field));
    }
}

fn mark_inside(node: &mut Node, layout: &Layout) {
    match (&mut node.kind, layout) {
        (Kind::Object(members), Layout::Block(fields)) => mark_secrets(members, fields),
        (Kind::Object(entries), Layout::Map(item)) => {
            entries.values_mut().for_each(|entry| mark_inside(entry, item));
        }
        (Kind::List(items), Layout::List(item) | Layout::Single(item)) => {
            items.iter_mut().for_each(|each| mark_inside(each, item));
        }
        _ => {}
    }
}

fn is_nested(layout: &Layout) -> bool {
    !matches!(layout, Layout::Scalar | Layout::Unknown)
}

/// Like the bridge, this leaves a value that has no form in the other type as it is.
fn coerced(value: &Value, to: Scalar) -> Kind {
    Kind::Scalar(convert(value, to).unwrap_or_else(|_| value.clone()))
}
