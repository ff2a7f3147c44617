//! Why bytes are no usable state.

use crate::error::{Error, ErrorKind};

/// The largest state that is read.
pub(crate) const MAX_BYTES: usize = 2 << 30;

/// Why bytes are no usable state. Messages give a place and never quote a value.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StateError {
    /// There is nothing but white space.
    #[error("the file is empty; if it once held a state, restore it from a backup")]
    Empty,
    /// It is larger, or nested deeper, than upstate reads.
    #[error("the file is {limit}, which is past upstate's limit; split the state")]
    #[non_exhaustive]
    TooLarge {
        /// The limit that it is past.
        limit: &'static str,
    },
    /// It cannot be decompressed or decoded.
    #[error("{cause}")]
    #[non_exhaustive]
    Encoding {
        /// The fault and its remedy.
        cause: String,
    },
    /// It is not JSON.
    #[error("not valid JSON at line {line}, column {column}: {cause}")]
    #[non_exhaustive]
    Syntax {
        /// From 1.
        line: usize,
        /// From 1, in bytes.
        column: usize,
        /// The likely cause and its remedy.
        cause: &'static str,
    },
    /// It is JSON of some other kind.
    #[error(
        "this JSON is not a Terraform, OpenTofu or Pulumi state; \
         pass a state file, or the output of `state pull` or `stack export`"
    )]
    Foreign,
    /// It is a saved plan, or what `show -json` prints.
    #[error(
        "this is a plan file or the output of `show -json`, not a state; \
         pass a state file, or the output of `state pull`"
    )]
    PlanFile,
    /// It stands for a state that another tool keeps or has encrypted.
    #[error("{cause}")]
    #[non_exhaustive]
    Wrapped {
        /// The tool, and how to get the state from it.
        cause: &'static str,
    },
    /// It is what `init` keeps in `.terraform/terraform.tfstate`.
    #[error(
        "this is the record of a backend that `init` keeps, not a state; \
         pass the output of `state pull`"
    )]
    BackendRecord,
    /// OpenTofu encrypted it, and no settings for that were given.
    #[error(
        "this state is encrypted by OpenTofu; set TF_ENCRYPTION as for `tofu`, \
         or pass the output of `tofu state pull`"
    )]
    Encrypted,
    /// OpenTofu encrypted it, and the settings that were given do not open it.
    #[error(
        "this state is encrypted by OpenTofu and cannot be opened: {cause}; \
         check TF_ENCRYPTION and the encryption block, or pass the output of `tofu state pull`"
    )]
    #[non_exhaustive]
    Undecryptable {
        /// Why each method failed.
        cause: String,
    },
    /// It is a state, but part of it is not as its format demands.
    #[error("line {line}, column {column}: {problem}; correct it, or restore a backup")]
    #[non_exhaustive]
    Malformed {
        /// From 1.
        line: usize,
        /// From 1, in bytes.
        column: usize,
        /// What is wrong there.
        problem: String,
    },
}

impl StateError {
    pub(crate) const OVERSIZED: Self = Self::TooLarge { limit: "larger than 2 GiB" };
}

impl From<crate::text::DecodeError> for StateError {
    fn from(error: crate::text::DecodeError) -> Self {
        Self::Encoding { cause: error.to_string() }
    }
}

impl From<StateError> for Error {
    fn from(error: StateError) -> Self {
        match error {
            StateError::Foreign | StateError::PlanFile => Self::of(ErrorKind::NotAState, error),
            _ => Self::of(ErrorKind::State, error),
        }
    }
}
