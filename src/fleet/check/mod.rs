//! `check` on a fleet: an entry for each state, with its root module's findings, and one for each
//! root module that has no state.

mod analyses;
mod configurations;
mod entry;
mod run;

pub(crate) use entry::Entry;
pub(crate) use run::Checked;
