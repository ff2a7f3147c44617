//! The messages of the plugin protocol, with only the fields that upstate uses.
//!
//! The numbers are those of `tfplugin5.proto` and `tfplugin6.proto`, which agree but for
//! an attribute's fields 10 and 11.

use std::collections::BTreeMap;

use prost::Message;
use prost::bytes::Bytes;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Protocol {
    Five = 5,
    Six = 6,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rpc {
    Schema,
    Upgrade,
    IdentitySchemas,
    UpgradeIdentity,
}

impl Rpc {
    pub(super) fn path(self, protocol: Protocol) -> String {
        let method = match (self, protocol) {
            (Self::Schema, Protocol::Five) => "GetSchema",
            (Self::Schema, Protocol::Six) => "GetProviderSchema",
            (Self::Upgrade, _) => "UpgradeResourceState",
            (Self::IdentitySchemas, _) => "GetResourceIdentitySchemas",
            (Self::UpgradeIdentity, _) => "UpgradeResourceIdentity",
        };
        format!("/tfplugin{}.Provider/{method}", protocol as u8)
    }
}

#[derive(Clone, Message)]
pub(super) struct SchemaReply {
    #[prost(message, optional, tag = "1")]
    pub(super) provider: Option<ResourceSchema>,
    #[prost(btree_map = "string, message", tag = "2")]
    pub(super) resources: BTreeMap<String, ResourceSchema>,
    #[prost(btree_map = "string, message", tag = "3")]
    pub(super) data_sources: BTreeMap<String, ResourceSchema>,
    #[prost(btree_map = "string, message", tag = "8")]
    pub(super) ephemeral_resources: BTreeMap<String, ResourceSchema>,
    #[prost(message, repeated, tag = "4")]
    pub(super) diagnostics: Vec<Diagnostic>,
    #[prost(message, optional, tag = "6")]
    pub(super) capabilities: Option<Capabilities>,
}

#[derive(Clone, Message)]
pub(super) struct Capabilities {
    /// Without it, each process must be asked for its schema before anything else.
    #[prost(bool, tag = "2")]
    pub(super) is_schema_call_optional: bool,
}

#[derive(Clone, Message)]
pub(super) struct IdentitySchemasReply {
    #[prost(btree_map = "string, message", tag = "1")]
    pub(super) types: BTreeMap<String, IdentityBlock>,
    #[prost(message, repeated, tag = "2")]
    pub(super) diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct IdentityBlock {
    #[prost(uint64, tag = "1")]
    pub(super) version: u64,
    #[prost(message, repeated, tag = "2")]
    pub(super) keys: Vec<IdentityKey>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct IdentityKey {
    #[prost(string, tag = "1")]
    pub(super) name: String,
    /// A cty type as JSON.
    #[prost(bytes = "bytes", tag = "2")]
    pub(super) cty: Bytes,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct ResourceSchema {
    #[prost(uint64, tag = "1")]
    pub(super) version: u64,
    /// A [`Block`], left encoded: a run needs few of a provider's thousands.
    #[prost(bytes = "bytes", tag = "2")]
    pub(super) block: Bytes,
}

#[derive(Clone, Message)]
pub(super) struct Block {
    /// Each an [`Attribute`].
    #[prost(bytes = "bytes", repeated, tag = "2")]
    pub(super) attributes: Vec<Bytes>,
    #[prost(message, repeated, tag = "3")]
    pub(super) blocks: Vec<NestedBlock>,
    #[prost(bool, tag = "6")]
    pub(super) deprecated: bool,
}

#[derive(Clone, Message)]
pub(super) struct Attribute {
    #[prost(string, tag = "1")]
    pub(super) name: String,
    /// A cty type as JSON. Empty where the attribute has a nested type.
    #[prost(bytes = "bytes", tag = "2")]
    pub(super) cty: Bytes,
    #[prost(bool, tag = "4")]
    pub(super) required: bool,
    #[prost(bool, tag = "5")]
    pub(super) optional: bool,
    #[prost(bool, tag = "6")]
    pub(super) computed: bool,
    #[prost(bool, tag = "7")]
    pub(super) sensitive: bool,
    #[prost(bool, tag = "9")]
    pub(super) deprecated: bool,
}

/// The same bytes as an [`Attribute`] with no type. In protocol 5 this field is a flag.
#[derive(Clone, Message)]
pub(super) struct Attribute6 {
    #[prost(message, optional, tag = "10")]
    pub(super) nested: Option<NestedType>,
}

/// The same bytes as an [`Attribute`] of protocol 5.
#[derive(Clone, Message)]
pub(super) struct WriteOnly5 {
    #[prost(bool, tag = "10")]
    pub(super) is_set: bool,
}

/// The same bytes as an [`Attribute`] of protocol 6.
#[derive(Clone, Message)]
pub(super) struct WriteOnly6 {
    #[prost(bool, tag = "11")]
    pub(super) is_set: bool,
}

#[derive(Clone, Message)]
pub(super) struct NestedType {
    /// Each an [`Attribute`].
    #[prost(bytes = "bytes", repeated, tag = "1")]
    pub(super) attributes: Vec<Bytes>,
    #[prost(int32, tag = "3")]
    pub(super) nesting: i32,
}

#[derive(Clone, Message)]
pub(super) struct NestedBlock {
    #[prost(string, tag = "1")]
    pub(super) name: String,
    #[prost(message, optional, tag = "2")]
    pub(super) block: Option<Block>,
    #[prost(int32, tag = "3")]
    pub(super) nesting: i32,
    #[prost(int64, tag = "4")]
    pub(super) min_items: i64,
    #[prost(int64, tag = "5")]
    pub(super) max_items: i64,
}

/// For attributes and for an identity alike.
#[derive(Clone, Message)]
pub(super) struct UpgradeRequest {
    #[prost(string, tag = "1")]
    pub(super) resource_type: String,
    #[prost(uint64, tag = "2")]
    pub(super) version: u64,
    #[prost(message, optional, tag = "3")]
    pub(super) state: Option<RawState>,
}

#[derive(Clone, Message)]
pub(super) struct RawState {
    #[prost(bytes = "bytes", tag = "1")]
    pub(super) json: Bytes,
    #[prost(btree_map = "string, string", tag = "2")]
    pub(super) flat: BTreeMap<String, String>,
}

#[derive(Clone, Message)]
pub(super) struct UpgradeReply {
    #[prost(message, optional, tag = "1")]
    pub(super) state: Option<DynamicValue>,
    #[prost(message, repeated, tag = "2")]
    pub(super) diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Message)]
pub(super) struct IdentityReply {
    #[prost(message, optional, tag = "1")]
    pub(super) identity: Option<IdentityData>,
    #[prost(message, repeated, tag = "2")]
    pub(super) diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Message)]
pub(super) struct IdentityData {
    #[prost(message, optional, tag = "1")]
    pub(super) value: Option<DynamicValue>,
}

#[derive(Clone, Message)]
pub(super) struct DynamicValue {
    #[prost(bytes = "bytes", tag = "1")]
    pub(super) msgpack: Bytes,
    #[prost(bytes = "bytes", tag = "2")]
    pub(super) json: Bytes,
}

#[derive(Clone, Message)]
pub(super) struct Diagnostic {
    #[prost(int32, tag = "1")]
    severity: i32,
    #[prost(string, tag = "2")]
    summary: String,
    #[prost(string, tag = "3")]
    detail: String,
    #[prost(message, optional, tag = "4")]
    path: Option<AttributePath>,
}

#[derive(Clone, Message)]
struct AttributePath {
    #[prost(message, repeated, tag = "1")]
    steps: Vec<PathStep>,
}

/// Keys and indexes are left out: a key is a value.
#[derive(Clone, Message)]
struct PathStep {
    #[prost(string, optional, tag = "1")]
    name: Option<String>,
}

impl Diagnostic {
    pub(super) fn is_warning(&self) -> bool {
        self.severity == 2
    }

    /// It may quote values.
    pub(super) fn text(&self) -> String {
        let steps = self.path.iter().flat_map(|path| &path.steps);
        let path = steps.filter_map(|step| step.name.as_deref()).collect::<Vec<_>>().join(".");
        let parts = [&path, &self.summary, &self.detail].map(String::as_str);
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
    }
}
