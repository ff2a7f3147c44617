//! `runs list`, `show` and `prune`.

use std::io::IsTerminal;

use clap::{ArgGroup, Args, Subcommand};
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use super::exit::Exit;
use super::format::OutputFormat;
use super::json::{self, REPORT_VERSION};
use super::paths;
use super::shared::Shared;
use super::terminal::{self, complain, confirm, count, harmless, word};
use super::values::age;
use crate::error::{Error, Result};
use crate::fleet::{DataDir, Outcome, Run, RunFolder, Runs};

#[derive(Subcommand)]
pub(super) enum Command {
    /// List the runs of apply, newest first
    List,
    /// Show the states that a run wrote, and their backups
    Show {
        /// As apply and `runs list` name it
        run: String,
    },
    /// Delete old runs with their backups, which hold the states' secrets
    Prune(PruneArgs),
}

#[derive(Args)]
#[command(group(ArgGroup::new("which").required(true).multiple(true)))]
pub(super) struct PruneArgs {
    /// Only those that began longer ago than this, such as 30d
    #[arg(long, value_name = "TIME", value_parser = age, group = "which")]
    older_than: Option<SignedDuration>,
    /// Keep the newest N
    #[arg(long, value_name = "N", group = "which")]
    keep: Option<usize>,
    /// Do not ask first, even at a terminal
    #[arg(long)]
    auto_approve: bool,
}

/// The result of `runs list`.
#[derive(Serialize, JsonSchema)]
pub(super) struct List {
    /// The version of this format.
    report_version: u32,
    /// Newest first.
    runs: Vec<Summary>,
}

#[derive(Serialize, JsonSchema)]
struct Summary {
    /// What to pass to rollback.
    id: String,
    /// In RFC 3339.
    started: String,
    /// How many states it wrote. If it was killed, some of them may not have been reached.
    states: usize,
    outcome: Outcome,
}

/// The result of `runs show`.
#[derive(Serialize, JsonSchema)]
pub(super) struct Detail {
    /// The version of this format.
    report_version: u32,
    id: String,
    /// In RFC 3339.
    started: String,
    outcome: Outcome,
    states: Vec<WrittenState>,
}

#[derive(Serialize, JsonSchema)]
struct WrittenState {
    /// Its absolute path or URL.
    location: String,
    /// The file that has its old bytes.
    backup: String,
    /// Whether a rollback has dealt with it.
    rolled_back: bool,
}

#[derive(Serialize)]
struct Pruned {
    report_version: u32,
    pruned: Vec<String>,
}

pub(super) fn run(command: &Command, shared: &Shared) -> Result<Exit> {
    shared.format.require_text_or_json("runs")?;
    let (runs, is_json) =
        (Runs::of(&DataDir::from_environment())?, shared.format == OutputFormat::Json);
    let errors = match command {
        Command::List => list(&runs, is_json)?,
        Command::Show { run } => show(&runs.open(std::slice::from_ref(run))?[0], is_json)?,
        Command::Prune(args) => prune(&runs, args, is_json)?,
    };
    errors.iter().for_each(|error| complain("error", &error.to_string()));
    Ok(if errors.is_empty() { Exit::Success } else { Exit::Failure })
}

impl Summary {
    fn of(run: &Run) -> Self {
        Self {
            id: run.id().to_owned(),
            started: format!("{:.0}", run.folder.started),
            states: run.replaced().count(),
            outcome: run.outcome(),
        }
    }

    fn line(&self) -> String {
        let Self { id, started, states, outcome } = self;
        let (id, states) = (harmless(id), count(*states, "state"));
        format!("{id:<31}   {started}   {:<11}   {states}\n", word(outcome))
    }
}

/// Gives the errors of the runs that cannot be read.
fn list(runs: &Runs, is_json: bool) -> Result<Vec<Error>> {
    let (mut summaries, mut errors) = (Vec::new(), Vec::new());
    for folder in runs.listed()? {
        match folder.open() {
            Ok(run) => summaries.push(Summary::of(&run)),
            Err(error) => errors.push(error),
        }
    }
    if is_json {
        json::print(&List { report_version: REPORT_VERSION, runs: summaries })?;
    } else if summaries.is_empty() {
        terminal::print("There are no runs.\n")?;
    } else {
        let lines: String = summaries.iter().map(Summary::line).collect();
        let advice = "Backups hold the states' secrets. To delete old ones: \
                      upstate runs prune --older-than 30d\n";
        terminal::print(&(lines + advice))?;
    }
    Ok(errors)
}

fn show(run: &Run, is_json: bool) -> Result<Vec<Error>> {
    let summary = Summary::of(run);
    let states = run.replaced().map(|state| WrittenState {
        location: state.location(),
        backup: state.backup().to_string_lossy().into_owned(),
        rolled_back: state.is_undone(),
    });
    let mut states: Vec<_> = states.collect();
    states.sort_by(|a, b| a.location.cmp(&b.location));
    if is_json {
        let Summary { id, started, outcome, .. } = summary;
        json::print(&Detail { report_version: REPORT_VERSION, id, started, outcome, states })?;
    } else {
        let mut text = summary.line();
        for WrittenState { location, backup, rolled_back } in &states {
            let mark = if *rolled_back { "   rolled back" } else { "" };
            let [location, backup] = [location, backup].map(|it| harmless(paths::name(it)));
            text += &format!("{location}{mark}\n  backup: {backup}\n");
        }
        terminal::print(&text)?;
    }
    Ok(run.check_whole().err().into_iter().collect())
}

/// Gives the errors of the runs that could not be removed.
fn prune(runs: &Runs, args: &PruneArgs, is_json: bool) -> Result<Vec<Error>> {
    let kept: Vec<RunFolder> = runs.listed()?.into_iter().take(args.keep.unwrap_or(0)).collect();
    let now = Timestamp::now();
    let is_due = |folder: &RunFolder| {
        let is_kept = kept.last().is_some_and(|oldest| folder.id >= oldest.id);
        let is_old = args.older_than.is_none_or(|age| now.duration_since(folder.started) > age);
        is_old && !is_kept && !folder.is_running()
    };
    let due: Vec<RunFolder> = runs.folders()?.into_iter().filter(is_due).collect();
    if !due.is_empty() && !args.auto_approve && std::io::stdin().is_terminal() {
        confirm(&format!("Delete {}, which then cannot be rolled back?", count(due.len(), "run")))?;
    }
    let (mut pruned, mut errors) = (Vec::new(), Vec::new());
    for folder in due {
        match folder.remove() {
            Ok(()) => pruned.push(folder.id),
            Err(error) => errors.push(error),
        }
    }
    if is_json {
        json::print(&Pruned { report_version: REPORT_VERSION, pruned })?;
    } else {
        let lines: String = pruned.iter().map(|id| harmless(id) + "\n").collect();
        terminal::print(&format!("{lines}Deleted {}.\n", count(pruned.len(), "run")))?;
    }
    Ok(errors)
}
