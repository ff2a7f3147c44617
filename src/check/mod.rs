//! Whether a provider release can use a configuration and a state as they are.
//!
//! [`analyse`] compares one module with the schemas that it is handed, and [`of_state`] reads the
//! planner's notes. Both give [`Finding`]s, from which a [`Verdict`] follows. Finding the modules,
//! the states and the schemas is left to `fleet`.
//!
//! Only structure is judged. A provider's own validation of values is never run.

mod arguments;
mod calls;
mod excerpt;
mod fault;
mod finding;
mod literal;
mod module;
mod providers;
mod references;
mod remedies;
mod shape;
mod state;
mod subject;

pub(crate) use calls::{Call, calls_in};
pub(crate) use finding::{Finding, FindingKind, Severity, Verdict};
pub(crate) use module::{Analysis, analyse};
pub(crate) use state::of_state;
