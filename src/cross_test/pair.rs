//! Checks upgraders against the recorded answers of a real provider.
//!
//! A recording is JSON Lines, one call of the provider's `UpgradeResourceState` per line.
//! `docs/library.md` gives the fields and the rules of comparison.

use std::str::FromStr;

use serde::Deserialize;
use serde_json::Value;

use crate::engine::catalogue::{Type, TypeEntry, join};
use crate::engine::{Attributes, Registry, Request, Scalar, Stored, UpgradeError, convert};
use crate::state::terraform::flatmap;
use crate::upgraders::{Leftovers, Recorded};

/// One input, and what the real provider made of it.
#[derive(Debug, Clone)]
pub struct Pair(PairLine);

#[derive(Debug, Clone, Deserialize)]
struct PairLine {
    pair_version: Option<u32>,
    provider: String,
    #[serde(default)]
    release: Value,
    #[serde(rename = "type")]
    resource_type: String,
    from: u64,
    to: u64,
    form: Option<String>,
    input: Value,
    output: Option<Value>,
    #[serde(default)]
    volatile: Vec<String>,
    caveat: Option<String>,
}

/// Why a pair does not hold.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PairError {
    /// The line is no pair, or one that cannot be checked.
    #[error("not a usable pair: {0}")]
    Unusable(String),
    /// The upgrade failed.
    #[error(transparent)]
    Upgrade(#[from] UpgradeError),
    /// The result differs from the provider's at these paths.
    #[error("the provider answers otherwise at {}", .0.join(", "))]
    Differs(Vec<String>),
}

impl FromStr for Pair {
    type Err = PairError;

    fn from_str(line: &str) -> Result<Self, PairError> {
        match serde_json::from_str::<PairLine>(line.trim_start_matches('\u{feff}')) {
            Ok(line) if line.pair_version.unwrap_or(1) == 1 => Ok(Self(line)),
            Ok(_) => Err(unusable("it has a later `pair_version`; use a newer upstate")),
            Err(error) => {
                Err(unusable(format!("a field is wrong or missing at column {}", error.column())))
            }
        }
    }
}

impl Pair {
    /// Whether there is an answer to copy: the provider gave one, and it has no caveat.
    pub fn is_model(&self) -> bool {
        self.0.output.is_some() && self.0.caveat.is_none()
    }

    /// Runs the registry's steps on the input, and gives the result if it matches the answer.
    ///
    /// Volatile attributes only have to be there: check them in the result.
    ///
    /// # Errors
    /// If the pair has no answer, the upgrade fails, or the result differs.
    pub fn check(&self, registry: &Registry) -> Result<Value, PairError> {
        let PairLine { provider, resource_type, from, to, volatile, .. } = &self.0;
        let expected = self.0.output.as_ref().ok_or_else(|| unusable("it has no `output`"))?;
        let entry =
            Recorded::named(provider).and_then(|it| it.catalogue().types.get(resource_type));
        let mut attributes = self.input(entry)?;
        let request = Request::new(provider, resource_type, Stored::At(*from), *to);
        registry.upgrade(request, &mut attributes)?;
        let release = self.0.release.as_str().and_then(|text| text.parse().ok());
        let leftovers =
            registry.drop_removed(provider, resource_type, release.as_ref(), &mut attributes);
        let actual = attributes.to_json().map_err(|error| unusable(error.to_string()))?;

        let of = entry.and_then(|entry| entry.schema_from(*to)).map(|schema| &schema.root);
        let mut paths = Vec::new();
        compare(&actual, expected, of, leftovers, "", &mut paths);
        paths.retain(|path| !volatile.contains(path) || actual[path].is_null());
        if paths.is_empty() { Ok(actual) } else { Err(PairError::Differs(paths)) }
    }

    fn input(&self, entry: Option<&TypeEntry>) -> Result<Attributes, PairError> {
        let input = self.0.input.clone();
        if self.0.form.as_deref() != Some("flatmap") {
            return Ok(Attributes::from_json(input));
        }
        let schema = entry.and_then(|entry| entry.schema_from(self.0.from));
        let flat = serde_json::from_value(input).ok();
        let expanded =
            flat.zip(schema).and_then(|(flat, schema)| flatmap::expand(&flat, schema, true));
        let no_types = || unusable("its flat attributes fit no catalogue");
        let mut attributes = Attributes::from_json(expanded.ok_or_else(no_types)?);
        attributes.was_flat = true;
        Ok(attributes)
    }
}

fn unusable(why: impl Into<String>) -> PairError {
    PairError::Unusable(why.into())
}

/// Adds the paths at which the provider could tell `actual` from `expected`.
///
/// A provider fits every answer to its schema: it fills in missing attributes, converts scalars
/// and sorts sets. None of that is a step's work. An attribute that is left over does count, since
/// `terraform show -json` fails on it.
fn compare(
    actual: &Value,
    expected: &Value,
    of: Option<&Type>,
    leftovers: Leftovers,
    path: &str,
    paths: &mut Vec<String>,
) {
    let child = |key: &str| of.and_then(|of| of.child(key));
    let same = match (actual, expected) {
        (Value::Null, Value::Array(items)) => items.is_empty(),
        (Value::Null, Value::Object(members)) if path == "timeouts" => {
            members.values().all(Value::is_null)
        }
        (Value::Object(members), Value::Object(wanted)) => {
            for (key, value) in wanted {
                compare(&actual[key], value, child(key), leftovers, &join(path, key), paths);
            }
            let mut left_over = members.keys().filter(|key| !wanted.contains_key(*key));
            if matches!(of, Some(Type::Map(_))) {
                left_over.next().is_none()
            } else {
                let faults = left_over.filter(|_| leftovers == Leftovers::AreFaults);
                paths.extend(faults.map(|key| join(path, key)));
                true
            }
        }
        (Value::Array(items), Value::Array(wanted)) if items.len() != wanted.len() => false,
        (Value::Array(items), Value::Array(wanted)) if matches!(of, Some(Type::List(_))) => {
            for (index, (item, value)) in items.iter().zip(wanted).enumerate() {
                compare(item, value, child("0"), leftovers, &join(path, &index.to_string()), paths);
            }
            true
        }
        (Value::Array(items), Value::Array(wanted)) => {
            let mut unmatched: Vec<&Value> = items.iter().collect();
            wanted.iter().all(|value| {
                let found = unmatched.iter().position(|item| {
                    let mut inner = Vec::new();
                    compare(item, value, child("0"), leftovers, path, &mut inner);
                    inner.is_empty()
                });
                found.map(|index| unmatched.remove(index)).is_some()
            })
        }
        _ => convert(actual, Scalar::String)
            .is_ok_and(|it| Ok(it) == convert(expected, Scalar::String)),
    };
    if !same {
        paths.push(path.to_owned());
    }
}
