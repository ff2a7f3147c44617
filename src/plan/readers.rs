//! Which recorded releases can open what a state stores.

use std::fmt;

use semver::Version;
use serde::{Serialize, Serializer};

use crate::engine::catalogue::{Catalogue, TypeEntry};
use crate::engine::target::Position;
use crate::upgraders::faults;

/// Some of a provider's recorded releases. In JSON it is the list of them.
#[derive(Debug, Clone)]
pub(crate) struct Readers {
    releases: Vec<Version>,
    /// For each release, whether it is one of them.
    is_reader: Vec<bool>,
}

/// Instances that a release either reads or does not, all alike.
#[derive(Clone, Copy)]
pub(super) struct StoredAs<'a> {
    pub(super) catalogue: &'a Catalogue,
    pub(super) entry: &'a TypeEntry,
    pub(super) resource_type: &'a str,
    pub(super) version: u64,
    pub(super) is_flat: bool,
}

/// How to get past a release that has an instance's type, and cannot read it as it is stored.
#[derive(Clone, Copy)]
pub(super) enum Detour<'a> {
    /// This earlier release stores it so that the other can.
    Through(&'a Version),
    /// No recorded release does.
    Nowhere,
}

impl Readers {
    pub(super) fn all(catalogue: &Catalogue) -> Self {
        Self {
            releases: catalogue.releases.clone(),
            is_reader: vec![true; catalogue.releases.len()],
        }
    }

    /// `reads` is given the index of a release.
    pub(super) fn retain(&mut self, reads: impl Fn(usize) -> bool) {
        for (release, is_reader) in self.is_reader.iter_mut().enumerate() {
            *is_reader = *is_reader && reads(release);
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.is_reader.contains(&true)
    }

    fn marked(&self) -> impl Iterator<Item = (&Version, bool)> {
        self.releases.iter().zip(self.is_reader.iter().copied())
    }
}

impl Serialize for Readers {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let readers = self.marked().filter(|(_, is_reader)| *is_reader);
        serializer.collect_seq(readers.map(|(release, _)| release))
    }
}

/// As unbroken runs, since a version can go down again: "3.10.0 to 4.1.0 or 4.48.0".
impl fmt::Display for Readers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let marked: Vec<_> = self.marked().collect();
        let runs = marked.split(|(_, is_reader)| !is_reader).filter_map(|run| match run {
            [] => None,
            [(only, _)] => Some(only.to_string()),
            [(first, _), .., (last, _)] => Some(format!("{first} to {last}")),
        });
        f.write_str(&runs.collect::<Vec<_>>().join(" or "))
    }
}

impl<'a> StoredAs<'a> {
    pub(super) fn is_read_by(self, release: usize) -> bool {
        self.is_known_to(release) && !self.defeats(release)
    }

    /// `None` unless the release at `position` is known to be defeated by these instances.
    pub(super) fn detour(self, position: Position) -> Option<Detour<'a>> {
        let target = position.lower()?;
        if !position.neighbours().all(|it| self.is_known_to(it) && self.defeats(it)) {
            return None;
        }
        let leads_on = |release: &usize| {
            let version = self.entry.version_in(*release).unwrap_or_default();
            self.is_read_by(*release) && Self { version, is_flat: false, ..self }.is_read_by(target)
        };
        Some(match (0..target).rfind(leads_on) {
            Some(release) => Detour::Through(&self.catalogue.releases[release]),
            None => Detour::Nowhere,
        })
    }

    fn is_known_to(self, release: usize) -> bool {
        self.entry.version_in(release) >= Some(self.version)
            && !self.catalogue.may_predate(self.entry, self.version, release)
    }

    fn defeats(self, release: usize) -> bool {
        let Self { catalogue, entry, resource_type, version, is_flat } = self;
        // The Plugin Framework reads no flat attributes.
        is_flat && entry.framework.contains(&release)
            || entry.stepless.get(&version).is_some_and(|releases| releases.contains(&release))
            || faults::is_broken(resource_type, version, is_flat, &catalogue.releases[release])
    }
}
