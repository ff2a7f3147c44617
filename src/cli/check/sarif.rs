//! `check --format sarif`: SARIF 2.1.0, which code scanning shows beside the lines of a pull request.

use std::collections::BTreeSet;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::causes::{Cause, Causes, Place};
use super::summary::Summary;
use crate::check::Severity;
use crate::cli::json::pretty;
use crate::cli::terminal::word;
use crate::system::cleaned;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
const MAX_NAMES: usize = 10;

pub(super) fn report(causes: &Causes, summary: &Summary) -> String {
    let kinds: BTreeSet<_> = causes.places.keys().map(|cause| cause.kind).collect();
    let rules =
        kinds.iter().map(|kind| json!({"id": kind, "shortDescription": {"text": kind.meaning()}}));
    let here = std::env::current_dir().unwrap_or_default();
    let mut results = Vec::new();
    for (cause, places) in &causes.places {
        results.extend(places.iter().map(|(name, place)| result(cause, name, place, &here)));
    }
    let errors = summary.errors.iter().map(|it| json!({"level": "error", "message": message(it)}));
    let driver = json!({
        "name": "upstate",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": Vec::from_iter(rules),
    });
    let invocation = json!({
        "executionSuccessful": summary.errors.is_empty(),
        "toolExecutionNotifications": Vec::from_iter(errors),
    });
    let run = json!({"tool": {"driver": driver}, "invocations": [invocation], "results": results});
    let schema = "https://json.schemastore.org/sarif-2.1.0.json";
    pretty(&json!({"$schema": schema, "version": "2.1.0", "runs": [run]})) + "\n"
}

fn result(cause: &Cause, name: &str, place: &Place, here: &Path) -> Value {
    let (location, context) = match place {
        Place::Line { file, line, .. } => (
            json!({"artifactLocation": {"uri": uri(file, here)}, "region": {"startLine": line}}),
            place.reach(MAX_NAMES),
        ),
        // A result needs a path, and a state may be in no repository.
        Place::Entry { directory, .. } => (
            json!({"artifactLocation": {"uri": uri(directory.as_deref().unwrap_or(name), here)}}),
            Some(format!("in {name} {}", place.detail(MAX_NAMES)).trim_end().to_owned()),
        ),
    };
    let parts = [Some(&cause.message), cause.remedy.as_ref(), context.as_ref()];
    let text = parts.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join("; ");
    let level =
        if cause.severity == Severity::Info { "note".to_owned() } else { word(cause.severity) };
    json!({
        "ruleId": cause.kind,
        "level": level,
        "message": message(&text),
        "locations": [{"physicalLocation": location}],
    })
}

/// In a message, braces would be placeholders and brackets a link.
fn message(text: &str) -> Value {
    let text = text.replace('{', "{{").replace('}', "}}");
    json!({"text": text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]")})
}

/// Relative to the current folder, where the file is within it.
fn uri(path: &str, here: &Path) -> String {
    let path = cleaned(Path::new(path));
    let path = cleaned(path.strip_prefix(here).unwrap_or(&path));
    let scheme = if path.is_absolute() { "file://" } else { "" };
    format!("{scheme}{}", utf8_percent_encode(&path.to_string_lossy(), ESCAPED))
}
