//! The options that decide a plan, as a saved plan keeps them and as `apply --plan` reads them back.

use std::path::{Path, PathBuf};

use clap::Parser;

use super::flags::FlagSource;
use super::planning::Planning;
use super::repairing::{self, Repairing};
use super::shared::Shared;
use super::targets::StateArgs;
use super::values::path_option;
use crate::error::{Error, Result};
use crate::plan::{Options, Repairs};

#[derive(Parser)]
#[command(no_binary_name = true, args_override_self = true)]
struct SavedOptions {
    #[command(flatten)]
    planning: Planning,
    #[command(flatten)]
    repairing: Repairing,
    #[arg(long)]
    flags: Option<PathBuf>,
    #[arg(long)]
    enable: Vec<String>,
    #[arg(long)]
    disable: Vec<String>,
}

/// None of them can hold a secret.
pub(super) fn of(states: &StateArgs, repairs: &Repairs, shared: &Shared) -> Vec<String> {
    let mut words = states.planning.words();
    words.extend(repairing::words(repairs));
    words.extend(shared.flags.iter().map(|file| path_option("flags", file)));
    words.extend(shared.enable.iter().map(|name| format!("--enable={name}")));
    words.extend(shared.disable.iter().map(|name| format!("--disable={name}")));
    words
}

/// The options that were `saved` in `file`, and then those of this command line.
pub(super) fn restore(
    saved: &[String],
    file: &Path,
    states: &StateArgs,
    repairs: &Repairs,
    shared: &Shared,
) -> Result<Options<'static>> {
    let words = saved.iter().cloned().chain(of(states, repairs, shared));
    let SavedOptions { mut planning, repairing, flags, enable, disable } =
        SavedOptions::try_parse_from(words).map_err(|_| {
            Error::usage("its options are unknown to this upstate, or clash with those given")
                .at(file.display())
                .hint("give no others, or save a new plan")
        })?;
    planning.forget_moved_folders(&states.planning);
    let shared = Shared { flags, enable, disable, ..shared.clone() };
    let options = planning.options(FlagSource::find(&shared, false)?.rollout(&shared)?)?;
    Ok(options.repairs(repairing.repairs()?))
}
