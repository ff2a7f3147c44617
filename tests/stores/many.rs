//! A fleet of 300 states in every kind of store, of which ten cannot be upgraded.

use std::collections::BTreeMap;

use pretty_assertions::assert_eq;
use serde_json::json;

use super::servers::*;
use crate::pulumi_backend::checkpoint;
use crate::support::*;

#[test]
#[ignore = "needs the emulators"]
fn ten_bad_states_do_not_stop_the_other_290() {
    let recorded =
        |name| std::fs::read_to_string(format!("testdata/fleet/{name}/terraform.tfstate")).unwrap();
    let texts = [
        old_string(),
        recorded("tf011-aws"),
        recorded("tf012-aws"),
        recorded("tf15-aws"),
        checkpoint(),
    ];
    let corrupt = [
        (old_string()[..200].to_owned(), "not valid JSON"),
        ("<html>Bad gateway</html>".to_owned(), "not valid JSON"),
        (old_string().replace("\"schema_version\": 1", "\"schema_version\": []"), "line "),
        (format!("<<<<<<< HEAD\n{}", old_string()), "not valid JSON"),
        ("{\"a\": 1}".to_owned(), "is not a Terraform"),
    ];
    let (mut targets, mut held) = ("providers.aws = '6.46.0'\n".to_owned(), Vec::new());
    let (mut stored, mut causes) = (Vec::new(), BTreeMap::new());
    for (index, kind) in Kind::PLAIN.into_iter().enumerate() {
        let store = Store::new(kind);
        let is_bucket = !matches!(kind, Kind::Pg | Kind::Http);
        for number in 0..50 {
            let label = format!("s{index}x{number:02}");
            let mut text = &texts[number % if is_bucket { 5 } else { 4 }];
            let name = match kind {
                _ if *text == checkpoint() => format!(".pulumi/stacks/app/{label}.json"),
                Kind::Http => label.clone(),
                _ => store.workspace(&label),
            };
            if let (10, Some((bytes, cause))) = (number, corrupt.get(index)) {
                text = bytes;
                causes.insert(label.clone(), *cause);
            }
            store.put(&name, text);
            if number == 21 && index > 0 {
                held.push(store.lock(&name));
                causes.insert(label.clone(), "it is locked by");
            }
            if kind == Kind::Http {
                let settings = store.settings().to_string().replace("/app?", &format!("/{label}?"));
                targets += &store.target(None, &serde_json::from_str(&settings).unwrap());
            }
            stored.push((store.clone(), name, label, text.clone()));
        }
        if kind != Kind::Http {
            targets += &store.target(None, &store.settings());
        }
        // The search finds the workspaces again, and the stacks.
        if is_bucket {
            targets += &store.target(Some(""), &store.settings());
        }
    }
    let sandbox = fleet(&targets);

    let report = sandbox.run(&format!("{APPLY} --enable aws --format json")).exits(1).json();

    let (upgraded, failed): (Vec<_>, Vec<_>) =
        items(&report["states"]).iter().partition(|it| it["status"] == "upgraded");
    assert_eq!((upgraded.len(), failed.len(), causes.len()), (290, 10, 10), "{failed:#?}");
    for (label, cause) in &causes {
        let state =
            failed.iter().find(|it| it["location"].as_str().unwrap().contains(label)).unwrap();
        assert_eq!(state["status"], json!("failed"));
        assert!(state["notes"][0]["message"].as_str().unwrap().contains(cause), "{state}");
    }
    for (store, name, label, text) in &stored {
        assert_eq!(store.get(name) == *text, causes.contains_key(label), "{name}");
    }
    sandbox.run(&format!("{PLAN} --enable aws")).exits(1).says("5 failed").says("5 pending");

    sandbox.run(ROLLBACK).exits(0).says("290 restored");
    assert!(stored.iter().all(|(store, name, _, text)| store.get(name) == *text));
}
