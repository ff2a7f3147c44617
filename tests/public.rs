//! States that other projects wrote. They are not ours to ship, so `UPSTATE_PUBLIC_STATES` must
//! name a folder with `terraform/` and `pulumi/` in it.

use std::path::PathBuf;

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::{Value, json};
use upstate::cross_test::{redact, replay};
use upstate::{Options, Rollout};

use crate::support::*;

fn public(name: &str) -> PathBuf {
    PathBuf::from(
        std::env::var_os("UPSTATE_PUBLIC_STATES").expect("UPSTATE_PUBLIC_STATES is not set"),
    )
    .join(name)
}

const SOURCES: &str = "--provider-source flexibleengine=example/flexibleengine --provider-source vsphere=example/vsphere";

#[rstest]
#[ignore = "needs the public states"]
fn terraform_states_agree_with_their_facts(
    #[values("", "--provider aws@latest --provider random@latest --provider google@latest")]
    targets: &str,
) {
    let sandbox = Sandbox::with(public("terraform"));
    let facts = sandbox.json("facts.json");
    let audit = sandbox.run("audit . --format json").json();
    assert_eq!(items(&audit["states"]).len(), facts.as_object().unwrap().len());

    for state in items(&audit["states"]) {
        let name = state["location"].as_str().unwrap();
        let fact = &facts[name];
        assert_ne!(state["status"], "failed", "{state}");
        assert_eq!(
            [&state["format_version"], &state["written_by"]],
            [&fact["format_version"], &fact["written_by"]]
        );

        let args = format!("{name} {SOURCES} {targets} --format json");
        let applied = sandbox.run(&format!("apply {args} --auto-approve")).exits(0).state();

        let (changes, after) = (kinds(&applied["changes"]), sandbox.json(name));
        assert!(fact["format_version"] == 4 || changes.contains(&"format"), "{name}");
        assert_eq!(
            changes.contains(&"provider-address"),
            fact["legacy_addresses"] != json!([]),
            "{name}"
        );
        let instances = instances(&after);
        let managed = instances.keys().filter(|key| key.contains("\"managed\"")).count();
        assert_eq!(
            json!([managed, instances.len() - managed]),
            json!([fact["managed_instances"], fact["data_instances"]])
        );
        assert_eq!(
            (&after["version"], after["lineage"].as_str()),
            (&json!(4), fact["lineage"].as_str().or(Some("")))
        );
        assert_eq!(
            after["serial"],
            fact["serial"].as_u64().unwrap() + u64::from(!changes.is_empty())
        );
        assert_eq!(sandbox.run(&format!("plan {args}")).state()["changes"], json!([]), "{name}");
        let is_legacy = |it: &Value| {
            it["provider"]
                .as_str()
                .is_some_and(|it| !it.contains("provider[") || it.contains("/-/"))
        };
        assert!(!instances.values().any(is_legacy), "{name}");
    }
}

#[test]
#[ignore = "needs the public states"]
fn opentofus_round_trips_hold() {
    let sandbox = Sandbox::with(public("terraform/roundtrip"));
    let essence = |state: Value| {
        let keys = ["status", "schema_version", "attributes", "attributes_flat"];
        let instances =
            instances(&state).into_iter().map(|(key, it)| (key, json!(keys.map(|key| &it[key]))));
        (Value::from_iter(instances), state["outputs"].as_object().cloned().unwrap_or_default())
    };
    let inputs: Vec<_> =
        sandbox.files().into_keys().filter(|name| name.ends_with(".in.tfstate")).collect();
    assert_eq!(inputs.len(), 14);

    for name in inputs {
        sandbox.run(&format!("apply {name} --auto-approve")).exits(0);

        assert_eq!(
            essence(sandbox.json(&name)),
            essence(sandbox.json(&name.replace(".in.", ".out."))),
            "{name}"
        );
    }
}

#[rstest]
#[case("aws-apigateway", 3, "v3.95.0", "current", 0)]
#[case("aws-cloudtrail", 3, "v3.86.0", "behind", 3)]
#[case("aws-ec2-lb", 3, "v3.98.0", "current", 0)]
#[case("azure-dns", 3, "v3.268.0", "current", 0)]
#[case("checkpoint-v0", 0, "", "blocked", 0)]
#[case("checkpoint-v3-secrets", 3, "", "behind", 2)]
#[case("checkpoint-v4-unknown-feature", 4, "", "blocked", 0)]
#[case("cloudflare-page-rule", 3, "v3.162.0", "current", 0)]
#[case("cloudflare-record", 3, "v3.158.0", "current", 0)]
#[case("cloudflare-zone", 3, "v3.150.0", "current", 0)]
#[case("gcp-storage-bucket", 3, "v3.91.1", "current", 0)]
#[case("random-id", 3, "v3.111.1", "current", 0)]
#[case("random-string", 3, "v3.111.1", "current", 0)]
#[ignore = "needs the public states"]
fn pulumi_states_change_only_by_their_stamps(
    #[case] name: &str,
    #[case] format: u64,
    #[case] writer: &str,
    #[case] status: &str,
    #[case] stamps: usize,
) {
    let (sandbox, name) = (Sandbox::with(public("pulumi")), format!("{name}.json"));
    let before = sandbox.text(&name);
    let apply =
        |args| sandbox.run(&format!("apply {name} --auto-approve --format json {args}")).state();

    let state = apply("");
    assert_eq!(json!([state["format_version"], state["status"]]), json!([format, status]));
    assert_eq!(
        (state["written_by"].as_str().unwrap_or(""), sandbox.text(&name)),
        (writer, before.clone())
    );
    assert_eq!(kinds(&state["notes"]).contains(&"unsupported"), status == "blocked");

    assert_eq!(kinds(&apply("--enable *")["changes"]), vec!["stamp"; stamps]);
    let after = sandbox.text(&name);
    let (added, rest): (Vec<_>, Vec<_>) =
        after.split_inclusive('\n').partition(|line| line.contains(r#"version\":\"0\"}""#));
    assert_eq!((added.len(), rest.concat()), (stamps, before));
}

#[test]
#[ignore = "needs the public states"]
fn the_real_bug_is_held_by_the_flag_and_then_upgraded() {
    let sandbox = Sandbox::with(public("pulumi"));
    let line = "apply aws-cloudtrail.json --auto-approve --format json --upgrade-pulumi --provider aws@6.46.0";
    let mut expected = sandbox.json("aws-cloudtrail.json");

    assert_eq!(kinds(&sandbox.run(line).exits(0).state()["notes"]), ["held-by-flag"; 3]);
    assert_eq!(sandbox.json("aws-cloudtrail.json"), expected);
    assert_eq!(
        kinds(&sandbox.run(&format!("{line} --enable aws")).exits(0).state()["changes"]),
        ["schema"; 3]
    );

    let resources = expected["deployment"]["resources"].as_array_mut().unwrap().iter_mut();
    for trail in resources.filter(|it| it["type"] == "aws:cloudtrail/trail:Trail") {
        trail["id"] = trail["outputs"]["arn"].clone();
        trail["outputs"]["id"] = trail["id"].clone();
        trail["outputs"]["__meta"] = json!("{\"schema_version\":\"1\"}");
    }
    assert_eq!(sandbox.json("aws-cloudtrail.json"), expected);
}

#[rstest]
#[case("gcp-storage-bucket.json", "gcp", 4, &["__meta", "effectiveLabels"])]
#[case("aws-ec2-lb.json", "aws", 2, &["__meta", "cpuCoreCount", "cpuThreadsPerCore"])]
#[ignore = "needs the public states"]
fn an_upgrade_changes_only_what_its_steps_do(
    #[case] name: &str,
    #[case] provider: &str,
    #[case] to: u64,
    #[case] changed: &[&str],
) {
    let sandbox = Sandbox::with(public("pulumi"));
    let before = sandbox.json(name);

    let line = format!(
        "apply {name} --auto-approve --format json --upgrade-pulumi --provider {provider}@latest"
    );
    assert_eq!(sandbox.run(&line).exits(0).state()["changes"][0]["to"], to);

    let (after, mut differing) = (sandbox.json(name), std::collections::BTreeSet::new());
    for (old, new) in items(&before["deployment"]["resources"])
        .iter()
        .zip(items(&after["deployment"]["resources"]))
    {
        let keys = [old, new]
            .into_iter()
            .filter_map(|it| it["outputs"].as_object())
            .flat_map(|it| it.keys());
        differing.extend(keys.filter(|key| old["outputs"].get(key) != new["outputs"].get(key)));
    }
    assert_eq!(Vec::from_iter(differing), changed);
}

#[rstest]
#[ignore = "needs the public states"]
fn every_bridged_resource_is_checked(#[values(false, true)] has_targets: bool) {
    let providers = ["aws", "azure", "cloudflare", "gcp", "random"];
    let targets =
        providers.iter().filter(|_| has_targets).map(|it| format!("--provider {it}@latest "));
    let line = format!(
        "audit . --exclude *checkpoint-* --strict --format json {}",
        String::from_iter(targets)
    );

    let report = Sandbox::with(public("pulumi")).run(&line).exits(0).json();

    assert_eq!(items(&report["states"]).len(), 10);
    for state in items(&report["states"]) {
        assert!(state["coverage"]["checked"].as_u64() > Some(0), "{state}");
        assert_eq!(state["coverage"]["checked"], state["coverage"]["instances"], "{state}");
    }
}

#[rstest]
#[ignore = "needs the public states"]
fn the_built_in_steps_replay_on_real_stacks_and_on_their_redactions(
    #[values("aws-cloudtrail", "aws-ec2-lb", "gcp-storage-bucket")] name: &str,
) {
    let stack = std::fs::read(public(&format!("pulumi/{name}.json"))).unwrap();
    let options = Options::new().rollout(Rollout::default().enable("*"));

    for stack in [redact(&stack, &options, &[]).unwrap().into_bytes(), stack] {
        assert!(replay(&stack, &options).unwrap_or_else(|error| panic!("{error}")).upgraded > 0);
    }
}
