//! `--format csv`: a line per state, in which no cell is a formula.

use super::digest;
use crate::cli::terminal::{clip, harmless, word};
use crate::cli::text::{self, Line};
use crate::fleet::StateReport;

/// Excel holds 32,767 UTF-16 units in a cell, and spills the rest into the next row.
const MAX_CELL: usize = 16_000;

type Column = (&'static str, fn(&StateReport) -> String);

/// Scripts rely on the names and the order, so a new column goes last.
const COLUMNS: [Column; 15] = [
    ("location", |state| state.location.clone()),
    ("status", |state| word(state.status)),
    ("format", |state| word(state.format)),
    ("format_version", |state| state.format_version.map(|it| it.to_string()).unwrap_or_default()),
    ("written_by", |state| state.written_by.clone().unwrap_or_default()),
    ("providers", providers),
    ("change_count", |state| state.changes.len().to_string()),
    ("note_count", |state| state.notes.len().to_string()),
    ("change_kinds", digest::changes),
    ("note_kinds", digest::notes),
    ("cause", |state| digest::cause(state).unwrap_or_default()),
    ("changes", |state| list(state.changes.iter().flat_map(text::change))),
    ("notes", |state| list(state.notes.iter().map(text::note))),
    ("instances", |state| state.coverage.instances.to_string()),
    ("checked", |state| state.coverage.checked.to_string()),
];

pub(super) fn head() -> String {
    record(COLUMNS.map(|(name, _)| name))
}

pub(super) fn row(state: &StateReport) -> String {
    record(COLUMNS.map(|(_, cell)| cell(state)))
}

pub(in crate::cli) fn record(cells: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let cells = cells.into_iter().map(|cell| clip(&inert(&harmless(cell.as_ref())), MAX_CELL));
    let mut writer = csv::Writer::from_writer(Vec::new());
    let bytes = writer.write_record(cells).ok().and_then(|()| writer.into_inner().ok());
    String::from_utf8_lossy(&bytes.expect("a vector takes every write")).into_owned()
}

fn providers(state: &StateReport) -> String {
    let named = state.providers.iter().map(|it| match &it.target {
        Some(release) => format!("{}@{release}", it.provider),
        None => it.provider.clone(),
    });
    named.collect::<Vec<_>>().join(" ")
}

fn list(lines: impl Iterator<Item = Line>) -> String {
    let items = lines.map(|line| format!("{} {}", line.subject, line.text).trim().to_owned());
    items.collect::<Vec<_>>().join(" | ")
}

/// Puts an apostrophe before what a spreadsheet would take for a formula. Where the decimal mark
/// is a comma, a spreadsheet starts a cell after each semicolon too.
fn inert(text: &str) -> String {
    let parts = text.split(';').map(|part| {
        let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        let is_formula = start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        format!("{}{part}", if is_formula { "'" } else { "" })
    });
    parts.collect::<Vec<_>>().join(";")
}
