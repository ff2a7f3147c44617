//! The report on one state.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::job::Job;
use crate::error::Error;
use crate::plan::{
    Change, Coverage, Format, Held, Note, NoteKind, Plan, ProviderSummary, Repair, Status,
};

/// What was found in one state, and done to it.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "State")]
pub(crate) struct StateReport {
    /// Its path or URL, or "-" for standard input.
    pub(crate) location: String,
    /// Null if it could not be read.
    pub(crate) format: Option<Format>,
    /// The stored version of the file format.
    pub(crate) format_version: Option<u64>,
    /// The stored version of the tool that wrote it.
    pub(crate) written_by: Option<String>,
    #[serde(skip)]
    pub(crate) is_by_opentofu: bool,
    pub(crate) status: Status,
    /// Both counts are 0 if it could not be read.
    pub(crate) coverage: Coverage,
    pub(crate) changes: Vec<Change>,
    pub(crate) notes: Vec<Note>,
    /// What it stores, by provider.
    pub(crate) providers: Vec<ProviderSummary>,
    #[serde(skip)]
    pub(crate) held: Vec<Held>,
    /// The repairs that were asked for, and that name something in it.
    #[serde(skip)]
    pub(crate) applicable: BTreeSet<Repair>,
}

impl StateReport {
    pub(crate) fn new(job: &Job, mut plan: Plan) -> Self {
        let warning = |message| Note::new(NoteKind::Warning, message);
        plan.notes.extend(job.options.warning.clone().map(warning));
        Self {
            location: job.location.clone(),
            format: Some(plan.format),
            format_version: Some(plan.format_version),
            written_by: plan.written_by,
            is_by_opentofu: plan.is_by_opentofu,
            status: plan.status,
            coverage: plan.coverage,
            changes: plan.changes,
            notes: plan.notes,
            providers: plan.providers,
            held: plan.held,
            applicable: plan.applicable,
        }
    }

    pub(super) fn failed(job: &Job, error: &Error) -> Self {
        Self {
            location: job.location.clone(),
            format: None,
            format_version: None,
            written_by: None,
            is_by_opentofu: false,
            status: Status::Failed,
            coverage: Coverage::default(),
            changes: Vec::new(),
            notes: vec![Note::new(NoteKind::Error, error.to_string())],
            providers: Vec::new(),
            held: Vec::new(),
            applicable: BTreeSet::new(),
        }
    }
}
