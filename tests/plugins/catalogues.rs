//! What is known without a binary.

use std::collections::{BTreeMap, HashSet};

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_manual_has_the_coverage_table() {
    let table = Sandbox::new().run("provider list --format markdown").exits(0).stdout;

    let manual = std::fs::read_to_string("docs/catalogues.md").unwrap();

    assert!(manual.contains(&table), "put this table into docs/catalogues.md:\n{table}");
}

#[test]
fn the_catalogues_agree_with_the_census() {
    for (provider, releases) in read_json("testdata/census.json").as_object().unwrap() {
        let catalogue = read_json(format!("upgraders/{provider}/catalogue.json"));
        let recorded = items(&catalogue["releases"]);
        let asked = recorded.len() - items(&catalogue["from_source"]).len();
        assert_eq!(asked, releases.as_object().unwrap().len());
        for (release, counted) in releases.as_object().unwrap() {
            let index = recorded.iter().position(|it| it == release).unwrap();
            let types = catalogue["types"].as_object().unwrap().iter();
            let versions: Vec<_> = types
                .filter_map(|(name, it)| Some((name, it["versions"][index].as_u64()?)))
                .collect();

            assert_eq!(counted["types"], versions.len());
            let above_zero = Value::from_iter(versions.into_iter().filter(|(_, it)| *it > 0));
            assert_eq!(counted["versions"], above_zero);
        }
    }
}

#[test]
fn the_catalogues_have_the_recorded_pulumi_tokens() {
    let recorded = read_json("testdata/pulumi-tokens.json");
    for (provider, names) in recorded["providers"].as_object().unwrap() {
        let catalogue = read_json(format!("upgraders/{provider}/catalogue.json"));
        for (name, recorded) in names["types"].as_object().unwrap() {
            let shipped = items(&catalogue["types"][name]["pulumi"]["tokens"]);
            for token in recorded["seen_in"].as_object().unwrap().keys() {
                assert!(shipped.contains(&json!(token)), "{name} lacks {token}");
            }
        }
    }
}

#[test]
fn a_token_of_several_types_has_one_in_each_major_version() {
    for provider in ["aws", "azurerm", "cloudflare", "google", "random", "tls"] {
        let catalogue = read_json(format!("upgraders/{provider}/catalogue.json"));
        let mut owners: BTreeMap<String, BTreeMap<&String, &Value>> = BTreeMap::new();
        for (name, entry) in catalogue["types"].as_object().unwrap() {
            for token in entry["pulumi"]["tokens"].as_array().into_iter().flatten() {
                let token = token.as_str().unwrap();
                let majors = &entry["pulumi"]["majors"][token];
                owners.entry(token.to_lowercase()).or_default().insert(name, majors);
            }
        }

        assert!(!owners.is_empty());
        for (token, types) in owners.iter().filter(|(_, types)| types.len() > 1) {
            let majors: Vec<_> = types.values().flat_map(|majors| items(majors)).collect();
            assert_eq!(HashSet::<_>::from_iter(&majors).len(), majors.len(), "{token}");
        }
    }
}

#[rstest]
#[case("azurerm_storage_blob", "4.74.0", 0, "behind needs-provider")]
#[case("azurerm_sql_database", "4.74.0", 0, "blocked type-removed")]
#[case("kubernetes_deployment", "3.1.0", 0, "behind needs-provider")]
#[case("tls_private_key", "3.1.0", 1, "blocked newer-than-target")]
#[case("cloudflare_record", "4.49.0", 2, "behind needs-provider")]
#[case("cloudflare_record", "4.37.0", 2, "current")]
#[case("cloudflare_record", "5.1.0", 3, "blocked type-removed")]
#[case("cloudflare_zone", "5.22.0", 500, "current")]
fn a_catalogue_judges_without_steps(
    #[case] kind: &str,
    #[case] release: &str,
    #[case] stored: u64,
    #[case] wanted: &str,
) {
    let state = terraform_state(kind, json!([{"schema_version": stored, "attributes": {}}]));

    let plan = plan(&state, &targeting(kind.split('_').next().unwrap(), release));

    assert_eq!(verdict(&plan), wanted);
}
