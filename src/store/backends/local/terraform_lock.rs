//! Terraform's lock on a local state: `fcntl` on the file, and an info file beside it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{FlockOperation, fcntl_lock};

use crate::error::Result;
use crate::store::errors;
use crate::store::lock_info::{self, Holder};

/// The file that names the lock's holder. It is removed when this is dropped.
pub(super) struct InfoFile(PathBuf);

impl Drop for InfoFile {
    fn drop(&mut self) {
        if let Err(error) = fs::remove_file(&self.0) {
            tracing::warn!("cannot remove {}: {error}", self.0.display());
        }
    }
}

/// `File::lock` would call `flock`, which does not keep Terraform out.
pub(super) fn try_lock(file: &File) -> io::Result<()> {
    Ok(fcntl_lock(file, FlockOperation::NonBlockingLockExclusive)?)
}

pub(super) fn lock(file: &File, state: &Path) -> Result<()> {
    use io::ErrorKind::{PermissionDenied, WouldBlock};
    try_lock(file).map_err(|error| match error.kind() {
        WouldBlock | PermissionDenied => {
            let holder = Holder::of(&fs::read(info_path(state)).unwrap_or_default()).name();
            errors::locked(&holder, None)
        }
        _ => errors::io("lock it")(error),
    })
}

/// Writes the info file. Without one, Terraform ignores its `-lock-timeout` and fails at once.
pub(super) fn announce(state: &Path, id: &str) -> Result<InfoFile> {
    let info = lock_info::terraform(id, &state.to_string_lossy());
    let failed = errors::io("write its lock info");
    let path = info_path(state);
    // One that is there was left by a crash, since the lock itself was free.
    fs::remove_file(&path).ok();
    let mut file =
        File::options().write(true).create_new(true).mode(0o600).open(&path).map_err(&failed)?;
    let info_file = InfoFile(path);
    file.write_all(info.as_bytes()).map_err(failed)?;
    Ok(info_file)
}

/// Whether the info file is upstate's. It is empty if upstate was killed as it made the file.
pub(super) fn names_upstate(state: &Path) -> bool {
    fs::read(info_path(state)).is_ok_and(|info| info.is_empty() || Holder::of(&info).is_upstate())
}

fn info_path(state: &Path) -> PathBuf {
    let name = state.file_name().unwrap_or_default();
    let mut info = OsString::from(if name.as_encoded_bytes().starts_with(b".") { "" } else { "." });
    info.extend([name, ".lock.info".as_ref()]);
    state.with_file_name(info)
}
