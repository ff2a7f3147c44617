//! Where a target was described.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::store::Descriptor;
use crate::workdir::{InputFiles, Inputs};

/// Journals keep it, so that a rollback can find the target's secrets again.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Origin {
    #[default]
    CommandLine,
    /// An absolute path, and the target's place in it, from 0.
    FleetFile(PathBuf, usize),
    /// An absolute path.
    Workdir(PathBuf),
    /// A directory's absolute path, and the files that it was evaluated with.
    Environment(PathBuf, InputFiles),
}

impl Origin {
    pub(super) fn of_directory(directory: &Path, files: InputFiles) -> Self {
        let directory = std::path::absolute(directory).unwrap_or_default();
        if files == InputFiles::default() {
            Self::Workdir(directory)
        } else {
            Self::Environment(directory, files)
        }
    }

    pub(super) fn directory(&self) -> Option<&Path> {
        match self {
            Self::Workdir(directory) | Self::Environment(directory, _) => Some(directory),
            Self::CommandLine | Self::FleetFile(..) => None,
        }
    }

    /// What its directory is evaluated with, as far as that was kept.
    pub(super) fn inputs(&self) -> Result<Inputs> {
        match self {
            Self::Environment(_, files) => files.to_inputs(),
            _ => Inputs::new(&[], &[]),
        }
        .map(Inputs::asking_aws)
    }

    /// How reports name a target whose settings lead nowhere.
    pub(super) fn name(&self, backend: &Descriptor) -> String {
        match self {
            Self::CommandLine => format!("{}://...", backend.scheme()),
            Self::FleetFile(path, index) => format!("{}, target {}", path.display(), index + 1),
            Self::Workdir(directory) | Self::Environment(directory, _) => {
                directory.display().to_string()
            }
        }
    }
}
