//! A store that is ready to be asked, and the address of one state in it.

use std::borrow::Cow;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use backon::{BlockingRetryable, ExponentialBuilder};
use sha2::{Digest, Sha256};

use super::backend::{Backend, Object, Part};
use super::backends::{self, local};
use super::errors;
use super::pulumi::Stack;
use super::recognise::{starts_like_pulumi, starts_like_terraform};
use super::settings::{LockStatus, Settings};
use crate::error::{Error, Result};
use crate::state::contents::contents;

const USUAL_RETRIES: u64 = 5;

/// A backend with its settings.
pub(crate) struct Store {
    pub(super) settings: Settings,
    pub(super) backend: Box<dyn Backend>,
    lock_status: LockStatus,
    retries: usize,
}

impl Store {
    /// Checks the settings. Nothing is sent, and nobody is signed in, until a state is asked for.
    pub(crate) fn open(settings: Settings) -> Result<Arc<Self>> {
        let backend = backends::open(&settings)?;
        let retries = match settings.descriptor.retries {
            Some(name) => settings.number(name)?.unwrap_or(USUAL_RETRIES).min(100) as usize,
            None => 0,
        };
        Ok(Arc::new(Self { lock_status: settings.lock_status()?, settings, backend, retries }))
    }

    pub(crate) fn state(self: &Arc<Self>, name: impl Into<String>) -> Address {
        Address { store: Arc::clone(self), name: name.into() }
    }

    /// Does `work` again for as long as it fails in a way that may pass, within the settings' limit.
    pub(super) fn retry<T>(&self, work: impl FnMut() -> Result<T>) -> Result<T> {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(100))
            .with_max_delay(Duration::from_secs(5))
            .with_max_times(self.retries)
            .with_jitter();
        work.retry(backoff)
            .when(Error::is_transient)
            .notify(|error, _| tracing::info!("trying again after: {error}"))
            .call()
    }

    /// The state in what a backend gave, or the error for none.
    pub(super) fn present(&self, object: Option<Object>) -> Result<Object> {
        match object {
            Some(object) if object.bytes.is_empty() && self.settings.descriptor.empty_is_absent => {
                Err(errors::absent())
            }
            Some(object) => Ok(object),
            None => Err(errors::absent()),
        }
    }
}

/// Where one state is.
#[derive(Clone)]
pub(crate) struct Address {
    pub(super) store: Arc<Store>,
    /// The file's path, the object's key, or the workspace of a row.
    pub(super) name: String,
}

impl Address {
    pub(crate) fn of_file(path: &Path) -> Self {
        static DISK: LazyLock<Arc<Store>> = LazyLock::new(|| {
            Store::open(Settings::new(&local::DESCRIPTOR)).expect("it has no setting to refuse")
        });
        DISK.state(local::name_of(path))
    }

    /// How reports name it: a target for this state. It holds no secret.
    pub(crate) fn location(&self) -> String {
        match self.path() {
            Some(path) => path.to_string_lossy().into_owned(),
            None => self.store.backend.location(&self.name.replace('%', "%25").replace('?', "%3F")),
        }
    }

    /// Set if it is on this machine.
    pub(crate) fn path(&self) -> Option<Cow<'_, Path>> {
        self.store.backend.path(&self.name)
    }

    pub(crate) fn is_local(&self) -> bool {
        self.path().is_some()
    }

    /// The same however a remote state was named, and for no other state. It reveals nothing.
    pub(crate) fn identity(&self) -> String {
        hex::encode(Sha256::digest(format!("{}\0{}", self.store.backend.identity(), self.name)))
    }

    /// The key that the user supplies to the store, for it to encrypt this state with.
    pub(crate) fn customer_key(&self) -> Option<&[u8; 32]> {
        self.store.backend.customer_key().map(|key| &key.0)
    }

    /// Whether its store would take back the bytes that it held before a write.
    pub(crate) fn accepts_old_bytes(&self) -> bool {
        self.store.settings.descriptor.accepts_old_bytes
    }

    /// What to compare, to know a state of this store again: its bytes, or else its contents.
    pub(crate) fn comparable<'b>(&self, bytes: &'b [u8]) -> Cow<'b, [u8]> {
        let contents = if self.accepts_old_bytes() { None } else { contents(bytes) };
        contents.map_or(bytes.into(), |contents| contents.into_bytes().into())
    }

    pub(super) fn is_same(&self, one: &[u8], other: &[u8]) -> bool {
        self.comparable(one) == self.comparable(other)
    }

    pub(crate) fn lock_status(&self) -> LockStatus {
        match self.store.lock_status {
            LockStatus::Known => LockStatus::Known,
            // Pulumi's lock needs no settings.
            _ if self.stack().is_some() => LockStatus::Known,
            status => status,
        }
    }

    /// A name for its lock, if that is known and of a kind that outlives a killed process.
    /// Lock records keep a digest of it, so it must stay as it is.
    pub(crate) fn lasting_lock(&self) -> Option<String> {
        let Store { settings, backend, lock_status, .. } = &*self.store;
        match (self.stack(), lock_status) {
            (Some(stack), _) if self.is_local() => {
                Some(backend.location(stack.locks.trim_end_matches('/')))
            }
            (Some(_), _) => Some(self.identity()),
            (None, LockStatus::Known) if settings.descriptor.lock_outlives_process => {
                Some(self.identity() + &backend.lock_identity())
            }
            (None, _) => None,
        }
    }

    /// Whether a killed run may have left something beside it that no lock record tells of.
    pub(crate) fn has_leftovers(&self) -> bool {
        self.store.backend.has_leftovers(&self.name)
    }

    /// Set if it is a checkpoint in Pulumi's layout, or a link to one.
    pub(super) fn stack(&self) -> Option<Stack<'_>> {
        let backend = &*self.store.backend;
        Stack::of(backend, &backend.resolve(&self.name)?)
    }

    /// Reads without a lock. Never call this on a state whose lock this process holds.
    pub(crate) fn read(&self) -> Result<Object> {
        self.get(Part::Whole)
    }

    /// Reads an object that may be something else, and gives it only if it starts like a state.
    pub(crate) fn read_if_state(&self, size: u64) -> Result<Option<Object>> {
        let is_state =
            |it: &Object| starts_like_terraform(&it.bytes) || starts_like_pulumi(&it.bytes);
        if size > 1 << 20 && !is_state(&self.get(Part::Head)?) {
            return Ok(None);
        }
        let object = self.read()?;
        Ok(is_state(&object).then_some(object))
    }

    fn get(&self, part: Part) -> Result<Object> {
        let store = &self.store;
        store.present(store.retry(|| store.backend.get(&self.name, part))?)
    }
}
