//! `audit` and `plan`.

use std::path::PathBuf;

use clap::Args;

use super::exit::Exit;
use super::format::OutputFormat;
use super::printer::{Advice, Printer};
use super::repairing::Repairing;
use super::saved_options;
use super::shared::Shared;
use super::targets::StateArgs;
use super::terminal::Output;
use super::text::{Detail, Extent};
use crate::error::{Error, Result};
use crate::fleet::{Fleet, Intent, PlanDraft};
use crate::plan::{Depth, Status};

/// What `plan` and `apply` both take.
#[derive(Args)]
pub(super) struct ChangeArgs {
    #[command(flatten)]
    pub(super) states: StateArgs,
    /// Show the attributes that change, masking any that may be sensitive
    #[arg(long)]
    diff: bool,
    #[command(flatten)]
    pub(super) repairing: Repairing,
}

impl ChangeArgs {
    pub(super) fn open(&self, shared: &Shared, intent: Intent<'_>) -> Result<Fleet<'static>> {
        self.states.open_to_repair(shared, intent, self.repairing.repairs()?)
    }

    pub(super) fn printer(
        &self,
        output: Output,
        format: OutputFormat,
        detail: Detail,
        shared: &Shared,
    ) -> Printer {
        // A diff is of one instance, and so cannot be grouped.
        let extent = if self.diff { Extent::Everything } else { shared.extent() };
        Printer::new(output, format, detail, extent, self.states.criteria)
    }

    pub(super) fn depth(&self) -> Depth {
        if self.diff { Depth::Diff } else { Depth::Upgrade }
    }
}

#[derive(Args)]
pub(super) struct PlanArgs {
    #[command(flatten)]
    changes: ChangeArgs,
    /// Save the plan for `apply --plan`. The file holds digests, and no value or secret
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
}

pub(super) fn audit(args: &StateArgs, shared: &Shared) -> Result<Exit> {
    let fleet = args.open(shared, Intent::Read)?;
    let mut printer = Printer::new(
        Output::stdout(),
        shared.format,
        Detail::Inventory,
        shared.extent(),
        args.criteria,
    );
    printer.run(&fleet, Depth::Audit, |job| fleet.plan(job, Depth::Audit));
    if printer.count(Status::Pending) > 0 {
        printer.advise(Advice::Plan);
    }
    printer.offer_repairs("audit");
    printer.finish(None)
}

pub(super) fn plan(args: &PlanArgs, shared: &Shared) -> Result<Exit> {
    let (states, depth) = (&args.changes.states, args.changes.depth());
    if args.save.is_some() && states.reads_standard_input() {
        return Err(Error::usage("a plan for standard input cannot be saved")
            .hint("put the state in a file, and name that"));
    }
    let draft = args.save.as_deref().map(PlanDraft::new).transpose()?;
    let intent = if draft.is_some() { Intent::Write } else { Intent::Read };
    let fleet = args.changes.open(shared, intent)?;
    let mut printer =
        args.changes.printer(Output::stdout(), shared.format, Detail::Findings, shared);
    printer.run(&fleet, depth, |job| match &draft {
        Some(draft) => draft.plan(&fleet, job, depth),
        None => fleet.plan(job, depth),
    });
    let saved = draft.map_or(Ok(()), |draft| {
        draft.save(&fleet, saved_options::of(states, &fleet.options.repairs, shared))
    });
    if printer.writable() > 0 && !printer.would_lock_out() && saved.is_ok() {
        let apply_saved = |file: &PathBuf| Advice::ApplySaved { file: file.clone() };
        printer.advise(args.save.as_ref().map_or(Advice::Apply, apply_saved));
    }
    printer.offer_repairs("plan");
    let exit = printer.finish(None)?;
    saved.map(|()| exit)
}
