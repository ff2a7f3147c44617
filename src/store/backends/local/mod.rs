//! States in local files. A state's name is its path.

mod access;
mod checksum;
mod descriptor;
mod disk;
mod handle;
mod names;
mod read;
mod search;
mod terraform_lock;
mod write;

pub(crate) use descriptor::{DESCRIPTOR, WORKSPACES_FOLDER, directory_of_state, workspace_paths};
pub(in crate::store) use names::name_of;
pub(crate) use read::{read_head, read_limited};
pub(crate) use search::{
    FoundFile, find_in_folder, find_workspaces, live_checkpoint, other_checkpoint,
};
pub(crate) use write::{folder_of, remove_abandoned, stage, write_whole};

use crate::store::backend::Driver;

pub(super) static DRIVER: Driver =
    Driver { descriptor: &DESCRIPTOR, open: |_| Ok(Box::new(disk::Disk)), parse_url: None };
