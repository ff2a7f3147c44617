//! The dialect of Terraform and OpenTofu: a module's files, its variables and its locals.

mod constraint;
mod data_folder;
mod dialect;
mod merged;
mod module;
mod module_source;
mod requirements;
mod variables;

pub(crate) use constraint::{allows, exact_version};
pub(crate) use data_folder::data_folder;
pub(crate) use dialect::TerraformDialect;
pub(crate) use merged::{Members, MergedBlock};
pub(crate) use module::{
    Module, ModuleBlock, ModuleFiles, Wrapper, at_most_one, is_module_file, is_override_file,
};
pub(crate) use module_source::ModuleSource;
pub(crate) use requirements::parse_source;
pub(crate) use variables::Assignment;
