//! The engine: chains of steps, and the rules for running them.
//!
//! It does no I/O and knows no file format. [`crate::state`] turns files into [`Attributes`].

mod attributes;
pub(crate) mod catalogue;
mod chain;
mod edits;
mod entropy;
mod error;
mod node;
mod outline;
pub(crate) mod provider;
mod registry;
pub(crate) mod release_schema;
mod removed;
mod scalar;
mod secrecy;
mod shape;
pub(crate) mod target;
mod typed;
mod unparsed;
mod upgrade;

pub use attributes::Attributes;
pub use chain::ChainBuilder;
pub use error::{RegistryError, StepError, UpgradeError};
pub use registry::{ProviderBuilder, Registry, RegistryBuilder};
pub use scalar::Scalar;
pub use shape::{Property, Shape};
pub use upgrade::{Outcome, Request, Stored};

pub(crate) use chain::Chain;
pub(crate) use entropy::Entropy;
pub(crate) use node::{Kind, Members, Node};
pub(crate) use scalar::{Expected, convert};
pub(crate) use shape::{Field, Fields, Layout, camel_case, snake_case};
pub(crate) use unparsed::Unparsed;
