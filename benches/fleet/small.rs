//! Fleets of small states, against OpenTofu and jq.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::fixtures::{Kind, STATE, fits, instances, write_fleet};
use crate::measure::Ratio::TimesFaster;
use crate::measure::{
    command, in_turn, median, output, report, row, scratch, seconds, tools, upstate,
};

const STATES: usize = 300;
/// How many states of each kind OpenTofu upgrades.
const SAMPLE: usize = 3;

pub(crate) fn upgrade() {
    let theirs = scratch();
    write_fleet(theirs.path(), 2 * SAMPLE);
    let sample =
        (0..2 * SAMPLE).map(|n| by_tofu(Kind::BOTH[n % 2], &theirs.path().join(n.to_string())));
    let peer = sample.sum::<f64>() / (2 * SAMPLE) as f64 * STATES as f64;

    let binaries = format!("--conform --plugin-dir {}", tools().join("providers").display());
    let ways = [("built-in steps", "--no-plugins"), ("provider binaries", &binaries)];
    for (way, options) in ways {
        let round = |_| {
            let ours = scratch();
            write_fleet(ours.path(), STATES);
            let time =
                seconds(&mut upstate(&format!("apply . --auto-approve {options}"), ours.path()));
            for number in 0..STATES {
                let wanted = instances(&theirs.path().join((number % 2).to_string()));
                assert_same(&instances(&ours.path().join(number.to_string())), &wanted);
            }
            time
        };
        let ours = median((0..3).map(round).collect());
        row(&format!("upgrade {STATES} states, {way}"), (ours, peer), "s", TimesFaster);
    }
}

fn assert_same(ours: &[(Value, Value)], theirs: &[(Value, Value)]) {
    assert_eq!(ours.len(), theirs.len());
    for ((kind, ours), (_, theirs)) in ours.iter().zip(theirs) {
        assert_eq!(ours["schema_version"], theirs["schema_version"], "{kind}");
        assert!(fits(&ours["attributes"], &theirs["attributes"]), "{kind} differs from OpenTofu's");
    }
}

/// The seconds that `init` and `apply -refresh=false` take in `folder`.
fn by_tofu(kind: Kind, folder: &Path) -> f64 {
    let (configuration, release) = match kind {
        Kind::Aws => (kind.file("main.tf"), "6.46.0"),
        Kind::Random => {
            let resources =
                (0..5).map(|n| format!("resource \"random_string\" \"r{n}\" {{ length = 10 }}\n"));
            let source = "random = { source = \"registry.terraform.io/hashicorp/random\" }";
            let terraform = format!("terraform {{\nrequired_providers {{\n{source}\n}}\n}}\n");
            (terraform + &resources.collect::<String>(), "3.9.0")
        }
    };
    // Without this, a plan that is not refreshed changes every resource.
    let mut ignored = json!({});
    for line in configuration.lines().filter(|line| line.starts_with("resource ")) {
        let words: Vec<&str> = line.split('"').collect();
        ignored["resource"][words[1]][words[3]] = json!({"lifecycle": {"ignore_changes": "all"}});
    }
    fs::write(folder.join("main.tf"), configuration).expect("a configuration");
    fs::write(folder.join("override.tf.json"), ignored.to_string()).expect("an override");
    let mirror = tools().join(format!("providers/{}-{release}/plugins", kind.name()));
    let lines = [
        format!("init -plugin-dir={}", mirror.display()),
        "apply -refresh=false -auto-approve".into(),
    ];
    lines.iter().map(|line| seconds(&mut command(tools().join("bin/tofu"), line, folder))).sum()
}

pub(crate) fn audit() {
    const FILTER: &str =
        r#".resources[] | select(.mode == "managed") | "\(.type) \(.instances[].schema_version)""#;
    let (fleet, count) = (scratch(), 10 * STATES);
    write_fleet(fleet.path(), count);
    let jq = || {
        let mut jq = command(tools().join("bench/bin/jq"), "-r", fleet.path());
        jq.arg(FILTER).args((0..count).map(|number| format!("{number}/{STATE}")));
        jq
    };
    let audit = || upstate("audit .", fleet.path());
    let mut theirs = BTreeMap::new();
    output(&mut jq()).lines().for_each(|line| *theirs.entry(line.to_owned()).or_default() += 1);
    assert_eq!(inventory(&report(&mut audit())), theirs);

    let times = in_turn(9, || seconds(&mut audit()), || seconds(&mut jq()));
    row(&format!("audit {count} local states"), times, "s", TimesFaster);
}

/// How many instances a report has of each "TYPE VERSION".
pub(crate) fn inventory(report: &Value) -> BTreeMap<String, u64> {
    let each = |holder: &Value, key: &str| holder[key].as_array().cloned().unwrap_or_default();
    let providers = each(report, "states").into_iter().flat_map(|state| each(&state, "providers"));
    let mut counts = BTreeMap::new();
    for stored in providers.flat_map(|provider| each(&provider, "stored")) {
        let name =
            format!("{} {}", stored["type"].as_str().unwrap_or_default(), stored["schema_version"]);
        *counts.entry(name).or_default() += stored["count"].as_u64().unwrap_or_default();
    }
    counts
}
