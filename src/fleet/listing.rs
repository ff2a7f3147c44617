//! Where each root of a repository keeps its state. No store is contacted.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::repository::{
    BY_TOOL, Place, Repository, ViaTool, kinds_of, of_other_environments, of_variables,
};
use super::target::TargetKind;
use crate::error::Result;
use crate::store::Store;
use crate::workdir::{Block, Root, Storage};

/// A root module, a Terragrunt unit or a Pulumi project, in one of its environments.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Root")]
pub(crate) struct ListedRoot {
    pub(crate) directory: String,
    /// What the * of -backend-config or -var-file matched. Null if there is none.
    pub(crate) environment: Option<String>,
    /// The block's type, or "pulumi". Null if it could not be evaluated.
    pub(crate) backend: Option<String>,
    /// That of the default workspace, as reports give it, or a pattern where there is none. Null
    /// if it could not be evaluated.
    pub(crate) location: Option<String>,
    pub(crate) notes: Vec<Remark>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Note")]
pub(crate) struct Remark {
    pub(crate) kind: RemarkKind,
    /// For people. Its wording may change.
    pub(crate) message: String,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "NoteKind")]
pub(crate) enum RemarkKind {
    /// Why there is no location.
    Error,
    /// What stands in the way of other commands.
    Warning,
    /// The environment variables that the location depends on.
    Variables,
}

impl Repository {
    pub(crate) fn list(&self) -> Vec<ListedRoot> {
        let (roots, mut listed) = (Root::find(&self.folder, &self.inputs), Vec::new());
        self.each_place(&roots, &self.inputs, |_, place| listed.push(ListedRoot::of(place)));
        listed
    }
}

impl ListedRoot {
    fn of(Place { folder, environment, storage, .. }: Place<'_>) -> Self {
        let directory = folder.display().to_string();
        let mut root =
            Self { directory, environment, backend: None, location: None, notes: Vec::new() };
        let location = storage.and_then(|storage| {
            root.describe(&storage)?;
            location_of(storage, folder)
        });
        match location {
            Ok(location) => root.location = Some(location),
            Err(error) => root.note(RemarkKind::Error, Some(error.to_string())),
        }
        root
    }

    fn note(&mut self, kind: RemarkKind, message: Option<String>) {
        self.notes.extend(message.map(|message| Remark { kind, message }));
    }

    /// Fails for a block that does not say where its state is.
    fn describe(&mut self, storage: &Storage) -> Result<()> {
        match storage {
            Storage::Backend(block) => {
                self.backend = Some(block.kind.clone());
                if let Block { refusal: Some(refusal), is_partial: true, .. } = block {
                    return Err(refusal.clone());
                }
                let refusal = block
                    .refusal
                    .as_ref()
                    .map(|it| format!("`upstate apply` will refuse it: {it}"));
                self.note(RemarkKind::Warning, refusal);
                self.note(RemarkKind::Warning, of_other_environments(block));
                self.note(RemarkKind::Variables, of_variables(block));
            }
            Storage::Other(other) => {
                self.backend = Some(other.kind.clone());
                self.note(
                    RemarkKind::Warning,
                    Some(format!("upstate cannot reach it by itself; {BY_TOOL}")),
                );
                self.note(RemarkKind::Warning, other.refusal.as_ref().map(ToString::to_string));
            }
            Storage::Pulumi { .. } | Storage::PulumiCloud { .. } | Storage::Unreachable { .. } => {
                self.backend = Some("pulumi".to_owned());
            }
        }
        Ok(())
    }
}

fn location_of(storage: Storage, folder: &Path) -> Result<String> {
    if let Storage::Pulumi { url, .. } = &storage
        && url.starts_with("file://")
    {
        return Ok(url.clone());
    }
    match kinds_of(storage, folder, ViaTool::Any)?.pop() {
        Some(TargetKind::LocalWorkspaces { default, .. }) => Ok(default.display().to_string()),
        Some(TargetKind::Remote(settings, scope)) => Store::open(settings)?.try_location(&scope),
        Some(TargetKind::Unusable { error, .. }) => Err(error),
        _ => Ok(folder.display().to_string()),
    }
}
