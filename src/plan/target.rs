//! The release that one provider of one state is planned for, and what is at hand of it.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use semver::Version;

use super::context::{Context, Depth};
use super::finding::NamedRelease;
use super::release::{given_release, pinned_release, release_for};
use super::repair::Repair;
use super::schemas::schema_at_hand;
use super::workdir::Workdir;
use crate::engine::Registry;
use crate::engine::catalogue::{Catalogue, Numbering, TypeEntry};
use crate::engine::provider::Provider;
use crate::engine::release_schema::ReleaseSchema;
use crate::engine::target::{Position, Release};
use crate::error::{Error, ErrorKind};
use crate::rollout::terraform_name;
use crate::state::terraform::address::Source;
use crate::upgraders::{Recorded, Successors, faults};

pub(super) struct TargetRelease<'a> {
    /// The provider as reports show it.
    pub(super) label: String,
    pub(super) registry: &'a Registry,
    pub(super) steps: Arc<StepSource<'a>>,
    /// Whether the instances that are at the current version are to be fitted to its schema.
    pub(super) conform: bool,
    /// Whether `--repair` is given.
    pub(super) repair: bool,
    pub(super) successors: Option<&'static Successors>,
    pub(super) lock_file: Option<LockFileDoubt>,
    /// It is Pulumi that will run the provider.
    pub(super) is_bridged: bool,
}

/// How the working directory's lock file may not agree with the plan.
pub(super) enum LockFileDoubt {
    /// It pins this release, and the target is above it.
    Outrun(Version),
    /// The target is given, so the plan can do without it.
    Unreadable(Error),
}

/// Where a provider's steps come from. The threads that upgrade its instances share it.
#[derive(Default)]
pub(super) struct StepSource<'a> {
    /// The Terraform name, under which the registry has the built-in ones.
    pub(super) provider: String,
    pub(super) binary: Option<Arc<dyn Provider>>,
    /// For the repairs, and for `check`, which decodes by it where there is no binary.
    pub(super) schema: Option<Arc<ReleaseSchema>>,
    /// Why the binary does not work. Nothing more is planned for the provider then.
    pub(super) broken: OnceLock<Error>,
    /// Why a binary that is at hand is passed over, as if there were none.
    pub(super) uncallable: Option<Error>,
    pub(super) catalogue: Option<&'a Catalogue>,
    /// `None` if none is given. It is `Latest` only if no catalogue or binary says which that is.
    pub(super) release: Option<Release>,
    /// No binary is looked for: Pulumi's resources go to one only if they are upgraded here.
    shuns_binary: bool,
    /// Whether an instance has to go through an earlier release first.
    pub(super) has_dead_end: AtomicBool,
    /// Whether the plan raises the version of an instance or an identity.
    pub(super) has_raised: AtomicBool,
    /// The attribute that says where objects are, if `--repair` drops a value of it.
    pub(super) dropped_location: OnceLock<&'static str>,
}

impl<'a> StepSource<'a> {
    fn built_in(
        provider: String,
        catalogue: Option<&'a Catalogue>,
        release: Option<Release>,
    ) -> Self {
        Self { provider, catalogue, release, ..Self::default() }
    }

    fn find_binary(&mut self, source: &Source, context: Context<'_>) {
        let Some(binaries) = context.options.binaries.as_deref() else { return };
        let Some(Release::Exact(version)) = &self.release else { return };
        let find = || binaries.find(source, version, context.workdir);
        let found = find().and_then(|at_hand| match at_hand {
            None if binaries.fetch(source, version, context.workdir)? => find(),
            _ => Ok(at_hand),
        });
        match found {
            Ok(binary) => {
                // It was started, if at all, only to tell its schema versions.
                if !context.options.calls_binaries(context.depth) {
                    binary.iter().for_each(|binary| binary.stop());
                }
                self.binary = binary;
            }
            Err(error) if error.kind() == ErrorKind::UncallableProvider => {
                self.uncallable = Some(error);
            }
            Err(error) => self.broken = error.into(),
        }
    }

    fn find_schema(&mut self, source: &Source, context: Context<'_>) {
        let Some(Release::Exact(release)) = &self.release else { return };
        match schema_at_hand(source, release, context) {
            Ok(schema) => self.schema = schema,
            Err(error) if self.binary.is_some() => self.broken = error.into(),
            // It has failed already, when the binary was looked for, and has its note.
            Err(_) => {}
        }
    }

    pub(super) fn is_broken(&self) -> bool {
        self.broken.get().is_some()
    }

    /// Whether `--plugin-dir` is all that is missing for a binary to be asked.
    pub(super) fn lacks_only_binary(&self) -> bool {
        let is_at_hand = self.binary.is_some() || self.uncallable.is_some();
        self.release.is_some() && !is_at_hand && !self.shuns_binary
    }

    /// Whether the release answers with an error when it is asked for its identity schemas.
    pub(super) fn identity_schemas_fail(&self) -> bool {
        match (&self.binary, &self.release, self.catalogue) {
            (Some(binary), ..) => binary.identities().is_none(),
            (None, Some(Release::Exact(release)), Some(_)) => {
                faults::identity_schemas_fail(&self.provider, release)
            }
            _ => false,
        }
    }

    pub(super) fn named(&self) -> NamedRelease<'_> {
        let (release, lacks_only_binary) = (self.release.as_ref(), self.lacks_only_binary());
        NamedRelease { provider: &self.provider, release, lacks_only_binary }
    }

    pub(super) fn position(&self) -> Option<Position> {
        Some(Position::of(self.release.as_ref()?, self.catalogue?))
    }
}

impl<'a> TargetRelease<'a> {
    pub(super) fn terraform(source: &Source, context: Context<'a>) -> Self {
        let options = context.options;
        let catalogue = options.catalogue_of_source(source);
        let release = release_for(source, context);
        let mut steps = StepSource::built_in(source.name.clone(), catalogue, release);
        steps.find_binary(source, context);
        let repair = options.repairs.has(&Repair::Instances);
        let decodes_itself = context.depth == Depth::Check && steps.binary.is_none();
        if decodes_itself || repair || options.repairs.retypes_any() {
            steps.find_schema(source, context);
        }
        let can_decode = steps.binary.is_some() || steps.schema.is_some();
        Self {
            label: source.to_string(),
            registry: options.registry,
            conform: if context.depth == Depth::Check { can_decode } else { options.conform },
            repair,
            successors: Successors::of(source),
            is_bridged: false,
            lock_file: lock_file_doubt(source, steps.release.as_ref(), context.workdir),
            steps: Arc::new(steps),
        }
    }

    pub(super) fn pulumi(package: &str, context: Context<'a>) -> Self {
        let name = terraform_name(package);
        let catalogue = context.options.catalogue_of_package(&name);
        let release = given_release(&name, catalogue, context);
        let wraps_terraform = catalogue.is_some_and(|it| !it.counts_pulumi_releases());
        let wrapped = Recorded::named(&name).filter(|_| wraps_terraform);
        let mut steps = StepSource::built_in(name, catalogue, release);
        match wrapped {
            Some(it) if context.options.upgrade_pulumi => {
                steps.find_binary(&Source::new(it.namespace, it.name), context);
            }
            _ => steps.shuns_binary = true,
        }
        Self {
            label: package.to_owned(),
            registry: context.options.registry,
            steps: Arc::new(steps),
            conform: false,
            repair: false,
            successors: None,
            lock_file: None,
            is_bridged: true,
        }
    }

    pub(super) fn catalogue(&self) -> Option<&'a Catalogue> {
        self.steps.catalogue
    }

    pub(super) fn release(&self) -> Option<&Release> {
        self.steps.release.as_ref()
    }

    /// The provider's Terraform name.
    pub(super) fn provider(&self) -> &str {
        &self.steps.provider
    }

    pub(super) fn named(&self) -> NamedRelease<'_> {
        self.steps.named()
    }

    pub(super) fn entry(&self, resource_type: &str) -> Option<&'a TypeEntry> {
        self.catalogue()?.types.get(resource_type)
    }

    pub(super) fn position(&self) -> Option<Position> {
        self.steps.position()
    }

    /// Whether the release that will read the type has it as Plugin Framework.
    ///
    /// That is the target if it has migrations for the type, and else the newest with the type in
    /// the numbering that the resource was written under.
    pub(super) fn is_framework(&self, entry: &TypeEntry, written_under: &Numbering) -> bool {
        let has_migrations = |index: usize| entry.version_in(index) > Some(0);
        let reader = match self.position().and_then(Position::lower) {
            Some(target) if has_migrations(target) => Some(target),
            _ => written_under.clone().rfind(|index| entry.version_in(*index).is_some()),
        };
        reader.is_some_and(|index| entry.framework.contains(&index))
    }
}

fn lock_file_doubt(
    source: &Source,
    target: Option<&Release>,
    workdir: &dyn Workdir,
) -> Option<LockFileDoubt> {
    let pins = match workdir.try_pins() {
        Ok(pins) => pins,
        Err(error) => return Some(LockFileDoubt::Unreadable(error)),
    };
    match (pinned_release(source, pins, workdir), target) {
        (Some(pinned), Some(Release::Exact(target))) if *target > pinned => {
            Some(LockFileDoubt::Outrun(pinned))
        }
        _ => None,
    }
}
