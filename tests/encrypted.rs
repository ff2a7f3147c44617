//! States that OpenTofu encrypted.

use std::fs;

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::Value;

use crate::real_tools;
use crate::support::*;

const APPLY: &str = "apply . --auto-approve --diff --provider random@3.9.0";

fn recorded() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    sandbox.write("terraform.tfstate", fs::read("testdata/encrypted.tfstate").unwrap());
    (sandbox, fs::read_to_string("testdata/encrypted/default/encryption.hcl").unwrap())
}

#[test]
fn a_state_and_its_backup_stay_encrypted() {
    let (sandbox, settings) = recorded();
    let (old, variables) =
        (sandbox.files(), [("TF_ENCRYPTION", &*settings), ("UPSTATE_LOG", "trace")]);

    sandbox.run_with(APPLY, &variables).exits(0).says("1 upgraded").never_says("made-up");

    for (name, bytes) in sandbox.files().into_iter().chain(files(&sandbox.data())) {
        let text = String::from_utf8(bytes).unwrap();
        assert!(!text.contains("made-up") && !text.contains("random_string"), "{name}");
    }
    sandbox.run_with(APPLY, &variables).exits(0).says("1 current");
    sandbox.run_with("audit .", &variables).says("OpenTofu 1.");
    sandbox.run("rollback --auto-approve").exits(0);
    assert!(sandbox.files() == old);
}

#[rstest]
#[case::wrong_passphrase("for tests", "for others", "passphrase")]
#[case::other_key_provider("pbkdf2", "aws_kms", "aws_kms")]
fn a_state_that_cannot_be_opened_is_left_alone(
    #[case] from: &str,
    #[case] to: &str,
    #[case] why: &str,
) {
    let (sandbox, settings) = recorded();
    let old = sandbox.files();

    let ran = sandbox.run_with(APPLY, &[("TF_ENCRYPTION", &settings.replace(from, to))]);

    ran.exits(1).says(why).never_says("made-up");
    assert!(sandbox.files() == old);
}

#[test]
fn a_directory_gives_the_settings_with_its_variables() {
    let sandbox = Sandbox::with("testdata/encrypted/chained");
    let line = "audit --workdirs .";

    sandbox.run(line).exits(1).says("phrase");
    sandbox
        .run_with(line, &[("TF_VAR_phrase", "made-up passphrase for tests")])
        .exits(0)
        .says("1 current");
}

#[test]
#[ignore = "needs real tools"]
fn real_tools_read_what_upstate_sealed() {
    let (sandbox, settings) = recorded();
    let source = "random = { source = \"registry.terraform.io/hashicorp/random\" }";
    sandbox.write(
        "main.tf",
        format!(
            "terraform {{\nrequired_providers {{\n{source}\n}}\nencryption {{\n{settings}}}\n}}\n\
             resource \"random_string\" \"suffix\" {{\nlength = 8\nspecial = false\n}}\n\
             output \"note\" {{\nvalue = \"made-up secret\"\nsensitive = true\n}}\n"
        ),
    );

    sandbox.run(APPLY).exits(0).says("1 upgraded");

    real_tools::init(&sandbox, "tofu").exits(0);
    let (old, new) = (
        read_json("testdata/encrypted/default/plain.tfstate"),
        real_tools::run(&sandbox, "tofu state pull").exits(0).json(),
    );
    let instance = |state: &Value| state["resources"][0]["instances"][0].clone();
    assert_eq!(instance(&new)["schema_version"], 2);
    assert_eq!(instance(&new)["attributes"]["result"], instance(&old)["attributes"]["result"]);
    real_tools::run(&sandbox, "tofu plan -detailed-exitcode").exits(0);
}
