//! `testdata/validate`: configurations that break on a major release, with real Terraform's errors.

use std::path::Path;

use rstest::rstest;

use super::*;

/// `more` is added to the command line.
fn assert_spans_agree(provider: &str, more: &str) {
    let folder = Path::new("testdata/validate").join(provider);
    let (sandbox, expected) = (Sandbox::with(&folder), read_json(folder.join("expected.json")));
    let release = format!("{provider}@{}", expected["to"].as_str().unwrap());

    let report =
        sandbox.run(&format!("check --config-only . --provider {release} --format json {more}"));

    let report = report.exits(2).json();
    let errors: Vec<_> =
        findings(&report).into_iter().filter(|it| it["severity"] == "error").collect();
    let number = |value: &Value| value.as_u64().unwrap();
    for span in items(&expected["blocks"]).iter().filter(|span| !span["errors"].is_null()) {
        let lines = number(&span["lines"][0])..=number(&span["lines"][1]);
        let found: Vec<_> =
            errors.iter().filter(|it| lines.contains(&number(&it["line"]))).collect();
        assert_eq!(found.is_empty(), items(&span["errors"]).is_empty(), "{span}: {found:?}");
        for real in items(&span["errors"]) {
            let kinds = kinds_of(real["summary"].as_str().unwrap());
            // A provider's own error often has only the line of its resource.
            let is_there =
                |it: &Value| it["line"] == real["line"] || kinds == ["argument-read-only"];
            let is_it = |it: &&&Value| kinds.iter().any(|kind| it["kind"] == *kind) && is_there(it);
            assert!(found.iter().any(is_it), "{real} is not in {found:?}");
        }
    }
}

fn kinds_of(summary: &str) -> &'static [&'static str] {
    match summary {
        "Invalid resource type" | "Invalid data source" => &["type-removed"],
        "Unsupported argument" | "Unsupported block type" => &["argument-removed", "shape-changed"],
        "Unsupported attribute" => &["reference-removed"],
        "Missing required argument" => &["argument-required"],
        "Value for unconfigurable attribute" | "Invalid Configuration for Read-Only Attribute" => {
            &["argument-read-only"]
        }
        _ if summary.starts_with("Insufficient") => &["argument-required"],
        _ => panic!("{summary}"),
    }
}

#[rstest]
fn by_the_shipped_schemas(#[values("aws", "azurerm", "google")] provider: &str) {
    assert_spans_agree(provider, "--no-plugins");
}

mod real_providers {
    use super::*;
    use crate::plugins::providers;

    #[rstest]
    #[ignore = "needs real providers"]
    fn by_the_binaries(#[values("aws", "azurerm", "google")] provider: &str) {
        assert_spans_agree(provider, &format!("--plugin-dir {}", providers().display()));
    }

    #[test]
    #[ignore = "needs real providers"]
    fn the_shipped_schemas_are_what_the_binaries_give() {
        for release in RELEASES {
            let (sandbox, name) = (Sandbox::new(), release.split('@').next().unwrap());
            let line = format!(
                "provider record {release} --cases 0 --out . --plugin-dir {}",
                providers().display()
            );

            sandbox.run(&line).exits(0);

            let unpack = |path: &Path| {
                std::io::read_to_string(flate2::read::GzDecoder::new(
                    std::fs::File::open(path).unwrap(),
                ))
                .unwrap()
            };
            let file = format!("{name}/schema.json.gz");
            assert!(
                unpack(&sandbox.path(&file)) == unpack(&Path::new("upgraders").join(&file)),
                "{file}"
            );
        }
    }

    /// No schema of it is shipped. The second run has neither the binary nor any shipped one.
    #[test]
    #[ignore = "needs real providers"]
    fn a_schema_is_cached_and_the_old_release_has_no_error() {
        let sandbox = Sandbox::with("testdata/validate/aws");
        let line = "check --config-only . --provider aws@5.100.0";
        sandbox.run(line).exits(1).says("no schema of hashicorp/aws 5.100.0");

        sandbox.run(&format!("{line} --plugin-dir {}", providers().display())).exits(0);

        sandbox.run(line).exits(0).says("1 is ready");
    }
}
