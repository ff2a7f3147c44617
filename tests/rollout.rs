//! The flag: its file, its precedence and the commands that change it.

use base64::prelude::{BASE64_STANDARD, Engine};
use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::{Value, json};
use upstate::{Registry, Rollout};

use crate::support::*;

/// Version 1 of the format, which every later release must read.
const FILE: &str = r#"# Ours.
version = 1

[zero_default_schema_version]
stages = [["cloudflare", "gcp"], ["aws"], ["*"]]
stage = 1 # in force
since = 2020-01-01
soak_days = 14

[zero_default_schema_version.overrides]
# Waiting for a fix.
cloudflare = "off" # see the wiki
azure = ">=6.0.0"
tls = "on"
"#;

#[rstest]
#[case::in_force("gcp", None, true)]
#[case::other_name("Google", None, true)]
#[case::later_stage("aws", None, false)]
#[case::unnamed("acme", None, false)]
#[case::overridden_off("cloudflare", None, false)]
#[case::overridden_on("tls", None, true)]
#[case::release_meets("azurerm", Some("6.1.0"), true)]
#[case::development_build("azure", Some("6.1.0-alpha.0+dev"), true)]
#[case::release_misses("azure", Some("5.0.0"), false)]
#[case::release_unknown("azure", None, false)]
fn the_file_decides(#[case] provider: &str, #[case] release: Option<&str>, #[case] on: bool) {
    let release = release.map(|it| it.parse().unwrap());

    assert_eq!(Rollout::parse(FILE).unwrap().decide(provider, release.as_ref()).on, on);
}

#[test]
fn a_switch_beats_the_environment_which_beats_an_override() {
    let environment = |name: &str| {
        Some(if name == "UPSTATE_ENABLE" { "cloudflare, aws" } else { "aws,tls" }.to_owned())
    };
    let rollout = Rollout::parse(FILE).unwrap().with_environment(environment);
    let on =
        |rollout: &Rollout| ["cloudflare", "aws", "tls"].map(|name| rollout.decide(name, None).on);

    assert_eq!(on(&rollout), [true, false, false]);
    assert_eq!(on(&rollout.disable("cloudflare").enable("tls")), [false, false, true]);
}

#[rstest]
#[case::misspelt_key("soak_days", "soak_day", 8, "unknown field `soak_day`")]
#[case::misspelt_table(".overrides", ".overides", 10, "unknown field `overides`")]
#[case::later_version("version = 1", "version = 2\nnew = 1", 2, "use a newer upstate")]
#[case::no_such_stage("stage = 1", "stage = 4", 6, "no stage 4")]
#[case::no_such_day("2020-01-01", "\"2021-02-29\"", 7, "must be a day")]
#[case::bad_override("\"on\"", "\"yes\"", 14, "an override is")]
#[case::named_twice("[\"aws\"]", "[\"google\"]", 5, "named twice")]
#[case::syntax("= 14", "14", 8, "")]
fn a_mistake_is_an_error_with_its_line(
    #[case] right: &str,
    #[case] wrong: &str,
    #[case] line: usize,
    #[case] message: &str,
) {
    let sandbox = Sandbox::new();
    sandbox.write("feature-flags.toml", FILE.replace(right, wrong));

    sandbox
        .run("rollout status")
        .exits(1)
        .says(&format!("feature-flags.toml: line {line}: "))
        .says(message);
}

#[test]
fn the_option_beats_the_variable_which_beats_the_folder() {
    let sandbox = Sandbox::new();
    let stage = |line, variables| sandbox.run_with(line, variables).json()["stage"].take();
    assert_eq!(sandbox.run("rollout status --format json").json()["file"], Value::Null);
    for (name, stage) in [("feature-flags.toml", 0), ("variable.toml", 2), ("option.toml", 3)] {
        sandbox.write(name, FILE.replace("stage = 1", &format!("stage = {stage}")));
    }

    assert_eq!(stage("rollout status --format json", &[]), 0);
    assert_eq!(stage("rollout status --format json", &[("UPSTATE_FLAGS", "variable.toml")]), 2);
    assert_eq!(
        stage(
            "rollout status --format json --flags option.toml",
            &[("UPSTATE_FLAGS", "variable.toml")]
        ),
        3
    );
}

#[rstest]
fn edits_keep_comments_and_advance_waits_for_the_soak(#[values("\n", "\r\n")] newline: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("feature-flags.toml", FILE.replace('\n', newline));

    let today = sandbox.run("rollout advance --format json").exits(0).json()["since"].take();
    sandbox.run("rollout advance").exits(1).says("must soak until").says("--force");
    sandbox.run("rollout enable cloudflare").exits(0);
    sandbox.run("rollout disable azurerm").exits(0);
    sandbox.run("rollout enable aws --releases >=7").exits(0).says("on for >=7 only");

    let today = today.as_str().unwrap();
    assert!(today > "2026");
    let expected = FILE.replace("stage = 1", "stage = 2").replace("2020-01-01", today);
    let expected =
        expected.replace("\"off\"", "\"on\"").replace(">=6.0.0", "off") + "aws = \">=7\"\n";
    assert_eq!(sandbox.text("feature-flags.toml"), expected.replace('\n', newline));
    sandbox.run("rollout advance --force").exits(0).says("Stage 3 of 3");
    sandbox.run("rollout advance --force").exits(1).says("is the last");
}

fn today() -> String {
    jiff::Timestamp::now().strftime("%F").to_string()
}

#[rstest]
#[case("rollout enable aws", 0, "aws = \"on\"\n")]
#[case("rollout advance", 1, "")]
fn the_first_edit_creates_the_file_and_starts_its_soak(
    #[case] line: &str,
    #[case] code: i32,
    #[case] added: &str,
) {
    let sandbox = Sandbox::new();

    sandbox.run(line).exits(code);

    let shipped = include_str!("../feature-flags.toml").replace("2026-12-25", &today());
    assert_eq!(sandbox.text("feature-flags.toml"), shipped + added);
    sandbox.run("rollout advance").exits(1).says("must soak until");
}

#[test]
fn back_returns_a_stage_which_then_soaks_again() {
    let sandbox = Sandbox::new();
    sandbox.write("feature-flags.toml", FILE.replace("stage = 1", "stage = 2"));

    sandbox.run("rollout back").exits(0).says("aws         off  stage 2 has not begun");

    assert_eq!(sandbox.text("feature-flags.toml"), FILE.replace("2020-01-01", &today()));
    sandbox.run("rollout advance").exits(1).says("must soak until");
    sandbox.run("rollout back").exits(0).says("Stage 0 of 3");
    sandbox.run("rollout back").exits(1).says("no stage is in force");
}

#[test]
fn the_kill_switch_turns_all_off_and_can_be_lifted() {
    let sandbox = Sandbox::new();
    sandbox.write("feature-flags.toml", FILE);
    sandbox
        .write("s.json", pulumi_state("gcp:storage/bucket:Bucket", json!({"id": "b"})).to_string());
    sandbox.run("rollout enable *").exits(1).says("only lifts the kill switch");

    let status = sandbox.run("rollout disable * --format json").exits(0).json();

    assert!(items(&status["providers"]).iter().all(|it| it["on"] == false), "{status:#}");
    sandbox.run("plan s.json").says("held-by-flag").says("the kill switch is set");
    sandbox.run("rollout advance").exits(1).says("the kill switch is set");
    sandbox.run("rollout enable *").exits(0);
    assert_eq!(sandbox.text("feature-flags.toml"), FILE.replace("2020-01-01", &today()));
}

#[rstest]
#[case::another_programs("feature-flags.toml", "[flags]\nnew_checkout = true\n")]
#[case::not_even_toml("feature-flags.toml", "flags: [a]")]
#[case::a_folder("feature-flags.toml/inside", "")]
fn an_unrelated_file_of_the_usual_name_is_left_alone(#[case] name: &str, #[case] text: &str) {
    let sandbox = Sandbox::new();
    sandbox.write(name, text);
    sandbox.write("s.json", old_trail().to_string());

    sandbox.run("audit s.json").exits(0).says("held-by-flag");
    sandbox.run("rollout enable aws").exits(1).says("not upstate's").says("--flags");
    sandbox.run("rollout enable aws --flags ours.toml").exits(0);
    sandbox.run("rollout status --flags feature-flags.toml").exits(1);

    assert_eq!(sandbox.text(name), text);
}

#[test]
fn an_unnamed_file_that_is_no_text_is_passed_over_with_a_warning() {
    let sandbox = Sandbox::new();
    let utf16: Vec<u8> = FILE.encode_utf16().flat_map(u16::to_le_bytes).collect();
    sandbox.write("feature-flags.toml", utf16);

    let status = sandbox.run("rollout status").exits(0);

    status.says("the built-in flag file").says("feature-flags.toml is passed over").says("UTF-16");
}

/// The Go package has an evaluator of its own, and its tests read the same file.
#[test]
fn the_shared_vectors_hold() {
    let vectors = read_json("testdata/flag-vectors.json");
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let start = |file: &str, case: &Value| -> Value {
        let mut call = case.clone();
        call["flags"] = BASE64_STANDARD.encode(file).into();
        let call = json!({"interface": 1, "start": call}).to_string();
        serde_json::from_slice(&Registry::built_in().answer(call.as_bytes())).unwrap()
    };

    for case in items(&vectors["decisions"]) {
        let answer = start(&text(&case["file"]), case);
        let decided = [&answer["zero_default"], &answer["reason"]];
        assert_eq!(decided, [&case["on"], &case["reason"]], "{}", case["name"]);
    }
    for case in items(&vectors["requirements"]) {
        let file = format!("{FILE}acme = {}", case["requirement"]);
        let answer = start(&file, &json!({"provider": "acme", "release": case["release"]}));
        assert_eq!(answer["zero_default"], case["on"], "{case}");
    }
    for case in items(&vectors["invalid"]) {
        assert!(Rollout::parse(text(&case["file"])).is_err(), "{}", case["name"]);
    }
    for case in items(&vectors["ours"]) {
        let sandbox = Sandbox::new();
        sandbox.write("feature-flags.toml", text(&case["file"]));
        let is_passed_over =
            sandbox.run("rollout status").stdout.contains("the built-in flag file");
        assert_eq!(!is_passed_over, case["ours"], "{}", case["name"]);
    }
}

#[test]
fn status_gives_dates_and_counts_what_each_stage_would_reach() {
    let sandbox = Sandbox::new();
    sandbox.write("feature-flags.toml", FILE.replace("2020-01-01", "2999-01-01"));
    sandbox.write("a.json", old_trail().to_string());
    sandbox.write("b.json", old_trail().to_string());
    sandbox.write(
        "c.json",
        pulumi_state("cloudflare:index/record:Record", json!({"id": "r"})).to_string(),
    );

    let status = sandbox.run("rollout status . --format json").exits(0).json();

    let reached: Value =
        items(&status["stages"]).iter().map(|it| it["resources"].clone()).collect();
    assert_eq!((reached, &status["held_otherwise"]), (json!([null, 2, 0]), &json!(1)));
    assert_eq!(
        [&status["next_stage_from"], &status["removable_from"]],
        ["2999-01-15", "2999-02-12"]
    );
    let text = sandbox.run_with("rollout status .", &[("UPSTATE_ENABLE", "acme")]).exits(0);
    text.says("aws         off  stage 2 has not begun")
        .says("acme        on   set by UPSTATE_ENABLE")
        .says("Stage 2 (aws) would reach 2 resources.")
        .says("but for the override of azure and the override of cloudflare");
}
