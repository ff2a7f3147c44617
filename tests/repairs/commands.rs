//! What holds for every repair: the command that is printed, saved plans, and mistakes in options.

use pretty_assertions::assert_eq;
use rstest::rstest;

use super::*;

fn case(name: &str) -> Sandbox {
    Sandbox::with(format!("testdata/cases/{name}"))
}

#[rstest]
#[case("identity-after-downgrade", "--repair")]
#[case("identity-all-null", "--repair")]
#[case("type-gone-is-current", "--forget aws_simpledb_domain")]
#[case("namespace-moved", "--replace-provider chanzuckerberg/snowflake=snowflakedb/snowflake")]
fn the_repair_that_is_printed_mends_it(#[case] name: &str, #[case] option: &str) {
    let sandbox = case(name);
    let lines = ["audit .", "plan . --save saved", "check . --allow-unknown"];

    for line in lines {
        let ran = sandbox.run(line).says(&format!("upstate apply {option}"));
        ran.says(&format!("To see the repairs: upstate plan . {option}\n"));
        let ran = sandbox.run(&format!("{line} --format markdown"));
        ran.says(&format!("`upstate plan . {option}`"));
    }
    apply(&sandbox, option);

    for line in lines {
        sandbox.run(line).never_says(&format!("upstate apply {option}")).never_says("repairs");
    }
}

#[rstest]
#[case::repair(case("identity-after-downgrade"), "--repair")]
#[case::replace(case("namespace-moved"), "--replace-provider chanzuckerberg/snowflake=a/b")]
#[case::retype(recording("retype-aws"), retype::AWS)]
#[case::forget(recording("removed-type-azurerm"), forget::RULES)]
fn a_saved_plan_has_it(#[case] sandbox: Sandbox, #[case] options: &str) {
    sandbox.run(&format!("plan . --save ../saved {options}")).exits(0);
    apply(&sandbox, options);
    let expected = sandbox.files();
    sandbox.run("rollback --auto-approve").exits(0);

    sandbox.run("apply --plan ../saved").exits(0).says("1 upgraded");

    assert!(sandbox.files() == expected);
}

#[test]
fn a_saved_retype_fails_once_the_configuration_has_gone_back() {
    let sandbox = recording("retype-aws");
    sandbox.run(&format!("plan . --save saved {}", retype::AWS)).exits(0);
    sandbox.write("main.tf", sandbox.text("main.tf").replace("aws_lb_", "aws_alb_"));
    let before = sandbox.files();

    sandbox.run("apply --plan saved").exits(1);

    assert!(sandbox.files() == before);
}

#[rstest]
#[case("--retype aws_alb", "write OLD=NEW")]
#[case("--retype aws_alb=aws_alb", "are the same")]
#[case("--retype aws_alb.a=aws_lb.a", "with no name or module")]
#[case("--retype a=b --retype b=c", "work on the same resources")]
#[case("--retype a=b --retype a=c", "work on the same resources")]
#[case("--retype a=b --forget a", "work on the same resources")]
#[case("--replace-provider a/x=b/x --replace-provider b/x=a/x", "work on the same resources")]
#[case("--replace-provider aws=a/aws", "NAMESPACE/NAME")]
#[case("--replace-provider registry.terraform.io/-/aws=a/aws", "--provider-source")]
fn a_mistake_in_an_option_stops_the_run(#[case] options: &str, #[case] cause: &str) {
    let sandbox = Sandbox::pending(&[STATE]);

    sandbox.run(&format!("apply . --auto-approve {options}")).exits(1).says(cause);

    assert_eq!(sandbox.upgraded(), [""; 0]);
}

#[test]
fn a_repair_that_names_nothing_gets_a_warning() {
    let ran =
        case("type-gone-is-current").run("plan . --forget aws_simpledb_domain --forget aws_x");

    assert_eq!(ran.exits(0).stderr.trim(), "warning: found nothing for --forget aws_x to do");
}

#[test]
fn no_command_is_made_of_a_type_that_is_other_text() {
    let sandbox = holding(&terraform_state("aws_x;reboot", with_id("a")));

    let ran = sandbox.run("plan . --provider aws@6.46.0").exits(1);

    ran.says("type-removed").never_says("--forget");
}

#[test]
fn none_is_offered_for_a_pulumi_stack() {
    let stack = pulumi_state("aws:opsworks/stack:Stack", serde_json::json!({"id": "a"}));

    let ran = Sandbox::new().feed("plan - --provider aws@6.46.0", stack.to_string());

    ran.says("aws 6.46.0").never_says("--forget");
}
