//! A repository: its root modules, units and Pulumi projects, and where each one keeps its states.

mod pulumi;
mod root;
mod search;
mod storage;
mod terraform;
mod terragrunt;
#[cfg(test)]
mod tests;

pub(crate) use root::Root;
pub(crate) use storage::{Block, OtherBackend, Storage};
