//! Files as people save them, files that are no state, and folder searches.

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::{Value, json};

use crate::support::*;

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[rstest]
#[case::empty("", "the file is empty")]
#[case::blank(" \n", "the file is empty")]
#[case::truncated(old_string().split_inclusive("hunter2").next().unwrap().to_owned(), "cut short")]
#[case::text("hunter2", "a state starts with `{`")]
#[case::list("[1]", "not a Terraform, OpenTofu or Pulumi state")]
#[case::package(
    r#"{"name": "x", "version": "1.0.0"}"#,
    "not a Terraform, OpenTofu or Pulumi state"
)]
#[case::backend(r#"{"version": 3, "backend": {"type": "s3"}}"#, "the record of a backend")]
#[case::encrypted(std::fs::read("testdata/encrypted.tfstate").unwrap(), "encrypted by OpenTofu")]
#[case::conflict(old_string().replace("  \"serial\"", "<<<<<<< HEAD\n  \"serial\""), "merge conflict")]
#[case::latin_1(b"{\n\"\xE9\": 1}".to_vec(), "line 2 is not valid UTF-8")]
#[case::utf16_without_mark(utf16(&old_string(), u16::to_le_bytes), "UTF-16 without a byte order mark")]
#[case::bad_gzip(b"\x1F\x8B\x08".to_vec(), "compressed data is cut short")]
#[case::deep("[".repeat(100_000), "nested deeper than 200 levels")]
#[case::wrong_type(old_string().replace("\"schema_version\": 1", "\"schema_version\": \"hunter2\""), "line 15, column 29")]
#[case::key_twice(old_string().replace("\"id\"", "\"result\""), "given twice")]
#[case::instance_twice(terraform_state("random_pet", json!([{}, {}])).to_string(), "random_pet.a is in the state twice")]
#[case::bad_address(old_string().replace("provider[", "provider("), "no provider address")]
#[case::last_serial(old_string().replace("\"serial\": 1", "\"serial\": 18446744073709551615"), "no higher")]
#[case::lfs(
    "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n",
    "git lfs pull"
)]
#[case::git_crypt(b"\0GITCRYPT\0\xE9hunter2".to_vec(), "git-crypt unlock")]
#[case::plan(b"PK\x03\x04\x14\0\x08\0\xE9\0tfplan".to_vec(), "this is a plan file")]
#[case::shown(r#"{"format_version": "1.2", "terraform_version": "1.5.7"}"#, "this is a plan file")]
#[case::sops(r#"{"data": "ENC[AES256_GCM,data:aa]", "sops": {"version": "3.9.0"}}"#, "by sops")]
#[case::sops_as_yaml("version: ENC[AES256_GCM,data:aa]\nsops:\n  version: 3.9.0\n", "by sops")]
#[case::sops_in_part(old_string().replacen('{', r#"{"sops": {"encrypted_regex": "^id$"},"#, 1), "by sops")]
#[case::no_version(old_string().replace("1.5.7", "latest"), "`terraform_version` is no version")]
fn a_bad_file_is_named_and_left_alone(#[case] bytes: impl AsRef<[u8]>, #[case] message: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("bad.tfstate", &bytes);
    sandbox.write("good.tfstate", old_string());

    let ran = sandbox.run("apply . --provider random@latest --auto-approve");

    ran.exits(1)
        .says("bad.tfstate   failed")
        .says(message)
        .says("1 failed, 1 upgraded")
        .never_says("hunter2");
    assert_eq!(sandbox.read("bad.tfstate"), bytes.as_ref());
}

#[test]
fn a_later_format_is_blocked() {
    let state = json!({"version": 5, "serial": 1, "resources": "of another kind"});

    assert_eq!(verdict(&plan(&state, &upstate::Options::new())), "blocked unsupported");
}

#[rstest]
#[case::bom(format!("\u{feff}{}", old_string()).into_bytes())]
#[case::little_endian(utf16(&format!("\u{feff}{}", old_string()), u16::to_le_bytes))]
#[case::big_endian(utf16(&format!("\u{feff}{}", old_string()), u16::to_be_bytes))]
fn another_encoding_gives_the_clean_files_result(#[case] bytes: Vec<u8>) {
    let options = targeting("random", "latest");

    let plan = upstate::plan(&bytes, &options).unwrap();

    assert_eq!(verdict(&plan), "pending format schema");
    assert_eq!(
        plan.new_bytes(),
        upstate::plan(old_string().as_bytes(), &options).unwrap().new_bytes()
    );
}

#[test]
fn structure_is_read_in_any_letter_case_as_terraform_reads_it() {
    let state =
        old_string().replace("schema_version", "Schema_Version").replace("resources", "RESOURCES");

    let plan = upstate::plan(state.as_bytes(), &targeting("random", "latest")).unwrap();

    assert_eq!(written(&plan)["RESOURCES"][0]["instances"][0]["Schema_Version"], 2);
}

#[test]
fn a_folder_search_finds_live_states_only() {
    let sandbox = Sandbox::new();
    let stack = old_trail().to_string();
    let found = [
        ".hidden/A.TFSTATE",
        ".pulumi/stacks/app/dev.json",
        "app/terraform.tfstate",
        "export.json",
    ];
    let skipped = [
        ".pulumi/backups/app/dev/dev.1.json",
        ".pulumi/history/app/dev/dev-1.checkpoint.json",
        ".pulumi/stacks/app/dev.json.bak",
        "app/.terraform/terraform.tfstate",
        "app/terraform.tfstate.backup",
    ];
    for name in found.iter().chain(&skipped) {
        sandbox.write(name, if name.contains("json") { stack.clone() } else { old_string() });
    }
    sandbox.write("migrated/terraform.tfstate", "");
    sandbox.write("package.json", r#"{"version": "1.0.0"}"#);
    sandbox.write("notes.json", r#"{"latest": "urn:pulumi:dev::app::x"}"#);
    std::os::unix::fs::symlink(".", sandbox.path("loop")).unwrap();

    let report = sandbox.run("audit . app app/terraform.tfstate --format json").exits(0).json();

    let locations: Value =
        items(&report["states"]).iter().map(|it| it["location"].clone()).collect();
    assert_eq!(locations, json!(found));
}

#[rstest]
#[case("version = 1\rother = 2\r", "CR alone")]
#[case("```toml\nversion = 1\n```\n", "Markdown fence")]
#[case("version =\u{a0}1\n", "no-break")]
fn a_slip_in_a_toml_file_is_named(
    #[case] text: &str,
    #[case] cause: &str,
    #[values("plan --fleet a.toml", "rollout status --flags a.toml")] line: &str,
) {
    let sandbox = Sandbox::new();
    sandbox.write("a.toml", text);

    sandbox.run(line).exits(1).says("a.toml: line 1").says(cause);
}

#[test]
fn an_empty_state_that_is_named_still_fails() {
    let sandbox = Sandbox::new();
    sandbox.write("terraform.tfstate", "");

    sandbox.run("plan . terraform.tfstate").exits(1).says("the file is empty");
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_cannot_be_looked_into_fails() {
    let sandbox = Sandbox::new();
    // Not even root can read the start of this file.
    std::os::unix::fs::symlink("/proc/self/mem", sandbox.path("stack.json")).unwrap();

    sandbox.run("plan .").exits(1).says("stack.json   failed").says("whether it is a state");
}

#[rstest]
#[case("plan a.tfstate --enable asw", "--enable names the unknown provider asw; did you mean aws?")]
#[case("plan a.tfstate --disable aws,gpc", "provider gpc; did you mean gcp?")]
#[case(
    "plan a.tfstate --provider radnom@latest",
    "radnom and found no binary; did you mean random?"
)]
#[case("rollout enable cloudfare", "provider cloudfare; did you mean cloudflare?")]
#[case("rollout disable azurem", "provider azurem; did you mean azurerm?")]
#[case(
    "plan --fleet a.toml",
    "a.toml names the unknown provider kubernets; did you mean kubernetes?"
)]
#[case("plan a.tfstate --enable gcp,azure,helm,example,*", "")]
fn a_misspelt_provider_is_named(#[case] line: &str, #[case] warning: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("a.tfstate", old_string());
    sandbox
        .write("a.toml", "version = 1\n[[target]]\nlocation = '.'\nproviders.kubernets = '3.1.0'");

    let stderr = sandbox.run(line).exits(0).stderr;

    assert!(stderr.contains(warning), "{stderr}");
    assert_eq!(stderr.lines().count(), usize::from(!warning.is_empty()));
}
