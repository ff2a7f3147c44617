//! Nothing passes that was not checked, and no advice leads where the state cannot follow.

use std::os::unix::fs::symlink;

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::{Value, json};

use crate::support::*;

/// One resource of each type, at its version.
fn state_of(resources: &[(&str, u64)]) -> Value {
    let mut state = terraform_state("", json!([]));
    let resource = |&(kind, version): &(&str, u64)| {
        let instance = json!({"schema_version": version, "attributes": {"id": "a", "arn": "b"}});
        terraform_state(kind, json!([instance]))["resources"][0].take()
    };
    state["resources"] = resources.iter().map(resource).collect();
    state
}

/// A state that is pending for its lock file, and has an instance of an unknown provider.
fn half_checked() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.tfstate", state_of(&[("random_string", 1), ("acme_thing", 0)]).to_string());
    sandbox.write(".terraform.lock.hcl", lock_file("3.9.0"));
    sandbox
}

#[rstest]
#[case("text", "1 of 2 instances checked")]
#[case("text", "Checked 1 of 2 instances.")]
#[case("markdown", "Checked 1 of 2 instances.")]
#[case("markdown", "| 1 of 2 |")]
#[case("html", "<p>Checked 1 of 2 instances.</p>")]
#[case("html", ">1 of 2 instances checked<")]
#[case("csv", ",instances,checked\n")]
#[case("csv", ",2,1\n")]
fn every_report_shows_the_share_that_was_checked(#[case] format: &str, #[case] wanted: &str) {
    half_checked().run(&format!("plan . --format {format}")).exits(0).says(wanted);
}

#[test]
fn coverage_counts_only_what_a_provider_manages() {
    let mut state =
        state_of(&[("random_pet", 0), ("acme_thing", 0), ("acme_data", 0), ("terraform_data", 0)]);
    state["resources"][2]["mode"] = "data".into();
    state["resources"][3]["provider"] = r#"provider["terraform.io/builtin/terraform"]"#.into();

    let report = Sandbox::new().feed("plan - --format json", state.to_string()).exits(0).json();

    let half = json!({"instances": 2, "checked": 1});
    assert_eq!((&report["states"][0]["coverage"], &report["summary"]["coverage"]), (&half, &half));
}

#[rstest]
fn a_state_with_nothing_checked_is_not_called_current(
    #[values("text", "markdown", "html")] format: &str,
) {
    let state = state_of(&[("acme_thing", 0)]).to_string();

    let ran = Sandbox::new().feed(&format!("audit - --format {format}"), state).exits(0);

    // The page's style sheet names every status.
    let shown = ran.stdout.rsplit("</style>").next().unwrap();
    assert!(shown.contains("unchecked") && !shown.contains("current"), "{shown}");
}

#[rstest]
#[case::unchecked("", &[("random_string", 1), ("acme_thing", 0)])]
#[case::past_the_lock_file("--provider random@3.9.0", &[("random_string", 1)])]
fn strict_writes_no_state_that_is_in_doubt(
    #[case] option: &str,
    #[case] resources: &[(&str, u64)],
) {
    let (sandbox, state) = (Sandbox::new(), state_of(resources).to_string());
    sandbox.write("a/a.tfstate", &state);
    sandbox.write("a/.terraform.lock.hcl", lock_file("3.4.3"));
    sandbox.write(".terraform.lock.hcl", lock_file("3.4.3"));
    sandbox.write("b/b.tfstate", old_string());
    sandbox.write("b/.terraform.lock.hcl", lock_file("3.9.0"));
    let strict = format!("--strict {option}");
    sandbox.run(&format!("plan a {strict}")).exits(1).never_says("To upgrade");
    sandbox.run(&format!("apply a {strict}")).exits(1).says("1 state did not pass --strict");
    assert_eq!(sandbox.feed(&format!("apply - {strict}"), state.clone()).exits(1).stdout, "");

    sandbox.run(&format!("apply a b --out copies {strict}")).exits(1);
    let ran = sandbox.run(&format!("apply a b --auto-approve {strict}"));

    ran.exits(1).says("1 pending, 1 upgraded");
    assert_eq!(sandbox.text("a/a.tfstate"), state);
    assert_eq!(files(&sandbox.path("copies")).into_keys().collect::<Vec<_>>(), ["b/b.tfstate"]);
    sandbox.run(&format!("apply a --auto-approve {option}")).exits(0).says("1 upgraded");
}

#[test]
fn a_what_if_plan_suggests_apply_only_where_the_lock_file_can_follow() {
    let sandbox = Sandbox::new();
    sandbox.write("a.tfstate", old_string());
    sandbox.write(
        "fleet.toml",
        "version = 1\nproviders.random = 'latest'\n[[target]]\nlocation = '.'",
    );
    for line in ["plan . --provider random@latest", "plan --fleet fleet.toml"] {
        sandbox.write(".terraform.lock.hcl", lock_file("3.1.0"));
        sandbox
            .run(line)
            .exits(0)
            .says("The lock file must move first")
            .never_says("upstate apply");

        sandbox.write(".terraform.lock.hcl", lock_file("3.9.0"));
        sandbox.run(line).exits(0).says("To upgrade: upstate apply").never_says("past-lock-file");
    }
}

#[rstest]
#[case("empty full", "empty")]
#[case("--workdirs empty full", "empty")]
#[case("--fleet fleet.toml", "fleet.toml, target 2")]
fn a_target_with_no_state_fails_a_gate(
    #[case] targets: &str,
    #[case] name: &str,
    #[values("--strict", "--detailed-exitcode")] gate: &str,
) {
    let sandbox = Sandbox::new();
    sandbox.write("full/terraform.tfstate", state_of(&[("random_pet", 0)]).to_string());
    for root in ["empty", "full", "full/never-applied"] {
        sandbox.write(&format!("{root}/main.tf"), "terraform {\n  backend \"local\" {}\n}\n");
    }
    let listed = "version = 1\n[[target]]\nlocation = 'full'\n[[target]]\nlocation = 'empty'";
    sandbox.write("fleet.toml", listed);
    let found_none = format!("found no state in {name}");

    let ran = sandbox.run(&format!("plan {targets} {gate}")).exits(1);

    assert_eq!(ran.stderr, format!("error: {found_none}; check it, or pass --allow-empty\n"));
    sandbox.run(&format!("plan {targets} {gate} --allow-empty")).exits(0).says(&found_none);
    sandbox.run(&format!("plan {targets}")).exits(0).says(&found_none);
    sandbox.run(&format!("apply {targets} {gate} --auto-approve")).exits(1);
    assert!(sandbox.run(&format!("plan {targets} --format markdown")).stdout.contains(name));
    sandbox.run(&format!("plan full full/terraform.tfstate {gate}")).exits(0);
}

#[rstest]
#[case::removed("aws_opsworks_stack", "6.46.0", "blocked type-removed")]
#[case::removed_before_a_later_release("aws_opsworks_stack", "6.50.0", "blocked type-removed")]
#[case::not_there_yet("aws_bedrockagent_agent", "4.67.0", "blocked type-removed")]
#[case::never_there("aws_no_such_thing", "6.46.0", "blocked type-removed")]
#[case::may_have_come_and_gone("aws_no_such_thing", "6.10.0", "current unchecked")]
#[case::may_be_gone("aws_db_security_group", "5.1.0", "current unchecked")]
#[case::may_not_be_there_yet("aws_bedrockagent_agent", "5.44.0", "current unchecked")]
#[case::may_have_further_steps("aws_sns_topic", "6.50.0", "current unchecked")]
#[case::the_same_on_both_sides("aws_sns_topic", "5.44.0", "current")]
fn a_type_passes_only_where_the_release_is_known_to_have_it(
    #[case] kind: &str,
    #[case] release: &str,
    #[case] wanted: &str,
) {
    assert_eq!(verdict(&plan(&state_of(&[(kind, 0)]), &targeting("aws", release))), wanted);
}

#[test]
fn with_no_target_a_type_that_the_newest_release_lacks_is_not_checked() {
    let (sandbox, state) = (Sandbox::new(), state_of(&[("aws_opsworks_stack", 0)]).to_string());

    sandbox.feed("plan -", state.clone()).exits(0).says("type-removed").says("Checked 0 of 1");
    sandbox.feed("plan - --strict", state).exits(1);
}

#[test]
fn a_release_is_suggested_only_if_it_opens_the_whole_state() {
    let says = |resources: &[(&str, u64)]| {
        plan(&state_of(resources), &targeting("aws", "4.67.0")).notes[0].message.clone()
    };

    assert!(says(&[("aws_cloudtrail", 1)]).ends_with("aws 5.43.0 to 6.46.0"));
    assert!(
        says(&[("aws_cloudtrail", 1), ("aws_opsworks_stack", 0)])
            .ends_with("aws 5.43.0 to 5.100.0")
    );
    assert!(
        says(&[("aws_instance", 2), ("aws_opsworks_stack", 0)]).contains("no recorded release")
    );
}

#[rstest]
#[case("azurerm_container_registry", 1, false, "go through azurerm 1.44.0 first: pin it")]
#[case("azurerm_stream_analytics_cluster", 0, false, "import it again")]
#[case("azurerm_storage_queue", 0, false, "(it needs a configured provider); run `terraform apply")]
#[case("azurerm_key_vault", 0, false, "pass --plugin-dir, or run `terraform apply")]
#[case("aws_dynamodb_table", 0, true, "go through aws 6.0.0 first")]
#[case("aws_dynamodb_table", 0, false, "pass --plugin-dir, or run")]
#[case::framework_reads_nothing_flat(
    "aws_cognito_user_pool_client",
    0,
    true,
    "go through aws 4.0.0 first"
)]
fn a_step_that_is_not_built_in_has_a_way_on(
    #[case] kind: &str,
    #[case] stored: u64,
    #[case] is_flat: bool,
    #[case] advice: &str,
) {
    let key = if is_flat { "attributes_flat" } else { "attributes" };
    let state = terraform_state(kind, json!([{"schema_version": stored, key: {"id": "a"}}]));

    let plan = plan(&state, &targeting(kind.split('_').next().unwrap(), "latest"));

    assert_eq!(verdict(&plan), "behind needs-provider");
    assert!(plan.notes[0].message.contains(advice), "{:?}", plan.notes);
}

/// Once the instance is at aws 6's version, aws 5 refuses the state, and aws 6 fails on the queue.
#[test]
fn nothing_is_raised_past_the_release_that_another_instance_must_go_through() {
    let state = state_of(&[("aws_batch_job_queue", 0), ("aws_instance", 1)]);

    let plan = plan(&state, &targeting("aws", "6.46.0"));

    assert_eq!(verdict(&plan), "blocked needs-provider needs-provider");
}

/// aws 5 removed `security_group_names`.
#[rstest]
#[case("4.67.0", true)]
#[case::between_a_release_that_has_it_and_one_that_lacks_it("5.1.0", true)]
#[case("6.46.0", false)]
fn a_built_in_step_drops_what_the_release_lacks(#[case] release: &str, #[case] has_it: bool) {
    let stored = json!({
        "gone": 1, "id": "a", "security_group_names": ["b"], "tags": {"gone": "c"},
        "s3_import": [{"bucket_name": "d", "gone": 1}],
    });
    let mark = json!([{"type": "get_attr", "value": "gone"}]);
    let instance = json!({"attributes": stored, "sensitive_attributes": [mark]});
    let mut state = terraform_state("aws_db_instance", json!([instance]));
    state.sort_all_objects();

    let state = written(&plan(&state, &targeting("aws", release)));

    let instance = &state["resources"][0]["instances"][0];
    let attributes = &instance["attributes"];
    assert_eq!(attributes.get("security_group_names").is_some(), has_it);
    assert_eq!((attributes.get("gone"), &instance["sensitive_attributes"]), (None, &json!([])));
    assert_eq!(attributes["s3_import"], json!([{"bucket_name": "d"}]));
    assert_eq!(attributes["tags"], json!({"gone": "c"}));
}

#[test]
fn a_provider_that_the_lock_file_has_elsewhere_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("a.tfstate", state_of(&[("random_pet", 0)]).to_string());
    sandbox.write(".terraform.lock.hcl", lock_file("3.9.0").replace("hashicorp", "example"));

    let ran = sandbox.run("plan .").exits(0);

    ran.says("needs the provider hashicorp/random, but its directory has example/random");
}

#[rstest]
#[case::symbolic(true, ".")]
#[case::symbolic_and_named_alone(true, "b/terraform.tfstate")]
#[case::symbolic_in_a_repository(true, "--workdirs .")]
#[case::hard(false, ".")]
#[case::hard_and_named_too(false, ". b/terraform.tfstate a")]
fn a_state_that_two_pins_lead_to_fails(#[case] is_symbolic: bool, #[case] targets: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("a/terraform.tfstate", old_string());
    for (root, release) in [("a", "3.1.0"), ("b", "3.9.0")] {
        sandbox.write(&format!("{root}/.terraform.lock.hcl"), lock_file(release));
        sandbox.write(&format!("{root}/main.tf"), "terraform {\n  backend \"local\" {}\n}\n");
    }
    let [state, link] = ["a", "b"].map(|root| sandbox.path(&format!("{root}/terraform.tfstate")));
    if is_symbolic { symlink(state, link) } else { std::fs::hard_link(state, link) }.unwrap();
    let apply = format!("apply {targets} --auto-approve");

    sandbox.run(&apply).exits(1).says("share it and pin different releases").says("1 failed");

    assert_eq!(sandbox.text("a/terraform.tfstate"), old_string());
    sandbox.write("a/.terraform.lock.hcl", lock_file("3.9.0"));
    sandbox.run(&apply).exits(0).says("1 upgraded");
}

#[test]
fn a_lock_file_that_cannot_be_read_leaves_a_given_release_in_doubt() {
    let sandbox = Sandbox::new();
    sandbox.write("a.tfstate", old_string());
    sandbox.write(".terraform.lock.hcl", "provider {");
    let line = "plan . --provider random@3.9.0";

    sandbox.run(line).exits(0).says("1 pending").says("not known whether random 3.9.0 is past");

    sandbox.run(&format!("{line} --strict")).exits(1);
    sandbox.run("plan .").exits(1).says("1 failed");
}
