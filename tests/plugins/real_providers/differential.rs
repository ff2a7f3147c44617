//! Pairs of a state and a provider release, up and down, on which real Terraform decides.

use std::collections::HashSet;
use std::fs;

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::{Value, json};

use super::{program, run};
use crate::real_tools::command;
use crate::support::*;

const STATE: &str = "terraform.tfstate";

/// A working directory that uses one release of one provider, and declares no resource.
struct Directory {
    sandbox: Sandbox,
    /// As `--provider` takes it.
    release: String,
}

impl Directory {
    /// An override saves `init`, and hashing the binary for every command.
    fn new(name: &str, release: &str) -> Self {
        let sandbox = Sandbox::new();
        let binary = program(&format!("{name}-{release}"));
        let folder = binary.parent().unwrap();
        let overrides = format!("dev_overrides {{\n \"hashicorp/{name}\" = {folder:?}\n }}");
        sandbox.write("rc", format!("provider_installation {{\n {overrides}\n}}\n"));
        sandbox.write("main.tf.json", json!({"provider": {name: settings(name)}}).to_string());
        Self { sandbox, release: format!("{name}@{release}") }
    }

    fn terraform(&self, line: &str) -> Ran {
        let mut terraform = command(&self.sandbox, &format!("terraform {line}"));
        terraform.env("TF_CLI_CONFIG_FILE", self.sandbox.path("rc"));
        Ran::of(terraform, "")
    }

    /// Compares upstate with Terraform, with the binary and without it.
    fn judge(&self, label: &str, state: &Value) -> Judged {
        let place = format!("{label} on {}", self.release);
        self.sandbox.write(STATE, state.to_string());
        let plan = self.terraform("plan -refresh=false");
        let is_accepted = plan.code == 0;
        if is_accepted {
            // Terraform drops in silence what it cannot make sense of.
            let managed = instances(state).into_keys().filter(|key| key.contains("\"managed\""));
            plan.says(&format!("{} to destroy", managed.count()));
        } else {
            let is_the_states = |cause: &&str| plan.stderr.contains(cause);
            assert!(REFUSALS.iter().any(is_the_states), "{place}: {}", plan.stderr);
        }

        let mut shown = HashSet::new();
        for has_binary in [true, false] {
            self.sandbox.write(STATE, state.to_string());
            let line = format!("apply . --auto-approve --provider {} --format json", self.release);
            let ran = if has_binary { run(&self.sandbox, &line) } else { self.sandbox.run(&line) };
            let report = ran.state();
            let agrees = match report["status"].as_str().unwrap() {
                "current" => is_accepted,
                "blocked" | "failed" => !is_accepted,
                // What it writes, the release must open.
                "upgraded" => is_accepted || self.terraform("plan -refresh=false").code == 0,
                _ => true,
            };
            let may_not_know = !has_binary && kinds(&report["notes"]).contains(&"unchecked");
            assert!(agrees || may_not_know, "{place}, accepted: {is_accepted}: {report:#}");

            let raised = only_raised(self.sandbox.json(STATE), &report);
            if !items(&raised["resources"]).is_empty() && shown.insert(raised.to_string()) {
                self.sandbox.write(STATE, raised.to_string());
                let ran = self.terraform("show -json");
                assert_eq!(ran.code, 0, "{place}, binary: {has_binary}: {}", ran.stderr);
            }
        }
        Judged { refused: usize::from(!is_accepted), raised: usize::from(!shown.is_empty()) }
    }
}

/// How Terraform refuses a state, as opposed to this test's own set-up.
const REFUSALS: [&str; 7] = [
    "managed by newer provider version",
    "failed to decode identity",
    "no schema available",
    "does not support resource type",
    "Unable to Upgrade Resource State",
    "Value Conversion Error",
    "Failed to load plugin schemas",
];

/// Numbers of pairs.
#[derive(Debug, Default, PartialEq)]
struct Judged {
    refused: usize,
    raised: usize,
}

/// Made up, and enough for the provider to contact nothing.
fn settings(provider: &str) -> Value {
    match provider {
        "aws" => json!({
            "region": "us-east-1", "access_key": "test", "secret_key": "test",
            "skip_credentials_validation": true, "skip_requesting_account_id": true,
            "skip_metadata_api_check": true,
        }),
        "google" => {
            json!({"project": "example", "access_token": "test", "universe_domain": "localhost"})
        }
        "kubernetes" => json!({"host": "http://127.0.0.1:1"}),
        _ => json!({}),
    }
}

/// The state without the resources that the report has no change for.
fn only_raised(mut state: Value, report: &Value) -> Value {
    let addresses: Vec<_> = items(&report["changes"]).iter().map(|it| &it["address"]).collect();
    state["resources"].as_array_mut().unwrap().retain(|resource| {
        let [kind, name] = ["type", "name"].map(|key| resource[key].as_str().unwrap());
        let is_its = |address: &str| address.split('[').next() == Some(&format!("{kind}.{name}"));
        addresses.iter().any(|address| address.as_str().is_some_and(is_its))
    });
    state
}

fn judge_all(name: &str, releases: &[&str], states: &[(String, Value)]) -> Judged {
    let mut total = Judged::default();
    for release in releases {
        let directory = Directory::new(name, release);
        for (label, state) in states {
            let Judged { refused, raised } = directory.judge(label, state);
            total = Judged { refused: total.refused + refused, raised: total.raised + raised };
        }
    }
    total
}

/// What Terraform stores for `resources` with one release.
fn written_by(name: &str, release: &str, resources: &Value) -> (String, Value) {
    let directory = Directory::new(name, release);
    directory.sandbox.write("resources.tf.json", json!({"resource": resources}).to_string());
    directory.terraform("apply -auto-approve").exits(0);
    (format!("the state of {release}"), directory.sandbox.json(STATE))
}

fn recorded(path: &str) -> (String, Value) {
    let file = if path.ends_with(".tfstate") { path.to_owned() } else { format!("{path}/{STATE}") };
    let text = fs::read_to_string(format!("testdata/{file}")).unwrap();
    let text = text.replace("registry.opentofu.org", "registry.terraform.io");
    let mut state: Value = serde_json::from_str(&text).unwrap();
    // An output may refer to a resource that `only_raised` drops.
    state["outputs"] = json!({});
    (path.to_owned(), state)
}

/// 35 pairs.
#[test]
#[ignore = "needs real providers"]
fn random() {
    let releases = ["3.1.0", "3.4.1", "3.4.3", "3.5.1", "3.9.0"];
    let old = json!({"random_id": {"a": {"byte_length": 2}}, "random_pet": {"a": {}}});
    let versioned =
        json!({"random_password": {"a": {"length": 8}}, "random_string": {"a": {"length": 8}}});
    let mut states = Vec::from(releases.map(|release| written_by("random", release, &versioned)));
    states.push(written_by("random", "3.1.0", &old));
    states.push(written_by("random", "3.9.0", &json!({"random_bytes": {"a": {"length": 2}}})));

    assert_eq!(judge_all("random", &releases, &states), Judged { refused: 11, raised: 7 });
}

/// 9 pairs.
#[test]
#[ignore = "needs real providers"]
fn tls() {
    let releases = ["3.1.0", "4.0.4", "4.3.0"];
    let key = json!({"tls_private_key": {"a": {"algorithm": "ECDSA"}}});
    let states = releases.map(|release| written_by("tls", release, &key));

    assert_eq!(judge_all("tls", &releases, &states), Judged { refused: 2, raised: 2 });
}

/// 8 pairs. Terraform cannot load 2.37.0 at all.
#[test]
#[ignore = "needs real providers"]
fn kubernetes() {
    let states = ["before", "after"]
        .map(|name| recorded(&format!("identities/downgrade-kubernetes/{name}.tfstate")));

    let judged = judge_all("kubernetes", &["2.36.0", "2.37.0", "2.38.0", "3.1.0"], &states);

    assert_eq!(judged, Judged { refused: 3, raised: 0 });
}

/// 4 pairs.
#[test]
#[ignore = "needs real providers"]
fn google() {
    let states = [0, 1].map(|version| {
        let topic = json!({
            "attributes": {"id": "projects/example/topics/a", "name": "a", "project": "example"},
            "identity_schema_version": version, "identity": {"name": "a", "project": "example"},
        });
        (format!("identity {version}"), terraform_state("google_pubsub_topic", json!([topic])))
    });

    let judged = judge_all("google", &["7.26.0", "7.33.0"], &states);

    assert_eq!(judged, Judged { refused: 1, raised: 1 });
}

/// 15 pairs.
#[rstest]
#[case("5.100.0", "identities/upgrade-aws/before.tfstate", 0, 0)]
#[case("6.10.0", "identities/upgrade-aws/before.tfstate", 0, 0)]
#[case("6.46.0", "identities/upgrade-aws/before.tfstate", 0, 1)]
#[case("5.100.0", "identities/downgrade-aws/before.tfstate", 1, 0)]
#[case("6.46.0", "identities/downgrade-aws/before.tfstate", 0, 0)]
#[case("6.10.0", "identities/decode-aws/before.tfstate", 1, 0)]
#[case("5.100.0", "fleet/tf15-aws", 0, 1)]
#[case("6.10.0", "fleet/tf15-aws", 0, 1)]
#[case("6.46.0", "fleet/tf15-aws", 0, 1)]
#[case("5.100.0", "cases/dead-end-advice", 0, 1)]
#[case("6.46.0", "cases/dead-end-advice", 1, 0)]
#[case("6.46.0", "cases/step-keeps-removed-attribute", 0, 1)]
#[case("6.46.0", "cases/type-gone-is-current", 1, 0)]
#[case("6.46.0", "cases/type-removed-stranded", 1, 0)]
#[case("5.70.0", "cases/newer-between-releases", 1, 0)]
#[ignore = "needs real providers"]
fn aws(#[case] release: &str, #[case] state: &str, #[case] refused: usize, #[case] raised: usize) {
    assert_eq!(judge_all("aws", &[release], &[recorded(state)]), Judged { refused, raised });
}
