//! The async runtime that blocking calls wait on, and how long they wait.

use std::sync::LazyLock;
use std::time::Duration;

use tokio::runtime::Runtime;

pub(in crate::store) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a server may say nothing.
pub(in crate::store) const SILENCE: Duration = Duration::from_secs(60);

/// Runs `work` to its end, or for at most `limit`.
pub(in crate::store) fn wait<T>(limit: Duration, work: impl Future<Output = T>) -> Option<T> {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build();
        runtime.expect("the system can start a thread")
    });
    RUNTIME.block_on(async { tokio::time::timeout(limit, work).await.ok() })
}

/// The time for sending or receiving `bytes` on a slow line.
pub(in crate::store) fn time_for(bytes: usize) -> Duration {
    SILENCE + Duration::from_secs(bytes as u64 / 50_000)
}
