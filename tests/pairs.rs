//! The built-in steps against the recorded answers of real providers.

use std::path::PathBuf;

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::{Value, json};
use upstate::cross_test::{Pair, PairError};
use upstate::{Registry, Status};

use crate::support::*;

fn pair(line: &Value) -> Pair {
    line.to_string().parse().unwrap()
}

fn is_left_to_the_provider(line: &Value) -> bool {
    line["type"] == "aws_instance" && line["from"] == 0
}

fn models(path: &PathBuf) -> Vec<Value> {
    let mut lines = read_lines(path);
    lines.retain(|line| pair(line).is_model() && !is_left_to_the_provider(line));
    assert!(!lines.is_empty());
    lines
}

/// The line's input as a state, planned for the line's release.
fn planned(line: &Value) -> upstate::Plan {
    let key = if line["form"] == "flatmap" { "attributes_flat" } else { "attributes" };
    let instances = json!([{"schema_version": line["from"], key: line["input"]}]);
    let [provider, release, kind] =
        ["provider", "release", "type"].map(|key| line[key].as_str().unwrap());
    plan(&terraform_state(kind, instances), &targeting(provider, release))
}

#[rstest]
fn the_steps_match_the_real_provider(#[files("testdata/pairs/*.jsonl")] path: PathBuf) {
    for line in models(&path) {
        let name = json!([line["release"], line["from"], line["case"]]);

        let result =
            pair(&line).check(Registry::built_in()).unwrap_or_else(|e| panic!("{name}: {e}"));

        assert!(line["volatile"].is_null() || hash_verifies(&result), "{name}");
    }
}

#[rstest]
fn a_whole_state_gets_the_same_result(#[files("testdata/pairs/*.jsonl")] path: PathBuf) {
    for line in models(&path).iter().filter(|line| line["volatile"].is_null()) {
        let state = written(&planned(line));

        let instance = &state["resources"][0]["instances"][0];
        assert_eq!(instance["schema_version"], line["to"]);
        assert_eq!(instance["attributes"], pair(line).check(Registry::built_in()).unwrap());
    }
}

#[rstest]
fn a_bare_version_bump_fails(#[files("testdata/pairs/*.jsonl")] path: PathBuf) {
    let lines = models(&path);
    let mut builder = Registry::builder();
    let provider = builder.provider(lines[0]["provider"].as_str().unwrap());
    for from in 0..4 {
        provider.resource(lines[0]["type"].as_str().unwrap()).step(from, |_| Ok(()));
    }
    let bump = builder.build().unwrap();

    assert!(lines.iter().any(|line| matches!(pair(line).check(&bump), Err(PairError::Differs(_)))));
}

#[test]
fn steps_that_read_only_flat_attributes_keep_them() {
    let instance =
        read_lines("testdata/pairs/aws_instance.jsonl").into_iter().filter(is_left_to_the_provider);
    let lines = read_lines("testdata/legacy-steps.jsonl").into_iter().chain(instance);
    for line in lines.filter(|line| line["class"] != "needs-provider") {
        let plan = planned(&line);

        assert_eq!(verdict(&plan), "behind needs-provider", "{} {}", line["type"], line["from"]);
        assert_eq!((plan.status, plan.new_bytes()), (Status::Behind, None));
    }
}

#[test]
fn the_catalogues_agree_with_the_census() {
    let census = read_json("testdata/census.json");
    for provider in ["random", "cloudflare", "google", "aws"] {
        let catalogue = read_json(format!("upgraders/{provider}/catalogue.json"));
        assert_eq!(
            items(&catalogue["releases"]).len(),
            census[provider].as_object().unwrap().len()
        );
        for (index, release) in items(&catalogue["releases"]).iter().enumerate() {
            let types = catalogue["types"].as_object().unwrap().iter();
            let versions: Vec<_> = types
                .filter_map(|(name, it)| Some((name, it["versions"][index].as_u64()?)))
                .collect();

            let counted = &census[provider][release.as_str().unwrap()];
            assert_eq!(counted["types"], versions.len());
            assert_eq!(
                counted["versions"],
                Value::from_iter(versions.into_iter().filter(|(_, v)| *v > 0))
            );
        }
    }
}
