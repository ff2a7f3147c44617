//! This module's functions, for the callers that still keep an error as a `String`.

use serde_json::{Map, Value};

use super::directory::Directory;
use super::inputs::Inputs;
use super::repository::{Root, Storage};
use crate::config::terraform::Assignment;
use crate::state::terraform::encryption::Encryption;

pub(crate) enum Home {
    Backend { kind: String, settings: Map<String, Value>, refusal: Option<String> },
    Pulumi { url: String, project: String },
    Unreachable { store: String, command: String },
}

impl Root {
    pub(crate) fn home(&self, inputs: &Inputs) -> Result<Home, String> {
        Ok(match self.storage(inputs).map_err(|error| error.to_string())? {
            Storage::Backend { kind, settings, refusal } => {
                Home::Backend { kind, settings, refusal: refusal.map(|error| error.to_string()) }
            }
            Storage::Pulumi { url, project } => Home::Pulumi { url, project },
            Storage::Unreachable { store, command } => Home::Unreachable { store, command },
        })
    }
}

impl Inputs {
    pub(crate) fn new(
        assignments: &[Assignment],
        backend_config: &[String],
    ) -> Result<Self, String> {
        Self::with_options(assignments, backend_config).map_err(|error| error.to_string())
    }

    pub(crate) fn encryption(&self) -> Result<Option<Encryption>, String> {
        self.read_encryption().map_err(|error| error.to_string())
    }
}

impl Directory {
    pub(crate) fn error(&self) -> Option<String> {
        self.lock_file_error().map(ToString::to_string)
    }

    pub(crate) fn encryption(&self, inputs: &Inputs) -> Result<Option<Encryption>, String> {
        self.read_encryption(inputs).map_err(|error| error.to_string())
    }
}
