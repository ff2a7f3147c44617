//! `--format csv`.

use std::collections::BTreeMap;

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::{Value, json};

use super::{LATEST, with_old_string};
use crate::support::*;

fn rows(ran: &Ran) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_reader(ran.stdout.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[test]
fn the_columns_are_the_documented_ones() {
    let columns = "location,status,format,format_version,written_by,providers,change_count,\
                   note_count,change_kinds,note_kinds,cause,changes,notes,instances,checked";
    let row = "s.tfstate,pending,terraform,4,1.5.7,hashicorp/random@3.9.0,1,0,1 schema,,,\
               random_string.a schema 1 -> 2,,1,1";

    let ran = with_old_string().run("plan . --provider random@3.9.0 --format csv");

    assert_eq!(ran.stdout, format!("{columns}\n{row}\n"));
    assert_eq!(Sandbox::new().run("audit . --format csv").stdout, format!("{columns}\n"));
    for column in columns.split(',') {
        assert!(include_str!("../../docs/reports.md").contains(&format!("`{column}`")), "{column}");
    }
}

#[test]
fn every_state_has_a_line_that_agrees_with_json() {
    let sandbox = Sandbox::with("testdata/cases");
    let report = sandbox.run("plan . --format json").json();

    let ran = sandbox.run("plan . --format csv");

    let states = items(&report["states"]);
    assert_eq!((rows(&ran).len(), ran.stdout.lines().count()), (states.len(), states.len() + 1));
    let plain = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    for (row, state) in rows(&ran).iter().zip(states) {
        for column in ["location", "status", "format", "written_by"] {
            assert_eq!(row[column], plain(&state[column]));
        }
        assert_eq!(row["change_count"], items(&state["changes"]).len().to_string());
        assert_eq!(row["note_count"], items(&state["notes"]).len().to_string());
        assert!(
            items(&state["notes"]).iter().all(|it| row["notes"].contains(&plain(&it["message"])))
        );
        assert_eq!(row["cause"].is_empty(), !["failed", "blocked"].contains(&&*row["status"]));
    }
}

#[rstest]
#[case::equals("=1+1", "'=1+1")]
#[case::plus("+1", "'+1")]
#[case::minus("-1", "'-1")]
#[case::at("@SUM(A1)", "'@SUM(A1)")]
#[case::wide("＝1", "'＝1")]
#[case::after_a_space(" =1", "' =1")]
#[case::after_a_tab("\t=1", r"\t=1")]
#[case::after_a_line("a\r\n=1", r"a\r\n=1")]
#[case::after_a_semicolon("a;=1;\"=2", "a;'=1;'\"=2")]
#[case::after_a_comma("a\",=1", "a\",=1")]
fn no_cell_is_a_formula(#[case] text: &str, #[case] cell: &str) {
    let sandbox = Sandbox::new();
    let mut state = old_trail();
    state["deployment"]["manifest"]["version"] = text.into();
    sandbox.write(&format!("{text}.tfstate"), state.to_string());

    let row = rows(&sandbox.run("audit . --format csv")).remove(0);

    assert_eq!([&row["location"], &row["written_by"]], [&format!("{cell}.tfstate"), cell]);
}

#[test]
fn a_cell_fits_in_a_spreadsheet() {
    let sandbox = Sandbox::new();
    let instance = |n| json!({"index_key": n, "schema_version": 1, "attributes": {}});
    let state = terraform_state("random_string", (0..2000).map(instance).collect());
    sandbox.write("s.tfstate", state.to_string());

    let row = rows(&sandbox.run(&format!("audit . {LATEST} --format csv"))).remove(0);

    assert_eq!((&*row["change_count"], row["changes"].chars().count()), ("2000", 16_000));
    assert!(row["changes"].ends_with('…'));
}
