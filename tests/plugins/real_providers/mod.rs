//! Provider binaries from conda-forge. `scripts/test-providers` installs them, each in a folder
//! `NAME-VERSION` under `UPSTATE_PROVIDERS`, and runs these tests with no network.

mod advice;
mod differential;
mod identities;
mod pulumi;
mod releases;
mod repairs;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use pretty_assertions::assert_eq;
use rstest::rstest;
use rustix::process::{Signal, kill_process};
use serde_json::{Value, json};
use upstate::cross_test::{Comparison, Pair, RealProvider};
use upstate::{Registry, Request, Stored};

use super::*;

pub(crate) fn providers() -> PathBuf {
    std::env::var_os("UPSTATE_PROVIDERS").expect("run scripts/test-providers").into()
}

fn program(package: &str) -> PathBuf {
    let files = walkdir::WalkDir::new(providers().join(package)).into_iter().flatten();
    let mut files = files.filter(|it| it.file_type().is_file()).map(|it| it.into_path());
    let is_it = |path: &PathBuf| path.to_str().unwrap().contains("_amd64/terraform-provider-");
    files.find(is_it).unwrap_or_else(|| panic!("{package} is missing"))
}

/// All runs share one cache, since hashing aws takes seconds.
fn run(sandbox: &Sandbox, line: &str) -> Ran {
    let data = Path::new(env!("CARGO_TARGET_TMPDIR")).join("providers");
    let line = format!("{line} --plugin-dir {}", providers().display());
    sandbox
        .run_with(&line, &[("UPSTATE_DATA_DIR", data.to_str().unwrap()), ("UPSTATE_LOG", "trace")])
}

/// Applies to a state of one instance, and gives the run and the state.
fn upgrade(release: &str, kind: &str, instance: Value) -> (Ran, Value) {
    let sandbox = Sandbox::new();
    sandbox.write("a.tfstate", terraform_state(kind, json!([instance])).to_string());
    let line =
        format!("apply . --auto-approve --conform --diff --format json --provider {release}");
    (run(&sandbox, &line), sandbox.json("a.tfstate"))
}

fn passwords(count: usize) -> String {
    let password = |index| json!({"index_key": index, "attributes": {"id": "none", "length": 7, "result": "hunter2"}});
    terraform_state("random_password", (0..count).map(password).collect()).to_string()
}

/// Waits until the process at this place in `starts` is well into hashing [`passwords`].
fn once_busy(sandbox: &Sandbox, place: usize) -> Pid {
    eventually("a second of work", || {
        starts(sandbox).get(place).is_some_and(|pid| {
            let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
            stat.split(' ').nth(13).unwrap().parse::<u32>().unwrap() > 100
        })
    });
    starts(sandbox)[place]
}

#[test]
#[ignore = "needs real providers"]
fn every_recorded_state_gets_exactly_the_real_attributes() {
    let sandbox = Sandbox::with("testdata/fleet");

    run(&sandbox, "apply . --auto-approve --conform").exits(0).says("11 states: 9 upgraded");

    let managed = |state: &Value| -> Vec<(String, Value)> {
        let managed = instances(state).into_iter().filter(|(key, _)| key.contains("\"managed\""));
        let versioned = managed.map(|(key, mut instance)| {
            let attributes = &mut instance["attributes"];
            if attributes["bcrypt_hash"].is_string() {
                attributes["bcrypt_hash"] = hash_verifies(attributes).into();
            }
            // Only its configuration says that this resource has `count = 1`.
            let key = key.replace("\"single\",0", "\"single\",null");
            (key, json!([instance["schema_version"], instance["attributes"]]))
        });
        versioned.collect()
    };
    for (name, bytes) in files(Path::new("testdata/expected")) {
        let actual = sandbox.json(&name.replace(".tfstate", "/terraform.tfstate"));
        assert_eq!(managed(&actual), managed(&serde_json::from_slice(&bytes).unwrap()), "{name}");
    }
    run(&sandbox, "plan . --conform --detailed-exitcode").exits(0);
}

#[test]
#[ignore = "needs real providers"]
fn only_conform_drops_a_removed_attribute() {
    let sandbox = Sandbox::new();
    let stored = json!({"id": "AA", "b64": "hunter2", "byte_length": 1});
    sandbox.write(
        "a.tfstate",
        terraform_state("random_id", json!([{"attributes": stored}])).to_string(),
    );
    sandbox.write(".terraform.lock.hcl", lock_file("3.9.0"));
    run(&sandbox, "plan . --detailed-exitcode").exits(0);
    run(&sandbox, "audit . --conform --detailed-exitcode").exits(2);

    let report = run(&sandbox, "apply . --auto-approve --conform --format json").exits(0).state();

    assert_eq!(kinds(&report["changes"]), ["conform"]);
    assert_eq!(attributes(&sandbox.json("a.tfstate")).get("b64"), None);
}

#[rstest]
#[case("random@3.9.0", &["random_string 0"])]
#[case("google@7.33.0", &[])]
#[case::not_recorded("google@7.26.0", &[])]
#[case("aws@6.46.0", &[])]
#[ignore = "needs real providers"]
fn the_built_in_steps_hold_on_made_up_states(#[case] release: &str, #[case] unproven: &[&str]) {
    let ran = run(&Sandbox::new(), &format!("provider verify {release} --seed 7 --format json"));

    let report = ran.exits(0).json();

    let routes = items(&report["routes"]).iter().filter(|route| route["agreed"] == 0);
    let names =
        routes.map(|route| format!("{} {}", route["type"].as_str().unwrap(), route["from"]));
    assert_eq!(names.collect::<Vec<_>>(), unproven);
}

#[test]
#[ignore = "needs real providers"]
fn the_harness_catches_a_bare_version_bump() {
    let provider = RealProvider::start("random", program("random-3.9.0")).unwrap();
    let mut builder = Registry::builder();
    builder.provider("random").resource("random_string").gap(0, 1).step(1, |_| Ok(()));
    let (bump, input) =
        (builder.build().unwrap(), json!({"id": "a", "result": "a", "number": true}));

    let proofs = provider.verify(&bump, 1, 8).unwrap();

    assert!(proofs.len() == 1 && !proofs[0].mismatches.is_empty());
    let compare = |registry| provider.compare(registry, "random_string", 1, &input).unwrap();
    assert!(matches!(compare(&bump), Comparison::Differs(how) if how.contains("numeric")));
    assert_eq!(compare(Registry::built_in()), Comparison::Agrees);
    let pair: Pair = provider.record("random_string", 1, &input).unwrap().parse().unwrap();
    assert!(pair.check(&bump).is_err() && pair.check(Registry::built_in()).is_ok());
}

#[test]
#[ignore = "needs real providers"]
fn the_harness_catches_a_leftover_attribute() {
    let provider = RealProvider::start("random", program("random-3.9.0")).unwrap();
    let input = json!({"id": "a", "result": "a", "number": true, "draft": null});
    let mut builder = Registry::builder();
    builder.provider("random").resource("random_string").gap(0, 1).step(1, |state| {
        let request = Request::new("random", "random_string", Stored::At(1), 2);
        Registry::built_in().upgrade(request, state).unwrap();
        Ok(())
    });
    let keeps_it = builder.build().unwrap();

    let compare = |registry| provider.compare(registry, "random_string", 1, &input).unwrap();

    assert!(matches!(compare(&keeps_it), Comparison::Differs(how) if how.contains("leave draft")));
    assert_eq!(compare(Registry::built_in()), Comparison::Agrees);
}

#[test]
#[ignore = "needs real providers"]
fn record_writes_the_shipped_catalogue_and_pairs_that_hold() {
    let sandbox = Sandbox::new();
    let shipped = std::fs::read_to_string("upgraders/random/catalogue.json").unwrap();
    let releases = serde_json::from_str::<Value>(&shipped).unwrap()["releases"].take();
    let releases = items(&releases).iter().map(|it| format!("random@{} ", it.as_str().unwrap()));

    let line =
        format!("provider record {} --seed 1 --cases 8 --out .", String::from_iter(releases));
    run(&sandbox, &line).exits(0);

    assert_eq!(sandbox.text("random/catalogue.json"), shipped);
    let lines = sandbox.text("random/pairs/random_string.jsonl");
    let pairs = lines.lines().map(|line| line.parse::<Pair>().unwrap()).filter(Pair::is_model);
    assert_eq!(
        pairs.map(|pair| pair.check(Registry::built_in()).is_ok()).collect::<Vec<_>>(),
        [true; 8]
    );
}

#[test]
#[ignore = "needs real providers"]
fn protocol_6_gives_the_recorded_answers() {
    for line in read_lines("testdata/protocol-6.jsonl") {
        let instance = json!({"schema_version": line["from"], "attributes": line["input"]});

        let (ran, state) = upgrade("kubernetes@3.1.0", line["type"].as_str().unwrap(), instance);

        assert_eq!(ran.exits(0).state()["status"], "upgraded");
        assert_eq!(state["resources"][0]["instances"][0]["schema_version"], line["to"]);
        assert_eq!(attributes(&state), &line["output"]);
    }
}

#[test]
#[ignore = "needs real providers"]
fn the_host_guards_what_the_sdk_does_not() {
    let long: Value = "9007199254740993".parse().unwrap();
    let (ran, state) =
        upgrade("random@3.1.0", "random_integer", json!({"attributes": {"id": "1", "max": long}}));
    assert_eq!((ran.code, &attributes(&state)["max"]), (0, &long));
    assert_eq!(attributes(&state).get("seed"), Some(&Value::Null));

    let (ran, _) =
        upgrade("random@3.1.0", "random_pet", json!({"schema_version": 1, "attributes": {}}));
    assert_eq!(kinds(&ran.exits(1).state()["notes"]), ["newer-than-target"]);

    let (ran, _) = upgrade("random@3.1.0", "random_bytes", json!({"attributes": {}}));
    assert_eq!(kinds(&ran.exits(1).state()["notes"]), ["type-removed"]);

    let flow_log = json!({"id": "fl-1", "log_group_name": "x", "region": "us-east-1"});
    let (ran, state) = upgrade("aws@6.46.0", "aws_flow_log", json!({"attributes": flow_log}));
    assert_eq!(kinds(&ran.exits(0).state()["notes"]), ["needs-provider"]);
    assert_eq!(attributes(&state), &flow_log);
}

#[test]
#[ignore = "needs real providers"]
fn no_value_comes_back_in_a_diagnostic_or_a_log() {
    let key = json!({"id": "a", "algorithm": "RSA", "private_key_pem": "hunter2-not-a-key"});
    let (ran, _) = upgrade("tls@4.3.0", "tls_private_key", json!({"attributes": key}));
    ran.exits(1).says("unconfigured tls answered").never_says("hunter2");

    // The provider logs these attributes to its standard error.
    let flat = json!({"id": "vpc-1", "tags.%": "1", "tags.a": "hunter2"});
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.tfstate",
        terraform_state("aws_vpc", json!([{"attributes_flat": flat}])).to_string(),
    );
    run(&sandbox, "apply . --auto-approve --provider aws@6.46.0").exits(0).never_says("hunter2");
    assert_eq!(attributes(&sandbox.json("a.tfstate"))["assign_generated_ipv6_cidr_block"], false);
}

#[test]
#[ignore = "needs real providers"]
fn sensitivity_follows_what_the_provider_moves() {
    let mark = |name| json!([{"type": "get_attr", "value": name}]);
    let stored = json!({"id": "name", "identifier": "name", "resource_id": "db-hunter2"});
    let instance = json!({"schema_version": 1, "attributes": stored, "sensitive_attributes": [mark("resource_id")]});

    let (ran, state) = upgrade("aws@6.46.0", "aws_db_instance", instance);

    ran.exits(0).never_says("hunter2");
    let marks = &state["resources"][0]["instances"][0]["sensitive_attributes"];
    assert_eq!(marks, &json!([mark("resource_id"), mark("id")]));
}

#[test]
#[ignore = "needs real providers"]
fn a_panic_blocks_only_its_own_state() {
    let sandbox = Sandbox::new();
    let real = program("kubernetes-3.1.0");
    stand_in(
        &sandbox,
        "plugins/terraform-provider-kubernetes_v3.1.0",
        &format!("exec {}", real.display()),
    );
    let state = |attributes| {
        terraform_state("kubernetes_daemonset", json!([{"attributes": attributes}])).to_string()
    };
    for number in 0..12 {
        sandbox.write(&format!("{number}.tfstate"), state(json!({"id": "a/b", "spec": []})));
    }
    let apply = "--provider kubernetes@3.1.0 --plugin-dir plugins --jobs 8";
    sandbox.run(&format!("plan . {apply}")).exits(0).says("12 pending");
    assert_eq!(starts(&sandbox).len(), 1);
    sandbox.run(&format!("audit . {apply}")).exits(0).says("12 pending");
    assert_eq!(starts(&sandbox).len(), 1);

    sandbox.write("1.tfstate", state(json!({"id": "hunter2", "spec": [null]})));
    let ran = sandbox.run(&format!("apply . --auto-approve {apply}"));

    ran.exits(1).says("crashed: interface").says("1 blocked, 11 upgraded").never_says("hunter2");
    assert_no_stray_process(&sandbox);
}

#[rstest]
#[case::killed(Signal::KILL, "ended in the middle of a call")]
#[case::frozen(Signal::STOP, "gave no answer within 10 s")]
#[ignore = "needs real providers"]
fn a_provider_that_is_lost_mid_call_changes_nothing(#[case] signal: Signal, #[case] cause: &str) {
    let sandbox = Sandbox::new();
    stand_in(&sandbox, BARE, &format!("exec {}", program("random-3.9.0").display()));
    sandbox.write("a.tfstate", passwords(2000));
    let line = "apply . --auto-approve --provider random@3.9.0 --plugin-dir plugins";
    let mut command = sandbox.command(&format!("{line} --plugin-timeout 10s"));
    let upstate = command.stdout(Stdio::piped()).spawn().unwrap();

    kill_process(once_busy(&sandbox, 0), signal).unwrap();

    let output = upstate.wait_with_output().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.code() == Some(1) && report.contains(cause), "{report}");
    assert_eq!(sandbox.text("a.tfstate"), passwords(2000));
    assert_no_stray_process(&sandbox);
}

/// random 3.5.1 knows no type until it has been asked for its schema.
#[test]
#[ignore = "needs real providers"]
fn a_restarted_provider_is_asked_for_its_schema_again() {
    let sandbox = Sandbox::new();
    let (real, starts) = (program("random-3.5.1"), sandbox.path("starts"));
    let feigns_a_panic =
        format!("{} & echo $! >>{}; wait; echo 'panic: x' >&2", real.display(), starts.display());
    stand_in(&sandbox, "plugins/terraform-provider-random_v3.5.1", &feigns_a_panic);
    sandbox.write("a.tfstate", passwords(60));
    let mut command = sandbox.command("plan . --provider random@3.5.1 --plugin-dir plugins");
    let upstate = command.stdout(Stdio::piped()).spawn().unwrap();

    kill_process(once_busy(&sandbox, 1), Signal::KILL).unwrap();

    let report = String::from_utf8(upstate.wait_with_output().unwrap().stdout).unwrap();
    assert!(report.contains("1 state: 1 pending. Checked 60 of 60"), "{report}");
    assert_eq!(super::starts(&sandbox).len(), 4);
}

#[test]
#[ignore = "needs real providers"]
fn a_protocol_4_build_is_refused() {
    let (ran, state) = upgrade("random@1.1.0", "random_id", json!({"attributes": {"id": "AA"}}));

    ran.exits(1).says("speaks plugin protocol 4");
    assert_eq!(state["serial"], 1);
}

#[test]
#[ignore = "needs real providers"]
fn a_packed_mirror_has_the_hash_that_opentofu_recorded() {
    let sandbox = Sandbox::with("testdata/fleet/tf012-random");
    let name = "mirror/registry.terraform.io/hashicorp/random/terraform-provider-random_3.9.0_linux_amd64.zip";
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let plain =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (file, bytes) in files(program("random-3.9.0").parent().unwrap()) {
        archive.start_file(file, plain).unwrap();
        archive.write_all(&bytes).unwrap();
    }
    sandbox.write(name, archive.finish().unwrap().into_inner());

    sandbox
        .run("plan . --conform --plugin-dir mirror")
        .exits(0)
        .says("conform")
        .never_says("needs");
}
