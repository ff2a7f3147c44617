//! Replays what the Go cross-tests recorded from the real bridge, with no Go.

use std::path::PathBuf;

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::{Value, json};

const SIGNATURE: &str = "4dabf18193072939515e22adb298388d";
const SECRET: &str = "1b47061264138c4ac30d75fd1eb44270";

/// The bridge drops nulls on their way to a provider, and puts them back on the way out.
fn without_nulls(mut value: Value) -> Value {
    if let Value::Object(members) = &mut value {
        members.retain(|_, member| !member.is_null());
        members.values_mut().for_each(|member| *member = without_nulls(member.take()));
    }
    value
}

fn answer(call: &[u8]) -> Value {
    serde_json::from_slice(&example_upgraders::registry().answer(call)).unwrap()
}

#[rstest]
fn gives_what_the_providers_own_upgraders_gave(
    #[files("../../../testdata/bridge/*.json")] path: PathBuf,
    #[values(false, true)] flag: bool,
) {
    let recording: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert_eq!(recording["recording_version"], 1);
    let mut upgrade = recording["upgrade"].clone();
    upgrade["zero_default"] = flag.into();
    upgrade["seed"] = ("A".repeat(43) + "=").into();

    let answer = answer(json!({"interface": 1, "upgrade": upgrade}).to_string().as_bytes());

    let seen = &recording[if flag { "flag_on" } else { "flag_off" }];
    match seen["outcome"].as_str().unwrap() {
        "refused" => assert!(answer["error"].as_str().unwrap().contains("knows only version 2")),
        "upgraded" => {
            let mut expected = without_nulls(seen["outputs"].clone());
            // The chain does not rule out that `userData` was secret.
            let moved = upgrade["outputs"].get("userData").map(|script| {
                expected["startupScript"] =
                    json!({SIGNATURE: SECRET, "plaintext": script.to_string()});
                "startupScript"
            });
            assert_eq!(without_nulls(answer["outputs"].clone()), expected);
            assert_eq!(answer["new_secrets"], Value::from_iter(moved));
        }
        outcome => assert_eq!(answer, json!({"outcome": outcome, "interface": 1})),
    }
}

#[rstest]
#[case::later_interface(
    r#"{"interface": 2, "start": "of another kind"}"#,
    "speaks interface 1, not 2"
)]
#[case::no_call(r#"{"interface": 1}"#, "either `start` or `upgrade`")]
#[case::wrong_type(r#"{"interface": 1, "upgrade": "hunter2"}"#, "see line 1, column 37")]
fn a_bad_call_gets_an_error_that_quotes_nothing(#[case] call: &str, #[case] message: &str) {
    let error = answer(call.as_bytes())["error"].to_string();

    assert!(error.contains(message) && !error.contains("hunter2"), "{error}");
}
