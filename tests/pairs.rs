//! The built-in steps against the recorded answers of real providers.

mod in_pulumi;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::{Value, json};
use upstate::cross_test::{Pair, PairError};
use upstate::{Attributes, Registry, Request, Status, StepError, Stored, UpgradeError};

use crate::support::*;

fn pair(line: &Value) -> Pair {
    line.to_string().parse().unwrap()
}

fn is_built_in(kind: &str, from: u64) -> bool {
    // A step may fail on this. The password's does, before it spends time on a hash.
    let mut attributes = Attributes::from_json(json!({"result": []}));
    let request = Request::new(kind.split('_').next().unwrap(), kind, Stored::At(from), from + 1);
    let outcome = Registry::built_in().upgrade(request, &mut attributes);
    !matches!(outcome, Err(UpgradeError::NoStep { .. }))
}

/// The type and the version that a line starts at.
fn step_of(line: &Value) -> (&str, u64) {
    (line["type"].as_str().unwrap(), line["from"].as_u64().unwrap())
}

fn is_left_to_the_provider(line: &Value) -> bool {
    let (kind, from) = step_of(line);
    !is_built_in(kind, from)
}

fn all_lines() -> Vec<Value> {
    let files = std::fs::read_dir("testdata/pairs").unwrap();
    files.flat_map(|file| read_lines(file.unwrap().path())).collect()
}

fn models(path: &Path) -> Vec<Value> {
    let mut lines = read_lines(path);
    lines.retain(|line| pair(line).is_model() && !is_left_to_the_provider(line));
    assert!(!lines.is_empty());
    lines
}

/// Each type of a provider's catalogue, with the highest version that it has in any release.
fn highest_versions(provider: &str) -> Vec<(String, u64)> {
    let catalogue = read_json(format!("upgraders/{provider}/catalogue.json"));
    let highest = |entry: &Value| items(&entry["versions"]).iter().filter_map(Value::as_u64).max();
    let types = catalogue["types"].as_object().unwrap();
    types.iter().map(|(kind, entry)| (kind.clone(), highest(entry).unwrap_or(0))).collect()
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

/// Even a provider's step that changes nothing is followed by dropping the removed attributes.
fn drop_what_it_lacks(input: &mut Value, output: &str) {
    match input {
        Value::Object(members) => {
            members.retain(|name, _| output.contains(&format!("{}:", json!(name))));
            members.values_mut().for_each(|member| drop_what_it_lacks(member, output));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| drop_what_it_lacks(item, output)),
        _ => {}
    }
}

#[rstest]
fn a_bare_version_bump_fails_but_for_an_identity(#[files("testdata/pairs/*.jsonl")] path: PathBuf) {
    let mut lines = models(&path);
    lines.retain(|line| line["class"] != "identity" || line["form"] == "json");
    for line in lines.iter_mut().filter(|line| line["class"] == "identity") {
        let output = line["output"].to_string();
        drop_what_it_lacks(&mut line["input"], &output);
    }
    let mut builder = Registry::builder();
    let provider = builder.provider(lines[0]["provider"].as_str().unwrap());
    for from in 0..4 {
        provider.resource(lines[0]["type"].as_str().unwrap()).step(from, |_| Ok(()));
    }
    let bump = builder.build().unwrap();

    assert_eq!(
        lines.iter().any(|line| matches!(pair(line).check(&bump), Err(PairError::Differs(_)))),
        lines.iter().any(|line| line["class"] != "identity")
    );
}

/// A registry is not built if a chain has an undeclared gap, so it is enough to look at the ends.
#[rstest]
fn every_step_is_built_in_or_declared(#[values("aws", "google", "random")] provider: &str) {
    for (kind, highest) in highest_versions(provider) {
        let latest = Registry::built_in().latest_version(provider, &kind);

        assert_eq!(latest.unwrap_or(0), highest, "{kind}");
    }
}

#[test]
fn every_built_in_step_has_a_model_that_starts_at_it() {
    let mut lines = all_lines();
    lines.retain(|line| pair(line).is_model());
    let proven: BTreeSet<_> = lines.iter().map(step_of).collect();

    for (kind, _) in ["aws", "cloudflare", "google", "random"].map(highest_versions).concat() {
        let latest = Registry::built_in().latest_version(kind.split('_').next().unwrap(), &kind);
        for from in (0..latest.unwrap_or(0)).filter(|from| is_built_in(&kind, *from)) {
            assert!(proven.contains(&(&kind, from)), "record pairs for {kind} from {from}");
        }
    }
}

#[test]
fn every_transform_and_identity_is_built_in() {
    let mut lines = all_lines();
    lines.retain(|line| line["class"] == "transform" || line["class"] == "identity");
    lines.retain(|line| line["provider"] == "aws" || line["provider"] == "google");

    let steps: BTreeSet<_> = lines.iter().map(step_of).collect();

    assert_eq!(steps.iter().filter(|(kind, from)| is_built_in(kind, *from)).count(), 81);
}

/// The provider reads flat attributes by a schema that lacks the grant, and so loses it.
#[test]
fn a_flat_grant_is_kept() {
    let lines = read_lines("testdata/pairs/google_bigtable_table_iam_member.jsonl");
    let line = lines.iter().find(|line| line["caveat"] == "flat-loss").unwrap();

    let state = written(&planned(line));

    let role = &state["resources"][0]["instances"][0]["attributes"]["role"];
    assert_eq!([role, &line["output"]["role"]], [&line["input"]["role"], &Value::Null]);
    assert!(role.is_string());
}

#[test]
fn no_id_is_made_of_a_missing_part() {
    let mut lines = all_lines();
    lines.retain(|line| line["output"]["id"].as_str().is_some_and(|id| id.contains("%!s(<nil>)")));
    assert!(!lines.is_empty());

    for line in lines {
        let result = pair(&line).check(Registry::built_in());

        assert!(matches!(result, Err(PairError::Upgrade(UpgradeError::Step { .. }))), "{line}");
    }
}

#[test]
fn no_step_is_skipped_that_is_left_to_the_provider() {
    let mut lines = all_lines();
    lines.retain(|line| is_left_to_the_provider(line) && line["output"].is_object());
    lines.extend(read_lines("testdata/legacy-steps.jsonl"));
    for line in lines.iter().filter(|line| line["class"] != "needs-provider") {
        let plan = planned(line);

        assert_eq!(verdict(&plan), "behind needs-provider", "{} {}", line["type"], line["from"]);
        assert_eq!((plan.status, plan.new_bytes()), (Status::Behind, None));
    }
}

#[test]
fn a_leftover_attribute_is_seen() {
    let line = json!({
        "provider": "acme", "type": "acme_server", "from": 0, "to": 1,
        "input": {"size": "small", "disk": [{"iops": null}]},
        "output": {"type": "small", "disk": [{}]},
    });
    let check = |step: fn(&mut Attributes) -> Result<(), StepError>| {
        let mut builder = Registry::builder();
        builder.provider("acme").resource("acme_server").step(0, step);
        pair(&line).check(&builder.build().unwrap())
    };

    let copied = check(|state| state.copy("size", "type"));
    let moved = check(|state| state.rename("size", "type").and(state.remove("disk.0.iops")));

    assert_eq!(copied, Err(PairError::Differs(vec!["disk".into(), "size".into()])));
    assert_eq!(moved, Ok(line["output"].clone()));
}
