//! The dialect of Terraform and OpenTofu: a module's files, its variables and its locals.

mod data_folder;
mod dialect;
mod module;
mod variables;

pub(crate) use data_folder::data_folder;
pub(crate) use dialect::TerraformDialect;
pub(crate) use module::{Module, ModuleBlock, at_most_one, is_module_file};
pub(crate) use variables::Assignment;
