//! `provider list`: what the catalogues and the built-in steps cover.

use std::collections::BTreeSet;

use semver::Version;
use serde::Serialize;

use crate::cli::exit::Exit;
use crate::cli::format::OutputFormat;
use crate::cli::shared::Shared;
use crate::cli::{json, terminal};
use crate::engine::Registry;
use crate::engine::catalogue::{Catalogue, TypeEntry};
use crate::error::{Error, Result};
use crate::rollout::terraform_name;
use crate::upgraders::Recorded;

#[derive(Serialize)]
struct ListReport {
    report_version: u32,
    providers: Vec<ListedProvider>,
}

#[derive(Serialize)]
struct ListedProvider {
    provider: String,
    releases: &'static [Version],
    /// The releases that were read from source, and not from a binary.
    from_source: &'static [Version],
    /// Of the newest release, as are the steps.
    types: usize,
    steps: Vec<ListedStep>,
}

#[derive(Serialize)]
struct ListedStep {
    #[serde(rename = "type")]
    resource_type: &'static str,
    from: u64,
    to: u64,
    built_in: bool,
    /// Why it is not built in, where its chain says.
    reason: Option<&'static str>,
}

pub(super) fn run(name: Option<&str>, shared: &Shared) -> Result<Exit> {
    let providers = select(name)?;
    if shared.format == OutputFormat::Json {
        json::print(&ListReport { report_version: 1, providers })?;
        return Ok(Exit::Success);
    }
    let rows = match (&providers[..], name) {
        ([only], Some(_)) => steps(only),
        _ => overview(&providers),
    };
    terminal::print(&table(&rows, shared.format)?)?;
    Ok(Exit::Success)
}

/// The provider of that name, or all of them.
fn select(name: Option<&str>) -> Result<Vec<ListedProvider>> {
    let Some(name) = name else { return Ok(Recorded::all().iter().map(listed).collect()) };
    match Recorded::named(&terraform_name(name)) {
        Some(recorded) => Ok(vec![listed(recorded)]),
        None => Err(Error::usage("there is no such catalogue").hint("`provider list` names all")),
    }
}

fn table(rows: &Rows, format: OutputFormat) -> Result<String> {
    match format {
        OutputFormat::Text => Ok(columns(rows)),
        OutputFormat::Markdown => Ok(markdown(rows)),
        _ => Err(Error::usage("provider list prints text, json or markdown")),
    }
}

fn listed(recorded: &'static Recorded) -> ListedProvider {
    let (catalogue, registry, name) = (recorded.catalogue(), Registry::built_in(), recorded.name);
    let newest = || {
        let types = catalogue.types.iter();
        types.filter_map(|(it, entry)| Some((it, entry, (*entry.versions.last()?)?)))
    };
    let steps = newest().flat_map(|(resource_type, entry, version)| {
        let stops = stops(catalogue, entry, version);
        let step = move |(from, to)| ListedStep {
            resource_type,
            from,
            to,
            built_in: registry.missing_step(name, resource_type, from, to).is_none(),
            reason: registry.why_missing(name, resource_type, from),
        };
        stops.clone().into_iter().zip(stops.into_iter().skip(1)).map(step)
    });
    ListedProvider {
        provider: format!("{}/{name}", recorded.namespace),
        releases: &catalogue.releases,
        from_source: &catalogue.from_source,
        types: newest().count(),
        steps: steps.collect(),
    }
}

/// The versions that lead up to `newest`. After a restart they jump, so only the recorded count.
fn stops(catalogue: &Catalogue, entry: &TypeEntry, newest: u64) -> BTreeSet<u64> {
    if catalogue.restarts.is_empty() {
        return (0..=newest).collect();
    }
    let numbering = catalogue.numbering_of(catalogue.releases.len() - 1);
    let recorded = numbering.filter_map(|release| entry.version_in(release));
    recorded.filter(|version| *version <= newest).collect()
}

/// The headings first.
type Rows = Vec<Vec<String>>;

fn headed(headings: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Rows {
    std::iter::once(headings.iter().map(ToString::to_string).collect()).chain(rows).collect()
}

fn overview(providers: &[ListedProvider]) -> Rows {
    let row =
        |ListedProvider { provider, releases, from_source, types, steps }: &ListedProvider| {
            let [first, last] = [releases.first(), releases.last()]
                .map(|release| release.map(Version::to_string).unwrap_or_default());
            let mut releases = format!("{}, {first} to {last}", releases.len());
            if !from_source.is_empty() {
                releases += &format!(" ({} read from source)", from_source.len());
            }
            let built_in = steps.iter().filter(|step| step.built_in).count();
            let counts = [*types, steps.len(), built_in, steps.len() - built_in];
            [provider.clone(), releases]
                .into_iter()
                .chain(counts.map(|it| it.to_string()))
                .collect()
        };
    let headings = ["provider", "releases", "types", "steps", "built in", "provider only"];
    headed(&headings, providers.iter().map(row))
}

fn steps(provider: &ListedProvider) -> Rows {
    let row = |ListedStep { resource_type, from, to, built_in, reason }: &ListedStep| {
        let source = match (built_in, reason) {
            (true, _) => "built in".to_owned(),
            (false, Some(reason)) => format!("provider only: {reason}"),
            (false, None) => "provider only".to_owned(),
        };
        vec![resource_type.to_string(), format!("{from} to {to}"), source]
    };
    headed(&["type", "step", "source"], provider.steps.iter().map(row))
}

fn columns(rows: &Rows) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows[0].len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}   "));
        format!("{}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}

fn markdown(rows: &Rows) -> String {
    let rule = vec!["---".to_owned(); rows[0].len()];
    let rows = rows[..1].iter().chain([&rule]).chain(&rows[1..]);
    rows.map(|row| format!("| {} |\n", row.join(" | "))).collect()
}
