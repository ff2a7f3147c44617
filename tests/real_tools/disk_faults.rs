//! Kills and failures at chosen system calls, by strace, and disks that are full or mounted.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use pretty_assertions::assert_eq;
use rstest::rstest;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{STATE, about_to_add_a_pet, apply_that_waits, catch_with_the_lock, run, tools};
use crate::pulumi_backend::{checkpoint, stamped};
use crate::support::*;

const APPLY: &str = "apply . --auto-approve --provider random@3.9.0 --enable aws --jobs 1";
const CHECKPOINT: &str = ".pulumi/stacks/app/dev.json";
const KILL: &str = "signal=KILL";

/// `options` are strace's own.
fn traced(sandbox: &Sandbox, options: &[&str], line: &str) -> Command {
    // So few descriptors keep upstate to one thread, and strace counts each thread's calls apart.
    let mut command = Command::new("/bin/sh");
    command.args(["-c", r#"ulimit -n 20; exec "$0" "$@""#]).arg(tools().join("strace/bin/strace"));
    command.args(["-f", "-o", "/dev/null"]).args(options).arg(env!("CARGO_BIN_EXE_upstate"));
    command.args(line.split(' ')).current_dir(sandbox.path(""));
    command.env_clear().env("UPSTATE_DATA_DIR", sandbox.data());
    command
}

/// Runs [`APPLY`] with a `fault` at the call of this `number`, from 1.
fn apply_with_fault(sandbox: &Sandbox, call: &str, fault: &str, number: usize) -> ExitStatus {
    let mut command = traced(sandbox, &[&format!("--inject={call}:{fault}:when={number}")], APPLY);
    command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap()
}

fn attrs(checkpoint: &str) -> String {
    json!({"md5": BASE64_STANDARD.encode(Md5::digest(checkpoint))}).to_string()
}

fn of_both_tools() -> Sandbox {
    let sandbox = Sandbox::pending(&["a/s.tfstate", "b/s.tfstate"]);
    sandbox.write(CHECKPOINT, checkpoint());
    sandbox.write(&format!("{CHECKPOINT}.attrs"), attrs(&checkpoint()));
    sandbox
}

#[rstest]
#[ignore = "needs real tools"]
fn after_a_kill_at_any_call_the_runs_are_undone_and_nothing_is_left(
    #[values("write", "fsync", "renameat", "unlink", "ftruncate", "flock")] call: &str,
    #[values(false, true)] is_rerun: bool,
) {
    let mut kills = 0;
    for number in 1.. {
        let sandbox = of_both_tools();
        let original = sandbox.files();
        if apply_with_fault(&sandbox, call, KILL, number).signal() != Some(9) {
            break;
        }
        kills += 1;

        if is_rerun {
            sandbox.run(APPLY).exits(0);
            let attributes = sandbox.text(&format!("{CHECKPOINT}.attrs"));
            assert_eq!(
                (sandbox.leftovers(), attributes),
                (Vec::new(), attrs(&stamped())),
                "at {number}"
            );
        }
        sandbox.roll_back_every_run();

        assert_eq!(sandbox.leftovers(), [""; 0], "at {number}");
        assert!(sandbox.files() == original, "at {number}");
    }
    assert!(kills > 1);
}

#[test]
#[ignore = "needs real tools"]
fn whichever_call_fails_the_report_says_what_happened() {
    for call in ["fsync", "fdatasync", "renameat", "ftruncate", "pwrite64", "fchmod"] {
        for number in 1..12 {
            let sandbox = Sandbox::pending(&["s.tfstate"]);
            let fault = format!("--inject={call}:error=EIO:when={number}");

            let ran = Ran::of(traced(&sandbox, &[&fault], &format!("{APPLY} --format json")), "");

            let is_written = !sandbox.upgraded().is_empty();
            let told = (ran.state()["status"] == "upgraded", !ran.json()["run"].is_null());
            assert_eq!(told, (is_written, is_written), "at {call} {number}");
        }
    }
}

/// The `fault` is at the sync of the state's folder.
#[rstest]
#[case::the_sync_fails("error=EIO")]
#[case::upstate_is_killed(KILL)]
#[ignore = "needs real tools"]
fn an_apply_that_waits_loses_nothing_to_a_fault_after_the_rename(#[case] fault: &str) {
    let sandbox = about_to_add_a_pet();
    let folder = fs::canonicalize(sandbox.path("")).unwrap();
    let options = [&format!("--inject=fsync:{fault}"), "-P", folder.to_str().unwrap()];
    let apply = traced(&sandbox, &options, &format!("{APPLY} -lock-timeout=1m"));
    let mut upstate = catch_with_the_lock(&sandbox, apply);
    let strace = upstate.0.id();
    let children = || fs::read_to_string(format!("/proc/{strace}/task/{strace}/children")).unwrap();
    let pid = Pid::from_raw(children().trim().parse().unwrap()).unwrap();
    kill_process(pid, Signal::STOP).unwrap();

    let (succeeded, said) = apply_that_waits(&sandbox, || kill_process(pid, Signal::CONT).unwrap());

    upstate.0.wait().unwrap();
    assert!(!succeeded && !said.contains("Creating"), "{said}");
    assert_eq!(sandbox.json(STATE)["serial"], 2);
    run(&sandbox, "tofu apply -auto-approve").exits(0).says("1 added").says("0 destroyed");
}

/// Runs a shell script with mounts of its own. `$0` is upstate.
fn with_mounts(sandbox: &Sandbox, script: &str) -> Ran {
    let mut command = Command::new("unshare");
    command.args([
        "--map-root-user",
        "--mount",
        "sh",
        "-ec",
        script,
        env!("CARGO_BIN_EXE_upstate"),
    ]);
    command.current_dir(sandbox.path("")).env("UPSTATE_DATA_DIR", sandbox.data());
    Ran::of(command, "")
}

#[test]
#[ignore = "needs real tools"]
fn a_state_that_is_a_mount_of_its_own_is_written() {
    let sandbox = Sandbox::pending(&["host/s.tfstate", "container/s.tfstate"]);
    let original = sandbox.files();
    let mount = "mount --bind host/s.tfstate container/s.tfstate";

    with_mounts(&sandbox, &format!("{mount}; $0 apply container --auto-approve")).exits(0);

    assert_eq!(sandbox.upgraded(), ["host/s.tfstate"]);
    with_mounts(&sandbox, &format!("{mount}; $0 rollback --auto-approve")).exits(0);
    assert!(sandbox.files() == original);
}

/// The disk has two pages: one for the state, which fills it, and one for the lock info.
#[test]
#[ignore = "needs real tools"]
fn a_full_disk_does_not_tear_a_linked_state() {
    let sandbox = Sandbox::new();
    sandbox.write("old", format!("{:<4096}", old_string()));
    let script = "mkdir disk; mount -t tmpfs -o size=8k tmpfs disk; cp old disk/s.tfstate
                  ln disk/s.tfstate disk/twin
                  $0 apply disk --provider random@3.9.0 --auto-approve || cp disk/twin after";

    with_mounts(&sandbox, script).exits(0).says("No space left");

    assert!(sandbox.read("after") == sandbox.read("old"));
}
