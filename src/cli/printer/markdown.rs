//! `--format markdown`: a comment for a pull request, which fits however large the fleet is.
//!
//! Users' text is always in a code span or a fenced block. No escape would do instead: GitHub finds
//! mentions, references and links after it has parsed the Markdown, everywhere but in code.

use std::collections::BTreeMap;

use super::advice::Advice;
use super::digest;
use crate::cli::json::Summary;
use crate::cli::label::Label;
use crate::cli::terminal::{clip, count, harmless, word};
use crate::cli::text::{self, Detail, Extent};
use crate::fleet::StateReport;
use crate::plan::{Coverage, Status};

/// Bytes for the summary, rows and details. With the frames, a comment stays below 65,000.
pub(in crate::cli) const ROOM: usize = 63_000;
/// Characters of a name, a cause or a line.
pub(in crate::cli) const MAX_TEXT: usize = 400;
/// Bytes of details that a state gets even if others then get none.
const MIN_SHARE: usize = 1500;
/// Bytes of details that are kept for each status, until it is known how many states share the room.
const MAX_KEPT: usize = 16 * ROOM;
/// More states than this start folded, even if they need attention.
const MAX_UNFOLDED: usize = 25;

#[derive(Default)]
pub(super) struct Comment {
    groups: BTreeMap<Label, Group>,
}

/// The states of one status that have something to show. Only the first are kept.
#[derive(Default)]
struct Group {
    states: usize,
    rows: Vec<String>,
    row_bytes: usize,
    states_with_details: usize,
    details: Vec<Details>,
    detail_bytes: usize,
}

struct Details {
    name: String,
    lines: Vec<String>,
    /// How many lines there were.
    total: usize,
}

impl Comment {
    pub(super) fn add(&mut self, state: &StateReport, detail: Detail) {
        let label = Label::of(state);
        if label == Label::Of(Status::Current)
            && state.notes.is_empty()
            && detail != Detail::Inventory
        {
            return;
        }
        let group = self.groups.entry(label).or_default();
        group.states += 1;
        if group.row_bytes < ROOM {
            group.row_bytes += group.rows.push_mut(row(state)).len();
        }
        let lines = text::lines(state, detail, Extent::Everything);
        let is_all_in_row = state.status == Status::Failed
            && matches!(&lines[..], [only] if only.len() <= MAX_TEXT);
        if lines.is_empty() || is_all_in_row {
            return;
        }
        group.states_with_details += 1;
        if group.detail_bytes < MAX_KEPT {
            let total = lines.len();
            let limit = if label.needs_attention() { 4 * MAX_TEXT } else { MAX_TEXT };
            let lines = fit(lines.iter().map(|line| clip(line, limit) + "\n"), &mut { ROOM });
            let name = code(&state.location);
            group.detail_bytes += name.len() + lines.iter().map(String::len).sum::<usize>();
            group.details.push(Details { name, lines, total });
        }
    }

    pub(super) fn finish(self, summary: &Summary, advice: &[Advice]) -> String {
        let head = head(summary, advice);
        let mut room = ROOM.saturating_sub(head.len());
        let mut sections = String::new();
        let (mut unlisted, mut undetailed) = (BTreeMap::new(), 0);
        // Current states get only the room that the others' details leave.
        let (current, others): (Vec<_>, Vec<_>) =
            self.groups.into_iter().partition(|(status, _)| *status == Label::Of(Status::Current));
        for mut groups in [others, current] {
            for (_, group) in &mut groups {
                group.rows = fit(group.rows.drain(..), &mut room);
            }
            let sharing: usize = groups.iter().map(|(_, group)| group.states_with_details).sum();
            let share = (room / sharing.max(1)).max(MIN_SHARE);
            for (status, group) in groups {
                let blocks = fit(group.details.iter().map(|it| it.block(share)), &mut room);
                undetailed += group.states_with_details - blocks.len();
                if group.rows.len() < group.states {
                    unlisted.insert(status, group.states - group.rows.len());
                }
                sections += &section(status, &group, &blocks);
            }
        }
        head + &left_out(&unlisted, undetailed) + &sections
    }
}

impl Details {
    fn block(&self, share: usize) -> String {
        // The rest of the share is for the fences, and for saying what is left out.
        let mut room = share.saturating_sub(self.name.len() + 100);
        let lines = fit(self.lines.iter().cloned(), &mut room);
        let mut body = lines.concat();
        if lines.len() < self.total {
            body += &format!("… and {}\n", count(self.total - lines.len(), "more line"));
        }
        let fence = backticks(&body, 3);
        format!("{}\n{fence}text\n{body}{fence}\n", self.name)
    }
}

/// The first items that fit in `room`, which shrinks by them.
pub(in crate::cli) fn fit(items: impl Iterator<Item = String>, room: &mut usize) -> Vec<String> {
    let take = |item: &String| room.checked_sub(item.len()).map(|left| *room = left).is_some();
    items.take_while(take).collect()
}

fn head(summary: &Summary, advice: &[Advice]) -> String {
    let mut out = format!("### upstate: {}\n\n", count(summary.states.values().sum(), "state"));
    if !summary.states.is_empty() {
        out += "| Status | States | Meaning |\n| --- | ---: | --- |\n";
        for (&status, number) in &summary.labels {
            let bold = if status.needs_attention() { "**" } else { "" };
            let (name, meaning) = (word(status), status.meaning());
            out += &format!("| {bold}{name}{bold} | {number} | {meaning} |\n");
        }
        out += "\n";
    }
    if !summary.notes.is_empty() {
        out += &format!("Notes: {}.\n\n", text::counts(&summary.notes));
    }
    if summary.coverage.instances > 0 {
        out += &format!("Checked {}.\n\n", text::share(summary.coverage));
    }
    out.extend(advice.iter().map(paragraph));
    out
}

pub(in crate::cli) fn paragraph(advice: &Advice) -> String {
    let words = if advice.quotes_user() { code(&advice.words()) } else { advice.words() };
    format!("{words}{}\n\n", code(&advice.command().unwrap_or_default()))
}

fn left_out(unlisted: &BTreeMap<Label, usize>, undetailed: usize) -> String {
    let mut parts = Vec::new();
    if !unlisted.is_empty() {
        let states = count(unlisted.values().sum(), "state");
        parts.push(format!("the rows of {states} ({})", text::counts(unlisted)));
    }
    if undetailed > 0 {
        parts.push(format!("the details of {}", count(undetailed, "state")));
    }
    if parts.is_empty() {
        return String::new();
    }
    let parts = parts.join(" and ");
    format!("> Left out to fit in a comment: {parts}. `--format html` shows everything.\n\n")
}

fn section(status: Label, group: &Group, blocks: &[String]) -> String {
    if group.rows.is_empty() {
        return String::new();
    }
    let is_urgent = status.needs_attention();
    let open = if is_urgent && group.rows.len() <= MAX_UNFOLDED { " open" } else { "" };
    let columns = if is_urgent {
        "| State | Cause |\n| --- | --- |"
    } else {
        "| State | Written by | Changes | Notes | Checked |\n| --- | --- | --- | --- | --- |"
    };
    let title = count(group.states, &format!("{} state", word(status)));
    let rows = group.rows.concat();
    let mut out =
        format!("<details{open}><summary><b>{title}</b></summary>\n\n{columns}\n{rows}\n");
    if !blocks.is_empty() {
        out += &format!("<details><summary>Details</summary>\n\n{}\n</details>\n", blocks.concat());
    }
    out + "</details>\n\n"
}

fn row(state: &StateReport) -> String {
    let rest = if Label::of(state).needs_attention() {
        cell(&digest::cause(state).unwrap_or_default())
    } else {
        let writer = cell(&text::writer(state).unwrap_or_default());
        let (changes, notes) = (digest::changes(state), digest::notes(state));
        let Coverage { instances, checked } = state.coverage;
        format!("{writer} | {changes} | {notes} | {checked} of {instances}")
    };
    format!("| {} | {rest} |\n", cell(&state.location))
}

/// A table is split at pipes before its code spans are read.
pub(in crate::cli) fn cell(text: &str) -> String {
    code(text).replace('|', r"\|")
}

pub(in crate::cli) fn code(text: &str) -> String {
    let text = clip(&harmless(text), MAX_TEXT);
    if text.is_empty() {
        return text;
    }
    let ticks = backticks(&text, 1);
    // A reader drops one space from each end, if both have one.
    let pad = if text.starts_with(['`', ' ']) || text.ends_with('`') { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// More than the text has in a row, so that it cannot close them.
pub(in crate::cli) fn backticks(text: &str, at_least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).fold(at_least, usize::max))
}
