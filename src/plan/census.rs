//! Counts what a state stores for one provider, and sums it up for the report.
//!
//! Each type and version is judged and worded once, however many instances have it.

use std::collections::BTreeMap;

use super::draft::Draft;
use super::finding::Finding;
use super::report::{Note, ProviderSummary, StoredType};
use super::target::TargetRelease;
use super::verdict::{Verdict, judge};
use crate::engine::catalogue::{Catalogue, TypeEntry};
use crate::engine::target::{Position, Release};

pub(super) struct Census<'a> {
    pub(super) target: TargetRelease<'a>,
    /// By type and version.
    tallies: BTreeMap<String, BTreeMap<u64, Tally>>,
}

struct Tally {
    count: usize,
    any_flat: bool,
    standing: Standing,
}

/// How all the instances of one type and version stand with the target release.
#[derive(Clone)]
pub(super) struct Standing {
    /// The version that is due, if it is above the stored one.
    pub(super) raise_to: Option<u64>,
    /// The verdict's finding, without an address.
    pub(super) note: Option<Note>,
    pub(super) entry: Option<&'static TypeEntry>,
}

impl<'a> Census<'a> {
    pub(super) fn new(target: TargetRelease<'a>) -> Self {
        Self { target, tallies: BTreeMap::new() }
    }

    /// Counts an instance, and says how it stands.
    pub(super) fn count(&mut self, resource_type: &str, version: u64, is_flat: bool) -> Standing {
        if let Some(tally) = self.tallies.get_mut(resource_type).and_then(|it| it.get_mut(&version))
        {
            tally.count += 1;
            tally.any_flat |= is_flat;
            return tally.standing.clone();
        }
        let Verdict { raise_to, finding } = judge(&self.target, resource_type, version);
        let note = finding.as_ref().map(Finding::to_note);
        let standing = Standing { raise_to, note, entry: self.target.entry(resource_type) };
        let tally = Tally { count: 1, any_flat: is_flat, standing: standing.clone() };
        self.tallies.entry(resource_type.to_owned()).or_default().insert(version, tally);
        standing
    }

    /// Adds what there is to say once per provider.
    pub(super) fn summarise(self, draft: &mut Draft) {
        let target = &self.target;
        let has_binary = target.steps.binary.is_some();
        if let Some(error) = target.steps.broken.get() {
            draft.note_on_file(&Finding::BinaryBroken(error));
        } else if target.conform && !has_binary {
            draft.note_on_file(&Finding::ConformNeedsBinary(target.named()));
        }
        if !has_binary
            && let Some(catalogue) = target.catalogue
            && let Some(Position::After(newest)) = target.position()
        {
            let newest = &catalogue.releases[newest];
            draft.note_on_file(&Finding::NewerThanRecorded { target: target.named(), newest });
        }
        draft.providers.push(ProviderSummary {
            target: target.release.as_ref().map(Release::to_string),
            readable_by: target.catalogue.map(|catalogue| self.readers(catalogue)),
            stored: self.stored_types(),
            provider: self.target.label,
        });
    }

    /// The recorded releases that can read all that was counted.
    fn readers(&self, catalogue: &Catalogue) -> Vec<String> {
        let mut readers: Vec<usize> = (0..catalogue.releases.len()).collect();
        for (resource_type, tallies) in &self.tallies {
            let Some(entry) = catalogue.types.get(resource_type) else { return Vec::new() };
            for (version, tally) in tallies {
                readers.retain(|release| {
                    // The Plugin Framework reads no flat attributes.
                    let is_too_flat = tally.any_flat && entry.framework.contains(release);
                    entry.versions[*release] >= Some(*version) && !is_too_flat
                });
            }
        }
        readers.into_iter().map(|release| catalogue.releases[release].to_string()).collect()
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
