//! The command line: arguments, progress and reports.
//!
//! Results go to standard output; everything else goes to standard error.

mod apply;
mod args;
mod backend;
mod check;
mod criteria;
mod examples;
mod exit;
mod flags;
mod format;
mod json;
mod label;
mod logging;
mod manual;
mod paths;
mod planning;
mod printer;
mod provider;
#[cfg(test)]
mod reference;
mod repairing;
mod rollback;
mod rollout;
mod runs;
mod saved_options;
mod schema;
mod selecting;
mod shared;
mod spelling;
mod states;
mod targets;
mod terminal;
mod text;
mod values;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::error::{Error, ErrorKind, Result};
use args::{Cli, Command};
use exit::Exit;
use terminal::complain;

/// Runs the `upstate` program. This is not part of the library's interface.
pub fn main() -> ExitCode {
    // A panic's own message may quote a secret.
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        complain("error", &format!("a bug in upstate at {place}; please report it"));
    }));
    let exit = match Cli::try_parse_from(args::with_double_dashes(std::env::args_os())) {
        Ok(cli) => run(&cli).unwrap_or_else(|error| {
            complain("error", &args::without_typed_urls(error.to_string()));
            Exit::Failure
        }),
        Err(usage) => {
            let usage = args::without_secrets(usage);
            usage.print().ok();
            // clap's own code for this is 2, which here means that an upgrade is due.
            if usage.use_stderr() { Exit::Failure } else { Exit::Success }
        }
    };
    ExitCode::from(exit as u8)
}

fn run(cli: &Cli) -> Result<Exit> {
    let shared = &cli.shared;
    if shared.no_color {
        anstream::ColorChoice::Never.write_global();
    }
    logging::start(shared.extent())?;
    if !matches!(cli.command, Command::Check(_)) {
        shared.format.refuse_sarif()?;
    }
    match &cli.command {
        Command::Check(args) => check::run(args, shared),
        Command::Audit(args) => states::audit(args, shared),
        Command::Plan(args) => states::plan(args, shared),
        Command::Apply(args) => apply::run(args, shared),
        Command::Rollback(args) => rollback::run(args, shared),
        Command::Runs(command) => runs::run(command, shared),
        Command::Rollout(command) => rollout::run(command, shared),
        Command::Backend(command) => backend::run(command, shared),
        Command::Provider(command) => provider::run(command, shared),
        Command::Schema { name } => schema::print(*name),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "upstate", &mut script);
            print(&String::from_utf8_lossy(&script))
        }
        Command::Man => print(&manual::page().map_err(|error| Error::of(ErrorKind::Io, error))?),
    }
}

/// Ends a command whose whole result is `text`.
fn print(text: &str) -> Result<Exit> {
    terminal::print(text)?;
    Ok(Exit::Success)
}
