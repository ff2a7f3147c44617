//! Any call to a store may fail, before or after it takes effect. The state is then wholly old or
//! wholly new, and the next run ends the job.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use pretty_assertions::assert_eq;
use rstest::rstest;

use super::rig::{Kind, LOCK, Rig, STATE, failure, old_checkpoint, old_state, statuses, upgraded};
use crate::error::{Error, ErrorKind};
use crate::fleet::{RestoreStatus, Target};
use crate::plan::Status;
use crate::store::backends::memory::Call;

const CHECKPOINT: &str = ".pulumi/stacks/app/dev.json";

/// A store with one pending state, in Terraform's layout or in Pulumi's.
struct Case {
    rig: Rig,
    name: &'static str,
    old: String,
}

impl Case {
    fn new(name: &'static str) -> Self {
        let old = if name == CHECKPOINT { old_checkpoint() } else { old_state() };
        let rig = Rig::new(Kind::Memory);
        rig.put(name, old.clone());
        Self { rig, name, old }
    }

    fn target(&self) -> Target {
        if self.name == CHECKPOINT { self.rig.argument(CHECKPOINT) } else { self.rig.block() }
    }

    /// Makes the events whose numbers `fails` accepts fail. Gives the count of events so far.
    fn fail(
        &self,
        kind: ErrorKind,
        fails: impl Fn(usize) -> bool + Send + Sync + 'static,
    ) -> Arc<AtomicUsize> {
        let events = Arc::new(AtomicUsize::new(0));
        let counted = Arc::clone(&events);
        self.rig.shelf.observe(move |_, _| {
            let number = counted.fetch_add(1, Ordering::SeqCst);
            if fails(number) { Err(Error::new(kind, "the line is down")) } else { Ok(()) }
        });
        events
    }

    fn mend(&self) -> Arc<AtomicUsize> {
        self.fail(ErrorKind::Store, |_| false)
    }

    /// How many events an undisturbed apply has, and how many its rollback.
    fn events(name: &'static str) -> (usize, usize) {
        let case = Self::new(name);
        let applying = case.mend();
        case.rig.apply(case.target(), LOCK);
        let restoring = case.mend();
        case.rig.rollback();
        (applying.load(Ordering::SeqCst), restoring.load(Ordering::SeqCst))
    }

    #[track_caller]
    fn assert_clean(&self, expected: &str, point: usize) {
        let found = (self.rig.get(self.name), self.rig.has_lock(), self.rig.lock_records());
        assert_eq!(found, (expected.to_owned(), false, 0), "at {point}");
    }
}

#[rstest]
fn one_passing_failure_is_made_good_at_once(#[values(STATE, CHECKPOINT)] name: &'static str) {
    for point in 0..Case::events(name).0 {
        let case = Case::new(name);
        case.fail(ErrorKind::Transient, move |event| event == point);

        let reports = case.rig.apply(case.target(), LOCK);

        assert_eq!(statuses(&reports), [Status::Upgraded], "at {point}");
        case.assert_clean(&upgraded(&case.old), point);
    }
}

#[rstest]
fn an_apply_that_is_cut_off_is_finished_by_the_next(
    #[values(STATE, CHECKPOINT)] name: &'static str,
) {
    let mut outcomes = Vec::new();
    for point in 0..Case::events(name).0 {
        let case = Case::new(name);
        let (rig, new) = (&case.rig, upgraded(&case.old));
        case.fail(ErrorKind::Store, move |event| event >= point);

        let reports = rig.apply(case.target(), LOCK);

        let says_lock_is_left = failure(&reports).contains("may be left: running again clears it");
        assert!(says_lock_is_left || !rig.has_lock(), "at {point}");
        assert!([&case.old, &new].contains(&&rig.get(name)), "at {point}");
        outcomes.push((rig.get(name) == new, rig.has_lock()));
        case.mend();
        rig.apply(case.target(), LOCK);
        case.assert_clean(&new, point);
        rig.rollback();
        case.assert_clean(&case.old, point);
    }
    outcomes.dedup();
    assert_eq!(outcomes, [(false, false), (false, true), (true, true), (true, false)]);
}

#[rstest]
fn a_rollback_that_is_cut_off_is_finished_by_the_next(
    #[values(STATE, CHECKPOINT)] name: &'static str,
) {
    for point in 0..Case::events(name).1 {
        let case = Case::new(name);
        case.rig.apply(case.target(), LOCK);
        case.fail(ErrorKind::Store, move |event| event >= point);

        assert_eq!(case.rig.rollback()[0].status, RestoreStatus::Failed, "at {point}");

        case.mend();
        assert_ne!(case.rig.rollback()[0].status, RestoreStatus::Failed, "at {point}");
        case.assert_clean(&case.old, point);
    }
}

#[test]
fn a_write_that_cannot_be_confirmed_says_so() {
    let rig = Rig::pending(Kind::Memory);
    rig.shelf.observe(|call, _| match call {
        Call::Put => Err(Error::new(ErrorKind::Transient, "the line is down")),
        _ => Ok(()),
    });

    let reports = rig.apply(rig.block(), LOCK);

    assert!(failure(&reports).contains("the write may have arrived"));
    assert_eq!((rig.get(STATE), rig.has_lock()), (old_state(), false));
}

#[test]
fn clearing_a_stale_lock_spares_a_colleagues() {
    let rig = Rig::pending(Kind::Memory);
    rig.shelf.observe(|call, _| match call {
        Call::Lock | Call::Unlock => Err(Error::new(ErrorKind::Store, "the line is down")),
        _ => Ok(()),
    });
    rig.apply(rig.block(), LOCK);
    assert_eq!(rig.lock_records(), 1);
    rig.shelf.observe(|_, _| Ok(()));
    rig.shelf.directly(|contents| contents.locks.insert(STATE.to_owned(), "ci-1".to_owned()));

    assert!(failure(&rig.apply(rig.block(), LOCK)).contains("locked by ci-1"));

    assert_eq!((rig.get(STATE), rig.has_lock(), rig.lock_records()), (old_state(), true, 0));
}
