//! What holds on every store.

use std::process::Stdio;
use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex};

use md5::{Digest, Md5};
use pretty_assertions::assert_eq;
use rustix::process::{Pid, Signal, kill_process};

use super::proxy::{Act, Phase};
use super::servers::*;
use crate::support::*;

/// A store with a pending default workspace, that workspace's name, and a folder to run in.
pub(super) fn pending(kind: Kind) -> (Store, String, Sandbox) {
    let store = Store::new(kind);
    let (name, sandbox) = (store.workspace("default"), store.sandbox());
    store.put(&name, store.old_state());
    (store, name, sandbox)
}

on_stores!(a_state_is_upgraded_once_and_rolled_back);
fn a_state_is_upgraded_once_and_rolled_back(kind: Kind) {
    let (store, name, sandbox) = pending(kind);
    let md5 = |text: String| (kind == Kind::DynamoDb).then(|| hex::encode(Md5::digest(text)));
    let only_reads = || {
        let reads = ["GET ", "connect", "SELECT name", "SELECT CASE"];
        let requests = store.proxy.requests();
        assert!(
            requests.iter().all(|it| reads.iter().any(|read| it.what.starts_with(read))),
            "{requests:?}"
        );
    };

    sandbox.run(PLAN).exits(0).says("1 pending");
    only_reads();
    sandbox.run(APPLY).exits(0).says("1 upgraded");
    assert_eq!(
        (store.get(&name), store.digest(&name)),
        (store.new_state(), md5(store.new_state()))
    );
    assert!(!store.is_locked(&name));

    store.proxy.settle();
    sandbox.run(APPLY).exits(0).says("1 current");
    only_reads();

    sandbox.feed("rollback", "yes\n").exits(0).says("1 restored");
    let restored = store.restored(store.old_state());
    assert_eq!((store.get(&name), store.digest(&name)), (restored.clone(), md5(restored)));
    assert!(!store.is_locked(&name));
    assert_eq!(files(&sandbox.data()).keys().filter(|it| it.starts_with("locks")).count(), 0);
}

on_stores!(rollback_refuses_a_state_that_has_changed);
fn rollback_refuses_a_state_that_has_changed(kind: Kind) {
    let (store, name, sandbox) = pending(kind);
    sandbox.run(APPLY).exits(0);
    let theirs = match kind {
        Kind::Tfe | Kind::Pulumi => store.new_state().replace("hunter2", "hunter3"),
        _ => store.new_state() + "\n",
    };
    store.put(&name, &theirs);

    sandbox.run(ROLLBACK).exits(1).says("has changed since");

    assert_eq!((store.get(&name), store.is_locked(&name)), (theirs, false));
}

on_stores!(every_workspace_is_found: s3 dynamodb azure gcs pg tfe; pulumi);
fn every_workspace_is_found(kind: Kind) {
    let store = Store::new(kind);
    let sandbox = store.sandbox();
    store.mocks().tfe.workspaces.clear();
    sandbox.run(PLAN).exits(1).says(match kind {
        Kind::Tfe | Kind::Pulumi => "lists nothing",
        _ => "there is no state there",
    });
    let names = match kind {
        Kind::Tfe => ["a", "b-c", "d_e", "F", "g", "h", "z"],
        _ => ["a", "b c", "d+e", "f%41", "g&h", "é", "z"],
    };
    let names = names.map(|name| store.workspace(name));
    let others: &[&str] = match kind {
        Kind::Pg => &[],
        Kind::Tfe => &["my-app-a", "apple"],
        Kind::Pulumi => &["org/apple/a", "other/app/a"],
        _ => &["env:/a/other", "env:/a/b/app", "appenv:a/b", "app/a/b.tfstate", "apple"],
    };
    for name in names.iter().map(String::as_str).chain(others.iter().copied()) {
        store.put(name, store.old_state());
    }

    sandbox.run(APPLY).exits(0).says("7 states: 7 upgraded");

    assert!(names.iter().all(|name| store.get(name) == store.new_state()));
    assert!(others.iter().all(|name| store.get(name) == store.old_state()));
}

on_stores!(a_colleagues_lock_is_named_and_left_alone);
fn a_colleagues_lock_is_named_and_left_alone(kind: Kind) {
    let (store, name, sandbox) = pending(kind);
    let _held = store.lock(&name);

    sandbox.run(PLAN).exits(0);
    let ran = sandbox.run(&format!("{APPLY} -lock-timeout=200ms")).exits(1);

    match kind {
        Kind::Pg => ran.says("locked by another session"),
        Kind::Tfe => ran.says("by ci@runner").says("force-unlock org/app-default"),
        Kind::Pulumi => ran.says("locked by ci@runner").says("pulumi cancel"),
        _ => ran.says("locked by ci@runner").says("force-unlock 1"),
    };
    assert_eq!((store.get(&name), store.is_locked(&name)), (store.old_state(), true));
}

on_stores!(what_was_written_before_the_lock_is_upgraded_in_its_turn);
fn what_was_written_before_the_lock_is_upgraded_in_its_turn(kind: Kind) {
    let (store, name, sandbox) = pending(kind);
    let later = |text: String| text.replace("hunter2", "hunter3");
    let (writer, key, once) = (store.clone(), name.clone(), std::sync::Once::new());
    store.proxy.on(move |event| {
        let locks = ["PUT ", "POST ", "LOCK ", "SELECT pg_try"];
        // In place of a lock, Pulumi Cloud is asked whether an update runs.
        let asks = event.what.ends_with("/org/app/default ");
        if asks || locks.iter().any(|it| event.what.starts_with(it)) {
            once.call_once(|| writer.put(&key, later(writer.old_state())));
        }
        Act::Pass
    });

    sandbox.run(APPLY).exits(0);
    assert_eq!(store.get(&name), later(store.new_state()));
    sandbox.run(ROLLBACK).exits(0);
    assert_eq!(store.get(&name), later(store.restored(store.old_state())));
}

on_stores!(a_writer_that_ignores_the_lock_is_not_overwritten: s3 dynamodb azure gcs pg tfe;);
fn a_writer_that_ignores_the_lock_is_not_overwritten(kind: Kind) {
    for lock in [true, false] {
        let (store, name, sandbox) = pending(kind);
        let theirs = store.old_state().replace("\"serial\": 1", "\"serial\": 9");
        let (writer, key, text) = (store.clone(), name.clone(), theirs.clone());
        store.proxy.before_write(move || {
            // Azure lets nobody write past a lease.
            if kind == Kind::Azure && lock {
                let request =
                    writer.object("PUT", &key, "?comp=lease").with("x-ms-lease-action", "break");
                writer.call(request).ok();
            }
            writer.put(&key, text);
        });

        let ran = sandbox.run(&format!("{APPLY} -lock={lock}")).exits(1);

        let says = |text| ran.stdout.contains(text);
        assert!(says("something wrote it") || says("lease was broken"), "{}", ran.stdout);
        assert_eq!((store.get(&name), store.is_locked(&name)), (theirs.clone(), false));
        assert!(store.digest(&name).is_none_or(|it| it == hex::encode(Md5::digest(&theirs))));
    }
}

on_stores!(ctrl_c_finishes_the_write_and_releases_the_lock);
fn ctrl_c_finishes_the_write_and_releases_the_lock(kind: Kind) {
    let (store, name, sandbox) = pending(kind);
    sandbox.write("fleet.toml", sandbox.text("fleet.toml") + "[[target]]\nlocation = 'next'");
    sandbox.write("next", store.old_state());
    let (tell, told) = channel();
    store.proxy.before_write(move || kill_process(told.recv().unwrap(), Signal::INT).unwrap());

    let child =
        sandbox.command(&format!("{APPLY} --jobs 1")).stdout(Stdio::piped()).spawn().unwrap();
    tell.send(Pid::from_child(&child)).unwrap();
    let output = child.wait_with_output().unwrap();

    let stdout = String::from_utf8_lossy(&output.stdout);
    assert!(stdout.contains("interrupted") && stdout.contains("To undo"), "{stdout}");
    assert_eq!((output.status.code(), sandbox.text("next")), (Some(1), store.old_state()));
    assert_eq!((store.get(&name), store.is_locked(&name)), (store.new_state(), false));
}

on_stores!(a_running_upstate_keeps_its_lock_from_another: s3 dynamodb azure gcs pg tfe; http);
fn a_running_upstate_keeps_its_lock_from_another(kind: Kind) {
    let (store, name, sandbox) = pending(kind);
    let (second, result) = (sandbox.command(APPLY), Arc::new(Mutex::new(None)));
    let slot = Arc::clone(&result);
    store.proxy.before_write(move || *slot.lock().unwrap() = Some(Ran::of(second, "")));

    sandbox.run(APPLY).exits(0);

    result.lock().unwrap().take().unwrap().exits(1).says("it is locked by").never_says("cleared");
    assert_eq!(store.get(&name), store.new_state());
}

on_stores!(a_pending_state_is_downloaded_once: s3 azure;);
fn a_pending_state_is_downloaded_once(kind: Kind) {
    let (store, _, sandbox) = pending(kind);

    sandbox.run(APPLY).exits(0);

    let events = store.proxy.events.lock().unwrap();
    let is_download = |what: &str| what.starts_with("GET ") && what.ends_with("/app ");
    let downloads = events.iter().filter(|it| it.phase == Phase::Before && is_download(&it.what));
    assert_eq!(downloads.count(), 1);
}
