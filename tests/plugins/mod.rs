//! Provider binaries. `real_providers` runs real ones; the rest needs only scripts that stand in.

mod broken;
mod catalogues;
mod finding;
mod real_providers;

pub(crate) use real_providers::providers;

use std::fs;
use std::time::{Duration, Instant};

use rustix::process::Pid;

use crate::support::*;

const BARE: &str = "plugins/terraform-provider-random_v3.9.0";

/// A program at `name` that notes each start in the file `starts`, and then runs `script`.
fn stand_in(sandbox: &Sandbox, name: &str, script: &str) {
    let starts = sandbox.path("starts");
    sandbox.write_program(name, format!("#!/bin/sh\necho $$ >>'{}'\n{script}\n", starts.display()));
}

fn starts(sandbox: &Sandbox) -> Vec<Pid> {
    let text = fs::read_to_string(sandbox.path("starts")).unwrap_or_default();
    text.lines().map(|line| Pid::from_raw(line.parse().unwrap()).unwrap()).collect()
}

#[track_caller]
fn eventually(what: &str, holds: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "{what} did not happen");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
fn assert_no_stray_process(sandbox: &Sandbox) {
    for pid in starts(sandbox) {
        eventually("the provider's end", || {
            let mut ps = std::process::Command::new("ps");
            let state = ps.args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap().stdout;
            state.is_empty() || state.contains(&b'Z')
        });
    }
}

/// The attributes of a state's first instance.
fn attributes(state: &serde_json::Value) -> &serde_json::Value {
    &state["resources"][0]["instances"][0]["attributes"]
}
