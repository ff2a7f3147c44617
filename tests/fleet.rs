//! States that real tools wrote, against what the real upgrade path made of them.

use std::path::{Path, PathBuf};

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::Value;

use crate::support::*;

fn name_of(expected: &Path) -> &str {
    expected.file_stem().unwrap().to_str().unwrap()
}

/// A provider also adds nulls and empty lists, and drops what its schema lacks.
fn conforms(actual: &Value, expected: &Value) -> bool {
    match expected {
        Value::Array(wanted) if wanted.is_empty() && actual.is_null() => true,
        Value::Array(wanted) => actual.as_array().is_some_and(|found| {
            found.len() == wanted.len() && found.iter().zip(wanted).all(|(a, b)| conforms(a, b))
        }),
        Value::Object(wanted) => {
            actual.is_object() && wanted.iter().all(|(key, value)| conforms(&actual[key], value))
        }
        _ => actual == expected,
    }
}

fn differences(actual: &Value, expected: &Value) -> Vec<String> {
    let outputs = |state: &Value| -> Value {
        let outputs = state["outputs"].as_object().unwrap().iter();
        // Format 3 holds a number as a string, and only the configuration says what it was.
        let text = |it: &Value| if it.is_number() { it.to_string().into() } else { it.clone() };
        outputs.map(|(name, output)| (name, text(&output["value"]))).collect()
    };
    assert_eq!((&actual["lineage"], outputs(actual)), (&expected["lineage"], outputs(expected)));
    let (actual, mut expected) = (instances(actual), instances(expected));
    // Only its configuration says that this resource has `count = 1`.
    if let Some(single) = expected.remove(r#"[null,"managed","random_string","single",0,null]"#) {
        expected
            .insert(r#"[null,"managed","random_string","single",null,null]"#.to_owned(), single);
    }
    assert_eq!(actual.keys().collect::<Vec<_>>(), expected.keys().collect::<Vec<_>>());

    let mut found = Vec::new();
    for (key, mut wanted) in expected {
        let instance = &actual[&key];
        let fields = ["schema_version", "status", "provider"].into_iter();
        found
            .extend(fields.filter(|it| instance[it] != wanted[it]).map(|it| format!("{key} {it}")));
        let hashed = wanted["attributes"].as_object_mut().unwrap().remove("bcrypt_hash").is_some();
        let same = conforms(&instance["attributes"], &wanted["attributes"])
            && (!hashed || hash_verifies(&instance["attributes"]));
        if key.contains("\"managed\"") && !same {
            found.push(format!("{key} attributes"));
        }
    }
    found
}

#[rstest]
fn matches_the_real_upgrade(#[files("testdata/expected/*.tfstate")] expected: PathBuf) {
    let sandbox = Sandbox::with(Path::new("testdata/fleet").join(name_of(&expected)));
    let before = sandbox.json("terraform.tfstate");

    let report = sandbox.run("apply . --auto-approve --format json").exits(0).state();

    let after = sandbox.json("terraform.tfstate");
    assert_eq!(differences(&after, &read_json(&expected)), [""; 0]);
    assert_eq!(report["notes"], serde_json::json!([]));
    let writes = u64::from(!name_of(&expected).ends_with("-current"));
    assert_eq!(after["serial"], before["serial"].as_u64().unwrap() + writes);
    assert_eq!(after["terraform_version"], before["terraform_version"]);
}

#[rstest]
fn a_bare_version_bump_fails(#[values("tf013-random", "tf15-aws", "tf15-random")] name: &str) {
    let mut state = read_json(format!("testdata/fleet/{name}/terraform.tfstate"));
    let expected = read_json(format!("testdata/expected/{name}.tfstate"));
    for resource in state["resources"].as_array_mut().unwrap() {
        let twin =
            items(&expected["resources"]).iter().find(|it| it["type"] == resource["type"]).unwrap();
        for instance in resource["instances"].as_array_mut().unwrap() {
            instance["schema_version"] = twin["instances"][0]["schema_version"].clone();
        }
    }

    let found = differences(&state, &expected);

    assert!(!found.is_empty() && found.iter().all(|it| it.ends_with(" attributes")), "{found:?}");
}

#[test]
fn plan_apply_and_rollback_go_round() {
    let sandbox = Sandbox::with("testdata/fleet");
    let original = sandbox.files();

    sandbox.run("audit .").exits(0).says("Terraform 0.11.14").says("Terraform 0.13.7");
    let planned = sandbox.run("plan . -detailed-exitcode --format json").exits(2).json();
    assert!(sandbox.files() == original && !sandbox.data().exists());

    let applied = sandbox.run("apply . -auto-approve --format json").exits(0).json();
    assert_eq!(applied["summary"]["states"], serde_json::json!({"upgraded": 9, "current": 2}));
    for (planned, applied) in items(&planned["states"]).iter().zip(items(&applied["states"])) {
        assert_eq!(planned["changes"], applied["changes"]);
    }
    sandbox.run("plan . --detailed-exitcode").exits(0).says("11 states: 11 current.");

    let (upgraded, backups) = (sandbox.files(), files(&sandbox.data()));
    assert_eq!(upgraded.keys().collect::<Vec<_>>(), original.keys().collect::<Vec<_>>());
    sandbox.run("apply . --auto-approve").exits(0).says("11 current");
    assert!(sandbox.files() == upgraded && files(&sandbox.data()) == backups);

    sandbox.run("rollback --auto-approve").exits(0).says("9 restored");
    assert!(sandbox.files() == original);
    sandbox.run("rollback").exits(0).says("9 unchanged");
}

#[test]
fn out_writes_copies_and_leaves_the_fleet_alone() {
    let sandbox = Sandbox::with("testdata/fleet");
    let original = sandbox.files();

    sandbox.run("apply . --out upgraded").exits(0).says("11 states: 9 upgraded, 2 current.");

    let (copies, rest): (Vec<_>, Vec<_>) =
        sandbox.files().into_iter().partition(|(name, _)| name.starts_with("upgraded/"));
    assert!(rest.into_iter().eq(original.clone()));
    assert_eq!(copies.len(), 11);
    assert_eq!(sandbox.json("upgraded/tf011-aws/terraform.tfstate")["version"], 4);
    assert!(
        sandbox.read("upgraded/tf115-current/terraform.tfstate")
            == original["tf115-current/terraform.tfstate"]
    );
}
