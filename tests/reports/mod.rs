//! Markdown, CSV and HTML reports. What needs a browser, GitHub's Markdown parser or a terminal is
//! in `viewers/`, and is run by scripts/test-report.

mod csv;
mod markdown;

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::json;

use crate::support::*;

const LATEST: &str = "--provider random@latest";

fn with_old_string() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("s.tfstate", old_string());
    sandbox
}

#[rstest]
fn no_secret_is_shown(
    #[values("text", "json", "markdown", "csv", "html")] format: &str,
    #[values("audit", "plan --diff", "apply --diff --auto-approve")] command: &str,
) {
    let sandbox = with_old_string();
    let password = json!([{"attributes": {"length": 7, "number": true, "result": "hunter2"}}]);
    sandbox.write("password.tfstate", terraform_state("random_password", password).to_string());
    let bucket = json!([{
        "attributes": {"labels": {"shut": "hunter2"}},
        "sensitive_attributes": [[{"type": "get_attr", "value": "labels"}]],
    }]);
    sandbox.write("bucket.tfstate", terraform_state("google_storage_bucket", bucket).to_string());
    let mistyped = json!([{"schema_version": "hunter2", "attributes": {}}]);
    sandbox.write("mistyped.tfstate", terraform_state("random_string", mistyped).to_string());
    sandbox.write("cut.tfstate", old_string().split_inclusive("hunter2").next().unwrap());
    let line = format!("{command} . {LATEST} --provider google@latest --format {format}");

    let ran = sandbox.run_with(&line, &[("UPSTATE_LOG", "trace")]).exits(1);

    let ran = ran.says("random_password.a").says("cut.tfstate");
    let ran = if command == "audit" { ran } else { ran.says("(sensitive)").says("numeric") };
    ran.never_says("hunter2").never_says("$2a$");
}

#[rstest]
fn a_url_is_named_as_in_json(#[values("text", "markdown", "csv", "html")] format: &str) {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://user:hunter2@{}/state?token=hunter2", server.server_addr());
    let sandbox = with_old_string();
    let plan = |format| sandbox.run(&format!("plan {url} s.tfstate {LATEST} --format {format}"));

    let (json, ran) = std::thread::scope(|scope| {
        scope.spawn(|| {
            for request in server.incoming_requests() {
                request.respond(tiny_http::Response::from_string(old_string())).ok();
            }
        });
        let both = (plan("json"), plan(format));
        server.unblock();
        both
    });

    let report = json.json();
    let mut locations = items(&report["states"]).iter().map(|it| it["location"].as_str().unwrap());
    ran.says(locations.find(|it| it.starts_with("http://")).unwrap()).never_says("hunter2");
}

#[rstest]
fn names_cannot_command_the_terminal(#[values("markdown", "csv", "html")] format: &str) {
    let sandbox = Sandbox::new();
    let state = old_string().replace("\"a\"", r#""\u001b[2J\u009b\u202e""#);
    sandbox.write("\u{1b}[2J.tfstate", state);
    let mut stack = old_trail();
    stack["deployment"]["manifest"]["version"] = "3.0.0\u{202e}".into();
    sandbox.write("stack.json", stack.to_string());

    let line = format!("audit . {LATEST} --format {format}");
    let ran = sandbox.run_with(&line, &[("CLICOLOR_FORCE", "1")]).exits(0);

    ran.says("[2J").never_says("\u{1b}").never_says("\u{9b}").never_says("\u{202e}");
}

#[rstest]
#[case::markdown("markdown", "### upstate: 1 state\n")]
#[case::csv("csv", "location,status,")]
#[case::html("html", "<!DOCTYPE html>")]
fn a_report_is_alone_on_its_stream(#[case] format: &str, #[case] start: &str) {
    let sandbox = with_old_string();
    let is_report = |text: &str| {
        text.starts_with(start) && text.contains("upgraded") && text.contains("random_string.a")
    };

    let filtered = sandbox.feed(&format!("apply - {LATEST} --format {format}"), old_string());
    assert_eq!(filtered.json()["resources"][0]["instances"][0]["schema_version"], 2);
    assert!(is_report(&filtered.stderr), "{}", filtered.stderr);

    let asked = sandbox.feed(&format!("apply . {LATEST} --format {format}"), "yes\n").exits(0);
    assert!(is_report(&asked.stdout), "{}", asked.stdout);
    assert!(asked.stderr.contains("Upgrade 1 state?"));
    asked.says("upstate rollback ");
}

#[rstest]
fn the_format_changes_no_exit_code(#[values("markdown", "csv", "html")] format: &str) {
    let sandbox = Sandbox::new();
    let line = format!("plan . {LATEST} --detailed-exitcode --format {format}");

    sandbox.run(&line).exits(1);
    sandbox.run(&format!("{line} --allow-empty")).exits(0);
    sandbox.write("s.tfstate", old_string());
    sandbox.run(&line).exits(2);
    sandbox.write("t.tfstate", "{");
    sandbox.run(&line).exits(1);
}

#[rstest]
fn rollout_refuses_a_report_format(#[values("markdown", "csv", "html")] format: &str) {
    let sandbox = Sandbox::new();

    let ran = sandbox.run(&format!("rollout enable aws --format {format}")).exits(1);

    ran.says(&format!("--format {format} is only for audit, plan and apply"));
    assert!(sandbox.files().is_empty());
}

#[test]
fn a_large_page_is_the_same_without_a_temporary_folder() {
    let sandbox = Sandbox::new();
    (0..1500).for_each(|n| sandbox.write(&format!("é{n}.tfstate"), old_string()));
    let line = "audit . --format html";

    let spooled = sandbox.run(line).exits(0).stdout;
    let in_memory = sandbox.run_with(line, &[("TMPDIR", "nonesuch")]).exits(0).stdout;

    assert!(spooled.len() > 512 << 10);
    assert_eq!(spooled.matches("<tr class=\"behind\">").count(), 1500);
    assert!(spooled == in_memory);
}
