//! Formats 1 to 3, and flat attributes. `real_tools` compares the conversion with OpenTofu's.

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::{Value, json};
use upstate::Options;

use crate::support::*;

fn format(version: u64, resources: Value) -> Value {
    json!({"version": version, "serial": 1, "modules": [{"path": ["root"], "resources": resources}]})
}

#[test]
fn format_1_keeps_its_tainted_objects() {
    let object = |id| json!({"id": id});
    let state = format(
        1,
        json!({
            "null_resource.a": {"primary": object("live"), "tainted": [object("old")]},
            "null_resource.b": {"tainted": [object("only")]},
        }),
    );

    let plan = plan(&state, &Options::new());

    let found = instances(&written(&plan)).into_values();
    let found: Value =
        found.map(|it| json!([it["attributes_flat"]["id"], it["status"], it["deposed"]])).collect();
    assert_eq!(
        found,
        json!([["old", "tainted", "00000001"], ["live", null, null], ["only", "tainted", null]])
    );
    assert_eq!(verdict(&plan).matches("warning").count(), 2);
}

#[rstest]
#[case::odd_key(format(3, json!({"null_resource": {}})), "a resource's key is")]
#[case::twice(format(3, json!({"null_resource.a.1": {}, "null_resource.a.01": {}})), "in the state twice")]
#[case::interpolated_alias(format(3, json!({"aws_vpc.a": {"provider": "aws.${var.x}"}})), "no plain name")]
#[case::rootless(json!({"version": 3, "modules": [{"path": ["app"]}]}), "a module's path")]
#[case::negative_serial(json!({"version": 3, "serial": -1}), "expected a whole number")]
#[case::mixed(json!({"version": 3, "serial": 1, "resources": []}), "belongs to format 4")]
fn what_cannot_be_converted_is_an_error(#[case] state: Value, #[case] message: &str) {
    let error =
        upstate::plan(state.to_string().as_bytes(), &Options::new()).unwrap_err().to_string();

    assert!(error.starts_with("line 1, column ") && error.contains(message), "{error}");
}

fn flat_group(flat: Value) -> Value {
    terraform_state("aws_security_group", json!([{"schema_version": 1, "attributes_flat": flat}]))
}

#[test]
fn attributes_that_no_release_knows_are_kept_as_strings() {
    let flat = json!({"old": "1", "olds.#": "1", "olds.77.port": "80", "old_map.%": "1", "old_map.a.b": "c"});

    let state = written(&plan(&flat_group(flat), &Options::new()));

    let attributes = &state["resources"][0]["instances"][0]["attributes"];
    let kept = json!([attributes["old"], attributes["olds"], attributes["old_map"]]);
    assert_eq!(kept, json!(["1", [{"port": "80"}], {"a.b": "c"}]));
}

#[rstest]
#[case::more_items_than_counted(json!({"ingress.#": "0", "ingress.1.protocol": "tcp"}))]
#[case::absurd_count(json!({"ingress.#": "99999999999"}))]
#[case::no_count(json!({"old.key": "x"}))]
#[case::value_and_list(json!({"ingress": "x", "ingress.#": "0"}))]
#[case::unknown_count(json!({"ingress.#": "74D93920-ED28-11EE-BEEF-F4D0D0C0FFEE"}))]
fn flat_attributes_that_do_not_fit_stay_flat(#[case] flat: Value) {
    assert_eq!(verdict(&plan(&flat_group(flat), &Options::new())), "current warning");
}

#[test]
fn a_flat_string_at_version_0_waits_for_a_target() {
    let state = terraform_state("random_string", json!([{"attributes_flat": {"length": "3"}}]));

    assert_eq!(verdict(&plan(&state, &Options::new())), "behind no-target");
    assert_eq!(verdict(&plan(&state, &targeting("random", "3.1.0"))), "pending schema");
}
