//! Each release's calls of the JSON interface, and its recordings of the real bridge.

use base64::prelude::{BASE64_STANDARD, Engine};
use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use upstate::{Attributes, Property, Registry, Shape, StepError};

use super::comparison::assert_holds;
use super::corrections::corrected;
use super::{all_under, check_each, in_each_release};
use crate::support::{SECRET, SIGNATURE, items, read_json};

fn answer(registry: &Registry, call: &Value) -> Value {
    serde_json::from_slice(&registry.answer(call.to_string().as_bytes())).unwrap()
}

#[test]
fn a_call_gets_the_same_answer() {
    check_each(&in_each_release("interface.json"), |file| {
        let recorded = corrected(file.parent().unwrap(), file);
        let repeat = |exchange: &Value| {
            let call = &exchange["call"];
            json!({"call": call, "answer": answer(Registry::built_in(), call)})
        };

        assert_holds(file, &recorded, &items(&recorded).iter().map(repeat).collect());
    });
}

#[test]
fn a_recording_of_the_bridge_replays() {
    let registry = example_registry();
    check_each(&all_under("bridge"), |file| {
        let recording = read_json(file);
        for (flag, seen) in [(false, &recording["flag_off"]), (true, &recording["flag_on"])] {
            let mut upgrade = recording["upgrade"].clone();
            upgrade["zero_default"] = flag.into();
            upgrade["seed"] = BASE64_STANDARD.encode([0; 32]).into();

            let answer = answer(&registry, &json!({"interface": 1, "upgrade": upgrade}));

            if seen["outcome"] == "refused" {
                assert!(answer["error"].is_string(), "{answer}");
            } else {
                assert_eq!(answer["outcome"], seen["outcome"], "{answer}");
            }
            if seen["outcome"] == "upgraded" {
                let mut expected = without_nulls(&seen["outputs"]);
                // The chain does not rule out that `userData` was secret.
                if let Some(script) = upgrade["outputs"].get("userData") {
                    expected["startupScript"] =
                        json!({SIGNATURE: SECRET, "plaintext": script.to_string()});
                }
                assert_eq!(without_nulls(&answer["outputs"]), expected);
            }
        }
    });
}

/// The bridge drops nulls on their way to a provider, and puts them back on the way out.
fn without_nulls(value: &Value) -> Value {
    let Value::Object(fields) = value else { return value.clone() };
    let set = fields.iter().filter(|(_, field)| !field.is_null());
    set.map(|(name, field)| (name, without_nulls(field))).collect()
}

/// The chain of the example provider as it was recorded. The example itself is free to change.
fn example_registry() -> Registry {
    let scalar = |name| Property::new(name, Shape::scalar());
    let mut builder = Registry::builder();
    builder
        .provider("example")
        .resource("example_server")
        .step(0, rename_arguments)
        .removes(0, "size", scalar("size").not_secret())
        .removes(0, "user_data", scalar("userData"))
        .removes(0, "tags", Property::new("tags", Shape::map(Shape::scalar())).not_secret())
        .step(1, restructure)
        .removes(1, "disk_gb", scalar("diskGb").not_secret())
        .removes(1, "allow", Property::new("allows", Shape::list(Shape::scalar())).not_secret());
    builder.build().unwrap()
}

fn rename_arguments(state: &mut Attributes) -> Result<(), StepError> {
    state.rename("size", "instance_type")?;
    state.rename("user_data", "startup_script")?;
    state.rename("tags", "labels")
}

fn restructure(state: &mut Attributes) -> Result<(), StepError> {
    state.wrap_block("boot_disk", &["disk_gb"])?;

    let allowed = state.get("allow")?.unwrap_or_default();
    let ranges = allowed.as_array().into_iter().flatten();
    state.set("rule", ranges.map(|range| json!({"source_range": range})).collect::<Value>())?;
    state.remove("allow")?;

    let required = |name| state.get_str(name)?.ok_or_else(|| StepError::unexpected(name, "set"));
    let id = format!("{}/{}", required("region")?, required("id")?);
    state.set("id", id)
}
