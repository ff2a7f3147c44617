//! `--replace-provider`, and the note that suggests it.

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::json;

use super::*;

const OFFER: &str = "--replace-provider old/acme=new/acme";

fn acme(address: &str, provider: &str) -> Value {
    let mut resource = resource(address, with_id("a"));
    resource["provider"] = provider.into();
    resource
}

fn requiring(entries: &str) -> String {
    format!("terraform {{\n  required_providers {{\n{entries}\n  }}\n}}\n")
}

fn pinning(namespaces: &[&str]) -> String {
    let pin = |it| lock_file("1.0.0").replace("hashicorp/random", &format!("{it}/acme"));
    namespaces.iter().map(pin).collect()
}

#[rstest]
#[case::module_and_alias(
    r#"module.m.provider["registry.terraform.io/old/acme"].eu"#,
    "old/acme=new/acme",
    r#"module.m.provider["registry.terraform.io/new/acme"].eu"#
)]
#[case::public_host_stays(
    r#"provider["registry.opentofu.org/old/acme"]"#,
    "Old/Acme=New/Acme",
    r#"provider["registry.opentofu.org/new/acme"]"#
)]
#[case::only_the_host(
    r#"provider["registry.terraform.io/old/acme"]"#,
    "old/acme=registry.opentofu.org/old/acme",
    r#"provider["registry.opentofu.org/old/acme"]"#
)]
#[case::from_a_private_host(
    r#"provider["tf.example.com/old/acme"]"#,
    "tf.example.com/old/acme=new/acme",
    r#"provider["registry.terraform.io/new/acme"]"#
)]
#[case::legacy(
    "provider.github",
    "integrations/github=new/github",
    r#"provider["registry.terraform.io/new/github"]"#
)]
fn an_address_is_rewritten(#[case] old: &str, #[case] option: &str, #[case] new: &str) {
    let mut data = acme("acme_thing.a", old);
    data["mode"] = "data".into();
    let mut per_instance = acme("acme_thing.b", "");
    per_instance["instances"][0]["provider"] = old.into();
    let other = acme("acme_thing.c", r#"provider["other.example.com/old/acme"]"#);
    let sandbox = holding(&state_of([data, per_instance, other]));
    let [old_text, new_text] = [old, new].map(|it| json!(it).to_string());
    let expected = sandbox.text(STATE).replace(&old_text, &new_text);

    let report = apply(&sandbox, &format!("--replace-provider {option}"));

    assert_eq!(without_serial(&sandbox.text(STATE)), without_serial(&expected));
    let change = json!({"kind": "provider-address", "address": old, "from": old, "to": new});
    assert_eq!(report["changes"], json!([change]));
}

#[rstest]
#[case::required_and_not_yet_pinned("acme_thing.a", r#"acme = { source = "new/acme" }"#, &["old"], true)]
#[case::both_pinned("acme_thing.a", r#"acme = { source = "new/acme" }"#, &["old", "new"], true)]
#[case::no_lock_file("module.m acme_thing.a", r#"acme = { source = "new/acme" }"#, &[], true)]
#[case::only_pinned("acme_thing.a", "", &["new"], true)]
#[case::a_child_may_require_it("module.m acme_thing.a", r#"acme = { source = "new/acme" }"#, &["old", "new"], false)]
#[case::both_required("acme_thing.a", "acme = { source = \"new/acme\" }\nb = { source = \"old/acme\" }", &["new"], false)]
#[case::agrees("acme_thing.a", r#"acme = { source = "old/acme" }"#, &["old"], false)]
fn it_is_suggested_where_the_directory_has_another_source(
    #[case] address: &str,
    #[case] required: &str,
    #[case] pinned: &[&str],
    #[case] is_suggested: bool,
    #[values("managed", "data")] mode: &str,
) {
    let mut resource = acme(address, r#"provider["registry.terraform.io/old/acme"]"#);
    resource["mode"] = mode.into();
    let sandbox = holding(&state_of([resource]));
    sandbox.write("main.tf", requiring(required));
    sandbox.write(".terraform.lock.hcl", pinning(pinned));

    let ran = sandbox.run("audit .").exits(0);

    assert_eq!(ran.stdout.contains(OFFER), is_suggested, "{}", ran.stdout);
}

#[test]
fn a_directory_that_has_not_moved_gets_a_warning() {
    let old = r#"provider["registry.terraform.io/old/acme"]"#;
    let sandbox = holding(&state_of([acme("acme_thing.a", old)]));
    sandbox.write("main.tf", requiring(r#"acme = { source = "old/acme" }"#));

    let ran = sandbox.run(&format!("plan . {OFFER}")).exits(0);

    ran.says("its directory still has old/acme").never_says("new/acme=old/acme");
}

#[test]
fn the_moved_resources_are_judged_by_the_new_provider() {
    let sandbox = Sandbox::pending(&[STATE]);
    sandbox.write(STATE, sandbox.text(STATE).replace("hashicorp/random", "fork/random"));

    let report = apply(&sandbox, "--replace-provider fork/random=hashicorp/random");

    assert_eq!(kinds(&report["changes"]), ["provider-address", "schema"]);
}
