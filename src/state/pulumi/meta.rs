//! `__meta`: a string of JSON in a resource's outputs, in which the version is a string again.

use serde_json::{Map, Value};

use crate::engine::Stored;
use crate::state::json::{Raw, compact};

pub(crate) const KEY: &str = "__meta";
const VERSION: &str = "schema_version";

pub(crate) struct Meta {
    /// `None` if there is no `__meta`.
    fields: Option<Map<String, Value>>,
    version: Option<u64>,
}

/// Why `__meta` cannot be read.
#[derive(Debug, thiserror::Error)]
pub(crate) enum MetaError {
    #[error("`__meta` is a secret")]
    Secret,
    #[error("`__meta` is not a string")]
    NotAString,
    #[error("`__meta` does not hold a JSON object")]
    NotAnObject,
    #[error("the version in `__meta` is not a string of digits")]
    BadVersion,
}

impl Meta {
    /// Reads the property, or says why it cannot be read. Such a one is never taken as missing.
    pub(crate) fn read(property: Option<&Value>) -> Result<Self, MetaError> {
        let text = match property {
            None | Some(Value::Null) => return Ok(Self { fields: None, version: None }),
            Some(Value::String(text)) => text,
            Some(other) if super::secrets::is_secret(other) => return Err(MetaError::Secret),
            Some(_) => return Err(MetaError::NotAString),
        };
        let fields = match Raw::parse(text).and_then(Raw::value) {
            Ok(Value::Object(fields)) => fields,
            Ok(Value::Null) => Map::new(),
            _ => return Err(MetaError::NotAnObject),
        };
        let version = fields.get(VERSION).map(|version| {
            let number = version.as_str().and_then(|digits| digits.parse().ok());
            number.ok_or(MetaError::BadVersion)
        });
        Ok(Self { version: version.transpose()?, fields: Some(fields) })
    }

    /// What the bridge makes of it. `legacy_applies` is for SDK types with no raw state delta.
    pub(crate) fn stored(&self, legacy_applies: bool) -> Stored {
        match self.version {
            Some(version) => Stored::At(version),
            None if self.fields.is_none() && legacy_applies => Stored::Unmarked,
            None => Stored::Missing,
        }
    }

    /// The property with another version and every other key kept.
    pub(crate) fn with_version(&self, version: u64) -> Value {
        let mut fields = self.fields.clone().unwrap_or_default();
        fields.insert(VERSION.to_owned(), version.to_string().into());
        compact(&fields.into()).into()
    }
}
