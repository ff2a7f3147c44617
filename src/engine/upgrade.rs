//! The rules that decide which steps run for a stored version.

use super::attributes::Attributes;
use super::error::UpgradeError;
use super::registry::Registry;

/// What a state says about a resource's schema version.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stored {
    /// This version.
    At(u64),
    /// Nothing, which means 0.
    Missing,
    /// Nothing, where Pulumi's bridge used to assume the current version: no `__meta`, no raw
    /// state delta, and a type that is not Plugin Framework. It means 0 if the flag is on.
    Unmarked,
}

impl Stored {
    /// The version that it stands for, the flag aside.
    pub(crate) fn version(self) -> u64 {
        match self {
            Self::At(version) => version,
            Self::Missing | Self::Unmarked => 0,
        }
    }
}

/// One resource to upgrade.
#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    provider: &'a str,
    resource_type: &'a str,
    stored: Stored,
    target: u64,
    zero_default: bool,
}

impl<'a> Request<'a> {
    /// Asks for the upgrade of a `resource_type` from `stored` to the schema version `target`.
    pub fn new(provider: &'a str, resource_type: &'a str, stored: Stored, target: u64) -> Self {
        Self { provider, resource_type, stored, target, zero_default: false }
    }

    /// Sets the provider's flag, which only [`Stored::Unmarked`] depends on. Unset, it is off.
    #[must_use]
    pub fn zero_default(mut self, on: bool) -> Self {
        self.zero_default = on;
        self
    }

    /// What [`Registry::upgrade`] gives if its steps succeed.
    pub(crate) fn due(&self) -> Result<Outcome, UpgradeError> {
        let (from, to) = (self.stored.version(), self.target);
        if from > to {
            let resource_type = self.resource_type.to_owned();
            Err(UpgradeError::NewerThanTarget { resource_type, stored: from, target: to })
        } else if from == to {
            Ok(Outcome::Current)
        } else if self.stored == Stored::Unmarked && !self.zero_default {
            Ok(Outcome::HeldByFlag { from, to })
        } else {
            Ok(Outcome::Upgraded { from, to })
        }
    }
}

/// What an upgrade did. Only [`Outcome::Upgraded`] gives a version to store.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// Nothing was due: the resource is at the target version, or its state is null.
    Current,
    /// The steps ran.
    Upgraded {
        /// The version it was at.
        from: u64,
        /// The version to store.
        to: u64,
    },
    /// The flag is off, so nothing ran. Store no version: its absence is the only evidence.
    HeldByFlag {
        /// Where the flag would start the steps.
        from: u64,
        /// Where they would end.
        to: u64,
    },
}

impl Registry {
    /// Runs every step from the stored version to the target, in order, once.
    ///
    /// # Errors
    /// If the stored version is above the target, or a step is missing, fails or panics.
    /// `state` is then unchanged.
    pub fn upgrade(
        &self,
        request: Request<'_>,
        state: &mut Attributes,
    ) -> Result<Outcome, UpgradeError> {
        let mut draft = state.clone();
        let outcome = self.upgrade_in_place(request, &mut draft)?;
        *state = draft;
        Ok(outcome)
    }

    /// Like [`upgrade`](Self::upgrade), for a caller that throws `state` away after an error.
    pub(crate) fn upgrade_in_place(
        &self,
        request: Request<'_>,
        state: &mut Attributes,
    ) -> Result<Outcome, UpgradeError> {
        let Request { provider, resource_type, .. } = request;
        let _span = tracing::info_span!("upgrade", provider, resource_type).entered();
        if state.root.is_null() {
            return Ok(Outcome::Current);
        }
        let outcome = request.due()?;
        if let Outcome::Upgraded { from, to } = outcome {
            let no_chain =
                || UpgradeError::NoStep { resource_type: resource_type.to_owned(), from };
            let chain = self.chain(provider, resource_type).ok_or_else(no_chain)?;
            chain.run(resource_type, from, to, state)?;
        }
        Ok(outcome)
    }

    /// The first version on the way from `from` to `to` that there is no step for.
    pub(crate) fn missing_step(
        &self,
        provider: &str,
        resource_type: &str,
        from: u64,
        to: u64,
    ) -> Option<u64> {
        match self.chain(provider, resource_type) {
            Some(chain) => chain.route(from, to).err(),
            None => (from < to).then_some(from),
        }
    }

    /// Why the step from `from` is left to the provider, if its chain says.
    pub(crate) fn why_missing(
        &self,
        provider: &str,
        resource_type: &str,
        from: u64,
    ) -> Option<&'static str> {
        let mut steps = self.chain(provider, resource_type)?.steps();
        steps.find(|(versions, _)| versions.contains(&from))?.1
    }
}
