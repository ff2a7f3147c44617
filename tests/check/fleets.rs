//! Which entries a check has, and how it ends.

use pretty_assertions::assert_eq;
use rstest::rstest;

use super::*;

const GONE: &str = "resource \"random_gone\" \"a\" {}\n";
const UNKNOWN: &str = "module \"m\" { source = \"acme/pet/random\" }\n";

#[rstest]
#[case(&[SOUND], "", 0)]
#[case(&[SOUND, BROKEN], "", 2)]
#[case(&[SOUND, GONE], "", 2)]
#[case(&[BROKEN, UNKNOWN], "", 1)]
#[case(&[BROKEN, UNKNOWN], "--allow-unknown", 2)]
#[case(&[SOUND, UNKNOWN], "--allow-unknown", 0)]
#[case::nothing(&[], "--allow-unknown", 1)]
#[case::nothing_allowed(&[], "--allow-empty", 0)]
#[case::mistyped_provider(&[SOUND], "--provider rnadom@3.9.0", 1)]
#[case::unused_provider(&[SOUND], "--provider aws@6.46.0", 0)]
#[case::mistyped_pattern(&[SOUND], "--include nothing", 1)]
fn exit_codes(#[case] roots: &[&str], #[case] options: &str, #[case] code: i32) {
    let sandbox = Sandbox::new();
    (0..).zip(roots).for_each(|(number, text)| sandbox.write(&format!("{number}/main.tf"), text));

    sandbox.run(&format!("{CHECK} {options}")).exits(code);
}

fn with_states() -> Sandbox {
    let state = old_string();
    sandbox(&[
        ("a/main.tf", BROKEN),
        ("a/terraform.tfstate", &state),
        ("a/terraform.tfstate.d/dev/terraform.tfstate", &state),
        ("b/main.tf", SOUND),
        ("c/main.tf", "terraform {\nbackend \"consul\" {}\n}\n"),
    ])
}

const DEFAULT: &str = "./a ./a/terraform.tfstate needs-changes";
const DEV: &str = "./a ./a/terraform.tfstate.d/dev/terraform.tfstate needs-changes";

#[rstest]
#[case("--workdirs .", &[DEFAULT, DEV, "./c null unknown", "./b null ready"])]
#[case("--config-only .", &["./a null needs-changes", "./b null ready", "./c null ready"])]
#[case("a", &["null a/terraform.tfstate ready", "null a/terraform.tfstate.d/dev/terraform.tfstate ready"])]
#[case("--workdirs . --exclude a --exclude c", &["./b null ready"])]
#[case("--workdirs . --exclude *.tfstate --exclude c", &["./b null ready"])]
#[case("--workdirs . --include */dev --exclude c", &[DEV])]
#[case("--config-only . --include b", &["./b null ready"])]
fn entries(#[case] targets: &str, #[case] expected: &[&str]) {
    let sandbox = with_states();
    let before = sandbox.files();

    let report =
        sandbox.run(&format!("check {targets} --provider random@3.9.0 --format json")).json();

    assert_eq!(verdicts(&report), expected);
    assert_eq!(sandbox.files(), before);
}

#[test]
fn a_fleet_file_gives_a_directory_and_a_release() {
    let sandbox = with_states();
    let target = "[[target]]\nlocation = \"a/terraform.tfstate\"\nworkdir = \"a\"\nproviders = { random = \"3.9.0\" }\n";
    sandbox.write("fleet.toml", format!("version = 1\n{target}"));

    for (option, expected) in
        [("", "a a/terraform.tfstate needs-changes"), ("--config-only", "a null needs-changes")]
    {
        let report = sandbox
            .run(&format!("check --fleet fleet.toml --format json {option}"))
            .exits(2)
            .json();

        assert_eq!(verdicts(&report), [expected]);
    }
}

#[test]
fn only_the_providers_that_are_named_are_judged() {
    let other = "resource \"acme_thing\" \"b\" {}\nresource \"tls_gone\" \"c\" {}\n";
    let sandbox = sandbox(&[
        ("main.tf", SOUND),
        ("other.tf", other),
        (".terraform.lock.hcl", &lock_file("3.9.0")),
    ]);

    sandbox.run(CHECK).exits(0);
    sandbox.run("check --workdirs .").exits(1).says("release of hashicorp/acme");
}

#[test]
fn a_namesake_is_not_judged_by_the_shipped_schema() {
    let fork = "terraform {\nrequired_providers { random = { source = \"acme/random\" } }\n}\n";

    sandbox(&[("main.tf", SOUND), ("fork.tf", fork)])
        .run(CHECK)
        .exits(1)
        .says("no schema of acme/random");
}

#[test]
fn a_backend_that_changed_is_not_taken_for_an_empty_one() {
    let record = r#"{"version": 3, "backend": {"type": "local", "config": {"path": "old.state"}, "hash": 1}}"#;
    let block = "terraform {\nbackend \"local\" { path = \"new.state\" }\n}\n";
    let sandbox = sandbox(&[
        ("main.tf", SOUND),
        ("backend.tf", block),
        (".terraform/terraform.tfstate", record),
    ]);

    sandbox.run(CHECK).exits(1).says("backend changed since `init`").says("1 is unknown");
}

#[test]
fn a_backend_out_of_reach_leads_to_config_only() {
    with_states().run(CHECK).exits(1).says("cannot reach").says("--config-only leaves");
}

#[test]
fn a_pulumi_program_is_not_passed() {
    let sandbox = sandbox(&[("app/Pulumi.yaml", "name: app\nruntime: go\n"), ("b/main.tf", SOUND)]);

    sandbox
        .run("check --config-only . --provider random@3.9.0")
        .exits(1)
        .says("does not read Pulumi programs");
}

#[rstest]
#[case("check --config-only s3://u:hunter2@states/", "takes only folders")]
#[case("check --workdirs . --fetch", "neither is on the PATH")]
#[case("plan . --fetch", "neither is on the PATH")]
#[case("audit . --format sarif", "only for check")]
fn what_cannot_work_is_refused(#[case] line: &str, #[case] cause: &str) {
    with_states().run(line).exits(1).says(cause).never_says("hunter2");
}

#[rstest]
#[case::labelled("resource \"aws_eip\" \"a\" { vpc = true }", "set `domain` in its place")]
#[case::another_resource(
    "resource \"aws_dms_endpoint\" \"a\" {\ns3_settings {}\n}",
    "use the resource aws_dms_s3_endpoint"
)]
#[case::likely(
    "resource \"random_string\" \"a\" { enable_special = true }",
    "perhaps `special` replaces it"
)]
#[case::unrelated(
    "resource \"aws_vpc\" \"a\" { enable_classiclink_dns_support = true }",
    "remove it"
)]
#[case::removed("resource \"azurerm_sql_server\" \"a\" {}", "use azurerm_mssql_server")]
#[case::deprecated("resource \"kubernetes_secret\" \"a\" {}", "use kubernetes_secret_v1")]
#[case::none("resource \"aws_opsworks_stack\" \"a\" {}", "1 is blocked")]
fn remedies(#[case] text: &str, #[case] remedy: &str) {
    let line = format!("check --config-only . {}", all_releases());

    sandbox(&[("main.tf", text)]).run(&line).exits(2).says(remedy);
}

#[test]
fn one_directory_is_checked_for_each_release_that_it_is_given() {
    let target = |release| {
        format!("[[target]]\nlocation = \"a\"\nworkdir = \".\"\nproviders.random = \"{release}\"\n")
    };
    let fleet = format!("version = 1\n{}{}", target("3.9.0"), target("3.1.0"));

    let ran = sandbox(&[("main.tf", SOUND), ("fleet.toml", &fleet)])
        .run("check --config-only --fleet fleet.toml");

    ran.exits(1).says("1 is ready, 1 is unknown");
}
