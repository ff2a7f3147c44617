//! Prints the reports on a fleet as they come, and turns their count into an exit code.

mod advice;
mod charts;
mod csv;
mod digest;
mod html;
mod markdown;
mod progress;
mod spool;

use clap::ValueEnum;

use self::html::Page;
use self::markdown::Comment;
use self::progress::Progress;
use super::json::{self, Summary};
use super::terminal::Output;
use super::text::{self, Detail};
use super::{Ending, Exit};
use crate::error::Result;
use crate::fleet::{Fleet, Job, StateReport};
use crate::plan::Status;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum OutputFormat {
    Text,
    Json,
    Markdown,
    Csv,
    Html,
}

impl OutputFormat {
    /// For a command that makes no report on a fleet, before it does anything.
    pub(super) fn require_text_or_json(self, command: &str) -> Result<(), String> {
        match self.to_possible_value() {
            Some(format) if !matches!(self, Self::Text | Self::Json) => Err(format!(
                "--format {} is only for audit, plan and apply; `{command}` takes text or json",
                format.get_name()
            )),
            _ => Ok(()),
        }
    }
}

/// A format, with what it must remember until the summary is known.
enum Layout {
    Text,
    Json,
    Csv,
    Markdown(Comment),
    Html(Page),
}

pub(super) struct Printer {
    output: Output,
    layout: Layout,
    detail: Detail,
    summary: Summary,
    /// What to do next, in whole lines. JSON and CSV have no place for it.
    pub(super) advice: String,
}

impl Printer {
    pub(super) fn new(output: Output, format: OutputFormat, detail: Detail) -> Self {
        let layout = match format {
            OutputFormat::Text => Layout::Text,
            OutputFormat::Json => Layout::Json,
            OutputFormat::Csv => Layout::Csv,
            OutputFormat::Markdown => Layout::Markdown(Comment::default()),
            OutputFormat::Html => Layout::Html(Page::default()),
        };
        // Only text is read together with the plan that was shown before it.
        let stands_alone = format != OutputFormat::Text && detail == Detail::Outcome;
        let detail = if stands_alone { Detail::Findings } else { detail };
        Self { output, layout, detail, summary: Summary::default(), advice: String::new() }
    }

    pub(super) fn run(
        &mut self,
        fleet: &Fleet<'_>,
        work: impl Fn(&Job) -> Result<StateReport> + Sync,
    ) {
        let is_text = matches!(self.layout, Layout::Text);
        let mut progress = Progress::start(fleet.jobs.len(), &self.output, is_text);
        let head = match self.layout {
            Layout::Json => json::frame(&self.summary, None).0,
            Layout::Csv => csv::head(),
            _ => String::new(),
        };
        progress.write(&mut self.output, &head);
        let bar = progress.bar.clone();
        // Reports come in order, so counting those would stall behind one slow state.
        let work = |job: &Job| {
            let report = work(job);
            bar.inc(1);
            report
        };
        fleet.each(work, |report| {
            let text = report.map(|report| self.add(&report)).unwrap_or_default();
            progress.write(&mut self.output, &text);
        });
        progress.finish(&mut self.output);
    }

    /// Counts a state, and gives what can be printed of it now.
    fn add(&mut self, report: &StateReport) -> String {
        let mut text = String::new();
        match &mut self.layout {
            Layout::Text => text = text::state(report, self.detail),
            Layout::Json => text = json::item(report, self.summary.states.is_empty()),
            Layout::Csv => text = csv::row(report),
            Layout::Markdown(comment) => comment.add(report, self.detail),
            Layout::Html(page) => page.add(report, self.detail),
        }
        *self.summary.states.entry(report.status).or_default() += 1;
        for note in &report.notes {
            *self.summary.notes.entry(note.kind).or_default() += 1;
        }
        text
    }

    pub(super) fn with(&self, status: Status) -> usize {
        self.summary.states.get(&status).copied().unwrap_or(0)
    }

    /// If a state is pending, offers this command line again with `next` in place of `this`.
    pub(super) fn suggest(&mut self, this: &str, purpose: &str, next: &str) {
        if self.with(Status::Pending) > 0 {
            let words = std::env::args_os().skip(1).map(|it| it.to_string_lossy().into_owned());
            self.advice += &format!("{purpose}: upstate {}\n", advice::again(words, this, next));
        }
    }

    pub(super) fn finish(mut self, run: Option<&str>, detailed_exitcode: bool) -> Ending {
        if self.with(Status::Upgraded) > 0 {
            self.advice += "An upgrade is not a refresh: make the next plan with refresh on.\n";
        }
        self.advice.extend(run.map(|run| format!("To undo: upstate rollback {run}\n")));
        let exit = if self.with(Status::Failed) + self.with(Status::Blocked) > 0 {
            Exit::Failure
        } else if detailed_exitcode && self.with(Status::Pending) + self.with(Status::Behind) > 0 {
            Exit::Due
        } else {
            Exit::Success
        };
        let Self { mut output, layout, summary, advice, .. } = self;
        match layout {
            Layout::Text => output.write(&(text::summary(&summary) + &advice)),
            Layout::Json => output.write(&json::frame(&summary, run).1),
            Layout::Csv if run.is_some() => {
                output.flush();
                Output::stderr().write(&advice);
            }
            Layout::Csv => {}
            Layout::Markdown(comment) => output.write(&comment.finish(&summary, &advice)),
            Layout::Html(page) => page.finish(&summary, &advice, &mut output),
        }
        output.finish().map(|()| exit)
    }
}
