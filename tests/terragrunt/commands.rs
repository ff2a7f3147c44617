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

#[test]
fn a_repair_goes_by_the_units_module_and_writes_beside_the_unit() {
    let sandbox = case();
    sandbox.write(STATE, sandbox.text(STATE).replace("random_string", "random_gone"));
    let forget = "apply . --workdirs --auto-approve --forget random_gone";

    sandbox.run(forget).exits(0).says("1 upgraded");

    let written =
        sandbox.files().into_keys().filter(|name| name.contains("import")).collect::<Vec<_>>();
    assert!(matches!(&written[..], [name] if name.starts_with("prod/name/")), "{written:?}");
}

#[test]
fn backend_check_sends_a_unit_to_backend_list() {
    case().run("backend check prod/name").exits(1).says("see `upstate backend list`");
}

#[test]
#[ignore = "needs real tools"]
fn with_real_tools_a_state_that_remote_state_encrypts_is_opened() {
    let sandbox = case();
    let encryption = "encryption = { key_provider = \"pbkdf2\", passphrase = get_env(\"PHRASE\") }";
    sandbox.write(
        "root.hcl",
        sandbox.text("root.hcl").replace("generate =", &format!("{encryption}\ngenerate =")),
    );
    sandbox.write("modules/name/main.tf", "resource \"terraform_data\" \"a\" {}\n");
    for name in [STATE, "prod/name/.terraform.lock.hcl"] {
        std::fs::remove_file(sandbox.path(name)).unwrap();
    }
    let phrase = ("PHRASE", "a made-up passphrase");
    let mut apply = terragrunt(&sandbox, "prod/name", "apply -auto-approve");
    apply.envs([phrase]);
    Ran::of(apply, "").exits(0);
    assert!(sandbox.text(STATE).contains("encrypted_data"));

    sandbox.run("audit --workdirs .").exits(1).says("PHRASE is not set");
    sandbox.run_with("audit --workdirs .", &[phrase]).exits(0).says("1 current");
}
