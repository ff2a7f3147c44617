//! `provider list`, `provider record` and `provider verify`.

mod folders;
mod list;
mod plugins;
mod record;
mod sample;
mod verify;

use std::path::PathBuf;

use clap::Subcommand;

use super::exit::Exit;
use super::shared::Shared;
use crate::error::Result;
pub(super) use plugins::PluginArgs;
use sample::SampleArgs;

#[derive(Subcommand)]
pub(super) enum Command {
    /// Show which releases and steps upstate knows without a binary
    List {
        /// Show each step of this provider
        name: Option<String>,
    },
    /// Write a catalogue, a schema and upgrade pairs from real binaries
    Record {
        #[command(flatten)]
        sample: SampleArgs,
        /// The folder that receives NAME/catalogue.json, NAME/schema.json.gz and NAME/pairs/
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
    /// Cross-test the built-in steps against real binaries, on made-up states
    Verify(SampleArgs),
}

pub(super) fn run(command: &Command, shared: &Shared) -> Result<Exit> {
    match command {
        Command::List { name } => list::run(name.as_deref(), shared),
        Command::Record { sample, out } => record::run(sample, out),
        Command::Verify(sample) => verify::run(sample, shared),
    }
}
