//! `--repair`.

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::{Value, json};

use super::*;

const RANDOM: &str = "--repair --provider random@3.9.0";

fn mark(names: &[&str]) -> Value {
    let step = |name: &&str| match name.parse::<u64>() {
        Ok(index) => json!({"type": "index", "value": {"value": index, "type": "number"}}),
        Err(_) => json!({"type": "get_attr", "value": name}),
    };
    names.iter().map(step).collect()
}

fn instance(sandbox: &Sandbox) -> Value {
    sandbox.json(STATE)["resources"][0]["instances"][0].take()
}

#[rstest]
#[case("downgrade-aws", "aws@5.100.0", "repaired-aws")]
#[case("decode-aws", "aws@5.100.0", "repaired-aws")]
#[case("downgrade-kubernetes", "kubernetes@2.0.1", "repaired-kubernetes")]
fn with_no_schema_it_removes_identities_and_says_what_it_could_not_check(
    #[case] name: &str,
    #[case] release: &str,
    #[case] expected: &str,
) {
    let sandbox = Sandbox::new();
    sandbox.write(STATE, crate::identities::recording(name).read("before.tfstate"));
    let options = format!("--repair --provider {release}");
    sandbox.run(&format!("plan . --strict {options}")).exits(1).says("--plugin-dir or --fetch");

    let report = apply(&sandbox, &options);

    assert_eq!(without_serial(&sandbox.text(STATE)), recorded(expected));
    assert_eq!(kinds(&report["notes"]), ["unchecked"]);
}

#[rstest]
#[case::usable("aws@6.46.0")]
#[case::not_known_to_be_unusable("aws@6.10.0")]
fn an_identity_stays(#[case] release: &str) {
    let sandbox = crate::identities::recording("downgrade-aws");
    let before = sandbox.files();

    sandbox
        .run(&format!("apply before.tfstate --auto-approve --repair --provider {release}"))
        .exits(0);

    assert!(sandbox.files() == before);
}

#[rstest]
#[case::only_its_version(json!({"identity_schema_version": 1}), json!({"identity_schema_version": 0}))]
#[case::no_version(json!({"identity": {"id": "a"}}), json!({}))]
#[case::other_letter_case(json!({"Identity": {"id": "a"}}), json!({}))]
fn what_there_is_of_an_identity_goes(#[case] mut stored: Value, #[case] mut expected: Value) {
    (stored["attributes"], expected["attributes"]) = (json!({"id": "a"}), json!({"id": "a"}));
    let sandbox = holding(&terraform_state("random_pet", json!([stored])));

    apply(&sandbox, RANDOM);

    assert_eq!(instance(&sandbox), expected);
}

#[test]
fn it_names_each_value_that_it_drops_and_the_marks_follow() {
    let rule = json!({"status": "Enabled", "token": "hunter2"});
    let attributes = json!({"id": "b", "empty": [], "off": false, "unset": null, "secret": "hunter2",
                            "mfa": "hunter2", "versioning_configuration": [rule]});
    let marks = [&["mfa"][..], &["secret"], &["versioning_configuration", "0", "token"]].map(mark);
    let stored = json!([{"attributes": attributes, "sensitive_attributes": marks}]);
    let sandbox = holding(&terraform_state("aws_s3_bucket_versioning", stored));
    let options = "--repair --provider aws@6.46.0";
    let plan = sandbox.run(&format!("plan . {options}")).exits(0);
    plan.says("values lost: off, secret, versioning_configuration.token\n");
    let diff = sandbox.run(&format!("plan . --diff {options}")).exits(0);
    diff.says("secret: (sensitive) -> null").never_says("hunter2");

    let report = apply(&sandbox, options);

    assert_eq!(
        report["changes"],
        json!([{"kind": "repair", "address": "aws_s3_bucket_versioning.a", "from": "attributes",
                "to": null, "dropped": ["off", "secret", "versioning_configuration.token"]}])
    );
    let kept =
        json!({"id": "b", "mfa": "hunter2", "versioning_configuration": [{"status": "Enabled"}]});
    assert_eq!(instance(&sandbox), json!({"attributes": kept, "sensitive_attributes": [marks[0]]}));
}

#[rstest]
fn a_due_step_runs_first_and_what_is_left_over_is_named(#[values("", "--conform")] more: &str) {
    let attributes = json!({"id": "x", "length": 1, "number": true, "result": "x", "extra": 1});
    let old = resource("random_string.a", json!([{"schema_version": 1, "attributes": attributes}]));
    let current = resource("random_pet.b", json!([{"attributes": {"id": "x", "other": 1}}]));
    let sandbox = holding(&state_of([old, current]));

    let report = apply(&sandbox, &format!("{RANDOM} {more}"));

    let told = items(&report["changes"]).iter().map(|it| json!([it["kind"], it["dropped"]]));
    assert_eq!(Value::from_iter(told), json!([["schema", ["extra"]], ["repair", ["other"]]]));
    assert_eq!(instance(&sandbox)["attributes"]["numeric"], true);
}

#[test]
fn what_a_step_of_the_provider_may_need_stays() {
    let old = json!([{"attributes": {"id": "a", "only_in_version_0": "x"}}]);
    let sandbox = holding(&terraform_state("azurerm_service_plan", old));

    let ran = sandbox.run("plan . --repair --provider azurerm@4.74.0 --format json").exits(0);

    assert_eq!(ran.state()["status"], "behind");
}

#[rstest]
#[case::newer_version(json!({"schema_version": 1, "attributes": {"id": "a"}}), "newer-than-target")]
#[case::other_type(json!({"attributes": {"length": ["hunter2"]}}), "`length` is not of the type")]
fn it_lowers_no_version_and_converts_no_value(#[case] mut instance: Value, #[case] cause: &str) {
    instance["identity"] = json!({"id": "a"});
    let sandbox = holding(&terraform_state("random_pet", json!([instance])));

    refused(&sandbox, RANDOM).says(cause).never_says("hunter2");
}
