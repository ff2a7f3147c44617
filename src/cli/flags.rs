//! Finds the flag file, reads it and writes it back.

use std::fs;
use std::io;
use std::path::PathBuf;

use super::shared::Shared;
use super::spelling;
use crate::error::{Error, ErrorKind, Result};
use crate::rollout::file::MAX_BYTES;
use crate::rollout::{DEFAULT_FILE, FlagError, Rollout};
use crate::store::local::{read_head, write_whole};
use crate::system::{path_in, variable};

pub(super) struct FlagSource {
    /// Where it is, or where an edit would create it.
    pub(super) path: PathBuf,
    pub(super) exists: bool,
    bytes: Vec<u8>,
}

impl FlagSource {
    /// A file that was asked for must exist, unless it is about to be edited.
    pub(super) fn find(shared: &Shared, may_create: bool) -> Result<Self> {
        check_spelling(shared);
        let asked = shared.flags.clone().or_else(|| path_in("UPSTATE_FLAGS"));
        let may_lack = may_create || asked.is_none();
        let path = asked.unwrap_or_else(|| "feature-flags.toml".into());
        match read_head(&path, MAX_BYTES + 1) {
            Ok(bytes) => Ok(Self { path, exists: true, bytes }),
            Err(error) if may_lack && error.kind() == io::ErrorKind::NotFound => {
                Ok(Self { path, exists: false, bytes: DEFAULT_FILE.into() })
            }
            Err(error) => {
                let error = Error::of(ErrorKind::Io, error).at(path.display());
                Err(error.hint("check --flags and UPSTATE_FLAGS"))
            }
        }
    }

    /// The file, with the environment and the command line on top.
    pub(super) fn rollout(&self, shared: &Shared) -> Result<Rollout> {
        let rollout = Rollout::parse(&self.bytes).map_err(|error| self.invalid(error))?;
        let rollout = rollout.with_environment(|name| std::env::var(name).ok());
        let rollout = shared.enable.iter().fold(rollout, |rollout, name| rollout.enable(name));
        Ok(shared.disable.iter().fold(rollout, |rollout, name| rollout.disable(name)))
    }

    /// Saves an edit, as UTF-8. Call [`Self::rollout`] first: it reports a file that is not valid.
    pub(super) fn edit(
        &mut self,
        edit: impl FnOnce(&str) -> Result<String, FlagError>,
    ) -> Result<()> {
        let (text, _) = crate::text::decode(&self.bytes).map_err(|error| self.invalid(error))?;
        let edited = edit(&text).map_err(|error| self.invalid(error))?;
        let written = if self.exists {
            fs::canonicalize(&self.path)
                .and_then(|real| write_whole(&real, edited.as_bytes(), Some(&real)))
        } else {
            fs::write(&self.path, &edited)
        };
        written.map_err(|error| {
            Error::new(ErrorKind::Io, format!("cannot write {}", self.path.display()))
                .caused_by(error)
        })?;
        (self.bytes, self.exists) = (edited.into_bytes(), true);
        Ok(())
    }

    fn invalid(&self, error: impl std::error::Error + Send + Sync + 'static) -> Error {
        Error::of(ErrorKind::Config, error).at(self.path.display())
    }
}

fn check_spelling(shared: &Shared) {
    for (place, names) in [("--enable", &shared.enable), ("--disable", &shared.disable)] {
        names.iter().for_each(|name| spelling::check(name, place));
    }
    for place in ["UPSTATE_ENABLE", "UPSTATE_DISABLE"] {
        let names = variable(place).unwrap_or_default();
        names.split(',').for_each(|name| spelling::check(name.trim(), place));
    }
}
