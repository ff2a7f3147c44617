//! Many states at once: found, planned in parallel, backed up, written and rolled back.
//!
//! One bad state never stops the others, and only the states in flight are in memory.

mod apply;
mod approvals;
mod backup;
mod check;
mod data_dir;
mod discover;
mod encrypted;
pub(crate) mod file;
mod fingerprint;
mod guard;
mod import_blocks;
mod import_file;
mod job;
mod journal;
mod listing;
mod lock_records;
mod older_backups;
mod origin;
mod parallel;
mod report;
mod repository;
mod rollback;
mod run;
mod run_files;
mod runner;
mod runs;
mod saved_plan;
mod secrets;
mod selection;
mod target;
#[cfg(test)]
mod tests;
mod waves;
mod whereabouts;

pub(crate) use apply::Writer;
pub(crate) use approvals::Approvals;
pub(crate) use check::{Checked, Entry};
pub(crate) use data_dir::DataDir;
pub(crate) use discover::{Discovery, discover};
pub(crate) use guard::Guard;
pub(crate) use job::Job;
pub(crate) use journal::Journal;
pub(crate) use listing::{ListedRoot, RemarkKind};
pub(crate) use older_backups::Backups;
pub(crate) use parallel::{REMOTE_THREADS, in_order};
pub(crate) use report::StateReport;
pub(crate) use repository::{Intent, Repository, ViaTool};
pub(crate) use rollback::{Restoration, RestoreStatus, Restorer, Trail, record_rollback};
pub(crate) use run::{Outcome, Run, RunFolder};
pub(crate) use runner::{Fleet, default_threads};
pub(crate) use runs::Runs;
pub(crate) use saved_plan::{PlanDraft, SavedPlan};
pub(crate) use selection::Selection;
pub(crate) use target::{GivenSetting, Target};
