//! Where states live: list, read, lock, write. Local files are the only store.

mod local;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub(crate) use local::{Local, read_head, read_limited, write_whole};

#[derive(Debug, thiserror::Error)]
pub(crate) enum StoreError {
    #[error("cannot {action}: {cause}; {}", remedy(.cause))]
    Io { action: &'static str, cause: io::Error },
    #[error("it is locked by {holder}; wait for that to finish, or pass -lock-timeout=1m")]
    Locked { holder: String },
    #[error(transparent)]
    Unusable(#[from] crate::state::StateError),
}

impl StoreError {
    /// For `map_err`: `action` completes "cannot ...".
    pub(crate) fn io(action: &'static str) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { action, cause }
    }
}

fn remedy(cause: &io::Error) -> &'static str {
    match cause.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => "check the path",
        io::ErrorKind::PermissionDenied => "check the permissions of the file and its folder",
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => "free some space",
        _ => "correct that and run again",
    }
}

/// How to take the lock that the state's own tool takes.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Locking {
    Skip,
    Wait(Duration),
}

/// Something in a folder that is or may be a state.
pub(crate) struct Listed {
    pub(crate) path: PathBuf,
    /// Only its first lines suggest that it is one.
    pub(crate) is_guess: bool,
    /// Why it could not be looked into.
    pub(crate) error: Option<StoreError>,
}

pub(crate) trait Store: Sync {
    /// The states under `folder`, in a stable order, outside the folders in `skip`.
    fn list(&self, folder: &Path, skip: &[PathBuf]) -> Vec<Listed>;

    /// Reads without a lock. Never call this on a state whose lock this process holds.
    fn read(&self, state: &Path) -> Result<Vec<u8>, StoreError>;

    fn lock(&self, state: &Path, locking: Locking) -> Result<Box<dyn Locked>, StoreError>;
}

/// A state that is locked until this is dropped.
pub(crate) trait Locked {
    fn read(&mut self) -> Result<Vec<u8>, StoreError>;

    /// Replaces the state and lets go of it.
    fn write(self: Box<Self>, bytes: &[u8]) -> Result<(), StoreError>;
}
