//! The resources of a recorded Pulumi stack, with their secrets opened.

use semver::Version;
use serde_json::{Map, Value};

use crate::engine::catalogue::Catalogue;
use crate::engine::{Entropy, Kind, Node};
use crate::plan::{Identified, Options, identify};
use crate::rollout::terraform_name;
use crate::state::compression::Compression;
use crate::state::pulumi::State;
use crate::state::pulumi::meta::{self, Meta};
use crate::state::pulumi::secrets::{Envelopes, Vault};
use crate::state::{Document, StateError};
use crate::text;

pub(super) struct RecordedResource {
    pub(super) urn: String,
    pub(super) token: String,
    pub(super) package: String,
    /// The Pulumi release of its provider.
    pub(super) release: Option<Version>,
    /// A secret whose key is not at hand is opaque.
    pub(super) outputs: Node,
}

/// Those that a provider manages. `options` may have the passphrase.
pub(super) fn read(
    stack: &[u8],
    options: &Options<'_>,
) -> Result<Vec<RecordedResource>, StateError> {
    let unpacked = Compression::of(stack).unpack(stack)?;
    let (text, _) = text::decode(&unpacked)?;
    let mut spans = Vec::new();
    let Document::Pulumi(root) = Document::recognise(&text, &mut spans)? else {
        return Ok(Vec::new());
    };
    let state = State::index(&root)?;
    let vault = Vault::of(state.secrets_provider.as_ref(), options.passphrase.as_ref());
    let mut resources = Vec::new();
    for resource in &state.resources {
        let Some(outputs) = resource.object.object("outputs")? else { continue };
        resources.push(RecordedResource {
            urn: resource.urn.to_string(),
            token: resource.token.to_string(),
            package: resource.package().to_owned(),
            release: resource.provider_release.clone(),
            outputs: Envelopes::new(&vault).open(&outputs.map()?.into()),
        });
    }
    Ok(resources)
}

impl RecordedResource {
    /// The Terraform name of its provider.
    pub(super) fn provider(&self) -> String {
        terraform_name(&self.package)
    }

    /// `None` if it is not well formed.
    pub(super) fn meta(&self) -> Option<Meta> {
        let property = self.outputs.child(meta::KEY).map(Node::to_json).transpose().ok()?;
        Meta::read(property.as_ref()).ok()
    }

    pub(super) fn identify<'c>(&self, catalogue: &'c Catalogue) -> Option<Identified<'c>> {
        let stored = self.meta()?.stored(false).version();
        identify(catalogue, &self.token, self.release.as_ref(), stored).ok()
    }

    pub(super) fn has_sealed_secret(&self) -> bool {
        self.outputs.any(&|node| matches!(&node.kind, Kind::Opaque(opaque) if opaque.sealed))
    }
}

/// Outputs as `stack export --show-secrets` writes them. `None` if one is still sealed.
pub(super) fn shown(outputs: &Node) -> Option<Map<String, Value>> {
    match Envelopes::new(&Vault::Locked).seal(outputs, "", &mut Entropy::default()) {
        Ok(Value::Object(properties)) => Some(properties),
        _ => None,
    }
}
