//! Runs the resources of a recorded stack through a registry, as a linked provider would.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::Value;

use super::stack::{self, RecordedResource};
use crate::engine::catalogue::Catalogue;
use crate::engine::target::Position;
use crate::link::resource::{LinkedType, Ran, Upgraded};
use crate::link::review::{Review, chain_faults};
use crate::plan::{Identified, Options};
use crate::state::StateError;
use crate::state::pulumi::secrets::bare;

/// How many resources a [`replay`] went through without a fault.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Replayed {
    /// Steps ran on these.
    pub upgraded: usize,
    /// These are at the target version.
    pub current: usize,
    /// These need a step that the chain declares as the provider's, so nothing was checked.
    pub left_to_provider: usize,
}

/// Why a stack does not pass.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// The bytes are no state.
    #[error(transparent)]
    Unusable(#[from] StateError),
    /// All that is wrong, one to a line.
    #[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))]
    Faults(Vec<Fault>),
}

/// One thing that is wrong. It names attributes, and never holds their values.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// What kind of thing.
    pub kind: FaultKind,
    /// The resource's URN, or the Terraform type of a chain.
    pub place: String,
    /// The cause and its remedy.
    pub message: String,
}

/// What a [`replay`] looks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// A value is gone, and no step declares that it removes it.
    LostValue,
    /// A secret, or something derived from one, would be stored in plain text.
    LostSecrecy,
    /// A step is due, and the chain lacks it or the flag holds it.
    SkippedStep,
    /// The version rose, though a step left in place what it declares that it removes.
    VersionWithoutStep,
    /// A chain has a type, a version or an attribute that the provider does not have.
    ChainMisfit,
    /// The upgrade failed.
    Failed,
    /// It could not be checked.
    Unchecked,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place.escape_debug(), self.message)
    }
}

impl Fault {
    pub(super) fn new(kind: FaultKind, place: &str, message: impl fmt::Display) -> Self {
        Self { kind, place: place.to_owned(), message: message.to_string() }
    }

    pub(super) fn sealed(urn: &str) -> Self {
        let message = "it has a sealed secret; export the stack with --show-secrets";
        Self::new(FaultKind::Unchecked, urn, message)
    }
}

/// Checks the registry of `options` against a Pulumi stack, under both values of the flag.
///
/// Each resource of a provider that has chains is upgraded for the release that `options` give,
/// or else for the newest in the provider's catalogue.
///
/// # Example
/// ```
/// use upstate::{Options, Rollout, cross_test::replay};
///
/// let stack = br#"{"version": 3, "deployment": {"resources": [{
///     "urn": "trail", "type": "aws:cloudtrail/trail:Trail", "custom": true,
///     "outputs": {"id": "audit", "arn": "arn:aws:cloudtrail:::trail/audit"}
/// }]}}"#;
///
/// let replayed = replay(stack, &Options::new().rollout(Rollout::default().enable("aws")))?;
///
/// assert_eq!(replayed.upgraded, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// For each [`FaultKind`], and if the stack has no resource to check.
pub fn replay(stack: &[u8], options: &Options<'_>) -> Result<Replayed, ReplayError> {
    let mut replay = Replay { options, replayed: Replayed::default(), faults: Vec::new() };
    let mut providers = BTreeSet::new();
    for resource in stack::read(stack, options)? {
        let provider = resource.provider();
        if options.registry.resource_types(&provider).next().is_none() {
            continue;
        }
        let Some(catalogue) = options.catalogue_of_package(&provider) else {
            let message = "its provider has no catalogue; add one with `Options::catalogue`";
            replay.fault(FaultKind::Unchecked, &resource.urn, message);
            continue;
        };
        if providers.insert(provider.clone()) {
            replay.check_chains(&provider, catalogue);
        }
        replay.check_resource(&resource, &provider, catalogue);
    }
    if replay.replayed == Replayed::default() && replay.faults.is_empty() {
        let message = "it has no Pulumi resource of a provider that the registry has chains for";
        replay.fault(FaultKind::Unchecked, "the stack", message);
    }
    if replay.faults.is_empty() {
        Ok(replay.replayed)
    } else {
        Err(ReplayError::Faults(replay.faults))
    }
}

struct Replay<'o> {
    options: &'o Options<'o>,
    replayed: Replayed,
    faults: Vec<Fault>,
}

impl Replay<'_> {
    fn fault(&mut self, kind: FaultKind, place: &str, message: impl fmt::Display) {
        self.faults.push(Fault::new(kind, place, message));
    }

    fn check_chains(&mut self, provider: &str, catalogue: &Catalogue) {
        let registry = self.options.registry;
        for name in registry.resource_types(provider) {
            let Some((chain, entry)) =
                registry.chain(provider, name).zip(catalogue.types.get(name))
            else {
                self.fault(FaultKind::ChainMisfit, name, "the provider has no such type");
                continue;
            };
            for fault in chain_faults(chain, entry.highest(), &entry.pulumi_fields(entry.highest()))
            {
                self.fault(FaultKind::ChainMisfit, name, fault);
            }
        }
    }

    fn check_resource(
        &mut self,
        resource: &RecordedResource,
        provider: &str,
        catalogue: &Catalogue,
    ) {
        let Some(Identified { resource_type, entry, written_under, .. }) =
            resource.identify(catalogue)
        else {
            let message = "its token is not in the catalogue, or its `__meta` is malformed";
            return self.fault(FaultKind::Unchecked, &resource.urn, message);
        };
        let release = match self.options.releases.get(provider) {
            Some(given) => Position::of(given, catalogue).lower(),
            None => Some(written_under.end - 1),
        };
        let Some((release, target)) = release.and_then(|it| Some((it, entry.version_in(it)?)))
        else {
            let message = format!("the target release is not known to have {resource_type}");
            return self.fault(FaultKind::Unchecked, &resource.urn, message);
        };
        let linked = LinkedType {
            registry: self.options.registry,
            provider,
            resource_type,
            target,
            framework: entry.framework.contains(&release),
            fields: &entry.pulumi_fields(target),
        };
        self.upgrade(resource, &linked, self.is_flag_on(resource, catalogue));
    }

    /// The flag's value in the provider as it ships.
    fn is_flag_on(&self, resource: &RecordedResource, catalogue: &Catalogue) -> bool {
        let in_code = catalogue.pulumi.as_ref().is_some_and(|it| it.sets_flag_from.is_some());
        in_code || self.options.rollout.decide(&resource.package, None).on
    }

    fn upgrade(&mut self, resource: &RecordedResource, linked: &LinkedType<'_>, is_flag_on: bool) {
        let urn = &resource.urn;
        if resource.meta().is_some_and(|meta| meta.stored(false).version() == linked.target) {
            self.replayed.current += 1;
            return;
        }
        // Pulumi unwraps secrets before a provider sees them.
        let Some(Value::Object(unwrapped)) = bare(&resource.outputs) else {
            return self.faults.push(Fault::sealed(urn));
        };
        let run = |zero_default| linked.upgrade(unwrapped.clone(), zero_default, [0; 32]);
        if !is_flag_on && matches!(run(false), Ok(Ran::HeldByFlag)) {
            let message = "it has no `__meta` and the flag is off, so a refresh would lose its \
                           migration; turn the flag on in the rollout of the options";
            self.fault(FaultKind::SkippedStep, urn, message);
        }
        match run(true) {
            Ok(Ran::Upgraded(upgraded)) => {
                self.replayed.upgraded += 1;
                self.check_values(urn, &Review::of(linked, &upgraded));
                self.check_secrecy(resource, linked, &upgraded);
            }
            Ok(Ran::NeedsProvider { from }) => self.check_gap(urn, linked, from),
            Ok(Ran::Current | Ran::HeldByFlag) => self.replayed.current += 1,
            Err(error) => self.fault(FaultKind::Failed, urn, error),
        }
    }

    fn check_gap(&mut self, urn: &str, linked: &LinkedType<'_>, from: u64) {
        if linked.registry.why_missing(linked.provider, linked.resource_type, from).is_some() {
            self.replayed.left_to_provider += 1;
        } else {
            let message =
                format!("no step runs from version {from}; add it, or declare it `provider_only`");
            self.fault(FaultKind::SkippedStep, urn, message);
        }
    }

    fn check_values(&mut self, urn: &str, review: &Review) {
        for path in &review.lost {
            let message =
                format!("`{path}` loses its value; move it, or declare it with `removes`");
            self.fault(FaultKind::LostValue, urn, message);
        }
        for path in &review.left_over {
            let message =
                format!("the version rose, but `{path}` is still there; have its step remove it");
            self.fault(FaultKind::VersionWithoutStep, urn, message);
        }
        for path in &review.unknown {
            let message = format!("a step sets `{path}`, which the schema lacks");
            self.fault(FaultKind::ChainMisfit, urn, message);
        }
    }

    /// Runs the steps again with the envelopes on. What only then comes out secret is given away.
    fn check_secrecy(
        &mut self,
        resource: &RecordedResource,
        linked: &LinkedType<'_>,
        unwrapped: &Upgraded<'_>,
    ) {
        let wrapped = stack::shown(&resource.outputs).map(|it| linked.upgrade(it, true, [0; 32]));
        let Some(Ok(Ran::Upgraded(wrapped))) = wrapped else {
            let message = "its steps fail where its secrets are marked";
            return self.fault(FaultKind::Failed, &resource.urn, message);
        };
        for property in &wrapped.rewritten.new_secrets {
            let by_link = unwrapped.rewritten.new_secrets.contains(property) && property != "id";
            let by_name = resource.outputs.child(property).is_some_and(|old| old.secret);
            let by_schema = linked.fields.values().any(|it| it.name == *property && it.secret);
            if !(by_link || by_name || by_schema) {
                let message = format!(
                    "`{property}` comes from a secret, and would be stored in plain text; \
                     do not declare its source `not_secret`, or call `mark_secret`"
                );
                self.fault(FaultKind::LostSecrecy, &resource.urn, message);
            }
        }
    }
}
