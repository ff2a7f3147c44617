//! Identities, against what Terraform and the providers were recorded to do.

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::{Value, json};

use super::run;
use crate::identities::{recording, verdicts};
use crate::support::*;

#[rstest]
#[case("downgrade-aws", "aws@5.100.0", &["aws_s3_bucket_versioning.v"])]
#[case(
    "decode-aws",
    "aws@6.10.0",
    &["aws_s3_bucket_versioning.v", "aws_vpc_security_group_ingress_rule.i"],
)]
#[case(
    "downgrade-kubernetes",
    "kubernetes@2.36.0",
    &["kubernetes_config_map.c", "kubernetes_daemonset.d", "kubernetes_secret.s"],
)]
#[ignore = "needs real providers"]
fn what_terraform_refused_is_blocked(
    #[case] name: &str,
    #[case] release: &str,
    #[case] refused: &[&str],
) {
    let sandbox = recording(name);

    let ran = run(&sandbox, &format!("apply . --auto-approve --provider {release} --format json"));

    let [after, before] = verdicts(&ran.exits(1));
    assert_eq!((&after["status"], &before["status"]), (&json!("current"), &json!("blocked")));
    let is_refusal = |note: &&Value| note["message"].as_str().unwrap().contains("refuses it");
    let notes = items(&before["notes"]).iter().filter(is_refusal);
    let notes: Vec<_> = notes.map(|note| json!([note["kind"], note["address"]])).collect();
    assert_eq!(notes, refused.iter().map(|it| json!(["identity", it])).collect::<Vec<_>>());
    assert_eq!(sandbox.files(), recording(name).files());
}

#[test]
#[ignore = "needs real providers"]
fn an_identity_is_upgraded_as_terraform_upgraded_it() {
    let sandbox = recording("upgrade-aws");
    let line = "before.tfstate --provider aws@6.46.0 --format json";
    let audit = run(&sandbox, &format!("audit {line}")).exits(0).state();
    let (old, real) = (sandbox.json("before.tfstate"), sandbox.json("after.tfstate"));

    let report = run(&sandbox, &format!("apply {line} --auto-approve")).exits(0).state();

    let address = "aws_s3_bucket_versioning.v";
    let change = json!([{"kind": "identity", "address": address, "from": 0, "to": 1}]);
    assert_eq!((&audit["changes"], &report["changes"]), (&change, &change));
    let mut wanted = old.clone();
    wanted["serial"] = json!(old["serial"].as_u64().unwrap() + 1);
    for key in ["identity", "identity_schema_version"] {
        wanted["resources"][2]["instances"][0][key] =
            real["resources"][2]["instances"][0][key].clone();
    }
    assert_eq!(sandbox.json("before.tfstate"), wanted);
    run(&sandbox, &format!("plan {line} --strict --detailed-exitcode")).exits(0);
}

#[rstest]
#[ignore = "needs real providers"]
fn every_recorded_answer_is_stored_and_no_identity_is_made_up(
    #[values("aws-6.46.0", "google-7.33.0", "kubernetes-3.1.0")] package: &str,
) {
    let calls = read_lines("testdata/identities/answers.jsonl");
    let calls: Vec<_> = calls.iter().filter(|call| call["provider"] == package).collect();
    let (name, release) = package.split_once('-').unwrap();
    let catalogue = read_json(format!("upgraders/{name}/catalogue.json"));
    let sandbox = Sandbox::new();
    for (number, call) in calls.iter().enumerate() {
        let kind = call["type"].as_str().unwrap();
        let version = items(&catalogue["types"][kind]["versions"]).last();
        let instance =
            json!({"schema_version": version, "attributes": {}, "identity": call["identity"]});
        let state = terraform_state(kind, json!([instance]));
        sandbox.write(&format!("{number:02}.tfstate"), state.to_string());
    }

    let line = format!("apply . --auto-approve --provider {name}@{release} --format json");
    let report = run(&sandbox, &line).exits(0).json();

    assert!(calls.len() >= 2);
    for (number, call) in calls.into_iter().enumerate() {
        let wanted = match (&call["identity"], &call["answer"]["identity"]) {
            (Value::Null, _) => json!(["current", null, null]),
            (stored, Value::Null) => json!(["behind", null, stored]),
            (_, answer) => json!(["upgraded", 1, answer]),
        };
        let state = sandbox.json(&format!("{number:02}.tfstate"));
        let (status, instance) =
            (&report["states"][number]["status"], &state["resources"][0]["instances"][0]);
        let actual = json!([status, instance["identity_schema_version"], instance["identity"]]);
        assert_eq!(actual, wanted, "{call}");
    }
}

#[test]
#[ignore = "needs real providers"]
fn an_identity_that_the_provider_cannot_read_stays_and_is_not_shown() {
    let identity = json!({"name": ["hunter2"], "namespace": "a"});
    let instance = json!({"attributes": {}, "identity": identity});
    let sandbox = Sandbox::new();
    sandbox.write("a.tfstate", terraform_state("kubernetes_secret", json!([instance])).to_string());

    let ran = run(&sandbox, "apply . --auto-approve --provider kubernetes@3.1.0 --format json");

    let (report, state) = (ran.exits(0).never_says("hunter2").state(), sandbox.json("a.tfstate"));
    assert_eq!((&report["status"], kinds(&report["notes"])), (&json!("behind"), vec!["identity"]));
    assert_eq!(state["resources"][0]["instances"][0]["identity"], identity);
}
