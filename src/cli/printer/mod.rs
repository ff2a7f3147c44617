//! Prints the reports on a fleet as they come, and turns their count into an exit code.

mod advice;
mod charts;
mod csv;
mod digest;
mod html;
mod markdown;
mod progress;
mod spool;

pub(super) use self::advice::Advice;
use self::html::Page;
use self::markdown::Comment;
use self::progress::Progress;
use super::exit::Exit;
use super::format::OutputFormat;
use super::json::{self, Summary};
use super::terminal::Output;
use super::text::{self, Detail};
use crate::error::Result;
use crate::fleet::{Fleet, Job, StateReport};
use crate::plan::Status;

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
    /// JSON and CSV have no place for it.
    advice: Vec<Advice>,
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
        Self { output, layout, detail, summary: Summary::default(), advice: Vec::new() }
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

    /// How many states so far have this status.
    pub(super) fn count(&self, status: Status) -> usize {
        self.summary.states.get(&status).copied().unwrap_or(0)
    }

    pub(super) fn advise(&mut self, advice: Advice) {
        self.advice.push(advice);
    }

    /// `run` is the id of the journal, if any state was replaced.
    pub(super) fn finish(mut self, run: Option<&str>, detailed_exitcode: bool) -> Result<Exit> {
        if self.count(Status::Upgraded) > 0 {
            self.advise(Advice::Refresh);
        }
        if let Some(run) = run {
            self.advise(Advice::Undo { run: run.to_owned() });
        }
        let exit = if self.count(Status::Failed) + self.count(Status::Blocked) > 0 {
            Exit::Failure
        } else if detailed_exitcode && self.count(Status::Pending) + self.count(Status::Behind) > 0
        {
            Exit::Due
        } else {
            Exit::Success
        };
        let Self { mut output, layout, summary, advice, .. } = self;
        match layout {
            Layout::Text => output.write(&(text::summary(&summary) + &advice::lines(&advice))),
            Layout::Json => output.write(&json::frame(&summary, run).1),
            Layout::Csv if run.is_some() => {
                output.flush();
                Output::stderr().write(&advice::lines(&advice));
            }
            Layout::Csv => {}
            Layout::Markdown(comment) => output.write(&comment.finish(&summary, &advice)),
            Layout::Html(page) => page.finish(&summary, &advice, &mut output),
        }
        output.finish().map(|()| exit)
    }
}
