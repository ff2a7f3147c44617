//! `check` for a terminal: the gravest last, where the eye ends up.

use anstyle::AnsiColor;
use indexmap::IndexMap;

use super::causes::{Cause, Causes, Place};
use super::summary::Summary;
use crate::check::{Severity, Verdict};
use crate::cli::printer::advice;
use crate::cli::terminal::{harmless, paint, word};
use crate::cli::text::Extent;

/// Of the places of one cause, unless each needs an edit, and of the entries of one verdict.
const MAX_LISTED: usize = 10;
const MAX_ON_A_LINE: usize = 3;

pub(super) fn report(causes: &Causes, summary: &Summary, extent: Extent) -> String {
    let mut out = String::new();
    for (cause, places) in causes.places.iter().rev() {
        let label = format!("{}[{}]", word(cause.severity), word(cause.kind));
        out += &format!("{}: {}\n", paint(colour(cause), &label), harmless(&cause.message));
        for line in lines(cause, places, extent) {
            out += &format!("  {}\n", harmless(&line));
        }
        out += "\n";
    }
    let not_ready = causes.entries.iter().rev().filter(|(verdict, _)| **verdict != Verdict::Ready);
    let mut table = String::new();
    for (verdict, entries) in not_ready {
        let names = entries.iter().map(|entry| harmless(&entry.name));
        for name in first(names, extent.limit(MAX_LISTED)) {
            table += &format!("{:<15}{name}\n", word(verdict));
        }
    }
    if !table.is_empty() {
        out += &(table + "\n");
    }
    out += &match summary.judged_by().as_str() {
        "" => format!("Result: {}\n", summary.sentence()),
        releases => format!("On {releases}: {}\n", summary.sentence()),
    };
    out + &advice::lines(summary.advice().as_slice())
}

/// What stands under a cause's message. The text is the user's, and not yet made harmless.
pub(super) fn lines(
    cause: &Cause,
    places: &IndexMap<String, Place>,
    extent: Extent,
) -> Vec<String> {
    let are_edits = cause.severity == Severity::Error
        && matches!(places.first(), Some((_, Place::Line { .. })));
    let most = if are_edits { places.len() } else { extent.limit(MAX_LISTED) };
    let on_a_line = extent.limit(MAX_ON_A_LINE);
    let mut lines = Vec::new();
    for (name, place) in places.iter().take(most) {
        lines.push(match place.detail(on_a_line).as_str() {
            "" => name.clone(),
            detail => format!("{name}: {detail}"),
        });
        lines.extend(place.reach(on_a_line).map(|reach| format!("  {reach}")));
    }
    lines.extend(and_more(places.len(), most));
    lines.extend(cause.remedy.as_ref().map(|remedy| format!("help: {remedy}")));
    lines
}

fn first(
    lines: impl ExactSizeIterator<Item = String>,
    most: usize,
) -> impl Iterator<Item = String> {
    let more = and_more(lines.len(), most);
    lines.take(most).chain(more)
}

fn and_more(total: usize, shown: usize) -> Option<String> {
    let more = total.checked_sub(shown).filter(|more| *more > 0)?;
    Some(format!("… and {more} more, which --format html lists, as does --verbose"))
}

fn colour(cause: &Cause) -> AnsiColor {
    match cause.severity {
        Severity::Error => AnsiColor::Red,
        Severity::Warning => AnsiColor::Yellow,
        Severity::Info => AnsiColor::Cyan,
    }
}
