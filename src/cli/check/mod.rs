//! `check`: its options, its exit code, and its report in each format.

mod causes;
mod csv;
mod html;
mod json;
mod markdown;
mod sarif;
mod summary;
mod text;

use clap::{Arg, Args};

use self::causes::Causes;
pub(super) use self::json::Report;
use self::summary::Summary;
use super::exit::Exit;
use super::format::OutputFormat;
use super::printer::Progress;
use super::shared::Shared;
use super::targets::StateArgs;
use super::terminal::{Output, complain};
use crate::check::Verdict;
use crate::error::Result;
use crate::fleet::{Checked, Intent};
use crate::plan::well_known_source;
use crate::plugin::Fetcher;
use crate::rollout::terraform_name;

/// These mean something only where states are written, or are what `check` does anyway.
const NOT_SHOWN: [&str; 4] = ["conform", "detailed_exitcode", "strict", "terraform_version"];
const FETCH: &str =
    "Have tofu or terraform download missing releases and remote modules into upstate's cache";
const PROVIDER: &str = "The release to judge by, such as aws@6.46.0. Other providers are then left \
                        out [default: every provider, at its release in .terraform.lock.hcl]";

/// The options that other commands have too, as `check` means them.
fn as_for_check(option: Arg) -> Arg {
    match option.get_id().as_str() {
        "fetch" => option.help(FETCH),
        "provider" => option.help(PROVIDER),
        "allow_empty" => {
            option.help("Accept a target with nothing in it, and an unused --provider")
        }
        id if NOT_SHOWN.contains(&id) => option.hide(true),
        _ => option,
    }
}

#[derive(Args)]
#[command(mut_args = as_for_check)]
pub(super) struct CheckArgs {
    #[command(flatten)]
    states: StateArgs,
    /// Check the configuration of each folder as a repository, and contact no store
    #[arg(long)]
    config_only: bool,
    /// Do not exit with 1 for what could not be checked
    #[arg(long, conflicts_with = "strict")]
    allow_unknown: bool,
}

pub(super) fn run(args: &CheckArgs, shared: &Shared) -> Result<Exit> {
    let CheckArgs { states, config_only, .. } = args;
    let fleet = states
        .open(shared, if *config_only { Intent::CheckConfiguration } else { Intent::Check })?;
    let fetcher = states.planning.plugins.fetch.then(Fetcher::on_the_path).transpose()?;
    let (mut output, format) = (Output::stdout(), shared.format);
    let (mut summary, mut causes) = (Summary::new(*config_only), Causes::default());

    // JSON and CSV are written as the entries come. The others group them by cause.
    let mut progress = Progress::start(fleet.jobs().len(), &output, false);
    match format {
        OutputFormat::Json => progress.write(&mut output, &json::head()),
        OutputFormat::Csv => progress.write(&mut output, &csv::head()),
        _ => {}
    }
    let bar = progress.bar.clone();
    let checked = fleet.check(
        fetcher.as_ref(),
        || bar.inc(1),
        |entry| {
            match format {
                OutputFormat::Json => progress.write(&mut output, &json::item(entry, &summary)),
                OutputFormat::Csv => progress.write(&mut output, &csv::rows(entry)),
                _ => causes.add(entry),
            }
            summary.add(entry);
        },
    );
    progress.finish(&mut output);

    summary.releases = checked.releases.iter().map(|(name, it)| format!("{name} {it}")).collect();
    summary.errors = args.mistakes(&checked, &summary);
    match format {
        OutputFormat::Text => output.write(&text::report(&causes, &summary, shared.extent())),
        OutputFormat::Json => output.write(&json::tail(&summary)),
        OutputFormat::Csv => {}
        OutputFormat::Markdown => output.write(&markdown::report(&causes, &summary)),
        OutputFormat::Html => output.write(&html::report(&causes, &summary)),
        OutputFormat::Sarif => output.write(&sarif::report(&causes, &summary)),
    }
    output.finish()?;
    summary.errors.iter().for_each(|error| complain("error", error));
    Ok(args.exit(&summary))
}

impl CheckArgs {
    /// What looks mistyped, and so must not pass. What may well be meant gets a warning at once.
    fn mistakes(&self, checked: &Checked, summary: &Summary) -> Vec<String> {
        let empty = checked.empty_targets.iter();
        let mut doubts: Vec<_> =
            empty.map(|it| (format!("found no state or root module in {it}"), true)).collect();
        for name in self.states.planning.provider.iter().map(|(name, _)| terraform_name(name)) {
            if !checked.releases.iter().any(|(used, _)| *used == name) {
                let is_unknown = well_known_source(&name).is_none();
                // What could not be read may well use it.
                if is_unknown || !summary.verdicts.contains_key(&Verdict::Unknown) {
                    doubts
                        .push((format!("found nothing that uses the provider {name}"), is_unknown));
                }
            }
        }
        let mut mistakes = Vec::new();
        for (doubt, looks_mistyped) in doubts {
            if looks_mistyped && !self.states.criteria.allow_empty {
                mistakes.push(format!("{doubt}; check it, or pass --allow-empty"));
            } else {
                complain("warning", &doubt);
            }
        }
        mistakes
    }

    fn exit(&self, summary: &Summary) -> Exit {
        let has = |verdict| summary.verdicts.contains_key(&verdict);
        if !summary.errors.is_empty() || has(Verdict::Unknown) && !self.allow_unknown {
            Exit::Failure
        } else if has(Verdict::Blocked) || has(Verdict::NeedsChanges) {
            Exit::Due
        } else {
            Exit::Success
        }
    }
}
