//! `--workdirs`, as far as it needs no remote store.

use pretty_assertions::assert_eq;
use rstest::rstest;

use crate::pulumi_backend::checkpoint;
use crate::support::*;

const APPLY: &str = "apply --workdirs . --auto-approve";
const IN_POSTGRES: &str = "name: app\nbackend:\n  url: postgres://db.invalid/stacks\n";

fn local(path: &str) -> String {
    format!("terraform {{\n  backend \"local\" {{\n    path = {path}\n  }}\n}}\n")
}

#[test]
fn a_backend_block_leads_to_each_workspace_and_past_leftovers() {
    let sandbox = Sandbox::new();
    sandbox.write("app/main.tf", local("\"../states/${var.name}\"") + "variable \"name\" {}");
    sandbox.write("app/.terraform.lock.hcl", lock_file("3.9.0"));
    for name in
        ["states/live", "app/terraform.tfstate.d/dev/terraform.tfstate", "app/terraform.tfstate"]
    {
        sandbox.write(name, old_string());
    }
    sandbox.run(APPLY).exits(1).says("name").says("main.tf");

    sandbox.run(&format!("{APPLY} -var name=live")).exits(0).says("2 states: 2 upgraded.");

    assert_eq!(sandbox.json("states/live")["serial"], 2);
    assert_eq!(sandbox.text("app/terraform.tfstate"), old_string());
}

#[rstest]
#[case("3.9.0", 0, "1 state: 1 upgraded.")]
#[case("3.1.0", 1, "share it and pin different releases")]
fn a_state_of_two_modules_is_reported_once(
    #[case] other: &str,
    #[case] code: i32,
    #[case] text: &str,
) {
    let sandbox = Sandbox::new();
    sandbox.write("shared", old_string());
    for (folder, release) in [("a", "3.9.0"), ("b", other)] {
        sandbox.write(&format!("{folder}/main.tf"), local("\"../shared\""));
        sandbox.write(&format!("{folder}/.terraform.lock.hcl"), lock_file(release));
    }

    sandbox.run(APPLY).exits(code).says(text);
}

#[test]
fn a_current_record_says_where_the_state_is() {
    // Only a -backend-config of `init` named the folder of these workspaces.
    let sandbox = Sandbox::with("testdata/workdirs/cases/var-and-backend-config-same");
    for folder in ["spaces", "terraform.tfstate.d"] {
        sandbox.write(&format!("{folder}/dev/terraform.tfstate"), old_string());
    }

    let state = sandbox.run("audit --workdirs . -var stage=prod --format json").exits(0).state();

    assert!(state["location"].as_str().unwrap().ends_with("spaces/dev/terraform.tfstate"));
}

#[test]
fn apply_refuses_a_backend_that_changed_since_init() {
    let sandbox = Sandbox::with("testdata/workdirs/cases/backend-removed");
    sandbox.write(".terraform.lock.hcl", lock_file("3.9.0"));
    sandbox.write("terraform.tfstate", old_string());
    let before = sandbox.files();

    sandbox.run("plan --workdirs .").exits(0).says("`upstate apply` will refuse its directory");
    sandbox.run(APPLY).exits(1).says("its backend changed since `init`");

    assert!(sandbox.files() == before);
}

#[rstest]
fn a_partial_block_with_no_record_is_an_error(#[values("plan --workdirs .", APPLY)] line: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("main.tf", "terraform {\n  backend \"s3\" {\n    key = \"a\"\n  }\n}\n");

    sandbox.run(line).exits(1).says("lacks bucket").says("1 state: 1 failed.");
}

#[rstest]
#[case("my app/main.tf", "terraform {\n backend \"consul\" {}\n}", "pass --via-tool")]
#[case("my app/Pulumi.yaml", IN_POSTGRES, "pulumi stack import --file")]
#[case("it's $here/Pulumi.yaml", IN_POSTGRES, r"(cd './it'\''s $here' && ")]
#[case("my app/Pulumi.yaml", IN_POSTGRES, "my app' && t=$(mktemp -d) && pulumi stack export")]
fn a_store_out_of_reach_gets_its_command(
    #[case] file: &str,
    #[case] text: &str,
    #[case] command: &str,
) {
    let sandbox = Sandbox::new();
    sandbox.write(file, text);

    sandbox.run(APPLY).exits(1).says("1 failed").says(command);
}

#[rstest]
#[case::by_project(".pulumi/stacks/app/dev.json", ".pulumi/stacks/other/dev.json")]
#[case::older_layout(".pulumi/stacks/dev.json", ".pulumi/stacks/other.json")]
fn a_pulumi_project_leads_to_its_own_stacks(#[case] own: &str, #[case] other: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("app/Pulumi.yaml", "name: app\nbackend:\n  url: file://../store\n");
    sandbox.write("app/Pulumi.dev.yaml", "");
    for name in [own, other] {
        sandbox.write(&format!("store/{name}"), checkpoint());
    }

    let report = sandbox.run(&format!("{APPLY} --enable aws --format json")).exits(0).state();

    assert!(report["location"].as_str().unwrap().ends_with(own) && report["status"] == "upgraded");
}

/// `pulumi` is a script over the file `live.json`. A colleague's update lands after an export.
#[rstest]
#[case::pending("aws", "", true)]
#[case::nothing_to_do("", "", false)]
#[case::overtaken("aws", "echo >>live.json", false)]
fn the_command_for_a_stack_imports_only_over_what_it_exported(
    #[case] enable: &str,
    #[case] colleague: &str,
    #[case] imports: bool,
) {
    let sandbox = Sandbox::new();
    sandbox.write("Pulumi.yaml", IN_POSTGRES);
    sandbox.write("live.json", old_trail().to_string());
    let said = sandbox.run(APPLY).exits(1).stdout;
    let command = &said[said.find("(cd ").unwrap()..said.find("; fi)").unwrap() + 5];
    let pulumi =
        format!("if [ $2 = export ]; then cat live.json; {colleague}\nelse cp $4 imported; fi");
    let mut shell = std::process::Command::new("/bin/sh");
    shell.args([
        "-c",
        &format!("pulumi() {{ {pulumi}; }}; upstate() {{ \"$0\" \"$@\"; }}; {command}"),
    ]);
    shell.arg(env!("CARGO_BIN_EXE_upstate")).current_dir(sandbox.path(""));
    shell
        .env("UPSTATE_ENABLE", enable)
        .env("TMPDIR", sandbox.path(""))
        .env("UPSTATE_DATA_DIR", sandbox.data());

    Ran::of(shell, "").exits(i32::from(!colleague.is_empty()));

    assert_eq!(sandbox.path("imported").exists(), imports);
}
