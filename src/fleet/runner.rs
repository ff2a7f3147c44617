//! A fleet: its states, what they are planned with, and the threads that go through them.

use std::collections::HashSet;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use super::discover::Discovery;
use super::encrypted;
use super::import_file::ImportFile;
use super::job::Job;
use super::older_backups::Backups;
use super::parallel::REMOTE_THREADS;
use super::report::StateReport;
use super::target::TargetOptions;
use crate::error::{Error, ErrorKind, Result};
use crate::plan::{Context, Depth, Note, NoteKind, Options, Plan, Status, Workdir, plan_in};
use crate::state::StateError;
use crate::store::{Object, Presence};
use crate::system::cores;
use crate::workdir::{Directory, Inputs};

/// By default, the states in flight are together no larger than this, or one for each core.
const BYTES_IN_FLIGHT: u64 = 512 << 20;
/// Enough local writes at once for their syncs to overlap.
const LOCAL_WRITERS: usize = 16;

pub(crate) struct Fleet<'a> {
    pub(crate) options: Options<'a>,
    /// For the settings of encrypted states, and so an error only for those.
    pub(crate) inputs: Result<Inputs>,
    pub(crate) found: Discovery,
    pub(crate) threads: usize,
    /// Whether a state that is in doubt is left unwritten.
    pub(crate) is_strict: bool,
    pub(crate) backups: Backups,
    /// The folder that copies go to, if the states are to stay as they are.
    pub(crate) out: Option<PathBuf>,
}

/// How many of `jobs` to work on at once, if the user does not say.
pub(crate) fn default_threads(jobs: &[Job], is_writing: bool) -> usize {
    let cores = cores();
    let waiting = if jobs.iter().any(|job| !job.address.is_local()) {
        REMOTE_THREADS
    } else if is_writing {
        LOCAL_WRITERS
    } else {
        return cores;
    };
    let mut sizes: Vec<u64> = jobs.iter().map(|job| job.size).collect();
    sizes.sort_unstable_by(|a, b| b.cmp(a));
    let totals = sizes.iter().scan(0_u64, |total, size| {
        *total = total.saturating_add(*size);
        Some(*total)
    });
    totals.take(waiting).take_while(|total| *total <= BYTES_IN_FLIGHT).count().max(cores)
}

/// Whether the error shows only that what may have been a state is none.
fn is_false_lead(job: &Job, error: &Error) -> bool {
    match error.kind() {
        ErrorKind::NotAState => job.presence == Presence::Guess,
        ErrorKind::Absent => job.presence != Presence::Certain,
        _ => false,
    }
}

/// A panic must fail one state, and not the run.
pub(super) fn without_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let bug = || Error::new(ErrorKind::Bug, "upstate has a bug here").hint("please report it");
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(bug()))
}

/// If the state is a symbolic link, the directory of the file that it leads to.
fn directory_behind_link(job: &Job) -> Option<Directory> {
    let link = job.address.path().filter(|path| path.is_symlink())?;
    Some(Directory::of_state(&fs::canonicalize(link).ok()?))
}

impl Fleet<'_> {
    /// Runs `work`, which plans at `depth`, on every state, and hands the reports to `sink` in the
    /// order of the jobs. It gets `None` for a job that turns out to be no state.
    ///
    /// Gives the names of the targets that held no state.
    pub(crate) fn each(
        &self,
        depth: Depth,
        work: impl Fn(&Job) -> Result<StateReport> + Sync,
        mut sink: impl FnMut(Option<StateReport>),
    ) -> Vec<&str> {
        let report = |job: &Job| {
            let _span = tracing::info_span!("state", location = ?job.location).entered();
            match without_panic(|| work(job)) {
                Ok(report) => Some(report),
                Err(error) if is_false_lead(job, &error) => None,
                Err(error) => Some(StateReport::failed(job, &error)),
            }
        };
        let mut with_a_state = HashSet::new();
        self.in_waves(depth, report, |job, report| {
            with_a_state.extend(job.targets.iter().filter(|_| report.is_some()));
            sink(report);
        });
        let targets = self.found.targets.iter();
        targets.filter(|name| !with_a_state.contains(name)).map(|name| &**name).collect()
    }

    pub(crate) fn jobs(&self) -> &[Job] {
        &self.found.jobs
    }

    /// Whether the state that a plan leads to may be stored, copied or printed.
    pub(crate) fn may_write(&self, plan: &Plan) -> bool {
        let is_withheld = self.is_strict && plan.coverage.is_in_doubt(&plan.notes);
        plan.status != Status::Blocked && !is_withheld
    }

    /// Plans one state and writes nothing.
    pub(crate) fn plan(&self, job: &Job, depth: Depth) -> Result<StateReport> {
        Ok(StateReport::new(job, self.plan_bytes(job, &self.read(job)?.bytes, depth)?))
    }

    pub(crate) fn read(&self, job: &Job) -> Result<Object> {
        if let Some(conflict) = &job.conflict {
            return Err(conflict.clone());
        }
        if let Some(contents) = &job.contents {
            return contents.clone().map(Object::from);
        }
        // The search of a folder has looked into its files already.
        if job.presence == Presence::Guess && !job.address.is_local() {
            return Ok(job.address.read_if_state(job.size)?.ok_or(StateError::Foreign)?);
        }
        job.address.read()
    }

    pub(crate) fn plan_bytes(&self, job: &Job, bytes: &[u8], depth: Depth) -> Result<Plan> {
        let plan = || self.plan_freely(job, bytes, depth);
        match &job.expected {
            Some(expected) => expected.same_plan(&job.address, bytes, plan),
            None => plan(),
        }
    }

    /// What a target's directory is evaluated with.
    pub(super) fn inputs_of<'t>(&'t self, target: &'t TargetOptions) -> Result<&'t Inputs> {
        target.inputs.as_ref().map_or(self.inputs.as_ref(), Ok).map_err(Error::clone)
    }

    pub(super) fn context<'c>(
        &'c self,
        job: &'c Job,
        directory: Option<&'c Directory>,
        depth: Depth,
    ) -> Context<'c> {
        let workdir = directory.map_or(&() as &dyn Workdir, |directory| directory);
        Context { options: &self.options, workdir, releases: &job.options.releases, depth }
    }

    /// What has to be written before the state that `plan` leads to.
    pub(super) fn import_file(&self, job: &Job, plan: &Plan) -> Option<ImportFile> {
        ImportFile::of(job, &plan.forgotten, self.out.as_deref())
    }

    /// The planner's plan, with what only the fleet knows.
    fn plan_freely(&self, job: &Job, bytes: &[u8], depth: Depth) -> Result<Plan> {
        let mut plan = self.plan_in_directory(job, bytes, depth)?;
        if job.may_have_siblings {
            let message = "listing is denied, so any other workspaces of its backend are left out; \
                           allow listing, or name each of them by its URL";
            plan.notes.push(Note::new(NoteKind::Unchecked, message.to_owned()));
        }
        plan.notes.extend_from_slice(&job.options.notes);
        plan.notes.extend(self.import_file(job, &plan).map(|file| file.note()));
        let audit = |backup: &[u8]| self.plan_in_directory(job, backup, Depth::Audit);
        if let Some(note) = plan.notes.iter_mut().find(|it| it.kind == NoteKind::NewerThanTarget)
            && let Some(remedy) = self.backups.remedy(job, bytes, audit)
        {
            note.add_remedy(&remedy);
        }
        tracing::info!(status = ?plan.status, "planned");
        Ok(plan)
    }

    fn plan_in_directory(&self, job: &Job, bytes: &[u8], depth: Depth) -> Result<Plan> {
        let directory = job.directory();
        if let Some((directory, other)) = directory.as_ref().zip(directory_behind_link(job)) {
            directory.may_share_a_state_with(&other)?;
        }
        let context = self.context(job, directory.as_ref(), depth);
        let plan = match plan_in(bytes, context) {
            Err(StateError::Encrypted) => {
                let inputs = self.inputs_of(&job.options)?;
                encrypted::plan(bytes, context, directory.as_ref(), inputs)?
            }
            plan => plan?,
        };
        match directory.as_ref().and_then(Directory::lock_file_error) {
            Some(error) => Err(error.clone()),
            None => Ok(plan),
        }
    }
}
