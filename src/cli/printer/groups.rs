//! `--format text` for many states: each finding once, with counts and a few examples.
//!
//! What failed comes after the summary, so that it is the last thing on the screen.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::charts::resource_type;
use crate::cli::label::Label;
use crate::cli::terminal::{count, harmless, paint, some_of, word};
use crate::cli::text::{self, Detail, Extent, Line};
use crate::fleet::StateReport;
use crate::plan::{Change, ChangeKind, Note, NoteKind, ProviderSummary, Status};
use crate::state::terraform::address::{NamedProvider, ProviderAddress};

/// Of the findings in one section. Those that cost a value do not count.
const MAX_FINDINGS: usize = 10;
const MAX_TYPES: usize = 3;
const MAX_EXAMPLES: usize = 2;
/// Of the states that one cause fails or blocks.
const MAX_STOPPED: usize = 5;

#[derive(Default)]
pub(super) struct Groups {
    states: usize,
    /// The text of each state, for as long as they may turn out to be few.
    ungrouped: String,
    stored: Section,
    changes: Section,
    notes: Section,
    blocked: Section,
    failed: Section,
}

/// Findings by their words.
#[derive(Default)]
struct Section(BTreeMap<String, Group>);

#[derive(Default)]
struct Group {
    /// The gravest status that it leads to, if it is a note.
    gravity: Option<Reverse<Status>>,
    costs_a_value: bool,
    instances: usize,
    types: BTreeSet<String>,
    states: usize,
    /// The first few states, each with the first address in it.
    examples: Vec<(String, Option<String>)>,
    /// The number of the state that was counted last, from 1.
    last_state: usize,
}

/// A state with its number, from 1.
type Numbered<'a> = (usize, &'a StateReport);

impl Groups {
    pub(super) fn add(&mut self, state: &StateReport, detail: Detail) {
        self.states += 1;
        if !Extent::Brief.groups(self.states) {
            self.ungrouped += &text::state(state, detail, Extent::Brief);
        }
        let numbered = (self.states, state);
        if detail == Detail::Inventory {
            state.providers.iter().for_each(|it| self.stored.add_provider(numbered, it));
        }
        if detail != Detail::Outcome {
            state.changes.iter().for_each(|it| self.changes.add_change(numbered, it));
        }
        for note in &state.notes {
            let section = match (state.status, note.status) {
                (Status::Failed, Status::Blocked) => &mut self.failed,
                (Status::Blocked, Status::Blocked) => &mut self.blocked,
                // The plan has shown the others, but a warning may have come with the write.
                _ if detail != Detail::Outcome || note.kind == NoteKind::Warning => &mut self.notes,
                _ => continue,
            };
            section.add_note(numbered, note);
        }
    }

    /// `summary` has the counts and the advice.
    pub(super) fn finish(self, summary: &str) -> String {
        if !Extent::Brief.groups(self.states) {
            return self.ungrouped + summary;
        }
        [
            self.stored.findings('='),
            self.changes.findings('~'),
            self.notes.findings('?'),
            format!("{summary}To list every state, add --verbose.\n"),
            self.blocked.causes(Status::Blocked),
            self.failed.causes(Status::Failed),
        ]
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("\n")
    }
}

impl Section {
    fn add_provider(&mut self, state: Numbered<'_>, provider: &ProviderSummary) {
        let words = format!("{}, {}", provider.provider, text::target(provider));
        let group = self.group(words, state, None);
        for stored in &provider.stored {
            group.count(&stored.resource_type, stored.count);
        }
    }

    fn add_change(&mut self, state: Numbered<'_>, change: &Change) {
        let group = self.group(words_of(change), state, change.address.as_deref());
        group.costs_a_value |= text::costs_a_value(change);
    }

    fn add_note(&mut self, state: Numbered<'_>, note: &Note) {
        let group = self.group(text::note(note).text, state, note.address.as_deref());
        group.gravity = group.gravity.max(Some(Reverse(note.status)));
    }

    /// The group with these words, once it has counted the state and the instance at `address`.
    fn group(&mut self, words: String, state: Numbered<'_>, address: Option<&str>) -> &mut Group {
        let ((number, state), group) = (state, self.0.entry(words).or_default());
        if group.last_state != number {
            (group.last_state, group.states) = (number, group.states + 1);
            if group.examples.len() < MAX_STOPPED {
                group.examples.push((state.location.clone(), address.map(str::to_owned)));
            }
        }
        if let Some(resource_type) = address.and_then(resource_type) {
            group.count(resource_type, 1);
        }
        group
    }

    /// Those that are shown, the weightiest first, and the line for the rest if there is one.
    fn ranked(&self) -> (Vec<(&String, &Group)>, String) {
        let mut groups = Vec::from_iter(&self.0);
        groups.sort_by_key(|(_, it)| Reverse((it.costs_a_value, it.gravity, it.states)));
        let shown = MAX_FINDINGS + groups.iter().filter(|(_, it)| it.costs_a_value).count();
        let rest = match groups.len().saturating_sub(shown) {
            0 => String::new(),
            more => format!("… and {more} more, which --verbose lists\n"),
        };
        groups.truncate(shown);
        (groups, rest)
    }

    fn findings(&self, sign: char) -> String {
        let (groups, rest) = self.ranked();
        let mut out = String::new();
        for (words, group) in groups {
            out += &format!("{sign} {}\n{}", harmless(words), group.instances_line());
            let names = Vec::from_iter(group.examples.iter().map(|(location, _)| location));
            let names = some_of(&names, group.states - names.len(), MAX_EXAMPLES);
            out += &format!("    in {}: {}\n", count(group.states, "state"), harmless(&names));
        }
        out + &rest
    }

    /// Here the states are what the reader has to go to, so each has a line.
    fn causes(&self, status: Status) -> String {
        let label = paint(text::colour(Label::Of(status)), &word(status));
        let (groups, rest) = self.ranked();
        let mut out = String::new();
        for (words, group) in groups {
            let states = count(group.states, "state");
            out += &format!("! {states} {label}: {}\n{}", harmless(words), group.instances_line());
            for (location, address) in &group.examples {
                let address = address.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
                out += &format!("    {}\n", harmless(&format!("{location}{address}")));
            }
            if let more @ 1.. = group.states - group.examples.len() {
                out += &format!("    … and {more} more\n");
            }
        }
        out + &rest
    }
}

impl Group {
    fn count(&mut self, resource_type: &str, instances: usize) {
        self.instances += instances;
        if !self.types.contains(resource_type) {
            self.types.insert(resource_type.to_owned());
        }
    }

    /// Empty if it is about no instance.
    fn instances_line(&self) -> String {
        if self.instances == 0 {
            return String::new();
        }
        let types = some_of(&Vec::from_iter(&self.types), 0, MAX_TYPES);
        format!("    {} of {}\n", count(self.instances, "instance"), harmless(&types))
    }
}

/// What a change is, without what tells it from its like in another module or state.
fn words_of(change: &Change) -> String {
    let provider = |address: &serde_json::Value| {
        Some(match ProviderAddress::parse(address.as_str()?)?.provider {
            NamedProvider::Qualified(source) => source.to_string(),
            NamedProvider::Legacy(name) => name,
        })
    };
    if change.kind == ChangeKind::ProviderAddress
        && let Some((from, to)) = provider(&change.from).zip(provider(&change.to))
    {
        return format!("provider address {from} -> {to}");
    }
    let Line { subject, text, .. } = text::headline(change);
    if change.address.is_some() { text } else { format!("{subject} {text}") }
}
