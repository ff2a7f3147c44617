//! Reads configuration files, up to a limit on their size.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use crate::error::{Error, ErrorKind, Result};
use crate::store::local::read_head;
use crate::text;

pub(super) const MAX_BYTES: usize = 4 << 20;

/// The file's bytes, or `None` if there is no such file. An error does not name the file, since
/// an expression may have made its path from a secret.
pub(super) fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>> {
    match read_head(path, MAX_BYTES + 1) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => {
            Err(Error::of(ErrorKind::Io, error).hint("check the path and its permissions"))
        }
        Ok(bytes) if bytes.len() > MAX_BYTES => {
            Err(Error::config("it is larger than 4 MiB").hint("split it"))
        }
        Ok(bytes) => Ok(Some(bytes)),
    }
}

/// The file's text, or `None` if there is no such file. An error names the file.
pub(crate) fn read_text(path: &Path) -> Result<Option<String>> {
    let Some(bytes) = read_bytes(path).map_err(|error| error.at(path.display()))? else {
        return Ok(None);
    };
    match text::decode(&bytes) {
        Ok((text, _)) => Ok(Some(text.into_owned())),
        Err(error) => Err(Error::of(ErrorKind::Config, error).at(path.display())),
    }
}

/// The names of the files in a folder.
pub(crate) fn file_names(folder: &Path) -> Result<BTreeSet<String>> {
    let entries = fs::read_dir(folder).map_err(|error| {
        Error::of(ErrorKind::Io, error).at(folder.display()).hint("check the path")
    })?;
    // The listing gives the type, so only a link takes a call to the system.
    let is_file = |entry: &fs::DirEntry| {
        entry.file_type().is_ok_and(|it| it.is_file() || it.is_symlink() && entry.path().is_file())
    };
    let files = entries.flatten().filter(is_file);
    Ok(files.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect())
}
