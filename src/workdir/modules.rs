//! Where the modules are that a module calls: beside it, or where `init` or `get` put them.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::config::read_text;
use crate::config::terraform::{allows, data_folder};
use crate::error::{Error, ErrorKind, Result};
use crate::system::cleaned;

/// The folder of a module.
#[derive(Clone)]
pub(crate) struct ModuleFolder {
    /// As near to the user's own spelling as leads there.
    pub(crate) path: PathBuf,
    /// The same for every way to reach it.
    pub(crate) resolved: PathBuf,
}

impl ModuleFolder {
    pub(crate) fn at(path: &Path) -> Result<Self> {
        let resolved = fs::canonicalize(path).map_err(|error| {
            Error::of(ErrorKind::Io, error).at(cleaned(path).display()).hint("check the path")
        })?;
        Ok(Self { path: path.to_owned(), resolved })
    }

    /// The module that a local `source` names. The tools take its `..` from the resolved folder.
    pub(crate) fn beside(&self, source: &str) -> Result<Self> {
        let source = source.replace('\\', "/");
        let by_spelling = Self::at(&cleaned(&self.path.join(&source)));
        match (by_spelling, Self::at(&cleaned(&self.resolved.join(&source)))) {
            (Ok(spelt), Ok(real)) if spelt.resolved == real.resolved => Ok(spelt),
            (Err(error), Err(_)) => Err(error),
            (_, real) => real,
        }
    }
}

pub(crate) fn is_local_source(source: &str) -> bool {
    ["./", "../", ".\\", "..\\"].iter().any(|start| source.starts_with(start))
}

/// The record that the tools keep of the modules that they installed for one directory.
pub(crate) struct InstalledModules {
    directory: PathBuf,
    /// By the names of the calls that lead to each, joined by dots.
    records: HashMap<String, Record>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Manifest {
    modules: Vec<Record>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Record {
    key: String,
    source: String,
    version: Option<String>,
    dir: PathBuf,
}

pub(crate) struct InstalledModule {
    pub(crate) folder: ModuleFolder,
    /// A registry's source and version, which are the same files wherever they are installed.
    pub(crate) edition: Option<String>,
}

impl InstalledModules {
    /// A record that cannot be read lists nothing, so its modules count as not installed.
    pub(crate) fn of(directory: &Path) -> Self {
        Self::read(directory, &data_folder(directory))
    }

    /// For a folder in which upstate had the tool run, with no `TF_DATA_DIR`.
    pub(crate) fn of_fetch(directory: &Path) -> Self {
        Self::read(directory, &directory.join(".terraform"))
    }

    fn read(directory: &Path, data: &Path) -> Self {
        let text = read_text(&data.join("modules/modules.json")).ok().flatten();
        let manifest = text.and_then(|text| serde_json::from_str::<Manifest>(&text).ok());
        let records = manifest.into_iter().flat_map(|it| it.modules).map(|it| (it.key.clone(), it));
        Self { directory: directory.to_owned(), records: records.collect() }
    }

    /// `None` also if the call has changed since, so that `init` would install another.
    pub(crate) fn find(
        &self,
        key: &str,
        source: &str,
        version: Option<&str>,
    ) -> Option<InstalledModule> {
        let record = self.records.get(key).filter(|it| is_spelt_out(source, &it.source))?;
        if let Some(constraint) = version {
            allows(constraint, &record.version.as_ref()?.parse().ok()?)?.then_some(())?;
        }
        self.at(key)
    }

    pub(crate) fn at(&self, key: &str) -> Option<InstalledModule> {
        let record = self.records.get(key)?;
        let folder = ModuleFolder::at(&cleaned(&self.directory.join(&record.dir))).ok()?;
        let edition = record.version.as_ref().map(|version| format!("{} {version}", record.source));
        Some(InstalledModule { folder, edition })
    }
}

/// The tools record a source with its shorthands spelt out: a registry's host, `git::https://`.
fn is_spelt_out(written: &str, recorded: &str) -> bool {
    let parts = |source: &str| -> Vec<String> {
        let plain = percent_encoding::percent_decode_str(source).decode_utf8_lossy();
        let parts = plain.split(['/', ':', '?', '&', '@']).filter(|part| !part.is_empty());
        parts.map(|part| part.trim_end_matches(".git").to_owned()).collect()
    };
    const ADDED: [&str; 9] = [
        "registry.terraform.io",
        "registry.opentofu.org",
        "git",
        "hg",
        "gcs",
        "s3",
        "file",
        "https",
        "ssh",
    ];
    let own = |source| parts(source).into_iter().filter(|part| !ADDED.contains(&part.as_str()));
    own(written).collect::<HashSet<_>>() == own(recorded).collect()
}
