//! `--format html`: one page that asks for nothing else.
//!
//! The summary comes first, so the rows wait in a spool for each status. That also puts what needs
//! attention at the top without a script.

use std::collections::BTreeMap;

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use super::advice::Advice;
use super::charts::{Chart, Tallies};
use super::digest;
use super::spool::Spool;
use crate::cli::json::Summary;
use crate::cli::label::Label;
use crate::cli::terminal::{Output, count, harmless, word};
use crate::cli::text::{self, Detail, Line};
use crate::fleet::StateReport;

pub(in crate::cli) const STYLE: &str = include_str!("page/style.css");
pub(in crate::cli) const SCRIPT: &str = include_str!("page/table.js");
/// Escaped text cannot contain this.
const PLACE_OF_ROWS: &str = "<!-- rows -->";

#[derive(Default)]
pub(super) struct Page {
    rows: BTreeMap<Label, Spool>,
    tallies: Tallies,
}

#[derive(Template)]
#[template(path = "frame.html", config = "src/cli/printer/page/askama.toml")]
struct Frame<'a> {
    summary: &'a Summary,
    total: usize,
    advice: &'a [Advice],
    charts: Vec<Chart>,
}

#[derive(Template)]
#[template(path = "row.html", config = "src/cli/printer/page/askama.toml")]
struct Row<'a> {
    state: &'a StateReport,
    label: Label,
    /// Those that are not empty, with their titles.
    lists: Vec<(&'static str, Vec<Line>)>,
}

impl Page {
    pub(super) fn add(&mut self, state: &StateReport, detail: Detail) {
        let providers = state.providers.iter().filter(|_| detail == Detail::Inventory);
        let mut lists: Vec<(_, Vec<_>)> = vec![
            ("Changes", state.changes.iter().flat_map(text::change).collect()),
            ("Notes", state.notes.iter().map(text::note).collect()),
            ("Stored", providers.flat_map(text::inventory).collect()),
        ];
        lists.retain(|(_, lines)| !lines.is_empty());
        let label = Label::of(state);
        self.rows.entry(label).or_default().push(&render(&Row { state, label, lists }));
        self.tallies.add(state);
    }

    pub(super) fn finish(self, summary: &Summary, advice: &[Advice], output: &mut Output) {
        let frame = render(&Frame {
            summary,
            total: summary.states.values().sum(),
            advice,
            charts: self.tallies.charts(),
        });
        let (head, tail) = frame.split_once(PLACE_OF_ROWS).unwrap_or((&frame, ""));
        output.write(head);
        self.rows.into_values().for_each(|rows| rows.print(output));
        output.write(tail);
    }
}

pub(in crate::cli) fn render(template: &impl Template) -> String {
    template.render().expect("a string takes every write") + "\n"
}

/// How a Content-Security-Policy names the one style or script that it allows.
pub(in crate::cli) fn hash(source: &str) -> String {
    format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(source)))
}
