//! The dialect of Terragrunt: a unit's file, those that it includes, and those that they read.
//!
//! Only what is asked for is evaluated, down to the members of a map. No command, hook or
//! dependency is ever run: a value that needs one is an error that `try` does not catch.

mod dialect;
mod features;
mod files;
mod functions;
mod generate;
mod paths;
mod settings;
mod stack;
mod unit;

pub(crate) use files::{STACK_FILE, UNIT_FILES, unit_file};
pub(crate) use generate::{Destination, GeneratedFile};
pub(crate) use settings::RemoteState;
pub(crate) use unit::{AccountLookup, Unit};
