//! Small states made from public bug reports. Each `case.json` says what must happen.

use std::path::PathBuf;

use pretty_assertions::assert_eq;
use rstest::rstest;

use crate::support::*;

fn case(name: &str) -> Sandbox {
    Sandbox::with(format!("testdata/cases/{name}"))
}

/// The one that needs a binary is in `plugins::real_providers`, and the repository in `terragrunt`.
#[rstest]
fn gives_the_stated_result(
    #[files("testdata/cases/*/case.json")]
    #[exclude("message-overmasked|terragrunt-units-unseen")]
    path: PathBuf,
) {
    let (case, sandbox) = (read_json(&path), Sandbox::with(path.parent().unwrap()));
    let strings = |key: &str| {
        let list = case.get(key).map_or(&[][..], items);
        list.iter().map(|it| it.as_str().unwrap()).collect::<Vec<_>>()
    };
    let input = case["input"].as_str().unwrap();
    let args = format!("{input} {} --format json", strings("args").join(" "));
    if let Some(command) = case["command"].as_str() {
        let report = sandbox.run(&format!("{command} {args}")).exits(0).json();
        return assert_eq!(report["status"], case["status"]);
    }
    let code = i32::from(case["status"] == "failed" || case["status"] == "blocked");
    let before = sandbox.read(input);
    if let Some(strict) = case["strict_exit"].as_i64() {
        sandbox.run(&format!("plan {args} --strict")).exits(strict as i32);
    }
    if let Some(expected) = case.get("without_args") {
        let plan = sandbox.run(&format!("plan {input} --format json")).exits(0).state();
        assert!(expected.get("status").is_none_or(|status| plan["status"] == *status));
        let has = |kind: &serde_json::Value| kinds(&plan["notes"]).iter().any(|it| kind == it);
        assert!(items(&expected["note_kinds"]).iter().all(has), "{plan:#}");
    }

    let plan = sandbox.run(&format!("plan {args}")).exits(code).state();
    sandbox.run(&format!("apply {args} --auto-approve")).exits(code);

    assert_eq!(plan["status"], case["status"]);
    assert!(strings("change_kinds").iter().all(|kind| kinds(&plan["changes"]).contains(kind)));
    assert!(strings("note_kinds").iter().all(|kind| kinds(&plan["notes"]).contains(kind)));
    let after = sandbox.text(input);
    for wanted in strings("after_apply_contains") {
        assert!(after.contains(wanted), "{wanted} is not in:\n{after}");
    }
    for unwanted in strings("after_apply_lacks") {
        assert!(!after.contains(unwanted), "{unwanted} is in:\n{after}");
    }
    if case["status"] == "pending" {
        assert!(after.starts_with('{'));
        assert_eq!(sandbox.run(&format!("plan {args}")).state()["status"], "current");
    } else {
        assert_eq!((after.as_bytes(), kinds(&plan["changes"])), (&before[..], vec![]));
    }
}

/// What a case's `expected` says only in words.
#[rstest]
#[case(
    "backend-record-older-tool",
    "backend check",
    "run `terraform init -reconfigure`",
    "Nothing to do"
)]
#[case("backend-record-older-tool", "backend check", "The state stays where it is", "migrate")]
#[case("dead-end-advice", "plan .", "go through aws 5.100.0 first", "refresh-only")]
#[case("flow-log-advice", "plan .", "`terraform apply -refresh-only`", "--plugin-dir")]
#[case(
    "past-the-lock",
    "plan . --provider aws@6.46.0",
    "pins aws 4.67.0, which may not open",
    "To upgrade"
)]
#[case("pin-advice-wrong", "plan .", "cloudflare 3.10.0 to 4.1.0 or 4.48.0 to 4.52.8", "or later")]
#[case(
    "type-removed-stranded",
    "plan . --provider aws@6.46.0",
    "such as aws 2.30.0 to 5.100.0",
    "schema 0 -> 1"
)]
#[case("pulumi-azure-unknown", "plan . --enable azure", "stamp schema version 0", "unchecked")]
#[case("pulumi-bridge-fails", "plan .", "retentionPolicy.retentionPeriod to a new type", "drops")]
#[case("pulumi-bridge-fails", "plan .", "pass --upgrade-pulumi", "check the preview")]
#[case("pulumi-cloudflare-6-unmarked", "plan .", "1 current", "stamp")]
#[case("pulumi-false-drop-warning", "plan .", "1 pending", "drops")]
#[case(
    "pulumi-release-number",
    "plan . --upgrade-pulumi --provider gcp@6.67.0",
    "pulumi-gcp 6 wraps google 4",
    "To upgrade"
)]
#[case("unchecked-is-current", "plan .", "1 state: 1 unchecked", "current")]
#[case("unchecked-is-current", "plan .", "Checked 0 of 1 instance.", "current")]
fn says_what_helps(
    #[case] name: &str,
    #[case] line: &str,
    #[case] wanted: &str,
    #[case] unwanted: &str,
) {
    case(name).run(line).says(wanted).never_says(unwanted);
}

#[test]
fn only_a_migration_that_is_due_is_held() {
    let ran = case("pulumi-held-is-behind").run("plan . --provider aws@5.100.0 --format json");

    let notes = ran.exits(0).state()["notes"].take();
    let [note] = items(&notes) else { panic!("{notes:#}") };
    assert!(note["address"].as_str().unwrap().contains("cloudtrail/trail:Trail"));
}
