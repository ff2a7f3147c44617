//! What holds on every store.

use std::io::Write as _;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use flate2::write::GzEncoder;
use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::json;

use super::rig::{Kind, LOCK, Rig, STATE, failure, old_checkpoint, old_state, statuses, upgraded};
use crate::error::ErrorKind;
use crate::fleet::guard::{Choice, Purpose, Write};
use crate::fleet::{Guard, Restoration, RestoreStatus};
use crate::plan::Status::{Current, Failed, Pending, Upgraded};
use crate::store::backends::memory::{self, Call, Phase};
use crate::store::{Locking, Settings, Store};

fn restored(restorations: &[Restoration]) -> Vec<RestoreStatus> {
    restorations.iter().map(|restoration| restoration.status).collect()
}

/// Runs `act` once, just before the first `call`.
fn before(rig: &Arc<Rig>, call: Call, act: impl FnOnce(&Rig) + Send + 'static) {
    let (weak, act) = (Arc::downgrade(rig), Mutex::new(Some(act)));
    rig.shelf.observe(move |now, _| {
        let act = act.lock().unwrap().take_if(|_| now == call);
        if let Some(act) = act {
            act(&weak.upgrade().unwrap());
        }
        Ok(())
    });
}

/// The calls that the backend makes from now on.
fn calls(rig: &Rig) -> impl Fn() -> Vec<Call> + use<> {
    let calls = Arc::<Mutex<Vec<Call>>>::default();
    let seen = Arc::clone(&calls);
    rig.shelf.observe(move |call, phase| {
        if phase == Phase::Before {
            seen.lock().unwrap().push(call);
        }
        Ok(())
    });
    move || std::mem::take(&mut calls.lock().unwrap())
}

#[rstest]
fn a_state_is_upgraded_once_and_rolled_back(#[values(Kind::Memory, Kind::Local)] kind: Kind) {
    let rig = Rig::pending(kind);
    let original = rig.all();

    assert_eq!(statuses(&rig.plan(rig.block())), [Pending]);
    assert_eq!(rig.all(), original);
    assert_eq!(statuses(&rig.apply(rig.block(), LOCK)), [Upgraded]);
    assert_eq!((rig.get(STATE), rig.has_lock()), (upgraded(&old_state()), false));
    assert_eq!(statuses(&rig.apply(rig.block(), LOCK)), [Current]);

    assert_eq!(restored(&rig.rollback()), [RestoreStatus::Restored]);
    assert_eq!(restored(&rig.rollback()), [RestoreStatus::Unchanged]);
    assert_eq!((rig.all(), rig.has_lock(), rig.lock_records()), (original, false, 0));
}

#[test]
fn only_a_pending_state_is_locked_and_it_is_downloaded_once() {
    use Call::{Download, List, Lock, Look, Put, Unlock};
    let rig = Rig::pending(Kind::Memory);
    let calls = calls(&rig);

    rig.plan(rig.block());
    assert_eq!(calls(), [List, Download]);
    rig.apply(rig.block(), LOCK);
    assert_eq!(calls(), [List, Download, Lock, Look, Put, Unlock]);
    rig.apply(rig.block(), LOCK);
    assert_eq!(calls(), [List, Download]);
}

#[rstest]
fn rollback_refuses_a_state_that_has_changed(#[values(Kind::Memory, Kind::Local)] kind: Kind) {
    let rig = Rig::pending(kind);
    rig.apply(rig.block(), LOCK);
    let later = upgraded(&old_state()) + "\n";
    rig.put(STATE, later.clone());

    let refused = rig.rollback().remove(0);

    assert!(refused.message.unwrap().contains("has changed since"));
    assert_eq!(
        (refused.status, rig.get(STATE), rig.has_lock()),
        (RestoreStatus::Failed, later, false)
    );
}

#[test]
fn a_store_that_takes_no_old_bytes_is_not_given_them() {
    let rig = Rig::pending(Kind::Memory);
    let block = json!({"shelf": rig.name, "use_lock": true});
    let settings = Settings::of_block(&memory::FORWARD_ONLY, block.as_object().unwrap()).unwrap();
    let state = &Store::open(settings).unwrap().state(STATE);
    let write = Write { state, purpose: Purpose::Rollback, skips_lock: false, seen: None };

    let result = Guard::new(LOCK, &rig.data()).write(&write, |_| Ok(Choice::replace_with("0")));

    assert_eq!(result.err().map(|error| error.kind()), Some(ErrorKind::Refused));
    assert_eq!((rig.get(STATE), rig.has_lock()), (old_state(), false));
}

#[rstest]
fn every_workspace_is_found(#[values(Kind::Memory, Kind::Local)] kind: Kind) {
    let rig = Rig::new(kind);
    assert_eq!(statuses(&rig.plan(rig.block())), []);
    let names = ["a", "b c", "d+e", "f%41", "g&h", "é", "z"].map(|name| rig.workspace(name));
    let others = [rig.workspace("a/b"), rig.workspace("a") + ".backup", "other.tfstate".to_owned()];
    for name in names.iter().chain(&others) {
        rig.put(name, old_state());
    }

    assert_eq!(statuses(&rig.apply(rig.block(), LOCK)), [Upgraded; 7]);

    assert!(names.iter().all(|name| rig.get(name) == upgraded(&old_state())));
    assert!(others.iter().all(|name| rig.get(name) == old_state()));
    assert_eq!(restored(&rig.rollback()), [RestoreStatus::Restored; 7]);
}

#[rstest]
fn a_search_finds_states_and_passes_over_copies(#[values(Kind::Memory, Kind::Local)] kind: Kind) {
    let rig = Rig::new(kind);
    let states = ["t/a.tfstate", "t/deep/B.TFSTATE", "t/q?#%41.tfstate"];
    let copies = ["t/a.tfstate.backup", "t/.terraform/terraform.tfstate", "tt/a.tfstate"];
    for name in states.iter().chain(&copies) {
        rig.put(name, old_state());
    }
    rig.put("t/README", "words");
    rig.put("t/device.json", r#"{"version": 1, "serial": 7}"#);

    assert_eq!(statuses(&rig.apply(rig.argument("t"), Locking::Skip)), [Upgraded; 3]);

    assert!(states.iter().all(|name| rig.get(name) == upgraded(&old_state())));
    assert!(copies.iter().all(|name| rig.get(name) == old_state()));
    assert_eq!(statuses(&rig.plan(rig.argument("none"))), [Failed]);
}

#[rstest]
fn the_newest_checkpoint_is_written_under_pulumis_lock(
    #[values(Kind::Memory, Kind::Local)] kind: Kind,
    #[values(("app/dev", "organization/app/dev"), ("dev", "dev"))] (stack, locks): (&str, &str),
) {
    let rig = Rig::new(kind);
    let (live, lock) =
        (format!("p/.pulumi/stacks/{stack}.json"), format!("p/.pulumi/locks/{locks}/1.json"));
    let mut older = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    older.write_all(old_checkpoint().as_bytes()).unwrap();
    rig.put(&format!("{live}.gz"), older.finish().unwrap());
    for name in [&live, &format!("{live}.bak"), "p/.pulumi/backups/app/dev/dev.1.json"] {
        rig.put(name, old_checkpoint());
    }
    let mut expected = rig.all();
    rig.put(&lock, "{}");

    let refused = rig.apply(rig.argument("p/"), LOCK);
    assert!(failure(&refused).contains(&lock) && failure(&refused).contains("pulumi cancel"));
    rig.remove(&lock);
    assert_eq!(rig.all(), expected);

    assert_eq!(statuses(&rig.apply(rig.argument("p/"), LOCK)), [Upgraded]);
    expected.insert(live, upgraded(&old_checkpoint()).into());
    assert_eq!(rig.all(), expected);
}

#[test]
fn a_lock_that_is_unknown_stops_a_write_and_one_that_is_off_does_not() {
    let rig = Rig::pending(Kind::Memory);
    let calls = calls(&rig);

    let refused = rig.apply(rig.argument(STATE), LOCK);
    assert_eq!(failure(&refused), "nothing says how it is locked; set use_lock=true");
    assert_eq!(rig.get(STATE), old_state());

    assert_eq!(statuses(&rig.apply(rig.block_with(json!({})), LOCK)), [Upgraded]);
    assert!(!calls().contains(&Call::Lock));
}

#[test]
fn a_colleagues_lock_is_named_and_left_alone_or_waited_for() {
    let rig = Arc::new(Rig::pending(Kind::Memory));
    rig.shelf.directly(|contents| contents.locks.insert(STATE.to_owned(), "ci-1".to_owned()));

    assert_eq!(statuses(&rig.plan(rig.block())), [Pending]);
    assert!(failure(&rig.apply(rig.block(), LOCK)).contains("force-unlock ci-1"));
    assert_eq!((rig.get(STATE), rig.has_lock(), rig.lock_records()), (old_state(), true, 0));

    let (shelf, refused_once) = (Arc::clone(&rig.shelf), OnceLock::new());
    rig.shelf.observe(move |call, phase| {
        if (call, phase) == (Call::Lock, Phase::After) {
            refused_once.get_or_init(|| shelf.directly(|contents| contents.locks.clear()));
        }
        Ok(())
    });
    let patient = Locking::Wait(Duration::from_secs(60));
    assert_eq!(statuses(&rig.apply(rig.block(), patient)), [Upgraded]);
}

#[test]
fn what_was_written_before_the_lock_is_upgraded_in_its_turn() {
    let rig = Arc::new(Rig::pending(Kind::Memory));
    let later = || old_state().replace("hunter2", "hunter3");
    before(&rig, Call::Lock, move |rig| rig.put(STATE, later()));

    rig.apply(rig.block(), LOCK);
    assert_eq!(rig.get(STATE), upgraded(&later()));
    rig.rollback();
    assert_eq!(rig.get(STATE), later());
}

#[rstest]
fn a_writer_that_ignores_the_lock_is_not_overwritten(
    #[values(LOCK, Locking::Skip)] locking: Locking,
) {
    let rig = Arc::new(Rig::pending(Kind::Memory));
    let theirs = || old_state().replace("\"serial\": 1", "\"serial\": 9");
    before(&rig, Call::Put, move |rig| rig.put(STATE, theirs()));

    assert!(failure(&rig.apply(rig.block(), locking)).contains("something wrote it"));

    assert_eq!((rig.get(STATE), rig.has_lock()), (theirs(), false));
}

#[test]
fn a_running_upstate_keeps_its_lock_from_another() {
    let rig = Arc::new(Rig::pending(Kind::Memory));
    let second = Arc::new(OnceLock::new());
    let slot = Arc::clone(&second);
    before(&rig, Call::Put, move |rig| drop(slot.set(rig.apply(rig.block(), LOCK))));

    assert_eq!(statuses(&rig.apply(rig.block(), LOCK)), [Upgraded]);

    assert!(failure(second.get().unwrap()).contains("it is locked by"));
}

#[test]
fn the_backup_is_on_disk_before_the_write() {
    let rig = Arc::new(Rig::pending(Kind::Memory));
    let backup = Arc::new(OnceLock::new());
    let slot = Arc::clone(&backup);
    before(&rig, Call::Put, move |rig| {
        let backup = rig.last_run()[0].replaced().next().unwrap().backup();
        slot.get_or_init(|| std::fs::read_to_string(backup).unwrap());
    });

    rig.apply(rig.block(), LOCK);

    assert_eq!(backup.get(), Some(&old_state()));
}
