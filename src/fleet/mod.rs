//! Many states at once: found, planned in parallel, backed up, written and rolled back.
//!
//! One bad state never stops the others, and only the states in flight are in memory.

mod apply;
mod backup;
mod data_dir;
mod discover;
mod encrypted;
pub(crate) mod file;
mod guard;
mod job;
mod journal;
mod lock_records;
mod origin;
mod parallel;
mod report;
mod repository;
mod rollback;
mod run;
mod runner;
mod secrets;
mod target;
#[cfg(test)]
mod tests;

pub(crate) use apply::{Approvals, Writer};
pub(crate) use data_dir::DataDir;
pub(crate) use discover::discover;
pub(crate) use guard::Guard;
pub(crate) use job::Job;
pub(crate) use journal::{Journal, JournalEntry};
pub(crate) use parallel::{REMOTE_THREADS, in_order};
pub(crate) use report::StateReport;
pub(crate) use rollback::{Restoration, RestoreStatus, Restorer};
pub(crate) use run::Run;
pub(crate) use runner::{Fleet, default_threads};
pub(crate) use target::Target;
