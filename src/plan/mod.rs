//! The one planner: a state, the engine and the rollout in; changes, notes and new bytes out.
//!
//! `audit`, `plan`, `apply` and `check` all come through here, so `apply` writes what `plan` shows.
//!
//! `terraform` and `pulumi` walk a state, and take each instance the same way:
//!
//! 1. `census` counts it, and gives the `verdict` of its provider's `target` release, and that on
//!    its `identity`.
//! 2. `action` decides what is to be done.
//! 3. `perform` does it, and has `upgrade` make any new attributes or name the `obstacle`.
//! 4. `draft` collects the changes, and a note for each `finding`.

mod action;
mod binaries;
mod census;
mod concern;
mod context;
mod diff;
mod document;
mod draft;
mod effects;
mod finding;
mod fit;
mod forgotten;
mod identity;
mod instance;
mod likeness;
mod obstacle;
mod options;
mod perform;
mod pulumi;
mod readers;
mod release;
mod repair;
mod report;
mod schemas;
mod secrecy;
mod sources;
mod target;
mod terraform;
mod upgrade;
mod verdict;
mod workdir;

pub use document::plan;
pub use options::Options;
pub use report::{Change, ChangeKind, Format, Note, NoteKind, Plan, Status};

pub(crate) use binaries::Binaries;
#[cfg(feature = "cli")]
pub(crate) use binaries::RunningReleases;
pub(crate) use concern::Concern;
pub(crate) use context::{Context, Depth};
pub(crate) use document::plan_in;
pub(crate) use forgotten::{Forgotten, StoredId, Succession};
pub(crate) use likeness::compare_types;
pub(crate) use pulumi::identify::{Identified, identify};
#[cfg(feature = "cli")]
pub(crate) use release::releases_to_run;
pub(crate) use repair::{Repair, Repairs};
pub(crate) use report::{AttributeChange, Coverage, HeldResource as Held, ProviderSummary};
pub(crate) use schemas::{Reference, reference_for};
pub(crate) use sources::{well_known_names, well_known_source};
pub(crate) use workdir::Workdir;
