//! Real provider binaries, over plugin protocol 5 and 6.
//!
//! A provider is never configured, inherits nothing from the environment, and never outlives this
//! process. Only a release that the user, a lock file or an exact requirement names is run, or with
//! `--fetch` downloaded.

mod binary;
mod cache;
mod catalogue;
mod diagnostics;
mod digits;
mod fetch;
#[cfg(test)]
mod fuzz;
mod generate;
mod group;
mod host;
mod memo;
mod package;
mod pairs;
mod process;
mod quirks;
mod redact;
mod release_schema;
mod schema;
mod supervisor;
pub(crate) mod user_tool;
mod value;
pub(crate) mod verify;
mod wire;

pub(crate) use catalogue::catalogue;
pub(crate) use fetch::Fetcher;
pub(crate) use host::Host;
pub(crate) use package::Package;
pub(crate) use pairs::{Sampling, pairs};
