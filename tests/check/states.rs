//! States against a release.

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::json;

use super::*;

fn state(resource_type: &str, instance: Value) -> Sandbox {
    sandbox(&[("a.tfstate", &terraform_state(resource_type, json!([instance])).to_string())])
}

/// The verdict, and each finding's severity, kind and attribute.
fn outcome(ran: Ran) -> String {
    let report = ran.never_says("hunter2").json();
    let words = findings(&report)
        .into_iter()
        .flat_map(|it| ["severity", "kind", "attribute"].map(|key| &it[key]));
    let words = [&report["entries"][0]["verdict"]].into_iter().chain(words);
    words.filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
}

fn at(version: u64, attributes: Value) -> Value {
    json!({"schema_version": version, "attributes": attributes})
}

#[rstest]
#[case::current("random@3.9.0", "random_pet", at(0, json!({"id": "hunter2"})), "ready")]
#[case::upgrades(
    "random@3.9.0", "random_string",
    at(1, json!({"id": "hunter2", "length": 7, "number": true, "result": "hunter2"})),
    "ready"
)]
#[case::too_new(
    "random@3.9.0", "random_pet",
    at(7, json!({"id": "hunter2"})),
    "blocked error newer-than-target"
)]
#[case::dropped(
    "random@3.9.0", "random_id",
    at(0, json!({"id": "a", "b64": "hunter2"})),
    "ready warning value-dropped b64"
)]
#[case::retyped(
    "random@3.9.0", "random_pet",
    at(0, json!({"id": "a", "length": ["hunter2"]})),
    "blocked error step-fails length"
)]
#[case::no_successor(
    "aws@6.46.0", "aws_opsworks_stack",
    at(0, json!({"id": "hunter2"})),
    "needs-changes error type-removed"
)]
#[case::successor(
    "azurerm@4.74.0", "azurerm_sql_server",
    at(0, json!({"id": "hunter2"})),
    "needs-changes error type-removed"
)]
#[case::id(
    "aws@6.46.0", "aws_cloudtrail",
    at(0, json!({"id": "hunter2", "name": "hunter2", "arn": "arn:aws:cloudtrail:us-east-1:1:trail/hunter2"})),
    "ready warning id-changes"
)]
#[case::step_of_the_provider(
    "azurerm@4.74.0", "azurerm_service_plan",
    at(0, json!({"id": "hunter2"})),
    "unknown warning unchecked"
)]
#[case::unknown_provider(
    "acme@1.0.0", "acme_thing",
    at(0, json!({"id": "hunter2"})),
    "unknown warning unchecked"
)]
fn an_instance(
    #[case] release: &str,
    #[case] of: &str,
    #[case] instance: Value,
    #[case] expected: &str,
) {
    let ran = state(of, instance).run(&format!("check . --provider {release} --format json"));

    assert_eq!(outcome(ran), expected);
}

#[test]
fn with_no_release_a_state_is_not_ready() {
    let sandbox = state("random_pet", at(0, json!({"id": "a"})));
    sandbox.run("check .").exits(1).says("pass --provider random@VERSION");

    sandbox.write(".terraform.lock.hcl", lock_file("3.9.0"));

    sandbox.run("check .").exits(0).says("No configuration was checked");
}

#[test]
fn a_state_that_cannot_be_read_is_unknown() {
    let ran = sandbox(&[("a.tfstate", "{\"version\": 4, ")])
        .run("check a.tfstate --provider random@3.9.0 --format json");

    assert_eq!(outcome(ran.exits(1)), "unknown warning unchecked");
}

/// Real Terraform refuses each of these: see `testdata/README.md`.
#[rstest]
#[case("identities/downgrade-aws/before.tfstate", "aws@5.100.0", "identity")]
#[case("fleet/tf012-random/terraform.tfstate", "random@3.9.0", "provider-moved")]
fn a_recorded_state(#[case] path: &str, #[case] release: &str, #[case] kind: &str) {
    let bytes = std::fs::read(format!("testdata/{path}")).unwrap();

    let ran = Sandbox::new().feed(&format!("check - --provider {release} --format json"), bytes);

    assert!(outcome(ran.exits(2)).contains(&format!("error {kind}")));
}

#[test]
fn a_migration_that_the_bridge_skips_needs_a_change() {
    let sandbox = sandbox(&[("stack.json", &old_trail().to_string())]);

    let ran = sandbox.run("check stack.json --provider aws@6.46.0 --disable aws").exits(2);

    ran.says("error[step-fails]").says("help: pass --enable aws");
}

#[test]
fn steps_that_are_left_to_the_bridge_can_be_tried() {
    let mut stack = old_trail();
    stack["deployment"]["resources"][1]["outputs"]["__meta"] = json!("{\"schema_version\":\"0\"}");
    let sandbox = sandbox(&[("stack.json", &stack.to_string())]);
    let line = "check stack.json --provider aws@6.46.0";
    sandbox.run(line).exits(1).says("pass --upgrade-pulumi");

    sandbox.run(&format!("{line} --upgrade-pulumi")).exits(0).says("warning[id-changes]");
}

mod real_providers {
    use pretty_assertions::assert_eq;

    use super::*;
    use crate::plugins::providers;

    #[rstest]
    #[case::fits("random@3.9.0", "random_pet", at(0, json!({"id": "hunter2"})), "ready")]
    #[case::dropped(
        "random@3.9.0", "random_id",
        at(0, json!({"id": "a", "b64": "hunter2"})),
        "ready warning value-dropped b64"
    )]
    #[case::retyped(
        "random@3.9.0", "random_pet",
        at(0, json!({"id": "a", "length": ["hunter2"]})),
        "blocked error step-fails"
    )]
    #[case::id(
        "azurerm@4.74.0",
        "azurerm_service_plan",
        at(0, json!({"id": "/subscriptions/s/resourceGroups/g/providers/Microsoft.Web/serverfarms/hunter2"})),
        "ready warning id-changes"
    )]
    #[ignore = "needs real providers"]
    fn the_binary_decodes_every_instance(
        #[case] release: &str,
        #[case] of: &str,
        #[case] instance: Value,
        #[case] expected: &str,
    ) {
        let line = format!(
            "check . --provider {release} --format json --plugin-dir {}",
            providers().display()
        );

        assert_eq!(outcome(state(of, instance).run(&line)), expected);
    }
}
