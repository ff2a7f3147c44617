//! `--format json`. The report on states is streamed, one state at a time.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::label::Label;
use super::terminal::{self, is_command};
use crate::error::Result;
use crate::fleet::StateReport;
use crate::plan::{Coverage, NoteKind, Status};

pub(super) const REPORT_VERSION: u32 = 1;

/// The result of audit, plan or apply. Later releases may add fields and kinds.
#[derive(Serialize, JsonSchema)]
pub(super) struct Report {
    /// The version of this format.
    report_version: u32,
    states: Vec<StateReport>,
    summary: Summary,
    /// What to pass to rollback; null if no state was replaced.
    run: Option<String>,
}

/// Counts over all states. What is not listed did not occur.
#[derive(Clone, Default, Serialize, JsonSchema)]
pub(super) struct Summary {
    /// States by status.
    #[schemars(with = "BTreeMap<String, usize>")]
    pub(super) states: BTreeMap<Status, usize>,
    /// Notes by kind.
    #[schemars(with = "BTreeMap<String, usize>")]
    pub(super) notes: BTreeMap<NoteKind, usize>,
    /// Over the states that could be read.
    pub(super) coverage: Coverage,
    /// States by what the other formats call them.
    #[serde(skip)]
    pub(super) labels: BTreeMap<Label, usize>,
}

/// The text before and after the items of `states`.
pub(super) fn frame(summary: &Summary, run: Option<&str>) -> (String, String) {
    let (summary, run) = (summary.clone(), run.map(str::to_owned));
    let mut head =
        pretty(&Report { report_version: REPORT_VERSION, states: Vec::new(), summary, run });
    let tail = head.split_off(head.find(']').unwrap_or(0));
    (head, format!("\n  {tail}\n"))
}

pub(super) fn item(item: &impl Serialize, is_first: bool) -> String {
    let comma = if is_first { "" } else { "," };
    format!("{comma}\n{}", pretty(item)).replace('\n', "\n    ")
}

pub(super) fn print(value: &impl Serialize) -> Result<()> {
    terminal::print(&(pretty(value) + "\n"))
}

/// JSON has to escape only some of what a terminal obeys.
pub(super) fn pretty(value: &impl Serialize) -> String {
    let json = serde_json::to_string_pretty(value).expect("reports have only string keys");
    let mut safe = String::with_capacity(json.len());
    for letter in json.chars() {
        if letter != '\n' && is_command(letter) {
            safe += &format!("\\u{:04x}", u32::from(letter));
        } else {
            safe.push(letter);
        }
    }
    safe
}
