//! The files in a run's folder. `docs/runs.md` describes their formats.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::backup;
use super::import_file::WrittenFile;
use super::whereabouts::{Remote, Whereabouts};
use crate::error::{Error, ErrorKind, Result};
use crate::store::local::write_whole;
use crate::text;

pub(super) const JOURNAL: &str = "journal.jsonl";
pub(super) const JOURNAL_VERSION: u32 = 2;
/// Every state that the run set out to lock. It stays only while there may be something to tidy.
pub(super) const BEGUN: &str = "begun.jsonl";
pub(super) const STATUS: &str = "status.json";
/// Also that of [`BEGUN`].
const STATUS_VERSION: u32 = 1;

/// How a run's name starts, so that sorting the names sorts the runs. A process id follows.
pub(super) const TIME_IN_NAME: &str = "%Y%m%dT%H%M%S%.6fZ";

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    pub(super) journal_version: u32,
}

#[derive(Serialize, Deserialize)]
pub(super) struct JournalEntry {
    /// An absolute path, or a URL with no secret.
    pub(super) location: PathBuf,
    /// The SHA-256 of the old bytes.
    pub(super) before: String,
    /// That of the new bytes, or of the new contents where `contents_before` is set.
    pub(super) after: String,
    /// That of the old contents, for a store that does not keep the bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) contents_before: Option<String>,
    /// Since version 2.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) remote: Option<Remote>,
    /// The file of `import` blocks that `--forget` wrote for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) imports: Option<WrittenFile>,
}

impl JournalEntry {
    pub(super) fn whereabouts(&self) -> Whereabouts {
        Whereabouts { location: self.location.clone(), remote: self.remote.clone() }
    }

    /// What the old state is known by, as the new one is by `after`.
    pub(super) fn mark_before(&self) -> &str {
        self.contents_before.as_ref().unwrap_or(&self.before)
    }

    pub(super) fn is_sealed(&self) -> bool {
        self.remote.as_ref().is_some_and(|remote| remote.sealed.is_some())
    }

    pub(super) fn backup_name(&self) -> String {
        let sealed = self.remote.as_ref().and_then(|remote| remote.sealed.clone());
        sealed.unwrap_or_else(|| backup::name(&self.before, None))
    }
}

/// What became of a run. Entries are known by their place in the journal, from 0.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct RunStatus {
    run_status_version: u32,
    /// The interrupted runs that had written some of its targets' states when it began.
    pub(super) follows: Vec<String>,
    /// The SHA-256 of the saved plan that it applies.
    pub(super) saved_plan: Option<String>,
    /// How many entries the journal had at the end. Unset until then, and for good after a kill.
    pub(super) entries: Option<usize>,
    /// Whether it came to its end, with no signal to stop it.
    pub(super) is_finished: bool,
    /// The entries whose write surely did not happen.
    pub(super) unwritten: BTreeSet<usize>,
    /// The entries that a rollback has dealt with.
    pub(super) undone: BTreeSet<usize>,
    pub(super) is_rolled_back: bool,
}

impl RunStatus {
    pub(super) fn new(follows: Vec<String>, saved_plan: Option<String>) -> Self {
        Self { run_status_version: STATUS_VERSION, follows, saved_plan, ..Self::default() }
    }

    pub(super) fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(STATUS);
        let read = match fs::read(&path) {
            Ok(bytes) => Self::parse(&bytes),
            // Older releases wrote none, and nothing tells whether they were stopped.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Ok(Self { is_finished: true, ..Self::new(Vec::new(), None) })
            }
            Err(error) => Err(Error::of(ErrorKind::Io, error)),
        };
        read.map_err(|error| error.at(path.display()))
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            run_status_version: u32,
        }
        let damaged = || Error::config("it is damaged").hint("delete it: the journal is enough");
        let (text, _) = text::decode(bytes).map_err(|_| damaged())?;
        match serde_json::from_str(&text).map_err(|_| damaged())? {
            Versioned { run_status_version: STATUS_VERSION } => {
                serde_json::from_str(&text).map_err(|_| damaged())
            }
            Versioned { run_status_version } => Err(too_new(run_status_version)),
        }
    }

    pub(super) fn write(&self, folder: &Path) -> io::Result<()> {
        write_whole(&folder.join(STATUS), line(self)?.as_bytes(), None)
    }
}

pub(super) fn line(value: &impl Serialize) -> io::Result<String> {
    Ok(serde_json::to_string(value)? + "\n")
}

pub(super) fn too_new(version: u32) -> Error {
    Error::config(format!("it has version {version}")).hint("use a newer upstate")
}

pub(super) fn read_journal(folder: &Path) -> Result<Vec<JournalEntry>> {
    let path = folder.join(JOURNAL);
    let bytes = fs::read(&path).map_err(|error| Error::of(ErrorKind::Io, error));
    bytes.and_then(|bytes| parse_journal(&bytes)).map_err(|error| error.at(path.display()))
}

fn parse_journal(bytes: &[u8]) -> Result<Vec<JournalEntry>> {
    let damaged = |line: usize| Error::new(ErrorKind::State, format!("line {line} is damaged"));
    let mut lines =
        bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes).split_inclusive(|&b| b == b'\n');
    let Header { journal_version } =
        serde_json::from_slice(lines.next().unwrap_or_default()).map_err(|_| damaged(1))?;
    if !(1..=JOURNAL_VERSION).contains(&journal_version) {
        return Err(too_new(journal_version));
    }
    let mut entries = Vec::new();
    for (line, number) in lines.zip(2..).filter(|(line, _)| !line.trim_ascii().is_empty()) {
        match serde_json::from_slice(line) {
            Ok(entry) => entries.push(entry),
            // A crash may cut the last line short. If anything else did, a backup is left over.
            Err(_) if !line.ends_with(b"\n") => {}
            Err(_) => return Err(damaged(number)),
        }
    }
    Ok(entries)
}

/// The file is not synced, and serves only to tidy up. So what cannot be read is passed over.
pub(super) fn read_begun(folder: &Path) -> Vec<Whereabouts> {
    let bytes = fs::read(folder.join(BEGUN)).unwrap_or_default();
    bytes
        .split(|&byte| byte == b'\n')
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect()
}
