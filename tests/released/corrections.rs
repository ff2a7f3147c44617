//! The deliberate departures from a release, which its `corrections.toml` lists.

use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use super::in_each_release;
use crate::support::read_json;

/// The fields that hold text for people, which a release may reword.
const MESSAGES: [&str; 4] = ["error", "message", "reason", "stderr"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Corrections {
    #[serde(default)]
    result: Vec<CorrectedResult>,
    #[serde(default)]
    wording: Vec<Rewording>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CorrectedResult {
    /// From the release's folder.
    file: String,
    /// A JSON Pointer.
    at: String,
    /// As JSON.
    now: String,
    why: String,
}

/// A part of a message, wherever it appears.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rewording {
    was: String,
    now: String,
}

/// A recording of a release, with that release's corrections made.
pub(super) fn corrected(release: &Path, file: &Path) -> Value {
    let name = file.strip_prefix(release).unwrap().to_str().unwrap();
    Corrections::read(&release.join("corrections.toml")).apply(name, read_json(file))
}

impl Corrections {
    fn read(path: &Path) -> Self {
        let text = fs::read_to_string(path).unwrap();
        toml::from_str(&text).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    fn apply(&self, file: &str, mut recording: Value) -> Value {
        for rewording in &self.wording {
            rewording.apply(&mut recording);
        }
        for result in self.result.iter().filter(|result| result.file == file) {
            result.apply(&mut recording);
        }
        recording
    }
}

impl CorrectedResult {
    fn apply(&self, recording: &mut Value) {
        let Self { file, at, now, why } = self;
        assert!(!why.is_empty(), "the correction of {file} at {at} needs a reason");
        let now: Value = serde_json::from_str(now).expect("`now` is JSON");
        let was = recording.pointer_mut(at).unwrap_or_else(|| panic!("{file} has nothing at {at}"));
        assert_ne!(*was, now, "the correction of {file} at {at} changes nothing");
        *was = now;
    }
}

impl Rewording {
    fn apply(&self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.apply(item)),
            Value::Object(fields) => {
                for (name, field) in fields {
                    match field {
                        Value::String(text) if MESSAGES.contains(&name.as_str()) => {
                            *text = text.replace(&self.was, &self.now);
                        }
                        _ => self.apply(field),
                    }
                }
            }
            _ => {}
        }
    }
}

#[test]
fn every_corrected_result_is_in_a_recording() {
    for path in in_each_release("corrections.toml") {
        for CorrectedResult { file, .. } in Corrections::read(&path).result {
            assert!(path.with_file_name(&file).is_file(), "{}: no {file}", path.display());
        }
    }
}

#[test]
fn a_correction_changes_only_what_it_names() {
    let corrections = r#"
        result = [{ file = "a.json", at = "/0/exit", now = "2", why = "It was due." }]
        wording = [{ was = "current", now = "up to date" }]
    "#;
    let corrections: Corrections = toml::from_str(corrections).unwrap();
    let recording =
        |exit, message| json!([{"exit": exit, "status": "current", "message": message}]);

    let [named, other] =
        ["a.json", "b.json"].map(|file| corrections.apply(file, recording(0, "it is current")));

    assert_eq!(named, recording(2, "it is up to date"));
    assert_eq!(other, recording(0, "it is up to date"));
}
