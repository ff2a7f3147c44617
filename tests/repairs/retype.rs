//! `--retype`.

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::json;

use super::*;

pub(crate) const AWS: &str = "--provider aws@6.46.0 --retype aws_s3_bucket_object=aws_s3_object \
                              --retype aws_alb_target_group=aws_lb_target_group";
const ALB: &str = "--provider aws@6.46.0 --retype aws_alb=aws_lb";

#[test]
fn aws_gives_the_recorded_state() {
    let sandbox = recording("retype-aws");

    let report = apply(&sandbox, AWS);

    assert_eq!(without_serial(&sandbox.text(STATE)), recorded("retype-aws/retyped"));
    let change = json!({"kind": "retype", "address": "aws_alb_target_group.t",
                        "from": "aws_alb_target_group", "to": "aws_lb_target_group"});
    assert_eq!((&report["changes"][0], &report["notes"]), (&change, &json!([])));
}

/// The recording's script left a dependency as it was, which Terraform's next apply corrected.
#[test]
fn kubernetes_gives_the_recorded_state_with_the_dependencies_that_terraform_made_of_it() {
    let sandbox = recording("retype-kubernetes");
    let pairs = [
        "config_map=kubernetes_config_map",
        "secret=kubernetes_secret",
        "daemonset=kubernetes_daemon_set",
    ];
    let options = pairs.map(|pair| format!("--retype kubernetes_{pair}_v1")).join(" ");

    apply(&sandbox, &format!("--provider kubernetes@3.1.0 {options}"));

    let retyped = recorded("retype-kubernetes/retyped");
    let state = without_serial(&sandbox.text(STATE));
    assert_eq!(state, retyped.replace("config_map.c", "config_map_v1.c"));
    assert_eq!(state, recorded("retype-kubernetes/after"));
}

#[rstest]
fn it_reaches_into_modules_and_all_that_names_a_resource_follows(
    #[values("./m", "example/lb/aws")] source: &str,
) {
    let module = r#"module.m["a.\"b"]"#;
    let state = |lb: &str, dependencies: [&str; 2]| {
        let balancer = json!([{"index_key": 0, "attributes": {"id": "a"}}]);
        let vpc = json!([{"attributes": {"id": "v"}, "dependencies": dependencies}]);
        let mut data = resource("aws_alb.a", with_id("d"));
        data["mode"] = "data".into();
        let resources =
            [resource(&format!("{module} {lb}.a"), balancer), resource("aws_vpc.v", vpc), data];
        let mut state = state_of(resources);
        let result = check_result(&format!("module.m.{lb}.a"), &format!("{module}.{lb}.a[0]"));
        state["check_results"] = json!([result, check_result("data.aws_alb.a", "data.aws_alb.a")]);
        state
    };
    let sandbox = holding(&state("aws_alb", ["module.m.aws_alb.a", "module.m.aws_eip.e"]));
    sandbox.write("main.tf", call(source));
    sandbox.write("m/main.tf.json", json!({"resource": {"aws_lb": {"a": {}}}}).to_string());
    let installed = json!({"Modules": [{"Key": "m", "Source": source, "Dir": "m"}]});
    sandbox.write(".terraform/modules/modules.json", installed.to_string());

    apply(&sandbox, ALB);

    let expected = state("aws_lb", ["module.m.aws_eip.e", "module.m.aws_lb.a"]);
    assert_eq!(without_serial(&sandbox.text(STATE)), without_serial(&format!("{expected:#}")));
}

#[rstest]
#[case::none("aws_alb.a", None, "has no .tf file")]
#[case::old_type("aws_alb.a", Some(block("aws_alb.a")), "still has it as aws_alb")]
#[case::both_types("aws_alb.a", Some(block("aws_alb.a") + &block("aws_lb.a")), "still has it")]
#[case::other_name("aws_alb.a", Some(block("aws_lb.b")), "has no aws_lb at its address")]
#[case::other_module("module.m aws_alb.a", Some(block("aws_lb.a")), "has no aws_lb at its address")]
#[case::not_installed(
    "module.m aws_alb.a",
    Some(call("git::https://u:hunter2@example.com/m")),
    "m is not installed"
)]
#[case::unreadable("aws_alb.a", Some(block("aws_lb.a") + "{"), "main.tf: line 3")]
fn it_is_refused_unless_the_configuration_has_moved(
    #[case] address: &str,
    #[case] configuration: Option<String>,
    #[case] cause: &str,
) {
    let sandbox = holding(&state_of([resource(address, with_id("a"))]));
    configuration.inspect(|text| sandbox.write("main.tf", text));

    refused(&sandbox, ALB).says("repair-refused").says(cause).never_says("hunter2");
}

#[test]
fn it_is_refused_where_the_new_address_is_taken() {
    let sandbox =
        holding(&state_of(["aws_alb.a", "aws_lb.a"].map(|it| resource(it, with_id("a")))));
    sandbox.write("main.tf", block("aws_lb.a"));

    refused(&sandbox, ALB).says("has aws_lb at its address already");
}

/// The first five only look safe.
#[rstest]
#[case(
    "kubernetes@3.1.0",
    "kubernetes_ingress",
    "kubernetes_ingress_v1",
    1,
    "lacks `spec.backend`"
)]
#[case(
    "kubernetes@3.1.0",
    "kubernetes_cron_job",
    "kubernetes_cron_job_v1",
    1,
    "adds `spec.timezone`"
)]
#[case(
    "kubernetes@3.1.0",
    "kubernetes_horizontal_pod_autoscaler",
    "kubernetes_horizontal_pod_autoscaler_v1",
    0,
    "lacks `spec.behavior`"
)]
#[case(
    "kubernetes@3.1.0",
    "kubernetes_certificate_signing_request",
    "kubernetes_certificate_signing_request_v1",
    0,
    "`spec.expiration_seconds`"
)]
#[case(
    "azurerm@4.74.0",
    "azurerm_sql_firewall_rule",
    "azurerm_mssql_firewall_rule",
    0,
    "--forget azurerm_sql_firewall_rule"
)]
#[case("aws@6.46.0", "aws_s3_object", "aws_s3_bucket_object", 0, "lacks `checksum_algorithm`")]
#[case("aws@6.46.0", "aws_alb", "aws_lbb", 0, "aws 6.46.0 has no aws_lbb")]
#[case("aws@6.42.0", "aws_alb", "aws_lb", 0, "--plugin-dir or --fetch")]
#[case("random@3.9.0", "aws_alb", "aws_lb", 0, "pass --provider aws@VERSION")]
#[case(
    "random@3.9.0",
    "random_string",
    "random_password",
    2,
    "both types at the stored schema version"
)]
#[case(
    "kubernetes@3.1.0",
    "kubernetes_deployment",
    "kubernetes_deployment_v1",
    0,
    "without --retype"
)]
fn it_is_refused_unless_the_schemas_show_that_nothing_is_lost(
    #[case] release: &str,
    #[case] old: &str,
    #[case] new: &str,
    #[case] version: u64,
    #[case] cause: &str,
) {
    let instance = json!({"schema_version": version, "attributes": {"id": "a"}});
    let sandbox = holding(&terraform_state(old, json!([instance])));
    sandbox.write("main.tf", block(&format!("{new}.a")));

    refused(&sandbox, &format!("--provider {release} --retype {old}={new}")).says(cause);
}

#[rstest]
#[case("kubernetes_secret", true)]
#[case("kubernetes_cron_job", false)]
fn check_names_it_for_a_deprecated_type_that_it_would_take(
    #[case] old: &str,
    #[case] is_named: bool,
) {
    let sandbox = Sandbox::new();
    sandbox.write("main.tf", block(&format!("{old}.a")));

    let ran = sandbox.run("check . --config-only --provider kubernetes@3.1.0").says("deprecates");

    assert_eq!(ran.stdout.contains(&format!("upstate apply --retype {old}={old}_v1")), is_named);
}

#[rstest]
fn it_is_printed_while_only_the_configuration_has_moved(
    #[values("audit .", "plan .", "check --workdirs .")] command: &str,
) {
    let (sandbox, option) =
        (recording("retype-aws"), "--retype aws_s3_bucket_object=aws_s3_object");
    let (line, moved) = (format!("{command} --provider aws@6.46.0"), sandbox.text("main.tf"));
    sandbox.write("main.tf", moved.replace("aws_s3_object", "aws_s3_bucket_object"));
    sandbox.run(&line).never_says("destroys");
    sandbox.write("main.tf", moved);

    sandbox.run(&line).exits(0).says("destroys it").says(&format!("aws@6.46.0 {option}\n"));

    apply(&sandbox, AWS);
    sandbox.run(&line).never_says("--retype");
}
