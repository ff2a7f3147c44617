//! Where the crate's `tracing` events go. A warning is a message for the user like any other.
//! Anything finer is a log line, and is printed only if `UPSTATE_LOG` asks for it.

use std::collections::HashMap;
use std::fmt::Debug;
use std::sync::Mutex;

use tracing::callsite::Identifier;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::{LevelFilter, Targets, filter_fn};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::prelude::*;

use super::terminal::complain;
use super::text::Extent;
use crate::error::{Error, Result};
use crate::system::{hold, variable};

/// A fleet may give one kind of warning for every state.
const MAX_OF_A_KIND: usize = 5;

pub(super) fn start(extent: Extent) -> Result<()> {
    let level = match variable("UPSTATE_LOG") {
        Some(level) => level.parse().map_err(|_| {
            Error::usage("UPSTATE_LOG must be off, error, warn, info, debug or trace")
        })?,
        None => LevelFilter::WARN,
    };
    // The clients of the stores log requests, and with them credentials.
    let only_ours = Targets::new().with_target("upstate", level);
    let log = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    // It would tell of a closed standard error by printing there, which panics.
    let log = log.log_internal_errors(false).with_filter(filter_fn(|it| !is_warning(it.level())));
    let warnings = Warnings { extent, counts: Mutex::default() };
    tracing_subscriber::registry().with(log).with(warnings).with(only_ours).init();
    Ok(())
}

fn is_warning(level: &Level) -> bool {
    matches!(*level, Level::WARN | Level::ERROR)
}

struct Warnings {
    extent: Extent,
    /// By the line of code that gives them.
    counts: Mutex<HashMap<Identifier, usize>>,
}

impl Warnings {
    /// How many of this kind came before.
    fn count(&self, kind: Identifier) -> usize {
        let mut counts = hold(&self.counts);
        let count = counts.entry(kind).or_default();
        std::mem::replace(count, *count + 1)
    }
}

impl<S: Subscriber> Layer<S> for Warnings {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if !is_warning(event.metadata().level()) {
            return;
        }
        let earlier = self.count(event.metadata().callsite());
        if earlier < MAX_OF_A_KIND || self.extent == Extent::Everything {
            event.record(&mut |_: &Field, text: &dyn Debug| {
                complain("warning", &format!("{text:?}"));
            });
        } else if earlier == MAX_OF_A_KIND {
            complain("warning", "more warnings of this kind are left out; --verbose shows them");
        }
    }
}
