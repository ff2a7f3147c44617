//! A state under its lock, and the write that replaces it.

use std::time::{Duration, Instant};

use bytes::Bytes;

use super::address::Address;
use super::backend::{Handle, Holding, Object, Tool};
use super::pulumi::{self, Stack};
use super::{errors, interrupt};
use crate::error::{Error, ErrorKind, Result};

/// How to take the lock that the state's own tool takes.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Locking {
    Skip,
    Wait(Duration),
}

/// A state that is locked, unless that was skipped, until this is released or dropped.
pub(crate) struct Locked<'a> {
    address: &'a Address,
    handle: Box<dyn Handle + 'a>,
    /// Set if the lock is Pulumi's.
    stack: Option<Stack<'a>>,
    /// Set while a lock is held.
    id: Option<String>,
    /// What it held when it was last read.
    seen: Option<Object>,
}

/// The state has its new bytes.
pub(crate) struct Written {
    /// What went wrong afterwards.
    flaw: Option<Error>,
}

impl Written {
    pub(crate) fn warning(&self) -> Option<String> {
        self.flaw.as_ref().map(|flaw| format!("it is written, but: {flaw}"))
    }
}

impl Address {
    /// Locks it under `id`, a UUID. What was `seen` before is not downloaded again if unchanged.
    pub(crate) fn lock(
        &self,
        locking: Locking,
        id: &str,
        seen: Option<&Object>,
    ) -> Result<Locked<'_>> {
        interrupt::check()?;
        let Locking::Wait(patience) = locking else { return Locked::open(self, seen) };
        let longest = Duration::from_millis(if self.is_local() { 50 } else { 2000 });
        let (started, mut pause) = (Instant::now(), Duration::from_millis(50));
        loop {
            let mut locked = Locked::open(self, seen)?;
            locked.handle.set_patience(patience);
            let Err(error) = locked.take(id) else { return Ok(locked) };
            let left = patience.saturating_sub(started.elapsed());
            if error.kind() != ErrorKind::Locked || left.is_zero() {
                return Err(error);
            }
            drop(locked);
            tracing::info!("waiting for the lock");
            // Uneven, so that two who back off from each other do not meet again.
            std::thread::sleep(pause.mul_f64(1.0 + fastrand::f64()).min(left));
            pause = longest.min(pause * 2);
            interrupt::check()?;
        }
    }

    /// Removes the lock if it is held under `id`, and leaves anyone else's alone.
    pub(crate) fn clear_lock(&self, id: &str) -> Result<()> {
        let mut locked = Locked::open(self, None)?;
        locked.unlock(id, Holding::Perhaps).map_err(|error| locked.lock_left(id, error))
    }
}

impl<'a> Locked<'a> {
    fn open(address: &'a Address, seen: Option<&Object>) -> Result<Self> {
        let stack = address.stack();
        let tool = if stack.is_some() { Tool::Pulumi } else { Tool::Terraform };
        let handle = address.store.backend.open(&address.name, tool)?;
        Ok(Self { address, handle, stack, id: None, seen: seen.cloned() })
    }

    /// Asks for the lock, without waiting for another holder.
    fn take(&mut self, id: &str) -> Result<()> {
        let mut may_have_arrived = false;
        let taken = self.address.store.retry(|| {
            let taken = match &self.stack {
                Some(stack) => stack.lock(id),
                None => self.handle.lock(id, self.seen.as_mut()),
            };
            may_have_arrived |= taken.as_ref().is_err_and(Error::is_transient);
            taken
        });
        let Err(error) = taken else {
            self.id = Some(id.to_owned());
            return Ok(());
        };
        let may_be_held = match error.kind() {
            ErrorKind::Locked => false,
            ErrorKind::Declined | ErrorKind::ListingDenied => may_have_arrived,
            _ => true,
        };
        if may_be_held && self.unlock(id, Holding::Perhaps).is_err() {
            return Err(self.lock_left(id, error));
        }
        Err(error)
    }

    pub(crate) fn read(&mut self) -> Result<Bytes> {
        let seen = self.seen.take();
        let now = self.read_unless(seen.as_ref())?;
        Ok(self.seen.insert(now).bytes.clone())
    }

    fn read_unless(&mut self, seen: Option<&Object>) -> Result<Object> {
        let store = &self.address.store;
        store.present(store.retry(|| self.handle.read(seen))?)
    }

    /// Does the part of writing `new` that nobody can see, so that it can overlap with the backup.
    pub(crate) fn stage(&mut self, new: &Bytes) {
        self.handle.stage(new);
    }

    /// For a Pulumi checkpoint, the newer one of its stack that Pulumi reads in its place.
    pub(crate) fn newer_checkpoint(&self) -> Result<Option<String>> {
        let Some(stack) = &self.stack else { return Ok(None) };
        self.address.store.retry(|| stack.newer_checkpoint())
    }

    /// Mends what [`Address::has_leftovers`] saw.
    pub(crate) fn remove_leftovers(&mut self) -> Result<()> {
        let now = self.read()?;
        self.handle.remove_leftovers(&now)
    }

    /// Replaces what [`read`](Self::read) gave, once. After any error but
    /// [`ErrorKind::Unconfirmed`], upstate has not changed the state.
    pub(crate) fn write(&mut self, new: &Bytes) -> Result<Written> {
        let store = &self.address.store;
        let old = self.seen.take().ok_or_else(errors::absent)?;
        store.retry(|| self.handle.before_put(&old.bytes, new))?;
        self.put(&old, new)?;
        Ok(Written { flaw: store.retry(|| self.handle.after_put(new)).err() })
    }

    fn put(&mut self, old: &Object, new: &Bytes) -> Result<()> {
        let mut may_have_arrived = false;
        let put = self.address.store.retry(|| {
            let put = self.handle.put(old, new);
            may_have_arrived |= put.as_ref().is_err_and(Error::is_transient);
            put
        });
        let Err(error) = put else { return Ok(()) };
        let is_surely_unwritten = !may_have_arrived
            && matches!(error.kind(), ErrorKind::Changed | ErrorKind::Refused | ErrorKind::Io);
        if is_surely_unwritten || error.kind() == ErrorKind::Unconfirmed {
            return Err(error);
        }
        // A try whose answer was lost makes the next one fail, as another writer would.
        let was_overtaken = error.kind() == ErrorKind::Changed;
        match self.read_unless(None) {
            Ok(now) if self.address.is_same(&now.bytes, new) => Ok(()),
            Ok(_) if was_overtaken || !may_have_arrived => Err(error),
            Err(unread) if was_overtaken => Err(unconfirmed(unread)),
            Err(_) if error.kind() == ErrorKind::Declined && !may_have_arrived => Err(error),
            _ => Err(unconfirmed(error)),
        }
    }

    pub(crate) fn release(mut self) -> Result<()> {
        self.let_go()
    }

    fn let_go(&mut self) -> Result<()> {
        let Some(id) = self.id.take() else { return Ok(()) };
        self.unlock(&id, Holding::Surely).map_err(|error| self.lock_left(&id, error))
    }

    fn unlock(&mut self, id: &str, mut holding: Holding) -> Result<()> {
        self.address.store.retry(|| {
            let unlocked = match &self.stack {
                Some(stack) => stack.unlock(id),
                None => self.handle.unlock(id, holding),
            };
            // Even a try that failed may have removed it.
            holding = Holding::Perhaps;
            unlocked
        })
    }

    fn lock_left(&self, id: &str, cause: Error) -> Error {
        let by_hand = match self.stack {
            Some(_) => pulumi::UNLOCK_BY_HAND.to_owned(),
            None => self.handle.unlock_by_hand(id),
        };
        Error::of(ErrorKind::LockLeft, cause)
            .hint(format!("upstate's lock {id} may be left: running again clears it, or {by_hand}"))
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.let_go() {
            tracing::warn!("{}: {error}", self.address.location());
        }
    }
}

fn unconfirmed(cause: Error) -> Error {
    Error::of(ErrorKind::Unconfirmed, cause)
        .hint("the write may have arrived, so the state is either wholly old or wholly new")
}
