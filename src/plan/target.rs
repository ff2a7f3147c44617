//! The release that one provider of one state is planned for, and what is at hand of it.

use std::sync::{Arc, OnceLock};

use super::context::Context;
use super::finding::NamedRelease;
use super::workdir::Workdir;
use crate::engine::Registry;
use crate::engine::catalogue::{Catalogue, TypeEntry};
use crate::engine::provider::Provider;
use crate::engine::target::{Position, Release};
use crate::error::Error;
use crate::rollout::terraform_name;
use crate::state::terraform::address::Source;
use crate::upgraders::Recorded;

pub(super) struct TargetRelease<'a> {
    /// The provider as reports show it.
    pub(super) label: String,
    pub(super) registry: &'a Registry,
    pub(super) catalogue: Option<&'static Catalogue>,
    /// `None` if none is given. It is `Latest` only if no catalogue or binary says which that is.
    pub(super) release: Option<Release>,
    pub(super) steps: Arc<StepSource>,
    /// Whether the binary is to fit the instances that are at the current version.
    pub(super) conform: bool,
}

/// Where a provider's steps come from. The threads that upgrade its instances share it.
pub(super) struct StepSource {
    /// The Terraform name, under which the registry has the built-in ones.
    pub(super) provider: String,
    pub(super) binary: Option<Arc<dyn Provider>>,
    /// Why the binary does not work. Nothing more is planned for the provider then.
    pub(super) broken: OnceLock<Error>,
}

impl StepSource {
    fn built_in(provider: String) -> Self {
        Self { provider, binary: None, broken: OnceLock::new() }
    }

    pub(super) fn is_broken(&self) -> bool {
        self.broken.get().is_some()
    }
}

impl<'a> TargetRelease<'a> {
    pub(super) fn terraform(source: &Source, context: Context<'a>) -> Self {
        let options = context.options;
        let recorded = Recorded::named(&source.name).filter(|it| source.is(it.namespace, it.name));
        let catalogue = recorded.map(Recorded::catalogue);
        let mut release = given_release(&source.name, catalogue, context);
        if release.is_none() {
            release = pinned_release(source, context.workdir);
        }
        let mut steps = StepSource::built_in(source.name.clone());
        if let Some(binaries) = options.binaries.as_deref() {
            if release == Some(Release::Latest)
                && let Some(newest) = binaries.newest(source)
            {
                release = Some(Release::Exact(newest));
            }
            if let Some(Release::Exact(version)) = &release {
                match binaries.find(source, version, context.workdir) {
                    Ok(binary) => steps.binary = binary,
                    Err(error) => steps.broken = error.into(),
                }
            }
        }
        Self {
            label: source.to_string(),
            registry: options.registry,
            catalogue,
            release,
            steps: Arc::new(steps),
            conform: options.conform,
        }
    }

    pub(super) fn pulumi(package: &str, context: Context<'a>) -> Self {
        let name = terraform_name(package);
        let catalogue = Recorded::named(&name).filter(|it| it.has_tokens).map(Recorded::catalogue);
        Self {
            label: package.to_owned(),
            registry: context.options.registry,
            catalogue,
            release: given_release(&name, catalogue, context),
            steps: Arc::new(StepSource::built_in(name)),
            conform: false,
        }
    }

    /// The provider's Terraform name.
    pub(super) fn provider(&self) -> &str {
        &self.steps.provider
    }

    pub(super) fn named(&self) -> NamedRelease<'_> {
        NamedRelease { provider: self.provider(), release: self.release.as_ref() }
    }

    pub(super) fn entry(&self, resource_type: &str) -> Option<&'static TypeEntry> {
        self.catalogue?.types.get(resource_type)
    }

    pub(super) fn position(&self) -> Option<Position> {
        Some(Position::of(self.release.as_ref()?, self.catalogue?))
    }

    /// Whether the release that will read the type has it as Plugin Framework.
    ///
    /// That is the target if it has migrations for the type, and else the newest with the type.
    pub(super) fn is_framework(&self, entry: &TypeEntry) -> bool {
        let has_migrations = |index: usize| entry.versions.get(index).copied().flatten() > Some(0);
        let reader = match self.position().and_then(Position::lower) {
            Some(target) if has_migrations(target) => Some(target),
            _ => entry.versions.iter().rposition(Option::is_some),
        };
        reader.is_some_and(|index| entry.framework.contains(&index))
    }
}

/// The release that the options name, or else the fleet file.
fn given_release(
    name: &str,
    catalogue: Option<&Catalogue>,
    context: Context<'_>,
) -> Option<Release> {
    let given = context.options.releases.get(name).or(context.releases.get(name))?;
    match (given, catalogue.and_then(|catalogue| catalogue.releases.last())) {
        (Release::Latest, Some(newest)) => Some(Release::Exact(newest.clone())),
        _ => Some(given.clone()),
    }
}

/// Of a provider that is pinned under both hosts, only the lower release is safe.
fn pinned_release(source: &Source, workdir: &dyn Workdir) -> Option<Release> {
    let pins = workdir.pins().iter().filter(|(pin, _)| pin.identity() == *source);
    pins.map(|(_, version)| version).min().cloned().map(Release::Exact)
}
