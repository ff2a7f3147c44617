//! Where a target was described.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::store::Descriptor;

/// Journals keep it, so that a rollback can find the target's secrets again.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Origin {
    #[default]
    CommandLine,
    /// An absolute path, and the target's place in it, from 0.
    FleetFile(PathBuf, usize),
    /// An absolute path.
    Workdir(PathBuf),
}

impl Origin {
    /// How reports name a target whose settings lead nowhere.
    pub(super) fn name(&self, backend: &Descriptor) -> String {
        match self {
            Self::CommandLine => format!("{}://...", backend.scheme()),
            Self::FleetFile(path, index) => format!("{}, target {}", path.display(), index + 1),
            Self::Workdir(directory) => directory.display().to_string(),
        }
    }
}
