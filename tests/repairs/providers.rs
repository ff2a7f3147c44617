//! `--replace-provider`, and the note that suggests it.

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::json;

use super::*;

const NEW: &str = r#"acme = { source = "new/acme" }"#;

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

/// `root` and `child` are what the two modules give `required_providers`. With no `child`, that
/// module is remote and not installed. The state's provider is hashicorp/acme.
#[rstest]
#[case::not_yet_pinned("", NEW, None, &["hashicorp"], true)]
#[case::both_pinned("", NEW, None, &["hashicorp", "new"], true)]
#[case::only_pinned("", "", None, &["new"], true)]
#[case::child_has_moved("module.m ", "", Some(NEW), &["hashicorp", "new"], true)]
#[case::child_has_not_moved("module.m ", NEW, Some(""), &[], false)]
#[case::child_may_require_it("module.m ", NEW, None, &["hashicorp", "new"], false)]
#[case::both_required("", &format!("{NEW}\nb = {{ source = \"acme\" }}"), None, &["new"], false)]
#[case::other_local_name("", r#"b = { source = "New/Acme" }"#, None, &[], true)]
#[case::only_in_a_comment("", &format!("# {NEW}"), None, &["hashicorp"], false)]
#[case::agrees("", "", None, &["hashicorp"], false)]
fn it_is_suggested_where_the_directory_has_another_source(
    #[case] module: &str,
    #[case] root: &str,
    #[case] child: Option<&str>,
    #[case] pinned: &[&str],
    #[case] is_suggested: bool,
    #[values("managed", "data")] mode: &str,
) {
    let mut resource = resource(&format!("{module}acme_thing.a"), with_id("a"));
    resource["mode"] = mode.into();
    let sandbox = holding(&state_of([resource]));
    let source = if child.is_some() { "./m" } else { "example/m/acme" };
    sandbox.write("main.tf", requiring(root) + &call(source));
    sandbox.write("m/main.tf", requiring(child.unwrap_or_default()) + &block("acme_thing.a"));
    sandbox.write(".terraform.lock.hcl", pinning(pinned));

    let ran = sandbox.run("audit .").exits(0);

    let offer = "--replace-provider hashicorp/acme=new/acme";
    assert_eq!(ran.stdout.contains(offer), is_suggested, "{}", ran.stdout);
}

#[test]
fn a_directory_that_has_not_moved_gets_a_warning() {
    let old = r#"provider["registry.terraform.io/old/acme"]"#;
    let sandbox = holding(&state_of([acme("acme_thing.a", old)]));
    sandbox.write("main.tf", requiring(r#"acme = { source = "old/acme" }"#));

    let ran = sandbox.run("plan . --replace-provider old/acme=new/acme").exits(0);

    ran.says("its directory still has old/acme").never_says("new/acme=old/acme");
}

#[test]
fn the_moved_resources_are_judged_by_the_new_provider() {
    let sandbox = Sandbox::pending(&[STATE]);
    sandbox.write(STATE, sandbox.text(STATE).replace("hashicorp/random", "fork/random"));

    let report = apply(&sandbox, "--replace-provider fork/random=hashicorp/random");

    assert_eq!(kinds(&report["changes"]), ["provider-address", "schema"]);
}
