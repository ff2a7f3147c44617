//! All the runs in the data folder.

use std::collections::HashSet;
use std::path::PathBuf;
use std::{fs, io};

use super::data_dir::DataDir;
use super::job::Job;
use super::run::{Outcome, Run, RunFolder};
use super::run_files::{BEGUN, RunStatus};
use super::whereabouts::StateKey;
use crate::error::{Error, ErrorKind, Result};
use crate::store::local::remove_abandoned;
use crate::text::masked;

pub(crate) struct Runs {
    path: PathBuf,
}

impl Runs {
    pub(crate) fn of(data: &DataDir) -> Result<Self> {
        Ok(Self { path: data.runs()? })
    }

    /// Newest first. A run that was killed as it began may have no journal.
    pub(crate) fn folders(&self) -> Result<Vec<RunFolder>> {
        let entries = match fs::read_dir(&self.path).and_then(Iterator::collect) {
            Ok(entries) => entries,
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::<fs::DirEntry>::new(),
            Err(error) => {
                let error = Error::of(ErrorKind::Io, error).at(self.path.display());
                return Err(error.hint("check UPSTATE_DATA_DIR"));
            }
        };
        let folders = entries.iter().map(fs::DirEntry::path).filter(|path| path.is_dir());
        let mut folders: Vec<RunFolder> = folders.filter_map(RunFolder::at).collect();
        folders.sort_by(|a, b| b.id.cmp(&a.id));
        Ok(folders)
    }

    /// Those that have a journal, newest first.
    pub(crate) fn listed(&self) -> Result<Vec<RunFolder>> {
        Ok(self.folders()?.into_iter().filter(RunFolder::has_journal).collect())
    }

    /// The runs of these names, newest first, or with no name the last one.
    pub(crate) fn open(&self, ids: &[String]) -> Result<Vec<Run>> {
        let mut folders = self.listed()?;
        let here = self.path.display();
        if let Some(id) = ids.iter().find(|id| !folders.iter().any(|folder| folder.id == **id)) {
            let remedy = match folders.first() {
                Some(last) => format!("the last is {}, and `upstate runs list` has all", last.id),
                None => "check UPSTATE_DATA_DIR".to_owned(),
            };
            let message = format!("there is no run {} in {here}", masked(id));
            return Err(Error::usage(message).hint(remedy));
        }
        if folders.is_empty() {
            let message = format!("there is no run to roll back in {here}");
            return Err(Error::usage(message).hint("check UPSTATE_DATA_DIR"));
        }
        match ids {
            [] => folders.truncate(1),
            _ => folders.retain(|folder| ids.contains(&folder.id)),
        }
        folders.into_iter().map(RunFolder::open).collect()
    }

    /// The runs whose status `fits`, as far as they can be read. No other journal is opened.
    fn with_status(&self, fits: impl Fn(&RunStatus) -> bool) -> impl Iterator<Item = Run> {
        let is_wanted = move |it: &RunFolder| RunStatus::read(&it.path).is_ok_and(|it| fits(&it));
        self.listed().unwrap_or_default().into_iter().filter(is_wanted).flat_map(RunFolder::open)
    }

    fn interrupted(&self) -> impl Iterator<Item = Run> {
        let unfinished = self.with_status(|status| !status.is_finished);
        unfinished.filter(|run| run.outcome() == Outcome::Interrupted)
    }

    /// The runs that applied the saved plan with this digest, newest first.
    pub(super) fn of_saved_plan(&self, digest: &str) -> Vec<Run> {
        self.with_status(|status| status.saved_plan.as_deref() == Some(digest)).collect()
    }

    /// The interrupted runs that wrote any of these states, newest first.
    pub(crate) fn interrupted_on<'j>(&self, jobs: impl Iterator<Item = &'j Job>) -> Vec<String> {
        let runs: Vec<Run> = self.interrupted().collect();
        if runs.is_empty() {
            return Vec::new();
        }
        let states: HashSet<StateKey> = jobs.map(|job| StateKey::of(&job.address)).collect();
        let has_one = |run: &&Run| {
            run.replaced().any(|replaced| states.contains(&replaced.entry.whereabouts().key()))
        };
        runs.iter().filter(has_one).map(|run| run.id().to_owned()).collect()
    }

    /// The runs that were interrupted on the targets of one of `runs`, and are not among them.
    pub(crate) fn interrupted_before(&self, runs: &[Run]) -> Vec<String> {
        let is_followed = |id: &String| runs.iter().any(|run| run.status.follows.contains(id));
        let is_among = |id: &String| runs.iter().any(|run| run.id() == id);
        let ids = self.interrupted().map(|run| run.folder.id);
        ids.filter(|id| is_followed(id) && !is_among(id)).collect()
    }

    /// Removes the backups that killed runs had not finished writing.
    pub(crate) fn remove_abandoned_files(&self) {
        for folder in self.folders().unwrap_or_default() {
            if folder.path.join(BEGUN).exists() && !folder.is_running() {
                remove_abandoned(&folder.path);
            }
        }
    }
}
