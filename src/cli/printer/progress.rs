//! The progress bar on standard error, and how results get past it without being garbled.

use std::fmt::Write;
use std::time::Duration;

use indicatif::{HumanDuration, ProgressBar, ProgressState, ProgressStyle};

use super::spool::Spool;
use crate::cli::terminal::{Destination, Output, complain_above};

const TEMPLATE: &str = "{spinner} {pos}/{len} states {wide_bar} {pace}";

pub(in crate::cli) struct Progress {
    pub(in crate::cli) bar: ProgressBar,
    passage: Passage,
}

enum Passage {
    /// The results and a bar cannot meet.
    Direct,
    /// Whole lines, printed while the bar is off the screen.
    Above,
    /// Nothing is printed until the bar is gone.
    Held(Spool),
}

impl Progress {
    pub(in crate::cli) fn start(states: usize, output: &Output, is_text: bool) -> Self {
        // It is hidden unless standard error is a terminal that can redraw a line.
        let bar = ProgressBar::new(states as u64);
        // Text is read as it comes, and there is no telling when a pipe's reader prints it.
        let is_piped_text = is_text && output.destination == Destination::Pipe;
        if bar.is_hidden() || is_piped_text || tracing::enabled!(tracing::Level::INFO) {
            return Self { bar: ProgressBar::hidden(), passage: Passage::Direct };
        }
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
        bar.set_style(style.with_key("pace", pace).progress_chars("━╸─"));
        bar.tick();
        bar.enable_steady_tick(Duration::from_millis(100));
        complain_above(bar.downgrade());
        let passage = match output.destination {
            Destination::File => Passage::Direct,
            _ if is_text => Passage::Above,
            _ => Passage::Held(Spool::default()),
        };
        Self { bar, passage }
    }

    pub(in crate::cli) fn write(&mut self, output: &mut Output, text: &str) {
        match &mut self.passage {
            _ if text.is_empty() => {}
            Passage::Direct => output.write(text),
            Passage::Above => self.bar.suspend(|| {
                output.write(text);
                output.flush();
            }),
            Passage::Held(spool) => spool.push(text),
        }
    }

    pub(in crate::cli) fn finish(self, output: &mut Output) {
        self.bar.disable_steady_tick();
        self.bar.finish_and_clear();
        if let Passage::Held(spool) = self.passage {
            spool.print(output);
        }
    }
}

/// The rate and the time left, once there is something to reckon them from.
fn pace(state: &ProgressState, out: &mut dyn Write) {
    let text = if state.pos() == 0 {
        format!("{:#} so far", HumanDuration(state.elapsed()))
    } else {
        format!("{:.1}/s, {:#} left", state.per_sec(), HumanDuration(state.eta()))
    };
    write!(out, "{text:>19}").ok();
}
