//! Runs under the limits of a shell: few descriptors, little memory, small files, no terminal.

use std::fs;
use std::process::Stdio;

use pretty_assertions::assert_eq;
use rstest::rstest;
use rustix::process::Signal;
use serde_json::Value;

use crate::runs::{PATIENT_APPLY, STATES, Stuck};
use crate::support::*;

fn many() -> Sandbox {
    let names: Vec<String> = (10..50).map(|number| format!("{number}.tfstate")).collect();
    Sandbox::pending(&names.iter().map(String::as_str).collect::<Vec<_>>())
}

#[test]
fn short_of_descriptors_the_report_says_what_happened() {
    let mut counts = Vec::new();
    for limit in (5..=14).chain([20, 40]) {
        let sandbox = many();

        let ran = sandbox.run_after(
            &format!("ulimit -n {limit}"),
            "apply . --auto-approve --jobs 16 --format json",
        );

        // It may not even get as far as a report.
        let report: Value = serde_json::from_str(&ran.stdout).unwrap_or_default();
        let states = report["states"].as_array().into_iter().flatten();
        let upgraded = states.filter(|it| it["status"] == "upgraded");
        let upgraded: Vec<_> = upgraded.map(|it| it["location"].as_str().unwrap()).collect();
        assert_eq!(sandbox.upgraded(), upgraded, "with {limit}");
        assert_eq!(report["run"].is_null(), upgraded.is_empty(), "with {limit}");
        assert_eq!(ran.code == 0, upgraded.len() == 40, "with {limit}");
        counts.push(upgraded.len());
    }
    assert_eq!((counts.first(), counts.last()), (Some(&0), Some(&40)));
}

#[cfg(target_os = "linux")]
#[rstest]
fn with_little_address_space_fewer_threads_do_the_work(#[values(200, 300, 600)] mebibytes: u64) {
    let sandbox = many();

    let ran = sandbox
        .run_after(&format!("ulimit -v {}", mebibytes << 10), "apply . --auto-approve --jobs 64");

    ran.exits(0).says("40 upgraded");
}

/// The limit lets the backup through, and not the longer new state.
#[test]
fn a_linked_state_that_cannot_grow_keeps_its_old_bytes() {
    let sandbox = Sandbox::pending(&["s.tfstate"]);
    let old = format!("{:<2048}", old_string());
    sandbox.write("s.tfstate", &old);
    fs::hard_link(sandbox.path("s.tfstate"), sandbox.path("twin")).unwrap();

    let ran = sandbox.run_after("trap '' XFSZ; ulimit -f 4", "apply . --auto-approve");

    assert_eq!(sandbox.text("twin"), old);
    ran.exits(1).says("cannot write it").never_says("To undo");
    sandbox.run_after("ulimit -f 4", "apply . --auto-approve").exits(1);
    assert_eq!(sandbox.text("twin"), old);
    sandbox.run("rollback").exits(1).says("no run to roll back");
}

#[test]
fn under_nohup_a_hangup_does_not_stop_the_run() {
    let sandbox = Sandbox::pending(&STATES);
    let stuck = Stuck::new(&sandbox, sandbox.command_after("trap '' HUP", PATIENT_APPLY));

    assert_eq!(stuck.end(Signal::HUP), Some(0));

    assert_eq!(sandbox.upgraded(), STATES);
}

#[test]
fn a_standard_error_that_nobody_reads_fails_no_state() {
    let sandbox = Sandbox::pending(&STATES);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = sandbox.command("apply . --auto-approve");

    let status = command.env("UPSTATE_LOG", "info").stdout(Stdio::null()).stderr(writer).status();

    assert_eq!((status.unwrap().code(), sandbox.upgraded().len()), (Some(0), 5));
}
