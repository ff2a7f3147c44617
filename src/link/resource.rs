//! Upgrades the outputs of one resource, as a linked provider has it done.

use serde_json::{Map, Value, json};

use crate::engine::{Chain, Fields, Node, Outcome, Registry, Request};
use crate::error::{Error, ErrorKind, Result};
use crate::state::pulumi::delta;
use crate::state::pulumi::meta::{self, Meta};
use crate::state::pulumi::outputs::{Outputs, Rewritten};
use crate::state::pulumi::secrets::Vault;

/// A resource type as its provider has it now.
pub(crate) struct LinkedType<'a> {
    pub(crate) registry: &'a Registry,
    /// The Terraform name.
    pub(crate) provider: &'a str,
    pub(crate) resource_type: &'a str,
    pub(crate) target: u64,
    pub(crate) framework: bool,
    pub(crate) fields: &'a Fields,
}

pub(crate) enum Ran<'a> {
    Current,
    HeldByFlag,
    /// The registry cannot do the step that starts at `from`.
    NeedsProvider {
        from: u64,
    },
    Upgraded(Box<Upgraded<'a>>),
}

pub(crate) struct Upgraded<'a> {
    pub(crate) from: u64,
    /// With the new `__meta`.
    pub(crate) rewritten: Rewritten,
    pub(super) chain: &'a Chain,
    /// The attributes that the steps were given.
    pub(super) before: Node,
    pub(super) after: Node,
}

impl<'a> LinkedType<'a> {
    pub(crate) fn upgrade(
        &self,
        outputs: Map<String, Value>,
        zero_default: bool,
        seed: [u8; 32],
    ) -> Result<Ran<'a>> {
        let Self { registry, provider, resource_type, fields, .. } = *self;
        let meta = Meta::read(outputs.get(meta::KEY)).map_err(unusable)?;
        let stored = meta.stored(!self.framework && !outputs.contains_key(delta::KEY));
        let request = Request::new(provider, resource_type, stored, self.target);
        let request = request.zero_default(zero_default);
        let (from, to) = match request.due().map_err(unusable)? {
            Outcome::Upgraded { from, to } => (from, to),
            Outcome::HeldByFlag { .. } => return Ok(Ran::HeldByFlag),
            Outcome::Current => return Ok(Ran::Current),
        };
        let Some(chain) = registry.chain(provider, resource_type) else {
            return Ok(Ran::NeedsProvider { from });
        };
        if let Err(from) = chain.route(from, to) {
            return Ok(Ran::NeedsProvider { from });
        }

        let mut old_fields = fields.clone();
        chain.restore_removed(from, to, &mut old_fields);
        let mut outputs = Outputs::read(outputs, old_fields, &Vault::Locked).map_err(unusable)?;
        outputs.assume_secrets();
        let mut attributes = outputs.attributes().with_seed(seed);
        let before = attributes.root.clone();
        registry.upgrade_in_place(request, &mut attributes).map_err(unusable)?;

        let misfit = |error| {
            let message = "the upgraded state does not fit the schema";
            Error::new(ErrorKind::State, message).caused_by(error).at(resource_type)
        };
        let mut rewritten = outputs.rewrite(&attributes, fields).map_err(misfit)?;
        rewritten.properties.insert(meta::KEY.to_owned(), meta.with_version(to));
        if outputs.delta_holds_values {
            // Outputs alone would lose those values. This delta lasts for one call only.
            let Ok(raw) = attributes.to_json() else { return Ok(Ran::NeedsProvider { from }) };
            rewritten.properties.insert(delta::KEY.to_owned(), json!({"replace": {"raw": raw}}));
        }
        let after = attributes.root;
        Ok(Ran::Upgraded(Box::new(Upgraded { from, rewritten, chain, before, after })))
    }
}

/// The outputs cannot be upgraded, for a reason that speaks for itself.
fn unusable(source: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::of(ErrorKind::State, source)
}
