//! The async runtime that blocking calls wait on, and how long they wait.

use std::sync::LazyLock;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

pub(in crate::store) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a server may say nothing.
pub(in crate::store) const SILENCE: Duration = Duration::from_secs(60);

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    // Where the system gives no thread, the callers take turns at driving it.
    let gives_threads = std::thread::Builder::new().spawn(|| ()).is_ok_and(|it| it.join().is_ok());
    let mut builder =
        if gives_threads { Builder::new_multi_thread() } else { Builder::new_current_thread() };
    builder.enable_all().build().expect("the system has a few file descriptors to spare")
});

/// Starts the runtime, before other threads have used up what the system allows.
pub(crate) fn start_runtime() {
    LazyLock::force(&RUNTIME);
}

/// Runs `work` to its end, or for at most `limit`.
pub(in crate::store) fn wait<T>(limit: Duration, work: impl Future<Output = T>) -> Option<T> {
    RUNTIME.block_on(async { tokio::time::timeout(limit, work).await.ok() })
}

/// The time for sending or receiving `bytes` on a slow line.
pub(in crate::store) fn time_for(bytes: usize) -> Duration {
    SILENCE + Duration::from_secs(bytes as u64 / 50_000)
}
