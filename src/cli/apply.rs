//! `apply`.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use clap::Args;

use super::exit::Exit;
use super::format::OutputFormat;
use super::paths;
use super::printer::Advice;
use super::saved_options;
use super::shared::Shared;
use super::states::ChangeArgs;
use super::terminal::{Output, complain, confirm, count, tell};
use super::text::Detail;
use crate::error::{Error, ErrorKind, Result};
use crate::fleet::{
    Approvals, DataDir, Fleet, Guard, Intent, Journal, Runs, SavedPlan, Writer, default_threads,
};
use crate::store::interrupt;

#[derive(Args)]
#[command(mut_arg("targets", |targets| targets.required_unless_present("plan")))]
pub(super) struct ApplyArgs {
    #[command(flatten)]
    changes: ChangeArgs,
    /// Do not ask first
    #[arg(long)]
    auto_approve: bool,
    /// Write copies to this folder, without asking, and leave the states alone
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write only the first N pending states, as a canary
    #[arg(long, value_name = "N", conflicts_with = "out")]
    limit: Option<NonZeroUsize>,
    /// Apply exactly what `plan --save` saved, without asking. It needs no target
    #[arg(long, value_name = "FILE", conflicts_with = "out")]
    plan: Option<PathBuf>,
}

pub(super) fn run(args: &ApplyArgs, shared: &Shared) -> Result<Exit> {
    let changes = &args.changes;
    let (states, depth) = (&changes.states, changes.depth());
    if states.reads_standard_input() {
        check_filter(args)?;
        return filter(changes, shared);
    }
    let data = DataDir::from_environment();
    let runs = Runs::of(&data).ok();
    let saved = args.plan.as_deref().map(SavedPlan::read).transpose()?;
    let saved_digest = saved.as_ref().map(|saved| saved.digest.clone());
    let mut fleet = match (saved.zip(args.plan.as_deref()), &args.out) {
        (Some((saved, file)), _) => open_saved(saved, file, runs.as_ref(), changes, shared)?,
        (None, Some(out)) => changes.open(shared, Intent::CopyTo(out))?,
        (None, None) => changes.open(shared, Intent::Write)?,
    };
    fleet.out.clone_from(&args.out);
    let canaries = args.limit.map(|limit| fleet.limit_to(limit.get())).unwrap_or_default();
    let guard = Guard::new(shared.locking(), &data);
    runs.iter().for_each(Runs::remove_abandoned_files);

    let mut approvals = None;
    if let Some(out) = &args.out {
        fleet.check_out(out)?;
    } else if !args.auto_approve && args.plan.is_none() {
        let shown = approvals.insert(Approvals::default());
        let exit = preview(&fleet, shown, args, shared)?;
        if shown.count() > 0 {
            canaries
                .iter()
                .for_each(|location| tell(&format!("Within --limit: {}", paths::name(location))));
            confirm(&format!("Upgrade {}?", count(shown.count(), "state")))?;
        } else if shared.format == OutputFormat::Text {
            return Ok(if tidy(&fleet, &guard) { exit } else { Exit::Failure });
        }
    }

    interrupt::defer()?;
    fleet.threads = shared.threads().unwrap_or_else(|| default_threads(fleet.jobs(), true));
    let interrupted = runs.map(|runs| runs.interrupted_on(fleet.found.all())).unwrap_or_default();
    let journal = Journal::new(&data, interrupted.clone(), saved_digest, announce);
    let writer = Writer { fleet: &fleet, journal: &journal, guard: &guard, depth };
    let detail = if approvals.is_some() { Detail::Outcome } else { Detail::Findings };
    let mut printer = changes.printer(Output::stdout(), shared.format, detail, shared);
    printer.run(&fleet, depth, |job| match &args.out {
        Some(out) => writer.copy(job, out),
        None => writer.in_place(job, approvals.as_ref()),
    });
    let run = journal.finish();
    if let Some(out) = &args.out {
        printer.advise(Advice::FindCopies { folder: out.clone() });
    }
    if let states @ 1.. = printer.writable() {
        printer.advise(Advice::HeldBack { states });
    }
    if !interrupted.is_empty() {
        let runs = run.iter().cloned().chain(interrupted).collect();
        printer.advise(Advice::UndoWithInterrupted { runs });
    }
    printer.finish(run.as_deref())
}

/// So that the run can be named even if it is killed.
fn announce(run: &str, folder: &Path) {
    tell(&format!("Run {run} keeps its backups in {}", folder.display()));
}

fn open_saved(
    mut saved: SavedPlan,
    file: &Path,
    runs: Option<&Runs>,
    ChangeArgs { states, repairing, .. }: &ChangeArgs,
    shared: &Shared,
) -> Result<Fleet<'static>> {
    if let Some(runs) = runs {
        saved.resume_after(runs);
    }
    let options =
        saved_options::restore(&saved.options, file, states, &repairing.repairs()?, shared)?;
    if !states.has_targets() {
        return states.fleet_of(saved.discover(&states.settings.pairs()?), options, shared);
    }
    let mut found = states.discover(Intent::Write)?;
    saved.match_with(&mut found);
    states.fleet_of(found, options, shared)
}

/// Shows the plan as text, and keeps in `shown` what would be written.
fn preview(
    fleet: &Fleet<'_>,
    shown: &Approvals,
    args: &ApplyArgs,
    shared: &Shared,
) -> Result<Exit> {
    let is_text = shared.format == OutputFormat::Text;
    let output = if is_text { Output::stdout() } else { Output::stderr() };
    let mut printer = args.changes.printer(output, OutputFormat::Text, Detail::Findings, shared);
    let depth = args.changes.depth();
    printer.run(fleet, depth, |job| shown.plan(fleet, job, depth));
    printer.finish(None)
}

/// Whether all that killed runs left could be cleared.
fn tidy(fleet: &Fleet<'_>, guard: &Guard) -> bool {
    let errors = fleet.tidy(guard);
    errors.iter().for_each(|error| complain("error", &error.to_string()));
    errors.is_empty()
}

fn check_filter(args: &ApplyArgs) -> Result<()> {
    let states = &args.changes.states;
    if states.targets.len() + states.fleet.len() > 1 || args.out.is_some() {
        let message = "`apply -` prints the state, so it takes no other target and no --out";
        return Err(Error::usage(message));
    }
    if args.limit.is_some() || args.plan.is_some() || states.selecting.is_given() {
        return Err(Error::usage("`apply -` has one state, so there is nothing to choose")
            .hint("leave out --include, --exclude, --limit and --plan"));
    }
    Ok(())
}

/// `apply -`: the state goes to standard output, unless it failed or may not be written.
fn filter(changes: &ChangeArgs, shared: &Shared) -> Result<Exit> {
    let (fleet, depth) = (&changes.open(shared, Intent::Write)?, changes.depth());
    let result = OnceLock::new();
    let mut printer = changes.printer(Output::stderr(), shared.format, Detail::Findings, shared);
    printer.run(fleet, depth, |job| {
        let old = fleet.read(job)?.bytes;
        let mut plan = fleet.plan_bytes(job, &old, depth)?;
        if fleet.may_write(&plan) {
            fleet.write_imports(job, &plan)?;
            result.get_or_init(|| plan.new_bytes.take().unwrap_or_else(|| old.into()));
        }
        Ok(fleet.applied(job, plan))
    });
    let mut stdout = std::io::stdout().lock();
    let written =
        stdout.write_all(result.get().map_or(&[], Vec::as_slice)).and_then(|()| stdout.flush());
    written
        .map_err(|error| Error::new(ErrorKind::Io, "cannot print the state").caused_by(error))?;
    printer.finish(None)
}
