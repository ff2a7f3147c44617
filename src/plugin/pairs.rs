//! Upgrade pairs: made-up states, and what a real binary answers to them.

use std::collections::BTreeMap;

use semver::Version;
use serde_json::{Value, json};

use super::binary::Binary;
use super::{generate, quirks};
use crate::engine::catalogue::join;
use crate::engine::provider::{Input, Provider, ProviderFailure};
use crate::error::Result;
use crate::upgraders::Recorded;

/// Decides the made-up states.
#[derive(Clone, Copy)]
pub(crate) struct Sampling {
    pub(crate) seed: u64,
    /// How many states for each stored version.
    pub(crate) cases: usize,
}

/// By type, the lines of pairs for made-up states at every version below the provider's own.
pub(crate) fn pairs(
    name: &str,
    binary: &Binary,
    release: &Version,
    sampling: Sampling,
) -> Result<BTreeMap<String, String>> {
    let mut files = BTreeMap::<String, String>::new();
    for (resource_type, from, _) in binary.upgrades() {
        if binary.must_not_run(resource_type, from) {
            continue;
        }
        for (case, input) in states(name, binary, resource_type, from, sampling)? {
            let mut line = pair(name, binary, resource_type, from, &input)?;
            line["release"] = json!(release);
            line["case"] = case.into();
            *files.entry(resource_type.to_owned()).or_default() += &format!("{line}\n");
        }
    }
    Ok(files)
}

pub(super) fn pair(
    name: &str,
    binary: &Binary,
    resource_type: &str,
    from: u64,
    input: &Value,
) -> Result<Value> {
    let to = binary.version_of(resource_type).unwrap_or(from);
    let mut line = json!({
        "pair_version": 1, "provider": name, "type": resource_type, "from": from, "to": to,
        "form": "json", "input": input,
    });
    let ask = || binary.ask(resource_type, from, Input::Json(input));
    match ask().and_then(|first| Ok((first.attributes, ask()?.attributes))) {
        Ok((output, again)) => {
            let volatile = differences(&output, &again, "");
            line["output"] = output;
            if !volatile.is_empty() {
                line["volatile"] = volatile.into();
            }
        }
        Err(ProviderFailure::Refused(refusal)) => {
            line["error"] = json!({"kind": "diagnostic", "message": refusal.message});
        }
        Err(ProviderFailure::Panicked(account)) => {
            line["error"] = json!({"kind": "crash", "message": account});
        }
        Err(ProviderFailure::Broken(error)) => return Err(error),
    }
    if binary.must_not_run(resource_type, from) {
        line["caveat"] = "wrong-unconfigured".into();
    } else if quirks::json_version(resource_type, from) != from && to > 1 {
        line["caveat"] = "chain-skipped".into();
    } else if line.get("output").is_some_and(|output| quirks::spoils_id(input, output)) {
        line["caveat"] = "provider-bug".into();
    }
    Ok(line)
}

/// Named, made-up states as the provider `name` would have stored them at version `from`.
pub(super) fn states(
    name: &str,
    binary: &Binary,
    resource_type: &str,
    from: u64,
    Sampling { seed, cases }: Sampling,
) -> Result<Vec<(String, Value)>> {
    let entry = Recorded::named(name).and_then(|it| it.catalogue().types.get(resource_type));
    let own = binary.schema(resource_type)?;
    let schema = entry.and_then(|entry| entry.schema_from(from)).unwrap_or(&own);
    let state = |number| {
        let (case, mut state) = generate::state(schema, seed, number);
        quirks::make_plausible(&mut state, from, number);
        (case, state)
    };
    Ok((0..cases).map(state).collect())
}

/// The paths at which two answers differ.
pub(super) fn differences(one: &Value, other: &Value, path: &str) -> Vec<String> {
    match (one, other) {
        (Value::Object(members), Value::Object(others)) if members.keys().eq(others.keys()) => {
            let inner = |(key, it)| differences(it, &other[key], &join(path, String::as_str(key)));
            members.iter().flat_map(inner).collect()
        }
        (Value::Array(items), Value::Array(others)) if items.len() == others.len() => {
            let inner = |(at, it)| differences(it, &other[at], &join(path, &usize::to_string(&at)));
            items.iter().enumerate().flat_map(inner).collect()
        }
        _ if one == other => Vec::new(),
        _ => vec![path.to_owned()],
    }
}
