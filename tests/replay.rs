//! Replaying stacks that the real Pulumi wrote, and making redacted ones.

#[path = "../bridge/wasm/examples/faulty/chains.rs"]
mod planted;

use std::fs;
use std::path::PathBuf;

use pretty_assertions::assert_eq;
use rstest::rstest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use upstate::cross_test::{FaultKind, ReplayError, redact, replay};
use upstate::{Options, Property, Registry, Rollout, Shape};

use crate::support::*;

/// The example provider's stack, under another package's name.
fn stack(name: &str, package: &str) -> String {
    let text = fs::read_to_string(format!("testdata/stacks/example/{name}/stack.json")).unwrap();
    text.replace("example:index", &format!("{package}:index"))
}

fn options<'r>(registry: &'r Registry, package: &str) -> Options<'r> {
    let mut catalogue = read_json("bridge/example/catalogue.json");
    catalogue["provider"] = json!(package);
    catalogue["pulumi"] = json!({"package": package});
    let catalogue = catalogue.to_string().replace("example:index", &format!("{package}:index"));
    Options::new()
        .registry(registry)
        .rollout(Rollout::default().enable("*"))
        .catalogue(catalogue)
        .unwrap()
}

#[track_caller]
fn faults(stack: &str, options: &Options<'_>) -> Vec<(FaultKind, String)> {
    let Err(ReplayError::Faults(faults)) = replay(stack.as_bytes(), options) else {
        panic!("it found no fault");
    };
    assert!(!format!("{faults:?}").contains("made-up"), "{faults:?}");
    faults.into_iter().map(|fault| (fault.kind, fault.message)).collect()
}

#[track_caller]
fn assert_has(faults: &[(FaultKind, String)], kind: FaultKind, text: &str) {
    assert!(faults.iter().any(|it| it.0 == kind && it.1.contains(text)), "{faults:#?}");
}

#[rstest]
#[case("loses", FaultKind::LostValue, "`size` loses its value")]
#[case("reveals", FaultKind::LostSecrecy, "`startupScript` comes from a secret")]
#[case("stops", FaultKind::SkippedStep, "no step runs from version 1")]
#[case("idle", FaultKind::VersionWithoutStep, "`size` is still there")]
#[case("misspells", FaultKind::ChainMisfit, "sets `instance_typ`")]
#[case("strays", FaultKind::ChainMisfit, "no such type")]
#[case("overshoots", FaultKind::ChainMisfit, "goes to schema version 3")]
fn a_planted_fault_is_found(
    #[case] package: &str,
    #[case] kind: FaultKind,
    #[case] text: &str,
    #[values("version-0", "version-0-no-delta")] name: &str,
    #[values(false, true)] is_redacted: bool,
) {
    let registry = planted::registry();
    let (mut stack, options) = (stack(name, package), options(&registry, package));
    if is_redacted {
        stack = redact(stack.as_bytes(), &options, &[]).unwrap();
    }

    let faults = faults(&stack, &options);

    assert_has(&faults, kind, text);
    assert!(faults.iter().all(|(found, _)| *found == kind), "{faults:#?}");
}

#[rstest]
fn a_right_chain_passes(#[files("testdata/stacks/example/*/stack.json")] path: PathBuf) {
    let registry = planted::registry();
    let options = options(&registry, "replaces");
    let name = path.parent().unwrap().file_name().unwrap().to_str().unwrap();
    let stack = stack(name, "replaces");

    for stack in [redact(stack.as_bytes(), &options, &[]).unwrap(), stack] {
        let replayed = replay(stack.as_bytes(), &options).unwrap();

        let is_current = usize::from(name == "version-2");
        assert_eq!((replayed.upgraded, replayed.current), (1 - is_current, is_current));
    }
}

#[test]
fn a_flag_that_is_off_skips_only_the_gated_resource() {
    let registry = planted::registry();
    let off = options(&registry, "replaces").rollout(Rollout::default());

    assert!(replay(stack("version-0", "replaces").as_bytes(), &off).is_ok());
    assert_has(
        &faults(&stack("version-0-no-delta", "replaces"), &off),
        FaultKind::SkippedStep,
        "flag is off",
    );
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Nothing {}

#[derive(Serialize, JsonSchema)]
struct Misspelt {
    instance_typ: Option<String>,
}

#[test]
fn a_chain_is_held_against_the_schema_even_where_no_resource_needs_it() {
    let mut builder = Registry::builder();
    let chain = builder.provider("example").resource("example_server").step(0, |_| Ok(()));
    chain.removes(0, "boot_dsk.size", Property::new("size", Shape::scalar()));
    chain.typed_step(1, |_: Nothing| Ok(Misspelt { instance_typ: None }));
    let registry = builder.build().unwrap();

    let faults = faults(&stack("version-2", "example"), &options(&registry, "example"));

    assert_has(&faults, FaultKind::ChainMisfit, "declares `boot_dsk.size`");
    assert_has(&faults, FaultKind::ChainMisfit, "gives `instance_typ`");
}

#[rstest]
#[case::sealed("\"plaintext\"", "\"ciphertext\"", "--show-secrets")]
#[case::unknown_token("server:Server", "other:Other", "not in the catalogue")]
#[case::another_provider("replaces:", "acme:", "no Pulumi resource")]
#[case::no_catalogue("replaces:", "idle:", "has no catalogue")]
fn what_cannot_be_checked_does_not_pass(#[case] old: &str, #[case] new: &str, #[case] text: &str) {
    let registry = planted::registry();
    let (stack, options) =
        (stack("version-0", "replaces").replace(old, new), options(&registry, "replaces"));

    assert_has(&faults(&stack, &options), FaultKind::Unchecked, text);
    assert!(redact(stack.as_bytes(), &options, &[]).is_err());
}

#[rstest]
fn a_redacted_recording_is_small_and_has_no_word_of_the_stack(
    #[values("version-0", "version-0-no-delta")] name: &str,
) {
    let registry = planted::registry();
    let mut stack: Value = serde_json::from_str(&stack(name, "replaces")).unwrap();
    let resources = stack["deployment"]["resources"].as_array_mut().unwrap();
    let mut server = resources.pop().unwrap();
    server["outputs"]["id"] = json!("/accounts/123456789012/servers/web-é");
    server["outputs"]["diskGb"] = json!(987_654_321);
    server["outputs"]["__meta"] = json!(r#"{"private_state":"c2VjcmV0"}"#);
    resources.extend([server.clone(), server]);

    let recording =
        redact(stack.to_string().as_bytes(), &options(&registry, "replaces"), &["accounts"])
            .unwrap();

    let words = "made-up web é research teamName cost_centre debian large 123456789012 987654321 c2VjcmV0 dev::app";
    for word in words.split(' ') {
        assert!(!recording.contains(word), "{word} is in {recording}");
    }
    let recording: Value = serde_json::from_str(&recording).unwrap();
    let [_provider, server] = items(&recording["deployment"]["resources"]) else {
        panic!("{recording:#}")
    };
    let (id, name) = (server["id"].as_str().unwrap(), server["outputs"]["name"].as_str().unwrap());
    assert!(id.starts_with("/accounts/") && id.contains(&format!("/{name}-")), "{id}");
    assert_eq!(server["outputs"]["userData"][SIGNATURE], SECRET);
    assert!(server["outputs"]["bootDisk"]["imageName"].is_string());
}
