//! A store with its own data folder, and `plan`, `apply` and `rollback` on it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::error::Result;
use crate::fleet::Backups;
use crate::fleet::repository::tests::target;
use crate::fleet::{
    DataDir, Fleet, Guard, Job, Journal, Restoration, Restorer, Run, Runs, Selection, StateReport,
    Target, Trail, Writer, discover,
};
use crate::plan::{Depth, Options, Status};
use crate::rollout::Rollout;
use crate::store::Locking;
use crate::store::backends::memory::Shelf;
use crate::workdir::Inputs;

/// The default workspace's name, in either store.
pub(super) const STATE: &str = "terraform.tfstate";
pub(super) const LOCK: Locking = Locking::Wait(Duration::ZERO);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Memory,
    Local,
}

pub(super) struct Rig {
    kind: Kind,
    /// Of its shelf, and so of no other test's.
    pub(super) name: String,
    pub(super) shelf: Arc<Shelf>,
    folder: TempDir,
}

fn options() -> Options<'static> {
    Options::new()
        .provider("random", "3.9.0".parse().unwrap())
        .rollout(Rollout::default().enable("aws"))
}

/// A state that is pending.
pub(super) fn old_state() -> String {
    let attributes = json!({"id": "none", "length": 7, "number": true, "result": "hunter2"});
    let state = json!({
        "version": 4, "terraform_version": "1.5.7", "serial": 1, "lineage": "l", "outputs": {},
        "resources": [{
            "mode": "managed", "type": "random_string", "name": "a",
            "provider": "provider[\"registry.terraform.io/hashicorp/random\"]",
            "instances": [{"schema_version": 1, "attributes": attributes}],
        }],
    });
    format!("{state:#}\n")
}

/// A Pulumi checkpoint that is pending.
pub(super) fn old_checkpoint() -> String {
    let token = "aws:cloudtrail/trail:Trail";
    let latest = json!({
        "manifest": {"time": "2024-01-01T00:00:00Z", "magic": "", "version": ""},
        "resources": [{
            "urn": format!("urn:pulumi:dev::app::{token}::a"), "custom": true, "id": "audit",
            "type": token, "outputs": {"arn": "arn:aws:cloudtrail:::trail/audit", "id": "audit"},
        }],
    });
    json!({"version": 3, "checkpoint": {"stack": "organization/app/dev", "latest": latest}})
        .to_string()
}

/// What the planner makes of it, which other tests hold against the real providers.
pub(super) fn upgraded(state: &str) -> String {
    let plan = crate::plan::plan(state.as_bytes(), &options()).unwrap();
    String::from_utf8(plan.new_bytes().unwrap().to_vec()).unwrap()
}

pub(super) fn statuses(reports: &[StateReport]) -> Vec<Status> {
    reports.iter().map(|report| report.status).collect()
}

/// Why the only state failed.
#[track_caller]
pub(super) fn failure(reports: &[StateReport]) -> &str {
    assert_eq!(statuses(reports), [Status::Failed]);
    &reports[0].notes[0].message
}

impl Rig {
    pub(super) fn new(kind: Kind) -> Self {
        let name = uuid::Uuid::new_v4().to_string();
        let rig = Self { kind, shelf: Shelf::named(&name), name, folder: TempDir::new().unwrap() };
        fs::create_dir(rig.root()).unwrap();
        rig
    }

    /// With a pending default workspace.
    pub(super) fn pending(kind: Kind) -> Self {
        let rig = Self::new(kind);
        rig.put(STATE, old_state());
        rig
    }

    fn root(&self) -> PathBuf {
        self.folder.path().join("store")
    }

    pub(super) fn data(&self) -> DataDir {
        DataDir(Some(self.folder.path().join("data")))
    }

    pub(super) fn workspace(&self, workspace: &str) -> String {
        match self.kind {
            Kind::Memory => format!("env:/{workspace}/{STATE}"),
            Kind::Local => format!("terraform.tfstate.d/{workspace}/{STATE}"),
        }
    }

    /// Writes as a tool with `-lock=false` does. Each object is newer than all before it.
    pub(super) fn put(&self, name: &str, bytes: impl Into<Vec<u8>>) {
        if self.kind == Kind::Memory {
            return self.shelf.directly(|contents| contents.put(name, bytes.into()));
        }
        let (path, age) = (self.root().join(name), Duration::from_secs(self.all().len() as u64));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes.into()).unwrap();
        File::open(path).unwrap().set_modified(SystemTime::UNIX_EPOCH + age).unwrap();
    }

    pub(super) fn remove(&self, name: &str) {
        match self.kind {
            Kind::Memory => self.shelf.directly(|contents| contents.remove(name)),
            Kind::Local => fs::remove_file(self.root().join(name)).unwrap(),
        }
    }

    /// Every object or file, by name.
    pub(super) fn all(&self) -> BTreeMap<String, Vec<u8>> {
        if self.kind == Kind::Memory {
            return self.shelf.directly(|contents| contents.all());
        }
        let paths = WalkDir::new(self.root()).into_iter().map(|file| file.unwrap().into_path());
        let name = |path: &PathBuf| path.strip_prefix(self.root()).unwrap().display().to_string();
        paths.filter(|it| it.is_file()).map(|it| (name(&it), fs::read(it).unwrap())).collect()
    }

    pub(super) fn get(&self, name: &str) -> String {
        String::from_utf8(self.all().remove(name).unwrap()).unwrap()
    }

    /// Whether any lock, or any file that announces one, is in the store.
    pub(super) fn has_lock(&self) -> bool {
        let is_lock =
            |name: &String| name.ends_with(".lock.info") || name.contains(".pulumi/locks/");
        self.shelf.directly(|contents| !contents.locks.is_empty()) || self.all().keys().any(is_lock)
    }

    pub(super) fn lock_records(&self) -> usize {
        fs::read_dir(self.data().locks().unwrap()).map_or(0, Iterator::count)
    }

    /// Every workspace, as a backend block with these further settings names them.
    pub(super) fn block_with(&self, mut block: Value) -> Target {
        let backend = if self.kind == Kind::Memory { "memory" } else { "local" };
        (block["shelf"], block["key"]) = (json!(self.name), json!(STATE));
        target(backend, block, &self.root())
    }

    pub(super) fn block(&self) -> Target {
        self.block_with(json!({"use_lock": true, "max_retries": 1}))
    }

    /// A state or a folder, as the command line names it. Nothing says how it is locked.
    pub(super) fn argument(&self, name: &str) -> Target {
        let argument = match self.kind {
            Kind::Memory => format!("memory://{}/{name}?max_retries=1", self.name).into(),
            Kind::Local => self.root().join(name),
        };
        Target::of_arguments(&[argument], &[]).unwrap().remove(0)
    }

    pub(super) fn plan(&self, target: Target) -> Vec<StateReport> {
        each(target, |fleet, job| fleet.plan(job, Depth::Upgrade))
    }

    pub(super) fn apply(&self, target: Target, locking: Locking) -> Vec<StateReport> {
        let journal = Journal::new(&self.data(), Vec::new(), None, |_, _| ());
        let guard = &Guard::new(locking, &self.data());
        let reports = each(target, |fleet, job| {
            Writer { fleet, journal: &journal, guard, depth: Depth::Upgrade }.in_place(job, None)
        });
        journal.finish();
        reports
    }

    /// None if no apply has written anything.
    pub(super) fn last_run(&self) -> Vec<Run> {
        Runs::of(&self.data()).unwrap().open(&[]).unwrap_or_default()
    }

    /// Undoes the last run.
    pub(super) fn rollback(&self) -> Vec<Restoration> {
        let (runs, guard) = (self.last_run(), Guard::new(LOCK, &self.data()));
        let (trails, _) = Trail::all_of(&runs, &Selection::default()).unwrap();
        trails.iter().flat_map(|trail| Restorer::new(&guard, &[]).restore(trail)).collect()
    }
}

fn each(
    target: Target,
    work: impl Fn(&Fleet<'_>, &Job) -> Result<StateReport> + Sync,
) -> Vec<StateReport> {
    let found = discover(&[target], &[]);
    let fleet = Fleet {
        options: options(),
        inputs: Ok(Inputs::default()),
        found,
        threads: 2,
        is_strict: false,
        backups: Backups::new(DataDir(None)),
        out: None,
    };
    let mut reports = Vec::new();
    fleet.each(Depth::Upgrade, |job| work(&fleet, job), |report| reports.extend(report));
    reports
}
