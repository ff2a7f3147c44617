//! Programs that are no working provider.

use std::os::unix::net::UnixListener;

use rstest::rstest;
use serde_json::json;

use super::*;

const APPLY: &str = "apply . --auto-approve --provider random@3.9.0 --plugin-dir plugins";

#[rstest]
#[case::no_provider("echo hunter2; echo hunter2 >&2", "is no Terraform provider")]
#[case::exits_at_once("exit 0", "is no Terraform provider")]
#[case::protocol_4("echo '1|4|unix|/nowhere|netrpc'; exec sleep 600", "speaks plugin protocol 4")]
#[case::never_greets("exec sleep 600", "did not start within 2 s")]
#[case::never_answers("echo '1|5|unix|SOCKET|grpc|'; exec sleep 600", "gave no answer within 2 s")]
#[case::leaves_a_child("sleep 600 & echo $! >>STARTS; echo", "is no Terraform provider")]
fn fails_only_the_states_that_need_it(#[case] script: &str, #[case] cause: &str) {
    let sandbox = Sandbox::new();
    let socket = tempfile::tempdir_in("/tmp").unwrap();
    let _silent = UnixListener::bind(socket.path().join("s")).unwrap();
    let script = script.replace("SOCKET", socket.path().join("s").to_str().unwrap());
    stand_in(&sandbox, BARE, &script.replace("STARTS", sandbox.path("starts").to_str().unwrap()));
    let other = terraform_state("aws_vpc", json!([{"schema_version": 1, "attributes": {}}]));
    sandbox.write("other.tfstate", other.to_string());
    for name in ["a.tfstate", "b.tfstate", "c.tfstate"] {
        sandbox.write(name, old_string());
    }

    let line = format!("{APPLY} --plugin-timeout 2s");
    let ran = sandbox.run_with(&line, &[("UPSTATE_LOG", "trace")]);

    ran.exits(1).says(cause).says(BARE).says("3 blocked, 1 current").never_says("hunter2");
    assert_eq!(sandbox.text("a.tfstate"), old_string());
    assert_eq!(starts(&sandbox).len(), if script.contains("STARTS") { 2 } else { 1 });
    assert_no_stray_process(&sandbox);
}

#[test]
fn a_file_that_cannot_be_run_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write(BARE, "not a program");
    sandbox.write("a.tfstate", old_string());

    sandbox.run(APPLY).exits(1).says(&format!("{BARE} cannot be run"));
    sandbox.run(&format!("{APPLY}s")).exits(1).says("--plugin-dir pluginss does not exist");
}

#[test]
fn a_provider_gets_no_credentials_and_ends_with_upstate() {
    let sandbox = Sandbox::new();
    let seen = sandbox.path("seen");
    stand_in(&sandbox, BARE, &format!("env >{0}.new; mv {0}.new {0}; sleep 600", seen.display()));
    sandbox.write("a.tfstate", old_string());
    let mut upstate =
        sandbox.command(APPLY).env("AWS_SECRET_ACCESS_KEY", "hunter2").spawn().unwrap();
    eventually("the start", || seen.exists());

    upstate.kill().unwrap();
    upstate.wait().unwrap();

    assert_no_stray_process(&sandbox);
    let seen = sandbox.text("seen");
    let home = seen.lines().find_map(|line| line.strip_prefix("HOME=")).unwrap();
    assert!(!seen.contains("hunter2") && !std::path::Path::new(home).exists());
}

#[test]
fn a_provider_that_insists_on_tls_counts_as_no_binary() {
    let sandbox = Sandbox::new();
    let greeting = "echo '1|6|unix|/nowhere|grpc|Y2VydGlmaWNhdGU'; exec sleep 600";
    stand_in(&sandbox, BARE, greeting);
    stand_in(&sandbox, "plugins/terraform-provider-acme_v1.0.0", greeting);
    sandbox.write("a.tfstate", old_string());
    sandbox
        .write("b.tfstate", terraform_state("acme_thing", json!([{"attributes": {}}])).to_string());

    let ran = sandbox.run(&format!("{APPLY} --provider acme@1.0.0")).exits(0);

    ran.says("answers only over TLS").says("1 upgraded, 1 unchecked").never_says("--plugin-dir");
    assert_no_stray_process(&sandbox);
}
