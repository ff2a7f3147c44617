//! The fleet file: a list of targets, each with its own account, locks and provider releases.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use toml::Spanned;

use super::origin::Origin;
use super::repository::Repository;
use super::target::{Target, TargetKind, TargetOptions};
use crate::engine::target::Release;
use crate::error::{Error, ErrorKind, Result};
use crate::rollout::file::is_provider_name;
use crate::rollout::terraform_name;
use crate::store::Settings;
use crate::store::local::{self, read_head};
use crate::system::variable;
use crate::text;
use crate::workdir::InputFiles;

const MAX_BYTES: usize = 16 << 20;

type Releases = BTreeMap<String, Spanned<String>>;

/// The states that upstate works on.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct FleetFile {
    /// The version of this format.
    #[serde(rename = "version")]
    #[schemars(range(min = 1, max = 1))]
    _version: u32,
    /// The provider releases for every target that names none of its own, such as aws = "6.46.0".
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    providers: Releases,
    /// The targets.
    #[serde(default)]
    #[schemars(with = "Vec<TargetTable>")]
    target: Vec<Spanned<TargetTable>>,
}

/// One target. It has a location, a backend or a repository.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Target")]
struct TargetTable {
    /// A URL, or a path from the fleet file's folder: one state, or a place to search.
    location: Option<PathBuf>,
    /// A backend, for all its workspaces: local, s3, azurerm, gcs, pg, http, cloud or remote.
    backend: Option<String>,
    /// A folder, from the fleet file's, whose backends are followed as with --workdirs.
    repository: Option<PathBuf>,
    /// For a repository, the values of -backend-config. A * in a file's name stands for each environment.
    #[serde(default)]
    backend_config: Vec<String>,
    /// For a repository, the values of -var-file, likewise.
    #[serde(default)]
    var_file: Vec<PathBuf>,
    /// The store's settings, under the names of the backend block.
    #[serde(default)]
    settings: Map<String, Value>,
    /// For each of these settings, the environment variable that holds it.
    #[serde(default)]
    from_env: BTreeMap<String, String>,
    /// Provider releases. They outrank the lock file, and --provider outranks them.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    providers: Releases,
    /// The directory whose .terraform.lock.hcl applies, from the fleet file's folder.
    workdir: Option<PathBuf>,
    /// False to write with no lock.
    lock: Option<bool>,
}

#[derive(Deserialize)]
struct Header {
    version: Spanned<u32>,
}

/// What a target of the file stands for.
pub(crate) enum Listed {
    Target(Target),
    Repository(Box<Repository>),
}

impl Listed {
    /// The providers that it is given releases of.
    pub(crate) fn providers(&self) -> impl Iterator<Item = &str> {
        let options = match self {
            Self::Target(target) => &*target.options,
            Self::Repository(repository) => &repository.options,
        };
        options.releases.keys().map(String::as_str)
    }
}

pub(crate) fn read(path: &Path) -> Result<Vec<Listed>> {
    read_unnamed(path).map_err(|error| error.at(path.display()))
}

fn read_unnamed(path: &Path) -> Result<Vec<Listed>> {
    let bytes = read_head(path, MAX_BYTES + 1)
        .map_err(|error| Error::of(ErrorKind::Io, error).hint("check the path"))?;
    if bytes.len() > MAX_BYTES {
        return Err(Error::config("it is larger than 16 MiB").hint("split it"));
    }
    let (text, _) = text::decode(&bytes).map_err(|error| Error::of(ErrorKind::Config, error))?;
    Reader { path, text: &text }.targets()
}

/// A fleet file's text, for errors that name their line.
struct Reader<'a> {
    path: &'a Path,
    text: &'a str,
}

impl Reader<'_> {
    fn locate(&self, span: Range<usize>, error: Error) -> Error {
        error.at(format!("line {}", text::line_at(self.text.as_bytes(), span.start)))
    }

    fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(self.text).map_err(|error| {
            let span = error.span().unwrap_or_default();
            let slip = text::slip_at(self.text, span.start);
            let message = slip.map_or_else(|| unquoted(error.message()), str::to_owned);
            self.locate(span, Error::config(message))
        })
    }

    fn targets(&self) -> Result<Vec<Listed>> {
        // A later format's keys are no misspellings, so the version is judged first.
        let Header { version } = self.parse()?;
        if *version.get_ref() != 1 {
            let error = Error::config(format!("this upstate reads version 1, not {version}"));
            return Err(self.locate(version.span(), error.hint("use a newer upstate")));
        }
        let file: FleetFile = self.parse()?;
        if file.target.is_empty() {
            let error = Error::config("it lists no target").hint("add a [[target]]");
            return Err(self.locate(0..0, error));
        }
        let shared = self.releases(&file.providers)?;
        let tables = file.target.iter().enumerate();
        tables.map(|(index, table)| self.target(index, table, shared.clone())).collect()
    }

    /// The target's own releases go over `releases`.
    fn target(
        &self,
        index: usize,
        table: &Spanned<TargetTable>,
        mut releases: BTreeMap<String, Release>,
    ) -> Result<Listed> {
        let (span, table) = (table.span(), table.get_ref());
        let folder = self.path.parent().unwrap_or(self.path);
        let workdir = table.workdir.as_ref().map(|workdir| folder.join(workdir));
        if workdir.as_ref().is_some_and(|workdir| !workdir.is_dir()) {
            let error = Error::config("this target's workdir is no folder").hint("check the path");
            return Err(self.locate(span, error));
        }
        releases.extend(self.releases(&table.providers)?);
        let name = format!("{}, target {}", self.path.display(), index + 1);
        let options = TargetOptions {
            origin: Origin::FleetFile(std::path::absolute(self.path).unwrap_or_default(), index),
            workdir,
            releases,
            skips_lock: table.lock == Some(false),
            ..TargetOptions::default()
        };
        table.listed(folder, name, options).map_err(|error| self.locate(span, error))
    }

    fn releases(&self, listed: &Releases) -> Result<BTreeMap<String, Release>> {
        let mut releases = BTreeMap::new();
        for (name, text) in listed {
            let name = name.to_ascii_lowercase();
            let release = match text.get_ref().trim().parse() {
                Ok(release) if is_provider_name(&name) => release,
                _ => {
                    let usage = "write a provider's name and its release, \
                                 such as aws = \"6.46.0\" or \"latest\"";
                    return Err(self.locate(text.span(), Error::config(usage)));
                }
            };
            if releases.insert(terraform_name(&name), release).is_some() {
                let error = Error::config(format!("{name} is given two releases")).hint("keep one");
                return Err(self.locate(text.span(), error));
            }
        }
        Ok(releases)
    }
}

/// A message without the value that it quotes, which may be a secret.
fn unquoted(message: &str) -> String {
    match (message.split_once(" \""), message.rsplit_once('"')) {
        (Some((before, _)), Some((_, after))) => format!("{before}{after}"),
        _ => message.to_owned(),
    }
}

impl TargetTable {
    /// `name` is how reports would name it if it leads nowhere.
    fn listed(&self, folder: &Path, name: String, options: TargetOptions) -> Result<Listed> {
        let files = InputFiles {
            backend_config: self.backend_config.clone(),
            var_file: self.var_file.clone(),
        };
        let Some(repository) = &self.repository else {
            if files != InputFiles::default() {
                return Err(Error::config("backend_config and var_file are for a repository")
                    .hint("give any other target its settings"));
            }
            let kind = self.kind(folder, name.clone())?;
            return Ok(Listed::Target(Target {
                kind,
                options: Arc::new(options),
                name: Some(name),
            }));
        };
        let has_place = self.location.is_some() || self.backend.is_some() || self.workdir.is_some();
        if has_place || !self.settings.is_empty() || !self.from_env.is_empty() {
            return Err(Error::config(
                "a repository takes no location, backend, workdir or settings",
            )
            .hint("give it backend_config"));
        }
        let folder = folder.join(repository);
        if !folder.is_dir() {
            return Err(
                Error::config("this target's repository is no folder").hint("check the path")
            );
        }
        let options = TargetOptions { origin: Origin::CommandLine, ..options };
        Ok(Listed::Repository(Box::new(Repository {
            folder,
            inputs: files.to_inputs()?,
            name,
            options,
        })))
    }

    fn kind(&self, folder: &Path, name: String) -> Result<TargetKind> {
        let mut kind = match (&self.location, &self.backend) {
            (Some(location), None) => TargetKind::parse(location, folder),
            (None, Some(backend)) => {
                let unset = |descriptor, _: &_| Ok(Settings::new(descriptor));
                TargetKind::of_backend(backend, &self.settings, folder, unset)?
            }
            _ => {
                return Err(Error::config(
                    "a target needs either a location or a backend, or a repository",
                ));
            }
        };
        let settings = match &mut kind {
            TargetKind::Remote(settings, _) => settings,
            TargetKind::Unusable { error, .. } => return Err(error.clone()),
            TargetKind::Stdin => {
                return Err(Error::config("a fleet file cannot name standard input"));
            }
            TargetKind::Path(_) | TargetKind::LocalWorkspaces { .. } | TargetKind::Nothing => {
                self.check_local_settings()?;
                return Ok(kind);
            }
        };
        for (setting, value) in &self.settings {
            settings.set(setting, value.clone())?;
        }
        for (setting, holder) in &self.from_env {
            // One target's missing secret must not stop the others.
            let Some(value) = variable(holder) else {
                return Ok(TargetKind::Unusable { name, error: unset_variable(holder, setting) });
            };
            settings.set(setting, value.into())?;
        }
        Ok(kind)
    }

    fn check_local_settings(&self) -> Result<()> {
        let is_allowed = |name: &String| self.backend.is_some() && local::DESCRIPTOR.knows(name);
        if !self.from_env.is_empty() || !self.settings.keys().all(is_allowed) {
            return Err(Error::config(
                "a path takes no settings, and the local backend only path and workspace_dir",
            ));
        }
        Ok(())
    }
}

fn unset_variable(variable: &str, setting: &str) -> Error {
    // The secret itself may have been pasted in its place.
    let is_name = variable.bytes().all(|it| matches!(it, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
    let variable = if is_name { variable } else { "that from_env names" };
    Error::config(format!("the variable {variable} is not set"))
        .hint(format!("set it to the {setting}"))
}
