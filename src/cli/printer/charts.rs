//! The numbers behind the charts of the HTML page.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::cli::terminal::{harmless, word};
use crate::cli::text;
use crate::fleet::StateReport;
use crate::plan::Status;
use crate::state::terraform::resource_address::type_in;

/// Bars after these are folded. Versions are in their own order, so the last matter as much.
const MAX_RANKED: usize = 8;
const MAX_VERSIONS: usize = 24;

/// A major and a minor version.
type Series = (u64, u64);

#[derive(Default)]
pub(super) struct Tallies {
    /// States by tool and series.
    writers: BTreeMap<(&'static str, Option<Series>), usize>,
    /// States by kind of change or note.
    behind: BTreeMap<String, usize>,
    upgraded: BTreeMap<String, usize>,
    /// Instances by resource type.
    types: BTreeMap<String, usize>,
}

pub(super) struct Chart {
    pub(super) id: &'static str,
    pub(super) title: &'static str,
    pub(super) unit: &'static str,
    pub(super) bars: Vec<Bar>,
    pub(super) folded: Vec<Bar>,
}

pub(super) struct Bar {
    pub(super) label: String,
    pub(super) number: usize,
    /// Of the longest bar.
    pub(super) percent: usize,
}

impl Tallies {
    pub(super) fn add(&mut self, state: &StateReport) {
        if let Some(tool) = text::tool(state) {
            let series = state.written_by.as_deref().and_then(series);
            *self.writers.entry((tool, series)).or_default() += 1;
        }
        let changes = state.changes.iter().map(|it| (word(it.kind), it.address.as_deref()));
        let notes = state.notes.iter().filter(|note| note.status == Status::Behind);
        let mut due: Vec<_> = notes.map(|it| (word(it.kind), it.address.as_deref())).collect();
        if state.status == Status::Upgraded {
            count_once(&mut self.upgraded, changes.map(|(kind, _)| kind));
        } else {
            due.extend(changes);
        }
        let addresses: BTreeSet<_> = due.iter().filter_map(|(_, address)| *address).collect();
        for resource_type in addresses.into_iter().filter_map(resource_type) {
            *self.types.entry(harmless(resource_type)).or_default() += 1;
        }
        count_once(&mut self.behind, due.into_iter().map(|(kind, _)| kind));
    }

    pub(super) fn charts(self) -> Vec<Chart> {
        let writers = self.writers.into_iter().map(|((tool, series), number)| match series {
            Some((major, minor)) => (format!("{tool} {major}.{minor}"), number),
            None => (format!("{tool}, unknown"), number),
        });
        let mut charts = vec![
            chart("writers", "Written by", "states by version", writers.collect()),
            chart(
                "behind",
                "What is behind",
                "states by kind of change or note",
                ranked(self.behind),
            ),
            chart("types", "Types that are behind", "resource instances", ranked(self.types)),
        ];
        if !self.upgraded.is_empty() {
            let bars = ranked(self.upgraded);
            charts.insert(
                1,
                chart("upgraded", "What was upgraded", "states by kind of change", bars),
            );
        }
        charts
    }
}

fn count_once(counts: &mut BTreeMap<String, usize>, kinds: impl Iterator<Item = String>) {
    for kind in kinds.collect::<BTreeSet<_>>() {
        *counts.entry(kind).or_default() += 1;
    }
}

fn ranked(counts: BTreeMap<String, usize>) -> Vec<(String, usize)> {
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, number)| Reverse(*number));
    counts
}

fn chart(
    id: &'static str,
    title: &'static str,
    unit: &'static str,
    counts: Vec<(String, usize)>,
) -> Chart {
    let most = counts.iter().map(|(_, number)| *number).fold(1, usize::max);
    let bar = |(label, number): (String, usize)| Bar {
        label,
        number,
        percent: (100 * number).div_ceil(most),
    };
    let mut bars: Vec<_> = counts.into_iter().map(bar).collect();
    let folded =
        bars.split_off(bars.len().min(if id == "writers" { MAX_VERSIONS } else { MAX_RANKED }));
    Chart { id, title, unit, bars, folded }
}

fn series(version: &str) -> Option<Series> {
    let mut numbers = version.trim_start_matches('v').split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

/// The type in an instance's address or in a URN. A provider's address has none.
pub(super) fn resource_type(address: &str) -> Option<&str> {
    if address.starts_with("urn:") {
        return address.split("::").nth(2)?.rsplit('$').next();
    }
    type_in(address)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    #[rstest]
    #[case::plain("aws_vpc.a[\"x.y\"]", Some("aws_vpc"))]
    #[case::modules(r#"module.a["x\".y"].module.b[0].aws_vpc.a"#, Some("aws_vpc"))]
    #[case::urn("urn:pulumi:dev::app::my:Part$aws:ec2/vpc:Vpc::a::b", Some("aws:ec2/vpc:Vpc"))]
    #[case::legacy_provider("module.a.provider.aws.west", None)]
    #[case::provider("provider[\"registry.terraform.io/-/aws\"]", None)]
    fn finds_the_type(#[case] address: &str, #[case] expected: Option<&str>) {
        assert_eq!(super::resource_type(address), expected);
    }
}
