//! Format 4: targets, addresses, sensitivity and what a rewrite keeps.

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::{Value, json};
use upstate::{Options, Registry};

use crate::support::*;

fn at(resource_type: &str, version: u64) -> Value {
    terraform_state(
        resource_type,
        json!([{"schema_version": version, "attributes": {"id": "x", "resource_id": "y"}}]),
    )
}

// aws_db_instance is at 1 up to 4.67.0 and at 2 from 5.16.0. random_password is at 0 in 3.1.0,
// 2 in 3.4.1 and 3 from 3.4.3.
#[rstest]
#[case::none_behind("aws_db_instance", 1, "", "behind no-target", None)]
#[case::none_current("aws_db_instance", 2, "", "current", None)]
#[case::none_ahead("aws_db_instance", 3, "", "current unchecked", None)]
#[case::recorded("aws_db_instance", 0, "4.67.0", "pending schema", Some(1))]
#[case::latest("aws_db_instance", 0, "latest", "pending schema", Some(2))]
#[case::recorded_too_new("aws_db_instance", 2, "4.67.0", "blocked newer-than-target", None)]
#[case::between_alike("aws_db_instance", 1, "5.20.0", "pending schema", Some(2))]
#[case::between_unlike("aws_db_instance", 0, "5.1.0", "pending schema unchecked", Some(1))]
#[case::between_at_the_higher("aws_db_instance", 2, "5.1.0", "current unchecked", None)]
#[case::between_too_new("random_password", 3, "3.2.0", "blocked newer-than-target", None)]
#[case::after("aws_db_instance", 1, "6.99.0", "pending schema unchecked", Some(2))]
#[case::after_refuses_nothing("aws_db_instance", 9, "6.99.0", "current unchecked", None)]
#[case::later_major("aws_db_instance", 2, "7.0.0", "current unchecked", None)]
#[case::before_a_restart("cloudflare_record", 3, "4.53.0", "current unchecked", None)]
#[case::alike_across_a_restart("cloudflare_zone", 0, "5.0.0", "current unchecked", None)]
#[case::only_after_a_restart("cloudflare_dns_record", 0, "5.0.0", "current", None)]
#[case::before_the_oldest("aws_db_instance", 0, "1.60.0", "current unchecked", None)]
#[case::no_built_in("aws_flow_log", 0, "6.46.0", "behind needs-provider", None)]
#[case::removed_type("aws_opsworks_stack", 0, "6.46.0", "blocked type-removed", None)]
#[case::unknown_type("aws_nonesuch", 0, "6.46.0", "blocked type-removed", None)]
#[case::unknown_provider("acme_thing", 0, "1.0.0", "current unchecked", None)]
fn the_target_release_decides(
    #[case] resource_type: &str,
    #[case] stored: u64,
    #[case] release: &str,
    #[case] expected: &str,
    #[case] to: Option<u64>,
) {
    let provider = resource_type.split('_').next().unwrap();
    let options = if release.is_empty() { Options::new() } else { targeting(provider, release) };

    let plan = plan(&at(resource_type, stored), &options);

    assert_eq!(verdict(&plan), expected);
    assert_eq!(plan.changes.first().and_then(|change| change.to.as_u64()), to);
    assert_eq!(plan.new_bytes().is_some(), to.is_some());
}

#[test]
fn a_refusal_names_the_releases_that_can_read_the_state() {
    let plan = plan(&at("random_password", 3), &targeting("random", "3.1.0"));

    assert!(plan.notes[0].message.ends_with("such as random 3.4.3 to 3.9.0"), "{plan:?}");
}

#[rstest]
#[case::missing_version(json!({"attributes": {"id": "x", "resource_id": "y"}}), "pending schema")]
#[case::null_state(json!({"schema_version": 0, "attributes": null}), "current")]
#[case::lost_id(json!({"attributes": {"id": "x", "resource_id": ""}}), "pending schema warning")]
fn odd_instances(#[case] instance: Value, #[case] expected: &str) {
    let state = terraform_state("aws_db_instance", json!([instance]));

    assert_eq!(verdict(&plan(&state, &targeting("aws", "latest"))), expected);
}

#[rstest]
#[case::data_source("mode", "data", "current")]
#[case::fork("provider", r#"provider["registry.terraform.io/acme/random"]"#, "current unchecked")]
#[case::private_registry(
    "provider",
    r#"provider["example.com/hashicorp/random"]"#,
    "current unchecked"
)]
#[case::capitals(
    "provider",
    r#"provider["Registry.Terraform.io/HashiCorp/Random"]"#,
    "pending schema"
)]
fn only_the_real_providers_resources_are_upgraded(
    #[case] key: &str,
    #[case] value: &str,
    #[case] expected: &str,
) {
    let mut state = at("random_string", 1);
    state["resources"][0][key] = json!(value);

    assert_eq!(verdict(&plan(&state, &targeting("random", "latest"))), expected);
}

#[test]
fn one_failed_step_blocks_the_whole_state() {
    let instances = json!([
        {"index_key": 0, "attributes": {"is_enabled": true}},
        {"index_key": 1, "attributes": {"is_enabled": "hunter2"}},
    ]);

    let plan =
        plan(&terraform_state("aws_cloudwatch_event_rule", instances), &targeting("aws", "latest"));

    assert_eq!((verdict(&plan).as_str(), plan.new_bytes()), ("blocked error", None));
    assert_eq!(plan.notes[0].address.as_deref(), Some("aws_cloudwatch_event_rule.a[1]"));
    assert!(
        plan.notes[0]
            .message
            .contains("from schema version 0 failed: `is_enabled` is not a boolean")
    );
}

#[test]
fn a_rewrite_touches_only_what_changed() {
    let before = std::fs::read_to_string("testdata/cases/big-integers/terraform.tfstate").unwrap();
    let before = before.replace("\"serial\"", "\"later_field\" :[1E5],\n  \"serial\"");
    let expected = before
        .replace("\"serial\": 7", "\"serial\": 8")
        .replace("\"schema_version\": 1", "\"schema_version\": 2")
        .replace("\"number\": true,\n", "\"number\": true,\n            \"numeric\": true,\n");
    let odd =
        |text: String| text.replace('\n', "\r\n").replace("  ", "\t").replace("Qe55", "\\u0051e55");

    let plan = upstate::plan(odd(before).as_bytes(), &targeting("random", "latest")).unwrap();

    assert_eq!(str::from_utf8(plan.new_bytes().unwrap()).unwrap(), odd(expected));
}

#[test]
fn sensitivity_follows_a_moved_value() {
    let mut builder = Registry::builder();
    builder.provider("acme").resource("acme_db").step(0, |state| {
        state.wrap_block("login", &["password"])?;
        state.rename("tags", "labels")?;
        state.rename("rules", "policies")
    });
    let registry = builder.build().unwrap();
    let name = |name| json!({"type": "get_attr", "value": name});
    let index = |key: Value, of| json!({"type": "index", "value": {"value": key, "type": of}});
    let state = terraform_state(
        "acme_db",
        json!([{
            "schema_version": 0,
            "attributes": {"kept": "k", "password": "p", "rules": ["r"], "tags": {"a.b": "t", "c": "u"}},
            "sensitive_attributes": [
                [name("password")], [name("kept")], [name("absent")],
                [name("tags"), index(json!("a.b"), "string")], [name("rules"), index(json!("r"), "string")],
            ],
            "identity": {"id": "i"}, "private": "bnVsbA==",
        }]),
    );

    let plan = plan(&state, &targeting("acme", "latest").registry(&registry));

    assert_eq!(
        written(&plan)["resources"][0]["instances"],
        json!([{
            "schema_version": 1,
            "attributes": {"kept": "k", "labels": {"a.b": "t", "c": "u"}, "login": [{"password": "p"}], "policies": ["r"]},
            "sensitive_attributes": [
                [name("kept")], [name("absent")], [name("login"), index(json!(0), "number"), name("password")],
                [name("labels"), index(json!("a.b"), "string")], [name("policies")],
            ],
            "identity": {"id": "i"}, "private": "bnVsbA==",
        }])
    );
}

const DECLARED: &str =
    "terraform {\n required_providers {\n acme = { source = \"Declared/acme\" }\n }\n}\n";
const DECLARED_JSON: &str =
    r#"{"terraform": [{"required_providers": {"acme": {"source": "json/acme"}}}]}"#;
const LOCKED: &str = "provider \"registry.opentofu.org/locked/acme\" {\n version = \"1.0.0\"\n}\n";

#[rstest]
#[case::table("provider.cloudflare.b", &[], "", r#"provider["registry.terraform.io/cloudflare/cloudflare"].b"#)]
#[case::dash(r#"module.m.provider["registry.opentofu.org/-/null"]"#, &[], "", r#"module.m.provider["registry.terraform.io/hashicorp/null"]"#)]
#[case::lock_file("provider.acme", &[(".terraform.lock.hcl", LOCKED)], "", r#"provider["registry.opentofu.org/locked/acme"]"#)]
#[case::declared("provider.acme", &[("v.tf", DECLARED), ("old.tf", "a.b = {")], "", r#"provider["registry.terraform.io/declared/acme"]"#)]
#[case::declared_in_json("provider.acme", &[("v.tf.json", DECLARED_JSON)], "", r#"provider["registry.terraform.io/json/acme"]"#)]
#[case::option("provider.acme", &[("v.tf", DECLARED)], "--provider-source acme=given/acme", r#"provider["registry.terraform.io/given/acme"]"#)]
#[case::unknown("provider.acme", &[], "", "")]
#[case::ambiguous("provider.acme", &[("v.tf", DECLARED), ("v.tf.json", DECLARED_JSON)], "", "")]
#[case::unreadable("provider.aws", &[("v.tf", "terraform { required_providers {")], "", "")]
fn a_legacy_address_gets_a_known_source(
    #[case] stored: &str,
    #[case] workdir: &[(&str, &str)],
    #[case] args: &str,
    #[case] expected: &str,
) {
    let (sandbox, mut state) = (Sandbox::new(), at("acme_thing", 0));
    state["resources"][0]["provider"] = json!(stored);
    sandbox.write("s.tfstate", state.to_string());
    workdir.iter().for_each(|(name, text)| sandbox.write(name, text));

    let ran = sandbox.run(&format!("apply s.tfstate --auto-approve {args}"));

    if expected.is_empty() {
        ran.exits(1).says("blocked").says("unknown-source").says("--provider-source");
        assert_eq!(sandbox.json("s.tfstate"), state);
    } else {
        assert_eq!(sandbox.json("s.tfstate")["resources"][0]["provider"], expected);
    }
}

#[test]
fn the_lock_file_gives_the_target_unless_an_option_does() {
    let sandbox = Sandbox::new();
    sandbox.write("app/terraform.tfstate.d/prod/terraform.tfstate", old_string());
    sandbox.write("app/.terraform.lock.hcl", lock_file("3.1.0"));

    sandbox.run("plan app -detailed-exitcode").exits(0);
    sandbox.run("plan app -detailed-exitcode --provider random@v3.9.0").exits(2);
    sandbox.write(
        "app/.terraform.lock.hcl",
        format!("\u{feff}{}", lock_file("3.9.0").replace('\n', "\r\n")),
    );
    sandbox.run("plan app -detailed-exitcode").exits(2).says("schema 1 -> 2");
    sandbox.write("app/.terraform.lock.hcl", lock_file("~> 3.9"));
    sandbox.run("plan app").exits(1).says(".terraform.lock.hcl: line 1");
    sandbox.write("app/.terraform.lock.hcl", format!("a = {}", "[".repeat(100_000)));
    sandbox.run("plan app").exits(1).says("past the limit");
}

#[rstest]
#[case("1.5.7", "current")]
#[case("1.4.0", "current")]
#[case("1.10.0", "pending writer-version")]
fn the_writer_version_only_rises(#[case] wanted: &str, #[case] expected: &str) {
    let options = Options::new().terraform_version(wanted.parse().unwrap());

    assert_eq!(verdict(&plan(&at("random_pet", 0), &options)), expected);
}

#[rstest]
fn deep_hcl_within_the_limit_is_only_an_error(
    #[values("[", "(", "{a:", "!\n", "1?1:", "f(", "\"${", "1+")] opener: &str,
) {
    let sandbox = Sandbox::new();
    sandbox.write("s.tfstate", old_string());
    sandbox.write(".terraform.lock.hcl", format!("a = ({}", opener.repeat(19_000)));

    sandbox.run("plan .").exits(1).says("not valid HCL");
}
