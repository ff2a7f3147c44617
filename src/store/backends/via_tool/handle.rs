//! A workspace whose state is about to be pushed.
//!
//! The tool holds its lock only while it pushes. Under that lock it refuses a state unless its
//! serial is above the stored one, so a state that is just one above what was pulled replaces
//! nothing else.

use std::time::Duration;

use bytes::Bytes;

use super::runner::Runner;
use crate::error::{Error, ErrorKind, Result};
use crate::state::contents::contents;
use crate::state::history::History;
use crate::store::backend::{Handle, Holding, Object};
use crate::store::errors;

pub(super) struct OpenWorkspace<'a> {
    runner: &'a Runner,
    name: &'a str,
    /// Unset if the tool is to take no lock.
    patience: Option<Duration>,
    /// What went wrong in a push that did store the state.
    flaw: Option<Error>,
}

impl<'a> OpenWorkspace<'a> {
    pub(super) fn new(runner: &'a Runner, name: &'a str) -> Self {
        Self { runner, name, patience: None, flaw: None }
    }

    fn push(&self, new: &[u8]) -> Result<()> {
        let lock = format!("-lock={}", self.patience.is_some());
        let timeout = format!("-lock-timeout={}ms", self.patience.unwrap_or_default().as_millis());
        // These come after those of TF_CLI_ARGS, and so outrank them.
        let arguments = ["state", "push", "-no-color", "-force=false", &lock, &timeout, "-"];
        self.runner.run("write it", self.name, &arguments, new).map(drop)
    }
}

impl Handle for OpenWorkspace<'_> {
    fn lock(&mut self, _: &str, _: Option<&mut Object>) -> Result<()> {
        Ok(())
    }

    fn set_patience(&mut self, patience: Duration) {
        self.patience = Some(patience);
    }

    fn unlock(&mut self, _: &str, _: Holding) -> Result<()> {
        Ok(())
    }

    fn read(&mut self, seen: Option<&Object>) -> Result<Option<Object>> {
        // `put` pulls it again in any case.
        match seen {
            Some(seen) => Ok(Some(seen.clone())),
            None => Ok(self.runner.pull(self.name)?.map(Object::from)),
        }
    }

    fn put(&mut self, old: &Object, new: &Bytes) -> Result<()> {
        let next = History::serial_of(&old.bytes).and_then(|serial| serial.checked_add(1));
        if next.is_none() || History::serial_of(new) != next {
            return Err(Error::new(ErrorKind::Refused, "its serial is not the next one"));
        }
        // The tool would push over a state that has been emptied, whatever its serial.
        let before = self.runner.pull(self.name).map_err(|it| it.with_kind(ErrorKind::Refused))?;
        if before.as_ref() != Some(&old.bytes) {
            return Err(errors::changed());
        }
        let Err(error) = self.push(new) else { return Ok(()) };
        match self.runner.pull(self.name) {
            Ok(now) if now == before => Err(error.with_kind(ErrorKind::Refused)),
            Ok(Some(now)) if contents(&now) == contents(new) => {
                self.flaw = Some(error);
                Ok(())
            }
            Ok(_) => Err(errors::changed()),
            Err(_) => Err(error.with_kind(ErrorKind::Unconfirmed)),
        }
    }

    fn after_put(&mut self, _: &[u8]) -> Result<()> {
        self.flaw.take().map_or(Ok(()), Err)
    }
}
