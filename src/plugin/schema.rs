//! From a provider's description of a resource to its type.

use std::collections::BTreeMap;

use prost::Message;
use prost::bytes::Bytes;
use serde_json::Value;

use super::wire::{Attribute, Attribute6, Block, IdentityBlock, WriteOnly5, WriteOnly6};
use crate::engine::catalogue::{IdentitySchema, Schema, Type, join};

/// Far above any real schema. It bounds the recursion that prost's own limit does not see.
pub(super) const MAX_DEPTH: usize = 100;

/// `None` if the description is malformed.
pub(super) fn read(block: &Bytes) -> Option<Schema> {
    let mut schema = Schema::default();
    schema.root = block_type(&Block::decode(block.clone()).ok()?, "", &mut schema)?;
    Some(schema)
}

/// `None` if the description is malformed.
pub(super) fn read_identity(block: IdentityBlock) -> Option<IdentitySchema> {
    let keys = block.keys.into_iter();
    let keys = keys.map(|key| Some((key.name, from_cty(&serde_json::from_slice(&key.cty).ok()?)?)));
    Some(IdentitySchema { version: block.version, keys: keys.collect::<Option<_>>()? })
}

/// A type in cty's JSON notation.
pub(super) fn from_cty(cty: &Value) -> Option<Type> {
    let inner = &cty[1];
    let item = || from_cty(inner).map(Box::new);
    Some(match cty.as_str().or(cty[0].as_str())? {
        "string" => Type::String,
        "number" => Type::Number,
        "bool" => Type::Bool,
        "dynamic" => Type::Dynamic,
        "list" => Type::List(item()?),
        "set" => Type::Set(item()?),
        "map" => Type::Map(item()?),
        "tuple" => Type::Tuple(inner.as_array()?.iter().map(from_cty).collect::<Option<_>>()?),
        "object" => {
            let members = inner.as_object()?.iter();
            let members = members.map(|(name, member)| Some((name.clone(), from_cty(member)?)));
            Type::Object(members.collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

fn block_type(block: &Block, path: &str, schema: &mut Schema) -> Option<Type> {
    let mut members = attribute_types(&block.attributes, path, 0, schema)?;
    for nested in &block.blocks {
        let path = join(path, &nested.name);
        let inner = match &nested.block {
            Some(block) => block_type(block, &path, schema)?,
            None => Type::Object(BTreeMap::new()),
        };
        let of = match nest(nested.nesting, inner)? {
            // Blocks that hold a dynamic value can differ in type, so they are no collection.
            Type::List(item) | Type::Map(item) if holds_dynamic(&item) => Type::Dynamic,
            of => of,
        };
        if nested.max_items == 1 {
            schema.single.insert(path);
        }
        members.insert(nested.name.clone(), of);
    }
    Some(Type::Object(members))
}

fn attribute_types(
    attributes: &[Bytes],
    path: &str,
    depth: usize,
    schema: &mut Schema,
) -> Option<BTreeMap<String, Type>> {
    let member = |encoded: &Bytes| {
        let Attribute { name, cty, sensitive, .. } = Attribute::decode(encoded.clone()).ok()?;
        let path = Some(join(path, &name)).filter(|_| !name.is_empty() && depth < MAX_DEPTH)?;
        let of = if cty.is_empty() {
            let nested = Attribute6::decode(encoded.clone()).ok()?.nested?;
            let members = attribute_types(&nested.attributes, &path, depth + 1, schema)?;
            nest(nested.nesting, Type::Object(members))?
        } else {
            from_cty(&serde_json::from_slice(&cty).ok()?)?
        };
        if is_write_only(encoded) {
            schema.write_only.insert(path.clone());
        }
        if sensitive {
            schema.sensitive.insert(path);
        }
        Some((name, of))
    };
    attributes.iter().map(member).collect()
}

/// Neither protocol has a flag where the other has this one.
fn is_write_only(attribute: &[u8]) -> bool {
    WriteOnly5::decode(attribute).is_ok_and(|flag| flag.is_set)
        || WriteOnly6::decode(attribute).is_ok_and(|flag| flag.is_set)
}

fn nest(nesting: i32, inner: Type) -> Option<Type> {
    match nesting {
        1 | 5 => Some(inner),
        2 => Some(Type::List(inner.into())),
        3 => Some(Type::Set(inner.into())),
        4 => Some(Type::Map(inner.into())),
        _ => None,
    }
}

fn holds_dynamic(of: &Type) -> bool {
    match of {
        Type::String | Type::Number | Type::Bool => false,
        Type::Dynamic => true,
        Type::List(item) | Type::Set(item) | Type::Map(item) => holds_dynamic(item),
        Type::Tuple(items) => items.iter().any(holds_dynamic),
        Type::Object(members) => members.values().any(holds_dynamic),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::super::value::write_only_in;
    use super::super::wire::NestedBlock;
    use super::*;

    /// Field 10 is the flag in protocol 5, and field 11 in protocol 6.
    #[rstest]
    fn a_value_in_a_write_only_attribute_is_found(#[values(10, 11)] field: u8) {
        let attribute = |name: &str, rest: &[u8]| {
            let (name, cty) = (name.to_owned(), Bytes::from(r#""string""#));
            let start = Attribute { name, cty, ..Default::default() }.encode_to_vec();
            Bytes::from([&start, rest].concat())
        };
        let attributes = vec![attribute("name", &[]), attribute("password", &[field << 3, 1])];
        let block = Some(Block { attributes, ..Default::default() });
        let users =
            NestedBlock { name: "user".to_owned(), block, nesting: 2, ..Default::default() };
        let root = Block { blocks: vec![users], ..Default::default() };
        let schema = read(&root.encode_to_vec().into()).unwrap();
        let answer =
            |password| json!({"user": [{"name": "a"}, {"name": "b", "password": password}]});

        assert_eq!(write_only_in(&answer(json!(null)), &schema), None);
        assert_eq!(write_only_in(&answer(json!("c")), &schema), Some("user.password"));
    }
}
