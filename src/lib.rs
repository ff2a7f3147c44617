//! A schema upgrade engine for Terraform, OpenTofu and Pulumi state.
//!
//! | to | use |
//! | --- | --- |
//! | declare upgraders | [`Registry`], [`ChainBuilder`], [`Attributes`] |
//! | upgrade one resource | [`Registry::upgrade`] |
//! | stage the rule that a missing version means 0 | [`Rollout`] |
//! | upgrade a whole state | [`plan()`] |
//! | prove upgraders against a real provider, or on recorded stacks | [`cross_test`] |
//!
//! With `default-features = false` this is all there is: no async runtime, network or file access.
//! The `plugin` feature adds the cross-tests that run a provider binary.
//!
//! # Example
//! ```
#![doc = include_str!("../examples/bridge_author.rs")]
//! ```

#![forbid(unsafe_code)]
// Parts of the engine and the planner serve only the program. Its build finds dead code.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

#[cfg(all(feature = "plugin", not(unix)))]
compile_error!(
    "the upstate program and its provider host need Unix; set `default-features = false`"
);

// Each module imports only from those above it.
mod error;
mod system;
mod text;

mod engine;

#[path = "../upgraders/mod.rs"]
mod upgraders;

mod rollout;

mod state;

mod plan;

#[cfg(feature = "plugin")]
mod plugin;

mod link;

pub mod cross_test;

#[cfg(feature = "cli")]
mod store;

#[cfg(feature = "cli")]
mod config;

#[cfg(feature = "cli")]
mod workdir;

#[cfg(feature = "cli")]
mod check;

#[cfg(feature = "cli")]
mod fleet;

#[cfg(feature = "cli")]
mod cli;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main as run_cli;
pub use engine::catalogue::file::CatalogueError;
pub use engine::target::Release;
pub use engine::{
    Attributes, ChainBuilder, Outcome, Property, ProviderBuilder, Registry, RegistryBuilder,
    RegistryError, Request, Scalar, Shape, StepError, Stored, UpgradeError,
};
pub use plan::{Change, ChangeKind, Format, Note, NoteKind, Options, Plan, Status, plan};
pub use rollout::{Decision, FlagError, Reason, Rollout};
pub use state::StateError;
pub use state::terraform::address::{Source, SourceError};
