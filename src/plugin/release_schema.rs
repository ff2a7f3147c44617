//! From a provider's description of itself to its [`ReleaseSchema`].

use std::collections::BTreeMap;

use indexmap::IndexSet;
use prost::Message;
use prost::bytes::Bytes;
use serde_json::Value;

use super::schema::MAX_DEPTH;
use super::wire::{Attribute, Attribute6, Block, ResourceSchema, SchemaReply};
use crate::engine::release_schema::{
    Body, BodyId, FORMAT_VERSION, Member, ReleaseSchema, Role, TypeSchema, ValueType,
};

/// The name of a type whose description is malformed.
pub(super) struct Malformed(pub(super) String);

pub(super) fn read(reply: &SchemaReply) -> Result<ReleaseSchema, Malformed> {
    let mut reader = Reader::default();
    let provider = reader.type_schema(&reply.provider.clone().unwrap_or_default());
    Ok(ReleaseSchema {
        release_schema_version: FORMAT_VERSION,
        provider: provider.ok_or_else(|| Malformed("provider".to_owned()))?,
        resources: reader.types(&reply.resources)?,
        data_sources: reader.types(&reply.data_sources)?,
        ephemeral_resources: reader.types(&reply.ephemeral_resources)?,
        bodies: reader.bodies.into_iter().collect(),
    })
}

#[derive(Default)]
struct Reader {
    bodies: IndexSet<Body>,
    /// Whether the type in hand has an argument that the old SDK could not have declared.
    is_beyond_the_sdk: bool,
}

impl Reader {
    fn types(
        &mut self,
        described: &BTreeMap<String, ResourceSchema>,
    ) -> Result<BTreeMap<String, TypeSchema>, Malformed> {
        let mut types = BTreeMap::new();
        for (name, schema) in described {
            let schema = self.type_schema(schema).ok_or_else(|| Malformed(name.clone()))?;
            types.insert(name.clone(), schema);
        }
        Ok(types)
    }

    fn type_schema(&mut self, schema: &ResourceSchema) -> Option<TypeSchema> {
        let block = Block::decode(schema.block.clone()).ok()?;
        self.is_beyond_the_sdk = false;
        let body = self.block(&block)?;
        let strict_syntax = self.is_beyond_the_sdk;
        Some(TypeSchema { body, deprecated: block.deprecated, strict_syntax })
    }

    fn block(&mut self, block: &Block) -> Option<BodyId> {
        let (mut body, empty) = (self.attributes(&block.attributes, 0)?, Block::default());
        for nested in &block.blocks {
            let inner = nested.block.as_ref().unwrap_or(&empty);
            let of = nest(nested.nesting, self.block(inner)?)?;
            let most = if matches!(of, ValueType::Object(_)) { 1 } else { nested.max_items };
            let role = Role::Block {
                least: nested.min_items.try_into().ok()?,
                most: most.try_into().ok()?,
            };
            body.insert(nested.name.clone(), Member { of, role, deprecated: inner.deprecated });
        }
        Some(self.keep(body))
    }

    fn attributes(&mut self, attributes: &[Bytes], depth: usize) -> Option<Body> {
        let mut body = Body::new();
        for encoded in attributes {
            let attribute =
                Attribute::decode(encoded.clone()).ok().filter(|_| depth < MAX_DEPTH)?;
            let of = if attribute.cty.is_empty() {
                let nested = Attribute6::decode(encoded.clone()).ok()?.nested?;
                let members = self.attributes(&nested.attributes, depth + 1)?;
                self.is_beyond_the_sdk = true;
                nest(nested.nesting, self.keep(members))?
            } else {
                let cty: Value = serde_json::from_slice(&attribute.cty).ok()?;
                let of = self.value_type(&cty)?;
                self.is_beyond_the_sdk |= cty[0] == "tuple" || !sdk_could_declare(&of);
                of
            };
            let role = match attribute {
                Attribute { required: true, .. } => Role::Required,
                Attribute { computed: true, optional: false, .. } => Role::ReadOnly,
                _ => Role::Optional,
            };
            body.insert(attribute.name, Member { of, role, deprecated: attribute.deprecated });
        }
        Some(body)
    }

    /// A type in cty's JSON notation, where an object's third item names its optional members.
    fn value_type(&mut self, cty: &Value) -> Option<ValueType> {
        Some(match cty.as_str().or(cty[0].as_str())? {
            "string" => ValueType::String,
            "number" => ValueType::Number,
            "bool" => ValueType::Bool,
            "dynamic" | "tuple" => ValueType::Dynamic,
            "list" => ValueType::List(self.value_type(&cty[1])?.into()),
            "set" => ValueType::Set(self.value_type(&cty[1])?.into()),
            "map" => ValueType::Map(self.value_type(&cty[1])?.into()),
            "object" => {
                let mut body = Body::new();
                for (name, member) in cty[1].as_object()? {
                    let is_optional =
                        cty[2].as_array().is_some_and(|it| it.iter().any(|it| it == name));
                    let role = if is_optional { Role::Optional } else { Role::Key };
                    let of = self.value_type(member)?;
                    body.insert(name.clone(), Member { of, role, deprecated: false });
                }
                ValueType::Object(self.keep(body))
            }
            _ => return None,
        })
    }

    fn keep(&mut self, body: Body) -> BodyId {
        BodyId(self.bodies.insert_full(body).0)
    }
}

/// The tools take blocks for arguments only in a type all of whose arguments pass this.
fn sdk_could_declare(of: &ValueType) -> bool {
    use ValueType::{List, Map, Object, Set};
    match of {
        Object(_) => false,
        List(item) | Set(item) | Map(item) => match &**item {
            Object(_) => !matches!(of, Map(_)),
            List(inner) | Set(inner) | Map(inner) => inner.is_primitive(),
            _ => true,
        },
        _ => true,
    }
}

fn nest(nesting: i32, body: BodyId) -> Option<ValueType> {
    let inner = ValueType::Object(body);
    match nesting {
        1 | 5 => Some(inner),
        2 => Some(ValueType::List(inner.into())),
        3 => Some(ValueType::Set(inner.into())),
        4 => Some(ValueType::Map(inner.into())),
        _ => None,
    }
}
