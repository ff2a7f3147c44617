//! A state that is about to be replaced, under the lock that its server keeps.

use bytes::Bytes;

use super::endpoints::{Endpoints, LockEndpoints, mute};
use crate::error::{Error, ErrorKind, Result};
use crate::store::backend::{Handle, Holding, Object};
use crate::store::errors;
use crate::store::lock_info::{self, Holder};

pub(super) struct OpenAddress<'a> {
    endpoints: &'a Endpoints,
    held: Option<HeldLock>,
}

struct HeldLock {
    id: String,
    /// Some servers unlock only for the very info that locked.
    info: Bytes,
}

impl<'a> OpenAddress<'a> {
    pub(super) fn new(endpoints: &'a Endpoints) -> Self {
        Self { endpoints, held: None }
    }

    /// Gives the holder if the lock is someone else's.
    fn try_lock(&mut self, locks: &LockEndpoints, id: &str) -> Result<Option<Holder>> {
        let (endpoints, (method, url)) = (self.endpoints, &locks.lock);
        let info = Bytes::from(lock_info::terraform(id, ""));
        let response = endpoints.send(endpoints.request("lock it", method, url)?, info.clone())?;
        let info = match response.status {
            200 => info,
            409 | 423 if Holder::of(&response.body).is(id) => response.body,
            409 | 423 => return Ok(Some(Holder::of(&response.body))),
            _ => return Err(mute(response).failure()),
        };
        self.held = Some(HeldLock { id: id.to_owned(), info });
        Ok(None)
    }
}

impl Handle for OpenAddress<'_> {
    fn lock(&mut self, id: &str, _: Option<&mut Object>) -> Result<()> {
        let Some(locks) = &self.endpoints.locks else { return Ok(()) };
        if locks.unlock.is_none() {
            let message = "it has a lock_address and no unlock_address, so its lock would stay";
            let error = Error::config(message).hint("set that, or pass -lock=false");
            return Err(error.before_any_effect());
        }
        match self.try_lock(locks, id)? {
            Some(holder) => Err(holder.refusal()),
            None => Ok(()),
        }
    }

    fn unlock(&mut self, id: &str, holding: Holding) -> Result<()> {
        let endpoints = self.endpoints;
        let Some(locks) = &endpoints.locks else { return Ok(()) };
        let Some((method, url)) = &locks.unlock else { return Ok(()) };
        // A server may unlock whoever asks. Locking is the only way to learn whose lock it is.
        if holding == Holding::Perhaps
            && let Some(holder) = self.try_lock(locks, id)?
        {
            if holder.id().is_none() {
                return Err(Error::new(
                    ErrorKind::Store,
                    "the server does not say whose lock it holds",
                ));
            }
            return Ok(());
        }
        let Some(HeldLock { info, .. }) = self.held.take() else { return Ok(()) };
        mute(endpoints.send(endpoints.request("unlock it", method, url)?, info)?).ok().map(drop)
    }

    fn read(&mut self, _: Option<&Object>) -> Result<Option<Object>> {
        self.endpoints.download()
    }

    fn put(&mut self, old: &Object, new: &Bytes) -> Result<()> {
        let endpoints = self.endpoints;
        // This narrows the race with a writer that ignores the lock. Nothing can close it.
        if endpoints.download()?.is_none_or(|now| now.bytes != old.bytes) {
            return Err(errors::changed());
        }
        let request =
            endpoints.request("write it", &endpoints.update_method, &endpoints.address)?;
        let request = request.query_if("ID", self.held.as_ref().map(|held| held.id.as_str()));
        mute(endpoints.send(request, new.clone())?).ok().map(drop)
    }
}
