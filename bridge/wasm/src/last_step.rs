//! Remembers which step began last, from the engine's spans.
//!
//! In WebAssembly a panic is a trap that nothing can catch, so the host has to ask afterwards.

use std::fmt::Debug;
use std::sync::atomic::{AtomicI64, Ordering};

use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

static LAST: AtomicI64 = AtomicI64::new(-1);

/// The version that the last step started from, or -1 if none began.
pub fn last_step() -> i64 {
    LAST.load(Ordering::Relaxed)
}

pub(crate) fn watch<T>(call: impl FnOnce() -> T) -> T {
    LAST.store(-1, Ordering::Relaxed);
    tracing::subscriber::with_default(Watcher, call)
}

struct Watcher;

impl Subscriber for Watcher {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.name() == "step"
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        span.record(&mut Self);
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &Event<'_>) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

impl Visit for Watcher {
    fn record_u64(&mut self, _: &Field, from: u64) {
        LAST.store(from.cast_signed(), Ordering::Relaxed);
    }

    fn record_debug(&mut self, _: &Field, _: &dyn Debug) {}
}
