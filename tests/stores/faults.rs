//! `kill -9` and failed requests: a state is wholly old or wholly new, and a rerun ends the job.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex, RwLock};
use std::time::Duration;

use md5::{Digest, Md5};
use pretty_assertions::assert_eq;

use super::opentofu::Tofu;
use super::proxy::{Act, Event, Phase};
use super::servers::*;
use super::suite::pending;
use crate::real_tools;
use crate::support::*;

const KILLS_PER_STORE: usize = 34;

/// Runs upstate, and kills it at the first event that `is_time` accepts.
///
/// With no `delay` it gets no further. With one, the kill falls between that event and later ones.
/// Says whether it was still running.
fn kill(
    store: &Store,
    sandbox: &Sandbox,
    line: &str,
    delay: Option<Duration>,
    is_time: impl Fn(&Event) -> bool + Send + Sync + 'static,
) -> bool {
    let ((reached, reaching), (dead, dying)) = (channel(), channel::<()>());
    let waiting = Mutex::new(Some(dying));
    store.proxy.on(move |event| {
        let Some(dying) = waiting.lock().unwrap().take_if(|_| is_time(event)) else {
            return Act::Pass;
        };
        reached.send(()).unwrap();
        if delay.is_some() {
            return Act::Pass;
        }
        dying.recv().ok();
        Act::HangUp
    });
    let mut child = sandbox.command(line).stdout(Stdio::null()).spawn().unwrap();
    while reaching.recv_timeout(Duration::from_millis(200)).is_err() {
        assert_eq!(child.try_wait().unwrap(), None, "it ended before the point");
    }
    std::thread::sleep(delay.unwrap_or_default());
    child.kill().unwrap();
    let status = child.wait().unwrap();
    drop(dead);
    // What it had sent may not even have been read yet.
    std::thread::sleep(Duration::from_millis(if delay.is_some() { 50 } else { 0 }));
    store.proxy.settle();
    status.signal() == Some(9)
}

pub(super) fn kill_before_write(store: &Store, sandbox: &Sandbox, line: &str) {
    assert!(kill(store, sandbox, line, None, |event| event.is_write));
}

/// Accepts the event of that number, from 0.
pub(super) fn nth(number: usize) -> impl Fn(&Event) -> bool + Send + Sync {
    let seen = AtomicUsize::new(0);
    move |_| seen.fetch_add(1, Ordering::SeqCst) == number
}

/// Checks what an interrupted run has left.
struct Inspector {
    store: Store,
    name: String,
    tofu: Option<Tofu>,
    /// The bytes and digests that have been seen, and opened in OpenTofu if there is one.
    seen: BTreeSet<(String, Option<String>)>,
}

impl Inspector {
    fn new(kind: Kind, with_tofu: bool) -> (Self, Vec<Event>) {
        let (store, name, sandbox) = pending(kind);
        let tofu = (with_tofu && kind != Kind::Pulumi).then(|| Tofu::new(&store, "3.9.0"));
        sandbox.run(APPLY).exits(0);
        let events = store.proxy.events.lock().unwrap().clone();
        (Self { store, name, tofu, seen: BTreeSet::new() }, events)
    }

    fn reset(&self) -> Sandbox {
        self.store.put(&self.name, self.store.old_state());
        self.store.sandbox()
    }

    /// Gives the old state or the new one.
    fn whole(&mut self, point: &str) -> String {
        let (mut text, digest) = (self.store.get(&self.name), self.store.digest(&self.name));
        let old = self.store.old_state();
        if text == self.store.restored(old.clone()) {
            text.clone_from(&old);
        }
        assert!(text == old || text == self.store.new_state(), "{point}: {text}");
        assert!(digest.as_ref().is_none_or(|it| *it == hex::encode(Md5::digest(&text))), "{point}");
        if let (true, Some(tofu)) = (self.seen.insert((text.clone(), digest)), &self.tofu) {
            tofu.run("plan -lock=false").exits(0).says("random_string.a: Refreshing state");
        }
        text
    }

    /// Runs `line` again. It must leave `expected`, and no lock.
    fn finish(&mut self, sandbox: &Sandbox, line: &str, expected: String, point: &str) -> Ran {
        self.whole(point);
        // PostgreSQL needs a moment to notice that a connection has ended.
        let ran = sandbox.feed(&format!("{line} -lock-timeout=3s"), "yes\n");
        assert_eq!(ran.code, 0, "{point}: {}{}", ran.stdout, ran.stderr);
        assert_eq!(
            (self.whole(point), self.store.is_locked(&self.name)),
            (expected, false),
            "{point}"
        );
        ran
    }

    fn has_seen_both(&self) {
        let texts: BTreeSet<_> = self.seen.iter().map(|(text, _)| text).collect();
        assert_eq!(texts.len(), 2);
    }
}

on_stores!(a_killed_run_is_finished_by_the_next: s3 dynamodb azure gcs pg http tfe pulumi;);
fn a_killed_run_is_finished_by_the_next(kind: Kind) {
    let (mut inspector, events) = Inspector::new(kind, true);
    let (old, new) = (inspector.store.old_state(), inspector.store.new_state());
    let mut random = fastrand::Rng::with_seed(kind as u64);
    let mut points: Vec<usize> = (0..events.len()).collect();
    random.shuffle(&mut points);
    let (mut kills, mut cleared) = (0, 0);
    // Every event first, and then moments shortly after them.
    for (round, &number) in points.iter().cycle().enumerate() {
        if kills >= KILLS_PER_STORE && round >= points.len() + 5 {
            break;
        }
        let delay = (round >= points.len()).then(|| Duration::from_micros(random.u64(..4000)));
        let point = format!("{delay:?} after {:?}", events[number]);
        let sandbox = inspector.reset();

        kills += usize::from(kill(&inspector.store, &sandbox, APPLY, delay, nth(number)));

        if round % 3 != 0 {
            let line = if random.bool() { APPLY } else { "apply --fleet fleet.toml" };
            let rerun = inspector.finish(&sandbox, line, new.clone(), &point);
            cleared += usize::from(rerun.stderr.contains("is cleared"));
        }
        inspector.whole(&point);
        sandbox.roll_back_every_run();
        let is_locked = inspector.store.is_locked(&inspector.name);
        assert_eq!((inspector.whole(&point), is_locked), (old.clone(), false), "{point}");
        assert_eq!(sandbox.leftovers(), [""; 0], "{point}");
    }
    inspector.has_seen_both();
    assert_eq!(cleared > 0, !matches!(kind, Kind::Pg | Kind::Pulumi));
}

on_stores!(a_killed_rollback_is_finished_by_the_next: dynamodb azure tfe; http);
fn a_killed_rollback_is_finished_by_the_next(kind: Kind) {
    let (mut inspector, _) = Inspector::new(kind, false);
    for phase in [Phase::Before, Phase::After] {
        let sandbox = inspector.reset();
        sandbox.run(APPLY).exits(0);

        kill(&inspector.store, &sandbox, ROLLBACK, None, move |it| {
            it.is_write && it.phase == phase
        });

        inspector.finish(&sandbox, "rollback", old_string(), "rollback").says("is cleared");
    }
}

#[test]
#[ignore = "needs the emulators"]
fn rollback_clears_the_locks_of_states_that_a_killed_run_never_wrote() {
    let store = Store::new(Kind::S3);
    let names: Vec<_> = (0..30).map(|number| format!("{number}.tfstate")).collect();
    names.iter().for_each(|name| store.put(name, old_string()));
    let sandbox = fleet(&store.target(Some(""), &store.settings()));
    // Nobody hears that their lock is granted, and so nobody gets as far as a backup.
    let gate = Arc::new(RwLock::new(()));
    let (closed, waiting) = (gate.write().unwrap(), Arc::clone(&gate));
    store.proxy.on(move |event| {
        if event.phase == Phase::After && event.what.starts_with("PUT") {
            drop(waiting.read());
        }
        Act::Pass
    });
    let mut child = sandbox.command(APPLY).stdout(Stdio::null()).spawn().unwrap();
    while !names.iter().all(|name| store.is_locked(name)) {
        assert_eq!(child.try_wait().unwrap(), None);
    }
    child.kill().unwrap();
    child.wait().unwrap();
    drop(closed);
    store.proxy.settle();

    sandbox.run("rollback").exits(0).says("nothing to restore");

    assert!(!names.iter().any(|name| store.is_locked(name)));
}

#[test]
fn with_a_stale_lock_and_a_preview_that_fails_rollback_still_asks() {
    let (store, name, sandbox) = pending(Kind::Http);
    kill(&store, &sandbox, APPLY, None, |it| it.is_write && it.phase == Phase::After);
    let rollback = |answer: &str| {
        let is_first = nth(0);
        store.proxy.on(move |event| if is_first(event) { Act::Answer(403) } else { Act::Pass });
        sandbox.feed("rollback", answer).says("Restore 1 state?")
    };

    rollback("").exits(1);
    assert_eq!(store.get(&name), new_string());
    rollback("yes\n").exits(0);
    assert_eq!((store.get(&name), store.is_locked(&name)), (old_string(), false));
}

on_stores!(a_refused_write_leaves_nothing_to_undo: s3 azure gcs tfe; http pulumi);
fn a_refused_write_leaves_nothing_to_undo(kind: Kind) {
    let (store, _, sandbox) = pending(kind);
    store.proxy.on(|event| if event.is_write { Act::Deny } else { Act::Pass });

    sandbox.run(APPLY).exits(1).never_says("To undo");

    sandbox.run(ROLLBACK).exits(1).says("no run to roll back");
}

on_stores!(a_refused_lock_is_not_said_to_be_left: s3 dynamodb azure gcs tfe; http);
fn a_refused_lock_is_not_said_to_be_left(kind: Kind) {
    let (store, name, sandbox) = pending(kind);
    // A role that may read states, and nothing else.
    store.proxy.on(|event| {
        let is_read = event.what.starts_with("GET") || event.what.starts_with("HEAD");
        if is_read && !event.what.contains("tflock") { Act::Pass } else { Act::Deny }
    });

    for _ in 0..2 {
        sandbox
            .run(APPLY)
            .exits(1)
            .says("cannot lock it")
            .says("check the credentials")
            .never_says("may be left");
    }

    assert_eq!((sandbox.leftovers(), store.is_locked(&name)), (Vec::new(), false));
}

on_stores!(clearing_a_stale_lock_spares_a_colleagues: s3 dynamodb azure gcs tfe; http);
fn clearing_a_stale_lock_spares_a_colleagues(kind: Kind) {
    let (store, name, sandbox) = pending(kind);
    let is_lock =
        |it: &Event| ["PUT ", "POST ", "LOCK "].iter().any(|verb| it.what.starts_with(verb));
    kill(&store, &sandbox, APPLY, None, is_lock);
    store.lock(&name);

    let holder = if kind == Kind::Tfe { "someone (by ci@runner)" } else { "ci@runner" };
    sandbox.run(APPLY).exits(1).says(&format!("it is locked by {holder}"));

    assert_eq!((store.get(&name), store.is_locked(&name)), (old_string(), true));
}

on_stores!(any_request_may_fail: s3 dynamodb azure gcs pg http tfe pulumi;);
fn any_request_may_fail(kind: Kind) {
    let (mut inspector, events) = Inspector::new(kind, true);
    for (number, event) in events.iter().enumerate() {
        let once = if event.phase == Phase::Before {
            Act::Answer([429, 503][number / 2 % 2])
        } else {
            Act::HangUp
        };
        let lasting = if event.phase == Phase::Before { Act::Answer(403) } else { Act::HangUp };
        for (act, is_lasting) in [(once, false), (lasting, true)] {
            let (point, sandbox) =
                (format!("{act:?} {is_lasting} at {event:?}"), inspector.reset());
            let (seen, failed) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
            let failures = Arc::clone(&failed);
            inspector.store.proxy.on(move |_| {
                let now = seen.fetch_add(1, Ordering::SeqCst);
                let fails = now == number || is_lasting && now > number;
                failures.fetch_add(fails.into(), Ordering::SeqCst);
                if fails { act } else { Act::Pass }
            });

            let ran = sandbox.run(&format!("{APPLY} -lock-timeout=3s")).never_says("hunter2");

            inspector.store.proxy.settle();
            assert!(failed.load(Ordering::SeqCst) > 0, "{point}");
            let is_done = inspector.whole(&point) == inspector.store.new_state()
                && !inspector.store.is_locked(&inspector.name);
            assert!(is_done || ran.code == 1, "{point}: {}", ran.stdout);
            // One failure is made good at once, unless it took PostgreSQL's lock with it.
            let lost_lock = kind == Kind::Pg && ran.stdout.contains("its lock was lost");
            assert!(is_lasting || ran.code == 0 || lost_lock, "{point}: {}", ran.stdout);
            if inspector.store.is_locked(&inspector.name) {
                assert!(
                    ran.stdout.contains("may be left: running again clears it, or "),
                    "{point}: {}",
                    ran.stdout
                );
            }
            if ran.code != 0 {
                inspector.finish(&sandbox, APPLY, inspector.store.new_state(), &point);
            }
        }
    }
    inspector.has_seen_both();
}

#[test]
#[ignore = "needs real tools"]
fn a_killed_local_run_is_finished_by_the_next() {
    let mut random = fastrand::Rng::with_seed(0);
    let (mut kills, mut seen) = (0, BTreeSet::new());
    let line = "apply . --auto-approve --provider random@3.9.0";
    while kills < 20 {
        let sandbox = Sandbox::new();
        let names: Vec<_> = (0..30).map(|number| format!("{number}.tfstate")).collect();
        names.iter().for_each(|name| sandbox.write(name, old_string()));
        let mut command = sandbox.command(&format!("{line} --jobs 2"));
        let mut child = command
            .env("UPSTATE_LOG", "info")
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
        log.nth(random.usize(..25));
        std::thread::sleep(Duration::from_micros(random.u64(..2000)));
        child.kill().unwrap();
        kills += usize::from(child.wait().unwrap().signal() == Some(9));

        seen.extend(names.iter().map(|name| sandbox.text(name)));
        sandbox.run(line).exits(0);
        assert!(names.iter().all(|name| sandbox.text(name) == new_string()));
        sandbox.roll_back_every_run();
        assert!(names.iter().all(|name| sandbox.text(name) == old_string()));
        assert_eq!(sandbox.leftovers(), [""; 0]);
    }
    assert_eq!(seen, BTreeSet::from([old_string(), new_string()]));
    for text in seen {
        let sandbox = Sandbox::new();
        sandbox.write("terraform.tfstate", text);
        real_tools::init(&sandbox, "tofu").exits(0);
        real_tools::run(&sandbox, "tofu state list").exits(0).says("random_string.a");
    }
}
