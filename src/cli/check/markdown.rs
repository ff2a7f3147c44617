//! `check --format markdown`: a comment for a pull request, with the gravest first. As in the other
//! comments, users' text is always in code, and the whole fits however large the fleet is.

use indexmap::IndexMap;

use super::causes::{Cause, Causes, Place};
use super::summary::Summary;
use super::text;
use crate::check::Verdict;
use crate::cli::printer::markdown::{MAX_TEXT, ROOM, backticks, cell, code, fit, paragraph};
use crate::cli::terminal::{clip, count, harmless, some_of, word};
use crate::cli::text::Extent;

/// Bytes that one cause may take, so that it leaves room for others.
const SHARE: usize = 4000;
const MAX_NAMES: usize = 5;

pub(super) fn report(causes: &Causes, summary: &Summary) -> String {
    let mut out = head(causes, summary);
    let mut room = ROOM.saturating_sub(out.len());
    let blocks = fit(causes.places.iter().map(|(cause, places)| block(cause, places)), &mut room);
    if blocks.len() < causes.places.len() {
        let more = count(causes.places.len() - blocks.len(), "more cause");
        out += &format!(
            "> Left out to fit in a comment: {more}. `--format html` shows everything.\n\n"
        );
    }
    let grave = causes.places.keys().take_while(|cause| cause.verdict != Verdict::Ready).count();
    let (grave, mild) = blocks.split_at(grave.min(blocks.len()));
    out += &grave.concat();
    if !mild.is_empty() {
        let title = count(mild.len(), "other cause");
        out += &format!(
            "<details><summary>{title}, with no effect on a verdict</summary>\n\n{}</details>\n",
            mild.concat()
        );
    }
    out
}

fn head(causes: &Causes, summary: &Summary) -> String {
    let mut out = format!("### upstate check: {}\n\n", summary.sentence());
    if !summary.releases.is_empty() {
        out += &format!("Judged by {}.\n\n", code(&summary.judged_by()));
    }
    for error in summary.errors.iter().take(MAX_NAMES) {
        out += &format!("**Error:** {}\n\n", code(error));
    }
    if !causes.entries.is_empty() {
        out += "| Verdict | Entries | Meaning | Which |\n| --- | ---: | --- | --- |\n";
        for (verdict, entries) in &causes.entries {
            let names = entries.iter().take(MAX_NAMES).map(|it| cell(&it.name));
            let names: Vec<String> = names.collect();
            let which = some_of(&names, entries.len() - names.len(), MAX_NAMES);
            let (name, number, meaning) = (word(verdict), entries.len(), verdict.meaning());
            out += &format!("| {name} | {number} | {meaning} | {which} |\n");
        }
        out += "\n";
    }
    out.extend(summary.advice().iter().map(paragraph));
    out
}

fn block(cause: &Cause, places: &IndexMap<String, Place>) -> String {
    let line = |text: &String| clip(&harmless(text), 2 * MAX_TEXT) + "\n";
    let mut lines = text::lines(cause, places, Extent::Brief);
    let help = cause.remedy.as_ref().and_then(|_| lines.pop());
    let shown = fit(lines.iter().map(line), &mut { SHARE });
    let mut body = line(&cause.message) + "\n" + &shown.concat();
    if shown.len() < lines.len() {
        body += &format!("… and {}\n", count(lines.len() - shown.len(), "more line"));
    }
    body.extend(help.iter().map(line));
    let fence = backticks(&body, 3);
    format!("**{}: {}**\n{fence}text\n{body}{fence}\n\n", word(cause.severity), word(cause.kind))
}
