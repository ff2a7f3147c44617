//! The cases of `testdata/terragrunt/language.toml`, for upstate and for real Terragrunt.

use std::collections::BTreeMap;

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde::Deserialize;

use super::*;

const UNIT: &str = "live/eu/app";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Case {
    unit: String,
    #[serde(default)]
    files: BTreeMap<String, String>,
    #[serde(default)]
    variables: BTreeMap<String, String>,
    state: String,
    refusal: Option<String>,
}

pub(crate) fn cases() -> BTreeMap<String, Case> {
    toml::from_str(&std::fs::read_to_string("testdata/terragrunt/language.toml").unwrap()).unwrap()
}

/// With each line `@state EXPRESSION` as a block that puts the state at `/states/` and its value.
fn expanded(text: &str) -> String {
    let line = |line: &str| match line.strip_prefix("@state ") {
        Some(expression) => format!(
            "remote_state {{\nbackend = \"local\"\n\
             generate = {{ path = \"backend.tf\", if_exists = \"overwrite\" }}\n\
             config = {{ path = \"/states/${{{expression}}}\" }}\n}}\n"
        ),
        None => format!("{line}\n"),
    };
    text.lines().map(line).collect()
}

fn with_unit(text: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(&format!("{UNIT}/terragrunt.hcl"), expanded(text));
    sandbox.write(&format!("{UNIT}/main.tf"), "");
    sandbox
}

impl Case {
    pub(crate) fn sandbox(&self) -> Sandbox {
        let sandbox = with_unit(&self.unit);
        std::fs::create_dir(sandbox.path(".git")).unwrap();
        self.files.iter().for_each(|(name, text)| sandbox.write(name, expanded(text)));
        self.variables.iter().fold(sandbox, |sandbox, (name, value)| sandbox.exporting(name, value))
    }
}

#[test]
fn each_case_gives_its_state_or_is_refused() {
    let mut wrong = Vec::new();
    for (name, case) in cases() {
        let root = &listed(&case.sandbox(), &[])[UNIT];

        let is_right = match &case.refusal {
            Some(refusal) => {
                root["location"].is_null() && root["notes"].to_string().contains(refusal)
            }
            None => root["location"] == format!("/states/{}", case.state),
        };
        if !is_right {
            wrong.push(format!("{name}: {root}"));
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
#[ignore = "needs real tools"]
fn with_real_tools_each_case_gives_its_state() {
    let mut wrong = Vec::new();
    for (name, case) in cases() {
        let sandbox = case.sandbox();
        sandbox.git("", "init -q");
        let mut init = terragrunt(&sandbox, UNIT, "init");
        init.envs(&case.variables);

        let ran = Ran::of(init, "");

        let record =
            sandbox.files().into_keys().find(|it| it.ends_with(".terraform/terraform.tfstate"));
        let path = record.map(|record| sandbox.json(&record)["backend"]["config"]["path"].take());
        if path != Some(format!("/states/{}", case.state).into()) {
            wrong.push(format!("{name}: {path:?} {}", ran.stderr));
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[rstest]
#[case("@state local.a\nlocals {\na = local.b\nb = local.a\n}", "depends on itself")]
#[case(
    "@state read_terragrunt_config(\"terragrunt.hcl\").remote_state.config.path",
    "terragrunt.hcl: line "
)]
#[case("include {\npath = \"terragrunt.hcl\"\n}", "has an `include` too")]
#[case(
    "include {\npath = read_terragrunt_config(\"terragrunt.hcl\").locals.a\n}",
    "terragrunt.hcl: line "
)]
#[case("include {\npath = \"/dev/zero\"\n}", "line 1: the included file is missing")]
#[case("@state get_env(\"STAGE\")", "line 4: get_env(): STAGE is not set")]
#[case("@state try(sops_decrypt_file(\"a\"), \"b\")", "it needs sops_decrypt_file()")]
#[case("@state can(run_cmd(\"true\"))", "it needs run_cmd()")]
#[case("@state try(get_repo_root(), \"b\")", "in no git repository")]
#[case("@state try(yamldecode(\"0x1F\"), \"b\")", "put it in quotes")]
#[case("remote_state {\nbackend = \"s3\"\nconfig = {}\n}", "has no backend \"s3\" block")]
#[case("remote_state {\nbackend = ", "terragrunt.hcl: line ")]
#[case(
    "terraform {\nsource = \"git::https://me:hunter2@git.invalid/a\"\n}",
    "run `terragrunt init`"
)]
fn a_unit_that_cannot_be_followed_says_why(#[case] unit: &str, #[case] message: &str) {
    with_unit(unit).run("backend list").exits(1).says(message).never_says("hunter2");
}

#[rstest]
#[case::short(20, 0, "/states/7")]
#[case::long(500, 1, "past upstate's limit")]
fn a_chain_of_files_has_a_limit(#[case] length: usize, #[case] code: i32, #[case] message: &str) {
    let read = |number: usize| format!("read_terragrunt_config(\"{number}.hcl\").locals.a");
    let sandbox = with_unit(&format!("@state {}", read(0)));
    for number in 0..=length {
        let value = if number == length { "7".to_owned() } else { read(number + 1) };
        sandbox.write(&format!("{UNIT}/{number}.hcl"), format!("locals {{\na = {value}\n}}\n"));
    }

    sandbox.run("backend list").exits(code).says(message);
}

#[rstest]
#[case::size(format!("#{}", " ".repeat(4 << 20)), "larger than 4 MiB")]
#[case::depth(format!("inputs = {}", "[".repeat(100_000)), "past the limit of 64 levels")]
fn a_unit_past_a_limit_is_refused(#[case] unit: String, #[case] message: &str) {
    with_unit(&unit).run("backend list").exits(1).says("terragrunt.hcl").says(message);
}

#[test]
fn files_that_read_each_other_a_trillion_times_are_refused() {
    let sandbox = with_unit("@state read_terragrunt_config(\"0.hcl\").locals.a");
    for number in 0..12 {
        let next = format!("read_terragrunt_config(\"{}.hcl\").locals.a", number + 1);
        let ten = vec![next; 10].join(", ");
        sandbox.write(&format!("{UNIT}/{number}.hcl"), format!("locals {{\na = max({ten})\n}}\n"));
    }
    sandbox.write(&format!("{UNIT}/12.hcl"), "locals {\na = 7\n}\n");

    sandbox.run("backend list").exits(1).says("past upstate's limit");
}
