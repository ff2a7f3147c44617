//! Spreads the instances of one large or slow state over the cores.

use super::identity::{self, IdentityAction};
use super::instance::ManagedInstance;
use crate::plan::action::Action;
use crate::plan::draft::Draft;
use crate::plan::perform::Performer;
use crate::state::StateError;

/// How many tasks wait at most. It bounds their memory, and makes starting threads worth while.
pub(super) const SIZE: usize = 2048;

pub(super) struct Task<'a> {
    pub(super) action: Option<Action>,
    pub(super) on_identity: Option<IdentityAction>,
    pub(super) instance: ManagedInstance<'a>,
}

/// Performs the tasks, with the result that performing them in turn would have.
pub(super) fn run<'a>(
    performer: &mut Performer<'a, '_>,
    tasks: &[Task<'a>],
    threads: usize,
) -> Result<(), StateError> {
    if tasks.len() <= 1 {
        return run_in_turn(performer, tasks);
    }
    let (registry, depth) = (performer.registry, performer.depth);
    let mut shares = tasks.chunks(tasks.len().div_ceil(threads));
    let own = shares.next().unwrap_or_default();
    std::thread::scope(|scope| {
        let run_apart = |share: &'_ [Task<'a>], mut splice| {
            let mut draft = Draft::default();
            let mut apart = Performer { registry, depth, draft: &mut draft, splice: &mut splice };
            run_in_turn(&mut apart, share).map(|()| (draft, splice))
        };
        let spawn = |share| {
            let (splice, span) = (performer.splice.fork(), tracing::Span::current());
            let thread = std::thread::Builder::new().stack_size(16 << 20);
            (share, thread.spawn_scoped(scope, move || span.in_scope(|| run_apart(share, splice))))
        };
        let spawned: Vec<_> = shares.map(spawn).collect();
        run_in_turn(performer, own)?;
        for (share, thread) in spawned {
            let (draft, splice) = match thread {
                Ok(thread) => {
                    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?
                }
                // The system gave no thread for this share.
                Err(_) => run_apart(share, performer.splice.fork())?,
            };
            performer.draft.append(draft);
            performer.splice.join(splice);
        }
        Ok(())
    })
}

fn run_in_turn<'a>(
    performer: &mut Performer<'a, '_>,
    tasks: &[Task<'a>],
) -> Result<(), StateError> {
    for Task { action, on_identity, instance } in tasks {
        let _span = tracing::info_span!("resource", address = instance.instance.address).entered();
        if let Some(action) = action {
            performer.perform(*action, instance)?;
        }
        if let Some(action) = on_identity.filter(|_| !instance.steps.is_broken()) {
            identity::perform(performer, action, instance)?;
        }
    }
    Ok(())
}
