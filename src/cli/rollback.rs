//! `rollback`.

use clap::Args;
use schemars::JsonSchema;
use serde::Serialize;

use super::exit::Exit;
use super::format::OutputFormat;
use super::json;
use super::shared::{BackendConfig, Shared};
use super::terminal::{Output, confirm, count, harmless, word};
use crate::error::Result;
use crate::fleet::{
    DataDir, Guard, JournalEntry, REMOTE_THREADS, Restoration, RestoreStatus, Restorer, Run,
    in_order,
};
use crate::store::interrupt;

#[derive(Args)]
pub(super) struct RollbackArgs {
    /// The run, as apply named it [default: the last]
    run: Option<String>,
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
    /// The run that was undone.
    run: String,
    states: Vec<Restoration>,
}

impl Report {
    fn of(run: &Run, shared: &Shared, work: impl Fn(&JournalEntry) -> Restoration + Sync) -> Self {
        let mut states = Vec::new();
        let usual =
            if run.entries.iter().any(|it| it.is_remote()) { REMOTE_THREADS / 4 } else { 1 };
        let threads = shared.threads().unwrap_or(usual);
        in_order(&run.entries, threads, work, |it| states.push(it));
        states.sort_by(|a, b| a.location.cmp(&b.location));
        Self { report_version: json::REPORT_VERSION, run: run.id.clone(), states }
    }

    fn count(&self, status: RestoreStatus) -> usize {
        self.states.iter().filter(|state| state.status == status).count()
    }

    fn print(&self, mut output: Output) -> Result<()> {
        for Restoration { location, status, message } in &self.states {
            output.write(&format!("{}   {}\n", harmless(location), word(status)));
            if let Some(message) = message {
                output.write(&format!("  ! {}\n", harmless(message)));
            }
        }
        let statuses = [
            RestoreStatus::Failed,
            RestoreStatus::Pending,
            RestoreStatus::Restored,
            RestoreStatus::Unchanged,
        ];
        let found = statuses.into_iter().filter(|status| self.count(*status) > 0);
        let counts: Vec<_> = found.map(|it| format!("{} {}", self.count(it), word(it))).collect();
        output.write(&format!("Run {}: {}.\n", harmless(&self.run), counts.join(", ")));
        output.finish()
    }
}

pub(super) fn run(args: &RollbackArgs, shared: &Shared) -> Result<Exit> {
    shared.format.require_text_or_json("rollback")?;
    let data = DataDir::from_environment();
    let run = Run::open(&data, args.run.as_deref())?;
    let (pairs, guard) = (args.settings.pairs()?, Guard::new(shared.locking(), &data));
    let restorer = Restorer { run: &run, backend_config: &pairs, guard: &guard };
    let report = if args.auto_approve {
        restore(&restorer, shared)?
    } else {
        restore_if_approved(&restorer, shared)?
    };
    match shared.format {
        OutputFormat::Json => json::print(&report)?,
        _ => report.print(Output::stdout())?,
    }
    Ok(if report.count(RestoreStatus::Failed) > 0 { Exit::Failure } else { Exit::Success })
}

fn restore_if_approved(restorer: &Restorer<'_>, shared: &Shared) -> Result<Report> {
    let preview = Report::of(restorer.run, shared, |entry| restorer.preview(entry));
    let pending = preview.count(RestoreStatus::Pending);
    if pending > 0 {
        preview.print(Output::stderr())?;
        confirm(&format!("Restore {}?", count(pending, "state")))?;
    } else if !restorer.may_have_stale_lock() {
        return Ok(preview);
    }
    restore(restorer, shared)
}

fn restore(restorer: &Restorer<'_>, shared: &Shared) -> Result<Report> {
    interrupt::defer()?;
    Ok(Report::of(restorer.run, shared, |entry| restorer.restore(entry)))
}
