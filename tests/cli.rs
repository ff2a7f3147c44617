//! The command line's contract: exit codes, streams, reports and what they must not show.

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::{Value, json};

use crate::support::*;

#[rstest]
#[case::nothing("", "Usage")]
#[case::unknown_option("plan . --nonesuch", "--nonesuch")]
#[case::no_target("plan", "TARGET")]
#[case::partial_release("plan . --provider aws@6", "NAME@VERSION")]
#[case::two_releases("plan . --provider gcp@6.0.1 --provider google@7.0.0", "two releases")]
#[case::bad_source("plan . --provider-source aws=aws", "NAMESPACE/NAME")]
#[case::no_jobs("plan . --jobs 0", "--jobs")]
#[case::missing_file("plan nonesuch.tfstate", "check the path")]
#[case::missing_flags("plan . --flags nonesuch.toml", "nonesuch.toml")]
#[case::filter_and_more("apply - .", "no other target")]
#[case::url("plan consul://user:hunter2@localhost/db", "upstate reads s3://")]
fn every_error_exits_with_1(#[case] line: &str, #[case] message: &str) {
    Sandbox::new().run(line).exits(1).says(message).never_says("hunter2");
}

#[test]
fn behind_counts_as_due_and_an_error_outranks_it() {
    let sandbox = Sandbox::new();
    sandbox.write("s.tfstate", old_string());

    sandbox.run("audit .").exits(0).says("behind");
    sandbox.run("audit . --detailed-exitcode").exits(2);
    sandbox.run("audit . nonesuch --detailed-exitcode").exits(1);
}

#[test]
fn a_dash_makes_apply_a_filter() {
    let sandbox = Sandbox::new();
    sandbox.write(".terraform.lock.hcl", lock_file("3.9.0"));

    let upgraded = sandbox.feed("apply -", old_string()).exits(0);
    assert_eq!(upgraded.json()["resources"][0]["instances"][0]["schema_version"], 2);
    assert!(upgraded.stderr.contains("1 upgraded"));

    assert_eq!(sandbox.feed("apply -", &*upgraded.stdout).exits(0).stdout, upgraded.stdout);
    assert_eq!(
        sandbox.feed("apply - --provider random@3.1.0", &*upgraded.stdout).exits(1).stdout,
        ""
    );
    assert_eq!(sandbox.feed("apply -", "{").exits(1).stdout, "");
    assert_eq!(sandbox.feed("plan - --format json", old_string()).state()["location"], "-");
}

#[test]
fn the_report_has_the_promised_fields() {
    let sandbox = Sandbox::new();
    sandbox.write("prod/s.tfstate", old_string());

    let report = sandbox.run("audit prod --provider random@3.9.0 --format json").exits(0).json();

    assert_eq!(
        report,
        json!({
            "report_version": 1,
            "states": [{
                "location": "prod/s.tfstate", "format": "terraform", "format_version": 4,
                "written_by": "1.5.7", "status": "pending",
                "coverage": {"instances": 1, "checked": 1},
                "changes": [{"kind": "schema", "address": "random_string.a", "from": 1, "to": 2}],
                "notes": [],
                "providers": [{
                    "provider": "hashicorp/random", "target": "3.9.0",
                    "readable_by": ["2.3.0", "3.1.0", "3.4.1", "3.4.3", "3.9.0"],
                    "stored": [{"type": "random_string", "schema_version": 1, "count": 1}],
                }],
            }],
            "summary": {
                "states": {"pending": 1}, "notes": {}, "coverage": {"instances": 1, "checked": 1},
            },
            "run": null,
        })
    );
}

#[test]
fn reports_and_the_flag_file_fit_their_schemas() {
    let sandbox = Sandbox::with("testdata/cases");
    sandbox.write("stack.json", old_trail().to_string());
    let check = |name: &str, document: &Value| {
        let schema = sandbox.run(&format!("schema {name}")).exits(0).json();
        jsonschema::validate(&schema, document).map_err(|error| error.to_string())
    };

    for (schema, line) in [
        ("report", "plan . --diff --provider random@latest"),
        ("report", "apply . --auto-approve --enable aws"),
        ("rollback", "rollback --auto-approve"),
        ("rollout", "rollout status ."),
    ] {
        let mut report = sandbox.run(&format!("{line} --format json")).json();
        assert_eq!(check(schema, &report), Ok(()));
        report["report_version"] = json!("one");
        assert!(check(schema, &report).is_err());
    }
    let mut flags: Value = toml::from_str(include_str!("../feature-flags.toml")).unwrap();
    assert_eq!(check("flags", &flags), Ok(()));
    flags["zero_default_schema_version"]["stagee"] = json!(1);
    assert!(check("flags", &flags).is_err());
}

#[test]
fn audit_runs_no_step_and_plan_traces_each() {
    let sandbox = Sandbox::new();
    sandbox.write("s.tfstate", old_string());
    let log = |command| {
        sandbox
            .run_with(&format!("{command} . --provider random@latest"), &[("UPSTATE_LOG", "trace")])
    };

    log("audit").says("state{location=\"s.tfstate\"}").never_says("step{");
    log("plan")
        .says("resource{address=\"random_string.a\"}")
        .says("step{from=1}")
        .never_says("hunter2");
}

#[test]
fn a_diff_masks_what_may_be_sensitive() {
    let sandbox = Sandbox::new();
    let password = json!([{"attributes": {"length": 7, "number": true, "result": "hunter2"}}]);
    sandbox.write("password.tfstate", terraform_state("random_password", password).to_string());
    let bucket = json!([{
        "attributes": {"labels": {"open": "plain", "shut": "hunter2"}},
        "sensitive_attributes": [[
            {"type": "get_attr", "value": "labels"},
            {"type": "index", "value": {"value": "shut", "type": "string"}},
        ]],
    }]);
    sandbox.write("bucket.tfstate", terraform_state("google_storage_bucket", bucket).to_string());
    let line = "plan . --diff --provider random@latest --provider google@latest";

    let text = sandbox.run(line).exits(0).never_says("hunter2").never_says("$2a$");
    text.says("bcrypt_hash: null -> (sensitive)")
        .says("numeric: null -> true")
        .says("effective_labels.open: null -> \"plain\"")
        .says("effective_labels.shut: null -> (sensitive)");
    sandbox.run(&format!("{line} --format json")).never_says("hunter2").never_says("$2a$");
}

#[rstest]
fn names_cannot_command_the_terminal(#[values("text", "json")] format: &str) {
    let sandbox = Sandbox::new();
    sandbox
        .write("\u{1b}[2J.tfstate", old_string().replace("\"a\"", r#""\u001b[2J\u009b\u202e\n""#));

    let ran = sandbox.run(&format!("plan . --provider random@latest --format {format}")).exits(0);

    ran.says("[2J").never_says("\u{1b}").never_says("\u{9b}").never_says("\u{202e}");
}

#[test]
fn the_next_command_is_safe_to_paste() {
    let sandbox = Sandbox::new();
    sandbox.write("it's$(x).tfstate", old_string());

    let ran = sandbox.run("plan it's$(x).tfstate --provider random@latest -detailed-exitcode");

    ran.says("To upgrade: upstate apply 'it'\\''s$(x).tfstate' --provider random@latest\n");
}

#[test]
fn the_order_does_not_depend_on_the_number_of_jobs() {
    let sandbox = Sandbox::new();
    (0..300).for_each(|n| {
        sandbox.write(&format!("{n}.tfstate"), if n % 7 == 0 { "{".into() } else { old_string() })
    });

    let [one, many] =
        [1, 8].map(|jobs| sandbox.run(&format!("audit . --format json --jobs {jobs}")).json());

    assert_eq!(one["summary"]["states"], json!({"failed": 43, "behind": 257}));
    assert!(one == many);
}

#[rstest]
fn completions_know_the_options(#[values("bash", "zsh", "fish")] shell: &str) {
    Sandbox::new().run(&format!("completions {shell}")).exits(0).says("upgrade-pulumi");
}

#[test]
fn an_audit_lists_only_the_first_changes_of_a_large_state() {
    let sandbox = Sandbox::new();
    let instance = |n| json!({"index_key": n, "schema_version": 1, "attributes": {}});
    sandbox.write(
        "a.tfstate",
        terraform_state("random_string", (0..130).map(instance).collect()).to_string(),
    );

    let run = |command| sandbox.run(&format!("{command} . --provider random@3.9.0")).exits(0);

    run("audit").says("130 instances").says("a[99]").says("and 30 more").never_says("a[100]");
    run("plan --verbose").says("a[129]");
}
