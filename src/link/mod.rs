//! The engine behind a versioned JSON interface, for a bridge that is not written in Rust.
//!
//! `docs/wasm-interface.md` describes the messages. This module needs no catalogue: the caller
//! passes the target version and the Pulumi names.

pub(crate) mod resource;
pub(crate) mod review;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use self::resource::{LinkedType, Ran};
use self::review::{Review, chain_faults};
use crate::engine::{Fields, Registry};
use crate::error::{Error, Result};
use crate::rollout::{Reason, Rollout, terraform_name};

const INTERFACE: u32 = 1;

#[derive(Deserialize)]
struct Versioned {
    interface: u32,
}

#[derive(Deserialize)]
struct Call {
    start: Option<StartCall>,
    upgrade: Option<UpgradeCall>,
    inspect: Option<InspectCall>,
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
    /// Whether to answer with a [`Review`] too.
    #[serde(default)]
    review: bool,
}

#[derive(Deserialize)]
struct InspectCall {
    provider: String,
    resource_type: String,
    target: u64,
    fields: Fields,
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
            Call { start: Some(start), upgrade: None, inspect: None } => self.start(&start),
            Call { start: None, upgrade: Some(call), inspect: None } => self.upgrade_outputs(call),
            Call { start: None, upgrade: None, inspect: Some(call) } => Ok(self.inspect(&call)),
            _ => Err(Error::usage("a call has either `start` or `upgrade` or `inspect`")),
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
        let seed = BASE64_STANDARD.decode(&call.seed).ok().and_then(|seed| seed.try_into().ok());
        let seed = seed.ok_or_else(|| Error::usage("`seed` is not 32 bytes in base64"))?;
        let linked = LinkedType {
            registry: self,
            provider: &terraform_name(&call.provider),
            resource_type: &call.resource_type,
            target: call.target,
            framework: call.framework,
            fields: &call.fields,
        };
        let upgraded = match linked.upgrade(call.outputs, call.zero_default, seed)? {
            Ran::Current => return Ok(json!({"outcome": "current"})),
            Ran::HeldByFlag => return Ok(json!({"outcome": "held-by-flag"})),
            Ran::NeedsProvider { .. } => return Ok(json!({"outcome": "needs-provider"})),
            Ran::Upgraded(upgraded) => upgraded,
        };
        let mut answer = json!({
            "outcome": "upgraded",
            "from": upgraded.from,
            "outputs": upgraded.rewritten.properties,
            "new_secrets": upgraded.rewritten.new_secrets,
        });
        if call.review {
            let Review { declared, left_over, unknown, .. } = Review::of(&linked, &upgraded);
            answer["declared"] = json!(declared);
            answer["left_over"] = json!(left_over);
            answer["unknown"] = json!(unknown);
        }
        Ok(answer)
    }

    fn inspect(&self, call: &InspectCall) -> Value {
        let chain = self.chain(&terraform_name(&call.provider), &call.resource_type);
        let faults = chain.map(|chain| chain_faults(chain, call.target, &call.fields));
        json!({"faults": Value::from_iter(faults.iter().flatten().map(ToString::to_string))})
    }
}
