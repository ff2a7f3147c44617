//! The map from provider and resource type to a chain.

use std::collections::BTreeMap;

use super::chain::{Chain, ChainBuilder};
use super::error::RegistryError;

/// Checked upgrade chains, by provider and resource type.
///
/// # Example
/// ```
/// use upstate::Registry;
///
/// let mut builder = Registry::builder();
/// builder
///     .provider("example")
///     .resource("example_server")
///     .step(0, |state| state.rename("size", "instance_type"));
/// let registry = builder.build()?;
///
/// assert_eq!(registry.latest_version("example", "example_server"), Some(1));
/// # Ok::<(), upstate::RegistryError>(())
/// ```
#[derive(Debug)]
pub struct Registry {
    providers: BTreeMap<String, BTreeMap<String, Chain>>,
}

impl Registry {
    /// Starts an empty registry.
    pub fn builder() -> RegistryBuilder {
        RegistryBuilder::default()
    }

    /// The version that a type's chain ends at, if it has one.
    pub fn latest_version(&self, provider: &str, resource_type: &str) -> Option<u64> {
        self.chain(provider, resource_type).map(Chain::latest)
    }

    pub(crate) fn resource_types(&self, provider: &str) -> impl Iterator<Item = &str> {
        self.providers.get(provider).into_iter().flat_map(BTreeMap::keys).map(String::as_str)
    }

    pub(crate) fn chain(&self, provider: &str, resource_type: &str) -> Option<&Chain> {
        self.providers.get(provider)?.get(resource_type)
    }
}

/// Collects chains for a [`Registry`].
#[derive(Debug, Default)]
pub struct RegistryBuilder {
    providers: BTreeMap<String, ProviderBuilder>,
}

impl RegistryBuilder {
    /// The chains of one provider, by its Terraform name: `google`, not `gcp`.
    pub fn provider(&mut self, name: &str) -> &mut ProviderBuilder {
        self.providers.entry(name.to_owned()).or_default()
    }

    /// Checks every chain.
    ///
    /// # Errors
    /// For a duplicate step, a jump that does not lead higher, or an undeclared gap.
    pub fn build(self) -> Result<Registry, RegistryError> {
        let mut providers = BTreeMap::new();
        for (provider, builder) in self.providers {
            let chains = builder.chains.into_iter().map(|(name, chain)| {
                let chain = chain.build(&name)?;
                Ok((name, chain))
            });
            providers.insert(provider, chains.collect::<Result<_, _>>()?);
        }
        Ok(Registry { providers })
    }
}

/// Collects the chains of one provider.
#[derive(Debug, Default)]
pub struct ProviderBuilder {
    chains: BTreeMap<String, ChainBuilder>,
}

impl ProviderBuilder {
    /// The chain of one resource type, by its Terraform name.
    pub fn resource(&mut self, resource_type: &str) -> &mut ChainBuilder {
        self.chains.entry(resource_type.to_owned()).or_default()
    }
}
