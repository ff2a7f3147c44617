//! Strings, numbers and booleans, and the conversions between them.

use serde::Deserialize;
use serde_json::Value;

/// A type that [`Attributes::retype`](crate::Attributes::retype) converts to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Scalar {
    /// Text.
    String,
    /// A number of any length.
    Number,
    /// True or false.
    Bool,
}

/// What a value should have been, such as "a number".
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Expected(pub(crate) &'static str);

/// Converts as Terraform does, or says what was expected. Null stays null.
pub(crate) fn convert(value: &Value, to: Scalar) -> Result<Value, Expected> {
    match (to, value) {
        (_, Value::Null)
        | (Scalar::String, Value::String(_))
        | (Scalar::Number, Value::Number(_))
        | (Scalar::Bool, Value::Bool(_)) => Ok(value.clone()),
        (Scalar::String, Value::Number(_) | Value::Bool(_)) => Ok(value.to_string().into()),
        (Scalar::String, _) => Err(Expected("a string, a number or a boolean")),
        (Scalar::Number, _) => {
            let number = value.as_str().and_then(|text| text.parse().ok());
            number.map(Value::Number).ok_or(Expected("a number"))
        }
        (Scalar::Bool, _) => match value.as_str() {
            Some("true" | "1") => Ok(true.into()),
            Some("false" | "0") => Ok(false.into()),
            _ => Err(Expected("a boolean")),
        },
    }
}
