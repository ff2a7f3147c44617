//! A repository: its root modules and Pulumi projects, and where each one keeps its states.

mod pulumi;
mod root;
mod search;
mod storage;
mod terraform;
#[cfg(test)]
mod tests;
mod yaml;

pub(crate) use root::Root;
pub(crate) use storage::Storage;
