//! `backend list`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anstyle::AnsiColor;
use clap::Args;
use schemars::JsonSchema;
use serde::Serialize;

use super::variables::Variables;
use crate::cli::exit::Exit;
use crate::cli::format::OutputFormat;
use crate::cli::json;
use crate::cli::paths;
use crate::cli::shared::Shared;
use crate::cli::terminal::{self, count, harmless, paint};
use crate::cli::text::Extent;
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
        terminal::print(&text(&roots, shared.extent()))?;
    }
    Ok(if is_whole { Exit::Success } else { Exit::Failure })
}

fn text(roots: &[ListedRoot], extent: Extent) -> String {
    let name = |root: &ListedRoot| match &root.environment {
        Some(environment) => harmless(&format!("{} ({environment})", paths::name(&root.directory))),
        None => harmless(paths::name(&root.directory)),
    };
    let width = roots.iter().map(|it| name(it).chars().count()).max().unwrap_or(0).min(WIDEST_NAME);
    let (mut text, mut shared_notes) = (String::new(), BTreeMap::<&str, usize>::new());
    for root in roots {
        let location = root.location.as_deref().map(paths::name);
        let location = location.map_or(paint(AnsiColor::Red, "unknown"), harmless);
        text += &format!("{:width$}   {location}\n", name(root));
        for note in &root.notes {
            let mark = match note.kind {
                // As a rule the units have it from one parent.
                RemarkKind::Variables if extent.groups(roots.len()) => {
                    *shared_notes.entry(&note.message).or_default() += 1;
                    continue;
                }
                RemarkKind::Error => '!',
                RemarkKind::Warning | RemarkKind::Variables => '?',
            };
            text += &format!("  {mark} {}\n", harmless(&paths::message(&note.message)));
        }
    }
    for (message, roots) in shared_notes {
        text += &format!("? for each of {}, {}\n", count(roots, "root"), harmless(message));
    }
    let known = roots.iter().filter(|root| root.location.is_some()).count();
    match roots.len() {
        0 => "There is no root module, unit or project here.\n".to_owned(),
        all => format!("{text}\nLocated {known} of {}.\n", count(all, "root")),
    }
}
