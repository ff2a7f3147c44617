//! What the user decides about a plan.

use std::collections::BTreeMap;

use semver::Version;

use super::binaries::Binaries;
use super::repair::Repairs;
use crate::engine::Registry;
use crate::engine::catalogue::Catalogue;
use crate::engine::catalogue::file::CatalogueError;
use crate::engine::target::Release;
use crate::rollout::{Rollout, terraform_name};
use crate::state::pulumi::secrets::Passphrase;
use crate::state::terraform::address::Source;
use crate::upgraders::Recorded;

/// The options of [`plan`](crate::plan()). One value serves any number of states and threads.
#[derive(Debug)]
pub struct Options<'r> {
    pub(crate) registry: &'r Registry,
    /// Those that were given, by Terraform name.
    pub(crate) catalogues: BTreeMap<String, Catalogue>,
    pub(crate) rollout: Rollout,
    pub(crate) releases: BTreeMap<String, Release>,
    pub(super) sources: BTreeMap<String, Source>,
    pub(super) terraform_version: Option<Version>,
    pub(super) upgrade_pulumi: bool,
    pub(crate) passphrase: Option<Passphrase>,
    pub(crate) binaries: Option<Box<dyn Binaries>>,
    /// Whether binaries also fit the instances that are at the current version.
    pub(crate) conform: bool,
    pub(crate) repairs: Repairs,
    /// How many may work on one state.
    pub(crate) threads: usize,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'r> Options<'r> {
    /// The built-in upgraders, the rollout as shipped, and no target release.
    pub fn new() -> Self {
        Self {
            registry: Registry::built_in(),
            catalogues: BTreeMap::new(),
            rollout: Rollout::default(),
            releases: BTreeMap::new(),
            sources: BTreeMap::new(),
            terraform_version: None,
            upgrade_pulumi: false,
            passphrase: None,
            binaries: None,
            conform: false,
            repairs: Repairs::default(),
            threads: 1,
        }
    }

    /// Takes steps from `registry` in place of the built-in one.
    ///
    /// For a provider with no catalogue, [`Release::Latest`] is the end of each chain.
    #[must_use]
    pub fn registry(mut self, registry: &'r Registry) -> Self {
        self.registry = registry;
        self
    }

    /// Adds the catalogue of a provider, in place of any that is shipped or was added before.
    ///
    /// `file` is what `upstate provider record` or the Go package's `Catalogue` wrote.
    ///
    /// # Errors
    /// If it is no catalogue, or one of a later version.
    pub fn catalogue(mut self, file: impl AsRef<[u8]>) -> Result<Self, CatalogueError> {
        let (name, catalogue) = Catalogue::read(file.as_ref())?;
        self.catalogues.insert(terraform_name(&name), catalogue);
        Ok(self)
    }

    /// Decides the flag by `rollout`.
    #[must_use]
    pub fn rollout(mut self, rollout: Rollout) -> Self {
        self.rollout = rollout;
        self
    }

    /// Sets the target for a provider. Without one, no schema version is raised.
    ///
    /// The number is the Terraform provider's, for a Pulumi state too.
    #[must_use]
    pub fn provider(mut self, name: &str, release: Release) -> Self {
        self.releases.insert(terraform_name(name), release);
        self
    }

    /// Says which provider the legacy address `provider.NAME` stands for.
    #[must_use]
    pub fn provider_source(mut self, name: &str, source: Source) -> Self {
        self.sources.insert(name.to_lowercase(), source);
        self
    }

    /// Raises a state's `terraform_version` to `version` if it is lower.
    #[must_use]
    pub fn terraform_version(mut self, version: Version) -> Self {
        self.terraform_version = Some(version);
        self
    }

    /// Runs the steps on Pulumi resources here. Unset, they are left to the bridge.
    #[must_use]
    pub fn upgrade_pulumi(mut self, upgrade: bool) -> Self {
        self.upgrade_pulumi = upgrade;
        self
    }

    /// Lets steps read the secrets of Pulumi stacks that use this passphrase.
    #[must_use]
    pub fn pulumi_passphrase(mut self, passphrase: String) -> Self {
        self.passphrase = Some(Passphrase::new(passphrase));
        self
    }

    pub(crate) fn repairs(self, repairs: Repairs) -> Self {
        Self { repairs, ..self }
    }

    /// A given catalogue is taken for any provider of its name, and a shipped one for its own only.
    pub(super) fn catalogue_of_source(&self, source: &Source) -> Option<&Catalogue> {
        let given = self.catalogues.get(&source.name).filter(|it| !it.counts_pulumi_releases());
        let shipped = Recorded::named(&source.name).filter(|it| source.is(it.namespace, it.name));
        given.or_else(|| shipped.map(Recorded::catalogue))
    }

    /// `name` is the Terraform name of a Pulumi package.
    pub(crate) fn catalogue_of_package(&self, name: &str) -> Option<&Catalogue> {
        let given = self.catalogues.get(name).filter(|it| it.has_tokens());
        given
            .or_else(|| Recorded::named(name).map(Recorded::catalogue).filter(|it| it.has_tokens()))
    }
}
