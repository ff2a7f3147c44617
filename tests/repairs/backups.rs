//! The backup that is named for a state that a newer release wrote.

use serde_json::json;

use super::*;

const BACK: &str = "plan . --repair --provider random@3.1.0";

#[test]
fn the_command_that_is_printed_restores_a_state_that_the_release_opens() {
    let sandbox = Sandbox::pending(&["a [1]/terraform.tfstate", "b/terraform.tfstate"]);
    sandbox.run("apply . --auto-approve").exits(0);

    let report = sandbox.run(&format!("{BACK} --format json")).exits(1).json();

    let message = report["states"][0]["notes"][0]["message"].as_str().unwrap();
    let command = shlex::split(message.split('`').nth(1).unwrap()).unwrap();
    let mut rollback = sandbox.command("");
    rollback.args(&command[1..]).arg("--auto-approve");
    Ran::of(rollback, "").exits(0);
    sandbox.run(BACK).exits(1).says("1 blocked, 1 current");
}

#[test]
fn it_is_the_newest_that_opens_and_of_the_same_lineage() {
    let sandbox = Sandbox::pending(&[STATE]);
    let old = sandbox.json(STATE);
    let apply = |options: &str| {
        let report = sandbox.run(&format!("apply . --auto-approve --format json {options}")).json();
        report["run"].as_str().unwrap().to_owned()
    };
    apply("--provider random@3.1.0 --terraform-version 1.6.0");
    let newest_that_opens = apply("");
    apply("--terraform-version 1.7.0");
    let (now, mut other) = (sandbox.read(STATE), old);
    other["lineage"] = json!("other");
    sandbox.write(STATE, other.to_string());
    apply("");
    sandbox.write(STATE, now);

    for line in [BACK, "audit . --provider random@3.1.0", "check . --provider random@3.1.0"] {
        let ran = sandbox.run(line).says(&format!("runs/{newest_that_opens}/"));

        ran.says("it lacks all that has changed since").never_says("rollback");
    }
}

#[test]
fn none_is_named_if_none_opens_or_is_whole() {
    let sandbox = Sandbox::pending(&[STATE]);
    sandbox.run("apply . --auto-approve").exits(0);
    sandbox.run(BACK).says("newest backup");

    let backup = files(&sandbox.data()).into_keys().find(|it| it.ends_with(".backup")).unwrap();
    std::fs::write(sandbox.data().join(backup), old_string()).unwrap();
    sandbox.run("apply . --auto-approve --terraform-version 1.7.0").exits(0);

    sandbox.run(BACK).exits(1).says("newer-than-target").never_says("backup");
}
