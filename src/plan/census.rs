//! Counts what a state stores for one provider, and sums it up for the report.
//!
//! Each type and version is judged and worded once, however many instances have it.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use super::draft::Draft;
use super::finding::{Finding, Remedy};
use super::identity;
use super::readers::{Readers, StoredAs};
use super::report::{Note, ProviderSummary, Status, StoredType};
use super::target::{LockFileDoubt, TargetRelease};
use super::verdict::{Verdict, judge};
use crate::engine::catalogue::TypeEntry;
use crate::engine::target::Release;
use crate::state::terraform::ResourceIdentity;

pub(super) struct Census<'a> {
    pub(super) target: TargetRelease<'a>,
    /// By type and version.
    tallies: BTreeMap<String, BTreeMap<u64, Tally<'a>>>,
    /// The recorded releases that accept every identity so far.
    readers: Option<Readers>,
    /// The places in the draft of the notes on instances that the target cannot open.
    refusals: Vec<usize>,
}

struct Tally<'a> {
    count: usize,
    any_flat: bool,
    standing: Standing<'a>,
}

/// How an instance's attributes, or its identity, stand with the target release.
#[derive(Clone)]
pub(super) struct Standing<'a> {
    /// The version that is due, if it is above the stored one.
    pub(super) raise_to: Option<u64>,
    /// The verdict's finding, without an address.
    pub(super) note: Option<Note>,
    pub(super) is_checked: bool,
    /// For an identity: `--repair` removes it, and so there is no note.
    pub(super) is_removed: bool,
    pub(super) entry: Option<&'a TypeEntry>,
}

impl<'a> Standing<'a> {
    pub(super) fn new(verdict: Verdict<'_>, entry: Option<&'a TypeEntry>) -> Self {
        let Verdict { raise_to, finding } = verdict;
        let is_checked = !finding.as_ref().is_some_and(Finding::leaves_unchecked);
        let note = finding.as_ref().map(Finding::to_note);
        Self { raise_to, note, is_checked, is_removed: false, entry }
    }

    /// Whether the release cannot open the instance.
    pub(super) fn is_refused(&self) -> bool {
        self.note.as_ref().is_some_and(|note| note.status == Status::Blocked)
    }
}

impl<'a> Census<'a> {
    pub(super) fn new(target: TargetRelease<'a>) -> Self {
        let readers = target.catalogue().map(Readers::all);
        Self { target, tallies: BTreeMap::new(), readers, refusals: Vec::new() }
    }

    /// Counts an instance, and says how it stands.
    pub(super) fn count(
        &mut self,
        resource_type: &str,
        version: u64,
        is_flat: bool,
    ) -> Standing<'a> {
        if let Some(tally) = self.tallies.get_mut(resource_type).and_then(|it| it.get_mut(&version))
        {
            tally.count += 1;
            tally.any_flat |= is_flat;
            return tally.standing.clone();
        }
        let verdict = judge(&self.target, resource_type, version, None);
        let standing = Standing::new(verdict, self.target.entry(resource_type));
        let tally = Tally { count: 1, any_flat: is_flat, standing: standing.clone() };
        self.tallies.entry(resource_type.to_owned()).or_default().insert(version, tally);
        standing
    }

    /// Counts an instance's identity, and says how it stands.
    pub(super) fn count_identity(
        &mut self,
        resource_type: &str,
        stored: &ResourceIdentity<'_>,
    ) -> Standing<'a> {
        let entry = self.target.entry(resource_type);
        let verdict = identity::judge(&self.target, resource_type, stored);
        if self.target.repair && verdict.finding.as_ref().is_some_and(|it| it.repair().is_some()) {
            return Standing { is_removed: true, ..Standing::new(Verdict::default(), entry) };
        }
        if let Some((readers, entry)) = self.readers.as_mut().zip(entry) {
            readers.retain(|release| identity::is_accepted(stored, entry, release));
        }
        Standing::new(verdict, entry)
    }

    /// Adds the note of a [`Standing`]. A refusal gets its remedy once all is counted, since a
    /// release that opens this instance may refuse another.
    pub(super) fn note(&mut self, draft: &mut Draft, address: &str, note: Note) {
        let is_refusal = note.status == Status::Blocked;
        let place = draft.note_worded(address, note);
        if is_refusal {
            self.refusals.push(place);
        }
    }

    /// Adds what there is to say once per provider.
    pub(super) fn summarise(mut self, draft: &mut Draft) {
        self.note_on_provider(draft);
        let readers = self.readers.take().map(|readers| self.of_attributes(readers));
        if !self.refusals.is_empty() {
            let remedy = Remedy { provider: self.target.provider(), readers: readers.as_ref() };
            draft.add_remedy(&self.refusals, &remedy);
        }
        draft.providers.push(ProviderSummary {
            target: self.target.release().map(Release::to_string),
            readable_by: readers,
            stored: self.stored_types(),
            provider: self.target.label,
        });
    }

    fn note_on_provider(&self, draft: &mut Draft) {
        let (target, steps) = (self.target.named(), &self.target.steps);
        if let Some(error) = steps.broken.get() {
            draft.note_on_file(&Finding::BinaryBroken(error));
        } else if let Some(error) = &steps.uncallable {
            draft.note_on_file(&Finding::BinaryUncallable(error));
        } else if self.target.conform && steps.binary.is_none() {
            draft.note_on_file(&Finding::ConformNeedsBinary(target));
        }
        if self.target.repair && steps.schema.is_none() && !steps.is_broken() {
            draft.note_on_file(&Finding::RepairNeedsSchema(target));
        }
        if let Some(attribute) = steps.dropped_location.get() {
            draft.note_on_file(&Finding::LocationDropped { attribute });
        }
        if !self.target.is_bridged && steps.identity_schemas_fail() {
            draft.note_on_file(&Finding::IdentitySchemasFail(target));
        }
        if steps.has_dead_end.load(Ordering::Relaxed) && steps.has_raised.load(Ordering::Relaxed) {
            draft.note_on_file(&Finding::WouldStrand(target));
        }
        draft.note_on_file(&match &self.target.lock_file {
            Some(LockFileDoubt::Outrun(pinned)) => Finding::PastLockFile { target, pinned },
            Some(LockFileDoubt::Unreadable(error)) => Finding::LockFileUnreadable { target, error },
            None => return,
        });
    }

    /// Those of `readers` that can read all the attributes that were counted.
    fn of_attributes(&self, mut readers: Readers) -> Readers {
        for (resource_type, tallies) in &self.tallies {
            let recorded = self.target.catalogue().zip(self.target.entry(resource_type));
            for (&version, &Tally { any_flat: is_flat, .. }) in tallies {
                let stored = recorded.map(|(catalogue, entry)| StoredAs {
                    catalogue,
                    entry,
                    resource_type,
                    version,
                    is_flat,
                });
                readers.retain(|release| stored.is_some_and(|it| it.is_read_by(release)));
            }
        }
        readers
    }

    fn stored_types(&self) -> Vec<StoredType> {
        let stored = self.tallies.iter().flat_map(|(resource_type, tallies)| {
            tallies.iter().map(|(&schema_version, &Tally { count, .. })| StoredType {
                resource_type: resource_type.clone(),
                schema_version,
                count,
            })
        });
        stored.collect()
    }
}
