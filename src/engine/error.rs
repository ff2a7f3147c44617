//! The engine's errors. They name attributes and never hold their values.

use std::borrow::Cow;
use std::fmt::Display;

/// Why a step could not do its work.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StepError {
    /// An attribute holds something that the step does not expect.
    #[error("`{path}` is not {expected}")]
    #[non_exhaustive]
    Unexpected {
        /// The attribute.
        path: String,
        /// What it should be, such as "a string".
        expected: Cow<'static, str>,
    },
    /// A move would overwrite a different value.
    #[error("`{path}` already holds another value")]
    #[non_exhaustive]
    Occupied {
        /// The destination.
        path: String,
    },
    /// The step reads a sealed secret whose key is not available.
    #[error("`{path}` is a sealed secret")]
    #[non_exhaustive]
    NeedsSecret {
        /// The attribute.
        path: String,
    },
    /// The step reads a Pulumi value that has no known Terraform form, such as an asset.
    #[error("`{path}` is an asset or an object of undeclared shape")]
    #[non_exhaustive]
    Unreadable {
        /// The attribute.
        path: String,
    },
    /// Any other failure.
    #[error("{reason}")]
    #[non_exhaustive]
    Failed {
        /// What went wrong.
        reason: &'static str,
    },
    /// Any other failure, in words that the step put together.
    #[error("{message}")]
    #[non_exhaustive]
    Described {
        /// What went wrong.
        message: String,
    },
    /// The step panicked. The message is left out, since it may quote a secret.
    #[error("it panicked")]
    Panicked,
}

impl StepError {
    /// The attribute at `path` is not what `expected` describes.
    pub fn unexpected(path: impl Into<String>, expected: impl Into<Cow<'static, str>>) -> Self {
        Self::Unexpected { path: path.into(), expected: expected.into() }
    }

    /// A failure of the step's own. The text is fixed so that no value can end up in it.
    pub fn failed(reason: &'static str) -> Self {
        Self::Failed { reason }
    }

    /// A failure in words that are not fixed, such as another library's error.
    ///
    /// If the step has read a secret, the engine withholds them.
    pub fn described(message: impl Display) -> Self {
        Self::Described { message: message.to_string() }
    }

    pub(crate) fn opaque(path: String, sealed: bool) -> Self {
        if sealed { Self::NeedsSecret { path } } else { Self::Unreadable { path } }
    }
}

/// Why a resource was not upgraded. Its attributes are as they were.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum UpgradeError {
    /// A newer provider wrote the resource.
    #[error(
        "{resource_type} is stored at schema version {stored}, \
         but the provider knows only version {target}"
    )]
    #[non_exhaustive]
    NewerThanTarget {
        /// The Terraform type.
        resource_type: String,
        /// The stored version.
        stored: u64,
        /// The provider's version.
        target: u64,
    },
    /// The registry cannot get past a version, so only the provider itself can do this upgrade.
    #[error("{resource_type} has no registered step from schema version {from}")]
    #[non_exhaustive]
    NoStep {
        /// The Terraform type.
        resource_type: String,
        /// The version that no step leads on from.
        from: u64,
    },
    /// A step failed or panicked.
    #[error("{resource_type}: the step from schema version {from} failed: {cause}")]
    #[non_exhaustive]
    Step {
        /// The Terraform type.
        resource_type: String,
        /// The version that the step starts at.
        from: u64,
        /// What the step reported.
        cause: StepError,
    },
}

/// A mistake in the definition of a chain.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RegistryError {
    /// Two steps cover one version.
    #[error("{resource_type} has two steps over schema version {version}; remove one")]
    #[non_exhaustive]
    DuplicateStep {
        /// The Terraform type.
        resource_type: String,
        /// The version that both cover.
        version: u64,
    },
    /// No step covers a version, and the chain does not say so.
    #[error(
        "{resource_type} has no step from schema version {from} to {to}; \
         add one, or declare it with `gap({from}, {to})`"
    )]
    #[non_exhaustive]
    Gap {
        /// The Terraform type.
        resource_type: String,
        /// Where the steps before it end.
        from: u64,
        /// Where the next step starts.
        to: u64,
    },
    /// A jump does not lead to a higher version.
    #[error("{resource_type} has a step from schema version {from} that does not lead higher")]
    #[non_exhaustive]
    Backwards {
        /// The Terraform type.
        resource_type: String,
        /// The version that the step starts at.
        from: u64,
    },
    /// A typed step takes or gives something that names no attributes.
    #[error(
        "{resource_type}: a type of the step from schema version {from} is no struct; \
         use structs with named fields"
    )]
    #[non_exhaustive]
    NotAStruct {
        /// The Terraform type.
        resource_type: String,
        /// The version that the step starts at.
        from: u64,
    },
}
