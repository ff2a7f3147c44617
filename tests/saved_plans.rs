//! `plan --save` and `apply --plan`.

use std::fs;

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::json;

use crate::support::*;

const STATES: [&str; 3] = ["a/s.tfstate", "b/s.tfstate", "c/s.tfstate"];

fn saved(options: &str) -> Sandbox {
    let sandbox = Sandbox::pending(&STATES);
    let ran = sandbox.run(&format!("plan . --save p {options}"));
    ran.exits(0).says("To upgrade: upstate apply --plan=p");
    sandbox
}

#[rstest]
fn exactly_what_was_saved_is_applied(#[values("", ".")] targets: &str) {
    let sandbox = saved("--diff --exclude c --terraform-version 1.9.0");
    let direct = Sandbox::pending(&STATES);
    direct.run("apply a b --terraform-version 1.9.0 --auto-approve").exits(0);
    assert!(sandbox.upgraded().is_empty());

    sandbox.run(&format!("apply {targets} --plan p")).exits(0).says("2 upgraded");

    assert_eq!(STATES.map(|name| sandbox.text(name)), STATES.map(|name| direct.text(name)));
    sandbox.run("rollback --auto-approve").exits(0).says("2 restored");
}

#[rstest]
#[case::another_value("hunter2", "hunter3")]
#[case::nothing_left_to_do("\"schema_version\": 1", "\"schema_version\": 2")]
fn a_state_that_has_changed_is_left_alone_and_named(#[case] was: &str, #[case] is: &str) {
    let sandbox = saved("");
    let changed = sandbox.text(STATES[1]).replace(was, is);
    sandbox.write(STATES[1], &changed);

    let report =
        sandbox.run("apply --plan p --format json").exits(1).says("has changed since").json();

    let statuses: Vec<_> =
        items(&report["states"]).iter().map(|it| json!([it["location"], it["status"]])).collect();
    let expected = [[STATES[0], "upgraded"], [STATES[1], "failed"], [STATES[2], "upgraded"]];
    assert_eq!((json!(statuses), sandbox.text(STATES[1])), (json!(expected), changed));
}

#[test]
fn an_upgrade_that_has_changed_is_not_applied() {
    let sandbox = saved("");
    sandbox.write("a/.terraform.lock.hcl", lock_file("3.4.3"));
    fs::remove_file(sandbox.path("b/.terraform.lock.hcl")).unwrap();

    sandbox.run("apply --plan p --terraform-version 1.9.0").exits(1).says("3 failed");
    sandbox.run("apply --plan p").exits(1).says("no longer the one that was saved");

    assert_eq!(sandbox.upgraded(), ["c/s.tfstate"]);
}

#[test]
fn a_step_that_draws_a_salt_can_be_saved_and_no_value_is() {
    let sandbox = Sandbox::new();
    let instance = json!({"attributes": {"id": "none", "length": 7, "result": "hunter2"}});
    sandbox.write("s.tfstate", terraform_state("random_password", json!([instance])).to_string());
    sandbox.run("plan . --diff --provider random@3.9.0 --save p").exits(0);
    assert!(
        !["hunter2", "random_password", "$2a$"].iter().any(|it| sandbox.text("p").contains(it))
    );

    sandbox.run("apply --plan p").exits(0).says("1 upgraded");

    assert!(hash_verifies(
        &sandbox.json("s.tfstate")["resources"][0]["instances"][0]["attributes"]
    ));
}

#[test]
fn a_plan_is_applied_from_another_folder_or_to_a_moved_checkout() {
    let (first, moved) = (saved(""), Sandbox::pending(&STATES));
    moved.write("p", first.read("p"));

    moved.run("apply a b --plan p").exits(1).says("no target leads to it").says("2 upgraded");
    assert_eq!((first.upgraded().len(), moved.upgraded().len()), (0, 2));

    moved.run("apply --plan p --limit 1").exits(0).says("2 pending, 1 upgraded");
    moved.run("apply --plan p --exclude a").exits(0).says("2 upgraded");
    assert_eq!(first.upgraded(), STATES);
    moved.run("apply --plan p").exits(1).says("it has this plan's result already");
}

#[test]
fn a_plan_goes_on_after_its_own_canary_and_after_no_other_write() {
    let sandbox = saved("");
    sandbox.run("apply --plan p --limit 1").exits(0).says("2 pending, 1 upgraded");
    sandbox.run("apply --plan p --limit 1").exits(0).says("1 pending, 1 upgraded, 1 current");

    sandbox.run("apply c --auto-approve").exits(0);

    sandbox.run("apply --plan p").exits(1).says("1 failed, 2 current");
}

#[test]
fn the_flag_is_saved_too() {
    let sandbox = Sandbox::new();
    sandbox.write("stack.json", old_trail().to_string());
    sandbox.run("plan . --enable aws --save plan.json").exits(0);

    sandbox.run("apply . --plan plan.json").exits(0).says("1 state: 1 upgraded");
}

#[test]
fn only_a_plan_is_overwritten_or_read_as_one() {
    let sandbox = saved("");
    let (plan, state) = (sandbox.text("p"), sandbox.text(STATES[0]));

    sandbox.run("plan a --save p").exits(0);
    sandbox.run("plan . --save a/s.tfstate").exits(1).says("is no saved plan");
    sandbox.run("apply --plan a/s.tfstate").exits(1).says("no plan that upstate saved");
    sandbox
        .run("plan . --save none/p")
        .exits(1)
        .says("cannot save the plan")
        .never_says("To upgrade");
    sandbox.write("p", plan.replace("version\": 1", "version\": 2"));
    sandbox.run("apply --plan p").exits(1).says("use a newer upstate");
    sandbox.write("p", &plan[..plan.len() / 2]);
    sandbox.run("apply --plan p").exits(1).says("p: line").says("damaged");
    assert_eq!(sandbox.text(STATES[0]), state);

    sandbox.write("p", format!("\u{feff}{}", plan.replace('\n', "\r\n")));
    sandbox.run("apply --plan p").exits(0).says("3 upgraded");
}

/// Spelt out here, so that a change to the format or to its digests cannot pass unnoticed.
#[test]
fn a_version_1_plan_stays_readable() {
    use sha2::{Digest, Sha256};
    let sandbox = Sandbox::new();
    sandbox.write("s.tfstate", old_string());
    let changes = r#"[[["schema","random_string.a",1,2]],[["hashicorp/random","3.9.0"]]]"#;
    let [before, changes] = [&old_string(), changes].map(|it| hex::encode(Sha256::digest(it)));
    let state = json!({
        "location": "s.tfstate", "state": {"location": sandbox.path("s.tfstate")}, "size": 1,
        "workdir": null, "releases": {}, "skips_lock": false,
        "digests": {"before": before, "changes": changes, "after": null},
    });
    let plan =
        json!({"saved_plan_version": 1, "options": ["--provider=random@3.9.0"], "states": [state]});
    sandbox.write("p", plan.to_string());

    sandbox.run("apply --plan p").exits(0).says("1 upgraded");
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let sandbox = Sandbox::new();
    fs::File::create(sandbox.path("p")).unwrap().set_len((2 << 30) + 1).unwrap();
    sandbox
        .write("deep", format!("{{\"saved_plan_version\": 1, \"states\": {}", "[".repeat(100_000)));

    sandbox.run("apply --plan p").exits(1).says("p: no saved plan is larger than 2 GiB");
    sandbox.run("apply --plan deep").exits(1).says("deep: line 1: the plan is damaged");
}

#[rstest]
fn a_plan_may_come_back_from_windows(#[values(false, true)] is_utf16: bool) {
    let sandbox = saved("");
    let text = format!("\u{feff}{}", sandbox.text("p").replace('\n', "\r\n"));
    let wide = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    sandbox.write("p", if is_utf16 { wide } else { text.into() });

    sandbox.run("apply --plan p").exits(0).says("3 upgraded");
}
