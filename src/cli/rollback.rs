//! `rollback`.

use clap::Args;
use schemars::JsonSchema;
use serde::Serialize;

use super::exit::Exit;
use super::format::OutputFormat;
use super::json;
use super::paths;
use super::selecting::{Selecting, warn_of_idle};
use super::shared::{BackendConfig, Shared};
use super::terminal::{Output, complain, confirm, count, harmless, word};
use super::text::Extent;
use crate::error::{Error, ErrorKind, Result};
use crate::fleet::{
    DataDir, Guard, Outcome, REMOTE_THREADS, Restoration, RestoreStatus, Restorer, Run, Runs,
    Selection, Trail, in_order, record_rollback,
};
use crate::store::interrupt;

/// Of many states, text names only this many, which failed or have a warning.
const MAX_TROUBLED: usize = 20;

#[derive(Args)]
pub(super) struct RollbackArgs {
    /// The runs, as apply and `runs list` name them. The newest is undone first [default: the last]
    #[arg(value_name = "RUN")]
    runs: Vec<String>,
    #[command(flatten)]
    selecting: Selecting,
    #[command(flatten)]
    settings: BackendConfig,
    /// Do not ask first
    #[arg(long)]
    auto_approve: bool,
}

/// The result of rollback.
#[derive(Serialize, JsonSchema)]
pub(super) struct Report {
    /// The version of this format.
    report_version: u32,
    /// The run that was undone, or the newest of several.
    run: String,
    /// An entry for each run that wrote each state.
    states: Vec<Restoration>,
    /// All the runs that were undone, newest first.
    runs: Vec<String>,
    /// Interrupted runs on the same targets, which were not undone.
    interrupted: Vec<String>,
}

pub(super) fn run(args: &RollbackArgs, shared: &Shared) -> Result<Exit> {
    shared.format.require_text_or_json("rollback")?;
    let (selection, pairs) = (args.selecting.selection()?, args.settings.pairs()?);
    let data = DataDir::from_environment();
    let all_runs = Runs::of(&data)?;
    all_runs.remove_abandoned_files();
    let mut runs = all_runs.open(&args.runs)?;
    if let Some(run) = runs.iter().find(|run| run.outcome() == Outcome::Running) {
        let message = format!("run {} is still running", run.id());
        return Err(Error::new(ErrorKind::Refused, message).hint("wait for it, or stop it"));
    }
    let interrupted = all_runs.interrupted_before(&runs);
    warn_of_interrupted(&runs, &interrupted);

    let guard = Guard::new(shared.locking(), &data);
    let undoing = Undoing::new(&runs, &selection, Restorer::new(&guard, &pairs), shared)?;
    let states =
        if args.auto_approve { undoing.restore()? } else { undoing.restore_if_approved()? };
    let has_failed = states.iter().any(|state| state.status == RestoreStatus::Failed);
    record_rollback(&mut runs, &selection, &states);
    if shared.format == OutputFormat::Json {
        let (run, runs) = (runs[0].id().to_owned(), ids(&runs));
        json::print(&Report {
            report_version: json::REPORT_VERSION,
            run,
            states,
            runs,
            interrupted,
        })?;
    } else {
        print(&runs, &states, shared.extent(), Output::stdout())?;
    }
    let damage: Vec<Error> = runs.iter().filter_map(|run| run.check_whole().err()).collect();
    damage.iter().for_each(|error| complain("error", &error.to_string()));
    Ok(if has_failed || !damage.is_empty() { Exit::Failure } else { Exit::Success })
}

fn ids(runs: &[Run]) -> Vec<String> {
    runs.iter().map(|run| run.id().to_owned()).collect()
}

fn warn_of_interrupted(runs: &[Run], interrupted: &[String]) {
    let all = [&ids(runs), interrupted].concat().join(" ");
    for run in interrupted {
        let problem = format!("run {run} was interrupted on the same targets, and is not undone");
        complain("warning", &format!("{problem}; to undo it too: upstate rollback {all}"));
    }
}

/// The states that are to be restored, and the means to do it.
struct Undoing<'a> {
    runs: &'a [Run],
    trails: Vec<Trail<'a>>,
    restorer: Restorer<'a>,
    threads: usize,
    extent: Extent,
}

impl<'a> Undoing<'a> {
    fn new(
        runs: &'a [Run],
        selection: &Selection,
        restorer: Restorer<'a>,
        shared: &Shared,
    ) -> Result<Self> {
        let (trails, idle) = Trail::all_of(runs, selection)?;
        if let Some(option) = idle.include.first() {
            let remedy = format!("`upstate runs show {}` lists them", runs[0].id());
            return Err(
                Error::usage(format!("{option} matches no state that was written")).hint(remedy)
            );
        }
        warn_of_idle(&idle.exclude);
        let usual = if trails.iter().any(Trail::is_remote) { REMOTE_THREADS / 4 } else { 1 };
        Ok(Self {
            runs,
            trails,
            restorer,
            threads: shared.threads().unwrap_or(usual),
            extent: shared.extent(),
        })
    }

    fn map<T: Sync>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> Vec<Restoration> + Sync,
    ) -> Vec<Vec<Restoration>> {
        let mut results = Vec::new();
        in_order(items, self.threads, work, |result| results.push(result));
        results
    }

    fn restore(&self) -> Result<Vec<Restoration>> {
        interrupt::defer()?;
        Ok(by_location(&self.map(&self.trails, |trail| self.restorer.restore(trail))))
    }

    /// Only a state that the question counted is written. The others are just tidied.
    fn restore_if_approved(&self) -> Result<Vec<Restoration>> {
        let previews = self.map(&self.trails, |trail| self.restorer.preview(trail));
        let mut work = Vec::new();
        for (trail, preview) in self.trails.iter().zip(&previews) {
            let has = |status| preview.iter().any(|it| it.status == status);
            // Its lock has to be cleared in any case, and after that it may well be restorable.
            let is_worth_a_try =
                || has(RestoreStatus::Failed) && self.restorer.may_have_stale_lock(trail);
            work.push((trail, preview, has(RestoreStatus::Pending) || is_worth_a_try()));
        }
        let asked = work.iter().filter(|(.., is_asked)| *is_asked).count();
        if asked > 0 {
            print(self.runs, &by_location(&previews), self.extent, Output::stderr())?;
            confirm(&format!("Restore {}?", count(asked, "state")))?;
        }
        interrupt::defer()?;
        Ok(by_location(&self.map(&work, |&(trail, preview, is_approved)| {
            if is_approved {
                self.restorer.restore(trail)
            } else {
                self.restorer.tidy(trail, preview)
            }
        })))
    }
}

fn by_location(states: &[Vec<Restoration>]) -> Vec<Restoration> {
    let mut all = states.concat();
    all.sort_by(|a, b| a.location.cmp(&b.location));
    all
}

fn print(runs: &[Run], states: &[Restoration], extent: Extent, mut output: Output) -> Result<()> {
    let of_run = |run: &Run| states.iter().filter(|it| it.run == run.id()).collect::<Vec<_>>();
    if !extent.groups(states.len()) {
        for run in runs {
            let states = of_run(run);
            states.iter().for_each(|state| output.write(&lines(state)));
            output.write(&counts(run, &states));
        }
        return output.finish();
    }
    runs.iter().for_each(|run| output.write(&counts(run, &of_run(run))));
    output.write("To list every state, add --verbose.\n");
    let mut troubled: Vec<_> = states.iter().filter(|state| state.message.is_some()).collect();
    troubled.sort_by_key(|state| state.status == RestoreStatus::Failed);
    let left_out = troubled.len().saturating_sub(MAX_TROUBLED);
    if left_out > 0 {
        output.write(&format!("\nOf {} with a message, these are the last:", troubled.len()));
    }
    if !troubled.is_empty() {
        output.write("\n");
    }
    troubled[left_out..].iter().for_each(|state| output.write(&lines(state)));
    output.finish()
}

fn lines(Restoration { location, status, message, .. }: &Restoration) -> String {
    let message = message.as_ref().map(|it| format!("  ! {}\n", harmless(&paths::message(it))));
    let location = harmless(paths::name(location));
    format!("{location}   {}\n{}", word(status), message.unwrap_or_default())
}

fn counts(run: &Run, states: &[&Restoration]) -> String {
    use RestoreStatus::{Failed, Pending, Restored, Unchanged};
    let tally = |status| match states.iter().filter(|it| it.status == status).count() {
        0 => None,
        number => Some(format!("{number} {}", word(status))),
    };
    let counts: Vec<_> =
        [Failed, Pending, Restored, Unchanged].into_iter().filter_map(tally).collect();
    let counts =
        if counts.is_empty() { "nothing to restore".to_owned() } else { counts.join(", ") };
    format!("Run {}: {counts}.\n", harmless(run.id()))
}
