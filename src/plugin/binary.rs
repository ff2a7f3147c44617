//! One provider binary for the length of a run: its schemas, and its upgrades made safe to use.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use serde_json::{Value, json};

use super::process::Breakdown;
use super::redact::redact;
use super::supervisor::Supervisor;
use super::wire::{RawState, ResourceSchema, Rpc, SchemaReply, UpgradeReply, UpgradeRequest};
use super::{diagnostics, digits, quirks, schema, value};
use crate::engine::catalogue::Schema;
use crate::engine::provider::{Answer, Input, Provider, ProviderFailure, Refusal};
use crate::system::hold;

pub(crate) type Versions = BTreeMap<String, u64>;

pub(crate) struct Binary {
    pub(super) versions: Versions,
    supervisor: Supervisor,
    /// As the provider sent them.
    resources: OnceLock<Result<BTreeMap<String, ResourceSchema>, ProviderFailure>>,
    /// Those that have been decoded.
    schemas: Mutex<HashMap<String, Arc<Schema>>>,
}

impl Binary {
    /// Terraform waits as long for a plugin to start.
    pub(crate) const TIMEOUT: Duration = Duration::from_secs(60);

    /// With `known` versions, the program is not started until it has a call to answer.
    pub(super) fn open(
        program: PathBuf,
        timeout: Duration,
        known: Option<Versions>,
    ) -> Result<Self, ProviderFailure> {
        let (versions, resources, schemas) = Default::default();
        let supervisor = Supervisor::new(program, timeout);
        let mut binary = Self { versions, supervisor, resources, schemas };
        binary.versions = match known {
            Some(versions) => versions,
            None => {
                binary.resources()?.iter().map(|(name, it)| (name.clone(), it.version)).collect()
            }
        };
        Ok(binary)
    }

    /// Each type with migrations: a version that it may be stored at, and its own.
    pub(super) fn upgrades(&self) -> impl Iterator<Item = (&str, u64, u64)> {
        // Past this many, the numbering has jumped, and the versions between never existed.
        const MOST_STEPS: u64 = 32;
        let types = self.versions.iter();
        types.flat_map(|(name, &to)| (0..to.min(MOST_STEPS)).map(move |from| (&name[..], from, to)))
    }

    /// The provider's own answer, with nothing corrected. Messages may quote values.
    pub(super) fn ask(
        &self,
        resource_type: &str,
        version: u64,
        input: Input<'_>,
    ) -> Result<Answer, ProviderFailure> {
        self.send(resource_type, &*self.schema(resource_type)?, version, input)
    }

    /// Needing the `schema` keeps an unknown type from a provider, which may crash on it.
    fn send(
        &self,
        resource_type: &str,
        schema: &Schema,
        version: u64,
        input: Input<'_>,
    ) -> Result<Answer, ProviderFailure> {
        let state = match input {
            Input::Json(json) => RawState { json: json.to_string().into(), ..RawState::default() },
            Input::Flat(flat) => RawState { flat: flat.clone(), ..RawState::default() },
        };
        let request =
            UpgradeRequest { resource_type: resource_type.to_owned(), version, state: Some(state) };
        let reply: UpgradeReply = self.supervisor.call(Rpc::Upgrade, request)?;
        if let Some(refusal) = diagnostics::refusal(&reply.diagnostics) {
            return Err(ProviderFailure::Refused(refusal));
        }
        let attributes = reply.state.and_then(|state| match &state.msgpack[..] {
            [] => serde_json::from_slice(&state.json).ok(),
            packed => value::decode(packed, &schema.root),
        });
        let Some(attributes @ Value::Object(_)) = attributes else {
            return Err(ProviderFailure::refused("no state that fits its own schema"));
        };
        Ok(Answer { attributes, warnings: reply.diagnostics.iter().map(|it| it.text()).collect() })
    }

    fn resources(&self) -> Result<&BTreeMap<String, ResourceSchema>, ProviderFailure> {
        self.resources.get_or_init(|| self.ask_for_resources()).as_ref().map_err(Clone::clone)
    }

    /// Nothing can be done without them, so any failure here means that the binary is broken.
    fn ask_for_resources(&self) -> Result<BTreeMap<String, ResourceSchema>, ProviderFailure> {
        let failure = match self.supervisor.call::<_, SchemaReply>(Rpc::Schema, ()) {
            Ok(reply) => match diagnostics::refusal(&reply.diagnostics) {
                None => return Ok(reply.resources),
                Some(refusal) => masked(ProviderFailure::Refused(refusal), &Value::Null),
            },
            Err(broken @ ProviderFailure::Broken(_)) => return Err(broken),
            Err(failure) => failure,
        };
        Err(self.supervisor.broken(&Breakdown::NoSchema(failure)))
    }
}

impl Provider for Binary {
    fn version_of(&self, resource_type: &str) -> Option<u64> {
        self.versions.get(resource_type).copied()
    }

    fn schema(&self, resource_type: &str) -> Result<Arc<Schema>, ProviderFailure> {
        let Some(resource) = self.resources()?.get(resource_type) else {
            return Err(ProviderFailure::refused("no such type"));
        };
        let mut schemas = hold(&self.schemas);
        if let Some(schema) = schemas.get(resource_type) {
            return Ok(Arc::clone(schema));
        }
        let Some(schema) = schema::read(&resource.block).map(Arc::new) else {
            let resource_type = resource_type.to_owned();
            return Err(self.supervisor.broken(&Breakdown::MalformedSchema { resource_type }));
        };
        schemas.insert(resource_type.to_owned(), Arc::clone(&schema));
        Ok(schema)
    }

    fn must_not_run(&self, resource_type: &str, stored: u64, is_flat: bool) -> Option<&str> {
        let is_due = Some(stored) < self.version_of(resource_type);
        if is_due { quirks::must_not_run(resource_type, stored, is_flat) } else { None }
    }

    fn upgrade(
        &self,
        resource_type: &str,
        stored: u64,
        input: Input<'_>,
    ) -> Result<Answer, ProviderFailure> {
        let current = match self.version_of(resource_type) {
            Some(current) if current >= stored => current,
            // The SDK would take a version from the future without a word.
            _ => {
                let message = format!("it has no version {stored} of this type");
                return Err(ProviderFailure::refused(message));
            }
        };
        let schema = self.schema(resource_type)?;
        let (flat, known);
        let (version, values) = match input {
            Input::Json(json) => (quirks::json_version(resource_type, stored).min(current), json),
            Input::Flat(map) => {
                flat = json!(map);
                (stored, &flat)
            }
        };
        let input = match input {
            // As in Terraform: with no step to read them, removed attributes are not even sent.
            Input::Json(json) if stored == current => {
                known = value::without_removed(json, &schema.root);
                Input::Json(&known)
            }
            _ => input,
        };
        let answer = self.send(resource_type, &schema, version, input);
        let mut answer = answer.map_err(|failure| masked(failure, values))?;
        if quirks::spoils_id(values, &answer.attributes) {
            return Err(ProviderFailure::refused("an id made from an attribute that is not set"));
        }
        if digits::restore(&mut answer.attributes, values, &schema.root).is_err() {
            return Err(ProviderFailure::refused("numbers so rounded that their digits are lost"));
        }
        answer.warnings.iter_mut().for_each(|warning| *warning = redact(warning, values));
        Ok(answer)
    }
}

/// The failure without any of `values` in the provider's words.
fn masked(failure: ProviderFailure, values: &Value) -> ProviderFailure {
    match failure {
        ProviderFailure::Refused(refusal) => {
            let message = redact(&refusal.message, values);
            ProviderFailure::Refused(Refusal { message, ..refusal })
        }
        ProviderFailure::Panicked(account) => ProviderFailure::Panicked(redact(&account, values)),
        ProviderFailure::Broken(_) => failure,
    }
}
