//! A folder in which a tool is run: a root module, or a Pulumi project.

use std::path::{Path, PathBuf};

use super::storage::Storage;
use super::{pulumi, terraform};
use crate::error::Result;
use crate::workdir::inputs::Inputs;

pub(crate) struct Root {
    pub(crate) folder: PathBuf,
    tool: Tool,
}

enum Tool {
    Terraform,
    Pulumi,
}

impl Root {
    pub(crate) fn module(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), tool: Tool::Terraform }
    }

    pub(super) fn project(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), tool: Tool::Pulumi }
    }

    pub(crate) fn is_project(&self) -> bool {
        matches!(self.tool, Tool::Pulumi)
    }

    pub(crate) fn storage(&self, inputs: &Inputs) -> Result<Storage> {
        match self.tool {
            Tool::Terraform => terraform::storage(&self.folder, inputs),
            Tool::Pulumi => pulumi::storage(&self.folder, inputs),
        }
    }
}
