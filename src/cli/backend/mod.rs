//! `backend`: what a directory says of its states' store.

pub(super) mod check;
pub(super) mod list;
mod variables;

use clap::Subcommand;

pub(super) use variables::Variables;

use super::exit::Exit;
use super::shared::Shared;
use crate::error::Result;

#[derive(Subcommand)]
pub(super) enum Command {
    /// Say where each root module's or Terragrunt unit's state is, and contact no store
    List(list::ListArgs),
    /// Say whether the backend or state_store changed since init, and how
    Check(check::CheckArgs),
}

pub(super) fn run(command: &Command, shared: &Shared) -> Result<Exit> {
    match command {
        Command::List(args) => list::run(args, shared),
        Command::Check(args) => check::run(args, shared),
    }
}
