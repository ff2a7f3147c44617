//! `audit`, `plan` and `apply`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::Ending;
use super::args::{ApplyArgs, PlanArgs, Shared, StateArgs};
use super::flags::FlagSource;
use super::planning::Planning;
use super::printer::{OutputFormat, Printer};
use super::terminal::{Output, complain, confirm, count, harmless};
use super::text::Detail;
use crate::error::{Error, Result};
use crate::fleet::{
    self, Approvals, DataDir, Fleet, Guard, Journal, StateReport, Target, Writer, default_threads,
    discover,
};
use crate::plan::{Depth, Status};
use crate::rollout::Rollout;
use crate::store::interrupt;
use crate::workdir::Inputs;

pub(super) fn audit(args: &StateArgs, shared: &Shared) -> Ending {
    let fleet = open(args, shared, None)?;
    let mut printer = Printer::new(Output::stdout(), shared.format, Detail::Inventory);
    printer.run(&fleet, |job| fleet.plan(job, Depth::Audit));
    printer.suggest("audit", "To see the changes", "plan");
    printer.finish(None, args.detailed_exitcode)
}

pub(super) fn plan(args: &PlanArgs, shared: &Shared) -> Ending {
    let fleet = open(&args.states, shared, None)?;
    let mut printer = Printer::new(Output::stdout(), shared.format, Detail::Findings);
    printer.run(&fleet, |job| fleet.plan(job, depth(args)));
    printer.suggest("plan", "To upgrade", "apply");
    printer.finish(None, args.states.detailed_exitcode)
}

pub(super) fn apply(args: &ApplyArgs, shared: &Shared) -> Ending {
    let (states, depth) = (&args.plan.states, depth(&args.plan));
    let is_filter = states.targets.iter().any(|target| target == Path::new("-"));
    if is_filter && (states.targets.len() + states.fleet.len() > 1 || args.out.is_some()) {
        return Err(
            "`apply -` prints the state, so it takes no other target and no --out".to_owned()
        );
    }
    let mut fleet = open(states, shared, Some(args))?;
    if is_filter {
        return filter(&fleet, depth, shared, states.detailed_exitcode);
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
        let mut preview = Printer::new(output, OutputFormat::Text, Detail::Findings);
        preview.run(&fleet, |job| shown.plan(&fleet, job, depth));
        let pending = preview.with(Status::Pending);
        let exit = preview.finish(None, states.detailed_exitcode)?;
        if pending > 0 {
            confirm(&format!("Upgrade {}?", count(pending, "state")))?;
        } else if is_text && !fleet.may_have_stale_lock(&guard) {
            return Ok(exit);
        }
    }

    interrupt::defer()?;
    fleet.threads = shared.threads().unwrap_or_else(|| default_threads(&fleet.jobs, true));
    let journal = Journal::new(&data);
    let writer = Writer { fleet: &fleet, journal: &journal, guard: &guard, depth };
    let detail = if approvals.is_some() { Detail::Outcome } else { Detail::Findings };
    let mut printer = Printer::new(Output::stdout(), shared.format, detail);
    printer.run(&fleet, |job| match &args.out {
        Some(out) => writer.copy(job, out),
        None => writer.in_place(job, approvals.as_ref()),
    });
    if let Some(out) = &args.out {
        printer.advice += &format!("The copies are in {}.\n", harmless(&out.to_string_lossy()));
    }
    printer.finish(journal.id(), states.detailed_exitcode)
}

/// `apply -`: the state goes to standard output, unless it failed or is blocked.
fn filter(fleet: &Fleet<'_>, depth: Depth, shared: &Shared, detailed_exitcode: bool) -> Ending {
    let result = OnceLock::new();
    let mut printer = Printer::new(Output::stderr(), shared.format, Detail::Findings);
    printer.run(fleet, |job| {
        let old = fleet.read(job)?.bytes;
        let mut plan = fleet.plan_bytes(job, &old, depth)?;
        if plan.status != Status::Blocked {
            result.get_or_init(|| plan.new_bytes.take().unwrap_or_else(|| old.into()));
        }
        Ok(StateReport::new(job, plan).applied())
    });
    let mut stdout = std::io::stdout().lock();
    let written =
        stdout.write_all(result.get().map_or(&[], Vec::as_slice)).and_then(|()| stdout.flush());
    written.map_err(|error| format!("cannot print the state: {error}"))?;
    printer.finish(None, detailed_exitcode)
}

fn depth(args: &PlanArgs) -> Depth {
    if args.diff { Depth::Diff } else { Depth::Upgrade }
}

fn open(
    args: &StateArgs,
    shared: &Shared,
    apply: Option<&ApplyArgs>,
) -> Result<Fleet<'static>, String> {
    let rollout = FlagSource::find(shared, false)?.rollout(shared)?;
    let inputs = args.variables.inputs(&args.settings.backend_config).map_err(Error::from);
    let (repositories, others): (Vec<_>, Vec<_>) =
        args.targets.iter().cloned().partition(|target| args.workdirs && target.is_dir());
    let has_url = others.iter().any(|target| target.to_string_lossy().contains("://"));
    if !args.settings.backend_config.is_empty() && !has_url && repositories.is_empty() {
        return Err(
            "-backend-config is for URL targets and --workdirs; a fleet file has its own settings"
                .to_owned(),
        );
    }
    let pairs = if has_url { args.settings.pairs()? } else { Vec::new() };
    let mut targets = Target::of_arguments(&others, &pairs)?;
    for repository in &repositories {
        targets.extend(Target::all_in(
            repository,
            inputs.as_ref().map_err(Error::clone)?,
            apply.is_some(),
        ));
    }
    for path in &args.fleet {
        targets.extend(fleet::file::read(path)?);
    }
    let out = apply.and_then(|apply| apply.out.as_deref());
    fleet_of(&targets, &args.planning, inputs, shared, rollout, out)
}

/// The fleet of paths and URLs that have no other settings.
pub(super) fn fleet(
    targets: &[PathBuf],
    planning: &Planning,
    shared: &Shared,
    rollout: Rollout,
) -> Result<Fleet<'static>, String> {
    let (targets, inputs) =
        (Target::of_arguments(targets, &[])?, Inputs::new(&[], &[]).map_err(Error::from));
    fleet_of(&targets, planning, inputs, shared, rollout, None)
}

/// Resolves the options and finds the states. The folder `out` is not searched.
fn fleet_of(
    targets: &[Target],
    planning: &Planning,
    inputs: Result<Inputs>,
    shared: &Shared,
    rollout: Rollout,
    out: Option<&Path>,
) -> Result<Fleet<'static>, String> {
    let options = planning.options(rollout)?;
    let skip: Vec<PathBuf> =
        DataDir::from_environment().runs().into_iter().chain(out.map(Path::to_owned)).collect();
    let jobs = discover(targets, &skip);
    if jobs.is_empty() {
        complain("warning", "found no *.tfstate, no Pulumi export and no .pulumi/stacks");
    }
    let threads = shared.threads().unwrap_or_else(|| default_threads(&jobs, false));
    Ok(Fleet { options, inputs, jobs, threads })
}
