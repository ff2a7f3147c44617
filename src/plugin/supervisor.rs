//! Keeps one provider's process running: started when first needed, and again after a panic.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, RwLock};
use std::time::Duration;

use prost::Message;

use super::process::{Breakdown, CallError, Process};
use super::wire::Rpc;
use crate::engine::provider::ProviderFailure;
use crate::error::{Error, ErrorKind};
use crate::system::hold;

pub(super) struct Supervisor {
    program: PathBuf,
    timeout: Duration,
    process: Mutex<Option<Arc<Process>>>,
    /// Calls share it. One that is repeated after a panic holds it alone, to find the culprit.
    turn: RwLock<()>,
    /// Why it is not tried again: waiting once more for each state would only waste time.
    given_up: OnceLock<ProviderFailure>,
}

impl Supervisor {
    pub(super) fn new(program: PathBuf, timeout: Duration) -> Self {
        let (process, turn, given_up) = Default::default();
        Self { program, timeout, process, turn, given_up }
    }

    pub(super) fn call<Request: Message + Clone + 'static, Reply: Message + Default + 'static>(
        &self,
        rpc: Rpc,
        request: Request,
    ) -> Result<Reply, ProviderFailure> {
        let shared = self.turn.read();
        let reply = self.attempt(rpc, request.clone());
        drop(shared);
        if !matches!(reply, Err(ProviderFailure::Panicked(_))) {
            return reply;
        }
        // A panic takes every call in flight with it.
        let _alone = self.turn.write();
        self.attempt(rpc, request)
    }

    /// The failure that names this program.
    pub(super) fn broken(&self, breakdown: &Breakdown) -> ProviderFailure {
        let message = format!("{} {breakdown}", self.program.display());
        ProviderFailure::Broken(Error::new(ErrorKind::Provider, message))
    }

    fn attempt<Request: Message + 'static, Reply: Message + Default + 'static>(
        &self,
        rpc: Rpc,
        request: Request,
    ) -> Result<Reply, ProviderFailure> {
        let process = self.process()?;
        process.call(rpc, request, self.timeout).map_err(|error| match error {
            CallError::TimedOut => {
                // In this order, so that the other calls in flight give the same reason.
                let failure = self.give_up(&Breakdown::SlowToAnswer(self.timeout));
                process.kill();
                failure
            }
            CallError::TooLarge => {
                ProviderFailure::refused("the instance is larger than this release accepts")
            }
            CallError::Panicked(account) => ProviderFailure::Panicked(account),
            CallError::Broken(breakdown) => match self.given_up.get() {
                Some(earlier) => earlier.clone(),
                None => self.broken(&breakdown),
            },
        })
    }

    fn process(&self) -> Result<Arc<Process>, ProviderFailure> {
        let mut slot = hold(&self.process);
        if let Some(failure) = self.given_up.get() {
            return Err(failure.clone());
        }
        if let Some(process) = slot.as_ref()
            && !process.has_ended()
        {
            return Ok(Arc::clone(process));
        }
        match Process::start(&self.program, self.timeout) {
            Ok(process) => Ok(Arc::clone(slot.insert(Arc::new(process)))),
            Err(breakdown) => Err(self.give_up(&breakdown)),
        }
    }

    fn give_up(&self, breakdown: &Breakdown) -> ProviderFailure {
        self.given_up.get_or_init(|| self.broken(breakdown)).clone()
    }
}
