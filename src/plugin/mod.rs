//! Real provider binaries, over plugin protocol 5 and 6.
//!
//! A provider is never configured, inherits nothing from the environment, and never outlives this
//! process. Nothing is downloaded, and only a release that the user or a lock file names is run.

mod binary;
mod cache;
mod catalogue;
mod diagnostics;
mod digits;
mod generate;
mod group;
mod host;
mod package;
mod pairs;
mod process;
mod quirks;
mod redact;
mod schema;
mod supervisor;
mod value;
pub(crate) mod verify;
mod wire;

pub(crate) use catalogue::catalogue;
pub(crate) use host::Host;
pub(crate) use package::Package;
pub(crate) use pairs::{Sampling, pairs};
