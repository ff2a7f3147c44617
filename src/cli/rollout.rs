//! `rollout status`, `advance`, `back`, `enable` and `disable`. Each ends by showing the status.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use clap::Subcommand;
use jiff::civil::Date;
use schemars::JsonSchema;
use semver::VersionReq;
use serde::Serialize;

use super::exit::Exit;
use super::flags::FlagSource;
use super::format::OutputFormat;
use super::planning::Planning;
use super::selecting::Selecting;
use super::shared::Shared;
use super::targets::plain_fleet;
use super::terminal::{Output, complain, count, harmless};
use super::values::any_provider;
use super::{json, spelling, text};
use crate::error::{Error, ErrorKind, Result};
use crate::fleet::Fleet;
use crate::plan::{Depth, Held, NoteKind, Status};
use crate::rollout::file::{Flag, Override};
use crate::rollout::{EVERY_PROVIDER, Rollout, edit, terraform_name};

#[derive(Subcommand)]
pub(super) enum Command {
    /// Show for each provider whether the flag is on, and why
    Status {
        /// States in which to count the resources that each later stage would reach
        #[arg(value_name = "TARGET")]
        targets: Vec<PathBuf>,
        #[command(flatten)]
        selecting: Selecting,
        #[command(flatten)]
        planning: Planning,
    },
    /// Begin the next stage
    Advance {
        /// Even if the stage in force has not soaked
        #[arg(long)]
        force: bool,
    },
    /// Return to the stage before
    Back,
    /// Turn the flag on for a provider, in the flag file; '*' lifts the kill switch
    Enable {
        #[arg(value_parser = any_provider)]
        provider: String,
        /// Only for these Pulumi releases of it, such as ">=7.0.0"
        #[arg(long, value_name = "REQUIREMENT")]
        releases: Option<VersionReq>,
    },
    /// Turn the flag off for a provider, in the flag file; '*' is the kill switch
    Disable {
        #[arg(value_parser = any_provider)]
        provider: String,
    },
}

/// The state of the rollout.
#[derive(Serialize, JsonSchema)]
pub(super) struct Report {
    /// The version of this format.
    report_version: u32,
    /// The flag file; null for the built-in one.
    file: Option<String>,
    /// The stage in force.
    stage: usize,
    /// The day on which it began.
    since: String,
    /// The first day on which the next stage may begin; null after the last.
    next_stage_from: Option<String>,
    /// The first day on which the flag can be removed, once there are no obstacles.
    removable_from: String,
    /// What would keep the flag off somewhere even after the last stage.
    obstacles: Vec<String>,
    stages: Vec<Stage>,
    providers: Vec<Provider>,
    /// Resources in the targets that no later stage would reach; null without targets.
    held_otherwise: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct Stage {
    stage: usize,
    providers: Vec<String>,
    in_force: bool,
    /// Resources in the targets that it would reach; null without targets, or if it is in force.
    resources: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct Provider {
    /// "*" is every other provider.
    provider: String,
    /// For a provider whose release is unknown.
    on: bool,
    reason: String,
}

pub(super) fn run(command: &Command, shared: &Shared) -> Result<Exit> {
    shared.format.require_text_or_json("rollout")?;
    let today = jiff::tz::TimeZone::UTC.to_datetime(jiff::Timestamp::now()).date();
    let mut source = FlagSource::find(shared, !matches!(command, Command::Status { .. }))?;
    let rollout = source.rollout(shared)?;
    let flag = &rollout.flag;
    let (mut held, mut exit) = (None, Exit::Success);
    match command {
        Command::Status { targets, .. } if targets.is_empty() => {}
        Command::Status { targets, selecting, planning } => {
            let fleet = plain_fleet(targets, selecting, planning, shared, rollout.clone())?;
            held = Some(count_held(&fleet, &mut exit));
        }
        Command::Advance { force } => advance(&mut source, flag, today, *force)?,
        Command::Back => {
            let none = || Error::usage("no stage is in force").hint("there is nothing to undo");
            let earlier = flag.stage.checked_sub(1).ok_or_else(none)?;
            source.edit(|text| edit::begin_stage(text, earlier, today))?;
        }
        Command::Enable { provider, releases } if provider == EVERY_PROVIDER => {
            if !flag.is_killed || releases.is_some() {
                let error =
                    Error::usage("`enable '*'` only lifts the kill switch, where it is set");
                return Err(error.hint("to reach every provider, use `rollout advance`"));
            }
            // Nothing has soaked while the flag was off.
            source.edit(|text| {
                edit::begin_stage(&edit::lift_kill_switch(text)?, flag.stage, today)
            })?;
        }
        Command::Enable { provider, releases } => {
            spelling::check(provider, "rollout enable");
            let value = releases.as_ref().map_or("on".to_owned(), ToString::to_string);
            set_override(&mut source, flag, today, provider, &value)?;
        }
        Command::Disable { provider } => {
            spelling::check(provider, "rollout disable");
            set_override(&mut source, flag, today, provider, "off")?;
        }
    }
    let report = Report::new(&source, &source.rollout(shared)?, held.as_ref(), today);
    match shared.format {
        OutputFormat::Json => json::print(&report)?,
        _ => report.print()?,
    }
    Ok(exit)
}

fn set_override(
    source: &mut FlagSource,
    flag: &Flag,
    today: Date,
    provider: &str,
    value: &str,
) -> Result<()> {
    let is_new = !source.exists;
    source.edit(|text| {
        let edited = edit::set_override(text, provider, value)?;
        if is_new { edit::begin_stage(&edited, flag.stage, today) } else { Ok(edited) }
    })
}

fn advance(source: &mut FlagSource, flag: &Flag, today: Date, force: bool) -> Result<()> {
    let (stage, soaked) = (flag.stage, flag.soaked());
    let refused = |message: String| Error::new(ErrorKind::Refused, message);
    if flag.is_last_stage() {
        return Err(Error::usage(format!("stage {stage} is the last"))
            .hint("`upstate rollout status` says when the flag can go"));
    }
    if force {
        return source.edit(|text| edit::begin_stage(text, stage + 1, today));
    }
    if flag.is_killed {
        let error = refused(format!("the kill switch is set, so stage {stage} is not soaking"));
        return Err(error.hint("lift it with `upstate rollout enable '*'`, or pass --force"));
    }
    // The built-in file's date says nothing of how long the stage has run here.
    if !source.exists {
        source.edit(|text| edit::begin_stage(text, stage, today))?;
        let (file, until) = (source.path.display(), flag.soak(today));
        let error = refused(format!("{file} is new, so stage {stage} must soak until {until}"));
        return Err(error.hint("wait, or pass --force"));
    }
    if today < soaked {
        let error = refused(format!("stage {stage} must soak until {soaked}"));
        return Err(error.hint("wait, or pass --force"));
    }
    source.edit(|text| edit::begin_stage(text, stage + 1, today))
}

fn count_held(fleet: &Fleet<'_>, exit: &mut Exit) -> BTreeMap<Held, usize> {
    let mut counts = BTreeMap::new();
    let empty_targets = fleet.each(
        Depth::Audit,
        |job| fleet.plan(job, Depth::Audit),
        |report| {
            let Some(report) = report else { return };
            if report.status == Status::Failed {
                *exit = Exit::Failure;
                for note in report.notes.iter().filter(|note| note.kind == NoteKind::Error) {
                    complain("error", &format!("{}: {}", report.location, note.message));
                }
            }
            for held in report.held {
                *counts.entry(held).or_default() += 1;
            }
        },
    );
    empty_targets.into_iter().for_each(|name| complain("warning", &text::no_state_in(name)));
    counts
}

impl Report {
    fn new(
        source: &FlagSource,
        rollout: &Rollout,
        held: Option<&BTreeMap<Held, usize>>,
        today: Date,
    ) -> Self {
        let flag = &rollout.flag;
        let reached_by = |stage: Option<usize>| {
            held.map(|held| held.iter().filter(|(it, _)| it.stage == stage).map(|(_, n)| n).sum())
        };
        let stages = flag.stages.iter().zip(1..).map(|(providers, stage)| Stage {
            stage,
            providers: providers.clone(),
            in_force: stage <= flag.stage,
            resources: reached_by(Some(stage)).filter(|_| stage > flag.stage),
        });
        let named = flag.stages.iter().flatten().chain(flag.overrides.keys());
        let named = named.chain(rollout.switches.iter().map(|switch| &switch.provider));
        let named = named.chain(held.into_iter().flat_map(BTreeMap::keys).map(|it| &it.provider));
        let mut seen = HashSet::new();
        let named = named.map(String::as_str).filter(|name| *name != EVERY_PROVIDER);
        let named = named.chain([EVERY_PROVIDER]).filter(|name| seen.insert(terraform_name(name)));
        Self {
            report_version: json::REPORT_VERSION,
            file: source.exists.then(|| source.path.to_string_lossy().into_owned()),
            stage: flag.stage,
            since: flag.began().to_string(),
            next_stage_from: (!flag.is_last_stage()).then(|| flag.soaked().to_string()),
            removable_from: flag.removable_from(today).to_string(),
            obstacles: flag.obstacles(),
            stages: stages.collect(),
            providers: named.map(|name| Provider::new(name, rollout)).collect(),
            held_otherwise: reached_by(None),
        }
    }

    fn print(&self) -> Result<()> {
        let Self { stage, since, removable_from, .. } = self;
        let file = self.file.as_deref().unwrap_or("the built-in flag file");
        let last = self.stages.len();
        let mut lines =
            vec![format!("Stage {stage} of {last} since {since}, by {file}."), String::new()];
        let width = self.providers.iter().map(|it| it.provider.len()).fold(10, usize::max);
        for Provider { provider, on, reason } in &self.providers {
            let name = if provider == EVERY_PROVIDER { "all others" } else { provider };
            lines.push(format!("  {name:width$}  {:3}  {reason}", if *on { "on" } else { "off" }));
        }
        lines.push(String::new());
        for Stage { stage, providers, resources, .. } in &self.stages {
            let reach = |n| {
                format!(
                    "Stage {stage} ({}) would reach {}.",
                    providers.join(", "),
                    count(n, "resource")
                )
            };
            lines.extend(resources.map(reach));
        }
        let otherwise = self.held_otherwise.filter(|number| *number > 0);
        lines.extend(otherwise.map(|n| {
            format!("No stage would reach {} that the flag holds.", count(n, "resource"))
        }));
        lines.extend(
            self.next_stage_from
                .iter()
                .map(|day| format!("Stage {} may begin on {day}.", stage + 1)),
        );
        let obstacles = self.obstacles.join(" and ");
        let but = if obstacles.is_empty() { obstacles } else { format!(", but for {obstacles}") };
        lines.push(format!("The flag can be removed on {removable_from} at the earliest{but}."));

        let mut output = Output::stdout();
        lines.iter().for_each(|line| output.write(&(harmless(line) + "\n")));
        output.finish()
    }
}

impl Provider {
    fn new(name: &str, rollout: &Rollout) -> Self {
        let decision = rollout.decide(name, None);
        let reason = match (rollout.flag.override_of(&terraform_name(name)), &decision.reason) {
            (Some(Override::Releases(wanted)), crate::Reason::Stage(_)) => {
                format!("{decision}; where its release is known, it is on for {wanted} only")
            }
            _ => decision.to_string(),
        };
        Self { provider: name.to_owned(), on: decision.on, reason }
    }
}
