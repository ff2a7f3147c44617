//! One working directory, and what the planner asks of it.

use std::cell::{Cell, OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use semver::Version;

use super::outline::Outline;
use super::providers::{self, LockFile};
use crate::config::terraform::data_folder;
use crate::error::{Error, Result};
use crate::plan::Workdir;
use crate::state::terraform::address::Source;
use crate::state::terraform::resource_address::ResourceAddress;
use crate::store::local::directory_of_state;

pub(crate) struct Directory {
    pub(super) path: PathBuf,
    /// `None` if it has none.
    lock_file: OnceCell<Option<Result<Rc<LockFile>>>>,
    is_lock_file_needed: Cell<bool>,
    outline: OnceCell<Result<RefCell<Outline>>>,
}

impl Directory {
    pub(crate) fn at(folder: &Path) -> Self {
        let (lock_file, is_lock_file_needed, outline) = Default::default();
        Self { path: folder.to_owned(), lock_file, is_lock_file_needed, outline }
    }

    pub(crate) fn of_state(state: &Path) -> Self {
        let state = std::path::absolute(state).unwrap_or_else(|_| state.to_owned());
        Self::at(directory_of_state(&state))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Why the lock file could not be read, if a plan needed it. That plan is then worthless.
    pub(crate) fn lock_file_error(&self) -> Option<&Error> {
        self.lock_file.get().filter(|_| self.is_lock_file_needed.get())?.as_ref()?.as_ref().err()
    }

    /// Refuses two lock files that have a provider in common at different releases: a state that
    /// is upgraded for one would lock the other out.
    pub(crate) fn may_share_a_state_with(&self, other: &Self) -> Result<()> {
        let differs = |(source, release): &(Source, Version)| {
            let mut same = other.pins().iter().filter(|(it, _)| it.identity() == source.identity());
            same.any(|(_, its)| its != release)
        };
        // One lock file may itself pin two releases, under two hosts.
        if self.pins() == other.pins() || !self.pins().iter().any(differs) {
            return Ok(());
        }
        let (one, other) = (self.path.display(), other.path.display());
        let error = Error::config(format!("{one} and {other} share it and pin different releases"));
        Err(error.hint("make them agree"))
    }

    /// `None` if there is none, or if it cannot be read, which [`Self::lock_file_error`] then tells.
    fn lock_file(&self) -> Option<&LockFile> {
        self.is_lock_file_needed.set(true);
        self.read_lock_file()?.ok()
    }

    fn outline(&self) -> Result<&RefCell<Outline>> {
        let read = || Outline::of(&self.path).map(RefCell::new);
        self.outline.get_or_init(read).as_ref().map_err(Error::clone)
    }

    fn read_lock_file(&self) -> Option<Result<&LockFile, &Error>> {
        let read =
            || providers::folder_of_lock_file(&self.path).map(|it| providers::read_lock_file(&it));
        self.lock_file.get_or_init(read).as_ref().map(Result::as_deref)
    }
}

impl Workdir for Directory {
    fn pins(&self) -> &[(Source, Version)] {
        self.lock_file().map_or(&[], |lock_file| &lock_file.pins)
    }

    fn try_pins(&self) -> Result<&[(Source, Version)]> {
        let lock_file = self.read_lock_file().transpose().map_err(Error::clone)?;
        Ok(lock_file.map_or(&[], |lock_file| &lock_file.pins))
    }

    fn required_release(&self, source: &Source) -> Option<Version> {
        if self.read_lock_file().is_some() {
            return None;
        }
        providers::read_exact_requirement(&self.path, source)
    }

    /// A release may be pinned under both registries' hosts, whose packages differ.
    fn hashes(&self, source: &Source, release: &Version) -> Option<Vec<&str>> {
        let LockFile { pins, hashes } = self.lock_file()?;
        let mut allowed = None;
        for ((pin, version), hashes) in pins.iter().zip(hashes) {
            if version == release && pin.identity() == source.identity() {
                allowed.get_or_insert_with(Vec::new).extend(hashes.iter().map(String::as_str));
            }
        }
        allowed
    }

    fn installed(&self) -> Option<PathBuf> {
        let module = providers::read_module(&self.path);
        let working_folder = module.as_ref().map_or(&self.path, |module| &module.working_folder);
        Some(data_folder(working_folder).join("providers"))
    }

    fn declared(&self, name: &str) -> Result<Vec<Source>> {
        Ok(providers::read_declared(&self.path)?.remove(name).unwrap_or_default())
    }

    fn namesake(&self, source: &Source) -> Option<Source> {
        providers::read_namesake(&self.path, source)
    }

    fn requires(&self, source: &Source) -> Result<bool> {
        self.outline()?.borrow_mut().requires(source)
    }

    fn declares(&self, address: &ResourceAddress<'_>, resource_type: &str) -> Result<bool> {
        self.outline()?.borrow_mut().declares(address, resource_type)
    }
}
