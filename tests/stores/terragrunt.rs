//! Terragrunt's units on moto.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use pretty_assertions::assert_eq;
use serde_json::Value;

use super::opentofu::{plugins_with_random, string_module};
use super::servers::*;
use super::wire::{Message, serve};
use crate::support::*;
use crate::terragrunt::{recorded, terragrunt};

fn aws_at(port: u16) -> [(&'static str, String); 5] {
    [
        ("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{port}")),
        ("AWS_ACCESS_KEY_ID", "test".to_owned()),
        ("AWS_SECRET_ACCESS_KEY", "test".to_owned()),
        ("AWS_REGION", "us-east-1".to_owned()),
        ("AWS_EC2_METADATA_DISABLED", "true".to_owned()),
    ]
}

fn with_aws_at(port: u16, sandbox: Sandbox) -> Sandbox {
    aws_at(port).into_iter().fold(sandbox, |sandbox, (name, value)| sandbox.exporting(name, value))
}

const ROOT: &str = r#"
locals {
  stage = yamldecode(file(find_in_parent_folders("stage.yaml")))
}
remote_state {
  backend  = "s3"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config = {
    bucket         = "NAME"
    key            = "${local.stage.prefix}/${path_relative_to_include()}/terraform.tfstate"
    region         = "us-east-1"
    dynamodb_table = "NAME"
    use_path_style = true
    s3_bucket_tags = { made_by = "terragrunt" }
  }
}
"#;
const UNIT: &str = r#"
include "root" {
  path = find_in_parent_folders("root.hcl")
}
terraform {
  source = "../../../module"
}
"#;

#[test]
#[ignore = "needs the emulators"]
fn twenty_units_are_upgraded_with_no_init_and_then_plan_no_change() {
    let (store, sandbox) = (Store::new(Kind::DynamoDb), with_aws_at(MOTO, Sandbox::new()));
    let units: Vec<_> = (0..20).map(|number| (["dev", "prod"][number % 2], number)).collect();
    sandbox.write("live/root.hcl", ROOT.replace("NAME", &store.name));
    for (stage, number) in &units {
        sandbox.write(&format!("live/{stage}/stage.yaml"), format!("prefix: of-{stage}\n"));
        sandbox.write(&format!("live/{stage}/{number}/terragrunt.hcl"), UNIT);
    }
    let run_all = |release: &str, line: &str| {
        let plugins = plugins_with_random(release);
        // One at a time, since moto's tables fail now and then under two writers.
        let mut command =
            terragrunt(&sandbox, "live", &format!("run --all --parallelism 1 -- {line}"));
        command.env("TF_CLI_ARGS_init", format!("-upgrade -plugin-dir={}", plugins.display()));
        command.envs(aws_at(MOTO));
        Ran::of(command, "").exits(0)
    };
    let instances = || {
        let state =
            |(stage, number)| store.get(&format!("of-{stage}/{stage}/{number}/terraform.tfstate"));
        let states = units.iter().map(|unit| state(*unit).parse::<Value>().unwrap());
        states.map(|mut it| it["resources"][0]["instances"][0].take()).collect::<Vec<_>>()
    };
    sandbox.write("module/main.tf", string_module("3.1.0"));
    run_all("3.1.0", "apply -auto-approve");
    let old = instances();
    // A fresh clone after the module has moved on: it has no cache, and no lock file yet.
    sandbox.write("module/main.tf", string_module("3.9.0"));
    for (stage, number) in &units {
        let unit = sandbox.path(&format!("live/{stage}/{number}"));
        std::fs::remove_dir_all(unit.join(".terragrunt-cache")).unwrap();
        std::fs::remove_file(unit.join(".terraform.lock.hcl")).unwrap();
    }

    sandbox.run("apply --workdirs . --auto-approve").exits(0).says("20 states: 20 upgraded.");

    for (old, new) in old.iter().zip(instances()) {
        assert_eq!([&old["schema_version"], &new["schema_version"]], [1, 2]);
        assert_eq!(old["attributes"]["result"], new["attributes"]["result"]);
    }
    assert_eq!(
        run_all("3.9.0", "plan -detailed-exitcode").stdout.matches("No changes.").count(),
        20
    );
    sandbox.run(ROLLBACK).exits(0).says("20 restored");
    assert_eq!(instances(), old);
}

#[test]
#[ignore = "needs the emulators"]
fn the_account_costs_one_call_which_backend_list_does_not_make() {
    let bodies = Arc::new(Mutex::new(String::new()));
    let seen = Arc::clone(&bodies);
    let port = serve(move |request| {
        *seen.lock().unwrap() += &request.text();
        Some(request.send(MOTO))
    });
    let calls = |word: &str| bodies.lock().unwrap().matches(word).count();
    let sandbox = with_aws_at(port, recorded::repository("aws-account"));
    let mut wharf = Store::new(Kind::S3);
    wharf.name = "wharf-123456789012".to_owned();
    wharf.call(Message::new(format!("PUT /{}", wharf.name))).ok();
    let expected = recorded::locations(&sandbox, "expected.json");
    expected.values().for_each(|it| wharf.put(it.splitn(4, '/').last().unwrap(), old_string()));

    sandbox.run("backend list").exits(1).says("get_aws_account_id()").says("Located 0 of 3");
    assert_eq!(calls("Action="), 0);

    let report = sandbox.run("audit --workdirs . --format json").json();

    let locations =
        items(&report["states"]).iter().map(|it| it["location"].as_str().unwrap().to_owned());
    assert_eq!(locations.collect::<BTreeSet<_>>(), expected.into_values().collect(), "{report:#}");
    // The other two are for one unit's `iam_role`, and for another's `assume_role`.
    assert_eq!(["GetCallerIdentity", "role%2Fdeploy", "role%2Fstates"].map(calls), [1, 1, 1]);
}
