//! The text that people read: grouped for a large fleet, with no log line, and one spelling of a path.

use rstest::rstest;
use serde_json::json;

use crate::support::*;

const CUT_SHORT: &str = r#"{"version": 4, "resources": ["#;

/// Copies of the recorded fleet's states in turn, in the folders `0` to `count - 1`.
fn recorded_fleet(count: usize) -> Sandbox {
    let recorded = files("testdata/fleet".as_ref());
    let models: Vec<_> =
        recorded.keys().filter_map(|name| name.strip_suffix("/terraform.tfstate")).collect();
    let sandbox = Sandbox::new();
    for number in 0..count {
        for name in ["terraform.tfstate", ".terraform.lock.hcl"] {
            let bytes = &recorded[&format!("{}/{name}", models[number % models.len()])];
            sandbox.write(&format!("{number}/{name}"), bytes);
        }
    }
    sandbox
}

fn pending_fleet(count: usize) -> Sandbox {
    let names: Vec<_> = (0..count).map(|number| format!("{number:02}/terraform.tfstate")).collect();
    Sandbox::pending(&names.iter().map(String::as_str).collect::<Vec<_>>())
}

#[rstest]
fn two_hundred_states_fit_a_screen_that_ends_with_the_failure(
    #[values("audit", "plan")] command: &str,
) {
    let sandbox = recorded_fleet(200);
    sandbox.write("66/terraform.tfstate", CUT_SHORT);

    let ran = sandbox.run(&format!("{command} .")).exits(1).says("200 states: 1 failed");

    let lines: Vec<_> = ran.stdout.lines().collect();
    let [.., cause, state] = lines[..] else { panic!("{lines:?}") };
    assert!(lines.len() <= 80 && ran.stderr.is_empty(), "{}{}", ran.stdout, ran.stderr);
    assert!(cause.starts_with("! 1 state failed") && cause.contains("cut short"), "{cause}");
    assert_eq!(state.trim(), "66/terraform.tfstate");
}

#[test]
fn a_finding_is_said_once_with_its_counts_and_examples() {
    let sandbox = pending_fleet(21);

    let ran = sandbox.run("plan .").exits(0);

    let expected = "\
~ schema 1 -> 2
    21 instances of random_string
    in 21 states: 00/terraform.tfstate, 01/terraform.tfstate and 19 more

21 states: 21 pending. Checked 21 of 21 instances.
To upgrade: upstate apply .
To list every state, add --verbose.
";
    pretty_assertions::assert_eq!(ran.stdout, expected);
}

#[rstest]
#[case::twenty_states(20, "plan .")]
#[case::verbose(21, "plan . --verbose")]
#[case::diff(21, "plan . --diff")]
#[case::apply(21, "apply . --auto-approve -v")]
fn every_state_is_listed(#[case] count: usize, #[case] line: &str) {
    let ran = pending_fleet(count).run(line).exits(0);

    assert_eq!(ran.stdout.matches("~ random_string.a ").count(), count);
}

#[test]
fn many_different_findings_are_cut_and_counted() {
    let sandbox = Sandbox::new();
    for number in 0..200 {
        let state = terraform_state(&format!("p{number}_thing"), json!([{"attributes": {}}]));
        sandbox.write(&format!("{number}.tfstate"), state.to_string());
    }

    let ran = sandbox.run("plan .").exits(0).says("Notes: 200 unchecked");

    assert!(ran.stdout.lines().count() < 40);
    ran.says("and 190 more, which --verbose lists");
}

#[test]
fn no_lost_value_is_cut_from_the_plan_that_is_approved() {
    let sandbox = Sandbox::new();
    for number in 0..30 {
        let attributes = json!({"id": "a", format!("gone_{number}_"): "value"});
        let state = terraform_state("random_pet", json!([{"attributes": attributes}]));
        sandbox.write(&format!("{number}.tfstate"), state.to_string());
    }

    let ran = sandbox.feed("apply . --repair --provider random@3.9.0", "no\n").exits(1);

    assert_eq!(ran.stdout.matches("values lost: gone_").count(), 30, "{}", ran.stdout);
}

#[rstest]
#[case::changes(1, "~ random_string.a[")]
#[case::notes(9, "! random_string.a[")]
fn one_states_long_list_is_cut(#[case] version: u64, #[case] line: &str) {
    let instance = |key| json!({"index_key": key, "schema_version": version, "attributes": {}});
    let sandbox = Sandbox::pending(&["a.tfstate"]);
    let state = terraform_state("random_string", (0..130).map(instance).collect());
    sandbox.write("a.tfstate", state.to_string());

    let brief = sandbox.run("plan .").says("and 30 more, which --verbose lists").stdout;
    let whole = sandbox.run("plan . --verbose").never_says("more").stdout;

    assert_eq!([brief, whole].map(|it| it.matches(line).count()), [100, 130]);
}

#[test]
fn one_states_lost_values_are_never_cut() {
    let instance = |key| json!({"index_key": key, "attributes": {"id": "a", "gone": "value"}});
    let sandbox = Sandbox::pending(&["a.tfstate"]);
    let state = terraform_state("random_pet", (0..130).map(instance).collect());
    sandbox.write("a.tfstate", state.to_string());

    let ran = sandbox.run("plan . --repair").exits(0);

    assert_eq!(ran.stdout.matches("values lost: gone").count(), 130);
}

#[rstest]
fn a_warning_is_still_shown_after_the_write(#[values(1, 21)] count: usize) {
    let sandbox = pending_fleet(count);
    let emptied = json!([{"schema_version": 0, "attributes": {"id": "a", "arn": ""}}]);
    sandbox.write("00/terraform.tfstate", terraform_state("aws_cloudtrail", emptied).to_string());

    let ran = sandbox.feed("apply . --provider aws@6.46.0", "yes\n").exits(0);

    assert_eq!(ran.stdout.matches("warning: ").count(), 2, "{}", ran.stdout);
}

#[test]
fn apply_and_rollback_end_with_what_they_could_not_do() {
    let sandbox = pending_fleet(30);
    let too_new = old_string().replace("\"schema_version\": 1", "\"schema_version\": 9");
    sandbox.write("03/terraform.tfstate", too_new);

    let applied = sandbox.feed("apply .", "yes\n").exits(1).says("1 blocked, 29 upgraded");
    sandbox.write("07/terraform.tfstate", old_string());
    let undone = sandbox.run("rollback --auto-approve").exits(1).says("1 failed, 28 restored");

    assert!(applied.stdout.ends_with("03/terraform.tfstate: random_string.a\n"));
    assert_eq!(applied.stdout.matches("~ schema 1 -> 2").count(), 1);
    let lines: Vec<_> = undone.stdout.lines().collect();
    assert_eq!((lines.len(), lines[3]), (5, "07/terraform.tfstate   failed"));
}

#[test]
fn a_name_in_a_group_cannot_command_the_terminal() {
    let sandbox = pending_fleet(21);
    sandbox.write("\u{7}\u{202e}.tfstate", CUT_SHORT);
    sandbox.write("\u{7}.tfstate", old_string().replace("random_string", "random_\\u0007"));

    let ran = sandbox.run("audit .").exits(1).says(r"\u{7}\u{202e}.tfstate");

    ran.never_says("\u{7}").never_says("\u{202e}");
}

#[test]
fn a_warning_is_no_log_line_and_is_not_repeated_for_a_whole_fleet() {
    let sandbox = Sandbox::new();
    for number in 0..30 {
        sandbox.write(&format!("{number}/main.tf"), "terraform {\nbackend \"http\" {}\n}\n");
    }

    let brief = sandbox.run("audit --workdirs .").stderr;
    let whole = sandbox.run("audit --workdirs . --verbose").stderr;

    assert!(brief.starts_with("warning: `upstate apply` will refuse 0: its backend \"http\""));
    assert!(brief.lines().all(|line| line.starts_with("warning: ")), "{brief}");
    assert_eq!((brief.lines().count(), whole.lines().count()), (6, 30));
}

#[rstest]
fn a_path_is_spelt_from_the_current_folder(
    #[values("plan", "plan --workdirs", "check --workdirs", "backend list")] command: &str,
    #[values(".", "./infra", "ABSOLUTE")] target: &str,
) {
    let sandbox =
        Sandbox::pending(&["infra/unit/terraform.tfstate", "infra/bad/terraform.tfstate"]);
    let config = r#"{ path = "${get_terragrunt_dir()}/terraform.tfstate" }"#;
    let generate = r#"{ path = "b.tf", if_exists = "overwrite" }"#;
    let unit = format!(
        "remote_state {{\nbackend = \"local\"\ngenerate = {generate}\nconfig = {config}\n}}\n"
    );
    sandbox.write("infra/unit/terragrunt.hcl", unit);
    sandbox.write("infra/bad/main.tf", "");
    sandbox.write("infra/bad/.terraform.lock.hcl", "provider {");
    sandbox.write("infra/other/main.tf", "terraform {\nbackend \"http\" {}\n}\n");
    let here = sandbox.path("").canonicalize().unwrap().display().to_string();

    let ran = sandbox.run(&format!("{command} {}", target.replace("ABSOLUTE", &here)));

    // The next command repeats what was typed.
    let lines = ran.stdout.lines().chain(ran.stderr.lines()).filter(|it| !it.starts_with("To "));
    let text = lines.collect::<Vec<_>>().join("\n");
    assert!(text.contains("infra/bad/"), "{text}");
    assert!(!text.contains(&here) && !text.contains("./"), "{text}");
}

#[rstest]
#[case::recorded("tofu111-current", "OpenTofu 1.11.5")]
#[case::by_terraform("tf115-current", "Terraform 1.15.5")]
#[case::given_its_registry_by_upstate("tf012-pinned", "Terraform 0.12.31")]
fn a_state_is_labelled_by_the_tool_that_wrote_it(#[case] name: &str, #[case] writer: &str) {
    let sandbox = Sandbox::with(format!("testdata/fleet/{name}"));
    sandbox.run("apply terraform.tfstate --auto-approve").exits(0);

    for format in ["text", "markdown", "html"] {
        sandbox.run(&format!("audit terraform.tfstate --format {format}")).says(writer);
    }
}

#[test]
fn units_that_share_a_variable_share_its_note() {
    let sandbox = Sandbox::new();
    let block = r#"terraform {\nbackend \"local\" { path = \"${get_env("STAGE", "a")}\" }\n}"#;
    let unit = format!(
        "generate \"b\" {{\npath = \"b.tf\"\nif_exists = \"skip\"\ncontents = \"{block}\"\n}}\n"
    );
    (0..21).for_each(|number| sandbox.write(&format!("{number}/terragrunt.hcl"), &unit));

    let brief = sandbox.run("backend list").exits(0).says("each of 21 roots").stdout;
    let whole = sandbox.run("backend list --verbose").exits(0).stdout;

    assert_eq!([brief, whole].map(|it| it.matches("STAGE").count()), [1, 21]);
}
