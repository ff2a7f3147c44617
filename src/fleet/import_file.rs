//! The file that `--forget` writes before it writes a state: its name, its making and its removal.
//!
//! Terraform applies a directory's `import` blocks to every state of it, and their ids are those of
//! one. So unless a directory is known to have only that state, the file's name hides it.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::backup::digest;
use super::import_blocks::{has_block, quoted, render};
use super::job::Job;
use crate::error::{Error, ErrorKind, Result};
use crate::plan::{Forgotten, Note, NoteKind};
use crate::store::local::{folder_of, stage};
use crate::system::cleaned;

const STEM: &str = "upstate-imports";
const HIDING: &str = ".txt";
/// How much of the end of a state's location goes into a name.
const MAX_LABEL: usize = 48;

pub(super) struct ImportFile {
    /// Nothing is there yet, or else the same text.
    path: PathBuf,
    text: String,
    is_hidden: bool,
    blocks: usize,
    instances: usize,
}

/// A file that a run wrote, as its journal has it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct WrittenFile {
    /// An absolute path.
    path: PathBuf,
    sha256: String,
}

/// Writes the file, if there is one, and then has `write_state` do its work. If that surely wrote
/// nothing, the file goes again.
pub(super) fn after_imports<T>(
    file: Option<ImportFile>,
    write_state: impl FnOnce(Option<WrittenFile>) -> Result<T>,
) -> Result<T> {
    let Some(file) = file else { return write_state(None) };
    let failed = |cause| {
        Error::new(ErrorKind::Io, format!("cannot write {}", file.path.display()))
            .caused_by(cause)
            .hint("the state was left alone")
            .hint("correct that and run again")
    };
    let path = std::path::absolute(&file.path).map_err(failed)?;
    let is_new = !holds(&path, &file.text);
    if is_new {
        file.create().map_err(failed)?;
    }
    let written = WrittenFile { path, sha256: digest(file.text.as_bytes()) };
    write_state(Some(written.clone())).inspect_err(|error| {
        if is_new && !matches!(error.kind(), ErrorKind::Unconfirmed | ErrorKind::LockLeft) {
            written.remove();
        }
    })
}

impl ImportFile {
    /// `None` if nothing is forgotten. With `out`, it goes beside the state's copy there.
    pub(super) fn of(job: &Job, forgotten: &[Forgotten], out: Option<&Path>) -> Option<Self> {
        if forgotten.is_empty() {
            return None;
        }
        let directory = job.directory();
        let is_hidden = job.may_share_directory || directory.is_none();
        let folder = match (out, &directory) {
            (Some(out), _) => folder_of(&out.join(&job.relative)).to_owned(),
            (None, Some(directory)) => directory.path().to_owned(),
            (None, None) => PathBuf::new(),
        };
        let mut text = "# `upstate apply --forget` took these out of the state.\n".to_owned();
        text += "# Give each import a resource block. Once they are applied, delete this file.\n";
        let (mut stem, mut ending) = (STEM.to_owned(), "");
        if is_hidden {
            text += &format!("# They are only for {}.\n", quoted(&job.location));
            (stem, ending) = (format!("{STEM}-{}", label(&job.location)), HIDING);
        }
        text += &render(forgotten);
        let numbers = std::iter::once(String::new()).chain((2..).map(|it: u64| format!("-{it}")));
        let mut paths = numbers.map(|number| folder.join(format!("{stem}{number}.tf{ending}")));
        let path = paths.find(|path| path.symlink_metadata().is_err() || holds(path, &text))?;
        let blocks = forgotten.iter().filter(|it| has_block(it)).count();
        Some(Self { path, text, is_hidden, blocks, instances: forgotten.len() })
    }

    pub(super) fn note(&self) -> Note {
        let Self { blocks, instances, .. } = self;
        let here = std::env::current_dir().unwrap_or_default();
        let path = cleaned(self.path.strip_prefix(here).unwrap_or(&self.path));
        let message = format!(
            "what is forgotten goes into {}, with an `import` block for {blocks} of {instances}",
            path.display()
        );
        let mut note = Note::new(NoteKind::Warning, message);
        if self.is_hidden && *blocks > 0 {
            note.add_remedy(&format!(
                "its ids are for this state alone, so put it in the root module without the \
                 {HIDING} only while you plan and apply this one"
            ));
        }
        note
    }

    fn create(&self) -> io::Result<()> {
        let folder = folder_of(&self.path);
        fs::create_dir_all(folder)?;
        let staged = stage(&self.path, self.text.as_bytes())?;
        // It is configuration, which whoever may read the folder has to read.
        let access = fs::metadata(folder)?.permissions().mode() & 0o664;
        staged.as_file().set_permissions(Permissions::from_mode(access))?;
        staged.persist_noclobber(&self.path)?;
        File::open(folder)?.sync_all()
    }
}

impl WrittenFile {
    /// Deletes it, unless it has been edited. If it stays, this says so.
    pub(super) fn remove(&self) -> Option<String> {
        let removed = fs::read(&self.path).and_then(|now| {
            if digest(&now) != self.sha256 {
                return Err(io::Error::other("it has been edited"));
            }
            fs::remove_file(&self.path)
        });
        let error = removed.err().filter(|error| error.kind() != io::ErrorKind::NotFound)?;
        Some(format!("{} stays ({error}); remove its `import` blocks", self.path.display()))
    }
}

fn holds(path: &Path, text: &str) -> bool {
    let may_hold = |file: fs::Metadata| file.is_file() && file.len() == text.len() as u64;
    fs::metadata(path).is_ok_and(may_hold) && fs::read(path).is_ok_and(|it| it == text.as_bytes())
}

/// Part of a file's name that tells people which state it is for, and differs for every state.
fn label(location: &str) -> String {
    let words = location.split(|letter: char| !letter.is_ascii_alphanumeric());
    let telling = words.filter(|word| !["", "terraform", "tfstate", "d"].contains(word));
    let mut label: String = telling.flat_map(|word| [word, "-"]).collect();
    label.drain(..label.len().saturating_sub(MAX_LABEL));
    label + &digest(location.as_bytes())[..8]
}
