//! `backend check`.

use std::path::{Path, PathBuf};

use anstyle::AnsiColor;
use clap::Args;
use schemars::JsonSchema;
use serde::Serialize;

use super::variables::Variables;
use crate::cli::exit::Exit;
use crate::cli::format::OutputFormat;
use crate::cli::json;
use crate::cli::shared::Shared;
use crate::cli::terminal::{self, harmless, paint, word};
use crate::error::Result;
use crate::workdir::{BackendChange, BackendCheck, BackendStatus, Difference, Directory, Effect};

#[derive(Args)]
pub(in crate::cli) struct CheckArgs {
    /// The working directory. Files named by other options are relative to it
    #[arg(default_value = ".", value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    variables: Variables,
    /// An attribute of the backend, or a file of them, as given to init
    #[arg(long, value_name = "NAME=VALUE|FILE")]
    backend_config: Vec<String>,
    /// Exit with 2 if the backend changed or is uninitialized
    #[arg(long)]
    detailed_exitcode: bool,
}

/// The result of backend check. Later releases may add fields and kinds.
#[derive(Serialize, JsonSchema)]
pub(in crate::cli) struct Report {
    /// The version of this format.
    report_version: u32,
    status: BackendStatus,
    changes: Vec<BackendChange>,
    /// Attributes in the record of init that a newer Terraform has dropped. If there are any, it
    /// will want init -reconfigure though the backend is unchanged.
    dropped_attributes: Vec<&'static str>,
    /// A digest of the block merged with -backend-config, in 64 hexadecimal digits.
    fingerprint: String,
}

pub(super) fn run(args: &CheckArgs, shared: &Shared) -> Result<Exit> {
    shared.format.require_text_or_json("backend check")?;
    let inputs = args.variables.to_inputs(&args.backend_config)?;
    let check = Directory::at(&args.folder).check(&inputs)?;
    let (status, fingerprint) = (check.status, check.fingerprint()?);
    if shared.format == OutputFormat::Json {
        let BackendCheck { changes, dropped_attributes, .. } = check;
        let report_version = json::REPORT_VERSION;
        json::print(&Report { report_version, status, changes, dropped_attributes, fingerprint })?;
    } else {
        terminal::print(&text(&args.folder, &check, &fingerprint))?;
    }
    let is_due = args.detailed_exitcode && status != BackendStatus::Unchanged;
    Ok(if is_due { Exit::Due } else { Exit::Success })
}

fn text(folder: &Path, check: &BackendCheck, fingerprint: &str) -> String {
    let colour =
        if check.status == BackendStatus::Unchanged { AnsiColor::Green } else { AnsiColor::Yellow };
    let (folder, heading) = (harmless(&folder.to_string_lossy()), harmless(&check.heading()));
    let mut text = format!("{folder}   {}   {heading}\n", paint(colour, &word(check.status)));
    for change in &check.changes {
        let effect = match change.effect {
            Effect::MovesState => "moves the state",
            Effect::AccessOnly => "changes only access",
            Effect::Unknown => "may move the state",
        };
        text += &format!("  ~ {}: {effect}\n", word(change.kind));
        let width = change.values.iter().map(|it| it.name.len()).max().unwrap_or(0).min(40);
        for Difference { name, from, to } in &change.values {
            let (from, to) = (Difference::text(from), Difference::text(to));
            text += &(harmless(&format!("      {name:width$}   {from} -> {to}")) + "\n");
        }
    }
    let advice = match check.changes.iter().map(|change| change.effect).max() {
        None if check.status == BackendStatus::Uninitialized => "Run `init`.",
        None if !check.dropped_attributes.is_empty() => {
            "An older tool wrote the record of `init`, so a newer Terraform will call the backend \
             changed. The state stays where it is: run `terraform init -reconfigure` then."
        }
        None => "Nothing to do.",
        Some(Effect::AccessOnly) => "The state stays where it is: run `init -reconfigure`.",
        Some(Effect::MovesState) => "To take the state along, run `init -migrate-state`.",
        Some(Effect::Unknown) => {
            "If the state stays where it is, run `init -reconfigure`; if not, migrate it."
        }
    };
    format!("{text}\nFingerprint: {fingerprint}\n{advice}\n")
}
