//! A Terraform working directory: its providers, its modules, its backend and its encryption.
//!
//! Each file is read only when something asks for it, and none is ever written. Errors name a file,
//! a line and a remedy, and never quote a value.

mod backend;
mod directory;
mod encryption;
mod inputs;
mod modules;
mod outline;
mod providers;
mod repository;

pub(crate) use backend::{BackendChange, BackendCheck, BackendStatus, Difference, Effect};
pub(crate) use directory::Directory;
pub(crate) use inputs::Inputs;
pub(crate) use modules::{InstalledModule, InstalledModules, ModuleFolder, is_local_source};
pub(crate) use repository::{Root, Storage};
