//! What the chains of several providers have in common: tables of short chains, and edits.

use serde_json::Value;

use crate::engine::{
    Attributes, Expected, Property, ProviderBuilder, Shape, StepError, camel_case,
};

pub(super) type Step = fn(&mut Attributes) -> Result<(), StepError>;

/// A row per resource type, with an item for each of its steps from version 0.
pub(super) type Table<T> = &'static [(&'static str, &'static [T])];

/// The reason for leaving a step of the SDK's older kind to the provider.
pub(super) const FLAT_ONLY: &str = "it rewrites flat attributes older than any recorded release";

/// Registers chains that consist of built-in steps.
pub(super) fn build_in(provider: &mut ProviderBuilder, table: Table<Step>) {
    for (resource_type, steps) in table {
        for (from, step) in (0..).zip(*steps) {
            provider.resource(resource_type).step(from, *step);
        }
    }
}

/// Registers chains whose steps only the provider has, each with the reason.
pub(super) fn declare(provider: &mut ProviderBuilder, table: Table<&str>) {
    for (resource_type, reasons) in table {
        for (from, reason) in (0..).zip(*reasons) {
            provider.resource(resource_type).provider_only(from, reason);
        }
    }
}

/// An attribute that has the bridge's default name in Pulumi, and that nobody keeps secret.
pub(super) fn plain(attribute: &str, shape: Shape) -> Property {
    Property::new(&camel_case(attribute), shape).not_secret()
}

/// The step of a provider that raised a version and changes no value.
pub(super) fn unchanged(_: &mut Attributes) -> Result<(), StepError> {
    Ok(())
}

/// Sets an attribute that is absent. The provider leaves a null as it is.
pub(super) fn add(
    state: &mut Attributes,
    path: &str,
    value: impl Into<Value>,
) -> Result<(), StepError> {
    if state.contains(path)? { Ok(()) } else { state.set(path, value) }
}

/// Makes `to` the same as `from`. The provider does so even if `from` is absent.
pub(super) fn mirror(state: &mut Attributes, from: &str, to: &str) -> Result<(), StepError> {
    if state.contains(from)? { state.copy(from, to) } else { state.set(to, Value::Null) }
}

/// Keeps the part of a string that `part` picks. A null stays null.
pub(super) fn shorten(
    state: &mut Attributes,
    path: &str,
    part: fn(&str) -> Option<&str>,
) -> Result<(), StepError> {
    state.convert_with(path, &|value| {
        Ok(value.as_str().and_then(part).map(Value::from).unwrap_or(value))
    })
}

/// The SDK stores an unset string as an empty one, where the Plugin Framework has null.
pub(super) fn empty_to_null(state: &mut Attributes, path: &str) -> Result<(), StepError> {
    state.convert_with(path, &|value| Ok(if value == "" { Value::Null } else { value }))
}

/// Turns a string into the whole number that it spells, and an empty one into `if_empty`.
pub(super) fn parse_number(
    state: &mut Attributes,
    path: &str,
    if_empty: Option<i64>,
) -> Result<(), StepError> {
    state.convert_with(path, &|value| match value.as_str() {
        Some("") => Ok(if_empty.into()),
        Some(digits) => {
            digits.parse::<i64>().map(Value::from).map_err(|_| Expected("a whole number"))
        }
        None => Ok(value),
    })
}
