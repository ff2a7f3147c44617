//! `.terraform`, or the folder that `TF_DATA_DIR` names in its place.

use std::path::{Path, PathBuf};

use crate::system::path_in;

/// Where `init` keeps what it makes for a directory.
pub(crate) fn data_folder(folder: &Path) -> PathBuf {
    let name = path_in("TF_DATA_DIR");
    folder.join(name.unwrap_or_else(|| ".terraform".into()))
}
