//! One start of a provider: its handshake, and calls over gRPC.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use prost::Message;
use tokio::runtime::Runtime;
use tonic::Code;
use tonic::codegen::http::uri::PathAndQuery;
use tonic::transport::{Channel, Endpoint};

use super::diagnostics::Termination;
use super::group::ProcessGroup;
use super::wire::{Protocol, Rpc};
use crate::engine::provider::ProviderFailure;

const MAX_MESSAGE: usize = 1 << 30;

static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()
});

/// Why a call has no reply.
pub(super) enum CallError {
    TimedOut,
    TooLarge,
    /// The release is older than the method.
    NoSuchMethod,
    /// With an account of the panic. Another call in flight may have caused it.
    Panicked(String),
    Broken(Breakdown),
}

/// How a program fails as a provider, whatever it is asked. The words follow the program's path.
#[derive(Debug, thiserror::Error)]
pub(super) enum Breakdown {
    #[error("cannot be run: {0}")]
    CannotRun(std::io::Error),
    #[error("cannot be called: {0}")]
    NoRuntime(&'static std::io::Error),
    #[error("did not start within {} s", .0.as_secs_f32())]
    SlowToStart(Duration),
    #[error("gave no answer within {} s", .0.as_secs_f32())]
    SlowToAnswer(Duration),
    #[error("is no Terraform provider: it did not print a provider's greeting")]
    NoGreeting,
    #[error("speaks plugin protocol {0}, and upstate needs 5 or 6")]
    OtherProtocol(u32),
    #[error("answers only over TLS, which upstate does not speak to providers")]
    InsistsOnTls,
    #[error("listens on an address that is not local")]
    NotLocal,
    #[error("ended in the middle of a call")]
    Ended,
    #[error("failed a call with the gRPC status {0:?}")]
    Status(Code),
    #[error("was asked for its schema, and {0}")]
    NoSchema(ProviderFailure),
    #[error("has a malformed schema of {resource_type}")]
    MalformedSchema { resource_type: String },
}

pub(super) struct Process {
    channel: Channel,
    protocol: Protocol,
    group: ProcessGroup,
    /// Whether it has been asked for its schema.
    pub(super) has_given_schema: AtomicBool,
}

impl Process {
    pub(super) fn start(program: &Path, timeout: Duration) -> Result<Self, Breakdown> {
        let (group, line) = ProcessGroup::spawn(program).map_err(Breakdown::CannotRun)?;
        let silent = |_| Breakdown::SlowToStart(timeout);
        let (protocol, endpoint) = handshake(&line.recv_timeout(timeout).map_err(silent)?)?;
        let _inside = runtime()?.enter();
        tracing::debug!(?program, "provider started");
        let channel = endpoint.connect_lazy();
        tokio::spawn(drain_output(channel.clone()));
        Ok(Self { channel, protocol, group, has_given_schema: AtomicBool::new(false) })
    }

    pub(super) fn kill(&self) {
        self.group.kill();
    }

    pub(super) fn has_ended(&self) -> bool {
        self.group.termination.get().is_some()
    }

    pub(super) fn call<Request: Message + 'static, Reply: Message + Default + 'static>(
        &self,
        rpc: Rpc,
        request: Request,
        timeout: Duration,
    ) -> Result<Reply, CallError> {
        let mut client =
            tonic::client::Grpc::new(self.channel.clone()).max_decoding_message_size(MAX_MESSAGE);
        let call = async {
            let path = rpc.path(self.protocol).try_into().map_err(|_| Code::Internal)?;
            client.ready().await.map_err(|_| Code::Unavailable)?;
            let codec = tonic_prost::ProstCodec::default();
            let reply = client.unary(tonic::Request::new(request), path, codec).await;
            // A status's message may quote a value.
            reply.map(tonic::Response::into_inner).map_err(|status| status.code())
        };
        let runtime = runtime().map_err(CallError::Broken)?;
        match runtime.block_on(async { tokio::time::timeout(timeout, call).await }) {
            Ok(reply) => reply.map_err(|code| self.explain(code)),
            Err(_) => Err(CallError::TimedOut),
        }
    }

    fn explain(&self, code: Code) -> CallError {
        match code {
            Code::ResourceExhausted => return CallError::TooLarge,
            Code::Unimplemented => return CallError::NoSuchMethod,
            _ => {}
        }
        // The connection breaks a moment before the last words arrive.
        let deadline = Instant::now() + Duration::from_secs(3);
        while !self.has_ended() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(2));
        }
        match self.group.termination.get() {
            Some(Termination::Panicked(account)) => CallError::Panicked(account.clone()),
            Some(Termination::Exited) => CallError::Broken(Breakdown::Ended),
            None => CallError::Broken(Breakdown::Status(code)),
        }
    }
}

/// A plugin's library catches what it prints and offers that as a stream. If nobody takes it, a
/// provider that prints will hang.
async fn drain_output(channel: Channel) -> Option<()> {
    let mut client = tonic::client::Grpc::new(channel);
    client.ready().await.ok()?;
    let path = PathAndQuery::from_static("/plugin.GRPCStdio/StreamStdio");
    let codec = tonic_prost::ProstCodec::<(), ()>::default();
    let mut output =
        client.server_streaming(tonic::Request::new(()), path, codec).await.ok()?.into_inner();
    loop {
        output.message().await.ok()??;
    }
}

fn runtime() -> Result<&'static Runtime, Breakdown> {
    RUNTIME.as_ref().map_err(Breakdown::NoRuntime)
}

/// Reads a line such as `1|5|unix|/tmp/plugin1|grpc|`.
fn handshake(line: &str) -> Result<(Protocol, Endpoint), Breakdown> {
    let ["1", protocol, network, address, ref rest @ ..] = line.split('|').collect::<Vec<_>>()[..]
    else {
        return Err(Breakdown::NoGreeting);
    };
    let protocol = match (protocol.parse::<u32>().unwrap_or(0), rest.first()) {
        (5, Some(&"grpc")) => Protocol::Five,
        (6, Some(&"grpc")) => Protocol::Six,
        (other, _) => return Err(Breakdown::OtherProtocol(other)),
    };
    // A plugin that can do without TLS offers no certificate unless it is offered one.
    if rest.get(1).is_some_and(|certificate| !certificate.is_empty()) {
        return Err(Breakdown::InsistsOnTls);
    }
    let url = match (network, address.parse::<SocketAddr>()) {
        ("unix", _) => Some(format!("unix://{address}")),
        ("tcp", Ok(socket)) if socket.ip().is_loopback() => Some(format!("http://{socket}")),
        _ => None,
    };
    let endpoint = url.and_then(|url| Endpoint::from_shared(url).ok());
    Ok((protocol, endpoint.ok_or(Breakdown::NotLocal)?))
}
