//! A root module or a Terragrunt unit: its providers, its modules, its backend and its encryption.
//!
//! Each file is read only when something asks for it, and none is ever written. Errors name a file,
//! a line and a remedy, and never quote a value.

mod backend;
mod directory;
mod encryption;
mod environments;
mod inputs;
mod modules;
mod outline;
mod providers;
mod repository;
mod root_module;
mod unit;

pub(crate) use backend::{
    BackendChange, BackendCheck, BackendStatus, Difference, Effect, settings_in_file,
};
pub(crate) use directory::Directory;
pub(crate) use environments::NamedInputs;
pub(crate) use inputs::{InputFiles, Inputs};
pub(crate) use modules::{InstalledModule, InstalledModules, ModuleFolder, is_local_source};
pub(crate) use repository::{Block, OtherBackend, Root, Storage};
pub(crate) use root_module::RootModule;
pub(crate) use unit::refuse_if_stale;
