//! `--fetch`: has the user's own `tofu` or `terraform` download a provider or a module.
//!
//! The tool works in a folder of upstate's, on a configuration that names only that one thing. So its
//! mirrors, credentials and signature checks apply, and no repository is touched.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;

use semver::Version;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::cache::Cache;
use super::package::Package;
use super::user_tool::{NAMES, on_the_path, reason_in};
use crate::error::{Error, ErrorKind, Result};
use crate::state::terraform::address::{Source, TERRAFORM_HOST};
use crate::system::hold;

/// They are about the user's own working directory.
const UNSET: [&str; 6] = [
    "TF_CLI_ARGS",
    "TF_CLI_ARGS_get",
    "TF_CLI_ARGS_init",
    "TF_DATA_DIR",
    "TF_ENCRYPTION",
    "TF_WORKSPACE",
];

pub(crate) struct Fetcher {
    /// OpenTofu first. There is at least one.
    tools: Vec<PathBuf>,
    cache: Cache,
    /// The tools' plugin cache is not safe for two at once.
    turn: Mutex<()>,
}

impl Fetcher {
    /// The name that a fetched module has in the record that the tool leaves beside it.
    pub(crate) const MODULE_KEY: &str = "fetched";

    pub(crate) fn on_the_path() -> Result<Self> {
        let tools: Vec<PathBuf> = NAMES.into_iter().filter_map(on_the_path).collect();
        if tools.is_empty() {
            return Err(Error::usage(
                "--fetch needs `tofu` or `terraform`, and neither is on the PATH",
            )
            .hint("install one, or name a folder of providers with --plugin-dir"));
        }
        Ok(Self { tools, cache: Cache::default(), turn: Mutex::default() })
    }

    /// Adds a release's package to those in `packages`, whole or not at all, and gives its hash.
    /// If there are `hashes`, the tool refuses a package that has none of them.
    pub(super) fn provider(
        &self,
        source: &Source,
        release: &Version,
        hashes: &[&str],
        packages: &Path,
        hash_of: impl Fn(&Package) -> Result<String>,
    ) -> Result<String> {
        let parent = packages.parent().unwrap_or(packages);
        let requirement = json!({"source": source.to_string(), "version": release.to_string()});
        let configuration = json!({"terraform": {"required_providers": {"fetched": requirement}}});
        let folder = new_folder(parent, &configuration)?;
        if !hashes.is_empty() {
            let hashes = json!(hashes);
            let lock = format!(
                "provider \"{source}\" {{\nversion = \"{release}\"\nhashes = {hashes}\n}}\n"
            );
            fs::write(folder.path().join(".terraform.lock.hcl"), lock)
                .map_err(|error| unwritable(parent, error))?;
        }
        // Each registry serves its own builds.
        let is_terraforms = source.host.as_deref() == Some(TERRAFORM_HOST);
        let tool = &self.tools[if is_terraforms { self.tools.len() - 1 } else { 0 }];
        let what = format!("{source} {release}");
        self.run(tool, folder.path(), &["init", "-backend=false", "-input=false"], &what)?;

        let installed = folder.path().join(".terraform/providers");
        let Some(package) = Package::all_in(&installed).pop() else {
            let error =
                Error::new(ErrorKind::Fetch, format!("fetching {what} installed no provider"));
            return Err(error.hint("pass --plugin-dir"));
        };
        let hash = hash_of(&package)?;
        let kept = packages.join(hex::encode(&hash));
        // An earlier copy may be only a link into a plugin cache that is gone.
        if Package::all_in(&kept).is_empty() {
            fs::remove_dir_all(&kept).ok();
            let moved = Cache::create(packages).and_then(|()| fs::rename(&installed, &kept));
            moved.map_err(|error| unwritable(packages, error))?;
        }
        Ok(hash)
    }

    /// Downloads a module anew, since a branch or a range of versions may have moved on. Gives the
    /// folder in which the tool ran.
    pub(crate) fn module(&self, source: &str, version: Option<&str>) -> Result<PathBuf> {
        let kept = self.cache.path(&format!("module {source} {version:?}"));
        let kept = kept.map_err(|error| Error::of(ErrorKind::Io, error))?;
        // A string of a configuration in JSON is a template.
        let literal = |text: &str| text.replace("${", "$${").replace("%{", "%%{");
        let mut call = json!({"source": literal(source)});
        if let Some(version) = version {
            call["version"] = literal(version).into();
        }
        let parent = kept.parent().unwrap_or(&kept);
        let folder = new_folder(parent, &json!({"module": {Self::MODULE_KEY: call}}))?;
        self.run(&self.tools[0], folder.path(), &["get"], "it")?;
        // The source may hold a password.
        fs::remove_file(folder.path().join("main.tf.json")).ok();
        fs::remove_dir_all(&kept).ok();
        fs::rename(folder.path(), &kept).map_err(|error| unwritable(parent, error))?;
        Ok(kept)
    }

    fn run(&self, tool: &Path, folder: &Path, arguments: &[&str], what: &str) -> Result<()> {
        let _turn = hold(&self.turn);
        let name = tool.file_name().unwrap_or_default().display();
        let failed = || format!("{name} could not fetch {what}");
        // Paths in the tool's own settings may be relative to the user's folder.
        let chdir = OsString::from_iter(["-chdir=".as_ref(), folder.as_os_str()]);
        let mut command = Command::new(tool);
        command.arg(chdir).args(arguments).arg("-no-color").stdin(Stdio::null());
        command.env("CHECKPOINT_DISABLE", "1").env("GIT_TERMINAL_PROMPT", "0");
        for variable in UNSET {
            command.env_remove(variable);
        }
        tracing::info!(tool = %name, what, "fetching");
        let output =
            command.output().map_err(|it| Error::new(ErrorKind::Io, failed()).caused_by(it))?;
        if output.status.success() {
            return Ok(());
        }
        let reason = reason_in(&String::from_utf8_lossy(&output.stderr));
        Err(Error::new(ErrorKind::Fetch, format!("{}: {reason}", failed()))
            .hint(format!("see that `{name} init` can install it")))
    }
}

fn new_folder(parent: &Path, configuration: &Value) -> Result<TempDir> {
    let make = || {
        Cache::create(parent)?;
        let folder = tempfile::Builder::new().prefix("fetched-").tempdir_in(parent)?;
        fs::write(folder.path().join("main.tf.json"), configuration.to_string())?;
        Ok(folder)
    };
    make().map_err(|error| unwritable(parent, error))
}

fn unwritable(folder: &Path, error: std::io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot write to {}", folder.display()))
        .caused_by(error)
        .hint("correct that, or set UPSTATE_DATA_DIR")
}
