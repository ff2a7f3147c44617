//! Work on many items at once, with the results in order.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::sync_channel;

use rustix::process::{Resource, getrlimit};

/// How many requests to remote stores are in flight, unless the user says otherwise.
pub(crate) const REMOTE_THREADS: usize = 64;

/// What one thread may need: its stack, that of a parser, and room to allocate.
const ADDRESS_SPACE_PER_THREAD: u64 = 128 << 20;
/// A write holds the state, its folder, its new file, its lock and its backup open.
const DESCRIPTORS_PER_THREAD: u64 = 8;

/// How many threads fit within `ulimit -v` and `ulimit -n`. The caller's own needs a share too.
fn threads_within_limits() -> usize {
    let fitting =
        |resource, each: u64| getrlimit(resource).current.map_or(u64::MAX, |it| it / each);
    let by_memory = fitting(Resource::As, ADDRESS_SPACE_PER_THREAD);
    let by_descriptors = fitting(Resource::Nofile, DESCRIPTORS_PER_THREAD);
    usize::try_from(by_memory.min(by_descriptors).saturating_sub(2)).unwrap_or(usize::MAX)
}

/// Runs `work` on every item, and hands the results to `sink` in the order of the items.
/// It uses fewer threads than `threads`, or only the caller's, if the system gives no more.
pub(crate) fn in_order<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> R + Sync,
    mut sink: impl FnMut(R),
) {
    // Each item's slot is queued before its work starts, so the queue's length bounds how far
    // the workers run ahead of the slowest one.
    let (queue, slots) = sync_channel(threads.saturating_mul(16).min(4096));
    let (queue, next) = (Mutex::new(queue), AtomicUsize::new(0));
    let claim = || {
        let queue = queue.lock().ok()?;
        let item = items.get(next.fetch_add(1, Ordering::Relaxed))?;
        let (slot, filled) = sync_channel(1);
        queue.send(filled).ok().map(|()| (item, slot))
    };
    std::thread::scope(|scope| {
        let work_through = || {
            while let Some((item, slot)) = claim() {
                slot.send(catch_unwind(AssertUnwindSafe(|| work(item)))).ok();
            }
        };
        let start = |_: &usize| {
            let worker = std::thread::Builder::new().stack_size(16 << 20);
            worker.spawn_scoped(scope, work_through).is_ok()
        };
        let wanted = threads.min(items.len()).min(threads_within_limits());
        if (0..wanted).take_while(start).count() == 0 {
            return items.iter().map(&work).for_each(sink);
        }
        for result in slots.into_iter().take(items.len()).filter_map(|slot| slot.recv().ok()) {
            sink(result.unwrap_or_else(|panic| resume_unwind(panic)));
        }
    });
}
