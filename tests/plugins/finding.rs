//! Which binaries are run. A stand-in fails as a provider, so a plan that ran it is blocked.

use rstest::rstest;
use sha2::{Digest, Sha256};

use super::*;

fn unpacked(root: &str, namespace: &str, release: &str) -> String {
    let os = if cfg!(target_os = "macos") { "darwin" } else { std::env::consts::OS };
    let arch = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
    let package = format!("registry.opentofu.org/{namespace}/random/{release}/{os}_{arch}");
    format!("{root}/{package}/terraform-provider-random")
}

fn pinned_state() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.tfstate", old_string());
    sandbox.write(".terraform.lock.hcl", lock_file("3.9.0"));
    sandbox
}

#[rstest]
#[case(".terraform/providers", "A", "")]
#[case("cache", "TF_PLUGIN_CACHE_DIR", "cache")]
#[case("home/.terraform.d/plugins", "HOME", "home")]
#[case("data/opentofu/plugins", "XDG_DATA_HOME", "data")]
#[case("mirror", "TF_CLI_CONFIG_FILE", "rc")]
fn the_usual_places_are_searched(#[case] root: &str, #[case] variable: &str, #[case] value: &str) {
    let sandbox = pinned_state();
    let mirrors = "# filesystem_mirror { path = \"old\" }\nprovider_installation {\n  \
                   filesystem_mirror {\n    include = [\"*/*/*\"]\n    path = \"mirror\"\n  }\n}\n";
    sandbox.write("rc", mirrors);
    stand_in(&sandbox, &unpacked("old", "hashicorp", "3.9.0"), "");
    stand_in(&sandbox, &unpacked(root, "hashicorp", "3.9.0"), "");

    sandbox.run_with("plan a.tfstate --no-plugins", &[(variable, value)]).exits(0);
    assert_eq!(starts(&sandbox), []);
    let ran = sandbox.run_with("plan a.tfstate", &[(variable, value)]);

    ran.exits(1).says(&unpacked(root, "hashicorp", "3.9.0"));
}

#[rstest]
#[case::other_release(unpacked("plugins", "hashicorp", "3.8.0"))]
#[case::a_fork(unpacked("plugins", "example", "3.9.0"))]
#[case::other_platform("plugins/windows_arm64/terraform-provider-random_v3.9.0".to_owned())]
#[case::checksums("plugins/terraform-provider-random_3.9.0_SHA256SUMS".to_owned())]
fn other_packages_are_not_run(#[case] name: String) {
    let sandbox = pinned_state();
    stand_in(&sandbox, &name, "");

    sandbox.run("plan a.tfstate --plugin-dir plugins").exits(0).says("1 pending");

    assert_eq!(starts(&sandbox), []);
}

#[test]
fn nothing_runs_because_a_state_names_it() {
    let sandbox = Sandbox::new();
    sandbox.write("a.tfstate", old_string());
    stand_in(&sandbox, &unpacked(".terraform/providers", "hashicorp", "3.9.0"), "");
    stand_in(&sandbox, BARE, "");

    sandbox.run("plan a.tfstate --plugin-dir plugins").exits(0).says("no-target");
    sandbox.run("plan a.tfstate --provider random@3.9.0").exits(0).says("1 pending");

    assert_eq!(starts(&sandbox), []);
}

#[test]
fn a_binary_that_the_lock_file_does_not_list_is_not_run() {
    let sandbox = Sandbox::with("testdata/fleet/tf013-random");
    stand_in(&sandbox, BARE, "");

    sandbox.run("plan . --plugin-dir plugins").exits(1).says("the lock file does not list");

    assert_eq!(starts(&sandbox), []);
}

#[test]
fn conforming_without_a_binary_says_so() {
    pinned_state().run("plan . --conform").exits(0).says("needs the binary of random 3.9.0");
}

/// A packed mirror whose program notes its start, and the lock file's hash of that archive.
fn packed(sandbox: &Sandbox) -> String {
    stand_in(sandbox, "program", "");
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let plain =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    archive.start_file("terraform-provider-random", plain).unwrap();
    std::io::Write::write_all(&mut archive, &sandbox.read("program")).unwrap();
    let bytes = archive.finish().unwrap().into_inner();
    let platform = unpacked("", "", "").rsplit('/').nth(1).unwrap().to_owned();
    sandbox.write(&format!("mirror/terraform-provider-random_3.9.0_{platform}.zip"), &bytes);
    format!("zh:{}", hex::encode(Sha256::digest(bytes)))
}

fn pin(host: &str, hash: &str) -> String {
    let body = format!("version = \"3.9.0\"\n  hashes = [{hash:?}]");
    format!("provider \"{host}/hashicorp/random\" {{\n  {body}\n}}\n")
}

#[test]
fn the_hash_of_an_archive_vouches_only_for_that_archive() {
    let sandbox = pinned_state();
    stand_in(&sandbox, &unpacked(".terraform/providers", "hashicorp", "3.9.0"), "");
    let hash = packed(&sandbox);
    sandbox.write(".terraform.lock.hcl", pin("registry.terraform.io", "zh:00"));
    sandbox.run("plan a.tfstate --plugin-dir mirror").exits(1).says("the lock file does not list");
    sandbox.write(".terraform.lock.hcl", pin("registry.terraform.io", &hash));
    sandbox.run("plan a.tfstate").exits(1).says("the lock file does not list");
    assert_eq!(starts(&sandbox), []);

    sandbox.run("plan a.tfstate --plugin-dir mirror").exits(1).says("is no Terraform provider");
}

#[test]
fn the_hashes_under_both_registries_count() {
    let sandbox = pinned_state();
    let hash = packed(&sandbox);
    let pins = pin("registry.terraform.io", "h1:other") + &pin("registry.opentofu.org", &hash);
    sandbox.write(".terraform.lock.hcl", pins);

    sandbox.run("plan a.tfstate --plugin-dir mirror").exits(1).says("is no Terraform provider");
}
