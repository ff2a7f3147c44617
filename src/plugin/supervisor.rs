//! Keeps one provider's process running: started when first needed, and again after a panic or a stop.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, RwLock};
use std::time::Duration;

use prost::Message;
use tonic::Code;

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
    is_schema_call_optional: AtomicBool,
}

impl Supervisor {
    pub(super) fn new(program: PathBuf, timeout: Duration) -> Self {
        let (process, turn, given_up, is_schema_call_optional) = Default::default();
        Self { program, timeout, process, turn, given_up, is_schema_call_optional }
    }

    /// For a provider that says it answers without having been asked for its schema.
    pub(super) fn skip_schema_calls(&self) {
        self.is_schema_call_optional.store(true, Ordering::Relaxed);
    }

    /// The process ends once the calls in flight have.
    pub(super) fn stop(&self) {
        hold(&self.process).take();
    }

    /// Calls a method that every provider has.
    pub(super) fn call<Request: Message + Clone + 'static, Reply: Message + Default + 'static>(
        &self,
        rpc: Rpc,
        request: Request,
    ) -> Result<Reply, ProviderFailure> {
        let reply = self.call_if_implemented(rpc, request)?;
        reply.ok_or_else(|| self.broken(&Breakdown::Status(Code::Unimplemented)))
    }

    /// `None` if the release is older than the method.
    pub(super) fn call_if_implemented<Request, Reply>(
        &self,
        rpc: Rpc,
        request: Request,
    ) -> Result<Option<Reply>, ProviderFailure>
    where
        Request: Message + Clone + 'static,
        Reply: Message + Default + 'static,
    {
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
        let kind = match breakdown {
            Breakdown::InsistsOnTls => ErrorKind::UncallableProvider,
            _ => ErrorKind::Provider,
        };
        ProviderFailure::Broken(Error::new(kind, message))
    }

    fn attempt<Request: Message + 'static, Reply: Message + Default + 'static>(
        &self,
        rpc: Rpc,
        request: Request,
    ) -> Result<Option<Reply>, ProviderFailure> {
        let process = self.process()?;
        let needs_schema_call = rpc != Rpc::Schema
            && !self.is_schema_call_optional.load(Ordering::Relaxed)
            && !process.has_given_schema.load(Ordering::Relaxed);
        if needs_schema_call {
            self.send::<(), ()>(&process, Rpc::Schema, ())?;
        }
        self.send(&process, rpc, request)
    }

    fn send<Request: Message + 'static, Reply: Message + Default + 'static>(
        &self,
        process: &Process,
        rpc: Rpc,
        request: Request,
    ) -> Result<Option<Reply>, ProviderFailure> {
        match process.call(rpc, request, self.timeout) {
            Ok(reply) => {
                process.has_given_schema.fetch_or(rpc == Rpc::Schema, Ordering::Relaxed);
                Ok(Some(reply))
            }
            Err(CallError::NoSuchMethod) => Ok(None),
            Err(CallError::TimedOut) => {
                // In this order, so that the other calls in flight give the same reason.
                let failure = self.give_up(&Breakdown::SlowToAnswer(self.timeout));
                process.kill();
                Err(failure)
            }
            Err(CallError::TooLarge) => {
                Err(ProviderFailure::refused("the instance is larger than this release accepts"))
            }
            Err(CallError::Panicked(account)) => Err(ProviderFailure::Panicked(account)),
            Err(CallError::Broken(breakdown)) => Err(match self.given_up.get() {
                Some(earlier) => earlier.clone(),
                None => self.broken(&breakdown),
            }),
        }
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
