//! From a repository to targets: the backend of each root module and unit in each of its
//! environments, and each Pulumi project's stacks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::origin::Origin;
use super::parallel::in_order;
use super::target::{Target, TargetKind, TargetOptions};
use crate::error::{Error, ErrorKind, Result};
use crate::plan::{Concern, Note, NoteKind};
use crate::plugin::user_tool;
use crate::store::local::live_checkpoint;
use crate::store::{Scope, Settings, Tool, pulumi_cloud, stacks_folder, via_tool};
use crate::system::{cleaned, cores};
use crate::text::shell_word;
use crate::workdir::{Block, Inputs, NamedInputs, OtherBackend, Root, Storage};

/// A folder whose roots' backends are to be followed.
pub(crate) struct Repository {
    pub(super) folder: PathBuf,
    pub(super) inputs: Inputs,
    /// What to call it if it holds no state.
    pub(super) name: String,
    /// What a fleet file says of all its states.
    pub(super) options: TargetOptions,
}

/// What the states are wanted for.
#[derive(Clone, Copy)]
pub(crate) enum Intent<'a> {
    Read,
    /// Now, or by way of a saved plan. A directory whose states must not be written then fails.
    Write,
    /// The folder for the copies is not searched.
    CopyTo(&'a Path),
    /// With the root modules that they belong to, and those that have none.
    Check,
    /// Only the root modules are, so no store is contacted.
    CheckConfiguration,
}

impl Intent<'_> {
    pub(crate) fn is_check(self) -> bool {
        matches!(self, Self::Check | Self::CheckConfiguration)
    }

    fn is_write(self) -> bool {
        matches!(self, Self::Write | Self::CopyTo(_))
    }
}

/// Whether the backends that upstate lacks are reached through the user's own tool.
#[derive(Clone, Copy)]
pub(crate) enum ViaTool<'a> {
    No,
    /// The one that each directory is for.
    Any,
    Named(&'a str),
}

/// One environment of one root.
pub(super) struct Place<'a> {
    pub(super) folder: &'a Path,
    pub(super) environment: Option<String>,
    inputs: Option<Inputs>,
    pub(super) storage: Result<Storage>,
}

impl<'a> Place<'a> {
    fn of(root: &'a Root, NamedInputs { name, inputs }: &NamedInputs) -> Self {
        let storage = inputs.as_ref().map_err(Error::clone).and_then(|inputs| root.storage(inputs));
        Self {
            folder: &root.folder,
            environment: name.clone(),
            inputs: inputs.clone().ok(),
            storage,
        }
    }
}

impl Repository {
    pub(crate) fn new(folder: &Path, inputs: Inputs) -> Self {
        let (name, options) = (folder.display().to_string(), TargetOptions::default());
        Self { folder: folder.to_owned(), inputs, name, options }
    }

    pub(crate) fn targets(&self, intent: Intent<'_>, via_tool: ViaTool<'_>) -> Vec<Target> {
        let is_check = intent.is_check();
        let find = if is_check { Root::find_covering } else { Root::find };
        let roots = find(&self.folder, &self.inputs);
        let mut targets = Vec::new();
        if !matches!(intent, Intent::CheckConfiguration) {
            self.each_place(&roots, &self.inputs.clone().asking_aws(), |root, place| {
                targets.extend(self.targets_of(root, place, intent, via_tool));
            });
        }
        for root in roots.iter().filter(|_| is_check) {
            let kind = match root.why_uncheckable() {
                Some(error) => {
                    TargetKind::Unusable { name: root.folder.display().to_string(), error }
                }
                None => TargetKind::Nothing,
            };
            let options =
                TargetOptions { workdir: Some(root.folder.clone()), ..self.options.clone() };
            targets.push(Target::new(kind, Arc::new(options)));
        }
        targets.push(Target::new(TargetKind::Nothing, Arc::default()));
        targets.iter_mut().for_each(|target| target.name = Some(self.name.clone()));
        targets
    }

    /// A pattern that matches nothing in any root is a place too, with no root, that fails.
    pub(super) fn each_place(
        &self,
        roots: &[Root],
        inputs: &Inputs,
        mut sink: impl FnMut(Option<&Root>, Place<'_>),
    ) {
        let (mut idle, mut places) = (inputs.patterns(), Vec::new());
        for root in roots {
            let environments = if root.is_module() {
                inputs.environments(&root.folder, &mut idle)
            } else {
                vec![NamedInputs { name: None, inputs: Ok(inputs.clone()) }]
            };
            places.extend(environments.into_iter().map(|environment| (root, environment)));
        }
        in_order(
            &places,
            cores(),
            |&(root, ref environment)| (root, Place::of(root, environment)),
            |(root, place)| sink(Some(root), place),
        );
        for pattern in idle {
            let error = Error::usage(format!("{pattern} matches no file of any root module"));
            let storage = Err(error.hint("a pattern is relative to each directory"));
            sink(None, Place { folder: &self.folder, environment: None, inputs: None, storage });
        }
    }

    fn targets_of(
        &self,
        root: Option<&Root>,
        place: Place<'_>,
        intent: Intent<'_>,
        via_tool: ViaTool<'_>,
    ) -> Vec<Target> {
        let Place { folder, environment, inputs, storage } = place;
        let mut options = self.options.clone();
        if let Some(inputs) = inputs.filter(|_| root.is_some_and(Root::is_module)) {
            options.origin = Origin::of_directory(folder, inputs.files());
            options.is_one_environment = inputs.choose_the_state();
            options.inputs = Some(inputs);
        }
        options.workdir = root.filter(|root| root.is_module()).map(|root| root.folder.clone());
        let kinds = storage.and_then(|storage| match storage {
            Storage::Backend(Block { refusal: Some(refusal), .. }) if intent.is_write() => {
                Err(refusal)
            }
            Storage::Backend(block) => {
                add_notes(&mut options, &block, folder);
                Ok(vec![kind_of_block(&block)?])
            }
            Storage::Other(OtherBackend { refusal: Some(refusal), .. })
                if !matches!(via_tool, ViaTool::No) =>
            {
                Err(refusal)
            }
            other => kinds_of(other, folder, via_tool),
        });
        let kinds = kinds.unwrap_or_else(|mut error| {
            if intent.is_check() && options.workdir.is_some() {
                error = error.hint("--config-only leaves the states out");
            }
            let which = environment.map(|name| format!(" ({name})")).unwrap_or_default();
            vec![TargetKind::Unusable { name: format!("{}{which}", folder.display()), error }]
        });
        let options = Arc::new(options);
        kinds.into_iter().map(|kind| Target::new(kind, Arc::clone(&options))).collect()
    }
}

pub(super) fn kind_of_block(block: &Block) -> Result<TargetKind> {
    let mut kind =
        TargetKind::of_backend(&block.kind, &block.settings, &block.folder, Settings::of_block)?;
    if let Some((settings, on_offer)) = kind.settings().zip(block.on_offer.as_ref()) {
        settings.allow_for_more(on_offer);
    }
    Ok(kind)
}

/// The targets of the root in `folder`.
pub(super) fn kinds_of(
    storage: Storage,
    folder: &Path,
    via_tool: ViaTool<'_>,
) -> Result<Vec<TargetKind>> {
    let every_state = |settings| vec![TargetKind::Remote(settings, Scope::Workspaces)];
    let unreachable =
        |store: &str| Error::new(ErrorKind::Store, format!("upstate cannot reach {store}"));
    match storage {
        Storage::Backend(block) => Ok(vec![kind_of_block(&block)?]),
        Storage::Other(OtherBackend { heading, folder, tool, .. }) => {
            let at_hand =
                || user_tool::NAMES.into_iter().find(|it| user_tool::on_the_path(it).is_some());
            let program = match via_tool {
                ViaTool::No => {
                    return Err(unreachable(&format!("{heading} by itself")).hint(BY_TOOL));
                }
                ViaTool::Any => tool.or_else(at_hand).unwrap_or(user_tool::NAMES[0]),
                ViaTool::Named(name) => name,
            };
            via_tool::of_directory(&folder, program).map(every_state)
        }
        Storage::Pulumi { url, project } => Ok(stacks(&url, &project, folder)),
        Storage::PulumiCloud { url, project } => {
            pulumi_cloud::of_project(&url, &project).map(every_state)
        }
        Storage::Unreachable { store, command } => {
            Err(unreachable(&store).hint(format!("to upgrade it, run {command}")))
        }
    }
}

pub(super) const BY_TOOL: &str =
    "pass --via-tool, and your own tofu or terraform reads and writes it";

fn add_notes(options: &mut TargetOptions, block: &Block, folder: &Path) {
    if let Some(why) = block.refusal.as_ref().map(ToString::to_string) {
        // Also said here, since the directory may lead to no state.
        tracing::warn!("`upstate apply` will refuse {}: {why}", cleaned(folder).display());
        options.warning = Some(format!("`upstate apply` will refuse its directory: {why}"));
    }
    if let Some(message) = of_variables(block) {
        let mut note = Note::new(NoteKind::Warning, message);
        note.concern = Concern::None;
        options.notes.push(note);
        options.is_one_environment = true;
    }
    if let Some(message) = of_other_environments(block) {
        options.notes.push(Note::new(NoteKind::Unchecked, message));
        options.is_one_environment = true;
    }
}

/// Names the variables, and never their values.
pub(super) fn of_variables(block: &Block) -> Option<String> {
    let describe = |(name, is_set): (&String, &bool)| {
        format!("{name} ({})", if *is_set { "set" } else { "unset, so its default was taken" })
    };
    let variables: Vec<String> = block.variables.iter().map(describe).collect();
    (!variables.is_empty()).then(|| format!("its location depends on {}", variables.join(", ")))
}

pub(super) fn of_other_environments(block: &Block) -> Option<String> {
    let option = shell_word(&format!("-backend-config={}", block.other_environments.as_ref()?));
    Some(format!(
        "its directory has other environments than the one that `init` last ran for; pass {option}"
    ))
}

/// Where the backend at `url` keeps the stacks of the project in `folder`.
fn stacks(url: &str, project: &str, folder: &Path) -> Vec<TargetKind> {
    let Some(root) = url.strip_prefix("file://") else {
        let mut kind = TargetKind::parse(Path::new(url), folder);
        if let TargetKind::Remote(settings, Scope::Name(prefix)) = &mut kind {
            *settings = settings.clone().of_tool(Tool::Pulumi);
            let inside = format!("{}/{}{project}/", prefix.trim_end_matches('/'), stacks_folder());
            *prefix = inside.trim_start_matches('/').to_owned();
        }
        return vec![kind];
    };
    let stacks = Path::new(root).join(stacks_folder());
    if stacks.join(project).is_dir() {
        return vec![TargetKind::Path(stacks.join(project))];
    }
    // In the older layout all projects share one folder, and only their settings name their stacks.
    let files = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    let mut names: Vec<String> = files
        .filter_map(|file| {
            Some(file.to_str()?.strip_prefix("Pulumi.")?.rsplit_once('.')?.0.to_owned())
        })
        .collect();
    names.sort();
    names.iter().filter_map(|name| live_checkpoint(&stacks, name)).map(TargetKind::Path).collect()
}

#[cfg(test)]
pub(super) mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::fleet::discover::discover;

    /// The target of a root module in `directory`, whose block has these settings.
    pub(in crate::fleet) fn target(kind: &str, settings: Value, directory: &Path) -> Target {
        let (kind, settings) = (kind.to_owned(), settings.as_object().unwrap().clone());
        let block = Block { kind, settings, folder: directory.to_owned(), ..Block::default() };
        let (storage, inputs) = (Ok(Storage::Backend(block)), Some(Inputs::default()));
        let place = Place { folder: directory, environment: None, inputs, storage };
        let (repository, root) =
            (Repository::new(directory, Inputs::default()), Root::module(directory));
        repository.targets_of(Some(&root), place, Intent::Read, ViaTool::No).remove(0)
    }

    #[test]
    fn a_local_block_gives_each_workspace_once_with_its_directory() {
        let root = tempfile::tempdir().unwrap();
        for name in ["states/main", "spaces/dev/terraform.tfstate", "spaces/new/other"] {
            std::fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
            std::fs::write(root.path().join(name), "{}").unwrap();
        }
        let block = || json!({"path": "states/main", "workspace_dir": "spaces", "unset": null});

        let jobs = discover(&[(); 2].map(|()| target("local", block(), root.path())), &[]).jobs;

        let found: Vec<_> = jobs.iter().map(|job| PathBuf::from(&job.location)).collect();
        assert_eq!(
            found,
            ["states/main", "spaces/dev/terraform.tfstate"].map(|it| root.path().join(it))
        );
        assert!(jobs.iter().all(|job| job.options.workdir.as_deref() == Some(root.path())));
    }

    #[test]
    fn a_recorded_block_may_have_nulls_and_later_settings() {
        let block = json!({
            "bucket": "b", "key": "k", "profile": "", "assume_role": null, "of_next_year": 1,
            "endpoints": {"s3": "http://127.0.0.1:1", "iam": null},
        });

        let mut kind = target("s3", block, Path::new(".")).kind;

        let settings = kind.settings().unwrap();
        assert_eq!(settings.text("endpoints.s3").unwrap(), "http://127.0.0.1:1");
        assert_eq!(settings.text("profile"), None);
    }
}
