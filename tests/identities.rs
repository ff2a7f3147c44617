//! Identities, as far as the catalogues tell. `plugins::real_providers` asks the binaries.

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::{Value, json};

use crate::support::*;

/// `before.tfstate`, and `after.tfstate` as the real tool left it.
pub(crate) fn recording(name: &str) -> Sandbox {
    Sandbox::with(format!("testdata/identities/{name}"))
}

/// The reports on `after.tfstate` and `before.tfstate`.
pub(crate) fn verdicts(ran: &Ran) -> [Value; 2] {
    items(&ran.json()["states"]).to_vec().try_into().unwrap()
}

#[rstest]
#[case("upgrade-aws", "aws@6.46.0", "behind", "identity")]
#[case("downgrade-aws", "aws@5.100.0", "blocked", "identity")]
#[case("dropped-by-opentofu", "aws@5.100.0", "blocked", "identity")]
#[case("decode-aws", "aws@6.10.0", "current", "unchecked")]
#[case("downgrade-kubernetes", "kubernetes@2.36.0", "current", "unchecked")]
#[case("downgrade-kubernetes", "kubernetes@2.0.1", "blocked", "identity")]
fn a_recording_is_judged_or_left_unchecked(
    #[case] name: &str,
    #[case] release: &str,
    #[case] status: &str,
    #[case] note: &str,
) {
    let sandbox = recording(name);

    let ran = sandbox.run(&format!("apply . --auto-approve --provider {release} --format json"));

    let [after, before] = verdicts(&ran);
    assert_eq!(before["status"], status);
    assert!(kinds(&before["notes"]).contains(&note), "{before:#}");
    assert!(!kinds(&after["notes"]).contains(&"identity"), "{after:#}");
    assert_eq!(sandbox.files(), recording(name).files());
}

#[rstest]
#[case("downgrade-aws", json!(["6.46.0"]))]
#[case("downgrade-kubernetes", json!(["2.38.0", "3.1.0"]))]
fn only_releases_that_accept_the_identities_can_open_it(#[case] name: &str, #[case] wanted: Value) {
    let [after, before] = verdicts(&recording(name).run("audit . --format json").exits(0));

    assert_eq!(before["providers"][0]["readable_by"], wanted);
    assert!(items(&after["providers"][0]["readable_by"]).len() > items(&wanted).len());
}

#[rstest]
#[case::fits("7.33.0", 1, json!({"name": "a", "project": null}), "current")]
#[case::none_stored("7.33.0", 0, Value::Null, "current")]
#[case::older("7.33.0", 0, json!({"name": "a"}), "behind identity")]
#[case::all_null("7.33.0", 1, json!({"name": null, "project": null}), "behind identity")]
#[case::unknown_key("7.33.0", 1, json!({"name": "a", "zone": null}), "blocked identity")]
#[case::newer("7.33.0", 2, json!({"name": "a"}), "blocked identity")]
#[case::newer_and_removed("7.20.0", 1, Value::Null, "blocked identity")]
#[case::release_has_none("7.20.0", 0, json!({"name": "a"}), "behind identity")]
#[case::before_any_identity("6.30.0", 1, json!({"name": "a"}), "blocked identity")]
#[case::where_they_came("7.26.0", 1, json!({"name": "a"}), "current unchecked")]
#[case::past_the_newest("7.40.0", 2, json!({"name": "a"}), "current unchecked")]
fn the_design_table_holds(
    #[case] release: &str,
    #[case] version: u64,
    #[case] identity: Value,
    #[case] wanted: &str,
) {
    let instance =
        json!({"attributes": {}, "identity_schema_version": version, "identity": identity});
    let state = terraform_state("google_pubsub_topic", json!([instance]));

    assert_eq!(verdict(&plan(&state, &targeting("google", release))), wanted);
}

#[rstest]
#[case("identity", json!("hunter2"), "expected an object")]
#[case("identity_schema_version", json!(-1), "expected a whole number")]
fn a_malformed_one_fails_its_state(#[case] key: &str, #[case] value: Value, #[case] cause: &str) {
    let state = terraform_state("aws_vpc", json!([{"attributes": {}, key: value}]));

    Sandbox::new().feed("plan -", state.to_string()).exits(1).says(cause).never_says("hunter2");
}

/// The recording is by a separate client, in Python.
#[test]
fn the_catalogues_have_the_recorded_schemas() {
    let recorded = read_json("testdata/identities/schemas.json");
    for package in ["aws-6.46.0", "azurerm-4.74.0", "google-7.33.0", "kubernetes-3.1.0"] {
        let (name, release) = package.split_once('-').unwrap();
        let catalogue = read_json(format!("upgraders/{name}/catalogue.json"));
        let index = items(&catalogue["releases"]).iter().position(|it| it == release).unwrap();

        let types = catalogue["types"].as_object().unwrap().iter();
        let identities = types.filter_map(|(name, entry)| {
            let identity = entry["identities"].get(index.to_string())?;
            Some((name, json!({"attrs": identity["keys"], "version": identity["version"]})))
        });

        assert_eq!(Value::from_iter(identities), recorded[package], "{package}");
    }
}

#[test]
fn with_no_target_the_newest_release_refuses_nothing() {
    let judged = |name| verdicts(&recording(name).run("plan . --format json").exits(0))[1].take();
    let too_new = json!({"attributes": {}, "identity_schema_version": 9});

    let older = judged("upgrade-aws");
    let newer = plan(&terraform_state("aws_sns_topic", json!([too_new])), &upstate::Options::new());

    assert!(older["notes"][0]["message"].as_str().unwrap().contains("--provider aws@VERSION"));
    assert_eq!((&older["status"], &*verdict(&newer)), (&json!("behind"), "current unchecked"));
}
