//! The errors that every backend words alike. None holds a secret or a server's own prose.

use std::io;

use crate::error::{Error, ErrorKind};

/// For `map_err`: `action` completes "cannot ...".
pub(crate) fn io(action: &'static str) -> impl Fn(io::Error) -> Error {
    move |cause| {
        let remedy = match cause.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => "check the path",
            io::ErrorKind::PermissionDenied => "check the permissions of the file and its folder",
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => "free some space",
            _ => "correct that and run again",
        };
        Error::new(ErrorKind::Io, format!("cannot {action}")).caused_by(cause).hint(remedy)
    }
}

/// A request failed, and would fail again.
pub(super) fn failed(action: &str, cause: &str) -> Error {
    Error::new(ErrorKind::Store, format!("cannot {action}: {cause}"))
}

/// A request failed, and is worth another try.
pub(super) fn transient(action: &str, cause: &str) -> Error {
    failed(action, cause).with_kind(ErrorKind::Transient)
}

/// `by_hand` says how to clear the lock, if it is of a kind that outlives its holder.
pub(super) fn locked(holder: &str, by_hand: Option<String>) -> Error {
    let error = Error::new(ErrorKind::Locked, format!("it is locked by {holder}"))
        .hint("wait for that to finish, or pass -lock-timeout=1m");
    match by_hand {
        Some(by_hand) => error.hint(format!("if that run is dead, {by_hand}")),
        None => error,
    }
}

/// For a lock that was held when asked for, and gone when looked at.
pub(super) fn just_released() -> Error {
    transient("lock it", "others are taking turns with its lock").hint("run again later")
}

pub(super) fn absent() -> Error {
    Error::new(ErrorKind::Absent, "there is no state there").hint("check its name")
}

pub(super) fn changed() -> Error {
    let message = "something wrote it while upstate worked on it, and that was kept";
    Error::new(ErrorKind::Changed, message).hint("run again")
}
