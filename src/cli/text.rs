//! `--format text`: what needs attention, then a count. Colour only repeats what the words say.

use std::collections::{BTreeMap, HashMap};

use anstyle::AnsiColor;
use serde::Serialize;
use serde_json::Value;

use super::json::Summary;
use super::label::Label;
use super::paths;
use super::terminal::{count, harmless, is_plain, paint, word};
use crate::fleet::StateReport;
use crate::plan::{
    AttributeChange, Change, ChangeKind, Coverage, Format, Note, NoteKind, ProviderSummary, Status,
};

/// More `unchecked` notes than this with one message are shown as a count.
const MAX_REPEATS: usize = 3;
/// A longer address pushes only its own line out.
const MAX_COLUMN: usize = 48;

/// Of a state's changes, and of its notes that have one message.
const MAX_LISTED: usize = 100;

/// Text lists up to this many states one by one.
const MAX_UNGROUPED: usize = 20;

/// Whether text may group and cut a long list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    Brief,
    Everything,
}

impl Extent {
    /// How many items of a list to show.
    pub(super) fn limit(self, if_brief: usize) -> usize {
        if self == Self::Brief { if_brief } else { usize::MAX }
    }

    /// Whether so many states or roots are shown by what they have in common.
    pub(super) fn groups(self, states: usize) -> bool {
        states > self.limit(MAX_UNGROUPED)
    }
}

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

/// One thing to say about a state, in any format. Its text is not yet harmless.
pub(super) struct Line {
    /// A space where the line continues the one before it.
    pub(super) sign: char,
    pub(super) subject: String,
    pub(super) text: String,
}

pub(super) fn state(state: &StateReport, detail: Detail, extent: Extent) -> String {
    let lines = lines(state, detail, extent);
    if lines.is_empty() && detail != Detail::Inventory && state.status != Status::Upgraded {
        return String::new();
    }
    let status = paint(colour(Label::of(state)), &word(Label::of(state)));
    let writer = writer(state).zip(state.format_version);
    let writer = writer.map(|(writer, version)| format!("   {writer}, format {version}"));
    let [location, writer] = [&state.location, &writer.unwrap_or_default()].map(|it| harmless(it));
    let share = shortfall(state).map(|it| format!("   {it} checked")).unwrap_or_default();
    let mut out = format!("{location}   {status}{writer}{share}\n");
    out.extend(lines.iter().flat_map(|line| ["  ", line, "\n"]));
    if lines.is_empty() { out } else { out + "\n" }
}

/// What is said below a state's name: aligned, and harmless.
pub(super) fn lines(state: &StateReport, detail: Detail, extent: Extent) -> Vec<String> {
    let (mut lines, most) = (Vec::new(), extent.limit(MAX_LISTED));
    if detail == Detail::Inventory {
        lines.extend(state.providers.iter().flat_map(inventory));
    }
    if detail != Detail::Outcome || state.status == Status::Failed {
        let (first, later) = state.changes.split_at(most.min(state.changes.len()));
        let costly: Vec<_> = later.iter().filter(|it| costs_a_value(it)).collect();
        lines.extend(first.iter().chain(costly.iter().copied()).flat_map(change));
        lines.extend(and_more('~', later.len() - costly.len()));
        lines.extend(notes(&state.notes, most));
    } else {
        // These may have come with the write.
        lines.extend(state.notes.iter().filter(|it| it.kind == NoteKind::Warning).map(note));
    }
    let widths = lines.iter().map(|line| line.subject.chars().count());
    let width = widths.filter(|width| *width <= MAX_COLUMN).max().unwrap_or(0);
    let aligned = lines.into_iter().map(|Line { sign, subject, text }| {
        let mut line = String::with_capacity(width + text.len() + 4);
        line.extend([sign, ' ']);
        if !subject.is_empty() {
            line += &subject;
            line.extend(std::iter::repeat_n(
                ' ',
                width.saturating_sub(subject.chars().count()) + 2,
            ));
        }
        line += &text;
        if is_plain(&line) { line } else { harmless(&line) }
    });
    aligned.collect()
}

fn and_more(sign: char, more: usize) -> Option<Line> {
    let text = format!("and {more} more, which --verbose lists");
    (more > 0).then_some(Line { sign, subject: String::new(), text })
}

/// Such a change is never left out of a plan, which the user may be asked to approve.
pub(super) fn costs_a_value(change: &Change) -> bool {
    !change.dropped.is_empty() || matches!(change.kind, ChangeKind::Forget | ChangeKind::Conform)
}

pub(super) fn summary(Summary { labels, notes, coverage, .. }: &Summary) -> String {
    let mut out = count(labels.values().sum(), "state");
    if !labels.is_empty() {
        out += &format!(": {}", counts(labels));
    }
    if !notes.is_empty() {
        out += &format!(". Notes: {}", counts(notes));
    }
    if coverage.instances > 0 {
        out += &format!(". Checked {}", share(*coverage));
    }
    out + ".\n"
}

/// "3 of 5 instances".
pub(super) fn share(Coverage { instances, checked }: Coverage) -> String {
    format!("{checked} of {}", count(instances, "instance"))
}

/// The share that was checked, unless that is all.
pub(super) fn shortfall(StateReport { coverage, .. }: &StateReport) -> Option<String> {
    (coverage.checked < coverage.instances).then(|| share(*coverage))
}

pub(super) fn no_state_in(target: &str) -> String {
    format!("found no state in {target}")
}

/// "2 pending, 1 current".
pub(super) fn counts(counts: &BTreeMap<impl Serialize, usize>) -> String {
    let items = counts.iter().map(|(what, number)| format!("{number} {}", word(what)));
    items.collect::<Vec<_>>().join(", ")
}

pub(super) fn colour(label: Label) -> AnsiColor {
    match label {
        Label::Of(Status::Failed | Status::Blocked) => AnsiColor::Red,
        Label::Of(Status::Pending | Status::Behind) | Label::Unchecked => AnsiColor::Yellow,
        Label::Of(Status::Upgraded | Status::Current) => AnsiColor::Green,
    }
}

/// The tool that wrote it, unless it could not be read.
pub(super) fn tool(state: &StateReport) -> Option<&'static str> {
    Some(match state.format? {
        Format::Terraform if state.is_by_opentofu => "OpenTofu",
        Format::Terraform => "Terraform",
        Format::Pulumi => "Pulumi",
    })
}

/// "Terraform 0.12.31", unless the state could not be read.
pub(super) fn writer(state: &StateReport) -> Option<String> {
    let release = state.written_by.as_ref().map(|it| format!(" {it}")).unwrap_or_default();
    Some(format!("{}{release}", tool(state)?))
}

pub(super) fn target(provider: &ProviderSummary) -> String {
    provider.target.as_ref().map_or("no target".to_owned(), |it| format!("target {it}"))
}

pub(super) fn inventory(provider: &ProviderSummary) -> Vec<Line> {
    let readers = match &provider.readable_by {
        None => "no catalogue".to_owned(),
        Some(readers) if readers.is_empty() => "no recorded release can open it".to_owned(),
        Some(readers) => format!("of the recorded releases, {readers} can open it"),
    };
    let head = Line {
        sign: '=',
        subject: provider.provider.clone(),
        text: format!("{}; {readers}", target(provider)),
    };
    let stored = provider.stored.iter().map(|it| Line {
        sign: ' ',
        subject: format!("  {}", it.resource_type),
        text: format!("{} at schema {}", count(it.count, "instance"), it.schema_version),
    });
    std::iter::once(head).chain(stored).collect()
}

/// The change, and under `--diff` its attributes.
pub(super) fn change(change: &Change) -> Vec<Line> {
    let attributes = change.attributes.iter().map(|AttributeChange { path, from, to, masked }| {
        let [from, to] =
            [from, to].map(|it| if *masked && !it.is_null() { plain(it) } else { it.to_string() });
        Line { sign: ' ', subject: String::new(), text: format!("  {path}: {from} -> {to}") }
    });
    std::iter::once(headline(change)).chain(attributes).collect()
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => "none".to_owned(),
        other => other.to_string(),
    }
}

pub(super) fn headline(change: &Change) -> Line {
    let (from, to) = (plain(&change.from), plain(&change.to));
    let mut text = match change.kind {
        ChangeKind::Repair if from == "identity" => "repair: remove its identity".to_owned(),
        ChangeKind::Repair if change.dropped.is_empty() => {
            "repair: drop empty attributes that the release lacks".to_owned()
        }
        ChangeKind::Repair => "repair: drop attributes that the release lacks".to_owned(),
        ChangeKind::Forget if change.to.is_null() => "forget, with no import".to_owned(),
        ChangeKind::Forget => format!("forget, to import as {to}"),
        ChangeKind::ProviderAddress => format!("-> {to}"),
        ChangeKind::Schema => format!("schema {from} -> {to}"),
        ChangeKind::Stamp => "stamp schema version 0, so that the bridge migrates it".to_owned(),
        ChangeKind::Conform => format!("conform: fitted to the provider's schema {to}"),
        kind if kind == ChangeKind::Format || change.address.is_none() => format!("{from} -> {to}"),
        kind => format!("{} {from} -> {to}", word(kind)),
    };
    if !change.dropped.is_empty() {
        let names = Vec::from_iter(change.dropped.iter().map(String::as_str));
        text += &format!("; values lost: {}", names.join(", "));
    }
    let subject = change.address.clone().unwrap_or_else(|| word(change.kind));
    Line { sign: '~', subject, text }
}

/// Of the notes with one message, only the first `most` are listed.
fn notes(notes: &[Note], most: usize) -> Vec<Line> {
    let mut totals = HashMap::<&str, usize>::new();
    notes.iter().for_each(|note| *totals.entry(&note.message).or_default() += 1);
    let (mut lines, mut counts) = (Vec::new(), HashMap::<&str, usize>::new());
    for note in notes {
        let (total, earlier) = (totals[&*note.message], counts.entry(&note.message).or_default());
        let is_folded = note.kind == NoteKind::Unchecked && total > MAX_REPEATS;
        if is_folded && *earlier == 0 {
            lines.push(Line { subject: count(total, "resource"), ..self::note(note) });
        } else if !is_folded && *earlier < most {
            lines.push(self::note(note));
        } else if !is_folded && *earlier == most {
            lines.extend(and_more(self::note(note).sign, total - most));
        }
        *earlier += 1;
    }
    lines
}

pub(super) fn note(note: &Note) -> Line {
    Line {
        sign: if note.status == Status::Blocked { '!' } else { '?' },
        subject: note.address.clone().unwrap_or_default(),
        text: format!("{}: {}", word(note.kind), paths::message(&note.message)),
    }
}
