//! The options that several commands take.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgAction, Args};

use super::format::OutputFormat;
use super::text::Extent;
use super::values::{any_provider, duration};
use crate::error::Result;
use crate::fleet::GivenSetting;
use crate::store::Locking;
use crate::workdir::settings_in_file;

const BRIDGE: &str = "Pulumi's bridge (no effect on Terraform or OpenTofu states)";

#[derive(Args, Clone)]
#[command(next_help_heading = "Shared options")]
pub(super) struct Shared {
    /// How to print results
    #[arg(long, global = true, default_value = "text", ignore_case = true)]
    pub(super) format: OutputFormat,
    /// How many states to work on at once [default: up to 64 remote ones, or the number of cores]
    #[arg(long, global = true, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub(super) jobs: Option<u16>,
    /// Whether to lock a state while writing it
    #[arg(long, global = true, value_name = "BOOL")]
    #[arg(action = ArgAction::Set, default_value = "true")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub(super) lock: bool,
    /// How long to wait for a lock, such as 30s
    #[arg(long, global = true, value_name = "TIME", default_value = "0s", value_parser = duration)]
    pub(super) lock_timeout: Duration,
    /// Print no colour
    #[arg(long, global = true)]
    pub(super) no_color: bool,
    /// List every state and every place, where text would group or cut a long list
    #[arg(long, short, global = true)]
    pub(super) verbose: bool,
    /// The file that stages the fix of Pulumi's Terraform bridge; see `upstate rollout`
    /// [default: $UPSTATE_FLAGS, ./feature-flags.toml, or the built-in one]
    #[arg(long, global = true, value_name = "FILE", help_heading = BRIDGE)]
    pub(super) flags: Option<PathBuf>,
    /// For this run, turn the fix of Pulumi's bridge on for a provider: its resources that have no
    /// schema version are then at version 0
    #[arg(long, global = true, value_name = "PROVIDER", help_heading = BRIDGE)]
    #[arg(value_delimiter = ',', value_parser = any_provider)]
    pub(super) enable: Vec<String>,
    /// For this run, turn the fix of Pulumi's bridge off for a provider
    #[arg(long, global = true, value_name = "PROVIDER", help_heading = BRIDGE)]
    #[arg(value_delimiter = ',', value_parser = any_provider)]
    pub(super) disable: Vec<String>,
}

impl Shared {
    pub(super) fn extent(&self) -> Extent {
        if self.verbose { Extent::Everything } else { Extent::Brief }
    }

    pub(super) fn locking(&self) -> Locking {
        if self.lock { Locking::Wait(self.lock_timeout) } else { Locking::Skip }
    }

    pub(super) fn threads(&self) -> Option<usize> {
        self.jobs.map(usize::from)
    }
}

#[derive(Args)]
pub(super) struct BackendConfig {
    /// A setting for URL targets, as a backend block spells it, or a file of them. With --workdirs,
    /// as given to init, and a * in the file's name stands for each environment
    #[arg(long, value_name = "NAME=VALUE|FILE")]
    pub(super) backend_config: Vec<String>,
}

impl BackendConfig {
    /// Not a parser of clap's, whose errors quote the value.
    pub(super) fn settings(&self) -> Result<Vec<GivenSetting>> {
        let mut settings = Vec::new();
        for text in &self.backend_config {
            match text.split_once('=') {
                Some((name, value)) => {
                    settings.push(GivenSetting {
                        name: name.trim().into(),
                        value: value.into(),
                        file: None,
                    });
                }
                None => {
                    let of_file =
                        |(name, value)| GivenSetting { name, value, file: Some(text.clone()) };
                    settings.extend(settings_in_file(text.as_ref())?.into_iter().map(of_file));
                }
            }
        }
        Ok(settings)
    }

    pub(super) fn pairs(&self) -> Result<Vec<(String, String)>> {
        Ok(self.settings()?.into_iter().map(|setting| (setting.name, setting.value)).collect())
    }
}
