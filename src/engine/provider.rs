//! A real provider as a source of steps. [`crate::plugin`] is the one that runs binaries.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::catalogue::{IdentitySchema, Schema};
use crate::error::{Error, ErrorKind};

/// An instance's attributes as they are stored.
#[derive(Clone, Copy)]
pub(crate) enum Input<'a> {
    Json(&'a Value),
    Flat(&'a BTreeMap<String, String>),
}

/// Why a provider gave no state. No message quotes an attribute's value.
#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum ProviderFailure {
    /// It answered with an error.
    #[error("answered: {}", .0.message)]
    Refused(Refusal),
    /// This input, sent alone, made it panic.
    #[error("crashed: {0}")]
    Panicked(String),
    /// The program does not work, whatever the input.
    #[error(transparent)]
    Broken(Error),
}

/// A provider's error, and what is known of its meaning. The message is only for showing.
#[derive(Debug, Clone)]
pub(crate) struct Refusal {
    pub(crate) message: String,
    /// The release no longer has the step from the stored version.
    pub(crate) lacks_step: bool,
    /// It is the Plugin Framework, and not the SDK, that cannot upgrade the state.
    pub(crate) by_framework: bool,
}

impl ProviderFailure {
    /// An answer that upstate itself finds wanting.
    pub(crate) fn refused(message: impl Into<String>) -> Self {
        Self::Refused(Refusal { message: message.into(), lacks_step: false, by_framework: false })
    }
}

impl From<ProviderFailure> for Error {
    fn from(failure: ProviderFailure) -> Self {
        match failure {
            ProviderFailure::Broken(error) => error,
            _ => Self::of(ErrorKind::Provider, failure),
        }
    }
}

pub(crate) struct Answer {
    pub(crate) attributes: Value,
    pub(crate) warnings: Vec<String>,
}

/// One release of a provider. It upgrades only to its own versions.
pub(crate) trait Provider: Send + Sync {
    /// Frees the memory of its process. The next call starts another.
    fn stop(&self);

    /// The schema version of a type, if the release has it.
    fn version_of(&self, resource_type: &str) -> Option<u64>;

    fn schema(&self, resource_type: &str) -> Result<Arc<Schema>, ProviderFailure>;

    /// The identity schemas by type. `None` if asking for them is an error.
    fn identities(&self) -> Option<&BTreeMap<String, IdentitySchema>>;

    /// Runs the steps from `stored`, and fits the result to the schema.
    fn upgrade(
        &self,
        resource_type: &str,
        stored: u64,
        input: Input<'_>,
    ) -> Result<Answer, ProviderFailure>;

    /// Brings an identity from the version `stored` to the release's own.
    fn upgrade_identity(
        &self,
        resource_type: &str,
        stored: u64,
        identity: &Value,
    ) -> Result<Answer, ProviderFailure>;
}
