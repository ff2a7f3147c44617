//! A plan in the making: the changes and notes so far.

use std::collections::BTreeSet;

use serde_json::Value;

use super::finding::{Finding, Remedy};
use super::forgotten::Forgotten;
use super::repair::Repair;
use super::report::{
    Change, ChangeKind, Coverage, Format, HeldResource, Note, Plan, ProviderSummary, Status,
};
use crate::state::terraform::writer;

/// What a state says about where it came from.
pub(super) struct Provenance {
    pub(super) format: Format,
    pub(super) format_version: u64,
    pub(super) written_by: Option<String>,
}

#[derive(Default)]
pub(super) struct Draft {
    changes: Vec<Change>,
    notes: Vec<Note>,
    /// Whether a stored provider address is in OpenTofu's registry.
    pub(super) names_opentofu: bool,
    pub(super) coverage: Coverage,
    pub(super) providers: Vec<ProviderSummary>,
    pub(super) held: Vec<HeldResource>,
    pub(super) applicable: BTreeSet<Repair>,
    pub(super) forgotten: Vec<Forgotten>,
}

impl Draft {
    pub(super) fn change(
        &mut self,
        kind: ChangeKind,
        address: Option<&str>,
        from: impl Into<Value>,
        to: impl Into<Value>,
    ) -> &mut Change {
        let address = address.map(str::to_owned);
        self.changes.push_mut(Change {
            kind,
            address,
            from: from.into(),
            to: to.into(),
            attributes: Vec::new(),
            dropped: BTreeSet::new(),
        })
    }

    /// A change to the form of the whole file.
    pub(super) fn reformat(&mut self, from: impl Into<Value>, to: impl Into<Value>) {
        self.change(ChangeKind::Format, None, from, to);
    }

    pub(super) fn note(&mut self, address: &str, finding: &Finding<'_>) {
        self.note_worded(address, finding.to_note());
    }

    pub(super) fn note_on_file(&mut self, finding: &Finding<'_>) {
        self.notes.push(finding.to_note());
    }

    /// Adds a note that was worded once for many instances, and gives its place among the notes.
    pub(super) fn note_worded(&mut self, address: &str, note: Note) -> usize {
        self.notes.push(Note { address: Some(address.to_owned()), ..note });
        self.notes.len() - 1
    }

    /// Ends the notes at these places with a remedy that was not known when they were added.
    pub(super) fn add_remedy(&mut self, places: &[usize], remedy: &Remedy<'_>) {
        let (alone, after_repair) = (remedy.to_string(), format!("or {remedy}"));
        for &place in places {
            let note = &mut self.notes[place];
            note.add_remedy(if note.repair.is_some() { &after_repair } else { &alone });
        }
    }

    pub(super) fn reserve(&mut self, changes: usize) {
        self.changes.reserve(changes);
    }

    pub(super) fn append(&mut self, mut later: Self) {
        self.changes.append(&mut later.changes);
        self.notes.append(&mut later.notes);
    }

    /// The gravest status that a note or a change calls for.
    pub(super) fn status(&self) -> Status {
        let by_changes = if self.changes.is_empty() { Status::Current } else { Status::Pending };
        self.notes.iter().map(|note| note.status).fold(by_changes, Status::min)
    }

    pub(super) fn into_plan(self, provenance: Provenance, new_bytes: Option<Vec<u8>>) -> Plan {
        let status = self.status();
        let Provenance { format, format_version, written_by } = provenance;
        let is_by_opentofu =
            self.names_opentofu && written_by.as_deref().is_some_and(writer::may_be_opentofu);
        let Self { changes, notes, coverage, providers, held, applicable, forgotten, .. } = self;
        // A blocked state is not written at all, so it shows no changes.
        let (changes, forgotten) =
            if status == Status::Pending { (changes, forgotten) } else { Default::default() };
        Plan {
            format,
            format_version,
            written_by,
            is_by_opentofu,
            status,
            changes,
            notes,
            coverage,
            providers,
            held,
            applicable,
            forgotten,
            new_bytes,
        }
    }
}
