//! Finds the flag file, reads it and writes it back.

use std::fs;
use std::io;
use std::path::PathBuf;

use super::shared::Shared;
use super::spelling;
use super::terminal::complain;
use crate::error::{Error, ErrorKind, Result};
use crate::rollout::file::{MAX_BYTES, is_ours};
use crate::rollout::{DEFAULT_FILE, FlagError, Rollout};
use crate::store::local::{read_head, write_whole};
use crate::system::{path_in, variable};

pub(super) struct FlagSource {
    /// Where it is, or where an edit would create it.
    pub(super) path: PathBuf,
    pub(super) exists: bool,
    /// Another program's file has the usual name, and so is in the way of an edit.
    is_taken: bool,
    bytes: Vec<u8>,
}

impl FlagSource {
    /// A file that was asked for must exist, unless it is about to be edited. Any other is taken
    /// only if it is upstate's.
    pub(super) fn find(shared: &Shared, may_create: bool) -> Result<Self> {
        check_spelling(shared);
        let asked = shared.flags.clone().or_else(|| path_in("UPSTATE_FLAGS"));
        let may_lack = may_create || asked.is_none();
        let is_named = asked.is_some();
        let path = asked.unwrap_or_else(|| "feature-flags.toml".into());
        let built_in =
            |path, is_taken| Self { path, exists: false, is_taken, bytes: DEFAULT_FILE.into() };
        if !is_named && path.exists() && !path.is_file() {
            return Ok(built_in(path, true));
        }
        match read_head(&path, MAX_BYTES + 1) {
            Ok(bytes) if !is_named && !is_ours(&bytes) => {
                if let Err(error) = crate::text::decode(&bytes) {
                    complain("warning", &format!("{} is passed over: {error}", path.display()));
                }
                Ok(built_in(path, true))
            }
            Ok(bytes) => Ok(Self { path, exists: true, is_taken: false, bytes }),
            Err(error) if may_lack && error.kind() == io::ErrorKind::NotFound => {
                Ok(built_in(path, false))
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
        if self.is_taken {
            let error = Error::usage("it is not upstate's, so it is left alone");
            return Err(error.at(self.path.display()).hint("name another file with --flags"));
        }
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
