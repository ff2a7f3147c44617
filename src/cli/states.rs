//! `audit`, `plan` and `apply`.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use clap::Args;

use super::backend;
use super::criteria::Criteria;
use super::exit::Exit;
use super::flags::FlagSource;
use super::format::OutputFormat;
use super::planning::Planning;
use super::printer::{Advice, Printer};
use super::shared::{BackendConfig, Shared};
use super::spelling;
use super::terminal::{Output, confirm, count};
use super::text::Detail;
use crate::error::{Error, ErrorKind, Result};
use crate::fleet::{
    self, Approvals, DataDir, Fleet, Guard, Journal, Target, Writer, default_threads, discover,
};
use crate::plan::{Depth, Status};
use crate::rollout::Rollout;
use crate::store::interrupt;
use crate::workdir::Inputs;

#[derive(Args)]
pub(super) struct StateArgs {
    /// A state file, a folder to search, a URL (s3://, azblob://, gs://, postgres://, https://),
    /// or - for standard input
    #[arg(required_unless_present = "fleet", value_name = "TARGET")]
    targets: Vec<PathBuf>,
    /// A file that lists targets, each with its own account, locks and provider releases
    #[arg(long, value_name = "FILE")]
    fleet: Vec<PathBuf>,
    /// Take each folder as a repository, and follow its root modules' backends to their states
    #[arg(long)]
    workdirs: bool,
    #[command(flatten)]
    variables: backend::Variables,
    #[command(flatten)]
    settings: BackendConfig,
    #[command(flatten)]
    planning: Planning,
    #[command(flatten)]
    criteria: Criteria,
}

#[derive(Args)]
pub(super) struct PlanArgs {
    #[command(flatten)]
    states: StateArgs,
    /// Show the attributes that change, masking any that may be sensitive
    #[arg(long)]
    diff: bool,
}

#[derive(Args)]
pub(super) struct ApplyArgs {
    #[command(flatten)]
    plan: PlanArgs,
    /// Do not ask first
    #[arg(long)]
    auto_approve: bool,
    /// Write copies to this folder, without asking, and leave the states alone
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub(super) fn audit(args: &StateArgs, shared: &Shared) -> Result<Exit> {
    let fleet = open(args, shared, None)?;
    let mut printer =
        Printer::new(Output::stdout(), shared.format, Detail::Inventory, args.criteria);
    printer.run(&fleet, |job| fleet.plan(job, Depth::Audit));
    if printer.count(Status::Pending) > 0 {
        printer.advise(Advice::Plan);
    }
    printer.finish(None)
}

pub(super) fn plan(args: &PlanArgs, shared: &Shared) -> Result<Exit> {
    let fleet = open(&args.states, shared, None)?;
    let criteria = args.states.criteria;
    let mut printer = Printer::new(Output::stdout(), shared.format, Detail::Findings, criteria);
    printer.run(&fleet, |job| fleet.plan(job, depth(args)));
    if printer.writable() > 0 && !printer.would_lock_out() {
        printer.advise(Advice::Apply);
    }
    printer.finish(None)
}

pub(super) fn apply(args: &ApplyArgs, shared: &Shared) -> Result<Exit> {
    let (states, depth) = (&args.plan.states, depth(&args.plan));
    let is_filter = states.targets.iter().any(|target| target == Path::new("-"));
    if is_filter && (states.targets.len() + states.fleet.len() > 1 || args.out.is_some()) {
        return Err(Error::usage(
            "`apply -` prints the state, so it takes no other target and no --out",
        ));
    }
    let mut fleet = open(states, shared, Some(args))?;
    if is_filter {
        return filter(&fleet, depth, shared, states.criteria);
    }

    let data = DataDir::from_environment();
    let guard = Guard::new(shared.locking(), &data);
    let mut approvals = None;
    if let Some(out) = &args.out {
        fleet.check_out(out)?;
    } else if !args.auto_approve {
        let shown = approvals.insert(Approvals::default());
        let is_text = shared.format == OutputFormat::Text;
        let output = if is_text { Output::stdout() } else { Output::stderr() };
        let mut preview =
            Printer::new(output, OutputFormat::Text, Detail::Findings, states.criteria);
        preview.run(&fleet, |job| shown.plan(&fleet, job, depth));
        let pending = preview.writable();
        let exit = preview.finish(None)?;
        if pending > 0 {
            confirm(&format!("Upgrade {}?", count(pending, "state")))?;
        } else if is_text && !fleet.may_have_stale_lock(&guard) {
            return Ok(exit);
        }
    }

    interrupt::defer()?;
    fleet.threads = shared.threads().unwrap_or_else(|| default_threads(fleet.jobs(), true));
    let journal = Journal::new(&data);
    let writer = Writer { fleet: &fleet, journal: &journal, guard: &guard, depth };
    let detail = if approvals.is_some() { Detail::Outcome } else { Detail::Findings };
    let mut printer = Printer::new(Output::stdout(), shared.format, detail, states.criteria);
    printer.run(&fleet, |job| match &args.out {
        Some(out) => writer.copy(job, out),
        None => writer.in_place(job, approvals.as_ref()),
    });
    if let Some(out) = &args.out {
        printer.advise(Advice::FindCopies { folder: out.clone() });
    }
    printer.finish(journal.id())
}

/// `apply -`: the state goes to standard output, unless it failed or may not be written.
fn filter(fleet: &Fleet<'_>, depth: Depth, shared: &Shared, criteria: Criteria) -> Result<Exit> {
    let result = OnceLock::new();
    let mut printer = Printer::new(Output::stderr(), shared.format, Detail::Findings, criteria);
    printer.run(fleet, |job| {
        let old = fleet.read(job)?.bytes;
        let mut plan = fleet.plan_bytes(job, &old, depth)?;
        if fleet.may_write(&plan) {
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

fn depth(args: &PlanArgs) -> Depth {
    if args.diff { Depth::Diff } else { Depth::Upgrade }
}

fn open(args: &StateArgs, shared: &Shared, apply: Option<&ApplyArgs>) -> Result<Fleet<'static>> {
    let rollout = FlagSource::find(shared, false)?.rollout(shared)?;
    let inputs = args.variables.to_inputs(&args.settings.backend_config);
    let (repositories, others): (Vec<_>, Vec<_>) =
        args.targets.iter().cloned().partition(|target| args.workdirs && target.is_dir());
    let has_url = others.iter().any(|target| target.to_string_lossy().contains("://"));
    if !args.settings.backend_config.is_empty() && !has_url && repositories.is_empty() {
        return Err(Error::usage("-backend-config is for URL targets and --workdirs")
            .hint("a fleet file has its own settings"));
    }
    let pairs = if has_url { args.settings.pairs()? } else { Vec::new() };
    let mut targets = Target::of_arguments(&others, &pairs)?;
    for repository in &repositories {
        let inputs = inputs.as_ref().map_err(Error::clone)?;
        targets.extend(Target::all_in(repository, inputs, apply.is_some()));
    }
    for path in &args.fleet {
        let listed = fleet::file::read(path)?;
        for name in listed.iter().flat_map(Target::providers).collect::<BTreeSet<_>>() {
            spelling::check(name, &path.display().to_string());
        }
        targets.extend(listed);
    }
    let out = apply.and_then(|apply| apply.out.as_deref());
    let fleet = fleet_of(&targets, &args.planning, inputs, shared, rollout, out)?;
    Ok(Fleet { is_strict: args.criteria.strict, ..fleet })
}

/// The fleet of paths and URLs that have no other settings.
pub(super) fn fleet(
    targets: &[PathBuf],
    planning: &Planning,
    shared: &Shared,
    rollout: Rollout,
) -> Result<Fleet<'static>> {
    let targets = Target::of_arguments(targets, &[])?;
    fleet_of(&targets, planning, Inputs::new(&[], &[]), shared, rollout, None)
}

/// Resolves the options and finds the states. The folder `out` is not searched.
fn fleet_of(
    targets: &[Target],
    planning: &Planning,
    inputs: Result<Inputs>,
    shared: &Shared,
    rollout: Rollout,
    out: Option<&Path>,
) -> Result<Fleet<'static>> {
    let options = planning.options(rollout)?;
    let skip: Vec<PathBuf> =
        DataDir::from_environment().runs().into_iter().chain(out.map(Path::to_owned)).collect();
    let found = discover(targets, &skip);
    let threads = shared.threads().unwrap_or_else(|| default_threads(&found.jobs, false));
    Ok(Fleet { options, inputs, found, threads, is_strict: false })
}
