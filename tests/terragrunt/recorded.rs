//! Repositories whose backends real Terragrunt has recorded.

use std::collections::BTreeMap;

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::Value;

use super::*;

pub(crate) fn repository(name: &str) -> Sandbox {
    let sandbox = Sandbox::with(format!("testdata/terragrunt/recorded/{name}"));
    std::fs::create_dir(sandbox.path(".git")).unwrap();
    sandbox
}

/// The locations of the recorded backends, by their units.
pub(crate) fn locations(sandbox: &Sandbox, answers: &str) -> BTreeMap<String, String> {
    let location = |unit: &Value| {
        let text = |name: &str| unit["config"][name].as_str().unwrap();
        match unit["backend"].as_str().unwrap() {
            "s3" => format!("s3://{}/{}", text("bucket"), text("key")),
            "gcs" => format!("gs://{}/{}/default.tfstate", text("bucket"), text("prefix")),
            _ => format!(
                "azblob://{}@{}/{}",
                text("storage_account_name"),
                text("container_name"),
                text("key")
            ),
        }
    };
    let units = sandbox.json(answers);
    units.as_object().unwrap().iter().map(|(name, unit)| (name.clone(), location(unit))).collect()
}

fn located(sandbox: &Sandbox, variables: &[(&str, &str)]) -> BTreeMap<String, String> {
    let location =
        |root: &Value| root["location"].as_str().map_or(root["notes"].to_string(), str::to_owned);
    listed(sandbox, variables).into_iter().map(|(name, root)| (name, location(&root))).collect()
}

#[rstest]
#[case("classic", "expected.json", &[])]
#[case("legacy-root", "expected.json", &[])]
#[case("lazy", "expected.json", &[])]
#[case("gcs-tfvars", "expected.json", &[])]
#[case("features", "expected.json", &[])]
#[case("features", "expected-new-bucket.json", &[("TG_FEATURE", "new_bucket=true")])]
#[case("azure-env", "expected.json", &[])]
#[case("azure-env", "expected-prod.json", &[("BREWERY_STAGE", "prod")])]
fn each_unit_is_where_terragrunt_put_it(
    #[case] name: &str,
    #[case] answers: &str,
    #[case] variables: &[(&str, &str)],
) {
    let sandbox = repository(name).exporting("PATH", "/usr/bin:/bin");
    let before = sandbox.files();

    assert_eq!(located(&sandbox, variables), locations(&sandbox, answers));
    assert!(sandbox.files() == before, "a command or a hook has run");
}

#[rstest]
#[case("bootstrap", "run_cmd()")]
#[case("in-try", "run_cmd()")]
#[case("from-output", "dependency.")]
fn a_unit_that_needs_a_command_fails_and_names_the_call(#[case] unit: &str, #[case] call: &str) {
    let sandbox = repository("commands").exporting("PATH", "/usr/bin:/bin");
    let before = sandbox.files();

    let root = &listed(&sandbox, &[])[unit];
    let state = sandbox.run(&format!("audit --workdirs {unit} --format json")).exits(1).state();

    assert!(root["location"].is_null() && root["notes"].to_string().contains(call), "{root:#}");
    assert!(state["status"] == "failed" && state.to_string().contains(call), "{state:#}");
    assert!(sandbox.files() == before);
}

#[test]
fn the_variables_behind_a_location_are_named_without_their_values() {
    let sandbox = repository("azure-env");

    sandbox.run("backend list").exits(0).says("BREWERY_STAGE (unset, so its default was taken)");
    sandbox.run_with("backend list", &[("BREWERY_STAGE", "prod")]).says("BREWERY_STAGE (set)");
}

#[test]
fn a_stack_that_is_not_generated_fails_and_its_templates_are_no_units() {
    let roots = listed(&repository("stacks"), &[]);

    assert_eq!(roots.keys().collect::<Vec<_>>(), ["live/prod"]);
    assert!(roots["live/prod"]["notes"].to_string().contains("terragrunt stack generate"));
}

#[test]
#[ignore = "needs real tools"]
fn with_real_tools_a_generated_stack_is_followed() {
    let sandbox = repository("stacks");
    sandbox.git("", "init -q");

    Ran::of(terragrunt(&sandbox, "live/prod", "stack generate"), "").exits(0);

    assert_eq!(located(&sandbox, &[]), locations(&sandbox, "expected.json"));
}

#[test]
#[ignore = "needs real tools"]
fn with_real_tools_local_states_are_where_terragrunt_writes_them() {
    let sandbox = repository("local-state");
    sandbox.git("", "init -q");
    let before = located(&sandbox, &[]);

    Ran::of(terragrunt(&sandbox, "", "run --all -- apply -auto-approve"), "").exits(0);

    assert!(before.keys().eq(sandbox.json("expected.json").as_object().unwrap().keys()));
    assert!(before.values().all(|state| sandbox.path(state).is_file()), "{before:#?}");
    assert_eq!(located(&sandbox, &[]), before);
}
