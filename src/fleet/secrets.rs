//! Finds again the secrets that a journal or a saved plan leaves out, where their target was described.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::file;
use super::origin::Origin;
use super::target::{Target, TargetKind};
use super::whereabouts::Whereabouts;
use crate::error::Result;
use crate::store::{Address, Settings};
use crate::system::hold;
use crate::workdir::{Directory, Inputs, Root, Storage};

/// The settings of each fleet file's targets, and of each directory. Each is read once.
#[derive(Default)]
pub(super) struct Secrets(Mutex<HashMap<PathBuf, Vec<Option<Settings>>>>);

impl Secrets {
    /// Finds a state again. `overrides` go over the settings of a remote one.
    pub(super) fn open(
        &self,
        state: &Whereabouts,
        overrides: &[(String, String)],
    ) -> Result<Address> {
        let Some(remote) = &state.remote else { return Ok(Address::of_file(&state.location)) };
        // The environment or the command line may give the secrets just as well.
        let source =
            if remote.state.lacks_secrets() { self.settings_of(&remote.origin) } else { None };
        remote.state.open(source.as_ref(), overrides)
    }

    /// The settings, secrets included, that the origin gives now, as far as they can be read.
    fn settings_of(&self, origin: &Origin) -> Option<Settings> {
        let mut known = hold(&self.0);
        match origin {
            Origin::CommandLine => None,
            Origin::FleetFile(path, index) => {
                let targets = known.entry(path.clone()).or_insert_with(|| in_fleet_file(path));
                targets.get(*index)?.clone()
            }
            Origin::Workdir(path) => {
                let targets = known.entry(path.clone()).or_insert_with(|| vec![in_directory(path)]);
                targets.first()?.clone()
            }
        }
    }
}

fn settings(target: Target) -> Option<Settings> {
    match target.kind {
        TargetKind::Remote(settings, _) => Some(settings),
        _ => None,
    }
}

fn in_fleet_file(path: &Path) -> Vec<Option<Settings>> {
    match file::read(path) {
        Ok(targets) => targets.into_iter().map(settings).collect(),
        Err(error) => {
            tracing::warn!("{:?}", error.to_string());
            Vec::new()
        }
    }
}

/// The backend that `init` recorded, which needs no variables, or else that of the block.
fn in_directory(directory: &Path) -> Option<Settings> {
    let of_block = || match Root::module(directory).storage(&Inputs::new(&[], &[]).ok()?).ok()? {
        Storage::Backend { kind, settings, .. } => Some((kind, settings)),
        _ => None,
    };
    let (kind, block) = Directory::at(directory).recorded_backend().or_else(of_block)?;
    settings(Target::of_backend(&kind, &block, directory))
}
