//! A state in a few words, for the row of a table.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::cli::label::Label;
use crate::cli::paths;
use crate::cli::terminal::word;
use crate::cli::text;
use crate::fleet::StateReport;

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

/// The first reason why a state failed or is blocked.
pub(super) fn cause(state: &StateReport) -> Option<String> {
    let gravest = state.notes.iter().min_by_key(|note| note.status);
    let note = gravest.filter(|_| Label::of(state).needs_attention())?;
    let place = note.address.as_ref().map(|it| format!("{it}: ")).unwrap_or_default();
    Some(place + &paths::message(&note.message))
}
