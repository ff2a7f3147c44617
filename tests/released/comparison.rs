//! Compares today's JSON with a recording. Today's objects may have more fields.

use std::path::Path;

use serde_json::{Value, json};

/// What a recording has in place of a date that depends on the day of the run.
const ANY_DATE: &str = "{date}";

/// Fails with every place at which `today` departs from what `file` recorded.
#[track_caller]
pub(super) fn assert_holds(file: &Path, recorded: &Value, today: &Value) {
    let found = differences("", recorded, today);
    assert!(
        found.is_empty(),
        "{} no longer holds:\n\n{}\n\nIf that is meant, see \"Corrections\" in \
         testdata/released/README.md.",
        file.display(),
        found.join("\n\n"),
    );
}

/// `at` is the JSON Pointer of both values.
fn differences(at: &str, recorded: &Value, today: &Value) -> Vec<String> {
    let difference = |at: &str, was: &Value, now: &str| format!("at  {at}\nwas {was}\nnow {now}");
    let mut found = Vec::new();
    match (recorded, today) {
        (Value::Object(fields), Value::Object(todays_fields)) => {
            for (name, was) in fields {
                let at = format!("{at}/{}", name.replace('~', "~0").replace('/', "~1"));
                match todays_fields.get(name) {
                    Some(now) => found.extend(differences(&at, was, now)),
                    None => found.push(difference(&at, was, "absent")),
                }
            }
        }
        (Value::Array(items), Value::Array(todays_items)) if items.len() == todays_items.len() => {
            for (index, (was, now)) in items.iter().zip(todays_items).enumerate() {
                found.extend(differences(&format!("{at}/{index}"), was, now));
            }
        }
        (Value::String(was), Value::String(now))
            if was == ANY_DATE && now.parse::<jiff::civil::Date>().is_ok() => {}
        _ if recorded == today => {}
        _ => found.push(difference(at, recorded, &today.to_string())),
    }
    found
}

#[test]
fn only_a_new_field_or_another_date_is_no_difference() {
    let recorded = json!({"list": [{"a": 1}], "none": null, "day": ANY_DATE});
    let compared = |today| differences("", &recorded, &today);

    let grown = json!({"list": [{"a": 1, "b": 2}], "none": null, "day": "2030-01-01", "new": 1});
    assert_eq!(compared(grown), [""; 0]);
    assert_eq!(
        compared(json!({"list": [{"a": "1"}], "day": "soon"})),
        [
            "at  /list/0/a\nwas 1\nnow \"1\"",
            "at  /none\nwas null\nnow absent",
            "at  /day\nwas \"{date}\"\nnow \"soon\"",
        ]
    );
    assert_eq!(
        compared(json!({"list": [{"a": 1}, 2], "none": null, "day": "2030-01-01"})),
        ["at  /list\nwas [{\"a\":1}]\nnow [{\"a\":1},2]"]
    );
}
