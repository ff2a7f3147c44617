//! `check --format csv`: a line for each finding of each entry, and one for an entry that has none.

use crate::check::Finding;
use crate::cli::printer::csv::record;
use crate::cli::terminal::word;
use crate::fleet::Entry;

const OF_ENTRY: [&str; 3] = ["directory", "location", "verdict"];

type Column = (&'static str, fn(&Finding) -> Option<String>);

/// Scripts rely on the names and the order, so a new column goes last.
const OF_FINDING: [Column; 9] = [
    ("kind", |it| Some(word(it.kind))),
    ("severity", |it| Some(word(it.severity))),
    ("address", |it| it.address.clone()),
    ("type", |it| it.resource_type.clone()),
    ("attribute", |it| it.attribute.clone()),
    ("file", |it| it.file.clone()),
    ("line", |it| it.line.map(|line| line.to_string())),
    ("message", |it| Some(it.message.clone())),
    ("remedy", |it| it.remedy.clone()),
];

pub(super) fn head() -> String {
    record(OF_ENTRY.into_iter().chain(OF_FINDING.map(|(name, _)| name)))
}

pub(super) fn rows(entry: &Entry<'_>) -> String {
    let row = |finding: Option<&Finding>| {
        let own =
            [entry.directory.clone(), entry.location.map(str::to_owned), Some(word(entry.verdict))];
        let cells = own.into_iter().chain(OF_FINDING.map(|(_, cell)| finding.and_then(cell)));
        record(cells.map(Option::unwrap_or_default))
    };
    if entry.findings.is_empty() {
        return row(None);
    }
    entry.findings.iter().map(|finding| row(Some(finding))).collect()
}
