//! A directory's backend or state store: its block, the record of `init`, and how the two differ.

mod block;
mod changes;
mod check;
mod dropped;
mod fingerprint;
mod record;
mod schema;
mod store_config;

pub(super) use block::find;
pub(crate) use block::settings_in_file;
pub(crate) use changes::{BackendChange, Difference, Effect};
pub(crate) use check::{BackendCheck, BackendStatus};
