//! Terraform and OpenTofu states. Older formats are converted first, so the rest knows only 4.

pub(crate) mod address;
pub(crate) mod encryption;
pub(crate) mod flatmap;
mod identity;
pub(crate) mod legacy;
mod marks;
pub(crate) mod resource_address;
pub(crate) mod restructure;
pub(crate) mod writer;

use std::borrow::Cow;
use std::collections::HashSet;
use std::hash::BuildHasher;

use serde_json::{Map, Value};

use super::error::StateError;
use super::json::{Member, Object, Raw, Splice};
use crate::engine::catalogue::Type;
use crate::engine::{Attributes, Node, Unparsed};
use address::MAX_RESOURCE_ADDRESS;
pub(crate) use identity::ResourceIdentity;
pub(crate) use marks::Marks;

/// A format 4 document, indexed a resource at a time. Attributes stay text until they are asked for.
pub(crate) struct State<'a> {
    pub(crate) root: Object<'a>,
}

pub(crate) struct Resource<'a> {
    pub(crate) object: Object<'a>,
    pub(crate) managed: bool,
    pub(crate) resource_type: Cow<'a, str>,
    pub(crate) provider: Option<Raw<'a>>,
    pub(crate) address: String,
}

pub(crate) struct Instance<'a> {
    pub(crate) object: Object<'a>,
    pub(crate) address: String,
    /// OpenTofu's provider `for_each` puts the address here and not on the resource.
    pub(crate) provider: Option<Raw<'a>>,
    /// 0 where none is stored.
    pub(crate) schema_version: u64,
    pub(crate) body: Body<'a>,
    /// `None` if neither an identity nor a version above 0 is stored.
    pub(crate) identity: Option<ResourceIdentity<'a>>,
}

/// The addresses of the instances so far, as hashes: a state may have a million.
#[derive(Default)]
pub(crate) struct SeenAddresses(HashSet<u64>);

impl SeenAddresses {
    pub(crate) fn add(
        &mut self,
        Instance { address, object, .. }: &Instance<'_>,
    ) -> Result<(), StateError> {
        if !self.0.insert(self.0.hasher().hash_one(address)) {
            return Err(object.raw.malformed(format!("{address} is in the state twice")));
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Body<'a> {
    Json(Raw<'a>),
    Flat(Raw<'a>),
    Null,
}

impl<'a> State<'a> {
    pub(crate) fn index(root: Object<'a>) -> Result<Self, StateError> {
        root.whole_number("serial")?;
        Ok(Self { root })
    }

    pub(crate) fn resources(
        &self,
    ) -> Result<impl Iterator<Item = Result<Resource<'a>, StateError>> + use<'a>, StateError> {
        Ok(self.root.items("resources")?.map(Resource::index))
    }

    pub(crate) fn raise_serial(&self, splice: &mut Splice<'a>) -> Result<(), StateError> {
        let serial = self.root.whole_number("serial")?.unwrap_or(0).checked_add(1);
        let serial = serial.ok_or_else(|| self.root.raw.malformed("`serial` can go no higher"))?;
        splice.set(&self.root, "serial", &serial.into())
    }
}

impl<'a> Resource<'a> {
    fn index(raw: Raw<'a>) -> Result<Self, StateError> {
        let object = raw.object()?;
        let mode = object.required("mode")?;
        let (managed, prefix) = match mode.string()?.as_ref() {
            "managed" => (true, ""),
            "data" => (false, "data."),
            _ => return Err(mode.malformed("`mode` is neither \"managed\" nor \"data\"")),
        };
        let resource_type = object.required("type")?.string()?;
        let module = object.string("module")?.unwrap_or_default();
        let (dot, name) =
            (if module.is_empty() { "" } else { "." }, object.required("name")?.string()?);
        let address = [&module, dot, prefix, &resource_type, ".", &name].concat();
        if address.len() > MAX_RESOURCE_ADDRESS {
            return Err(raw.malformed("the address of this resource is longer than 4096 bytes"));
        }
        Ok(Self { provider: provider_of(&object)?, object, managed, resource_type, address })
    }

    pub(crate) fn instances(
        &self,
    ) -> Result<impl Iterator<Item = Result<Instance<'a>, StateError>>, StateError> {
        Ok(self.object.items("instances")?.map(|raw| {
            let instance = Instance::index(raw, &self.address)?;
            if self.provider.is_none() && instance.provider.is_none() {
                return Err(raw.malformed(format!("{} names no provider", instance.address)));
            }
            Ok(instance)
        }))
    }
}

impl<'a> Instance<'a> {
    fn index(raw: Raw<'a>, resource: &str) -> Result<Self, StateError> {
        let object = raw.object()?;
        let mut address = match object.field("index_key")? {
            Some(key) if key.text().contains(['\\', '[', '{']) => {
                format!("{resource}[{}]", key.value()?)
            }
            Some(key) => [resource, "[", key.text(), "]"].concat(),
            None => resource.to_owned(),
        };
        if let Some(key) = object.string("deposed")? {
            address += &format!(" (deposed {key})");
        }
        let body = match (object.field("attributes")?, object.field("attributes_flat")?) {
            (Some(raw), _) | (None, Some(raw)) if !raw.is_object() => {
                return Err(raw.malformed(format!("the attributes of {address} are no object")));
            }
            (Some(json), _) => Body::Json(json),
            (None, Some(flat)) => Body::Flat(flat),
            (None, None) => Body::Null,
        };
        let provider = provider_of(&object)?;
        let schema_version = object.whole_number("schema_version")?.unwrap_or(0);
        let identity = ResourceIdentity::of(&object)?;
        Ok(Self { object, address, provider, schema_version, body, identity })
    }

    /// Carries the instance's `sensitive_attributes` over to `attributes`, which are its own.
    pub(crate) fn marked(
        &self,
        mut attributes: Attributes,
    ) -> Result<(Attributes, Marks), StateError> {
        attributes.was_flat = matches!(self.body, Body::Flat(_));
        let marks = self.object.items("sensitive_attributes")?.map(Raw::value);
        let marks = Marks::apply(marks.collect::<Result<_, _>>()?, &mut attributes);
        Ok((attributes, marks))
    }

    pub(crate) fn store_version(
        &self,
        splice: &mut Splice<'a>,
        version: u64,
    ) -> Result<(), StateError> {
        if self.schema_version == version {
            return Ok(());
        }
        splice.set(&self.object, "schema_version", &version.into())
    }

    /// Stores new attributes, and their marks. `root` is their type, if that is known.
    pub(crate) fn store_attributes(
        &self,
        splice: &mut Splice<'a>,
        attributes: &Attributes,
        marks: &Marks,
        root: Option<&Type>,
    ) -> Result<(), StateError> {
        let unreadable =
            |_| self.object.raw.malformed("an attribute here has a key twice, or is no text");
        let mut json = attributes.root.to_json().map_err(unreadable)?;
        json.sort_all_objects();
        match (self.body, self.object.member("attributes")?, self.object.member("attributes_flat")?)
        {
            (Body::Flat(_), None, Some(flat)) => splice.replace(flat, "attributes", &json),
            (Body::Flat(_), Some(_), Some(_)) => {
                splice.set(&self.object, "attributes", &json)?;
                splice.set(&self.object, "attributes_flat", &Value::Null)?;
            }
            (_, member, _) => match (member, json, &attributes.unparsed) {
                (Some(member), Value::Object(parsed), Some(rest)) => {
                    splice.patch(member, parsed, rest.names())?
                }
                (_, json, _) => splice.set(&self.object, "attributes", &json)?,
            },
        }
        match marks.changed(&attributes.root, root) {
            Some(marks) => splice.set(&self.object, "sensitive_attributes", &marks.into()),
            None => Ok(()),
        }
    }
}

/// An instance's JSON attributes, left as text for as long as possible.
pub(crate) fn read_lazily(raw: Raw<'_>) -> Result<Attributes, StateError> {
    let object = raw.object()?;
    let is_plain = |member: &Member<'_>| matches!(member.name, Cow::Borrowed(_));
    // Terraform sorts them, which also shows that none is there twice.
    let is_sorted = object.members.is_sorted_by(|one, next| one.name.bytes().lt(next.name.bytes()));
    if !is_sorted || !object.members.iter().all(is_plain) {
        return Ok(Attributes::from_json(object.map()?.into()));
    }
    let inside = |part: Raw<'_>, quote: usize| {
        let (part, start) = (part.range(), raw.range().start);
        (part.start - start + quote) as u32..(part.end - start - quote) as u32
    };
    let members = object.members.iter().map(|it| [inside(it.key, 1), inside(it.value, 0)]);
    let parse = |text: &str| {
        let value = Raw::index(text, &mut Vec::new()).and_then(Raw::value);
        value.map_or_else(|_| Node::opaque(Value::Null, false), Node::from)
    };
    let mut attributes = Attributes::from_json(Map::new().into());
    attributes.unparsed = Some(Unparsed::new(raw.text(), members, parse));
    Ok(attributes)
}

fn provider_of<'a>(object: &Object<'a>) -> Result<Option<Raw<'a>>, StateError> {
    Ok(object.field("provider")?.filter(|raw| raw.text() != "\"\""))
}
