//! What a write takes care of: locks, backups, modes, links, approval and rollback.

use std::fs::{self, File, Permissions};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use pretty_assertions::assert_eq;
use rstest::rstest;
use rustix::fs::{FlockOperation, fcntl_lock};
use serde_json::json;

use crate::support::*;

const APPLY: &str = "apply s.tfstate --auto-approve";

fn pending() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("s.tfstate", old_string());
    sandbox.write(".terraform.lock.hcl", lock_file("3.9.0"));
    sandbox
}

fn mode(path: impl AsRef<std::path::Path>) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

#[test]
fn a_write_keeps_the_mode_and_saves_a_private_backup() {
    let sandbox = pending();
    fs::set_permissions(sandbox.path("s.tfstate"), Permissions::from_mode(0o640)).unwrap();

    sandbox.run(APPLY).exits(0).says("with refresh on").says("To undo: upstate rollback 2");

    assert_eq!(mode(sandbox.path("s.tfstate")), 0o640);
    assert_eq!(sandbox.files().len(), 2);
    let (name, _) = files(&sandbox.data())
        .into_iter()
        .find(|(_, bytes)| *bytes == old_string().as_bytes())
        .unwrap();
    let backup = sandbox.data().join(name);
    assert_eq!((mode(&backup), mode(backup.parent().unwrap())), (0o600, 0o700));
}

#[test]
fn without_a_backup_nothing_is_written() {
    let sandbox = pending();
    fs::write(sandbox.data(), "not a folder").unwrap();

    sandbox.run(APPLY).exits(1).says("cannot save a backup");

    assert_eq!(sandbox.text("s.tfstate"), old_string());
}

#[test]
fn whoever_opened_the_old_file_finds_no_state_in_it() {
    let sandbox = pending();
    let mut waiting = File::open(sandbox.path("s.tfstate")).unwrap();

    sandbox.run(APPLY).exits(0);

    let mut seen = String::new();
    waiting.read_to_string(&mut seen).unwrap();
    assert!(seen.starts_with("upstate replaced this state"), "{seen}");
}

#[test]
fn links_keep_pointing_at_the_state() {
    let sandbox = pending();
    fs::rename(sandbox.path("s.tfstate"), sandbox.path("real")).unwrap();
    symlink("real", sandbox.path("s.tfstate")).unwrap();
    sandbox.write("hard.tfstate", old_string());
    fs::hard_link(sandbox.path("hard.tfstate"), sandbox.path("twin.tfstate")).unwrap();

    sandbox.run("apply . --auto-approve").exits(0).says("2 upgraded");

    assert!(sandbox.path("s.tfstate").is_symlink());
    assert_eq!(
        ["real", "hard.tfstate", "twin.tfstate"].map(|name| sandbox.json(name)["serial"].take()),
        [2, 2, 2]
    );
}

#[test]
fn a_locked_state_fails_or_is_waited_for() {
    let sandbox = pending();
    let holder = File::options().write(true).open(sandbox.path("s.tfstate")).unwrap();
    fcntl_lock(&holder, FlockOperation::NonBlockingLockExclusive).unwrap();
    let info = json!({"ID": "1", "Who": "ci@runner", "Operation": "OperationTypeApply"});
    sandbox.write(".s.tfstate.lock.info", info.to_string());

    sandbox.run(&format!("{APPLY} -lock-timeout=100ms")).exits(1).says("locked by ci@runner");
    assert_eq!(sandbox.json(".s.tfstate.lock.info"), info);

    let mut command = sandbox.command(&format!("{APPLY} -lock-timeout=1m"));
    let mut waiting = command
        .env("UPSTATE_LOG", "info")
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut log = BufReader::new(waiting.stderr.take().unwrap()).lines();
    assert!(log.any(|line| line.unwrap().contains("waiting for the lock")));
    (&holder).write_all(old_string().replace("\"serial\": 1", "\"serial\": 5").as_bytes()).unwrap();
    drop(holder);
    log.for_each(drop);
    assert!(waiting.wait().unwrap().success());
    assert_eq!(sandbox.json("s.tfstate")["serial"], 6);
}

#[test]
fn apply_and_rollback_ask_first() {
    let sandbox = pending();

    sandbox
        .feed("apply s.tfstate", "y\n")
        .exits(1)
        .says("schema 1 -> 2")
        .says("nothing was written");
    sandbox.run("apply s.tfstate").exits(1).says("--auto-approve");
    assert_eq!(sandbox.text("s.tfstate"), old_string());
    assert_eq!(
        sandbox.feed("apply s.tfstate --format json", "yes\n").exits(0).state()["status"],
        "upgraded"
    );
    sandbox.run("apply s.tfstate").exits(0).never_says("Upgrade");

    sandbox.feed("rollback", "no\n").exits(1);
    assert_eq!(sandbox.json("s.tfstate")["serial"], 2);
    sandbox.feed("rollback", "yes\n").exits(0);
    assert_eq!(sandbox.text("s.tfstate"), old_string());
}

#[test]
fn approval_covers_only_the_plan_that_was_shown() {
    let sandbox = pending();
    let mut command = sandbox.command("apply s.tfstate");
    let mut asking = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    asking.stderr.as_mut().unwrap().read_exact(&mut [0; 1]).unwrap();

    let changed = old_string().replace("hunter2", "hunter3");
    sandbox.write("s.tfstate", &changed);
    asking.stdin.take().unwrap().write_all(b"yes\n").unwrap();

    let output = asking.wait_with_output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("changed after the plan was shown"));
    assert_eq!((output.status.code(), sandbox.text("s.tfstate")), (Some(1), changed));
}

#[test]
fn rollback_never_discards_a_later_write() {
    let sandbox = pending();
    sandbox.write("other.tfstate", old_string());
    sandbox.run("apply . --auto-approve").exits(0);
    let later = sandbox.text("s.tfstate").replace("\"serial\": 2", "\"serial\": 3");
    sandbox.write("s.tfstate", &later);

    sandbox
        .run("rollback --auto-approve")
        .exits(1)
        .says("has changed since")
        .says("1 failed, 1 restored");

    assert_eq!((sandbox.text("s.tfstate"), sandbox.text("other.tfstate")), (later, old_string()));
}

#[test]
fn rollback_takes_the_last_run_or_a_named_one() {
    let sandbox = pending();
    sandbox.run("rollback").exits(1).says("no run to roll back");
    let first = sandbox.run(&format!("{APPLY} --format json")).json()["run"].take();
    let upgraded = sandbox.text("s.tfstate");
    sandbox.run(&format!("{APPLY} --terraform-version 1.9.0")).exits(0);

    sandbox.run("rollback ../nonesuch --auto-approve").exits(1).says("there is no run");
    sandbox.run("rollback --auto-approve").exits(0);
    assert_eq!(sandbox.text("s.tfstate"), upgraded);
    sandbox.run(&format!("rollback {} --auto-approve", first.as_str().unwrap())).exits(0);
    assert_eq!(sandbox.text("s.tfstate"), old_string());
}

/// Spelt out here, so that a change to the format cannot pass unnoticed.
#[test]
fn a_version_1_journal_stays_readable() {
    let sandbox = Sandbox::new();
    sandbox.write("s.tfstate", "new");
    let old = "cba06b5736faf67e54b07b561eae94395e774c517a7d910a54369e1263ccfbd4";
    let new = "11507a0e2f5e69d5dfa40a62a1bd7b6ee57e6bcd85c67c9b8431b36fff21c437";
    let run = sandbox.data().join("runs/20261225T120000.000000Z-1");
    fs::create_dir_all(&run).unwrap();
    let entry = json!({"location": sandbox.path("s.tfstate"), "before": old, "after": new});
    let journal = |version| {
        fs::write(
            run.join("journal.jsonl"),
            format!("{{\"journal_version\":{version}}}\n{entry}\n{{\"loca"),
        )
    };

    journal(3).unwrap();
    sandbox.run("rollback --auto-approve").exits(1).says("use a newer upstate");
    journal(1).unwrap();
    fs::write(run.join(format!("{old}.backup")), "damaged").unwrap();
    sandbox.run("rollback --auto-approve").exits(1).says("missing or damaged");
    fs::write(run.join(format!("{old}.backup")), "old").unwrap();
    sandbox.run("rollback --auto-approve").exits(0);
    assert_eq!(sandbox.text("s.tfstate"), "old");
}

#[test]
fn out_never_loses_what_is_already_there() {
    let sandbox = pending();
    sandbox.run("apply s.tfstate --out .").exits(1).says("would replace a target");
    sandbox.write("out/s.tfstate", "someone's only copy");

    sandbox.run("apply . --out out").exits(0).says("1 state: 1 upgraded");

    assert_eq!(sandbox.json("out/s.tfstate")["serial"], 2);
    sandbox.run("rollback --auto-approve").exits(0);
    assert_eq!(sandbox.text("out/s.tfstate"), "someone's only copy");
    assert_eq!(sandbox.text("s.tfstate"), old_string());
}

#[test]
fn out_keeps_namesakes_apart() {
    let sandbox = Sandbox::new();
    sandbox.write("envs/a/s.tfstate", old_string());
    sandbox.write("envs/b/s.tfstate", old_string());

    sandbox.run("apply envs/a/s.tfstate envs/b --out out").exits(0);

    assert_eq!(
        files(&sandbox.path("out")).into_keys().collect::<Vec<_>>(),
        ["a/s.tfstate", "b/s.tfstate"]
    );
}

#[rstest]
#[case::another_lineage("\"l\"", "\"other\"", "another lineage")]
#[case::higher_serial("\"serial\": 1", "\"serial\": 3", "a later state")]
fn out_does_not_replace_another_history(#[case] was: &str, #[case] is: &str, #[case] why: &str) {
    let (sandbox, theirs) = (pending(), old_string().replace(was, is));
    sandbox.write("out/s.tfstate", &theirs);

    sandbox.run("apply s.tfstate --out out").exits(1).says(why).never_says("To undo");

    assert_eq!(sandbox.text("out/s.tfstate"), theirs);
    sandbox.write("out/s.tfstate", old_string());
    sandbox.run("apply s.tfstate --out out").exits(0);
}

#[rstest]
#[case::another_stack("urn:pulumi:dev", "urn:pulumi:prod")]
#[case::a_later_update("2024-01-01", "2024-01-02")]
fn out_does_not_replace_another_stack(#[case] was: &str, #[case] is: &str) {
    let (sandbox, theirs) = (Sandbox::new(), old_trail().to_string().replace(was, is));
    sandbox.write("dev.json", old_trail().to_string());
    sandbox.write("out/dev.json", &theirs);

    sandbox.run("apply dev.json --out out --enable aws").exits(1).says("choose another --out");

    assert_eq!(sandbox.text("out/dev.json"), theirs);
}

/// Linux's form of an ACL in which user 1234 has these rights, and the file's group none.
#[cfg(target_os = "linux")]
fn acl(rights: u16) -> Vec<u8> {
    let entries = [
        (1, 6, u32::MAX),
        (2, rights, 1234),
        (4, 0, u32::MAX),
        (16, rights, u32::MAX),
        (32, 0, u32::MAX),
    ];
    let entry = |(tag, rights, id): (u16, u16, u32)| {
        [&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat()
    };
    [2_u32.to_le_bytes().to_vec(), entries.map(entry).concat()].concat()
}

#[cfg(target_os = "linux")]
#[test]
fn a_write_keeps_acls_and_extended_attributes_and_inherits_none() {
    const ACCESS: &str = "system.posix_acl_access";
    let sandbox = Sandbox::pending(&["own.tfstate", "plain.tfstate"]);
    xattr::set(sandbox.path("own.tfstate"), ACCESS, &acl(4)).unwrap();
    xattr::set(sandbox.path("own.tfstate"), "user.team", b"ops").unwrap();
    xattr::set(sandbox.path(""), "system.posix_acl_default", &acl(6)).unwrap();
    let access = |name: &str| {
        let path = sandbox.path(name);
        (mode(&path), [ACCESS, "user.team"].map(|it| xattr::get(&path, it).unwrap()))
    };
    let before = ["own.tfstate", "plain.tfstate"].map(access);

    for line in ["apply own.tfstate plain.tfstate", "rollback"] {
        sandbox.run(&format!("{line} --auto-approve")).exits(0);

        assert_eq!(["own.tfstate", "plain.tfstate"].map(access), before);
    }
    sandbox.run("apply . --out out").exits(0);
    assert_eq!(["out/own.tfstate", "out/plain.tfstate"].map(access), before);
}

#[rstest]
fn the_next_run_removes_what_a_killed_one_left(
    #[values("apply .", "apply . --auto-approve", "rollback --auto-approve")] line: &str,
) {
    let sandbox = pending();
    sandbox.run(APPLY).exits(0);
    sandbox.write(".upstate-abc123.tmp", old_string());
    sandbox.write(".s.tfstate.lock.info", r#"{"ID": "1", "Operation": "upstate"}"#);
    sandbox.write(".upstate-in-use.tmp", old_string());
    let in_use = File::options().write(true).open(sandbox.path(".upstate-in-use.tmp")).unwrap();
    fcntl_lock(&in_use, FlockOperation::NonBlockingLockExclusive).unwrap();

    sandbox.run(line).exits(0);

    assert_eq!(sandbox.leftovers(), ["work/.upstate-in-use.tmp"]);
}
