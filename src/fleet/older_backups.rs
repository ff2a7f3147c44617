//! For a state that a newer release wrote: the newest backup of it that the target can open.

use std::collections::HashMap;
use std::sync::OnceLock;

use super::backup::mark;
use super::data_dir::DataDir;
use super::job::Job;
use super::run::{Run, RunFolder};
use super::runs::Runs;
use super::whereabouts::StateKey;
use crate::error::Result;
use crate::plan::{Concern, Plan, Status};
use crate::state::history::{Break, History};
use crate::text::shell_word;

/// The journals are read when a state first needs them.
pub(crate) struct Backups {
    data: DataDir,
    index: OnceLock<Index>,
}

struct Index {
    runs: Vec<Run>,
    /// The places in `runs`, and in their journals, of each state's backups. Newest first.
    places: HashMap<StateKey, Vec<(usize, usize)>>,
}

impl Backups {
    pub(crate) fn new(data: DataDir) -> Self {
        Self { data, index: OnceLock::new() }
    }

    /// A remedy that names that backup, if there is one. The state holds the bytes `now`.
    pub(super) fn remedy(
        &self,
        job: &Job,
        now: &[u8],
        audit: impl Fn(&[u8]) -> Result<Plan>,
    ) -> Option<String> {
        let Index { runs, places } = self.index.get_or_init(|| Index::read(&self.data));
        let (places, history) = (places.get(&StateKey::of(&job.address))?, History::of(now)?);
        let (backup, plan) = places.iter().find_map(|&(run, place)| {
            let backup = runs[run].replaced_at(place);
            let old = backup.old_bytes(&job.address).ok()?;
            if History::of(&old)?.break_with(&history) == Some(Break::OtherHistory) {
                return None;
            }
            Some((backup, audit(&old).ok().filter(opens)?))
        })?;
        let doubt = if plan.coverage.is_in_doubt(&[]) { ", as far as it was checked" } else { "" };
        let way = if mark(&job.address, now) == backup.entry.after {
            let only = shell_word(&globset::escape(&backup.location()));
            format!("`upstate rollback {} --include {only}` restores it", backup.run.id())
        } else {
            "it lacks all that has changed since".to_owned()
        };
        Some(format!(
            "the newest backup that the target can open{doubt} is {}, and {way}",
            backup.backup().display()
        ))
    }
}

fn opens(plan: &Plan) -> bool {
    plan.status != Status::Blocked && plan.notes.iter().all(|it| it.concern != Concern::NeedsRoute)
}

impl Index {
    /// A run that cannot be read has no backups to offer.
    fn read(data: &DataDir) -> Self {
        let folders = Runs::of(data).and_then(|runs| runs.listed()).unwrap_or_default();
        let runs: Vec<Run> = folders.into_iter().flat_map(RunFolder::open).collect();
        let mut places = HashMap::<_, Vec<_>>::new();
        for (index, run) in runs.iter().enumerate() {
            for backup in run.replaced() {
                let state = backup.entry.whereabouts().key();
                places.entry(state).or_default().push((index, backup.place));
            }
        }
        Self { runs, places }
    }
}
