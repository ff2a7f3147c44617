//! Which provider an address stands for, and whether the working directory has it by that source.
//! The answers are looked up and never guessed.

use semver::Version;

use super::context::Context;
use super::finding::Finding;
use super::workdir::Workdir;
use crate::state::terraform::address::{Source, TERRAFORM_HOST};

/// Providers that Terraform 0.12 installed by name and that HashiCorp still publishes.
const HASHICORP: &str = "archive aws azuread azurerm azurestack cloudinit consul dns external \
                         google google-beta helm http kubernetes local nomad null random template \
                         tfe time tls vault";

/// Those that moved to their makers' namespaces.
const MOVED: [(&str, &str); 14] = [
    ("aliyun", "alicloud"),
    ("cloudflare", "cloudflare"),
    ("cyrilgdn", "postgresql"),
    ("datadog", "datadog"),
    ("digitalocean", "digitalocean"),
    ("fastly", "fastly"),
    ("gitlabhq", "gitlab"),
    ("grafana", "grafana"),
    ("heroku", "heroku"),
    ("hetznercloud", "hcloud"),
    ("integrations", "github"),
    ("linode", "linode"),
    ("newrelic", "newrelic"),
    ("pagerduty", "pagerduty"),
];

/// The full source of the legacy provider `name`, or why it is unknown.
pub(super) fn resolve<'n>(name: &'n str, context: Context<'_>) -> Result<Source, Finding<'n>> {
    let given = context.options.sources.get(name);
    if name == "terraform" && given.is_none() {
        return Ok(Source::built_in());
    }
    let pins = context.workdir.pins();
    let source = match given {
        Some(source) => source.clone(),
        None => look_up(name, context.workdir)?,
    };
    Ok(with_host(source, pins, TERRAFORM_HOST))
}

/// The full source that `--replace-provider` puts in place of the `stored` one.
pub(super) fn replacement(stored: &Source, new: &Source, workdir: &dyn Workdir) -> Source {
    let public_host = stored.host.as_deref().filter(|_| stored.is_public());
    with_host(new.clone(), workdir.pins(), public_host.unwrap_or(TERRAFORM_HOST))
}

/// A source with no host gets the one that the lock file has it under, or else `otherwise`.
fn with_host(source: Source, pins: &[(Source, Version)], otherwise: &str) -> Source {
    if source.host.is_some() {
        return source;
    }
    let pin = pins.iter().find(|(pin, _)| pin.identity() == source);
    let host = pin.and_then(|(pin, _)| pin.host.as_deref()).unwrap_or(otherwise);
    Source { host: Some(host.to_owned()), ..source }
}

/// How a state uses a provider.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    pub(super) is_in_root: bool,
    /// `--replace-provider` is about to give it to some resources.
    pub(super) is_replacement: bool,
}

/// The finding, if the working directory has another provider in the place of the `stored` one.
pub(super) fn moved<'s>(
    stored: &'s Source,
    usage: Usage,
    workdir: &dyn Workdir,
) -> Option<Finding<'s>> {
    let pins = workdir.try_pins().unwrap_or_default().iter().map(|(pin, _)| pin);
    let declared = workdir.namesake(stored);
    let namesakes = declared.iter().chain(pins.clone().filter(|pin| pin.name == stored.name));
    let required = namesakes.map(Source::identity).find(|it| it != stored)?;
    // `init` also pins what only the state needs, so a pin counts only where modules cannot be
    // read, and not against what the root module says of its own resources.
    let may_be_required = || {
        let is_displaced = usage.is_in_root && declared.is_some();
        !is_displaced && pins.clone().any(|pin| pin.identity() == *stored)
    };
    if workdir.requires(stored).unwrap_or_else(|_| may_be_required()) {
        return None;
    }
    Some(if usage.is_replacement {
        Finding::ReplacementNotRequired { new: stored, required }
    } else {
        Finding::ProviderMoved { stored, required }
    })
}

/// Asks `required_providers`, then the lock file, then the tables above.
fn look_up<'n>(name: &'n str, workdir: &dyn Workdir) -> Result<Source, Finding<'n>> {
    let unreadable = |error| Finding::SourcesUnreadable { name, error };
    let mut found = workdir.declared(name).map_err(unreadable)?;
    if found.is_empty() {
        let pinned = workdir.pins().iter().map(|(pin, _)| pin);
        found.extend(pinned.filter(|pin| pin.name == name).cloned());
    }
    let Some(source) = found.first().map(Source::identity) else {
        return well_known_source(name).ok_or(Finding::SourceUnknown { name });
    };
    if found.iter().any(|other| other.identity() != source) {
        return Err(Finding::SourceAmbiguous { name });
    }
    Ok(source)
}

/// The providers in the tables above.
pub(crate) fn well_known_names() -> impl Iterator<Item = &'static str> {
    HASHICORP.split(' ').chain(MOVED.map(|(_, name)| name))
}

pub(crate) fn well_known_source(name: &str) -> Option<Source> {
    if let Some((namespace, _)) = MOVED.iter().find(|(_, moved)| *moved == name) {
        return Some(Source::new(namespace, name));
    }
    HASHICORP.split(' ').any(|stayed| stayed == name).then(|| Source::new("hashicorp", name))
}
