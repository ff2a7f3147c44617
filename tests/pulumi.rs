//! Pulumi states: the gated case, stamps, and `--upgrade-pulumi`.

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::{Value, json};
use upstate::{Options, Rollout};

use crate::support::*;

const TRAIL: &str = "aws:cloudtrail/trail:Trail";
const INSTANCE: &str = "aws:ec2/instance:Instance";
const BUCKET: &str = "gcp:storage/bucket:Bucket";
const PASSWORD: &str = "random:index/randomPassword:RandomPassword";
const DELTA: &str = "__pulumi_raw_state_delta";

fn meta(version: u64) -> String {
    format!("{{\"schema_version\":\"{version}\"}}")
}

fn sealed(ciphertext: &str) -> Value {
    json!({SIGNATURE: SECRET, "ciphertext": ciphertext})
}

fn shown(value: Value) -> Value {
    json!({SIGNATURE: SECRET, "plaintext": value.to_string()})
}

fn flag(on: bool) -> Rollout {
    if on { Rollout::default().enable("*") } else { Rollout::default().disable("*") }
}

fn upgrading() -> Options<'static> {
    let options = targeting("aws", "6.46.0").provider("gcp", "7.33.0".parse().unwrap());
    options.provider("random", "3.9.0".parse().unwrap()).rollout(flag(true)).upgrade_pulumi(true)
}

fn upgraded(state: &Value, options: &Options<'_>) -> Value {
    written(&plan(state, options))["deployment"]["resources"][1].take()
}

#[rstest]
#[case::gated(TRAIL, json!({}), "behind held-by-flag", "pending stamp")]
#[case::null_meta(TRAIL, json!({"__meta": null}), "behind held-by-flag", "pending stamp")]
#[case::meta_without_version(TRAIL, json!({"__meta": "{}"}), "current left-to-bridge", "")]
#[case::stamped(TRAIL, json!({"__meta": meta(0)}), "current left-to-bridge", "")]
#[case::delta(TRAIL, json!({DELTA: {"obj": {}}}), "current left-to-bridge", "")]
#[case::framework(PASSWORD, json!({}), "current left-to-bridge", "")]
#[case::current(TRAIL, json!({"__meta": meta(1)}), "current", "")]
#[case::ahead(TRAIL, json!({"__meta": meta(2)}), "current unchecked", "")]
#[case::secret_meta(TRAIL, json!({"__meta": sealed("x")}), "current unchecked", "")]
#[case::numeric_version(TRAIL, json!({"__meta": "{\"schema_version\":1}"}), "current unchecked", "")]
#[case::no_migrations("aws:sns/topic:Topic", json!({}), "current", "")]
#[case::only_in_google_beta("gcp:firebase/storageBucket:StorageBucket", json!({}), "current unchecked", "")]
#[case::not_bridged("kubernetes:core/v1:Pod", json!({}), "current", "")]
#[case::bridged_after_all("kubernetes:core/v1:Pod", json!({"__meta": "{}"}), "current unchecked", "")]
#[case::unknown_package("acme:index/box:Box", json!({}), "current unchecked", "")]
#[case::against_the_naming_rule("azure:servicebus/subscription:Subscription", json!({}), "behind held-by-flag", "pending stamp")]
#[case::past_name("gcp:serviceAccount/account:Account", json!({}), "current", "")]
#[case::tls("tls:index/privateKey:PrivateKey", json!({}), "current left-to-bridge", "")]
#[case::dropped_first(INSTANCE, json!({"__meta": meta(1), "cpuCoreCount": 2}), "current left-to-bridge warning", "")]
fn only_the_gated_case_is_stamped(
    #[case] token: &str,
    #[case] mut outputs: Value,
    #[case] off: &str,
    #[case] on: &str,
) {
    outputs["id"] = json!("x");
    let state = pulumi_state(token, outputs);

    let verdicts =
        [false, true].map(|on| verdict(&plan(&state, &Options::new().rollout(flag(on)))));

    assert_eq!(verdicts, [off, if on.is_empty() { off } else { on }]);
}

#[test]
fn the_bug_is_held_then_stamped_then_upgraded() {
    let sandbox = Sandbox::new();
    let before = format!("{:#}", old_trail());
    sandbox.write("s.json", &before);

    sandbox
        .run("apply s.json --auto-approve --upgrade-pulumi --provider aws@latest")
        .exits(0)
        .says("1 held-by-flag");
    assert_eq!(sandbox.text("s.json"), before);

    sandbox.run_with("apply s.json --auto-approve", &[("UPSTATE_ENABLE", "aws")]).exits(0);
    let stamp = "\"__meta\": \"{\\\"schema_version\\\":\\\"0\\\"}\",\n          \"arn\"";
    assert_eq!(sandbox.text("s.json"), before.replace("\"arn\"", stamp));

    sandbox.run("plan s.json --upgrade-pulumi -detailed-exitcode").exits(2).says("no-target");
    sandbox.run("apply s.json --auto-approve --upgrade-pulumi --provider aws@latest").exits(0);
    let trail = sandbox.json("s.json")["deployment"]["resources"][1].take();
    let arn = &trail["outputs"]["arn"];
    assert_eq!(
        [&trail["id"], &trail["outputs"]["id"], &trail["outputs"]["__meta"]],
        [arn, arn, &json!(meta(1))]
    );
}

#[rstest]
#[case(">=5.30.0", "pending stamp")]
#[case(">=6.0.0", "behind held-by-flag")]
fn an_override_goes_by_the_release_in_the_state(#[case] requirement: &str, #[case] expected: &str) {
    let file = format!("{}aws = \"{requirement}\"", include_str!("../feature-flags.toml"));

    assert_eq!(
        verdict(&plan(&old_trail(), &Options::new().rollout(Rollout::parse(file).unwrap()))),
        expected
    );
}

#[rstest]
#[case::external("/deployment/resources/1", "external", json!(true), "current")]
#[case::component("/deployment/resources/1", "custom", json!(false), "current")]
#[case::no_outputs("/deployment/resources/1", "outputs", json!(null), "current")]
#[case::awaiting_deletion("/deployment/resources/1", "delete", json!(true), "pending schema")]
#[case::pending_operation("/deployment", "pending_operations", json!([{}]), "blocked unsupported")]
#[case::known_feature("", "features", json!(["hooks"]), "pending schema")]
#[case::unknown_feature("", "features", json!(["nonesuch"]), "blocked unsupported")]
#[case::old_format("", "version", json!(2), "blocked unsupported")]
#[case::later_format("", "version", json!(5), "blocked unsupported")]
#[case::too_new("/deployment/resources/1/outputs", "__meta", json!(meta(2)), "blocked newer-than-target")]
#[case::no_new_id("/deployment/resources/1/outputs", "arn", json!(""), "pending stamp needs-provider")]
#[case::secret_new_id("/deployment/resources/1/outputs", "arn", shown(json!("a")), "pending stamp needs-provider")]
#[case::stale_delta("/deployment/resources/1/outputs", DELTA, json!({"obj": {"ps": {"arn": {"map": {}}}}}), "blocked error")]
#[case::delta_with_values("/deployment/resources/1/outputs", DELTA, json!({"obj": {"ps": {"name": shown(json!({"replace": {"raw": 1}}))}}}), "current left-to-bridge")]
#[case::sealed_delta("/deployment/resources/1/outputs", DELTA, json!({"obj": {"ps": {"name": sealed("x")}}}), "behind needs-secret")]
fn what_may_be_upgraded(
    #[case] place: &str,
    #[case] key: &str,
    #[case] value: Value,
    #[case] expected: &str,
) {
    let mut state = old_trail();
    state.pointer_mut(place).unwrap()[key] = value;

    assert_eq!(verdict(&plan(&state, &upgrading())), expected);
}

/// The values are those of the recorded `system-labels`, `no-age` and `retention` answers.
#[rstest]
fn names_are_mapped_with_or_without_a_delta(#[values(false, true)] with_delta: bool) {
    let mut outputs = json!({
        "__meta": "{\"timeouts\":{\"create\":600000000000}}",
        "labels": {"goog-dataplex-lake-id": "billing", "cost_Centre": "prod"},
        "lifecycleRules": [{"action": {"storageClass": ""}, "condition": {"age": 0, "matchesPrefixes": ["a"]}}],
        "retentionPolicy": {"retentionPeriod": 3_155_759_990_u64},
        "website": null,
    });
    if with_delta {
        let single = |inner: Value| json!({"plu": {"i": {"obj": inner}}});
        let condition = single(json!({"renamed": {"matchesPrefixes": "matches_prefix"}}));
        let rule = json!({"obj": {"ps": {"action": single(json!({})), "condition": condition}}});
        outputs[DELTA] = json!({"obj": {
            "ps": {"labels": {"map": {}}, "lifecycleRules": {"arr": {"el": {"0": rule}}}, "retentionPolicy": single(json!({})), "logging": {"plu": {}}, "website": {"plu": {}}},
            "renamed": {"lifecycleRules": "lifecycle_rule"},
        }});
    }

    let bucket = upgraded(&pulumi_state(BUCKET, outputs), &upgrading());

    assert_eq!(bucket["id"], "own-id");
    assert_eq!(
        bucket["outputs"],
        json!({
            "__meta": "{\"timeouts\":{\"create\":600000000000},\"schema_version\":\"4\"}",
            "effectiveLabels": {"goog-dataplex-lake-id": "billing", "cost_Centre": "prod"},
            "labels": {"cost_Centre": "prod"},
            "lifecycleRules": [{
                "action": {"storageClass": ""},
                "condition": {"age": 0, "matchesPrefixes": ["a"], "sendAgeIfZero": false},
            }],
            "retentionPolicy": {"retentionPeriod": "3155759990"},
            "website": null,
        })
    );
}

#[test]
fn a_sealed_value_moves_without_its_key_and_the_rest_stays() {
    let rest = json!({"id": "i", "Odd_name": {"a_B": 1}, "tags": sealed("t"), "userData": {SIGNATURE: "c44067f5952c0a294b673a41bacd8c17", "text": "x"}});
    let (mut before, mut after) = (rest.clone(), rest);
    (before["__meta"], after["__meta"]) = (json!(meta(1)), json!(meta(2)));
    (before["cpuCoreCount"], before["cpuThreadsPerCore"]) = (sealed("c"), json!(2));
    after["cpuOptions"] = json!({"coreCount": sealed("c"), "threadsPerCore": 2});

    assert_eq!(upgraded(&pulumi_state(INSTANCE, before), &upgrading())["outputs"], after);
}

#[test]
fn what_is_derived_from_a_shown_secret_is_secret() {
    let state =
        pulumi_state(PASSWORD, json!({"id": "none", "length": 5, "result": shown(json!("hello"))}));

    let outputs = upgraded(&state, &upgrading())["outputs"].take();

    let hash: Value =
        serde_json::from_str(outputs["bcryptHash"]["plaintext"].as_str().unwrap()).unwrap();
    assert!(hash_verifies(&json!({"bcrypt_hash": hash, "result": "hello"})));
    assert_eq!([&outputs["result"], &outputs["numeric"]], [&shown(json!("hello")), &json!(true)]);
}

/// The Go tests under `bridge/` open what this seals with Pulumi's own code.
#[test]
fn the_passphrase_opens_secrets_and_seals_new_ones() {
    let hello = sealed("v1:bm9uY2UtdmFsdWUx:K5F084mVW+Vy1+5YSjM40qJpY8+PxXI=");
    let mut state = pulumi_state(PASSWORD, json!({"id": "none", "length": 5, "result": hello}));
    let salt = "v1:c2FsdHNhbHQ=:v1:bm9uY2UtY2hlY2sx:YpkE43z53H1q1xUOPYQQmn2Tb4QAXg==";
    state["deployment"]["secrets_providers"] =
        json!({"type": "passphrase", "state": {"salt": salt}});
    let sandbox = Sandbox::new();
    sandbox.write("s.json", state.to_string());
    sandbox.write("phrase", "test\n");
    let line = "apply s.json --auto-approve --upgrade-pulumi --provider random@latest --diff";

    sandbox.run(line).exits(0).says("behind").says("needs-secret: `result` is a sealed secret");
    sandbox.run_with(line, &[("PULUMI_CONFIG_PASSPHRASE", "wrong")]).says("needs-secret");
    assert_eq!(sandbox.json("s.json"), state);
    sandbox
        .run_with(line, &[("PULUMI_CONFIG_PASSPHRASE_FILE", "phrase")])
        .says("upgraded")
        .never_says("hello");

    let outputs = sandbox.json("s.json")["deployment"]["resources"][1]["outputs"].take();
    assert_eq!(outputs["result"], hello);
    assert!(outputs["bcryptHash"]["ciphertext"].as_str().unwrap().starts_with("v1:"));
    assert!(!sandbox.text("s.json").contains("$2a$"));
}

#[test]
fn a_version_that_only_pulumis_patches_can_explain_never_blocks_a_stack() {
    let state = pulumi_state("aws:sns/topic:Topic", json!({"__meta": meta(1), "id": "x"}));

    assert_eq!(verdict(&plan(&state, &upgrading())), "current unchecked");
}

fn recorded_by(release: Option<&str>, token: &str, version: Option<u64>) -> Value {
    let mut state = pulumi_state(token, json!({"id": "x", "__meta": version.map(meta)}));
    state["deployment"]["resources"][0]["inputs"]["version"] = json!(release);
    state
}

/// cloudflare 5, which pulumi-cloudflare 6 wraps, went from 3 back to 0, and later on to 500.
#[rstest]
#[case(Some("5.49.0"), Some(3), "", "current")]
#[case(Some("5.49.0"), Some(2), "", "current left-to-bridge")]
#[case(Some("5.35.0"), None, "", "pending stamp")]
#[case(Some("6.2.0"), None, "", "current left-to-bridge")]
#[case(Some("6.17.0"), Some(500), "", "current")]
#[case(Some("7.0.0"), Some(500), "", "current")]
#[case(None, Some(3), "", "current")]
#[case(None, Some(500), "", "current")]
#[case(None, None, "", "pending stamp")]
#[case(Some("6.2.0"), None, "5.4.0", "current")]
#[case(Some("5.49.0"), Some(3), "4.52.8", "current")]
#[case(Some("5.49.0"), Some(3), "5.4.0", "current unchecked")]
#[case(Some("5.49.0"), Some(3), "5.22.0", "current left-to-bridge")]
#[case(Some("6.17.0"), Some(500), "5.4.0", "blocked newer-than-target")]
fn a_version_is_judged_in_the_numbering_of_the_recorded_release(
    #[case] release: Option<&str>,
    #[case] version: Option<u64>,
    #[case] target: &str,
    #[case] expected: &str,
) {
    let state = recorded_by(release, "cloudflare:index/record:Record", version);
    let options = if target.is_empty() { Options::new() } else { targeting("cloudflare", target) };

    assert_eq!(verdict(&plan(&state, &options)), expected);
}

#[rstest]
#[case(Some("1.14.0"), "current type-removed")]
#[case(Some("5.20.0"), "behind held-by-flag")]
#[case(None, "current unchecked")]
fn a_token_that_changed_its_type_needs_the_release(
    #[case] release: Option<&str>,
    #[case] expected: &str,
) {
    let state = recorded_by(release, "azure:iot/certificate:Certificate", None);

    assert_eq!(verdict(&plan(&state, &Options::new())), expected);
}

#[rstest]
#[case("7.37.0", false, "behind held-by-flag", "use pulumi-gcp 7.38.0 or later")]
#[case("7.38.0", false, "current left-to-bridge", "pulumi-gcp 7.38.0 sets the flag itself")]
#[case("8.41.1", true, "current left-to-bridge", "pulumi-gcp 8.41.1 sets the flag itself")]
fn a_release_that_sets_the_flag_itself_skips_nothing(
    #[case] release: &str,
    #[case] on: bool,
    #[case] expected: &str,
    #[case] message: &str,
) {
    let plan = plan(&recorded_by(Some(release), BUCKET, None), &Options::new().rollout(flag(on)));

    assert_eq!(verdict(&plan), expected);
    assert!(plan.notes[0].message.contains(message), "{plan:?}");
}

#[rstest]
#[case("6.46.0", true, "blocked error")]
#[case("6.46.0", false, "current warning")]
#[case("latest", true, "current")]
fn a_target_with_the_number_of_the_pulumi_release_is_doubted(
    #[case] target: &str,
    #[case] upgrade: bool,
    #[case] expected: &str,
) {
    let state = recorded_by(Some("6.46.0"), TRAIL, Some(1));

    assert_eq!(verdict(&plan(&state, &targeting("aws", target).upgrade_pulumi(upgrade))), expected);
}

#[rstest]
#[case::in_its_own_release(
    "azure:sql/sqlServer:SqlServer",
    Some("5.89.0"),
    "",
    "current type-removed",
    1
)]
#[case::release_unknown("azure:sql/sqlServer:SqlServer", None, "", "current type-removed", 0)]
#[case::gone_from_the_target(
    "azure:sql/sqlServer:SqlServer",
    None,
    "azure@4.74.0",
    "blocked type-removed",
    1
)]
#[case::kept_in_google_beta(
    "gcp:runtimeconfig/config:Config",
    None,
    "gcp@7.33.0",
    "current unchecked",
    0
)]
fn a_type_that_terraforms_provider_removed(
    #[case] token: &str,
    #[case] release: Option<&str>,
    #[case] target: &str,
    #[case] expected: &str,
    #[case] checked: u64,
) {
    let sandbox = Sandbox::new();
    sandbox.write("s.json", recorded_by(release, token, None).to_string());
    let option = if target.is_empty() { "" } else { "--provider" };

    let state = sandbox.run(&format!("audit s.json --format json {option} {target}")).state();

    let verdict =
        format!("{} {}", state["status"].as_str().unwrap(), kinds(&state["notes"]).join(" "));
    assert_eq!((verdict.as_str(), &state["coverage"]["checked"]), (expected, &json!(checked)));
}
