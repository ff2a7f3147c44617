//! Backups, and the journal that lists them. `docs/safety.md` describes the format.
//!
//! An entry reaches the disk before its state is touched, so it may describe a write that never
//! happened. Its two digests tell which.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Failure;
use crate::store::write_whole;

const VERSION: u32 = 1;
const JOURNAL: &str = "journal.jsonl";

#[derive(Serialize, Deserialize)]
struct Header {
    journal_version: u32,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    /// An absolute path.
    pub(crate) location: PathBuf,
    /// The SHA-256 of the old bytes, which also names their backup.
    pub(super) before: String,
    pub(super) after: String,
}

impl Entry {
    fn backup_in(&self, run: &Path) -> PathBuf {
        run.join(&self.before).with_extension("backup")
    }
}

/// Where backups and journals go.
pub(crate) fn runs_dir() -> Result<PathBuf, String> {
    let variable = |name| std::env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    let state_home =
        || variable("XDG_STATE_HOME").or_else(|| Some(std::env::home_dir()?.join(".local/state")));
    let data = variable("UPSTATE_DATA_DIR").or_else(|| Some(state_home()?.join("upstate")));
    Ok(data.ok_or("there is no home folder for backups; set UPSTATE_DATA_DIR")?.join("runs"))
}

pub(super) fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The journal of a run in progress. A run that writes nothing leaves none.
pub(crate) struct Journal {
    id: String,
    file: Mutex<Option<File>>,
}

impl Journal {
    pub(crate) fn new() -> Self {
        // Sorting the names sorts the runs.
        let now = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.6fZ");
        Self { id: format!("{now}-{}", std::process::id()), file: Mutex::new(None) }
    }

    /// The run's name, if it has saved anything.
    pub(crate) fn id(&self) -> Option<&str> {
        self.file.lock().unwrap_or_else(PoisonError::into_inner).as_ref().map(|_| self.id.as_str())
    }

    /// Saves the bytes that `new` is about to replace.
    pub(super) fn save(&self, state: &Path, old: &[u8], new: &[u8]) -> Result<(), Failure> {
        let folder = runs_dir().map_err(Failure::Other)?.join(&self.id);
        self.append(&folder, state, old, new).map_err(|error| {
            let remedy = "nothing was written; correct that, or set UPSTATE_DATA_DIR";
            Failure::Other(format!(
                "cannot save a backup in {}: {error}; {remedy}",
                folder.display()
            ))
        })
    }

    fn append(&self, folder: &Path, state: &Path, old: &[u8], new: &[u8]) -> io::Result<()> {
        let entry = Entry {
            location: std::path::absolute(state)?,
            before: digest(old),
            after: digest(new),
        };
        let line = serde_json::to_string(&entry)? + "\n";
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        write_whole(&entry.backup_in(folder), old, None)?;

        let mut opened = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let file = match &mut *opened {
            Some(file) => file,
            None => opened.insert(begin(folder)?),
        };
        let length = file.metadata()?.len();
        // Half a line would spoil the one after it.
        file.write_all(line.as_bytes()).inspect_err(|_| drop(file.set_len(length)))?;
        file.sync_data()
    }
}

fn begin(folder: &Path) -> io::Result<File> {
    let path = folder.join(JOURNAL);
    let header = serde_json::to_string(&Header { journal_version: VERSION })? + "\n";
    write_whole(&path, header.as_bytes(), None)?;
    File::open(folder.join(".."))?.sync_all()?;
    File::options().append(true).open(path)
}

/// A past run.
pub(crate) struct Run {
    pub(crate) id: String,
    folder: PathBuf,
    pub(crate) entries: Vec<Entry>,
}

impl Run {
    /// Opens the run of that name, or the last one.
    pub(crate) fn open(id: Option<&str>) -> Result<Self, String> {
        let runs = runs_dir()?;
        let folders = fs::read_dir(&runs).into_iter().flatten().flatten();
        let folders = folders.filter(|entry| entry.path().join(JOURNAL).is_file());
        let mut known: Vec<String> =
            folders.filter_map(|it| it.file_name().into_string().ok()).collect();
        known.sort();
        let Some(last) = known.last() else {
            return Err(format!(
                "there is no run to roll back in {}; check UPSTATE_DATA_DIR",
                runs.display()
            ));
        };
        let id = id.unwrap_or(last).to_owned();
        if !known.contains(&id) {
            return Err(format!("there is no run {id} in {}; the last is {last}", runs.display()));
        }
        let folder = runs.join(&id);
        let path = folder.join(JOURNAL);
        let entries = read_entries(&path).map_err(|why| format!("{}: {why}", path.display()))?;
        Ok(Self { id, folder, entries })
    }

    pub(super) fn backup_of(&self, entry: &Entry) -> PathBuf {
        entry.backup_in(&self.folder)
    }
}

fn read_entries(path: &Path) -> Result<Vec<Entry>, String> {
    let bytes = fs::read(path).map_err(|error| error.to_string())?;
    let damaged =
        |line: usize| format!("line {line} is damaged; restore from the backups beside it by hand");
    let mut lines =
        bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&bytes).split_inclusive(|&b| b == b'\n');
    let header: Header =
        serde_json::from_slice(lines.next().unwrap_or_default()).map_err(|_| damaged(1))?;
    if header.journal_version != VERSION {
        return Err(format!("it has version {}; use a newer upstate", header.journal_version));
    }
    let mut entries = Vec::new();
    for (line, number) in lines.zip(2..).filter(|(line, _)| !line.trim_ascii().is_empty()) {
        match serde_json::from_slice(line) {
            Ok(entry) => entries.push(entry),
            // A crash cut the last line short, so its state was never touched.
            Err(_) if !line.ends_with(b"\n") => {}
            Err(_) => return Err(damaged(number)),
        }
    }
    Ok(entries)
}
