//! `--catalogue`: a provider that upstate does not ship.

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::json;

use crate::support::*;

/// With the catalogue that the Go package wrote, and a stack that the real Pulumi wrote.
fn example() -> Sandbox {
    let sandbox = Sandbox::with("testdata/stacks/example/version-0-no-delta");
    sandbox.write("example.json", std::fs::read("bridge/example/catalogue.json").unwrap());
    sandbox
}

#[test]
fn an_authors_provider_is_audited_counted_and_stamped() {
    let sandbox = example();
    let run = |line: &str| sandbox.run(&format!("{line} stack.json --catalogue example.json"));
    sandbox.run("audit stack.json --strict").exits(1).says("pass --catalogue");

    run("audit").exits(0).says("held-by-flag").says("from schema version 0 to 2");
    run("rollout status").exits(0).says("Stage 3 (*) would reach 1 resource.");
    run("plan --enable example --save plan")
        .exits(0)
        .says("(allows, diskGb, size, tags, userData)");
    sandbox.run("apply --plan plan --auto-approve").exits(0).says("1 upgraded");

    assert!(sandbox.text("stack.json").contains(r#""__meta": "{\"schema_version\":\"0\"}""#));
    run("audit --strict --provider example@latest")
        .exits(0)
        .says("left-to-bridge")
        .never_says("no catalogue");
}

#[rstest]
#[case::recorded(json!({}), "behind needs-provider")]
#[case::of_pulumis_releases(json!({"pulumi": {"package": "acme"}}), "current unchecked")]
fn a_terraform_state_goes_by_a_catalogue_of_terraforms_releases(
    #[case] mut catalogue: serde_json::Value,
    #[case] expected: &str,
) {
    catalogue["catalogue_version"] = json!(1);
    catalogue["releases"] = json!(["1.0.0"]);
    catalogue["types"] = json!({"acme_box": {"versions": [1]}});
    let options = targeting("acme", "1.0.0").catalogue(catalogue.to_string()).unwrap();

    let plan = plan(&terraform_state("acme_box", json!([{"attributes": {}}])), &options);

    assert_eq!(verdict(&plan), expected);
}

#[rstest]
#[case::later_version("\"catalogue_version\":1", "\"catalogue_version\":2", "use a newer one")]
#[case::another_file("catalogue_version", "version", "it has no `catalogue_version`")]
#[case::cut_short("\"types\":", "", "not valid at line 1")]
#[case::wrong_value("\"versions\":[2]", "\"versions\":\"hunter2\"", "wrong or missing at line 2")]
#[case::too_few_versions("\"versions\":[2]", "\"versions\":[]", "a version for each release")]
#[case::out_of_order("\"releases\":[", "\"releases\":[\"9.0.0\",", "oldest first")]
fn a_bad_catalogue_is_named(#[case] right: &str, #[case] wrong: &str, #[case] message: &str) {
    let sandbox = example();
    sandbox.write("example.json", sandbox.text("example.json").replace(right, wrong));

    let ran = sandbox.run("audit stack.json --catalogue example.json");

    ran.exits(1).says("example.json: ").says(message).never_says("hunter2");
}

#[test]
fn a_catalogue_may_be_saved_as_utf16_but_given_only_once() {
    let sandbox = example();
    let text = format!("\u{feff}{}", sandbox.text("example.json").replace('\n', "\r\n"));
    sandbox.write("wide.json", Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));

    sandbox.run("audit stack.json --catalogue wide.json").exits(0).says("held-by-flag");
    sandbox
        .run("audit stack.json --catalogue wide.json --catalogue example.json")
        .exits(1)
        .says("keep one");
    sandbox.run("audit stack.json --catalogue none.json").exits(1).says("check --catalogue");
}

#[test]
fn a_catalogue_past_the_limits_is_refused() {
    let sandbox = example();
    let deep = format!("{}\"string\"{}", "{\"list\":".repeat(200), "}".repeat(200));
    sandbox.write("deep.json", sandbox.text("example.json").replacen("\"string\"", &deep, 1));
    std::fs::File::create(sandbox.path("huge.json")).unwrap().set_len((64 << 20) + 1).unwrap();

    sandbox.run("audit stack.json --catalogue deep.json").exits(1).says("deeper than 128 levels");
    sandbox.run("audit stack.json --catalogue huge.json").exits(1).says("larger than 64 MiB");
}
