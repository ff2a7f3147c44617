//! A Terragrunt unit on disk: its module, and the cache in which the tool runs.

mod cache;
mod module;
mod source;

pub(crate) use cache::refuse_if_stale;
pub(super) use cache::{CACHE_FOLDER, local_states};
pub(super) use module::{UnitModule, generated_json};
pub(super) use source::Source;
