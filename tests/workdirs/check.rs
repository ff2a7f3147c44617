//! What `backend check` reports beyond its verdict, and where it takes its inputs from.

use std::collections::HashSet;

use pretty_assertions::assert_eq;
use rstest::rstest;

use super::*;

const STAGE: &str = "variable \"stage\" {}\n";

#[test]
fn a_missing_variable_is_named_with_its_lines() {
    case("var-missing").run("backend check").exits(1).says(
        "main.tf: line 3: var.stage, declared at main.tf: line 7, has no value; pass -var stage=",
    );
}

#[test]
fn text_shows_each_attribute_and_the_next_command() {
    let sandbox = case("backend-config-omitted-block-edited");
    let fingerprint = sandbox.run(CHECK).json()["fingerprint"].as_str().unwrap().to_owned();

    assert_eq!(
        sandbox.run("backend check").exits(0).stdout.replace(&fingerprint, "F"),
        ".   changed   backend \"local\"\n  \
         ~ store-config: moves the state\n      \
         path            \"main.tfstate\" -> \"next.tfstate\"\n      \
         workspace_dir   \"spaces\" -> (unset)\n\n\
         Fingerprint: F\n\
         To take the state along, run `init -migrate-state`.\n"
    );
}

#[rstest]
#[case(&backend("s3", ""), "uninitialized", 2)]
#[case("terraform {\n cloud {}\n}", "uninitialized", 2)]
#[case("", "unchanged", 0)]
fn without_a_record(#[case] text: &str, #[case] status: &str, #[case] code: i32) {
    let sandbox = Sandbox::new();
    sandbox.write("app/main.tf", text);

    assert_eq!(sandbox.run(&format!("{CHECK} app")).exits(0).json()["status"], status);
    sandbox.run("backend check app --detailed-exitcode").exits(code);
    sandbox.run("backend check").exits(1).says("no .tf or .tofu files");
    sandbox.run("backend check absent").exits(1).says("absent: ");
}

#[rstest]
#[case("local", json!({"path": "a"}), r#"path = "./a""#, "access-only")]
#[case("local", json!({"path": "a"}), r#"path = "../a""#, "moves-state")]
#[case("s3", json!({"region": "a"}), r#"region = "b""#, "access-only")]
#[case("s3", json!({}), r#"workspace_key_prefix = "env:""#, "access-only")]
#[case("s3", json!({}), r#"workspace_key_prefix = """#, "moves-state")]
#[case("s3", json!({"endpoint": "http://a"}), r#"endpoints = { s3 = "http://a" }"#, "access-only")]
#[case("s3", json!({}), r#"endpoints = { s3 = "http://a" }"#, "moves-state")]
#[case("gcs", json!({"prefix": "a"}), r#"prefix = "a/""#, "access-only")]
#[case("azurerm", json!({"key": "a"}), r#"key = "b""#, "moves-state")]
#[case("http", json!({"address": "http://u:old@a/s"}), r#"address = "http://u:new@a/s""#, "access-only")]
#[case("http", json!({"address": "http://a/s?id=1"}), r#"address = "http://a/s?id=2""#, "moves-state")]
#[case("pg", json!({"conn_str": "postgres://u:old@h/d"}), r#"conn_str = "host=h port=5432 dbname='d'""#, "access-only")]
#[case("pg", json!({"conn_str": "postgres://u@h/d"}), r#"conn_str = "postgres://u@h/e""#, "moves-state")]
#[case("consul", json!({"path": "a"}), r#"path = "b""#, "unknown")]
fn a_change_says_whether_it_moves_the_state(
    #[case] kind: &str,
    #[case] config: Value,
    #[case] body: &str,
    #[case] effect: &str,
) {
    let sandbox = Sandbox::new();
    sandbox.write("main.tf", backend(kind, body));
    sandbox.write(RECORD, record(kind, config));

    assert_eq!(sandbox.run(CHECK).json()["changes"][0]["effect"], effect);
}

/// The Azure store signs in at the same host that this takes the state to be at.
#[rstest]
#[case("recorded", "other", "access-only")]
#[case("other", "recorded", "moves-state")]
fn the_longer_name_of_azures_metadata_variable_wins(
    #[case] hostname: &str,
    #[case] host: &str,
    #[case] effect: &str,
) {
    let sandbox = Sandbox::new();
    sandbox.write("main.tf", backend("azurerm", ""));
    sandbox.write(RECORD, record("azurerm", json!({"metadata_host": "recorded"})));
    let environment = [("ARM_METADATA_HOSTNAME", hostname), ("ARM_METADATA_HOST", host)];

    assert_eq!(sandbox.run_with(CHECK, &environment).json()["changes"][0]["effect"], effect);
}

/// As the sources of OpenTofu and of Terraform record `tags`.
#[rstest]
#[case(json!(["a", "b"]))]
#[case(json!({"value": ["b", "a"], "type": ["tuple", ["string", "string"]]}))]
fn a_cloud_block_is_compared_like_a_backend(#[case] tags: Value) {
    let sandbox = Sandbox::new();
    let block = "terraform {\n cloud {\n workspaces { tags = [\"b\", \"a\"] }\n }\n}";
    sandbox.write(RECORD, record("cloud", json!({"workspaces": {"name": null, "tags": tags}})));

    sandbox.write("main.tf", block);
    assert_eq!(sandbox.run(CHECK).json()["status"], "unchanged");
    sandbox.write("main.tf", block.replace("\"a", "\"c"));
    assert_eq!(sandbox.run(CHECK).json()["changes"][0]["attributes"], json!(["workspaces"]));
}

#[test]
fn every_change_of_a_state_store_is_reported() {
    let sandbox = case("state-store-provider-downgraded");
    sandbox
        .write("main.tf", sandbox.text("main.tf").replace("north", "south").replace("states", "x"));

    let report = sandbox.run(CHECK).exits(0).never_says("south").json();

    assert_eq!(
        kinds(&report["changes"]),
        ["provider-downgraded", "provider-config", "store-config"]
    );
}

#[rstest]
#[case("http", r#"address = "https://u:hunter2@host/s""#, "https://(hidden)@host/s")]
#[case("http", r#"address = "https://host/s?token=hunter2""#, "https://host/s?(hidden)")]
#[case("http", r#"address = "https://u:a#hunter2@host/s""#, "-> (hidden)")]
#[case("http", r#"headers = { Authorization = "hunter2" }"#, "-> (hidden)")]
#[case("s3", r#"assume_role = { role_arn = "r", external_id = "hunter2" }"#, r#""role_arn":"r""#)]
#[case("pg", r#"conn_str = "password=hunter2""#, "-> (hidden)")]
#[case("consul", r#"unheard_of = "hunter2""#, "-> (hidden)")]
#[case("local", r#"path = "a\u001b[2Jb\u202e""#, r#""a\u001b[2Jb\u{202e}""#)]
fn only_what_is_harmless_is_shown(#[case] kind: &str, #[case] body: &str, #[case] shown: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("main.tf", backend(kind, body));
    sandbox.write(RECORD, record(kind, json!({"unheard_of": null})));

    sandbox.run("backend check").exits(0).says(shown).never_says("hunter2");
}

#[test]
fn the_fingerprint_follows_names_and_values_and_nothing_else() {
    let sandbox = Sandbox::new();
    let of = |kind: &str, body: &str, options: &str| {
        sandbox.write("main.tf", backend(kind, body));
        sandbox.run(&format!("{CHECK} {options}")).exits(0).json()["fingerprint"].to_string()
    };
    let different = [
        of("s3", "key = \"x\"\nencrypt = true", ""),
        of("s3", "bucket = \"x\"\nencrypt = true", ""),
        of("s3", "bucket = \"x\"", ""),
        of("gcs", "bucket = \"x\"", ""),
        of("s3", "secret_key = \"x\"", ""),
        of("s3", "secret_key = \"y\"", ""),
        of("s3", "token = \"y\"", ""),
    ];
    assert_eq!(different.iter().collect::<HashSet<_>>().len(), different.len());

    sandbox.write(RECORD, record("s3", json!({"key": "other"})));
    assert_eq!(of("s3", "encrypt = \"true\"\nacl = null", "-backend-config key=x"), different[0]);
    assert_eq!(of("s3", "", "-backend-config secret_key=x"), different[4]);
}

#[rstest]
#[case("", &[("TF_CLI_ARGS_init", "-upgrade -var 'stage=a b'")], "a b")]
#[case("-var stage=typed", &[("TF_CLI_ARGS_init", "-var=stage=a")], "typed")]
#[case("-var-file a.json -var stage=last", &[], "last")]
#[case("-var stage=first --var-file a.json", &[], "${not a template}")]
#[case("-backend-config path=x -backend-config b.hcl", &[("TF_VAR_stage", "a")], "a-b")]
#[case("", &[("TF_VAR_stage", "a"), ("TF_CLI_ARGS", "-backend-config=\"path=x=y\"")], "x=y")]
#[case::no_comments("", &[("TF_CLI_ARGS", "-var stage=a #b -var stage=#c")], "#c")]
#[case::crlf("", &[("TF_CLI_ARGS", "-upgrade\r-var stage=a\r\n")], "a")]
#[case::escapes("", &[("TF_CLI_ARGS", r#"-var stage=a\ "\"b"'\c'"#)], r#"a "b\c"#)]
fn options_come_in_order(
    #[case] options: &str,
    #[case] environment: &[(&str, &str)],
    #[case] path: &str,
) {
    let sandbox = showing("var.stage", STAGE);
    sandbox.write("a.json", r#"{"stage": "${not a template}"}"#);
    sandbox.write("b.hcl", r#"path = "${var.stage}-b""#);

    assert_eq!(shown(sandbox.run_with(&format!("{CHECK} {options}"), environment)), path);
}

#[test]
fn the_data_folder_holds_the_record_and_the_workspace() {
    let sandbox = showing("terraform.workspace", "");
    sandbox.write("data/terraform.tfstate", record("local", json!({"path": "blue"})));
    sandbox.write("data/environment", "blue");
    let moved = ("TF_DATA_DIR", "data");

    assert_eq!(shown(sandbox.run(CHECK)), "default");
    assert_eq!(sandbox.run_with(CHECK, &[moved]).json()["status"], "unchanged");
    assert_eq!(shown(sandbox.run_with(CHECK, &[moved, ("TF_WORKSPACE", "green")])), "green");
}

#[test]
fn overrides_replace_locals_and_parts_of_variables() {
    let base = "locals {\n a = 1\n b = 2\n}\nvariable \"c\" {\n type = number\n default = 0\n}\n";
    let sandbox = showing(r#""${local.a}${local.b}${var.c}""#, base);
    sandbox.write(
        "a_override.tf.json",
        r#"{"locals": {"b": 5}, "variable": {"c": {"default": "07"}}}"#,
    );

    assert_eq!(shown(sandbox.run(CHECK)), "157");
}

#[rstest]
#[case("override.tf")]
#[case("versions.tofu")]
fn required_providers_follows_overrides_and_hiding(#[case] winner: &str) {
    let sandbox = Sandbox::new();
    let mut state = terraform_state("acme_thing", json!([{"attributes": {}}]));
    state["resources"][0]["provider"] = "provider.acme".into();
    sandbox.write("terraform.tfstate", state.to_string());
    for (file, owner) in [("versions.tf", "loser"), (winner, "winner")] {
        let entry = format!("acme = {{ source = \"{owner}/acme\" }}");
        sandbox.write(file, format!("terraform {{\n required_providers {{\n {entry}\n }}\n}}\n"));
    }

    sandbox.run("plan terraform.tfstate").exits(0).says("winner/acme");
}

#[test]
fn other_formats_are_a_usage_error() {
    showing("1", "").run("backend check --format csv").exits(1).says("takes text or json");
}
