//! A state in a few words, for the row of a table.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::cli::terminal::word;
use crate::cli::text;
use crate::fleet::StateReport;
use crate::plan::Status;

/// "2 format, 5 schema".
pub(super) fn changes(state: &StateReport) -> String {
    tally(state.changes.iter().map(|change| change.kind))
}

/// "1 no-target, 3 unchecked".
pub(super) fn notes(state: &StateReport) -> String {
    tally(state.notes.iter().map(|note| note.kind))
}

fn tally(kinds: impl Iterator<Item = impl Serialize>) -> String {
    let mut counts = BTreeMap::new();
    kinds.for_each(|kind| *counts.entry(word(kind)).or_default() += 1);
    text::counts(&counts)
}

pub(super) fn needs_attention(status: Status) -> bool {
    matches!(status, Status::Failed | Status::Blocked)
}

/// The first reason why a state failed or is blocked.
pub(super) fn cause(state: &StateReport) -> Option<String> {
    let gravest = state.notes.iter().min_by_key(|note| note.kind.status());
    let note = gravest.filter(|_| needs_attention(state.status))?;
    let place = note.address.as_ref().map(|it| format!("{it}: ")).unwrap_or_default();
    Some(place + &note.message)
}

/// For readers of a report who have never run upstate.
pub(super) fn meaning(status: Status) -> &'static str {
    match status {
        Status::Failed => "could not be read, locked or written",
        Status::Blocked => "may not be upgraded",
        Status::Pending => "apply has changes to write",
        Status::Upgraded => "the changes were written",
        Status::Behind => "an upgrade is due; see the notes",
        Status::Current => "nothing is known to be due",
    }
}
