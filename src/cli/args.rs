//! The arguments, as typed. Help and completions come from these definitions.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgAction, Args, Parser, Subcommand};
use semver::VersionReq;

use super::planning::Planning;
use super::printer::OutputFormat;
use super::schema::SchemaName;
use super::{backend, provider};
use crate::rollout::EVERY_PROVIDER;
use crate::rollout::file::is_provider_name;
use crate::store::Locking;

/// Options that Terraform also has, and spells with one dash.
const TERRAFORM_OPTIONS: [&str; 11] = [
    "auto-approve",
    "backend-config",
    "detailed-exitcode",
    "help",
    "lock",
    "lock-timeout",
    "no-color",
    "out",
    "var",
    "var-file",
    "version",
];

/// Audits and upgrades the schema versions in Terraform, OpenTofu and Pulumi states, with no init.
#[derive(Parser)]
#[command(name = "upstate", version, max_term_width = 100)]
#[command(after_help = "Exit codes: 0 success; 1 an error, or a state failed or is blocked; \
                        2 under --detailed-exitcode, an upgrade is due.")]
pub(super) struct Cli {
    #[command(subcommand)]
    pub(super) command: Command,
    #[command(flatten)]
    pub(super) shared: Shared,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Show what is stored, what is behind, and which provider releases can open it
    Audit(StateArgs),
    /// Show what apply would change
    Plan(PlanArgs),
    /// Upgrade states, each under its lock and after a backup
    Apply(ApplyArgs),
    /// Restore the bytes that an apply replaced
    Rollback(RollbackArgs),
    /// Show or change the staged rollout of "a missing schema version means 0"
    #[command(subcommand)]
    Rollout(RolloutCommand),
    /// Compare a working directory's backend or state store with what init recorded
    #[command(subcommand)]
    Backend(backend::Command),
    /// List, record and verify what upstate knows of providers
    #[command(subcommand)]
    Provider(provider::Command),
    /// Print a JSON Schema
    Schema { name: SchemaName },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
}

#[derive(Args)]
#[command(next_help_heading = "Shared options")]
pub(super) struct Shared {
    /// The flag file [default: $UPSTATE_FLAGS, ./feature-flags.toml, or the built-in one]
    #[arg(long, global = true, value_name = "FILE")]
    pub(super) flags: Option<PathBuf>,
    /// Turn the flag on for a provider, for this run
    #[arg(long, global = true, value_name = "PROVIDER")]
    #[arg(value_delimiter = ',', value_parser = any_provider)]
    pub(super) enable: Vec<String>,
    /// Turn the flag off for a provider, for this run
    #[arg(long, global = true, value_name = "PROVIDER")]
    #[arg(value_delimiter = ',', value_parser = any_provider)]
    pub(super) disable: Vec<String>,
    /// How to print results
    #[arg(long, global = true, default_value = "text", ignore_case = true)]
    pub(super) format: OutputFormat,
    /// How many states to work on at once [default: up to 64 remote ones, or the number of cores]
    #[arg(long, global = true, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Whether to lock a state while writing it
    #[arg(long, global = true, value_name = "BOOL")]
    #[arg(action = ArgAction::Set, default_value = "true")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    lock: bool,
    /// How long to wait for a lock, such as 30s
    #[arg(long, global = true, value_name = "TIME", default_value = "0s", value_parser = duration)]
    lock_timeout: Duration,
    /// Print no colour
    #[arg(long, global = true)]
    pub(super) no_color: bool,
}

impl Shared {
    pub(super) fn locking(&self) -> Locking {
        if self.lock { Locking::Wait(self.lock_timeout) } else { Locking::Skip }
    }

    pub(super) fn threads(&self) -> Option<usize> {
        self.jobs.map(usize::from)
    }
}

#[derive(Args)]
pub(super) struct BackendConfig {
    /// A setting for URL targets, as a backend block spells it. With --workdirs, as given to init
    #[arg(long, value_name = "NAME=VALUE")]
    pub(super) backend_config: Vec<String>,
}

impl BackendConfig {
    /// Not a parser of clap's, whose errors quote the value.
    pub(super) fn pairs(&self) -> Result<Vec<(String, String)>, String> {
        let pair = |text: &String| {
            text.split_once('=').map(|(name, value)| (name.trim().to_owned(), value.to_owned()))
        };
        let pairs: Option<_> = self.backend_config.iter().map(pair).collect();
        pairs.ok_or_else(|| {
            "write -backend-config=NAME=VALUE; a fleet file can hold many settings".to_owned()
        })
    }
}

#[derive(Args)]
pub(super) struct StateArgs {
    /// A state file, a folder to search, a URL (s3://, azblob://, gs://, postgres://, https://),
    /// or - for standard input
    #[arg(required_unless_present = "fleet", value_name = "TARGET")]
    pub(super) targets: Vec<PathBuf>,
    /// A file that lists targets, each with its own account, locks and provider releases
    #[arg(long, value_name = "FILE")]
    pub(super) fleet: Vec<PathBuf>,
    /// Take each folder as a repository, and follow its root modules' backends to their states
    #[arg(long)]
    pub(super) workdirs: bool,
    #[command(flatten)]
    pub(super) variables: backend::Variables,
    #[command(flatten)]
    pub(super) settings: BackendConfig,
    #[command(flatten)]
    pub(super) planning: Planning,
    /// Exit with 2 if a state is pending or behind
    #[arg(long)]
    pub(super) detailed_exitcode: bool,
}

#[derive(Args)]
pub(super) struct PlanArgs {
    #[command(flatten)]
    pub(super) states: StateArgs,
    /// Show the attributes that change, masking any that may be sensitive
    #[arg(long)]
    pub(super) diff: bool,
}

#[derive(Args)]
pub(super) struct ApplyArgs {
    #[command(flatten)]
    pub(super) plan: PlanArgs,
    /// Do not ask first
    #[arg(long)]
    pub(super) auto_approve: bool,
    /// Write copies to this folder, without asking, and leave the states alone
    #[arg(long, value_name = "DIR")]
    pub(super) out: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct RollbackArgs {
    /// The run, as apply named it [default: the last]
    pub(super) run: Option<String>,
    #[command(flatten)]
    pub(super) settings: BackendConfig,
    /// Do not ask first
    #[arg(long)]
    pub(super) auto_approve: bool,
}

#[derive(Subcommand)]
pub(super) enum RolloutCommand {
    /// Show for each provider whether the flag is on, and why
    Status {
        /// States in which to count the resources that each later stage would reach
        #[arg(value_name = "TARGET")]
        targets: Vec<PathBuf>,
        #[command(flatten)]
        planning: Planning,
    },
    /// Begin the next stage
    Advance {
        /// Even if the stage in force has not soaked
        #[arg(long)]
        force: bool,
    },
    /// Turn the flag on for a provider, in the flag file
    Enable {
        #[arg(value_parser = provider)]
        provider: String,
        /// Only for these Pulumi releases of it, such as ">=7.0.0"
        #[arg(long, value_name = "REQUIREMENT")]
        releases: Option<VersionReq>,
    },
    /// Turn the flag off for a provider, in the flag file
    Disable {
        #[arg(value_parser = provider)]
        provider: String,
    },
}

/// Rewrites `-auto-approve` and its like as `--auto-approve`.
pub(super) fn with_double_dashes(args: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut only_operands = false;
    let rewrite = |arg: OsString| {
        only_operands |= arg == "--";
        let name = arg.to_str().and_then(|arg| arg.strip_prefix('-')?.split('=').next());
        if !only_operands && name.is_some_and(|name| TERRAFORM_OPTIONS.contains(&name)) {
            OsString::from_iter(["-".into(), arg])
        } else {
            arg
        }
    };
    args.map(rewrite).collect()
}

pub(super) fn provider(name: &str) -> Result<String, String> {
    let name = name.trim().to_ascii_lowercase();
    if is_provider_name(&name) {
        Ok(name)
    } else {
        Err("a provider's name is like aws or gcp".to_owned())
    }
}

fn any_provider(name: &str) -> Result<String, String> {
    if name == EVERY_PROVIDER { Ok(name.to_owned()) } else { provider(name) }
}

pub(super) fn duration(text: &str) -> Result<Duration, &'static str> {
    let span = if text == "0" { Some(jiff::SignedDuration::ZERO) } else { text.parse().ok() };
    span.and_then(|span| span.try_into().ok())
        .ok_or("write a time with its unit, such as 30s or 5m")
}
