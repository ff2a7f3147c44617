//! A folder in which a tool is run: a root module, a Terragrunt unit, or a Pulumi project.

use std::path::{Path, PathBuf};

use super::storage::Storage;
use super::{pulumi, terraform, terragrunt};
use crate::error::{Error, Result};
use crate::workdir::inputs::Inputs;
use crate::workdir::root_module::read_unit;

pub(crate) struct Root {
    pub(crate) folder: PathBuf,
    tool: Tool,
}

enum Tool {
    /// By itself, or through Terragrunt.
    Terraform,
    Pulumi,
    /// Why units of the stack in the folder are missing.
    MissingUnits(Error),
}

impl Root {
    /// A root module or a unit.
    pub(crate) fn module(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), tool: Tool::Terraform }
    }

    pub(super) fn project(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), tool: Tool::Pulumi }
    }

    pub(super) fn missing_units(folder: &Path, error: Error) -> Self {
        Self { folder: folder.to_owned(), tool: Tool::MissingUnits(error) }
    }

    pub(crate) fn is_module(&self) -> bool {
        matches!(self.tool, Tool::Terraform)
    }

    /// Why `check` has no configuration of it to read.
    pub(crate) fn why_uncheckable(&self) -> Option<Error> {
        match &self.tool {
            Tool::Terraform => None,
            Tool::Pulumi => Some(
                Error::config("upstate does not read Pulumi programs")
                    .hint("run `pulumi preview` with the new release"),
            ),
            Tool::MissingUnits(error) => Some(error.clone()),
        }
    }

    pub(crate) fn storage(&self, inputs: &Inputs) -> Result<Storage> {
        match &self.tool {
            Tool::Terraform => match read_unit(&self.folder, inputs)? {
                Some(unit) => terragrunt::storage(&unit, &self.folder, inputs),
                None => terraform::storage(&self.folder, inputs),
            },
            Tool::Pulumi => pulumi::storage(&self.folder, inputs),
            Tool::MissingUnits(error) => Err(error.clone()),
        }
    }
}
