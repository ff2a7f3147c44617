//! From a repository to targets: each root module's backend, and each Pulumi project's stacks.

use std::path::Path;
use std::sync::Arc;

use super::target::{Target, TargetKind};
use crate::error::{Error, ErrorKind};
use crate::store::local::live_checkpoint;
use crate::store::{Scope, Tool, stacks_folder};
use crate::workdir::{Inputs, Root, Storage};

impl Target {
    /// If `is_writing`, a directory whose states must not be written is a failure, and is not read.
    pub(crate) fn all_in(repository: &Path, inputs: &Inputs, is_writing: bool) -> Vec<Self> {
        let roots = Root::find(repository);
        Self::named(
            repository,
            roots.iter().flat_map(|root| Self::of_root(root, inputs, is_writing)),
        )
    }

    /// Roots that reach every configuration. Without `inputs`, no backend is followed.
    pub(crate) fn to_check(repository: &Path, inputs: Option<&Inputs>) -> Vec<Self> {
        let mut targets = Vec::new();
        for root in Root::find_covering(repository) {
            let own = Self::of_configuration(&root.folder);
            let mut of_states =
                inputs.map(|it| Self::of_root(&root, it, false)).unwrap_or_default();
            if root.is_project() {
                let error = Error::config("upstate does not read Pulumi programs")
                    .hint("run `pulumi preview` with the new release");
                let kind = TargetKind::Unusable { name: root.folder.display().to_string(), error };
                of_states.push(Self { kind, ..own });
            } else if of_states.is_empty() {
                of_states.push(own);
            } else {
                for target in &mut of_states {
                    if let TargetKind::Unusable { error, .. } = &mut target.kind {
                        *error = error.clone().hint("--config-only leaves the states out");
                        target.options = Arc::clone(&own.options);
                    }
                }
            }
            targets.append(&mut of_states);
        }
        Self::named(repository, targets.into_iter())
    }

    fn named(repository: &Path, targets: impl Iterator<Item = Self>) -> Vec<Self> {
        let targets = targets.chain([Self::new(TargetKind::Nothing, Arc::default())]);
        targets
            .map(|target| Self { name: Some(repository.display().to_string()), ..target })
            .collect()
    }

    fn of_root(root: &Root, inputs: &Inputs, is_writing: bool) -> Vec<Self> {
        let folder = root.folder.as_path();
        let unusable = |error| {
            let kind = TargetKind::Unusable { name: folder.display().to_string(), error };
            vec![Self::new(kind, Arc::default())]
        };
        match root.storage(inputs) {
            Err(error) => unusable(error),
            Ok(Storage::Backend { refusal: Some(refusal), .. }) if is_writing => unusable(refusal),
            Ok(Storage::Backend { kind, settings, refusal, on_offer }) => {
                let mut target = Self::of_backend(&kind, &settings, folder);
                if let Some((settings, on_offer)) = target.kind.settings().zip(on_offer) {
                    settings.allow_for_more(&on_offer);
                }
                if let Some(why) = refusal.as_ref().map(ToString::to_string) {
                    // Also said here, since the directory may lead to no state.
                    tracing::warn!(
                        "`upstate apply` will refuse {folder:?}: {}",
                        why.escape_debug()
                    );
                    let warning = format!("`upstate apply` will refuse its directory: {why}");
                    Arc::make_mut(&mut target.options).warning = Some(warning);
                }
                vec![target]
            }
            Ok(Storage::Pulumi { url, project }) => {
                let target = |kind| Self::new(kind, Arc::default());
                stacks(&url, &project, folder).into_iter().map(target).collect()
            }
            Ok(Storage::Unreachable { store, command }) => {
                let error = Error::new(ErrorKind::Store, format!("upstate cannot reach {store}"))
                    .hint(format!("to upgrade it, run {command}"));
                unusable(error)
            }
        }
    }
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
