//! `backend list`.

use std::path::PathBuf;

use anstyle::AnsiColor;
use clap::Args;
use schemars::JsonSchema;
use serde::Serialize;

use super::variables::Variables;
use crate::cli::exit::Exit;
use crate::cli::format::OutputFormat;
use crate::cli::json;
use crate::cli::shared::Shared;
use crate::cli::terminal::{self, count, harmless, paint};
use crate::error::{Error, Result};
use crate::fleet::{ListedRoot, RemarkKind, Repository};
use crate::text::masked;

/// A longer name pushes only its own line to the right.
const WIDEST_NAME: usize = 60;

#[derive(Args)]
pub(in crate::cli) struct ListArgs {
    /// The repository. Files named by other options are relative to each directory in it
    #[arg(default_value = ".", value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    variables: Variables,
    /// As given to init. A * in a file's name stands for each environment
    #[arg(long, value_name = "NAME=VALUE|FILE")]
    backend_config: Vec<String>,
}

/// The result of backend list. Later releases may add fields and kinds.
#[derive(Serialize, JsonSchema)]
pub(in crate::cli) struct Report {
    /// The version of this format.
    report_version: u32,
    roots: Vec<ListedRoot>,
}

pub(super) fn run(args: &ListArgs, shared: &Shared) -> Result<Exit> {
    shared.format.require_text_or_json("backend list")?;
    if !args.folder.is_dir() {
        let error = Error::usage("it is no folder").at(masked(&args.folder.to_string_lossy()));
        return Err(error.hint("name a repository"));
    }
    let roots =
        Repository::new(&args.folder, args.variables.to_inputs(&args.backend_config)?).list();
    let is_whole = roots.iter().all(|root| root.location.is_some());
    if shared.format == OutputFormat::Json {
        json::print(&Report { report_version: json::REPORT_VERSION, roots })?;
    } else {
        terminal::print(&text(&roots))?;
    }
    Ok(if is_whole { Exit::Success } else { Exit::Failure })
}

fn text(roots: &[ListedRoot]) -> String {
    let name = |root: &ListedRoot| match &root.environment {
        Some(environment) => harmless(&format!("{} ({environment})", root.directory)),
        None => harmless(&root.directory),
    };
    let width = roots.iter().map(|it| name(it).chars().count()).max().unwrap_or(0).min(WIDEST_NAME);
    let mut text = String::new();
    for root in roots {
        let location = root.location.as_deref().map_or(paint(AnsiColor::Red, "unknown"), harmless);
        text += &format!("{:width$}   {location}\n", name(root));
        for note in &root.notes {
            let mark = match note.kind {
                RemarkKind::Error => '!',
                RemarkKind::Warning | RemarkKind::Variables => '?',
            };
            text += &format!("  {mark} {}\n", harmless(&note.message));
        }
    }
    let known = roots.iter().filter(|root| root.location.is_some()).count();
    match roots.len() {
        0 => "There is no root module, unit or project here.\n".to_owned(),
        all => format!("{text}\nLocated {known} of {}.\n", count(all, "root")),
    }
}
