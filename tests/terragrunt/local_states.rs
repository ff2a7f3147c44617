//! States beside a unit and in its cache.

use pretty_assertions::assert_eq;
use rstest::rstest;

use super::*;

const APPLY: &str = "apply --workdirs . --auto-approve";
const BESIDE: &str = "unit/terraform.tfstate";

fn at_serial(serial: u64) -> String {
    old_string().replace("\"serial\": 1", &format!("\"serial\": {serial}"))
}

/// A unit with no backend, and the path of its state in the cache.
fn unit() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    sandbox.write("unit/terragrunt.hcl", "terraform {\n  source = \"../module\"\n}\n");
    sandbox.write("unit/.terraform.lock.hcl", lock_file("3.9.0"));
    sandbox.write("module/main.tf", "");
    let cached = listed(&sandbox, &[])["unit"]["location"].as_str().unwrap().to_owned();
    assert!(cached.contains(".terragrunt-cache"));
    (sandbox, cached)
}

#[test]
fn a_state_in_the_cache_is_upgraded() {
    let (sandbox, cached) = unit();
    sandbox.write(&cached, old_string());

    sandbox.run(APPLY).exits(0).says("1 state: 1 upgraded");
}

#[rstest]
fn a_stale_state_beside_the_unit_stops_every_write(
    #[values(APPLY, "apply unit/terraform.tfstate --auto-approve")] line: &str,
) {
    let (sandbox, cached) = unit();
    sandbox.write(&cached, at_serial(51));
    sandbox.write(BESIDE, at_serial(50));
    let before = sandbox.files();

    sandbox.run(line).exits(1).says("Terragrunt would copy");

    assert!(sandbox.files() == before);
}

#[rstest]
fn a_state_beside_the_unit_that_loses_nothing_is_upgraded(#[values(49, 50)] serial: u64) {
    let (sandbox, cached) = unit();
    sandbox.write(&cached, at_serial(serial));
    sandbox.write(BESIDE, at_serial(50));

    sandbox.run(APPLY).exits(0).says("1 state: 1 upgraded");

    assert_eq!(sandbox.json(BESIDE)["serial"], 51);
}

#[test]
#[ignore = "needs real tools"]
fn with_real_tools_a_write_beside_the_unit_is_what_loses_the_newer_state() {
    let (sandbox, cached) = unit();
    std::fs::remove_file(sandbox.path("unit/.terraform.lock.hcl")).unwrap();
    sandbox.write("module/main.tf", "variable \"a\" {}\noutput \"a\" {\n  value = var.a\n}\n");
    let run = |line: &str| Ran::of(terragrunt(&sandbox, "unit", line), "").exits(0);
    run("apply -auto-approve -var a=first");
    let stale = sandbox.read(&cached);
    run("apply -auto-approve -var a=second");

    sandbox.write(BESIDE, stale);

    sandbox.run(APPLY).exits(1).says("Terragrunt would copy");
    run("output a").says("first");
}

#[test]
#[ignore = "needs real tools"]
fn with_real_tools_a_remote_module_is_found_in_the_cache_while_it_is_current() {
    let sandbox = Sandbox::new();
    sandbox.write("origin/app/main.tf", "output \"a\" {\n  value = 1\n}\n");
    sandbox.commit_as_v1("origin");
    let source = format!("git::file://{}//app?ref=v1", sandbox.path("origin").display());
    sandbox.write("unit/terragrunt.hcl", format!("terraform {{\n  source = {source:?}\n}}\n"));
    sandbox.run("backend list unit").exits(1).says("run `terragrunt init`");

    Ran::of(terragrunt(&sandbox, "unit", "apply -auto-approve"), "").exits(0);

    sandbox.run("audit --workdirs unit").exits(0).says("1 state");
    sandbox.write("unit/terragrunt.hcl", sandbox.text("unit/terragrunt.hcl").replace("v1", "v2"));
    sandbox.run("backend list unit").exits(1).says("this version of it is not downloaded");
}
