//! `--format text`: what needs attention, then a count. Colour only repeats what the words say.

use std::collections::{BTreeMap, HashSet};

use anstyle::AnsiColor;
use serde_json::Value;

use super::json::Summary;
use super::terminal::{count, harmless, paint, word};
use crate::fleet::StateReport;
use crate::plan::{
    AttributeChange, Change, ChangeKind, Format, Note, NoteKind, ProviderSummary, Status,
};

/// More `unchecked` notes than this with one message are shown as a count.
const MAX_REPEATS: usize = 3;
/// A longer address pushes only its own line out.
const MAX_COLUMN: usize = 48;

/// How much to say about each state.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    /// Everything, with what is stored.
    Inventory,
    /// Changes and notes, where there are any.
    Findings,
    /// Only what happened to a plan that has been shown.
    Outcome,
}

struct Line {
    sign: char,
    subject: String,
    text: String,
}

pub(super) fn state(state: &StateReport, detail: Detail) -> String {
    let mut lines = Vec::new();
    if detail == Detail::Inventory {
        lines.extend(state.providers.iter().flat_map(inventory));
    }
    if detail != Detail::Outcome || state.status == Status::Failed {
        lines.extend(state.changes.iter().flat_map(change));
        lines.extend(notes(&state.notes));
    }
    if lines.is_empty() && detail != Detail::Inventory && state.status != Status::Upgraded {
        return String::new();
    }
    let status = paint(colour(state.status), &word(state.status));
    let mut out = format!("{}   {status}{}\n", harmless(&state.location), harmless(&writer(state)));
    let widths = lines.iter().map(|line| line.subject.chars().count());
    let width = widths.filter(|width| *width <= MAX_COLUMN).max().unwrap_or(0);
    for Line { sign, subject, text } in &lines {
        let line =
            if subject.is_empty() { text.clone() } else { format!("{subject:width$}  {text}") };
        out += &format!("  {sign} {}\n", harmless(&line));
    }
    if lines.is_empty() { out } else { out + "\n" }
}

pub(super) fn summary(Summary { states, notes }: &Summary) -> String {
    let list = |items: Vec<(String, &usize)>| {
        items.iter().map(|(word, number)| format!("{number} {word}")).collect::<Vec<_>>().join(", ")
    };
    let mut out = count(states.values().sum(), "state");
    if !states.is_empty() {
        out += &format!(": {}", list(states.iter().map(|(status, n)| (word(status), n)).collect()));
    }
    if !notes.is_empty() {
        out +=
            &format!(". Notes: {}", list(notes.iter().map(|(kind, n)| (word(kind), n)).collect()));
    }
    out + ".\n"
}

fn colour(status: Status) -> AnsiColor {
    match status {
        Status::Failed | Status::Blocked => AnsiColor::Red,
        Status::Pending | Status::Behind => AnsiColor::Yellow,
        Status::Upgraded | Status::Current => AnsiColor::Green,
    }
}

fn writer(state: &StateReport) -> String {
    let (Some(format), Some(version)) = (state.format, state.format_version) else {
        return String::new();
    };
    let tool = match format {
        Format::Terraform => "Terraform",
        Format::Pulumi => "Pulumi",
    };
    let release = state.written_by.as_ref().map(|it| format!(" {it}")).unwrap_or_default();
    format!("   {tool}{release}, format {version}")
}

fn inventory(provider: &ProviderSummary) -> Vec<Line> {
    let target =
        provider.target.as_ref().map_or("no target".to_owned(), |it| format!("target {it}"));
    let readers = match provider.readable_by.as_deref() {
        None => "no catalogue".to_owned(),
        Some([]) => "no recorded release can open it".to_owned(),
        Some([only]) => format!("of the recorded releases, {only} can open it"),
        Some([first, .., last]) => {
            format!("of the recorded releases, {first} to {last} can open it")
        }
    };
    let head = Line {
        sign: '=',
        subject: provider.provider.clone(),
        text: format!("{target}; {readers}"),
    };
    let stored = provider.stored.iter().map(|it| Line {
        sign: ' ',
        subject: format!("  {}", it.resource_type),
        text: format!("{} at schema {}", count(it.count, "instance"), it.schema_version),
    });
    std::iter::once(head).chain(stored).collect()
}

fn change(change: &Change) -> Vec<Line> {
    let plain = |value: &Value| match value {
        Value::String(text) => text.clone(),
        Value::Null => "none".to_owned(),
        other => other.to_string(),
    };
    let (from, to) = (plain(&change.from), plain(&change.to));
    let text = match change.kind {
        ChangeKind::ProviderAddress => format!("-> {to}"),
        ChangeKind::Schema => format!("schema {from} -> {to}"),
        ChangeKind::Stamp => "stamp schema version 0, so that the bridge migrates it".to_owned(),
        ChangeKind::Format | ChangeKind::WriterVersion => format!("{from} -> {to}"),
    };
    let subject = change.address.clone().unwrap_or_else(|| word(change.kind));
    let attributes = change.attributes.iter().map(|AttributeChange { path, from, to, masked }| {
        let [from, to] =
            [from, to].map(|it| if *masked && !it.is_null() { plain(it) } else { it.to_string() });
        Line { sign: ' ', subject: String::new(), text: format!("  {path}: {from} -> {to}") }
    });
    std::iter::once(Line { sign: '~', subject, text }).chain(attributes).collect()
}

fn notes(notes: &[Note]) -> Vec<Line> {
    let mut repeats = BTreeMap::<&str, usize>::new();
    for note in notes.iter().filter(|note| note.kind == NoteKind::Unchecked) {
        *repeats.entry(&note.message).or_default() += 1;
    }
    let mut folded = HashSet::new();
    let lines = notes.iter().filter_map(|note| {
        let subject = match repeats.get(note.message.as_str()) {
            Some(&times) if times > MAX_REPEATS => {
                folded.insert(&note.message).then(|| count(times, "resource"))?
            }
            _ => note.address.clone().unwrap_or_default(),
        };
        let sign = if note.kind.status() == Status::Blocked { '!' } else { '?' };
        Some(Line { sign, subject, text: format!("{}: {}", word(note.kind), note.message) })
    });
    lines.collect()
}
