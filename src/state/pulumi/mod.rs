//! Pulumi states: the output of `stack export`, and the checkpoints of a self-managed backend.

pub(crate) mod delta;
pub(crate) mod meta;
mod names;
pub(crate) mod outputs;
pub(crate) mod secrets;

use std::borrow::Cow;
use std::collections::HashMap;

use semver::Version;

use super::error::StateError;
use super::json::{Object, Raw};

/// What format 4 may list under `features`. None of them changes how outputs are stored.
const FEATURES: [&str; 8] = [
    "refreshBeforeUpdate",
    "views",
    "hooks",
    "taint",
    "replaceWith",
    "snippets-prototype",
    "extensionParameterization",
    "byteString",
];

pub(crate) struct State<'a> {
    pub(crate) version: u64,
    pub(crate) written_by: Option<Cow<'a, str>>,
    pub(crate) unwritable: Option<Unwritable>,
    pub(crate) secrets_provider: Option<Object<'a>>,
    /// Those that a provider manages.
    pub(crate) resources: Vec<Resource<'a>>,
}

/// Why a state may be read, but must not be written.
pub(crate) enum Unwritable {
    FormatTooOld {
        version: u64,
    },
    FormatTooNew {
        version: u64,
    },
    UnknownFeature(String),
    /// An update is running, or was interrupted.
    PendingOperations,
}

pub(crate) struct Resource<'a> {
    pub(crate) object: Object<'a>,
    pub(crate) urn: Cow<'a, str>,
    pub(crate) token: Cow<'a, str>,
    /// The Pulumi release of its provider, where the state records one.
    pub(crate) provider_release: Option<Version>,
}

impl Resource<'_> {
    pub(crate) fn package(&self) -> &str {
        self.token.split(':').next().unwrap_or_default()
    }
}

pub(super) fn is_state(root: &Object<'_>) -> Result<bool, StateError> {
    let is_object = |key| root.field(key).map(|found| found.is_some_and(Raw::is_object));
    Ok(match root.field("version")? {
        Some(version) => {
            version.whole_number().is_ok() && (is_object("deployment")? || is_object("checkpoint")?)
        }
        None => {
            is_object("latest")? && (root.member("target")?.or(root.member("stack")?)).is_some()
        }
    })
}

/// A checkpoint without one is a stack that was never deployed.
pub(super) fn deployment<'a>(root: &Object<'a>) -> Result<Option<Object<'a>>, StateError> {
    match (root.object("deployment")?, root.object("checkpoint")?) {
        (Some(deployment), _) => Ok(Some(deployment)),
        (None, Some(checkpoint)) => checkpoint.object("latest"),
        (None, None) => root.object("latest"),
    }
}

impl<'a> State<'a> {
    pub(crate) fn index(root: &Object<'a>) -> Result<Self, StateError> {
        let version = root.whole_number("version")?.unwrap_or(0);
        let mut state = Self {
            version,
            written_by: None,
            unwritable: check_format(root, version)?,
            secrets_provider: None,
            resources: Vec::new(),
        };
        let Some(deployment) = deployment(root)? else { return Ok(state) };
        if let Some(manifest) = deployment.object("manifest")? {
            state.written_by = manifest.string("version")?;
        }
        if state.unwritable.is_none() && !deployment.array("pending_operations")?.is_empty() {
            state.unwritable = Some(Unwritable::PendingOperations);
        }
        state.secrets_provider = deployment.object("secrets_providers")?;
        state.resources = index_resources(deployment.array("resources")?)?;
        Ok(state)
    }
}

fn check_format(root: &Object<'_>, version: u64) -> Result<Option<Unwritable>, StateError> {
    if version < 3 {
        return Ok(Some(Unwritable::FormatTooOld { version }));
    }
    if version > 4 {
        return Ok(Some(Unwritable::FormatTooNew { version }));
    }
    for feature in root.array("features")? {
        let feature = feature.string()?;
        if !FEATURES.contains(&feature.as_ref()) {
            return Ok(Some(Unwritable::UnknownFeature(feature.into_owned())));
        }
    }
    Ok(None)
}

fn index_resources(all: Vec<Raw<'_>>) -> Result<Vec<Resource<'_>>, StateError> {
    // A provider comes before the resources that use it.
    let mut releases = HashMap::new();
    let mut resources = Vec::new();
    for raw in all {
        let object = raw.object()?;
        let (urn, token) = (object.required("urn")?.string()?, object.required("type")?.string()?);
        if token.starts_with("pulumi:providers:") {
            let reference = format!("{urn}::{}", object.string("id")?.unwrap_or_default());
            releases.extend(release_of(&object)?.map(|release| (reference, release)));
        }
        // The engine reads an external resource anew on every run, and never from its outputs.
        let managed = object.is_true("custom")? && !object.is_true("external")?;
        if managed && !token.starts_with("pulumi:") {
            let provider = object.string("provider")?;
            let provider_release = provider.and_then(|name| releases.get(name.as_ref()).cloned());
            resources.push(Resource { object, urn, token, provider_release });
        }
    }
    Ok(resources)
}

fn release_of(provider: &Object<'_>) -> Result<Option<Version>, StateError> {
    let version = provider.object("inputs")?.and_then(|inputs| inputs.exact("version"));
    let version = version.filter(|raw| raw.is_string()).map(Raw::string).transpose()?;
    Ok(version.filter(|text| text.len() < 256).and_then(|v| v.trim_start_matches('v').parse().ok()))
}
