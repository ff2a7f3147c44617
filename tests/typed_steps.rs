//! Steps between two serde types.

use std::collections::BTreeMap;

use pretty_assertions::assert_eq;
use rstest::rstest;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use upstate::{Attributes, Registry, Request, StepError, Stored};

use crate::support::{SECRET, SIGNATURE};

fn registry<Old: DeserializeOwned + JsonSchema + 'static, New: Serialize + JsonSchema + 'static>(
    convert: fn(Old) -> Result<New, StepError>,
) -> Registry {
    let mut builder = Registry::builder();
    builder.provider("acme").resource("acme_box").typed_step(0, convert);
    builder.build().unwrap()
}

fn upgrade(registry: &Registry, state: &mut Attributes) -> Result<Value, String> {
    let request = Request::new("acme", "acme_box", Stored::Missing, 1);
    registry.upgrade(request, state).map_err(|error| error.to_string())?;
    Ok(state.to_json().unwrap())
}

#[derive(Deserialize, JsonSchema)]
struct V0 {
    size: String,
    ratio: Option<f64>,
    #[serde(default)]
    disk: Vec<DiskV0>,
}

#[derive(Deserialize, JsonSchema)]
struct DiskV0 {
    name: String,
    mb: u32,
}

#[derive(Serialize, JsonSchema)]
struct V1 {
    instance_type: String,
    ratio: Option<f64>,
    disk: Vec<DiskV1>,
}

#[derive(Serialize, JsonSchema)]
struct DiskV1 {
    name: String,
    gb: u32,
}

fn to_v1(old: V0) -> Result<V1, StepError> {
    let disk = old.disk.into_iter().map(|it| DiskV1 { name: it.name, gb: it.mb / 1000 }).collect();
    Ok(V1 { instance_type: old.size, ratio: old.ratio, disk })
}

fn reordering(mut old: V0) -> Result<V1, StepError> {
    old.disk.reverse();
    to_v1(old)
}

fn dropping(mut old: V0) -> Result<V1, StepError> {
    old.disk.pop();
    to_v1(old)
}

fn stored() -> Value {
    serde_json::from_str(
        r#"{"size": "large", "ratio": 0.10000000000000000001, "other": 12345678901234567890123,
            "disk": [{"name": "a", "mb": 1000, "zone": "eu"}, {"name": "b", "mb": 2000, "zone": "us"}]}"#,
    )
    .unwrap()
}

#[test]
fn what_the_types_do_not_name_survives_with_its_digits() {
    let mut expected = stored();
    expected.as_object_mut().unwrap().remove("size");
    expected["instance_type"] = json!("large");
    expected["disk"] =
        json!([{"name": "a", "gb": 1, "zone": "eu"}, {"name": "b", "gb": 2, "zone": "us"}]);

    assert_eq!(upgrade(&registry(to_v1), &mut Attributes::from_json(stored())), Ok(expected));
}

#[rstest]
#[case::reordered(reordering, json!({}), "`disk.zone` is not named by the old type")]
#[case::dropped(dropping, json!({}), "`disk.zone` is not named by the old type")]
#[case::overwritten(to_v1, json!({"instance_type": "hunter2"}), "`instance_type` already holds")]
#[case::missing(to_v1, json!({"size": null}), "`size` is not set")]
#[case::misfit(to_v1, json!({"disk": [{"name": "a", "mb": "hunter2"}]}), "`disk.0.mb` is not what")]
fn it_fails_sooner_than_lose_or_quote_a_value(
    #[case] convert: fn(V0) -> Result<V1, StepError>,
    #[case] change: Value,
    #[case] message: &str,
) {
    let mut json = stored();
    json.as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
    let mut state = Attributes::from_json(json.clone());

    let error = upgrade(&registry(convert), &mut state).unwrap_err();

    assert!(error.contains(message) && !error.contains("hunter2"), "{error}");
    assert_eq!(state.to_json().unwrap(), json);
}

#[test]
fn blocks_that_are_named_whole_may_be_reordered() {
    let disks = json!([{"name": "a", "mb": 1000}, {"name": "b", "mb": 2000, "zone": null}]);
    let mut state = Attributes::from_json(json!({"size": "s", "disk": disks}));

    let upgraded = upgrade(&registry(reordering), &mut state).unwrap();

    assert_eq!(upgraded["disk"], json!([{"name": "b", "gb": 2}, {"name": "a", "gb": 1}]));
}

#[rstest]
#[case::named("size", true)]
#[case::not_named("disk.0.zone", false)]
fn what_is_new_is_secret_if_the_step_saw_a_secret(#[case] secret: &str, #[case] wanted: bool) {
    let mut state = Attributes::from_json(stored());
    state.mark_secret(secret).unwrap();

    upgrade(&registry(to_v1), &mut state).unwrap();

    assert_eq!(["instance_type", "disk.1.gb"].map(|path| state.is_secret(path)), [wanted; 2]);
    assert!(state.is_secret("disk.0") && !state.is_secret("other"));
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Limits {
    max_size: u32,
}

#[derive(Deserialize, JsonSchema)]
struct Shapes {
    #[schemars(extend("secret" = false))]
    retry_policy: Vec<Limits>,
    #[schemars(length(max = 1), extend("secret" = false))]
    quota: Option<Vec<Limits>>,
    #[schemars(extend("secret" = false))]
    user_tags: BTreeMap<String, String>,
    #[schemars(extend("pulumi_name" = "indices", "secret" = false))]
    index: Vec<u32>,
    api_key: String,
}

#[derive(Serialize, JsonSchema)]
struct Summary {
    seen: String,
    token: String,
}

/// The schema that the provider gives has none of the old attributes.
#[test]
fn the_old_type_says_how_pulumi_held_what_it_removes() {
    let registry = registry(|old: Shapes| {
        let seen = json!([old.retry_policy, old.quota, old.user_tags, old.index]).to_string();
        Ok(Summary { seen, token: old.api_key })
    });
    let call = json!({"interface": 1, "upgrade": {
        "provider": "acme", "resource_type": "acme_box", "target": 1, "framework": true,
        "seed": "A".repeat(43) + "=", "fields": {}, "review": true,
        "outputs": {
            "retryPolicies": [{"maxSize": 1}], "quota": {"maxSize": 2},
            "userTags": {"costCentre": "a"}, "indices": [3], "apiKey": "k",
        },
    }});

    let answer: Value =
        serde_json::from_slice(&registry.answer(call.to_string().as_bytes())).unwrap();

    let seen = json!([[{"max_size": 1}], [{"max_size": 2}], {"costCentre": "a"}, [3]]).to_string();
    let secret = |text: &str| json!({SIGNATURE: SECRET, "plaintext": json!(text).to_string()});
    let expected = json!({"seen": secret(&seen), "token": secret("k"), "__meta": "{\"schema_version\":\"1\"}"});
    assert_eq!(answer["outputs"], expected);
    assert_eq!(
        answer["declared"],
        json!(["apiKey", "indices", "quota", "retryPolicies", "userTags"])
    );
}

#[test]
fn a_type_that_names_nothing_is_refused() {
    let mut builder = Registry::builder();
    builder.provider("acme").resource("acme_box").typed_step(0, |all: Value| Ok(all));

    assert!(builder.build().unwrap_err().to_string().contains("is no struct"));
}
