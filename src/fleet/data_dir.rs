//! The folder in which upstate keeps its runs and its lock records.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::error::{Error, ErrorKind, Result};
use crate::system::path_in;

/// `None` if there is no such folder, which is an error only for what needs it.
#[derive(Clone)]
pub(crate) struct DataDir(pub(super) Option<PathBuf>);

impl DataDir {
    pub(crate) fn from_environment() -> Self {
        let state_home = || {
            path_in("XDG_STATE_HOME").or_else(|| Some(std::env::home_dir()?.join(".local/state")))
        };
        Self(path_in("UPSTATE_DATA_DIR").or_else(|| Some(state_home()?.join("upstate"))))
    }

    /// Where backups and journals go.
    pub(crate) fn runs(&self) -> Result<PathBuf> {
        self.folder("runs")
    }

    pub(super) fn locks(&self) -> Result<PathBuf> {
        self.folder("locks")
    }

    fn folder(&self, name: &str) -> Result<PathBuf> {
        match &self.0 {
            Some(data) => Ok(data.join(name)),
            None => {
                Err(Error::usage("there is no home folder for backups")
                    .hint("set UPSTATE_DATA_DIR"))
            }
        }
    }
}

pub(super) fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// The error for what had to be in `folder` before a write. `action` completes "cannot ...".
pub(super) fn unwritable(action: &str, folder: &Path, cause: io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot {action} in {}", folder.display()))
        .caused_by(cause)
        .hint("nothing was written")
        .hint("correct that, or set UPSTATE_DATA_DIR")
}
