//! Converts formats 1 to 3 (Terraform 0.11 and earlier) to format 4.
//!
//! Attributes stay flat and provider addresses stay legacy: the planner goes on from there, as it
//! would for a state that Terraform 0.12 had converted.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

use super::address::{MAX_RESOURCE_ADDRESS, ProviderAddress, is_identifier};
use super::flatmap::{self, Flat};
use crate::state::error::StateError;
use crate::state::json::{Object, Raw, compact, indented};

pub(crate) struct Converted {
    pub(crate) text: String,
    pub(crate) losses: Vec<ConversionLoss>,
}

/// Something that format 4 cannot hold as it was.
pub(crate) enum ConversionLoss {
    BackendSettings {
        key: &'static str,
    },
    /// An instance `named` another provider than its siblings, and is `given` theirs.
    OwnProvider {
        address: String,
        named: String,
        given: String,
    },
    /// A tainted object from format 1's list of them has become the current one.
    TaintedIsReplaced {
        address: String,
    },
    /// Such an object has become a deposed one.
    TaintedIsDestroyed {
        address: String,
    },
}

/// Module, mode, type and name: the order in which Terraform writes resources.
type ResourceKey = (String, &'static str, String, String);

struct MergedResource {
    provider: String,
    /// By count index.
    instances: BTreeMap<Option<u64>, Vec<Value>>,
}

struct Converter {
    version: u64,
    resources: BTreeMap<ResourceKey, MergedResource>,
    losses: Vec<ConversionLoss>,
}

pub(crate) fn has_resources(root: &Object<'_>) -> Result<bool, StateError> {
    for module in root.array("modules")? {
        if module.object()?.object("resources")?.is_some_and(|found| !found.members.is_empty()) {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(crate) fn convert(root: &Object<'_>, version: u64) -> Result<Converted, StateError> {
    if let Some(stray) = root.field("resources")? {
        return Err(stray.malformed(format!("`resources` belongs to format 4, not {version}")));
    }
    let mut converter = Converter { version, resources: BTreeMap::new(), losses: Vec::new() };
    let mut outputs = Map::new();
    for module in root.array("modules")? {
        let module = module.object()?;
        let path = module_path(&module)?;
        if path.is_empty() {
            for output in module.object("outputs")?.into_iter().flat_map(|found| found.members) {
                outputs.insert(output.name.into_owned(), convert_output(output.value, version)?);
            }
        }
        for member in module.object("resources")?.into_iter().flat_map(|found| found.members) {
            converter.add(&path, member.key, &member.value.object()?)?;
        }
    }
    for key in ["remote", "backend"] {
        if root.field(key)?.is_some() {
            converter.losses.push(ConversionLoss::BackendSettings { key });
        }
    }
    let resources: Vec<Value> = converter.resources.into_iter().map(print_resource).collect();
    let state = json!({
        "version": 4,
        "terraform_version": root.string("terraform_version")?.unwrap_or("0.0.0".into()),
        "serial": root.whole_number("serial")?.unwrap_or(0),
        "lineage": root.string("lineage")?.unwrap_or_default(),
        "outputs": outputs,
        "resources": resources,
    });
    Ok(Converted { text: indented(&state), losses: converter.losses })
}

impl Converter {
    fn add(&mut self, module: &str, key: Raw<'_>, entry: &Object<'_>) -> Result<(), StateError> {
        let text = key.string()?;
        let (mode, resource_type, name, index) = split_key(&text)
            .filter(|_| module.len() + text.len() < MAX_RESOURCE_ADDRESS)
            .ok_or_else(|| key.malformed("a resource's key is [data.]TYPE.NAME[.INDEX]"))?;
        let prefix = if module.is_empty() { String::new() } else { format!("{module}.") };
        let provider = provider_address(entry, &prefix, resource_type)?;
        let instances = self.instances(entry, index, &format!("{prefix}{text}"))?;

        let id = (module.to_owned(), mode, resource_type.to_owned(), name.to_owned());
        let resource = self.resources.entry(id).or_insert_with(|| MergedResource {
            provider: provider.clone(),
            instances: BTreeMap::new(),
        });
        if resource.provider != provider {
            self.losses.push(ConversionLoss::OwnProvider {
                address: format!("{prefix}{text}"),
                named: provider,
                given: resource.provider.clone(),
            });
        }
        match resource.instances.insert(index, instances) {
            Some(_) => Err(key.malformed("this resource is in the state twice")),
            None => Ok(()),
        }
    }

    fn instances(
        &mut self,
        entry: &Object<'_>,
        index: Option<u64>,
        address: &str,
    ) -> Result<Vec<Value>, StateError> {
        let plain = |raw| (raw, false);
        let mut current = entry.field("primary")?.map(plain);
        let mut deposed: Vec<_> = entry.array("deposed")?.into_iter().map(plain).collect();
        // Format 1 lists tainted objects apart. Terraform drops them, though they still exist.
        let listed = entry.field("tainted")?.filter(|tainted| tainted.is_array());
        for tainted in listed.map(Raw::array).transpose()?.unwrap_or_default() {
            let address = address.to_owned();
            if current.is_none() {
                current = Some((tainted, true));
                self.losses.push(ConversionLoss::TaintedIsReplaced { address });
            } else {
                deposed.push((tainted, true));
                self.losses.push(ConversionLoss::TaintedIsDestroyed { address });
            }
        }
        let deposed = deposed.into_iter().filter(|(raw, _)| !raw.is_null()).zip(1_u32..);
        let objects = current.map(|object| (object, 0)).into_iter().chain(deposed);
        objects
            .map(|((raw, tainted), n)| self.instance(&raw.object()?, index, tainted, n))
            .collect()
    }

    /// `deposed` is 0 for the current object.
    fn instance(
        &self,
        object: &Object<'_>,
        index: Option<u64>,
        tainted: bool,
        deposed: u32,
    ) -> Result<Value, StateError> {
        let mut flat =
            object.field("attributes")?.map(flatmap::read).transpose()?.unwrap_or_default();
        if self.version < 3 {
            recount_maps(&mut flat);
        }
        if let Some(id) = object.string("id")?
            && flat.get("id").is_none_or(String::is_empty)
        {
            flat.insert("id".to_owned(), id.into_owned());
        }
        let mut meta =
            object.object("meta")?.map(|meta| meta.map()).transpose()?.unwrap_or_default();
        let version = meta.get("schema_version");
        let version = version.and_then(|v| v.as_u64().or_else(|| v.as_str()?.parse().ok()));
        if version.is_some() {
            meta.shift_remove("schema_version");
        }
        let tainted = tainted || object.is_true("tainted")?;
        let private = (!meta.is_empty()).then(|| BASE64_STANDARD.encode(compact(&meta.into())));
        Ok(without_nulls(json!({
            "index_key": index,
            "status": tainted.then_some("tainted"),
            "deposed": (deposed > 0).then(|| format!("{deposed:08x}")),
            "schema_version": version.unwrap_or(0),
            "attributes_flat": flat,
            "private": private,
        })))
    }
}

fn print_resource(
    ((module, mode, resource_type, name), resource): (ResourceKey, MergedResource),
) -> Value {
    let mut printed = without_nulls(json!({
        "module": (!module.is_empty()).then_some(module),
        "mode": mode,
        "type": resource_type,
        "name": name,
        "provider": resource.provider,
    }));
    printed["instances"] = resource.instances.into_values().flatten().collect();
    printed
}

fn without_nulls(mut object: Value) -> Value {
    if let Value::Object(members) = &mut object {
        members.retain(|_, value| !value.is_null());
    }
    object
}

fn module_path(module: &Object<'_>) -> Result<String, StateError> {
    let mut names = Vec::new();
    for (depth, raw) in module.array("path")?.into_iter().enumerate() {
        match raw.string()? {
            name if depth == 0 && name == "root" => {}
            name if depth > 0 && is_identifier(&name) => names.push(format!("module.{name}")),
            _ => {
                return Err(
                    raw.malformed("a module's path is \"root\" and then valid module names")
                );
            }
        }
    }
    Ok(names.join("."))
}

fn split_key(key: &str) -> Option<(&'static str, &str, &str, Option<u64>)> {
    let (mode, rest) = key.strip_prefix("data.").map_or(("managed", key), |rest| ("data", rest));
    let mut parts = rest.splitn(3, '.');
    let (resource_type, name) = (parts.next()?, parts.next()?);
    let index = parts.next().map(str::parse).transpose().ok()?;
    (!resource_type.is_empty() && !name.is_empty()).then_some((mode, resource_type, name, index))
}

fn provider_address(
    entry: &Object<'_>,
    module_prefix: &str,
    resource_type: &str,
) -> Result<String, StateError> {
    let implied = resource_type.split('_').next().unwrap_or(resource_type);
    let address = match entry.string("provider")?.unwrap_or(implied.into()) {
        absolute if absolute.contains("provider.") => absolute.into_owned(),
        relative => format!("{module_prefix}provider.{relative}"),
    };
    match ProviderAddress::parse(&address) {
        Some(_) => Ok(address),
        None => Err(entry.raw.malformed("this resource's provider is no plain name or alias")),
    }
}

/// Before format 3, maps were counted under `#` like lists. Their keys tell them apart.
fn recount_maps(flat: &mut Flat) {
    let counted = flat.keys().filter_map(|key| key.strip_suffix('#').filter(|p| p.ends_with('.')));
    let counted: Vec<String> = counted.map(str::to_owned).collect();
    for prefix in counted {
        let inside = flat.range(prefix.clone()..).map_while(|(key, _)| key.strip_prefix(&prefix));
        let mut children = inside.filter(|key| *key != "#").peekable();
        let is_empty = children.peek().is_none();
        let is_index = |key: &str| key.split('.').next().is_some_and(|i| i.parse::<i64>().is_ok());
        if (is_empty || !children.all(is_index))
            && let Some(count) = flat.remove(&format!("{prefix}#"))
            && !is_empty
        {
            flat.insert(prefix + "%", count);
        }
    }
}

fn convert_output(raw: Raw<'_>, version: u64) -> Result<Value, StateError> {
    let (value, sensitive) = if version == 1 {
        (raw.value()?, false)
    } else {
        let output = raw.object()?;
        (output.field("value")?.map_or(Ok(Value::Null), Raw::value)?, output.is_true("sensitive")?)
    };
    let of = implied_type(&value);
    let mut output = Value::from_iter([("value", value), ("type", of)]);
    if sensitive {
        output["sensitive"] = true.into();
    }
    Ok(output)
}

/// The type that Terraform gives an old output: a collection if all elements agree.
fn implied_type(value: &Value) -> Value {
    fn common<'v>(mut types: impl Iterator<Item = &'v Value>) -> Option<Value> {
        types.next().filter(|first| types.all(|other| other == *first)).cloned()
    }
    let pair = |kind: &str, inner: Value| Value::from(vec![kind.into(), inner]);
    match value {
        Value::Null => "dynamic".into(),
        Value::Bool(_) => "bool".into(),
        Value::Number(_) => "number".into(),
        Value::String(_) => "string".into(),
        Value::Array(items) => {
            let types: Vec<Value> = items.iter().map(implied_type).collect();
            common(types.iter()).map_or_else(|| pair("tuple", types.into()), |of| pair("list", of))
        }
        Value::Object(members) => {
            let types: Map<_, _> =
                members.iter().map(|(k, v)| (k.clone(), implied_type(v))).collect();
            common(types.values())
                .map_or_else(|| pair("object", types.into()), |of| pair("map", of))
        }
    }
}
