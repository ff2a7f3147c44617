//! Where a state is, in a form that a file can keep: with no secret, and good from any folder.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::origin::Origin;
use crate::store::{Address, Saved};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Whereabouts {
    /// An absolute path, or a URL with no secret.
    pub(super) location: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) remote: Option<Remote>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Remote {
    pub(super) state: Saved,
    pub(super) origin: Origin,
    /// Whether its fleet file says that it has no lock.
    pub(super) skips_lock: bool,
    /// In a journal, the backup's name if it is sealed with the store's customer-supplied key.
    pub(super) sealed: Option<String>,
}

/// Equal for the names of one state, from one run to the next.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum StateKey {
    Local(PathBuf),
    Remote(String),
}

impl StateKey {
    pub(super) fn of(state: &Address) -> Self {
        match state.path() {
            Some(path) => Self::of_file(&path),
            None => Self::Remote(state.identity()),
        }
    }

    fn of_file(path: &Path) -> Self {
        Self::Local(fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()))
    }
}

impl Whereabouts {
    pub(super) fn of(state: &Address, origin: &Origin, skips_lock: bool) -> io::Result<Self> {
        if let Some(path) = state.path() {
            return Ok(Self { location: std::path::absolute(path)?, remote: None });
        }
        let remote =
            Remote { state: Saved::of(state), origin: origin.clone(), skips_lock, sealed: None };
        Ok(Self { location: state.location().into(), remote: Some(remote) })
    }

    pub(super) fn key(&self) -> StateKey {
        match &self.remote {
            Some(remote) => StateKey::Remote(remote.state.identity().to_owned()),
            None => StateKey::of_file(&self.location),
        }
    }

    pub(super) fn skips_lock(&self) -> bool {
        self.remote.as_ref().is_some_and(|remote| remote.skips_lock)
    }
}
