//! The fleet file, and the journals that find its states again.

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::json;

use super::servers::*;
use super::suite::pending;
use crate::support::*;

#[test]
fn each_target_has_its_own_releases() {
    let sandbox = Sandbox::new();
    for name in ["shared", "own", "pinned"] {
        sandbox.write(&format!("ops/states/{name}.tfstate"), old_string());
    }
    sandbox.write("ops/module/.terraform.lock.hcl", lock_file("3.9.0"));
    sandbox.write(
        "ops/fleet.toml",
        r#"
        version = 1
        [[target]]
        location = "file://states"
        [[target]]
        location = "states/own.tfstate"
        workdir = "module"
        providers = { Random = "3.1.0" }
        [[target]]
        backend = "local"
        settings.path = "states/pinned.tfstate"
        workdir = "module"
    "#,
    );
    let statuses = |options: &str| {
        let report =
            sandbox.run(&format!("plan --fleet ops/fleet.toml --format json {options}")).json();
        json!(items(&report["states"]).iter().map(|it| &it["status"]).collect::<Vec<_>>())
    };

    assert_eq!(statuses(""), json!(["current", "pending", "behind"]));
    assert_eq!(statuses("--provider random@3.9.0"), json!(["pending", "pending", "pending"]));
}

#[test]
fn two_releases_for_one_state_are_no_guess() {
    let sandbox = fleet(
        "[[target]]\nlocation = 's'\n[[target]]\nlocation = './s'\nproviders.random = '3.1.0'",
    );
    sandbox.write("s", old_string());

    sandbox.run(APPLY).exits(1).says("different provider releases").says("1 state:");
}

#[test]
fn a_secret_comes_from_the_variable_that_is_named() {
    let (store, name, _) = pending(Kind::Http);
    let mut settings = store.settings();
    settings.as_object_mut().unwrap().remove("password");
    let sandbox = fleet(&format!(
        "{}from_env.password = 'OPS_KEY'\n[[target]]\nlocation = 's'",
        store.target(None, &settings)
    ));
    sandbox.write("s", new_string());
    let variables = [("OPS_KEY", "hunter2-http")];

    sandbox.run(APPLY).exits(1).says("OPS_KEY is not set").says("1 failed, 1 current");
    sandbox.run_with(APPLY, &variables).exits(0);
    sandbox.run_with(ROLLBACK, &variables).exits(0);

    assert_eq!(store.get(&name), old_string());
}

#[test]
fn a_target_may_say_that_it_has_no_lock() {
    let (store, name, _) = pending(Kind::Http);
    let mut settings = store.settings();
    settings.as_object_mut().unwrap().retain(|name, _| !name.contains("lock"));
    let target = store.target(None, &settings);

    fleet(&target).run(APPLY).exits(1).says("nothing says how it is locked");
    let sandbox = fleet(&format!("{target}lock = false"));
    sandbox.run(APPLY).exits(0);
    sandbox.run(ROLLBACK).exits(0).says("1 restored");

    assert_eq!(store.get(&name), old_string());
}

#[rstest]
#[case::no_version("[[target]]", "line 1: missing field `version`")]
#[case::later_version("version = 2\nnew = 1", "use a newer upstate")]
#[case::no_target("version = 1", "lists no target")]
#[case::misspelt("version = 1\n[[target]]\nlocaton = 'a'", "line 3: unknown field `locaton`")]
#[case::neither("version = 1\n[[target]]", "line 2: a target needs either")]
#[case::backend("version = 1\n[[target]]\nbackend = 'consul'", "pass --via-tool")]
#[case::setting(
    "version = 1\n[[target]]\nbackend = 's3'\nsettings.dynamodb_tabel = 'hunter2'",
    "no setting dynamodb_tabel"
)]
#[case::type_of_settings("version = 1\n[[target]]\nsettings = 'hunter2'", "line 3: invalid type")]
#[case::syntax("version = 1\n[[target]]\nsettings.token = hunter2", "line 3:")]
#[case::value_for_variable(
    "version = 1\n[[target]]\nbackend = 's3'\nfrom_env.token = 'hunter2'",
    "is not set"
)]
#[case::release("version = 1\nproviders.aws = '6'\n[[target]]", "line 2: write a provider's name")]
#[case::workdir("version = 1\n[[target]]\nlocation = 'a'\nworkdir = 'b'", "workdir is no folder")]
#[case::lacking("version = 1\n[[target]]\nbackend = 'gcs'", "needs bucket")]
fn a_fault_is_named_with_its_place(#[case] text: &str, #[case] message: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("fleet.toml", text);

    sandbox.run(PLAN).exits(1).says("fleet.toml").says(message).never_says("hunter2");
}

/// With its variables unset, each target fails before anything is sent.
#[test]
fn the_example_is_a_fleet_file() {
    let sandbox = Sandbox::new();
    let example = std::fs::read_to_string("examples/fleet.toml").unwrap();
    let blocked = example.replace("[[target]]\n", "[[target]]\nfrom_env.AAA = 'UNSET'\n");
    let blocked = blocked.replace("from_env.AAA = 'UNSET'\nrepository", "repository");
    sandbox.write("fleet.toml", format!("\u{FEFF}{}", blocked.replace('\n', "\r\n")));

    let report = sandbox.run(&format!("{PLAN} --format json")).exits(1).json();

    assert_eq!(items(&report["states"]).len(), example.matches("[[target]]").count());
    let (repository, stores) = items(&report["states"]).split_last().unwrap();
    assert!(stores.iter().all(|it| it["notes"].to_string().contains("UNSET is not set")));
    assert!(repository["notes"].to_string().contains("envs/*.tfbackend matches no file"));
}

/// Spelt out here, so that a change to the format cannot pass unnoticed.
#[test]
fn a_version_2_journal_stays_readable() {
    let (store, name, sandbox) = pending(Kind::Http);
    store.put(&name, "new");
    let old = "cba06b5736faf67e54b07b561eae94395e774c517a7d910a54369e1263ccfbd4";
    let new = "11507a0e2f5e69d5dfa40a62a1bd7b6ee57e6bcd85c67c9b8431b36fff21c437";
    let address = format!("http://127.0.0.1:{}/app", store.port);
    let identity = hex::encode(<sha2::Sha256 as sha2::Digest>::digest(format!("{address}\0")));
    let entry = json!({"location": address, "before": old, "after": new, "remote": {
        "state": {
            "backend": "http", "name": "", "identity": identity, "settings": {"address": address},
            "withheld": ["username", "password"], "is_block": true, "folder": sandbox.path(""),
        },
        "origin": {"workdir": sandbox.path("")}, "skips_lock": false, "sealed": null,
    }});
    let block = json!({"address": address, "username": "me", "password": "hunter2-http"});
    sandbox.write(
        ".terraform/terraform.tfstate",
        json!({"version": 3, "backend": {"type": "http", "config": block}}).to_string(),
    );
    let run = "../data/runs/20261225T120000.000000Z-1";
    sandbox.write(&format!("{run}/journal.jsonl"), format!("{{\"journal_version\":2}}\n{entry}\n"));
    sandbox.write(&format!("{run}/{old}.backup"), "old");

    sandbox.run(ROLLBACK).exits(0);

    assert_eq!(store.get(&name), "old");
}
