//! The JSON reports, exit codes and error messages of each release.

use std::path::Path;

use regex::Regex;
use serde_json::{Value, json};

use super::comparison::assert_holds;
use super::corrections::corrected;
use super::scene::Scene;
use super::{all_under, check_each};
use crate::support::{items, read_json};

#[test]
fn a_report_keeps_every_field_and_its_exit_code() {
    check_each(&all_under("reports"), check);
}

fn check(file: &Path) {
    let release = file.parent().unwrap().parent().unwrap();
    let inputs = release.join("inputs");
    let objects = serde_json::from_value(read_json(inputs.join("server.json"))).unwrap();
    let scene = Scene::new(&inputs, objects);
    let recorded = corrected(release, file);

    let today = items(&recorded).iter().map(|step| repeat(&scene, step)).collect();

    assert_holds(file, &recorded, &today);
}

/// Runs a recorded command, and gives its outcome in the form of the recording.
fn repeat(scene: &Scene, step: &Value) -> Value {
    let (command, env) = (&step["command"], &step["env"]);
    let ran = scene.run(command.as_str().unwrap(), &serde_json::from_value(env.clone()).unwrap());

    let run_id = Regex::new(r"[0-9]{8}T[0-9]{6}\.[0-9]{6}Z-[0-9]+").unwrap();
    let steady = |text: &str| run_id.replace_all(text, "{run}").replace(&scene.root(), "{root}");
    let report = match steady(&ran.stdout) {
        text if text.is_empty() => Value::Null,
        text => serde_json::from_str(&text).unwrap_or(Value::String(text)),
    };
    let stderr = steady(&ran.stderr);
    json!({"command": command, "env": env, "exit": ran.code, "stderr": stderr, "report": report})
}
