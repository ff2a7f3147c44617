//! A past run: its journal, read, and its backups.

use std::fs;
use std::path::{Path, PathBuf};

use super::data_dir::DataDir;
use super::journal::{Header, JOURNAL, JournalEntry, VERSION};
use super::secrets::Secrets;
use crate::error::{Error, ErrorKind, Result};

pub(crate) struct Run {
    pub(crate) id: String,
    folder: PathBuf,
    pub(crate) entries: Vec<JournalEntry>,
    pub(super) secrets: Secrets,
}

impl Run {
    /// Opens the run of that name, or the last one.
    pub(crate) fn open(data: &DataDir, id: Option<&str>) -> Result<Self> {
        let runs = data.runs()?;
        let folders = fs::read_dir(&runs).into_iter().flatten().flatten();
        let folders = folders.filter(|entry| entry.path().join(JOURNAL).is_file());
        let mut known: Vec<String> =
            folders.filter_map(|it| it.file_name().into_string().ok()).collect();
        known.sort();
        let Some(last) = known.last() else {
            let message = format!("there is no run to roll back in {}", runs.display());
            return Err(Error::usage(message).hint("check UPSTATE_DATA_DIR"));
        };
        let id = id.unwrap_or(last).to_owned();
        if !known.contains(&id) {
            let message = format!("there is no run {id} in {}", runs.display());
            return Err(Error::usage(message).hint(format!("the last is {last}")));
        }
        let folder = runs.join(&id);
        let path = folder.join(JOURNAL);
        let entries = read_entries(&path).map_err(|error| error.at(path.display()))?;
        Ok(Self { id, folder, entries, secrets: Secrets::default() })
    }

    pub(super) fn backup_of(&self, entry: &JournalEntry) -> PathBuf {
        entry.backup_in(&self.folder)
    }
}

fn read_entries(path: &Path) -> Result<Vec<JournalEntry>> {
    let bytes = fs::read(path).map_err(|error| Error::of(ErrorKind::Io, error))?;
    let damaged = |line: usize| {
        Error::config(format!("line {line} is damaged"))
            .hint("restore from the backups beside it by hand")
    };
    let mut lines =
        bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&bytes).split_inclusive(|&b| b == b'\n');
    let Header { journal_version } =
        serde_json::from_slice(lines.next().unwrap_or_default()).map_err(|_| damaged(1))?;
    if !(1..=VERSION).contains(&journal_version) {
        let message = format!("it has version {journal_version}");
        return Err(Error::config(message).hint("use a newer upstate"));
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
