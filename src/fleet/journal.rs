//! A run in progress: its backups, and the journal that lists them.
//!
//! An entry reaches the disk before its state is touched, so it may describe a write that never
//! happened. Its two digests tell which. A backup gets its name only after its entry, so one with
//! no entry shows that the journal has lost lines.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use tempfile::NamedTempFile;

use super::backup::{self, digest, mark};
use super::data_dir::{DataDir, create_private, unwritable};
use super::import_file::WrittenFile;
use super::origin::Origin;
use super::run_files::{
    BEGUN, Header, JOURNAL, JOURNAL_VERSION, JournalEntry, RunStatus, STATUS, TIME_IN_NAME, line,
};
use super::whereabouts::Whereabouts;
use crate::error::Result;
use crate::store::local::{stage, write_whole};
use crate::store::{Address, interrupt};
use crate::system::{WORTH_A_THREAD, hold, in_parallel};

const SAVE: &str = "save a backup";

/// A run that writes nothing leaves no folder.
pub(crate) struct Journal {
    data: DataDir,
    id: String,
    first_status: RunStatus,
    /// Is told the run's name and folder, before the first state is locked.
    announce: fn(&str, &Path),
    open: Mutex<Option<Arc<OpenRun>>>,
}

struct OpenRun {
    path: PathBuf,
    /// Its `flock` shows others that the run is alive.
    folder: File,
    journal: File,
    begun: Mutex<File>,
    /// Whoever appends to the journal holds this.
    progress: Mutex<Progress>,
    /// How many entries are known to be on disk, with the names of their backups.
    synced: Mutex<Result<usize, io::ErrorKind>>,
    has_left_a_lock: AtomicBool,
}

struct Progress {
    entries: usize,
    status: RunStatus,
}

/// The journal's part in the write of one state.
pub(super) struct Attempt<'a> {
    run: Arc<OpenRun>,
    whereabouts: Whereabouts,
    state: &'a Address,
}

impl Journal {
    /// `follows` and `saved_plan` go into the run's status.
    pub(crate) fn new(
        data: &DataDir,
        follows: Vec<String>,
        saved_plan: Option<String>,
        announce: fn(&str, &Path),
    ) -> Self {
        let now = jiff::Timestamp::now().strftime(TIME_IN_NAME);
        let id = format!("{now}-{}", std::process::id());
        let first_status = RunStatus::new(follows, saved_plan);
        Self { data: data.clone(), id, first_status, announce, open: Mutex::new(None) }
    }

    /// Notes that the state is about to be locked, so that a rollback can tidy up after a kill.
    pub(super) fn attempt<'a>(
        &self,
        state: &'a Address,
        origin: &Origin,
        skips_lock: bool,
    ) -> Result<Attempt<'a>> {
        let path = self.data.runs()?.join(&self.id);
        let attempt = || {
            let run = self.open_once(&path)?;
            let whereabouts = Whereabouts::of(state, origin, skips_lock)?;
            hold(&run.begun).write_all(line(&whereabouts)?.as_bytes())?;
            Ok(Attempt { run, whereabouts, state })
        };
        attempt().map_err(|error| unwritable(SAVE, &path, error))
    }

    fn open_once(&self, path: &Path) -> io::Result<Arc<OpenRun>> {
        let mut open = hold(&self.open);
        if let Some(run) = &*open {
            return Ok(Arc::clone(run));
        }
        let created = OpenRun::create(path, self.first_status.clone());
        let run = created.inspect_err(|_| remove_empty_run(path))?;
        (self.announce)(&self.id, path);
        Ok(Arc::clone(open.insert(Arc::new(run))))
    }

    /// Records the end. Gives the run's name if it has, or may have, replaced a state.
    pub(crate) fn finish(self) -> Option<String> {
        let run = hold(&self.open).take()?;
        let Progress { entries, status } = &mut *hold(&run.progress);
        let has_written = *entries > status.unwritten.len();
        let is_tidy = !run.has_left_a_lock.load(Ordering::SeqCst);
        if is_tidy && !has_written {
            remove_empty_run(&run.path);
            return None;
        }
        (status.entries, status.is_finished) = (Some(*entries), !interrupt::has_come());
        if let Err(error) = status.write(&run.path) {
            tracing::warn!("cannot record the run's end, so it will count as interrupted: {error}");
        }
        // Last, since it tells the next run to look for files that this one had staged.
        if is_tidy {
            fs::remove_file(run.path.join(BEGUN)).ok();
        }
        has_written.then_some(self.id)
    }
}

/// File by file, since `remove_dir_all` needs a descriptor, and there may be none left.
fn remove_empty_run(path: &Path) {
    for name in [JOURNAL, BEGUN, STATUS] {
        fs::remove_file(path.join(name)).ok();
    }
    fs::remove_dir(path).or_else(|_| fs::remove_dir_all(path)).ok();
}

impl OpenRun {
    fn create(path: &Path, status: RunStatus) -> io::Result<Self> {
        create_private(path)?;
        let folder = File::open(path)?;
        // Where there is no `flock`, the run passes for interrupted until it ends.
        folder.lock().ok();
        let begun = File::options().create(true).append(true).open(path.join(BEGUN))?;
        status.write(path)?;
        let header = line(&Header { journal_version: JOURNAL_VERSION })?;
        write_whole(&path.join(JOURNAL), header.as_bytes(), None)?;
        File::open(path.join(".."))?.sync_all()?;
        Ok(Self {
            path: path.to_owned(),
            folder,
            journal: File::options().append(true).open(path.join(JOURNAL))?,
            begun: Mutex::new(begun),
            progress: Mutex::new(Progress { entries: 0, status }),
            synced: Mutex::new(Ok(0)),
            has_left_a_lock: AtomicBool::new(false),
        })
    }

    /// Gives the entry's place, from 0.
    fn append(&self, entry: &JournalEntry, backup: NamedTempFile) -> io::Result<usize> {
        let (line, mut file) = (line(entry)?, &self.journal);
        let mut progress = hold(&self.progress);
        let length = file.metadata()?.len();
        let name_backup =
            |()| backup.persist(self.path.join(entry.backup_name())).map_err(Into::into);
        let appended = file.write_all(line.as_bytes()).and_then(name_backup);
        // Half a line would spoil the one after it.
        appended.inspect_err(|_| drop(self.journal.set_len(length)))?;
        progress.entries += 1;
        Ok(progress.entries - 1)
    }

    /// Waits until the entry is on disk. One sync serves all who wait for it.
    fn commit(&self, entry: usize) -> io::Result<()> {
        let mut synced = hold(&self.synced);
        // After one sync has failed, the next may succeed with the data lost.
        if (*synced)? <= entry {
            let appended = hold(&self.progress).entries;
            let result = self.folder.sync_all().and_then(|()| self.journal.sync_data());
            *synced = result.as_ref().map(|()| appended).map_err(io::Error::kind);
            result?;
        }
        Ok(())
    }
}

impl Attempt<'_> {
    /// Saves the bytes that `new` is about to replace. Gives the place of their entry.
    pub(super) fn back_up(
        &self,
        old: &[u8],
        new: &[u8],
        imports: Option<WrittenFile>,
    ) -> Result<usize> {
        self.save(old, new, imports).map_err(|error| unwritable(SAVE, &self.run.path, error))
    }

    fn save(&self, old: &[u8], new: &[u8], imports: Option<WrittenFile>) -> io::Result<usize> {
        let (state, key) = (self.state, self.state.customer_key());
        let stage = || {
            let sealed = backup::seal(old, key);
            let sealed = sealed.ok_or_else(|| io::Error::other("it cannot be sealed"))?;
            stage(&self.run.path.join(JOURNAL), &sealed)
        };
        let (before, after) = (|| digest(old), || mark(state, new));
        let (staged, (before, after)) = if old.len() < WORTH_A_THREAD {
            (stage(), (before(), after()))
        } else {
            in_parallel(stage, || in_parallel(before, after))
        };
        let Whereabouts { location, mut remote } = self.whereabouts.clone();
        if let Some(remote) = &mut remote {
            remote.sealed = key.map(|key| backup::name(&before, Some(key)));
        }
        let contents_before = (!state.accepts_old_bytes()).then(|| mark(state, old));
        let entry = JournalEntry { location, before, after, contents_before, remote, imports };
        let entry = self.run.append(&entry, staged?)?;
        self.run.commit(entry).inspect_err(|_| self.was_not_written(entry))?;
        Ok(entry)
    }

    pub(super) fn was_not_written(&self, entry: usize) {
        hold(&self.run.progress).status.unwritten.insert(entry);
    }

    pub(super) fn has_left_its_lock(&self) {
        self.run.has_left_a_lock.store(true, Ordering::SeqCst);
    }
}
