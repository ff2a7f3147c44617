//! upstate against `tofu state pull`, the cheapest way in which OpenTofu reads a state.
//!
//! Run `scripts/test-real-tools` first: it installs OpenTofu under `target/tools`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::{Value, json};

const ROUNDS: usize = 5;

fn main() {
    println!("{:<32}{:>12}{:>12}{:>8}", "", "upstate, s", "tofu, s", "ratio");
    for (states, instances) in [(1, 2_000), (1, 20_000), (100, 20)] {
        let fleet = tempfile::tempdir().expect("a temporary folder");
        let folders: Vec<PathBuf> = (0..states).map(|n| fleet.path().join(n.to_string())).collect();
        for folder in &folders {
            fs::create_dir(folder).expect("a folder");
            fs::write(folder.join("terraform.tfstate"), state(instances)).expect("a state");
        }
        let tofu = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/tools/bin/tofu");
        let upstate = Path::new(env!("CARGO_BIN_EXE_upstate"));
        let plan = ["plan", ".", "--provider", "random@3.9.0", "--jobs", "1"];

        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            ours.push(seconds(upstate, &plan, fleet.path()));
            theirs.push(folders.iter().map(|it| seconds(&tofu, &["state", "pull"], it)).sum());
        }
        let (ours, theirs) = (median(ours), median(theirs));
        let name = format!("{states} x {instances} instances");
        println!("{name:<32}{ours:>12.3}{theirs:>12.3}{:>8.3}", ours / theirs);
    }
}

/// Every instance is a `random_string` with one step due.
fn state(instances: usize) -> String {
    let recorded = include_str!("../testdata/cases/big-integers/terraform.tfstate");
    let mut state: Value = serde_json::from_str(recorded).expect("a state");
    let resource = state["resources"][1].take();
    let copy = |n: usize| {
        let mut copy = resource.clone();
        copy["name"] = json!(format!("r{n}"));
        copy
    };
    state["resources"] = (0..instances).map(copy).collect();
    format!("{state:#}")
}

fn seconds(program: &Path, args: &[&str], folder: &Path) -> f64 {
    let mut command = Command::new(program);
    command.args(args).current_dir(folder).stdout(Stdio::null());
    command.env_clear().env("HOME", folder).env("CHECKPOINT_DISABLE", "1");
    let started = Instant::now();
    let status = command.status().unwrap_or_else(|error| panic!("{}: {error}", program.display()));
    assert!(status.success(), "{} failed", program.display());
    started.elapsed().as_secs_f64()
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
