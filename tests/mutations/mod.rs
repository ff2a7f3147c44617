//! Damaged copies of real files, given to the readers that only the program has.
//!
//! `UPSTATE_MUTATIONS=N` makes N rounds in place of one. No copy leads to a network: a sample has a
//! local backend or none, or goes only to commands that contact no store. The stores' own answers
//! are in `stores/answers.rs`.

mod damage;
mod given_files;
mod terragrunt;

use std::collections::BTreeMap;
use std::path::Path;

use fastrand::Rng;

pub(crate) use self::damage::{mutate, mutate_json};
use crate::support::*;

pub(crate) fn rounds() -> impl Iterator<Item = Rng> {
    let count = std::env::var("UPSTATE_MUTATIONS").map_or(1, |count| count.parse().unwrap());
    (0..count).map(Rng::with_seed)
}

#[track_caller]
fn survives(sandbox: Sandbox, line: &str) -> Sandbox {
    let ran = sandbox.run(line);
    let highest_code = if line.starts_with("check") { 2 } else { 1 };
    if ran.code > highest_code || ran.stderr.contains("a bug in upstate") {
        let bugs = ran.stdout.lines().collect::<Vec<_>>();
        let bugs: Vec<_> = bugs.windows(2).filter(|pair| pair[1].contains("has a bug")).collect();
        let kept = sandbox.path("");
        std::mem::forget(sandbox);
        panic!("{line} in {}: {}{bugs:?}", kept.display(), ran.stderr);
    }
    sandbox
}

fn directories() -> Vec<BTreeMap<String, Vec<u8>>> {
    let cases = Path::new("testdata/workdirs/cases").read_dir().unwrap();
    let mut cases: Vec<_> =
        cases.map(|case| case.unwrap().path()).filter(|it| it.is_dir()).collect();
    cases.sort();
    let mut samples: Vec<_> = cases.iter().map(|case| files(case)).collect();
    samples.iter_mut().for_each(|sample| drop(sample.remove("case.json")));
    let is_remote = |bytes: &Vec<u8>| {
        ["\"s3\"", "\"pg\"", "\"http\""]
            .iter()
            .any(|it| String::from_utf8_lossy(bytes).contains(it))
    };
    samples.retain(|sample| !sample.values().any(is_remote));
    let project = "name: app # a note\nruntime:\n  name: go\nbackend:\n  url: 'file://./x'\n";
    samples.push([("Pulumi.yaml".to_owned(), project.into())].into());
    samples
}

#[test]
fn working_directories() {
    let samples = directories();
    for mut rng in rounds() {
        let sandbox = Sandbox::new();
        for number in 0..300 {
            let sample = &samples[number % samples.len()];
            let victim = rng.usize(..sample.len());
            for (index, (name, bytes)) in sample.iter().enumerate() {
                let bytes = if index == victim { mutate(&mut rng, bytes) } else { bytes.clone() };
                sandbox.write(&format!("{number}/{name}"), bytes);
            }
        }

        survives(sandbox, "audit --workdirs .");
    }
}

#[test]
fn expressions() {
    let answers = read_lines("testdata/workdirs/expressions/answers.jsonl");
    let expressions: Vec<&str> =
        answers.iter().map(|it| it["expression"].as_str().unwrap()).collect();
    let values = std::fs::read("testdata/workdirs/expressions/values.tf").unwrap();
    for mut rng in rounds() {
        let sandbox = Sandbox::new();
        for number in 0..500 {
            let expression = mutate(&mut rng, expressions[number % expressions.len()].as_bytes());
            let block =
                b"\n}\nterraform {\nbackend \"local\" {\npath = md5(jsonencode(local.a))\n}\n}\n";
            sandbox.write(
                &format!("{number}/main.tf"),
                [&values[..], b"locals {\na = ", &expression[..], block].concat(),
            );
        }

        survives(sandbox, "audit --workdirs .");
    }
}

#[test]
fn fleet_files_and_journals() {
    let fleet = "version = 1\nproviders.random = \"3.9.0\"\n[[target]]\nlocation = \"a.tfstate\"\n\
                 [[target]]\nbackend = \"local\"\nsettings = { path = \"a.tfstate\" }\n";
    for mut rng in rounds() {
        for _ in 0..10 {
            let sandbox = Sandbox::new();
            sandbox.write("a.tfstate", old_string());
            sandbox.write("fleet.toml", mutate(&mut rng, fleet.as_bytes()));
            survives(sandbox, "plan --fleet fleet.toml");

            let sandbox = Sandbox::new();
            sandbox.write("a.tfstate", old_string());
            sandbox.run("apply . --auto-approve --provider random@3.9.0").exits(0);
            let (name, journal) = files(&sandbox.data())
                .into_iter()
                .find(|it| it.0.ends_with("journal.jsonl"))
                .unwrap();
            std::fs::write(sandbox.data().join(name), mutate(&mut rng, &journal)).unwrap();
            survives(sandbox, "rollback --auto-approve");
        }
    }
}
