//! Upgrades one instance's attributes: by the provider's binary if it can, else by built-in steps.
//!
//! This is the only path for Terraform and for Pulumi. It writes nothing and notes nothing.

use std::sync::Arc;

use serde_json::{Value, json};

use super::context::Depth;
use super::finding::{FailedCall, Finding};
use super::instance::{Facts, Parse, RawAttributes, Stop, StoredInstance};
use super::obstacle::{self, Obstacle};
use super::report::Format;
use super::secrecy;
use crate::engine::catalogue::Schema;
use crate::engine::provider::{Answer, Input, Provider, ProviderFailure};
use crate::engine::{Attributes, Node, Registry, Request, Stored};
use crate::state::terraform::flatmap;
use crate::upgraders::faults;

#[expect(clippy::large_enum_variant, reason = "the large one is the usual one")]
pub(super) enum Upgraded<Kept> {
    /// The attributes are right as they are.
    Needless,
    /// They would change, but an audit does not work out how.
    Due,
    Done(NewAttributes<Kept>),
}

pub(super) struct NewAttributes<Kept> {
    pub(super) attributes: Attributes,
    pub(super) kept: Kept,
    /// The old attributes, if they are to be compared.
    pub(super) before: Option<Node>,
    pub(super) had_id: bool,
    /// The binary's own schema of the type, if it took part.
    pub(super) binary_schema: Option<Arc<Schema>>,
    /// What the binary warned of.
    pub(super) warnings: Vec<String>,
}

/// The attributes of `instance` at the version `to`, which may be the stored one.
pub(super) fn upgrade_attributes<'a, 'i, I: StoredInstance<'a>>(
    instance: &'i I,
    to: u64,
    registry: &'i Registry,
    depth: Depth,
) -> Result<Upgraded<I::Kept>, Stop<'i>> {
    let facts = instance.facts();
    let can_read = |it: &&dyn Provider| it.version_of(facts.resource_type) >= Some(facts.stored);
    // A built-in step can move Pulumi's sealed values, which a binary would have to be shown.
    let prefers_steps = I::FORMAT == Format::Pulumi
        && registry
            .missing_step(&facts.steps.provider, facts.resource_type, facts.stored, to)
            .is_none();
    let binary = facts.steps.binary.as_deref().filter(|it| can_read(it) && !prefers_steps);
    let upgrade = Upgrade { instance, facts, to, binary, registry, depth };

    let mut declined = None;
    if let Some(binary) = binary {
        match upgrade.ask_binary(binary)? {
            Asked::Answered(upgraded) => return Ok(upgraded),
            Asked::Declined(reason) => declined = Some(reason),
        }
    }
    let obstacle = match upgrade.check_steps()? {
        Readiness::Ready(parse) => return upgrade.run_steps(parse),
        Readiness::Unable(obstacle) => Some(obstacle),
        Readiness::NothingToDo => None,
    };
    // Where neither can do it, the binary's reason says more.
    match obstacle::explain::<I>(facts, to, declined.or(obstacle)) {
        Some(finding) => Err(finding.into()),
        None => Ok(Upgraded::Needless),
    }
}

struct Upgrade<'i, I> {
    instance: &'i I,
    facts: Facts<'i>,
    to: u64,
    /// Only if it can read the instance.
    binary: Option<&'i dyn Provider>,
    registry: &'i Registry,
    depth: Depth,
}

#[expect(clippy::large_enum_variant, reason = "the large one is the usual one")]
enum Asked<Kept> {
    Answered(Upgraded<Kept>),
    /// The built-in steps may still do it.
    Declined(Obstacle),
}

/// Whether the built-in steps can run.
enum Readiness {
    Ready(Parse),
    Unable(Obstacle),
    NothingToDo,
}

impl<'a, 'i, I: StoredInstance<'a>> Upgrade<'i, I> {
    fn ask_binary(&self, binary: &'i dyn Provider) -> Result<Asked<I::Kept>, Stop<'i>> {
        let Facts { resource_type, stored, is_flat, .. } = self.facts;
        if self.is_due()
            && let why @ Some(_) = faults::must_not_run(resource_type, stored, is_flat)
        {
            return Ok(Asked::Declined(Obstacle::StepMissing { from: stored, why }));
        }
        // Only the provider's answer tells whether a current instance fits.
        let is_sure_to_change = self.is_due() || is_flat;
        if self.depth == Depth::Audit && is_sure_to_change {
            if obstacle::detour(self.facts).is_some() {
                return Ok(Asked::Declined(Obstacle::StepMissing { from: stored, why: None }));
            }
            return Ok(Asked::Answered(Upgraded::Due));
        }
        let raw = self.instance.raw(self.to)?;
        let input = match &raw {
            RawAttributes::Json(json) => Input::Json(json),
            RawAttributes::Flat(flat) => Input::Flat(flat),
        };
        let answer = match binary.upgrade(resource_type, stored, input) {
            Ok(answer) => answer,
            Err(ProviderFailure::Broken(error)) => return Err(Stop::BinaryBroken(error)),
            Err(failure) => return Ok(Asked::Declined(Obstacle::BinaryFailed(failure))),
        };
        let before = match raw {
            RawAttributes::Json(json) => json,
            RawAttributes::Flat(flat) => self.expand()?.unwrap_or_else(|| json!(flat)),
        };
        if !is_sure_to_change && answer.attributes == before {
            return Ok(Asked::Answered(Upgraded::Needless));
        }
        let (attributes, kept) = self.instance.read(self.to, Parse::Done(before))?;
        let mut new = self.begin(attributes, kept);
        self.accept(answer, &mut new);
        Ok(Asked::Answered(Upgraded::Done(new)))
    }

    fn check_steps(&self) -> Result<Readiness, Stop<'i>> {
        let Facts { resource_type, stored, is_flat, entry, steps, .. } = self.facts;
        let (registry, is_due) = (self.registry, self.is_due());
        if let Some(from) = registry.missing_step(&steps.provider, resource_type, stored, self.to) {
            let why = registry.why_missing(&steps.provider, resource_type, from);
            return Ok(Readiness::Unable(Obstacle::StepMissing { from, why }));
        }
        if is_flat {
            if let Some(json) = self.expand()? {
                return Ok(Readiness::Ready(Parse::Done(json)));
            }
            let has_types = entry.is_some_and(|entry| entry.schemas.contains_key(&stored));
            if is_due || has_types {
                return Ok(Readiness::Unable(Obstacle::FlatAttributesMisfit));
            }
        }
        if !is_due {
            return Ok(Readiness::NothingToDo);
        }
        let needs_all = self.binary.is_some() || self.compares();
        Ok(Readiness::Ready(if needs_all { Parse::All } else { Parse::OnDemand }))
    }

    fn run_steps(&self, parse: Parse) -> Result<Upgraded<I::Kept>, Stop<'i>> {
        if self.depth == Depth::Audit {
            return Ok(Upgraded::Due);
        }
        let Facts { resource_type, stored, steps, .. } = self.facts;
        let (attributes, kept) = self.instance.read(self.to, parse)?;
        let mut new = self.begin(attributes, kept);
        let request = Request::new(&steps.provider, resource_type, Stored::At(stored), self.to);
        self.registry.upgrade_in_place(request, &mut new.attributes).map_err(I::step_failed)?;

        // This fits the result to the schema, as the binary would have fitted its own.
        if let Some(binary) = self.binary
            && let Ok(result) = new.attributes.root.to_json()
        {
            match binary.upgrade(resource_type, self.to, Input::Json(&result)) {
                Ok(answer) => self.accept(answer, &mut new),
                Err(ProviderFailure::Broken(error)) => return Err(Stop::BinaryBroken(error)),
                Err(failure) => {
                    let call = FailedCall { provider: &steps.provider, version: self.to, failure };
                    return Err(Finding::BinaryFailed(call).into());
                }
            }
        } else if self.is_due() && I::FORMAT == Format::Terraform {
            // Not for Pulumi, whose outputs also hold what no Terraform schema has.
            let (release, attributes) = (steps.release.as_ref(), &mut new.attributes);
            self.registry.drop_removed(&steps.provider, resource_type, release, attributes);
        }
        Ok(Upgraded::Done(new))
    }

    /// Starts from the stored `attributes`.
    fn begin(&self, attributes: Attributes, kept: I::Kept) -> NewAttributes<I::Kept> {
        NewAttributes {
            before: self.compares().then(|| attributes.root.clone()),
            had_id: attributes.has_id(),
            attributes,
            kept,
            binary_schema: None,
            warnings: Vec::new(),
        }
    }

    /// Replaces the attributes with what the binary made of them.
    fn accept(&self, answer: Answer, new: &mut NewAttributes<I::Kept>) {
        new.binary_schema = self.binary_schema();
        let (given, schema) = (&new.attributes.root, new.binary_schema.as_deref());
        let mut output = I::reconcile(given, answer.attributes.into(), schema);
        secrecy::carry(given, &mut output, schema);
        new.attributes = Attributes::from_node(output);
        new.warnings = answer.warnings;
    }

    /// The flat attributes as JSON, if their types are known and fit.
    fn expand(&self) -> Result<Option<Value>, Stop<'i>> {
        let Facts { entry, stored, .. } = self.facts;
        // No recorded release is as old as the steps that read only flat attributes. So where the
        // stored version has no types, only a built-in step may take them over.
        let binary_schema;
        let schema = if self.is_due() {
            entry.and_then(|entry| entry.schema_from(stored))
        } else if let Some(recorded) = entry.and_then(|entry| entry.schemas.get(&stored)) {
            Some(recorded)
        } else {
            binary_schema = self.binary_schema();
            binary_schema.as_deref()
        };
        let Some(schema) = schema else { return Ok(None) };
        Ok(match self.instance.raw(self.to)? {
            RawAttributes::Flat(flat) => flatmap::expand(&flat, schema, self.is_due()),
            RawAttributes::Json(json) => Some(json),
        })
    }

    fn compares(&self) -> bool {
        self.depth.compares() || self.facts.is_to_repair
    }

    fn is_due(&self) -> bool {
        self.to > self.facts.stored
    }

    /// This starts the binary if it is not running.
    fn binary_schema(&self) -> Option<Arc<Schema>> {
        self.binary?.schema(self.facts.resource_type).ok()
    }
}
