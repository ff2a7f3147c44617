//! A remote state's place in a journal, and the way back from there to the state.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::address::{Address, Store};
use super::attribute::{Attribute, Role, Secrecy};
use super::backends::descriptor_named;
use super::settings::Settings;
use super::tool::Tool;
use super::url::without_secrets;
use crate::error::{Error, ErrorKind, Result};

/// A remote state as a journal keeps it: with no secret.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Saved {
    backend: String,
    name: String,
    identity: String,
    settings: Map<String, Value>,
    /// The settings that were given, and are left out wholly or in part.
    withheld: Vec<String>,
    is_block: bool,
    #[serde(default)]
    may_lack_lock: bool,
    #[serde(default)]
    tool: Option<Tool>,
    folder: PathBuf,
}

/// The part of a value that a journal may keep.
fn kept_part(attribute: &Attribute, value: &Value) -> Option<Value> {
    match (attribute.secrecy, value) {
        (Secrecy::Secret | Secrecy::SecretUrl, _) => None,
        (Secrecy::Url, Value::String(text)) => without_secrets(text).map(Value::from),
        (Secrecy::PartlySecret(open_part), Value::String(text)) => open_part(text).map(Value::from),
        _ => Some(value.clone()),
    }
}

impl Saved {
    pub(crate) fn of(state: &Address) -> Self {
        let given = &state.store.settings;
        let (mut settings, mut withheld) = (Map::new(), Vec::new());
        for attribute in given.descriptor.attributes {
            let value = match attribute.role {
                Role::Locates(_) | Role::Pinned => given.value(attribute.name),
                Role::Plain => given.values.get(attribute.name).cloned(),
                Role::Ignored | Role::AliasOf(_) => None,
            };
            let Some(value) = value else { continue };
            let kept = kept_part(attribute, &value);
            if kept.as_ref() != Some(&value) {
                withheld.push(attribute.name.to_owned());
            }
            if let Some(kept) = kept {
                settings.insert(attribute.name.to_owned(), kept);
            }
        }
        Self {
            backend: given.descriptor.name.to_owned(),
            name: state.name.clone(),
            identity: state.identity(),
            settings,
            withheld,
            is_block: given.is_block,
            may_lack_lock: given.may_lack_lock,
            tool: given.tool,
            folder: given.folder.clone(),
        }
    }

    /// As [`Address::identity`] gave it.
    pub(crate) fn identity(&self) -> &str {
        &self.identity
    }

    pub(crate) fn lacks_secrets(&self) -> bool {
        !self.withheld.is_empty()
    }

    /// Finds the state again. What was withheld comes from the first of `sources` that leads to
    /// its store, and `overrides` go over all.
    pub(crate) fn open(
        &self,
        sources: &[Settings],
        overrides: &[(String, String)],
    ) -> Result<Address> {
        let Some(descriptor) = descriptor_named(&self.backend) else {
            let message = "the journal names a backend that this upstate does not have";
            return Err(Error::config(message).hint("use a newer upstate"));
        };
        let mut settings = Settings::of_block(descriptor, &self.settings)?;
        (settings.is_block, settings.folder) = (self.is_block, self.folder.clone());
        let names_a_lock = |(name, _): &(String, String)| descriptor.lock_attribute(name).is_some();
        settings.may_lack_lock = self.may_lack_lock && !overrides.iter().any(names_a_lock);
        settings.tool = self.tool;
        // The file may have been edited since, and one store's secrets must not go to another.
        let source = sources.iter().find(|source| self.state_in((*source).clone()).is_ok());
        let withheld = || self.withheld.iter().filter_map(|name| descriptor.attribute(name));
        for attribute in withheld() {
            if let Some(value) = self.recover(attribute, source) {
                settings.values.insert(attribute.name, value);
            }
        }
        for (name, value) in overrides.iter().filter(|(name, _)| descriptor.knows(name)) {
            settings.set(name, value.as_str().into())?;
        }
        let missing = withheld().find(|it| it.is_pinned() && !settings.is_given(it.name));
        if let Some(Attribute { name, .. }) = missing {
            let message = format!("its {name} may hold a secret, so upstate did not keep it");
            return Err(Error::usage(message).hint(format!("pass -backend-config={name}=...")));
        }
        self.state_in(settings)
    }

    /// The whole value of a setting that was withheld.
    fn recover(&self, attribute: &Attribute, source: Option<&Settings>) -> Option<Value> {
        if let Some(given) = source.and_then(|source| source.values.get(attribute.name)) {
            return Some(given.clone());
        }
        // A variable may have the password that a kept address lacks, or be about another.
        let value = Value::from(attribute.in_environment()?);
        match self.settings.get(attribute.name) {
            Some(kept) if kept_part(attribute, &value).as_ref() != Some(kept) => None,
            _ => Some(value),
        }
    }

    /// The state, if these settings lead to the store that it was saved from.
    fn state_in(&self, settings: Settings) -> Result<Address> {
        let state = Store::open(settings)?.state(&self.name);
        if state.identity() != self.identity {
            let message = "the settings now lead to another store than they did then";
            return Err(Error::new(ErrorKind::Refused, message)
                .hint("check the environment and -backend-config"));
        }
        Ok(state)
    }
}
