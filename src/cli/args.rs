//! The list of commands. Each command's own options are defined beside it.
//!
//! Help, completions and the manual page all come from those definitions.

use std::ffi::OsString;

use clap::{Parser, Subcommand};

use super::rollback::RollbackArgs;
use super::schema::SchemaName;
use super::shared::Shared;
use super::states::{ApplyArgs, PlanArgs, StateArgs};
use super::{backend, provider, rollout};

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
    Rollout(rollout::Command),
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
