//! What the user points upstate at: on the command line, in a fleet file, or by a backend block.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value};

use super::origin::Origin;
use crate::engine::target::Release;
use crate::error::{Error, Result};
use crate::plan::Note;
use crate::store::{
    Descriptor, Scope, Settings, Tool, block_descriptor, file_url_path, local, no_such_backend,
    parse_url,
};
use crate::text::masked;
use crate::workdir::Inputs;

pub(super) enum TargetKind {
    Stdin,
    /// A file, or a folder to search.
    Path(PathBuf),
    /// The local backend's default state, and the folder of its other workspaces.
    LocalWorkspaces {
        default: PathBuf,
        others: PathBuf,
    },
    Remote(Settings, Scope),
    /// It leads to no state, as a repository may that has no root module and no project.
    Nothing,
    /// It is reported as one state that failed.
    Unusable {
        name: String,
        error: Error,
    },
}

/// What a target's states have in common.
#[derive(Clone, Default)]
pub(crate) struct TargetOptions {
    pub(crate) origin: Origin,
    /// The directory whose lock file applies. Unset, a local state has its own, and a remote none.
    pub(crate) workdir: Option<PathBuf>,
    /// By Terraform name. They outrank the lock file.
    pub(crate) releases: BTreeMap<String, Release>,
    pub(crate) skips_lock: bool,
    /// For the report on each state.
    pub(crate) warning: Option<String>,
    /// For the plan of each state.
    pub(crate) notes: Vec<Note>,
    /// What its directory was evaluated with.
    pub(crate) inputs: Option<Inputs>,
    /// Other options or environment variables would lead its directory to other states.
    pub(crate) is_one_environment: bool,
}

/// One setting of `-backend-config`.
pub(crate) struct GivenSetting {
    pub(crate) name: String,
    pub(crate) value: String,
    /// The file that has it, if it was not typed.
    pub(crate) file: Option<String>,
}

/// One or many states. [`discover`](super::discover()) lists them.
pub(crate) struct Target {
    pub(super) kind: TargetKind,
    pub(super) options: Arc<TargetOptions>,
    /// What to call it if it holds no state, where that is not its own path or URL. The root
    /// modules of one repository share a name, so one of them with a state is enough.
    pub(super) name: Option<String>,
}

impl Target {
    pub(super) fn new(kind: TargetKind, options: Arc<TargetOptions>) -> Self {
        Self { kind, options, name: None }
    }

    /// The targets of a command line. Each of `backend_config` goes to the URLs that know it.
    pub(crate) fn of_arguments(
        arguments: &[PathBuf],
        backend_config: &[GivenSetting],
    ) -> Result<Vec<Self>> {
        let mut kinds: Vec<TargetKind> =
            arguments.iter().map(|argument| TargetKind::parse(argument, Path::new(""))).collect();
        let has_unusable = kinds.iter().any(|kind| matches!(kind, TargetKind::Unusable { .. }));
        let mut stores: Vec<&mut Settings> =
            kinds.iter_mut().filter_map(TargetKind::settings).collect();
        for GivenSetting { name, value, file } in backend_config {
            // It may have been meant for a target that is unusable. If not, the first says so.
            let is_misspelt = !has_unusable && !stores.iter().any(|it| it.descriptor().knows(name));
            let place = file.as_deref().unwrap_or("-backend-config");
            for store in &mut stores {
                // Such a file is another environment's, and so is the lock that it names.
                if file.is_some() && store.would_be_moved_by(name, value) {
                    let error = Error::usage(format!("its {name} is not that of a URL target"));
                    return Err(error.at(place).hint("give the file of that URL's environment"));
                }
                if is_misspelt || store.descriptor().knows(name) {
                    store.set(name, value.as_str().into()).map_err(|error| error.at(place))?;
                }
            }
        }
        if let Some(name) = Settings::lock_that_is_wrongly_shared(&stores) {
            return Err(Error::usage(format!("one {name} cannot lock several states"))
                .hint("list them in a fleet file"));
        }
        let options = Arc::new(TargetOptions::default());
        Ok(kinds.into_iter().map(|kind| Self::new(kind, Arc::clone(&options))).collect())
    }

    pub(crate) fn without_store(self) -> Self {
        Self { kind: TargetKind::Nothing, ..self }
    }

    pub(crate) fn is_remote(&self) -> bool {
        matches!(self.kind, TargetKind::Remote(..))
    }
}

impl TargetKind {
    /// A relative path starts from `folder`.
    pub(super) fn parse(target: &Path, folder: &Path) -> Self {
        let (text, path) = (target.to_string_lossy(), folder.join(target));
        if text == "-" {
            return Self::Stdin;
        }
        let (scheme, rest) = match text.split_once("://") {
            Some(url) if !path.exists() => url,
            Some(_) => return Self::Path(path),
            None => return Self::path_or_slip(&text, path),
        };
        // Pulumi's spelling of a folder.
        if scheme == "file" {
            let path = match file_url_path(rest) {
                Ok(path) => path,
                Err(error) => return Self::Unusable { name: "file://...".to_owned(), error },
            };
            let in_home = || Some(std::env::home_dir()?.join(path.strip_prefix("~").ok()?));
            return Self::Path(in_home().unwrap_or_else(|| folder.join(&path)));
        }
        match parse_url(&text) {
            Ok((settings, scope)) => Self::Remote(settings.relative_to(&folder.join(".")), scope),
            Err(error) => {
                let is_of_a_scheme = |letter: char| letter.is_ascii_alphanumeric();
                let scheme = if scheme.chars().all(is_of_a_scheme) { scheme } else { "" };
                Self::Unusable { name: format!("{scheme}://..."), error }
            }
        }
    }

    /// A path that leads nowhere may be a mistyped URL or setting, with its password.
    fn path_or_slip(text: &str, path: PathBuf) -> Self {
        let name = masked(text);
        if name == text || path.symlink_metadata().is_ok() {
            return Self::Path(path);
        }
        let error = Error::usage("it is neither a file nor a URL, and is not shown in full")
            .hint("a URL starts like s3:// and a setting like -backend-config=NAME=");
        Self::Unusable { name: name.into_owned(), error }
    }

    /// `read` makes a remote backend's settings from `block`.
    pub(super) fn of_backend(
        backend: &str,
        block: &Map<String, Value>,
        folder: &Path,
        read: impl FnOnce(&'static Descriptor, &Map<String, Value>) -> Result<Settings>,
    ) -> Result<Self> {
        let descriptor =
            block_descriptor(&backend.to_ascii_lowercase()).ok_or_else(no_such_backend)?;
        if descriptor.name == local::DESCRIPTOR.name {
            let (default, others) = local::workspace_paths(block, folder);
            return Ok(Self::LocalWorkspaces { default, others });
        }
        let settings = read(descriptor, block)?.of_tool(Tool::Terraform);
        Ok(Self::Remote(settings.relative_to(&folder.join(".")), Scope::Workspaces))
    }

    pub(super) fn settings(&mut self) -> Option<&mut Settings> {
        match self {
            Self::Remote(settings, _) => Some(settings),
            _ => None,
        }
    }
}
