//! `plan`, `apply`, `rollback` and `check` on units.

use pretty_assertions::assert_eq;

use super::*;

const STATE: &str = "states/prod/name/terraform.tfstate";

fn case() -> Sandbox {
    Sandbox::with("testdata/cases/terragrunt-units-unseen")
}

#[test]
fn a_unit_with_a_source_and_no_module_file_is_upgraded_to_its_own_pin() {
    let sandbox = case();
    let (expected, old) = (sandbox.json("case.json"), sandbox.text(STATE));

    let plan = sandbox.run("plan . --workdirs --format json").exits(0).state();
    sandbox.run("apply . --workdirs --auto-approve").exits(0);

    assert_eq!(plan["status"], expected["status"]);
    assert_eq!(kinds(&plan["changes"]), items(&expected["change_kinds"]));
    assert!(sandbox.text(STATE).contains(expected["after_apply_contains"][0].as_str().unwrap()));
    sandbox.run("rollback --auto-approve").exits(0);
    assert_eq!(sandbox.text(STATE), old);
}

/// With a module that aws 6 refuses, for `vpc`.
fn on_aws() -> Sandbox {
    let sandbox = case();
    sandbox.write("modules/name/main.tf", "resource \"aws_eip\" \"a\" {\n  vpc = true\n}\n");
    sandbox.write("prod/name/.terraform.lock.hcl", lock_file("5.100.0").replace("random", "aws"));
    sandbox
}

const CHECK: &str = "check --config-only . --provider aws@6.46.0";

#[test]
fn check_reads_a_units_module() {
    on_aws().run(CHECK).exits(2).says("prod/name").says("modules/name/main.tf:2").says("vpc");
}

#[test]
fn check_reads_what_is_generated_and_names_the_block() {
    let sandbox = on_aws();
    sandbox.write("modules/name/main.tf", "");
    let block = "generate \"more\" {\n  path = \"more.tf\"\n  if_exists = \"overwrite\"\n  contents = <<END\n\
                 resource \"aws_eip\" \"b\" {\n  vpc = true\n}\nEND\n}\n";
    sandbox.write("root.hcl", format!("{block}{}", sandbox.text("root.hcl")));

    sandbox.run(CHECK).exits(2).says("root.hcl:6");
}

#[test]
fn check_does_not_pass_a_module_that_is_not_at_hand() {
    let sandbox = on_aws();
    sandbox.write("modules/name/main.tf", "");
    let unit = sandbox.text("prod/name/terragrunt.hcl");
    sandbox.write(
        "prod/name/terragrunt.hcl",
        unit.replace("../../modules/name", "git::https://git.invalid/a"),
    );

    sandbox.run(&format!("{CHECK} --strict")).exits(1).says("its module is remote");
}
