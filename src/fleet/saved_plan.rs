//! A plan in a file: which states to write, and digests of what they hold and will become.
//!
//! It has no value from a state and no secret. `docs/runs.md` describes the format.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use super::backup::digest;
use super::discover::Discovery;
use super::fingerprint::Fingerprint;
use super::job::{Identity, Job};
use super::origin::Origin;
use super::report::StateReport;
use super::run::{Outcome, Run};
use super::run_files::too_new;
use super::runner::Fleet;
use super::runs::Runs;
use super::secrets::Secrets;
use super::target::TargetOptions;
use super::whereabouts::{StateKey, Whereabouts};
use crate::error::{Error, ErrorKind, Result};
use crate::plan::Depth;
use crate::state::MAX_BYTES;
use crate::store::errors;
use crate::store::local::{read_head, read_limited, write_whole};
use crate::system::hold;
use crate::text;

const VERSION: u32 = 1;
/// The file's first key.
const MARK: &str = "saved_plan_version";

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedPlan {
    saved_plan_version: u32,
    /// The options that decided the plan, as a command line has them.
    pub(crate) options: Vec<String>,
    states: Vec<SavedState>,
    /// Of its file, once that has been read.
    #[serde(skip)]
    pub(crate) digest: String,
}

#[derive(Serialize, Deserialize)]
struct SavedState {
    /// As the plan's report named it.
    location: String,
    state: Whereabouts,
    size: u64,
    /// An absolute path.
    workdir: Option<PathBuf>,
    releases: BTreeMap<String, String>,
    skips_lock: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    may_share_directory: bool,
    digests: Fingerprint,
}

/// A plan that is being made in order to be saved.
pub(crate) struct PlanDraft {
    path: PathBuf,
    states: Mutex<HashMap<Identity, SavedState>>,
}

impl PlanDraft {
    /// Refuses a `path` that holds anything but an earlier plan, since that may be a state.
    pub(crate) fn new(path: &Path) -> Result<Self> {
        if path.exists() && !holds_a_plan_or_nothing(path) {
            let error = Error::usage("it exists, and is no saved plan").at(path.display());
            return Err(error.hint("give --save another name"));
        }
        Ok(Self { path: path.to_owned(), states: Mutex::default() })
    }

    /// Plans a state, and keeps it if `apply` would write it.
    pub(crate) fn plan(&self, fleet: &Fleet<'_>, job: &Job, depth: Depth) -> Result<StateReport> {
        let bytes = fleet.read(job)?.bytes;
        let plan = fleet.plan_bytes(job, &bytes, depth)?;
        if fleet.would_write(job, &plan) {
            let second = fleet.plan_bytes(job, &bytes, Depth::Upgrade)?;
            let saved = SavedState::of(job, &bytes, Fingerprint::of_two(&bytes, &plan, &second));
            let saved = saved.map_err(errors::io("save its plan"))?;
            hold(&self.states).insert(job.identity.clone(), saved);
        }
        Ok(StateReport::new(job, plan))
    }

    pub(crate) fn save(self, fleet: &Fleet<'_>, options: Vec<String>) -> Result<()> {
        let mut states = hold(&self.states);
        let states = fleet.jobs().iter().filter_map(|job| states.remove(&job.identity)).collect();
        let plan =
            SavedPlan { saved_plan_version: VERSION, options, states, digest: String::new() };
        let write = || {
            write_whole(&self.path, (serde_json::to_string_pretty(&plan)? + "\n").as_bytes(), None)
        };
        write().map_err(|error| errors::io("save the plan")(error).at(self.path.display()))
    }
}

fn holds_a_plan_or_nothing(path: &Path) -> bool {
    let fits = |head: Vec<u8>| head.is_empty() || String::from_utf8_lossy(&head).contains(MARK);
    fs::metadata(path).is_ok_and(|file| file.is_file()) && read_head(path, 64).is_ok_and(fits)
}

impl SavedPlan {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        if fs::metadata(path).is_ok_and(|file| file.len() > MAX_BYTES as u64) {
            let error = Error::config("no saved plan is larger than 2 GiB").at(path.display());
            return Err(error.hint("check the name"));
        }
        let bytes = File::open(path).map_err(errors::io("read it")).and_then(read_limited);
        bytes.and_then(|bytes| Self::parse(&bytes)).map_err(|error| error.at(path.display()))
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            saved_plan_version: u32,
        }
        const REMEDY: &str = "make one with `upstate plan --save`";
        let foreign = || Error::config("it is no plan that upstate saved").hint(REMEDY);
        // serde's own words may quote the file, which may be a state.
        let damaged = |error: serde_json::Error| {
            Error::config("the plan is damaged").at(format!("line {}", error.line())).hint(REMEDY)
        };
        let (text, _) = text::decode(bytes).map_err(|_| foreign())?;
        if !text.contains(MARK) {
            return Err(foreign());
        }
        let Versioned { saved_plan_version } = serde_json::from_str(&text).map_err(damaged)?;
        if saved_plan_version != VERSION {
            return Err(too_new(saved_plan_version));
        }
        let plan: Self = serde_json::from_str(&text).map_err(damaged)?;
        let mut seen = HashSet::new();
        match plan.states.iter().find(|saved| !seen.insert(saved.state.key())) {
            Some(twice) => {
                Err(Error::config(format!("it has {} twice", twice.location)).hint(REMEDY))
            }
            None => Ok(Self { digest: digest(bytes), ..plan }),
        }
    }

    /// Lets this go on where a canary or an interrupted run of it stopped: what those wrote does
    /// not count as a change. A plan that has been applied in full is stale, as Terraform's is.
    pub(crate) fn resume_after(&mut self, runs: &Runs) {
        let runs = runs.of_saved_plan(&self.digest);
        let mut written = HashMap::new();
        for write in runs.iter().flat_map(Run::replaced).filter(|write| !write.is_undone()) {
            written.entry(write.entry.whereabouts().key()).or_insert(&write.entry.after);
        }
        let was_stopped = runs.first().is_some_and(|last| last.outcome() == Outcome::Interrupted);
        if was_stopped || written.len() < self.states.len() {
            for saved in &mut self.states {
                saved.digests.written = written.remove(&saved.state.key()).cloned();
            }
        }
    }

    /// Its states, where they were. `overrides` go over the settings of the remote ones.
    pub(crate) fn discover(self, overrides: &[(String, String)]) -> Discovery {
        let secrets = Secrets::default();
        let job = |saved: SavedState| {
            saved.job(&secrets, overrides).unwrap_or_else(|error| saved.failed(error))
        };
        Discovery { jobs: self.states.into_iter().map(job).collect(), ..Discovery::default() }
    }

    /// Its states among those that targets have led to. The others there are held back.
    pub(crate) fn match_with(self, found: &mut Discovery) {
        let (mut by_key, mut by_location) = (HashMap::new(), HashMap::new());
        for (place, job) in found.jobs.iter_mut().enumerate() {
            job.is_held_back = true;
            by_key.insert(StateKey::of(&job.address), place);
            by_location.insert(job.location.clone(), place);
        }
        for saved in self.states {
            // A checkout may have moved. Two stores may have the same URL, and never move.
            let has_moved =
                || by_location.get(&saved.location).filter(|_| saved.state.remote.is_none());
            let Some(&place) = by_key.get(&saved.state.key()).or_else(has_moved) else {
                let error = Error::usage("it is in the saved plan, but no target leads to it");
                found.jobs.push(saved.failed(error.hint("give the plan's targets, or none")));
                continue;
            };
            let job = &mut found.jobs[place];
            job.may_share_directory = saved.may_share_directory;
            (job.expected, job.is_held_back) = (Some(Box::new(saved.digests)), false);
        }
    }
}

impl SavedState {
    fn of(job: &Job, bytes: &[u8], digests: Fingerprint) -> std::io::Result<Self> {
        let TargetOptions { origin, workdir, releases, skips_lock, .. } = &*job.options;
        Ok(Self {
            location: job.location.clone(),
            state: Whereabouts::of(&job.address, origin, *skips_lock)?,
            size: bytes.len() as u64,
            workdir: workdir.as_ref().map(std::path::absolute).transpose()?,
            releases: releases.iter().map(|(name, it)| (name.clone(), it.to_string())).collect(),
            skips_lock: *skips_lock,
            may_share_directory: job.may_share_directory,
            digests,
        })
    }

    fn job(&self, secrets: &Secrets, overrides: &[(String, String)]) -> Result<Job> {
        let mut releases = BTreeMap::new();
        for (name, release) in &self.releases {
            let release = release.parse().map_err(|error| Error::of(ErrorKind::Config, error))?;
            releases.insert(name.clone(), release);
        }
        let options = TargetOptions {
            origin: self.state.remote.as_ref().map_or(Origin::CommandLine, |it| it.origin.clone()),
            workdir: self.workdir.clone(),
            releases,
            skips_lock: self.skips_lock,
            ..TargetOptions::default()
        };
        let address = secrets.open(&self.state, overrides)?;
        let identity = Identity::Other(address.identity());
        Ok(Job {
            location: self.location.clone(),
            other_locations: vec![address.location()],
            size: self.size,
            may_share_directory: self.may_share_directory,
            expected: Some(Box::new(self.digests.clone())),
            ..Job::new(address, identity, &Arc::new(options))
        })
    }

    fn failed(&self, error: Error) -> Job {
        Job::given(&self.location, Err(error), &Arc::default())
    }
}
