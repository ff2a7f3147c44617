//! What differs between the recorded store and the configured one.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value as Json;

use super::schema::{AttributeValues, MASK, Schema, without_nulls};
use super::store_config::{StoreConfig, StoreProvider};
use crate::workdir::inputs::Inputs;

/// One way in which the configuration differs from the record of `init`.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Change")]
pub(crate) struct BackendChange {
    pub(crate) kind: BackendChangeKind,
    /// The names of the attributes that differ.
    pub(crate) attributes: Vec<String>,
    pub(crate) effect: Effect,
    /// What was recorded and what is configured, with all that may be secret masked.
    pub(crate) values: Vec<Difference>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "ChangeKind")]
pub(crate) enum BackendChangeKind {
    StoreConfig,
    StoreType,
    ProviderConfig,
    ProviderUsed,
    ProviderUpgraded,
    ProviderDowngraded,
    StoreAdded,
    StoreRemoved,
    BackendToStateStore,
    StateStoreToBackend,
}

/// What a change means for the state.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Effect {
    /// The state stays where it is: `init -reconfigure`.
    AccessOnly,
    /// Only the store itself could say.
    Unknown,
    /// The state is looked for in another place: `init -migrate-state`.
    MovesState,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Difference {
    /// An attribute, or one of `store`, `provider`, `supply` and `version`.
    pub(crate) name: String,
    /// Null if it was unset.
    pub(crate) from: Json,
    /// Null if it is unset.
    pub(crate) to: Json,
}

impl BackendChange {
    fn of(
        kind: BackendChangeKind,
        effect: Effect,
        name: &str,
        from: impl Serialize,
        to: impl Serialize,
    ) -> Self {
        let (from, to) = (serde_json::json!(from), serde_json::json!(to));
        let values = vec![Difference { name: name.to_owned(), from, to }];
        Self { kind, attributes: Vec::new(), effect, values }
    }

    fn in_settings(
        kind: BackendChangeKind,
        effect: Effect,
        schema: Schema,
        pair: [&AttributeValues; 2],
    ) -> Option<Self> {
        let [before, after] = pair.map(without_nulls);
        let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
        let differing = names.into_iter().filter(|name| before.get(*name) != after.get(*name));
        let attributes: Vec<_> = differing.cloned().collect();
        if attributes.is_empty() {
            return None;
        }
        let difference = |name: &String| {
            let shown = |it: &AttributeValues| {
                it.get(name).map_or(Json::Null, |it| schema.masked(name, it))
            };
            Difference { name: name.clone(), from: shown(&before), to: shown(&after) }
        };
        let values: Vec<_> = attributes.iter().map(difference).collect();
        Some(Self { kind, attributes, effect, values })
    }
}

impl Difference {
    /// A value for people to read.
    pub(crate) fn text(value: &Json) -> String {
        match value {
            Json::Null => "(unset)".to_owned(),
            Json::String(text) if text == MASK => MASK.to_owned(),
            other => other.to_string(),
        }
    }
}

/// Every change, where the tools stop at the first.
pub(super) fn between(
    before: Option<&StoreConfig>,
    after: Option<&StoreConfig>,
    inputs: &Inputs,
) -> Vec<BackendChange> {
    let local = StoreConfig::implied();
    let (old, new) = (before.unwrap_or(&local), after.unwrap_or(&local));
    let is_same_kind = old.kind == new.kind && old.provider.is_some() == new.provider.is_some();
    let effect = match old.location(inputs).zip(new.location(inputs)) {
        Some((old, new)) if is_same_kind && old == new => Effect::AccessOnly,
        // A state store may well keep its states where a backend did.
        None if is_same_kind || old.provider.is_some() && after.is_some() => Effect::Unknown,
        None if new.provider.is_some() && before.is_some() => Effect::Unknown,
        _ => Effect::MovesState,
    };
    let whole = |kind| {
        let name = |store: Option<&StoreConfig>| store.map(|store| store.kind.clone());
        BackendChange::of(kind, effect, "store", name(before), name(after))
    };
    let mut changes = match (before.map(|it| &it.provider), after.map(|it| &it.provider)) {
        (None, None) => return Vec::new(),
        (None, Some(_)) => return vec![whole(BackendChangeKind::StoreAdded)],
        (Some(_), None) => return vec![whole(BackendChangeKind::StoreRemoved)],
        (Some(None), Some(Some(_))) => return vec![whole(BackendChangeKind::BackendToStateStore)],
        (Some(Some(_)), Some(None)) => return vec![whole(BackendChangeKind::StateStoreToBackend)],
        (Some(Some(old)), Some(Some(new))) => in_provider(old, new),
        (Some(None), Some(None)) => Vec::new(),
    };
    if is_same_kind {
        let (kind, pair) = (BackendChangeKind::StoreConfig, [&old.settings, &new.settings]);
        changes.extend(BackendChange::in_settings(kind, effect, new.schema(), pair));
    } else {
        changes.push(whole(BackendChangeKind::StoreType));
    }
    changes
}

fn in_provider(old: &StoreProvider, new: &StoreProvider) -> Vec<BackendChange> {
    let effect = Effect::Unknown;
    let versions = |kind| BackendChange::of(kind, effect, "version", &old.version, &new.version);
    let used = if old.source.identity() != new.source.identity() {
        let (from, to) = (old.source.to_string(), new.source.to_string());
        Some(BackendChange::of(BackendChangeKind::ProviderUsed, effect, "provider", from, to))
    } else if old.supply != new.supply {
        let (from, to) = (old.supply, new.supply);
        Some(BackendChange::of(BackendChangeKind::ProviderUsed, effect, "supply", from, to))
    } else {
        match old.version.cmp(&new.version) {
            Ordering::Less => Some(versions(BackendChangeKind::ProviderUpgraded)),
            Ordering::Greater => Some(versions(BackendChangeKind::ProviderDowngraded)),
            Ordering::Equal => None,
        }
    };
    let (kind, pair) = (BackendChangeKind::ProviderConfig, [&old.settings, &new.settings]);
    let configured = BackendChange::in_settings(kind, effect, Schema::default(), pair);
    used.into_iter().chain(configured).collect()
}
