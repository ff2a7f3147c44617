//! An instance's identity: what names it in its cloud. Both tools store one from their 1.12.

use serde_json::Value;

use crate::state::StateError;
use crate::state::json::{Object, Splice};

const VALUE: &str = "identity";
const VERSION: &str = "identity_schema_version";

pub(crate) struct ResourceIdentity<'a> {
    /// 0 where none is stored.
    pub(crate) version: u64,
    /// Terraform goes by the version even where this is missing.
    pub(crate) value: Option<Object<'a>>,
}

impl<'a> ResourceIdentity<'a> {
    pub(super) fn of(instance: &Object<'a>) -> Result<Option<Self>, StateError> {
        let version = instance.whole_number(VERSION)?.unwrap_or(0);
        let value = instance.object(VALUE)?;
        Ok((version > 0 || value.is_some()).then_some(Self { version, value }))
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.value.iter().flat_map(|value| &value.members).map(|member| member.name.as_ref())
    }

    /// A create that failed can leave such an identity.
    pub(crate) fn is_all_null(&self) -> bool {
        let members = self.value.as_ref().map_or(&[][..], |value| &value.members);
        !members.is_empty() && members.iter().all(|member| member.value.is_null())
    }

    /// Stores a new identity in `instance`.
    pub(crate) fn store(
        splice: &mut Splice<'a>,
        instance: &Object<'a>,
        version: u64,
        value: &Value,
    ) -> Result<(), StateError> {
        splice.set(instance, VERSION, &version.into())?;
        splice.set(instance, VALUE, value)
    }

    /// Leaves `instance` as one that never had an identity. The next refresh gives it a new one.
    pub(crate) fn remove(
        &self,
        splice: &mut Splice<'a>,
        instance: &Object<'a>,
    ) -> Result<(), StateError> {
        if self.version > 0 {
            splice.set(instance, VERSION, &0.into())?;
        }
        splice.remove(instance, VALUE)
    }
}
