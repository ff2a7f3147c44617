//! Finds again the secrets that a journal or a saved plan leaves out, where their target was described.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::file::{self, Listed};
use super::origin::Origin;
use super::repository::kind_of_block;
use super::whereabouts::Whereabouts;
use crate::error::Result;
use crate::store::{Address, Settings};
use crate::system::hold;
use crate::workdir::{Block, Directory, Root, Storage};

/// The settings of each fleet file's targets, and of each directory. Each is read once.
#[derive(Default)]
pub(super) struct Secrets {
    /// By the targets' places in the file.
    fleet_files: Mutex<HashMap<PathBuf, Vec<Option<Settings>>>>,
    directories: Mutex<HashMap<Origin, Vec<Settings>>>,
}

impl Secrets {
    /// Finds a state again. `overrides` go over the settings of a remote one.
    pub(super) fn open(
        &self,
        state: &Whereabouts,
        overrides: &[(String, String)],
    ) -> Result<Address> {
        let Some(remote) = &state.remote else { return Ok(Address::of_file(&state.location)) };
        // The environment or the command line may give the secrets just as well.
        let sources = if remote.state.lacks_secrets() {
            self.settings_of(&remote.origin)
        } else {
            Vec::new()
        };
        remote.state.open(&sources, overrides)
    }

    /// The settings, secrets included, that the origin gives now, as far as they can be read.
    fn settings_of(&self, origin: &Origin) -> Vec<Settings> {
        match origin {
            Origin::CommandLine => Vec::new(),
            Origin::FleetFile(path, index) => {
                let mut known = hold(&self.fleet_files);
                let targets = known.entry(path.clone()).or_insert_with(|| in_fleet_file(path));
                targets.get(*index).into_iter().flatten().cloned().collect()
            }
            Origin::Workdir(directory) | Origin::Environment(directory, _) => {
                let mut known = hold(&self.directories);
                known
                    .entry(origin.clone())
                    .or_insert_with(|| in_directory(directory, origin))
                    .clone()
            }
        }
    }
}

fn in_fleet_file(path: &Path) -> Vec<Option<Settings>> {
    let settings = |listed| match listed {
        Listed::Target(mut target) => target.kind.settings().cloned(),
        Listed::Repository(_) => None,
    };
    match file::read(path) {
        Ok(targets) => targets.into_iter().map(settings).collect(),
        Err(error) => {
            tracing::warn!("{error}");
            Vec::new()
        }
    }
}

/// The backend that the block gives with the origin's files, and the one that `init` recorded,
/// which needs no variables.
fn in_directory(directory: &Path, origin: &Origin) -> Vec<Settings> {
    let of_block = match origin.inputs().and_then(|it| Root::module(directory).storage(&it)) {
        Ok(Storage::Backend(block)) => Some(block),
        _ => None,
    };
    let of_record = Directory::at(directory).recorded_backend().map(|(kind, settings)| Block {
        kind,
        settings,
        folder: directory.to_owned(),
        ..Block::default()
    });
    let settings = |block: Block| kind_of_block(&block).ok()?.settings().cloned();
    of_block.into_iter().chain(of_record).filter_map(settings).collect()
}
