//! The settings of the `local` backend.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::store::attribute::{Attribute, Locator};
use crate::store::descriptor::{Descriptor, LockRule};
use crate::system::cleaned;

pub(super) const STATE_FILE: &str = "terraform.tfstate";
pub(crate) const WORKSPACES_FOLDER: &str = "terraform.tfstate.d";

const PATH: Attribute = Attribute::text("path").locates(Locator::or(STATE_FILE).normalised(clean));
const WORKSPACE_DIR: Attribute =
    Attribute::text("workspace_dir").locates(Locator::or(WORKSPACES_FOLDER).normalised(clean));

pub(crate) static DESCRIPTOR: Descriptor = Descriptor {
    name: "local",
    schemes: &[],
    attributes: &[PATH, WORKSPACE_DIR],
    lock: LockRule::Always,
    lock_outlives_process: false,
    accepts_old_bytes: true,
    empty_is_absent: false,
    retries: None,
};

fn clean(path: &str) -> String {
    cleaned(path.as_ref()).to_string_lossy().into_owned()
}

/// The default state of a block in `folder`, and the folder of its other workspaces.
pub(crate) fn workspace_paths(block: &Map<String, Value>, folder: &Path) -> (PathBuf, PathBuf) {
    let default = DESCRIPTOR.in_block(&PATH, block).unwrap_or(STATE_FILE);
    let others = DESCRIPTOR.in_block(&WORKSPACE_DIR, block).unwrap_or(WORKSPACES_FOLDER);
    (folder.join(default), folder.join(others))
}

/// The directory that a state belongs to: its own, or the one above `terraform.tfstate.d`.
pub(crate) fn directory_of_state(state: &Path) -> &Path {
    let in_directory = match state.ancestors().nth(2) {
        Some(workspaces) if workspaces.ends_with(WORKSPACES_FOLDER) => workspaces,
        _ => state,
    };
    in_directory.parent().unwrap_or(state)
}
