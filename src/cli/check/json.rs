//! `check --format json`, streamed one entry at a time.

use schemars::JsonSchema;

use super::summary::Summary;
use crate::cli::json::pretty;
use crate::fleet::Entry;

const CHECK_VERSION: u32 = 1;

/// The result of check. Later releases may add fields and kinds.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "it is written in parts, and this gives the schema of the whole")]
pub(in crate::cli) struct Report {
    /// The version of this format.
    check_version: u32,
    entries: Vec<Entry<'static>>,
    summary: Summary,
}

pub(super) fn head() -> String {
    format!("{{\n  \"check_version\": {CHECK_VERSION},\n  \"entries\": [")
}

/// `before` sums up the entries so far.
pub(super) fn item(entry: &Entry<'_>, before: &Summary) -> String {
    crate::cli::json::item(entry, before.verdicts.is_empty())
}

pub(super) fn tail(summary: &Summary) -> String {
    format!("\n  ],\n  \"summary\": {}\n}}\n", pretty(summary).replace('\n', "\n  "))
}
