//! The engine behind a versioned JSON interface, for a bridge that is not written in Rust.
//!
//! `docs/wasm-interface.md` describes the messages. This module needs no catalogue: the caller
//! passes the target version and the Pulumi names.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::engine::{Fields, Outcome, Registry, Request};
use crate::error::{Error, ErrorKind, Result};
use crate::rollout::{Reason, Rollout, terraform_name};
use crate::state::pulumi::delta;
use crate::state::pulumi::meta::{self, Meta};
use crate::state::pulumi::outputs::Outputs;
use crate::state::pulumi::secrets::Vault;

const INTERFACE: u32 = 1;

#[derive(Deserialize)]
struct Versioned {
    interface: u32,
}

#[derive(Deserialize)]
struct Call {
    start: Option<StartCall>,
    upgrade: Option<UpgradeCall>,
}

#[derive(Deserialize)]
struct StartCall {
    provider: String,
    release: Option<String>,
    /// The flag file's bytes in base64; absent for the compiled default.
    flags: Option<String>,
    enable: Option<String>,
    disable: Option<String>,
}

#[derive(Deserialize)]
struct UpgradeCall {
    provider: String,
    resource_type: String,
    target: u64,
    framework: bool,
    #[serde(default)]
    zero_default: bool,
    /// 32 random bytes in base64.
    seed: String,
    /// How Pulumi holds the attributes at the target version.
    fields: Fields,
    outputs: Map<String, Value>,
}

impl Registry {
    /// Answers one call of the JSON interface that `docs/wasm-interface.md` describes.
    ///
    /// Every failure is an answer too: `{"interface": 1, "error": "..."}`.
    pub fn answer(&self, call: &[u8]) -> Vec<u8> {
        let mut answer =
            self.dispatch(call).unwrap_or_else(|error| json!({"error": error.to_string()}));
        answer["interface"] = INTERFACE.into();
        answer.to_string().into_bytes()
    }

    fn dispatch(&self, call: &[u8]) -> Result<Value> {
        // serde's message may quote a secret, so only its place is passed on.
        let malformed = |error: serde_json::Error| {
            let (line, column) = (error.line(), error.column());
            Error::usage(format!(
                "not a call of interface {INTERFACE}: see line {line}, column {column}"
            ))
        };
        let Versioned { interface } = serde_json::from_slice(call).map_err(malformed)?;
        if interface != INTERFACE {
            let message = format!("this module speaks interface {INTERFACE}, not {interface}");
            return Err(Error::usage(message).hint("build it again"));
        }
        match serde_json::from_slice(call).map_err(malformed)? {
            Call { start: Some(start), upgrade: None } => self.start(&start),
            Call { start: None, upgrade: Some(upgrade) } => self.upgrade_outputs(upgrade),
            _ => Err(Error::usage("a call has either `start` or `upgrade`")),
        }
    }

    fn start(&self, call: &StartCall) -> Result<Value> {
        let rollout = match &call.flags {
            Some(flags) => {
                let not_base64 = |_| Error::usage("`flags` is not base64");
                let file = BASE64_STANDARD.decode(flags).map_err(not_base64)?;
                match Rollout::parse(file) {
                    Ok(rollout) => rollout,
                    Err(error) => return Ok(json!({"error": error.to_string(), "in_flags": true})),
                }
            }
            None => Rollout::default(),
        };
        let rollout = rollout.with_environment(|name| {
            if name == "UPSTATE_ENABLE" { call.enable.clone() } else { call.disable.clone() }
        });
        let release = call.release.as_ref().and_then(|v| v.trim_start_matches('v').parse().ok());
        let decision = rollout.decide(&call.provider, release.as_ref());
        let types: Vec<&str> = self.resource_types(&terraform_name(&call.provider)).collect();
        Ok(json!({
            "zero_default": decision.on,
            "by_stage": matches!(decision.reason, Reason::Stage(_)),
            "reason": decision.to_string(),
            "resource_types": types,
        }))
    }

    fn upgrade_outputs(&self, call: UpgradeCall) -> Result<Value> {
        let (resource_type, fields) = (&call.resource_type, &call.fields);
        let provider = terraform_name(&call.provider);
        let meta = Meta::read(call.outputs.get(meta::KEY)).map_err(unusable)?;
        let stored = meta.stored(!call.framework && !call.outputs.contains_key(delta::KEY));
        let request = Request::new(&provider, resource_type, stored, call.target);
        let request = request.zero_default(call.zero_default);
        let (from, to) = match request.due().map_err(unusable)? {
            Outcome::Upgraded { from, to } => (from, to),
            Outcome::HeldByFlag { .. } => return Ok(json!({"outcome": "held-by-flag"})),
            Outcome::Current => return Ok(json!({"outcome": "current"})),
        };
        let chain = match self.chain(&provider, resource_type) {
            Some(chain) if chain.route(from, to).is_ok() => chain,
            _ => return Ok(json!({"outcome": "needs-provider"})),
        };

        let mut old_fields = fields.clone();
        chain.restore_removed(from, to, &mut old_fields);
        let mut outputs =
            Outputs::read(call.outputs, old_fields, &Vault::Locked).map_err(unusable)?;
        outputs.assume_secrets();
        let seed = BASE64_STANDARD.decode(&call.seed).ok().and_then(|seed| seed.try_into().ok());
        let seed = seed.ok_or_else(|| Error::usage("`seed` is not 32 bytes in base64"))?;
        let mut attributes = outputs.attributes().with_seed(seed);
        self.upgrade(request, &mut attributes).map_err(unusable)?;

        let misfit = |error| {
            let message = "the upgraded state does not fit the schema";
            Error::new(ErrorKind::State, message).caused_by(error).at(resource_type)
        };
        let mut rewritten = outputs.rewrite(&attributes, fields).map_err(misfit)?;
        rewritten.properties.insert(meta::KEY.to_owned(), meta.with_version(to));
        if outputs.delta_holds_values {
            // Outputs alone would lose those values. This delta lasts for one call only.
            let Ok(raw) = attributes.to_json() else {
                return Ok(json!({"outcome": "needs-provider"}));
            };
            rewritten.properties.insert(delta::KEY.to_owned(), json!({"replace": {"raw": raw}}));
        }
        Ok(json!({
            "outcome": "upgraded",
            "from": from,
            "outputs": rewritten.properties,
            "new_secrets": rewritten.new_secrets,
        }))
    }
}

/// The outputs of the call cannot be upgraded, for a reason that speaks for itself.
fn unusable(source: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::of(ErrorKind::State, source)
}
