//! Prints the reports on a fleet as they come, and turns their count into an exit code.

pub(super) mod advice;
mod charts;
pub(super) mod csv;
mod digest;
mod groups;
pub(super) mod html;
pub(super) mod markdown;
mod progress;
mod spool;

use std::collections::BTreeSet;

pub(super) use self::advice::Advice;
use self::groups::Groups;
use self::html::Page;
use self::markdown::Comment;
pub(super) use self::progress::Progress;
use super::criteria::Criteria;
use super::exit::Exit;
use super::format::OutputFormat;
use super::json::{self, Summary};
use super::label::Label;
use super::paths;
use super::terminal::{Output, complain};
use super::text::{self, Detail, Extent};
use crate::error::Result;
use crate::fleet::{Fleet, Job, StateReport};
use crate::plan::{Depth, NoteKind, Repair, Repairs, Status};

/// A format, with what it must remember until the summary is known.
enum Layout {
    Text,
    GroupedText(Groups),
    Json,
    Csv,
    Markdown(Comment),
    Html(Page),
}

/// What the exit code and the advice depend on, besides the summary. Each is a number of states.
#[derive(Default)]
struct Counts {
    failing_strict: usize,
    /// Pending, and not held back by `--strict`.
    writable: usize,
    /// Pending or upgraded, for a release above the lock file's.
    past_lock_file: usize,
}

pub(super) struct Printer {
    output: Output,
    layout: Layout,
    detail: Detail,
    extent: Extent,
    criteria: Criteria,
    summary: Summary,
    counts: Counts,
    empty_targets: Vec<String>,
    /// Those that were asked for, and that name nothing in the states so far.
    idle_repairs: BTreeSet<Repair>,
    offered_repairs: Repairs,
    /// JSON and CSV have no place for it.
    advice: Vec<Advice>,
}

impl Printer {
    pub(super) fn new(
        output: Output,
        format: OutputFormat,
        detail: Detail,
        extent: Extent,
        criteria: Criteria,
    ) -> Self {
        let layout = match format {
            // SARIF is refused before any work is done.
            OutputFormat::Text | OutputFormat::Sarif => Layout::Text,
            OutputFormat::Json => Layout::Json,
            OutputFormat::Csv => Layout::Csv,
            OutputFormat::Markdown => Layout::Markdown(Comment::default()),
            OutputFormat::Html => Layout::Html(Page::default()),
        };
        // Only text is read together with the plan that was shown before it.
        let stands_alone = format != OutputFormat::Text && detail == Detail::Outcome;
        let detail = if stands_alone { Detail::Findings } else { detail };
        let (summary, counts, empty_targets, idle_repairs, offered_repairs, advice) =
            Default::default();
        Self {
            output,
            layout,
            detail,
            extent,
            criteria,
            summary,
            counts,
            empty_targets,
            idle_repairs,
            offered_repairs,
            advice,
        }
    }

    /// `work` plans at `depth`.
    pub(super) fn run(
        &mut self,
        fleet: &Fleet<'_>,
        depth: Depth,
        work: impl Fn(&Job) -> Result<StateReport> + Sync,
    ) {
        let asked = &fleet.options.repairs;
        self.idle_repairs = asked.iter().filter(|it| **it != Repair::Instances).cloned().collect();
        if matches!(self.layout, Layout::Text) && self.extent.groups(fleet.jobs().len()) {
            self.layout = Layout::GroupedText(Groups::default());
        }
        let is_text = matches!(self.layout, Layout::Text);
        let mut progress = Progress::start(fleet.jobs().len(), &self.output, is_text);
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
        let empty_targets = fleet.each(depth, work, |report| {
            let text = report.map(|report| self.add(report)).unwrap_or_default();
            progress.write(&mut self.output, &text);
        });
        progress.finish(&mut self.output);
        self.empty_targets = empty_targets.into_iter().map(str::to_owned).collect();
        self.offered_repairs = self.offered_repairs.beside(asked);
    }

    /// Counts a state, and gives what can be printed of it now.
    fn add(&mut self, mut report: StateReport) -> String {
        if !matches!(self.layout, Layout::Json | Layout::Csv) {
            report.location = paths::name(&report.location).to_owned();
        }
        let mut text = String::new();
        match &mut self.layout {
            Layout::Text => text = text::state(&report, self.detail, self.extent),
            Layout::GroupedText(groups) => groups.add(&report, self.detail),
            Layout::Json => text = json::item(&report, self.summary.states.is_empty()),
            Layout::Csv => text = csv::row(&report),
            Layout::Markdown(comment) => comment.add(&report, self.detail),
            Layout::Html(page) => page.add(&report, self.detail),
        }
        self.tally(&report);
        text
    }

    fn tally(&mut self, report: &StateReport) {
        let Self { summary, counts, .. } = self;
        let StateReport { status, coverage, notes, .. } = report;
        *summary.states.entry(*status).or_default() += 1;
        *summary.labels.entry(Label::of(report)).or_default() += 1;
        summary.coverage += *coverage;
        for note in notes {
            *summary.notes.entry(note.kind).or_default() += 1;
        }
        notes.iter().flat_map(|note| &note.repair).for_each(|it| self.offered_repairs.offer(it));
        self.idle_repairs.retain(|repair| !report.applicable.contains(repair));
        if self.criteria.strict && coverage.is_in_doubt(notes) {
            counts.failing_strict += 1;
        } else if *status == Status::Pending {
            counts.writable += 1;
        }
        let has_changes = matches!(status, Status::Pending | Status::Upgraded);
        if has_changes && notes.iter().any(|note| note.kind == NoteKind::PastLockFile) {
            counts.past_lock_file += 1;
        }
    }

    /// How many states so far `apply` would write.
    pub(super) fn writable(&self) -> usize {
        self.counts.writable
    }

    /// Whether `apply` would write a state that its own directory may then be unable to open.
    pub(super) fn would_lock_out(&self) -> bool {
        self.counts.past_lock_file > 0 && !self.criteria.strict
    }

    /// How many states so far have this status.
    pub(super) fn count(&self, status: Status) -> usize {
        self.summary.states.get(&status).copied().unwrap_or(0)
    }

    pub(super) fn advise(&mut self, advice: Advice) {
        self.advice.push(advice);
    }

    /// Advises the repairs that the notes name, if there are any. `command` is the one that runs.
    pub(super) fn offer_repairs(&mut self, command: &'static str) {
        let repairs = std::mem::take(&mut self.offered_repairs);
        if !repairs.is_empty() {
            self.advise(Advice::Repair { command, repairs });
        }
    }

    /// `run` is the id of the journal, if any state was replaced.
    pub(super) fn finish(mut self, run: Option<&str>) -> Result<Exit> {
        let exit = self.exit();
        self.report_empty_targets();
        // It may be mistyped. It is no error, since a second run finds nothing left.
        for repair in self.idle_repairs.iter().filter(|_| self.detail != Detail::Outcome) {
            complain("warning", &format!("found nothing for {repair} to do"));
        }
        if let states @ 1.. = self.counts.failing_strict {
            self.advice.insert(0, Advice::Strict { states });
        }
        if let states @ 1.. = self.counts.past_lock_file {
            self.advise(Advice::MoveLockFiles { states });
        }
        if self.count(Status::Upgraded) > 0 {
            self.advise(Advice::Refresh);
        }
        if let Some(run) = run {
            self.advise(Advice::Undo { run: run.to_owned() });
        }
        // It reads as an afterthought to that.
        self.advice.sort_by_key(|advice| matches!(advice, Advice::UndoWithInterrupted { .. }));
        let Self { mut output, layout, summary, advice, .. } = self;
        let closing_lines = || text::summary(&summary) + &advice::lines(&advice);
        match layout {
            Layout::Text => output.write(&closing_lines()),
            Layout::GroupedText(groups) => output.write(&groups.finish(&closing_lines())),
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

    fn exit(&self) -> Exit {
        let failures = self.count(Status::Failed) + self.count(Status::Blocked);
        let lacks_states = self.criteria.refuses_empty_targets() && !self.empty_targets.is_empty();
        let due = self.count(Status::Pending) + self.count(Status::Behind);
        if failures > 0 || self.counts.failing_strict > 0 || lacks_states {
            Exit::Failure
        } else if self.criteria.detailed_exitcode && due > 0 {
            Exit::Due
        } else {
            Exit::Success
        }
    }

    fn report_empty_targets(&mut self) {
        let is_failure = self.criteria.refuses_empty_targets();
        self.output.flush();
        for message in self.empty_targets.iter().map(|name| text::no_state_in(name)) {
            if is_failure {
                complain("error", &format!("{message}; check it, or pass --allow-empty"));
            } else {
                complain("warning", &message);
            }
        }
        // These are read away from standard error.
        let stands_alone = matches!(self.layout, Layout::Markdown(_) | Layout::Html(_));
        if stands_alone && !self.empty_targets.is_empty() {
            let targets = std::mem::take(&mut self.empty_targets);
            self.advice.insert(0, Advice::Empty { targets });
        }
    }
}
