//! Pulumi's self-managed backend, in any store that holds files: its layout, its lock, and which
//! of a stack's checkpoints it reads.

use super::backend::{Backend, Entry, Files, all_pages};
pub(super) use super::recognise::PULUMI_FOLDER as FOLDER;
use super::{errors, lock_info};
use crate::error::{Error, Result};

/// The folder in [`FOLDER`] that has the live states. The others have copies and locks.
pub(super) const STACKS: &str = "stacks";
/// How a checkpoint's name ends. The first is the plain one.
pub(super) const ENDINGS: [&str; 3] = [".json", ".json.gz", ".json.zst"];

pub(super) const UNLOCK_BY_HAND: &str = "clear it with `pulumi cancel`";

/// Where the checkpoints are, from the backend's root. Each project has a folder in it, except in
/// the older layout.
pub(crate) fn stacks_folder() -> String {
    format!("{FOLDER}/{STACKS}/")
}

/// A stack whose checkpoint is `.pulumi/stacks/[PROJECT/]STACK.json`, compressed or not.
pub(super) struct Stack<'b> {
    backend: &'b dyn Backend,
    files: &'b dyn Files,
    /// The checkpoint that it was known by.
    name: String,
    /// The name of its checkpoints, without their ending.
    pub(super) stem: String,
    /// The folder of its locks, with a final slash.
    pub(super) locks: String,
}

/// Of a stack's plain and compressed checkpoints, Pulumi reads the newest, or the later name.
pub(super) fn newest<'e>(checkpoints: impl IntoIterator<Item = &'e Entry>) -> Option<&'e Entry> {
    checkpoints.into_iter().max_by_key(|entry| (entry.modified, &entry.name))
}

impl<'b> Stack<'b> {
    /// `None` if `name` is no checkpoint's.
    pub(super) fn of(backend: &'b dyn Backend, name: &str) -> Option<Self> {
        let files = backend.files()?;
        let stem = ENDINGS.iter().find_map(|ending| name.strip_suffix(ending))?;
        let (root, stack) = stem.rsplit_once(&stacks_folder())?;
        if !root.is_empty() && !root.ends_with('/') {
            return None;
        }
        let organization = match stack.matches('/').count() {
            0 => "",
            1 => "organization/",
            _ => return None,
        };
        let locks = format!("{root}{FOLDER}/locks/{organization}{stack}/");
        Some(Self { backend, files, name: name.to_owned(), stem: stem.to_owned(), locks })
    }

    /// The name of the checkpoint that Pulumi reads, among those that can be looked at.
    pub(super) fn live_checkpoint(&self) -> Option<String> {
        let entry = |ending| self.backend.entry(&format!("{}{ending}", self.stem)).ok()?;
        let checkpoints: Vec<Entry> = ENDINGS.iter().filter_map(entry).collect();
        newest(&checkpoints).map(|entry| entry.name.clone())
    }

    /// The checkpoint that Pulumi reads, if that is not the one that the stack was known by.
    pub(super) fn newer_checkpoint(&self) -> Result<Option<String>> {
        let mut checkpoints = Vec::new();
        for ending in ENDINGS {
            checkpoints.extend(self.backend.entry(&format!("{}{ending}", self.stem))?);
        }
        let live = newest(&checkpoints).filter(|live| live.name != self.name);
        Ok(live.map(|live| self.backend.location(&live.name)))
    }

    /// Looks, adds a lock file and looks again, so that two who race both back off.
    pub(super) fn lock(&self, id: &str) -> Result<()> {
        self.back_off_unless_alone(id)?;
        self.files.add(&self.lock_file(id), lock_info::pulumi())?;
        self.back_off_unless_alone(id).map_err(Error::after_an_effect)
    }

    pub(super) fn unlock(&self, id: &str) -> Result<()> {
        self.files.remove(&self.lock_file(id))
    }

    fn lock_file(&self, id: &str) -> String {
        format!("{}{id}.json", self.locks)
    }

    fn back_off_unless_alone(&self, id: &str) -> Result<()> {
        let entries = all_pages(|page| self.backend.list(&self.locks, page))?;
        let is_lock = |entry: &Entry| {
            let file = entry.name.strip_prefix(&self.locks);
            file.is_some_and(|file| !file.is_empty() && !file.contains('/'))
        };
        let (own, others): (Vec<_>, Vec<_>) =
            entries.into_iter().filter(is_lock).partition(|it| it.name == self.lock_file(id));
        let Some(other) = others.first() else { return Ok(()) };
        if !own.is_empty() {
            self.unlock(id)?;
        }
        Err(errors::locked(&self.backend.location(&other.name), Some(UNLOCK_BY_HAND.to_owned())))
    }
}
