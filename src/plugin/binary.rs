//! One provider binary for the length of a run: its schemas, and its upgrades made safe to use.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::process::Breakdown;
use super::redact::{Subject, redact};
use super::release_schema::{self, Malformed};
use super::supervisor::Supervisor;
use super::wire::{
    Diagnostic, DynamicValue, IdentityReply, IdentitySchemasReply, RawState, Rpc, SchemaReply,
    UpgradeReply, UpgradeRequest,
};
use super::{diagnostics, digits, quirks, schema, value};
use crate::engine::catalogue::{IdentitySchema, Schema, Type};
use crate::engine::provider::{Answer, Input, Provider, ProviderFailure, Refusal};
use crate::engine::release_schema::ReleaseSchema;
use crate::system::hold;
use crate::upgraders::faults;

/// All that an audit needs of a binary. It is cached, so that an audit need not start one.
#[derive(Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Outline {
    /// The schema version of each type.
    pub(super) versions: BTreeMap<String, u64>,
    /// `None` if asking for them is an error.
    identities: Option<BTreeMap<String, IdentitySchema>>,
}

pub(crate) struct Binary {
    pub(super) outline: Outline,
    supervisor: Supervisor,
    /// As the provider sent them.
    described: OnceLock<Result<SchemaReply, ProviderFailure>>,
    /// Those that have been decoded.
    schemas: Mutex<HashMap<String, Arc<Schema>>>,
}

impl Binary {
    /// Terraform waits as long for a plugin to start.
    pub(crate) const TIMEOUT: Duration = Duration::from_secs(60);
    /// Past this many, the numbering has jumped, and the versions between never existed.
    pub(super) const MOST_STEPS: u64 = 32;

    /// With a `known` outline, the program is not started until it has a call to answer.
    pub(super) fn open(
        program: PathBuf,
        timeout: Duration,
        known: Option<Outline>,
    ) -> Result<Self, ProviderFailure> {
        let (outline, described, schemas) = Default::default();
        let supervisor = Supervisor::new(program, timeout);
        let mut binary = Self { outline, supervisor, described, schemas };
        binary.outline = match known {
            Some(outline) => outline,
            None => {
                let versions = binary.described()?.resources.iter();
                let versions = versions.map(|(name, it)| (name.clone(), it.version)).collect();
                Outline { versions, identities: binary.ask_for_identities()? }
            }
        };
        Ok(binary)
    }

    /// Whether the steps from `stored` are known to go wrong unconfigured, given JSON.
    pub(super) fn must_not_run(&self, resource_type: &str, stored: u64) -> bool {
        Some(stored) < self.version_of(resource_type)
            && faults::must_not_run(resource_type, stored, false).is_some()
    }

    /// Each type with migrations: a version that it may be stored at, and its own.
    pub(super) fn upgrades(&self) -> impl Iterator<Item = (&str, u64, u64)> {
        let types = self.outline.versions.iter();
        types.flat_map(|(name, &to)| {
            (0..to.min(Self::MOST_STEPS)).map(move |from| (&name[..], from, to))
        })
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
        let request = request(resource_type, version, input);
        let reply: UpgradeReply = self.supervisor.call(Rpc::Upgrade, request)?;
        let answer = answer(reply.state, &reply.diagnostics, &schema.root)?;
        if let Some(path) = value::write_only_in(&answer.attributes, schema) {
            return Err(ProviderFailure::refused(format!("a value in the write-only {path}")));
        }
        Ok(answer)
    }

    pub(crate) fn release_schema(&self) -> Result<ReleaseSchema, ProviderFailure> {
        release_schema::read(self.described()?).map_err(|Malformed(resource_type)| {
            self.supervisor.broken(&Breakdown::MalformedSchema { resource_type })
        })
    }

    fn described(&self) -> Result<&SchemaReply, ProviderFailure> {
        self.described.get_or_init(|| self.ask_for_schemas()).as_ref().map_err(Clone::clone)
    }

    /// Nothing can be done without them, so any failure here means that the binary is broken.
    fn ask_for_schemas(&self) -> Result<SchemaReply, ProviderFailure> {
        let failure = match self.supervisor.call::<_, SchemaReply>(Rpc::Schema, ()) {
            Ok(reply) => match diagnostics::refusal(&reply.diagnostics) {
                None => {
                    if reply.capabilities.as_ref().is_some_and(|it| it.is_schema_call_optional) {
                        self.supervisor.skip_schema_calls();
                    }
                    return Ok(reply);
                }
                Some(refusal) => {
                    let nothing =
                        Subject { resource_type: "", of: &Type::Dynamic, input: &Value::Null };
                    masked(ProviderFailure::Refused(refusal), nothing)
                }
            },
            Err(broken @ ProviderFailure::Broken(_)) => return Err(broken),
            Err(failure) => failure,
        };
        Err(self.supervisor.broken(&Breakdown::NoSchema(failure)))
    }

    /// A release that fails here still works with the tools that know no identities.
    fn ask_for_identities(
        &self,
    ) -> Result<Option<BTreeMap<String, IdentitySchema>>, ProviderFailure> {
        let reply: IdentitySchemasReply =
            match self.supervisor.call_if_implemented(Rpc::IdentitySchemas, ()) {
                Ok(reply) => reply.unwrap_or_default(),
                Err(broken @ ProviderFailure::Broken(_)) => return Err(broken),
                Err(_) => return Ok(None),
            };
        if diagnostics::refusal(&reply.diagnostics).is_some() {
            return Ok(None);
        }
        let types = reply.types.into_iter();
        Ok(types.map(|(name, block)| Some((name, schema::read_identity(block)?))).collect())
    }
}

impl Provider for Binary {
    fn stop(&self) {
        self.supervisor.stop();
    }

    fn version_of(&self, resource_type: &str) -> Option<u64> {
        self.outline.versions.get(resource_type).copied()
    }

    fn schema(&self, resource_type: &str) -> Result<Arc<Schema>, ProviderFailure> {
        let Some(resource) = self.described()?.resources.get(resource_type) else {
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

    fn identities(&self) -> Option<&BTreeMap<String, IdentitySchema>> {
        self.outline.identities.as_ref()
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
        let answer = made_safe(answer, Subject { resource_type, of: &schema.root, input: values })?;
        if quirks::spoils_id(values, &answer.attributes) {
            return Err(ProviderFailure::refused("an id made from an attribute that is not set"));
        }
        Ok(answer)
    }

    fn upgrade_identity(
        &self,
        resource_type: &str,
        stored: u64,
        identity: &Value,
    ) -> Result<Answer, ProviderFailure> {
        let Some(schema) = self.identities().and_then(|types| types.get(resource_type)) else {
            return Err(ProviderFailure::refused("this type has no identity"));
        };
        let of = Type::Object(schema.keys.clone());
        let request = request(resource_type, stored, Input::Json(identity));
        let reply: IdentityReply = self.supervisor.call(Rpc::UpgradeIdentity, request)?;
        let answer = answer(reply.identity.and_then(|it| it.value), &reply.diagnostics, &of);
        made_safe(answer, Subject { resource_type, of: &of, input: identity })
    }
}

fn request(resource_type: &str, version: u64, input: Input<'_>) -> UpgradeRequest {
    let state = match input {
        Input::Json(json) => RawState { json: json.to_string().into(), ..RawState::default() },
        Input::Flat(flat) => RawState { flat: flat.clone(), ..RawState::default() },
    };
    UpgradeRequest { resource_type: resource_type.to_owned(), version, state: Some(state) }
}

/// What a reply says, whose value should be an object of the type `of`.
fn answer(
    value: Option<DynamicValue>,
    diagnostics: &[Diagnostic],
    of: &Type,
) -> Result<Answer, ProviderFailure> {
    if let Some(refusal) = diagnostics::refusal(diagnostics) {
        return Err(ProviderFailure::Refused(refusal));
    }
    let attributes = value.and_then(|value| match &value.msgpack[..] {
        [] => serde_json::from_slice(&value.json).ok(),
        packed => value::decode(packed, of),
    });
    let Some(attributes @ Value::Object(_)) = attributes else {
        return Err(ProviderFailure::refused("no state that fits its own schema"));
    };
    Ok(Answer { attributes, warnings: diagnostics.iter().map(Diagnostic::text).collect() })
}

/// The answer with all of the input's digits, and with none of its values in the provider's words.
fn made_safe(
    answer: Result<Answer, ProviderFailure>,
    subject: Subject<'_>,
) -> Result<Answer, ProviderFailure> {
    let mut answer = answer.map_err(|failure| masked(failure, subject))?;
    if digits::restore(&mut answer.attributes, subject.input, subject.of).is_err() {
        return Err(ProviderFailure::refused("numbers so rounded that their digits are lost"));
    }
    answer.warnings.iter_mut().for_each(|warning| *warning = redact(warning, subject));
    Ok(answer)
}

fn masked(failure: ProviderFailure, subject: Subject<'_>) -> ProviderFailure {
    match failure {
        ProviderFailure::Refused(refusal) => {
            let message = redact(&refusal.message, subject);
            ProviderFailure::Refused(Refusal { message, ..refusal })
        }
        ProviderFailure::Panicked(account) => ProviderFailure::Panicked(redact(&account, subject)),
        ProviderFailure::Broken(_) => failure,
    }
}
