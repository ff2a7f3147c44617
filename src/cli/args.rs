//! The list of commands. Each command's own options are defined beside it.
//!
//! Help, completions and the manual page all come from those definitions.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue};
use clap::{Parser, Subcommand};

use super::apply::ApplyArgs;
use super::check::CheckArgs;
use super::rollback::RollbackArgs;
use super::schema::SchemaName;
use super::shared::Shared;
use super::states::PlanArgs;
use super::targets::StateArgs;
use super::{backend, examples, provider, rollout, runs};
use crate::text::masked;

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

/// Says what a provider release will break in Terraform, OpenTofu and Pulumi states, and upgrades
/// them, with no init.
#[derive(Parser)]
#[command(name = "upstate", version, max_term_width = 100)]
#[command(after_help = examples::UPSTATE)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub(super) command: Command,
    #[command(flatten)]
    pub(super) shared: Shared,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Show what a provider release will break in configurations and states, and how to mend it
    #[command(after_help = examples::CHECK)]
    Check(CheckArgs),
    /// Show what is stored, what is behind, and which provider releases can open it
    #[command(after_help = examples::AUDIT)]
    Audit(StateArgs),
    /// Show what apply would change
    #[command(after_help = examples::PLAN)]
    Plan(PlanArgs),
    /// Upgrade states, each under its lock and after a backup
    #[command(after_help = examples::APPLY)]
    Apply(ApplyArgs),
    /// Restore the bytes that an apply replaced
    #[command(after_help = examples::ROLLBACK)]
    Rollback(RollbackArgs),
    /// List, show and delete past applies and their backups
    #[command(subcommand, after_help = examples::RUNS)]
    Runs(runs::Command),
    /// Stage the fix of Pulumi's bridge, by which a missing schema version means 0
    #[command(subcommand, after_help = examples::ROLLOUT)]
    Rollout(rollout::Command),
    /// Say where a repository's states are, or whether a backend changed since init
    #[command(subcommand, after_help = examples::BACKEND)]
    Backend(backend::Command),
    /// List, record and verify what upstate knows of providers
    #[command(subcommand, after_help = examples::PROVIDER)]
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

/// Masks the word that clap did not understand, which may be a URL or a setting that is out of place.
pub(super) fn without_secrets(mut error: clap::Error) -> clap::Error {
    for kind in [ContextKind::InvalidArg, ContextKind::InvalidValue, ContextKind::InvalidSubcommand]
    {
        let Some(ContextValue::String(word)) = error.get(kind) else { continue };
        let is_typed = kind != ContextKind::InvalidArg
            || error.kind() == clap::error::ErrorKind::UnknownArgument;
        let shown = masked(word).into_owned();
        if is_typed && shown != *word {
            error.insert(kind, ContextValue::String(shown));
            // Its tips repeat the word.
            error.remove(ContextKind::Suggested);
        }
    }
    error
}

/// Masks each URL of the command line that an error quotes, having taken it for a file's name.
pub(super) fn without_typed_urls(mut message: String) -> String {
    for word in std::env::args_os().filter_map(|word| word.into_string().ok()) {
        let option = word.split_once('=').filter(|_| word.starts_with('-'));
        let value = option.map_or(&*word, |(_, value)| value);
        if value.contains("://") && value.contains(['@', '?']) {
            message = message.replace(value, &masked(value));
        }
    }
    message
}
