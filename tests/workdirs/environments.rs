//! Several environments of one directory, and what stands in for a lock file.

use pretty_assertions::assert_eq;
use rstest::rstest;

use super::*;
use crate::real_tools;
use crate::stores::servers::{Kind, Store};

const PATTERN: &str = "-backend-config=envs/*.tfbackend";
const STAGES: [&str; 2] = ["dev", "prod"];

/// A partial block, and a file and a pending state for each stage.
fn staged() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("app/main.tf", backend("local", ""));
    sandbox.write("app/.terraform.lock.hcl", lock_file("3.9.0"));
    for stage in STAGES {
        sandbox.write(
            &format!("app/envs/{stage}.tfbackend"),
            format!("path = \"../{stage}.tfstate\"\n"),
        );
        sandbox.write(
            &format!("{stage}.tfstate"),
            old_string().replace("\"l\"", &format!("{stage:?}")),
        );
    }
    sandbox
}

fn environments(ran: Ran) -> Vec<String> {
    let entry =
        |root: &Value| format!("{} {}", root["environment"], root["location"]).replace('"', "");
    items(&ran.json()["roots"]).iter().map(entry).collect()
}

#[test]
fn a_pattern_gives_a_state_for_each_match() {
    let sandbox = staged();
    let before = sandbox.files();

    sandbox
        .run(&format!("apply --workdirs . {PATTERN} --auto-approve"))
        .exits(0)
        .says("2 upgraded");
    assert_eq!(sandbox.upgraded(), ["dev.tfstate", "prod.tfstate"]);

    sandbox.run("rollback --auto-approve").exits(0);
    assert!(sandbox.files() == before);
}

#[test]
fn two_patterns_are_paired_by_what_the_star_matched() {
    let sandbox = Sandbox::new();
    sandbox.write("main.tf", backend("s3", "key = var.key") + "variable \"key\" {}\n");
    for stage in STAGES {
        sandbox.write(&format!("envs/{stage}/backend.hcl"), format!("bucket = \"of-{stage}\"\n"));
        sandbox.write(&format!("{stage}.tfvars"), format!("key = \"{stage}-key\"\n"));
    }
    sandbox.write("envs/lone/backend.hcl", "bucket = \"of-lone\"\n");

    let ran = sandbox
        .run("backend list -backend-config=envs/*/backend.hcl -var-file=*.tfvars --format json");

    assert_eq!(
        environments(ran.exits(1).says("*.tfvars matches no file for lone")),
        ["dev s3://of-dev/dev-key", "lone null", "prod s3://of-prod/prod-key"]
    );
}

#[test]
fn a_pattern_that_matches_nothing_anywhere_is_a_failure() {
    let ran = staged().run("plan --workdirs . -backend-config=env/*.tfbackend");

    ran.exits(1).says("env/*.tfbackend matches no file");
}

#[test]
fn a_fleet_file_has_patterns_for_each_repository() {
    let sandbox = staged();
    let target = "[[target]]\nrepository = \"../app\"\nbackend_config = [\"envs/*.tfbackend\"]\n";
    sandbox.write("ops/fleet.toml", format!("version = 1\n{target}"));

    sandbox
        .run("check --config-only --fleet ops/fleet.toml --provider random@3.9.0")
        .exits(0)
        .says("1 is ready");
    sandbox
        .run("apply --fleet ops/fleet.toml --auto-approve")
        .exits(0)
        .says("2 states: 2 upgraded");
}

#[test]
#[ignore = "needs real tools"]
fn with_real_tools_the_record_of_one_environment_neither_hides_nor_blocks_the_others() {
    let sandbox = staged();
    let plugins = real_tools::tools().join("plugins");
    let init = format!("init -backend-config=envs/dev.tfbackend -plugin-dir={}", plugins.display());
    real_tools::run(&sandbox, &format!("terraform -chdir=app {init}")).exits(0);

    sandbox.run("plan --workdirs . --strict").exits(1).says("other environments").says(PATTERN);
    sandbox
        .run("plan --workdirs . -backend-config=envs/prod.tfbackend")
        .exits(0)
        .never_says("refuse");
    sandbox
        .run(&format!("apply --workdirs . {PATTERN} --auto-approve"))
        .exits(0)
        .says("2 upgraded");
}

#[test]
fn a_url_takes_its_settings_from_a_file() {
    let store = Store::new(Kind::Http);
    let (sandbox, url) = (Sandbox::new(), format!("http://127.0.0.1:{}/app", store.port));
    store.put("app", old_string());
    let settings = format!(
        "username = \"me\"\npassword = \"hunter2-http\"\nlock_address = {url:?}\nunlock_address = {url:?}\n"
    );
    sandbox.write("own.tfbackend", &settings);
    sandbox.write("other.tfbackend", format!("{settings}address = \"{url}-other\"\n"));
    let apply = format!("apply {url} --provider random@3.9.0 --auto-approve -backend-config");

    sandbox.run(&format!("{apply}=other.tfbackend")).exits(1).says("is not that of a URL target");
    sandbox
        .run(&format!("{apply}=own.tfbackend"))
        .exits(0)
        .says("1 upgraded")
        .never_says("hunter2");
    sandbox.run("rollback --auto-approve -backend-config=own.tfbackend").exits(0);

    assert_eq!(store.get("app"), old_string());
}

#[rstest]
#[case("3.9.0", None, "pending")]
#[case("= 3.9.0", None, "pending")]
#[case("3.1.0", None, "current")]
#[case("~> 3.9.0", None, "behind")]
#[case("3.9.0", Some("3.1.0"), "current")]
fn with_no_lock_file_an_exact_requirement_is_the_target(
    #[case] requirement: &str,
    #[case] pinned: Option<&str>,
    #[case] status: &str,
) {
    let sandbox = Sandbox::new();
    let random = format!("random = {{ source = \"hashicorp/random\", version = {requirement:?} }}");
    sandbox.write("main.tf", format!("terraform {{\nrequired_providers {{\n{random}\n}}\n}}\n"));
    sandbox.write("terraform.tfstate", old_string());
    pinned.inspect(|release| sandbox.write(".terraform.lock.hcl", lock_file(release)));

    assert_eq!(sandbox.run("plan --workdirs . --format json").exits(0).state()["status"], status);
}
