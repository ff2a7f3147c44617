//! `--repair` by the schemas of real binaries, and `--replace-provider` against the real tools.

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::{Value, json};

use super::{providers, run};
use crate::identities::recording;
use crate::real_tools;
use crate::repairs::{STATE, apply, holding};
use crate::support::*;

/// aws 6.10.0 takes three of the identities, which the recording's script removed with the rest.
#[rstest]
#[case("downgrade-aws", "aws-5.100.0", "repaired-aws", &[])]
#[case("decode-aws", "aws-6.10.0", "repaired-aws", &["aws_iam_role", "aws_s3_bucket", "aws_security_group"])]
#[case("downgrade-kubernetes", "kubernetes-2.36.0", "repaired-kubernetes", &[])]
#[ignore = "needs real providers"]
fn it_gives_the_recorded_state_less_what_terraform_drops_too(
    #[case] name: &str,
    #[case] package: &str,
    #[case] repaired: &str,
    #[case] usable: &[&str],
) {
    let recorded = recording(name);
    let [before, after] = ["before.tfstate", "after.tfstate"].map(|it| recorded.json(it));
    let (sandbox, release) = (holding(&before), package.replace('-', "@"));

    run(&sandbox, &format!("apply . --auto-approve --repair --strict --provider {release}"))
        .exits(0);

    let mut expected = read_json(format!("testdata/repairs/{repaired}.tfstate"));
    expected["serial"] = json!(before["serial"].as_u64().unwrap() + 1);
    for (at, resource) in expected["resources"].as_array_mut().unwrap().iter_mut().enumerate() {
        let [old, applied] = [&before, &after].map(|it| &it["resources"][at]["instances"][0]);
        if usable.iter().any(|it| resource["type"] == *it) {
            resource["instances"][0]["identity"] = old["identity"].clone();
        }
        keep_keys_of(&applied["attributes"], &mut resource["instances"][0]["attributes"]);
    }
    assert_eq!(sandbox.json(STATE), expected);
    let (provider, _) = package.split_once('-').unwrap();
    sandbox.write(
        "main.tf",
        format!("terraform {{\nrequired_providers {{\n{provider} = {{}}\n}}\n}}\n"),
    );
    let plugins = providers().join(package).join("plugins");
    real_tools::run(&sandbox, &format!("terraform init -plugin-dir={}", plugins.display()))
        .exits(0);
    real_tools::run(&sandbox, "terraform show -json").exits(0);
}

fn keep_keys_of(model: &Value, value: &mut Value) {
    match (model, value) {
        (Value::Object(model), Value::Object(members)) => {
            members.retain(|name, _| model.contains_key(name));
            members.iter_mut().for_each(|(name, member)| keep_keys_of(&model[name], member));
        }
        (Value::Array(model), Value::Array(items)) => {
            model.iter().zip(items).for_each(|(model, item)| keep_keys_of(model, item));
        }
        _ => {}
    }
}

#[rstest]
#[case("identity-after-downgrade", json!([["attributes", ["region"]], ["identity", null]]))]
#[case("identity-all-null", json!([["identity", null]]))]
#[ignore = "needs real providers"]
fn the_cases_hold_with_their_binaries(#[case] name: &str, #[case] expected: Value) {
    let sandbox = Sandbox::with(format!("testdata/cases/{name}"));

    let report = run(&sandbox, "apply . --auto-approve --repair --format json").exits(0).state();

    let told = items(&report["changes"]).iter().map(|it| json!([it["from"], it["dropped"]]));
    assert_eq!(Value::from_iter(told), expected);
    let is_warned = report["notes"].to_string().contains("without its `region`");
    assert_eq!(is_warned, expected.to_string().contains("region"));
    run(&sandbox, "plan . --repair --strict --detailed-exitcode").exits(0);
}

#[rstest]
#[ignore = "needs real providers"]
fn after_replace_provider_init_no_longer_asks_for_the_old_address(
    #[values("terraform", "tofu")] tool: &str,
) {
    let sandbox = Sandbox::new();
    let source = "registry.terraform.io/hashicorp/random";
    let required = format!("required_providers {{\nrandom = {{ source = \"{source}\" }}\n}}");
    sandbox.write(
        "main.tf",
        format!("terraform {{\n{required}\n}}\nresource \"random_pet\" \"a\" {{}}\n"),
    );
    real_tools::init(&sandbox, tool).exits(0);
    real_tools::run(&sandbox, &format!("{tool} apply -auto-approve")).exits(0);
    let wanted = sandbox.json(STATE);
    let away = format!("{tool} state replace-provider -auto-approve {source} gone/random");
    real_tools::run(&sandbox, &away).exits(0);
    real_tools::init(&sandbox, tool).exits(1).says("gone/random");
    let option = "--replace-provider gone/random=hashicorp/random";
    sandbox.run("audit .").says(option);

    apply(&sandbox, option);

    assert_eq!(sandbox.json(STATE)["resources"], wanted["resources"]);
    real_tools::init(&sandbox, tool).exits(0).never_says("gone/random");
    real_tools::run(&sandbox, &format!("{tool} plan -detailed-exitcode")).exits(0);
}

#[test]
#[ignore = "needs real providers"]
fn an_identity_that_the_provider_declines_to_upgrade_is_removed() {
    let instance = json!({"attributes": {}, "identity": {"name": ["a"], "namespace": "a"}});
    let sandbox = holding(&terraform_state("kubernetes_secret", json!([instance])));
    let options = "--provider kubernetes@3.1.0";
    run(&sandbox, &format!("plan . {options}")).exits(0).says("upstate apply --repair");

    run(&sandbox, &format!("apply . --auto-approve --repair {options}")).exits(0);

    assert_eq!(sandbox.json(STATE)["resources"][0]["instances"], json!([{"attributes": {}}]));
}
