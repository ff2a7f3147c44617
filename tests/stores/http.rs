//! URLs on the command line, and what any store over HTTP must withstand. These need only mocks.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Barrier};

use pretty_assertions::assert_eq;
use rstest::rstest;

use super::proxy::{Act, Phase};
use super::servers::*;
use super::suite::pending;
use super::wire::{Message, serve};
use crate::support::*;

const RELEASE: &str = "--provider random@3.9.0";

fn url(store: &Store) -> String {
    format!("http://me:hunter2-http@127.0.0.1:{}/app", store.proxy.port)
}

#[test]
fn a_bare_url_does_not_say_how_to_lock() {
    let (store, name, sandbox) = pending(Kind::Http);
    let (url, apply) = (url(&store), format!("apply {} {RELEASE} --auto-approve", url(&store)));

    sandbox.run(&apply).exits(1).says("lock_address=URL").says("-lock=false").never_says("hunter2");
    assert_eq!(store.get(&name), old_string());

    let locks = format!("-backend-config=lock_address={url} -backend-config=unlock_address={url}");
    sandbox.run(&format!("{apply} {url}2 {locks}")).exits(1).says("cannot lock several states");
    sandbox.run(&format!("{apply} {locks}")).exits(0).never_says("hunter2");
    assert!(store.proxy.requests().iter().any(|it| it.what.starts_with("POST /app?ID=")));

    sandbox.run(ROLLBACK).exits(1).says("401");
    sandbox
        .run_with(ROLLBACK, &[("TF_HTTP_USERNAME", "me"), ("TF_HTTP_PASSWORD", "hunter2-http")])
        .exits(0);
    assert_eq!(store.get(&name), old_string());
}

#[test]
fn a_lock_address_in_the_environment_serves_only_its_own_state() {
    let (store, name, sandbox) = pending(Kind::Http);
    let (own, other) = (url(&store), url(&store) + "2");
    let apply = |lock: &str| {
        let variables = [("TF_HTTP_LOCK_ADDRESS", lock), ("TF_HTTP_UNLOCK_ADDRESS", lock)];
        sandbox.run_with(&format!("apply {own} {RELEASE} --auto-approve"), &variables)
    };

    apply(&other).exits(1).says("nothing says how it is locked");
    apply(&own).exits(0);

    assert_eq!(store.get(&name), new_string());
}

#[test]
fn rollback_asks_for_an_address_that_the_journal_could_not_keep() {
    let (store, name, sandbox) = pending(Kind::Http);
    let url = format!("{}?token=hunter2", url(&store));
    sandbox.run(&format!("apply {url} {RELEASE} --auto-approve -lock=false")).exits(0);
    let rollback = format!("{ROLLBACK} -lock=false");

    sandbox.run(&rollback).exits(1).says("-backend-config=address=");
    sandbox
        .run(&format!("{rollback} -backend-config=address={url}3"))
        .exits(1)
        .says("another store");
    sandbox.run(&format!("{rollback} -backend-config=address={url}")).exits(0);

    assert_eq!(store.get(&name), old_string());
}

#[test]
fn a_remote_state_ignores_the_current_directorys_lock_file() {
    let (store, _, sandbox) = pending(Kind::Http);
    sandbox.write(".terraform.lock.hcl", lock_file("3.9.0"));

    let state = sandbox.run(&format!("plan {0} {0}#again --format json", url(&store))).state();

    assert_eq!(state["status"], "behind");
    assert_eq!(state["location"], format!("http://127.0.0.1:{}/app", store.proxy.port));
}

#[test]
fn out_copies_a_remote_state_and_only_reads_the_store() {
    let (store, name, sandbox) = pending(Kind::Http);

    sandbox.run("apply --fleet fleet.toml --out out").exits(0);

    assert_eq!(sandbox.text(&format!("out/http/127.0.0.1:{}/app", store.proxy.port)), new_string());
    assert_eq!((store.get(&name), store.proxy.requests().len()), (old_string(), 1));
}

#[test]
fn the_state_is_read_again_just_before_it_is_written() {
    let (store, name, sandbox) = pending(Kind::Http);
    let (writer, key, is_locked) = (store.clone(), name.clone(), AtomicBool::new(false));
    store.proxy.on(move |event| {
        if event.phase == Phase::After
            && is_locked.swap(event.what.starts_with("LOCK"), Ordering::SeqCst)
        {
            writer.put(&key, "theirs");
        }
        Act::Pass
    });

    sandbox.run(APPLY).exits(1).says("something wrote it");

    assert_eq!((store.get(&name), store.is_locked(&name)), ("theirs".to_owned(), false));
}

#[test]
fn a_write_whose_answer_is_lost_is_read_back() {
    let (store, name, sandbox) = pending(Kind::Http);
    store
        .proxy
        .on(|it| if it.is_write && it.phase == Phase::After { Act::HangUp } else { Act::Pass });

    sandbox.run(APPLY).exits(0).says("1 upgraded");

    assert_eq!((store.get(&name), store.is_locked(&name)), (new_string(), false));
}

#[rstest]
fn no_redirect_takes_credentials_elsewhere(#[values(301, 302, 307, 308)] status: u16) {
    let (store, _, sandbox) = pending(Kind::Http);
    let elsewhere = format!("http://127.0.0.1:{}/app", store.proxy.port);
    let port = serve(move |_| Some(Message::new(status).with("location", &elsewhere)));

    sandbox
        .run(&format!("plan http://me:hunter2-http@127.0.0.1:{port}/"))
        .exits(1)
        .says("redirect");

    assert_eq!(store.proxy.requests().len(), 0);
}

#[test]
fn an_oversized_state_is_refused_before_it_is_sent() {
    let port = serve(|_| Some(Message::new(200).with("content-length", (2_u64 << 30) + 1)));

    Sandbox::new()
        .run(&format!("plan http://127.0.0.1:{port}/ -backend-config=retry_max=0"))
        .exits(1)
        .says("larger than 2 GiB");
}

/// The server answers nobody until 64 are waiting.
#[test]
fn many_states_are_in_flight_at_once() {
    let barrier = Arc::new(Barrier::new(64));
    let port = serve(move |_| {
        barrier.wait();
        Some(Message::new(200).body(old_string()))
    });
    let urls: Vec<_> = (0..128).map(|number| format!("http://127.0.0.1:{port}/{number}")).collect();

    Sandbox::new().run(&format!("audit {}", urls.join(" "))).exits(0).says("128 behind");
}

#[test]
fn a_lock_that_cannot_be_released_stops_only_a_write() {
    use super::recorder::{Recorder, on_url};
    let server = Recorder::plain();
    let target = format!("{0}/a -backend-config=lock_address={0}/lock", server.url());

    on_url("audit", &target, &[]).exits(0).says("1 pending");
    on_url("apply --auto-approve", &target, &[]).exits(1).says("no unlock_address");

    assert!(server.requests().iter().all(|request| request.target().0 == "GET"));
}
