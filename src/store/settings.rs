//! The settings of one store, whether a URL, a fleet file or a backend block gave them.
//!
//! They hold secrets, so they cannot be printed. Errors name a setting and never its value.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use url::Url;

use super::attribute::{Attribute, AttributeType, ForOneState, Role};
use super::descriptor::{Descriptor, LockRule};
use super::tool::Tool;
use super::url::{query_pairs, web};
use crate::error::{Error, Result};

#[derive(Clone)]
pub(crate) struct Settings {
    pub(super) descriptor: &'static Descriptor,
    /// By the names in the descriptor, and never by an alias. The environment gives the rest.
    pub(super) values: BTreeMap<&'static str, Value>,
    /// They are a whole backend block, so what they leave out is known to be off.
    pub(super) is_block: bool,
    /// `init` may be given a lock that the block does not name.
    pub(super) may_lack_lock: bool,
    /// Whose variables apply, where that is known.
    pub(super) tool: Option<Tool>,
    /// Whether the tools' variables fill the gaps.
    pub(super) reads_environment: bool,
    /// What relative paths start from.
    pub(super) folder: PathBuf,
}

/// What is known of the lock that the state's own tool takes.
#[derive(Clone, Copy)]
pub(crate) enum LockStatus {
    Known,
    /// The tool takes none.
    Off,
    /// It may take one that upstate has not been told of.
    Unknown {
        remedy: &'static str,
    },
}

impl Settings {
    pub(crate) fn new(descriptor: &'static Descriptor) -> Self {
        Self {
            descriptor,
            values: BTreeMap::new(),
            is_block: false,
            may_lack_lock: false,
            tool: None,
            reads_environment: true,
            folder: PathBuf::new(),
        }
    }

    /// A whole backend block, as `init` records it. Unknown names are a later release's.
    pub(crate) fn of_block(
        descriptor: &'static Descriptor,
        block: &Map<String, Value>,
    ) -> Result<Self> {
        let mut settings = Self { is_block: true, ..Self::new(descriptor) };
        for (name, value) in block {
            settings.set(name, value.clone())?;
        }
        Ok(settings)
    }

    pub(crate) fn descriptor(&self) -> &'static Descriptor {
        self.descriptor
    }

    #[must_use]
    pub(crate) fn relative_to(self, folder: &Path) -> Self {
        Self { folder: std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned()), ..self }
    }

    #[must_use]
    pub(crate) fn of_tool(self, tool: Tool) -> Self {
        Self { tool: Some(tool), ..self }
    }

    /// A null or an empty text sets nothing.
    pub(crate) fn set(&mut self, name: &str, value: Value) -> Result<()> {
        let attribute = self.descriptor.attribute(name);
        let is_unset = match &value {
            Value::String(text) => text.is_empty() && !attribute.is_some_and(|it| it.may_be_empty),
            Value::Array(items) => items.is_empty(),
            other => other.is_null(),
        };
        match attribute {
            Some(_) if is_unset => {}
            Some(_) if self.descriptor.has_members(name) => {
                self.set_members(name, value)?;
            }
            Some(attribute) => {
                self.values.insert(attribute.name, value);
            }
            None if self.is_block => {}
            None => {
                // What stands in a name's place with no value may be a piece of a secret.
                let is_name = |it: char| it.is_ascii_alphabetic() || "_.3".contains(it);
                let is_shown = !is_unset && name.len() < 50 && name.chars().all(is_name);
                let name = if is_shown { name } else { "of that name" };
                let message = format!("the {} backend has no setting {name}", self.descriptor.name);
                return Err(Error::config(message).hint("check the name"));
            }
        }
        Ok(())
    }

    fn set_members(&mut self, name: &str, value: Value) -> Result<()> {
        let members = match structured(value) {
            Value::Array(mut one) if one.len() == 1 => one.remove(0),
            other => other,
        };
        let Value::Object(members) = members else {
            let message = format!("{name} must be one table, such as {{NAME = \"VALUE\"}}");
            return Err(Error::config(message));
        };
        for (key, member) in members {
            self.set(&format!("{name}.{key}"), member)?;
        }
        Ok(())
    }

    /// Sets each pair in the query of a URL.
    pub(super) fn set_query(&mut self, query: &str) -> Result<()> {
        for (name, value) in query_pairs(query)? {
            self.set(&name, value.into())?;
        }
        Ok(())
    }

    /// Whether `name` says where the state is, and has been given another value than `text`.
    pub(crate) fn would_be_moved_by(&self, name: &str, text: &str) -> bool {
        let attribute = self.descriptor.attribute(name);
        let Some(attribute @ Attribute { role: Role::Locates(locator), .. }) = attribute else {
            return false;
        };
        let given = self.values.get(attribute.name).cloned().map(as_text);
        given.is_some_and(|given| (locator.normalise)(&given) != (locator.normalise)(text))
    }

    /// Whether it was set other than by the environment.
    pub(super) fn is_given(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    pub(super) fn value(&self, name: &str) -> Option<Value> {
        if let Some(given) = self.values.get(name) {
            return Some(given.clone());
        }
        let attribute = self.descriptor.attribute(name).filter(|_| self.reads_environment)?;
        let text = attribute.in_environment_of(self.tool)?;
        match attribute.for_one_state {
            Some(rule) if !self.is_for_this_state(&text, rule) => None,
            _ => Some(text.into()),
        }
    }

    /// Outside a block, a value in the environment may be meant for another state.
    fn is_for_this_state(&self, text: &str, rule: ForOneState) -> bool {
        let state = self.text(rule.state).unwrap_or_default();
        let in_environment =
            self.descriptor.attribute(rule.state).and_then(|it| it.in_environment());
        self.is_block || in_environment.as_ref() == Some(&state) || (rule.fits)(text, &state)
    }

    /// For a block that `init` may be given more of. `on_offer` has the attributes of the files
    /// beside it that are meant for `-backend-config`.
    pub(crate) fn allow_for_more(&mut self, on_offer: &[String]) {
        let mut offered = on_offer.iter().filter_map(|name| self.descriptor.lock_attribute(name));
        self.may_lack_lock = matches!(self.lock_status(), Ok(LockStatus::Off))
            || offered.any(|name| !matches!(self.names_a_lock(name), Ok(true)));
    }

    fn names_a_lock(&self, name: &str) -> Result<bool> {
        match self.descriptor.attribute(name).map(|it| it.of_type) {
            Some(AttributeType::Flag) => self.flag(name),
            _ => Ok(self.value(name).is_some()),
        }
    }

    pub(super) fn lock_status(&self) -> Result<LockStatus> {
        let LockRule::NamedBy { attributes, remedy } = self.descriptor.lock else {
            return Ok(LockStatus::Known);
        };
        if self.may_lack_lock {
            let remedy = "`init` may be given a lock that its block lacks, so run `init` or pass \
                          the same -backend-config; if it has no lock, pass -lock=false";
            return Ok(LockStatus::Unknown { remedy });
        }
        for name in attributes {
            if self.names_a_lock(name)? {
                return Ok(LockStatus::Known);
            }
        }
        Ok(if self.is_block { LockStatus::Off } else { LockStatus::Unknown { remedy } })
    }

    /// The setting that gives several of these stores one lock, though that is for one state only.
    pub(crate) fn lock_that_is_wrongly_shared(stores: &[&mut Self]) -> Option<&'static str> {
        let mut locked_states = HashMap::new();
        for store in stores {
            let LockRule::NamedBy { attributes, .. } = store.descriptor.lock else { continue };
            for &name in attributes.iter().filter(|name| store.is_given(name)) {
                let rule = store.descriptor.attribute(name).and_then(|it| it.for_one_state);
                let Some(rule) = rule else { continue };
                let state = store.text(rule.state);
                let earlier = locked_states.insert(store.text(name), state.clone());
                if earlier.is_some_and(|earlier| earlier != state) {
                    return Some(name);
                }
            }
        }
        None
    }

    pub(crate) fn text(&self, name: &str) -> Option<String> {
        self.value(name).map(as_text)
    }

    pub(super) fn required(&self, name: &str) -> Result<String> {
        let backend = self.descriptor.name;
        self.text(name).ok_or_else(|| {
            Error::config(format!("the {backend} backend needs {name}")).hint("set it")
        })
    }

    /// A required name that goes into a host name or a path as it is.
    pub(super) fn plain_name(&self, name: &str) -> Result<String> {
        let text = self.required(name)?;
        let is_plain = text.bytes().all(|it| it.is_ascii_alphanumeric() || b"-._$".contains(&it));
        if !is_plain || text.starts_with('.') {
            let message = format!("{name} may hold only letters, digits, dots, - and _");
            return Err(Error::config(message).hint("credentials go elsewhere"));
        }
        Ok(text)
    }

    /// A flag, where leaving it out is not the same as `false`.
    pub(super) fn choice(&self, name: &str) -> Result<Option<bool>> {
        match self.text(name).map(|text| text.to_ascii_lowercase()).as_deref() {
            None => Ok(None),
            Some("true" | "1") => Ok(Some(true)),
            Some("false" | "0") => Ok(Some(false)),
            Some(_) => Err(Error::config(format!("{name} must be true or false"))),
        }
    }

    pub(super) fn flag(&self, name: &str) -> Result<bool> {
        Ok(self.choice(name)? == Some(true))
    }

    pub(super) fn number(&self, name: &str) -> Result<Option<u64>> {
        let number = self.text(name).map(|text| text.parse()).transpose();
        number.map_err(|_| Error::config(format!("{name} must be a whole number")))
    }

    pub(super) fn list(&self, name: &str) -> Vec<String> {
        match self.value(name).map(structured) {
            None => Vec::new(),
            Some(Value::Array(items)) => items.into_iter().map(as_text).collect(),
            Some(one) => vec![as_text(one)],
        }
    }

    pub(super) fn pairs(&self, name: &str) -> Result<Vec<(String, String)>> {
        match self.value(name).map(structured) {
            None => Ok(Vec::new()),
            Some(Value::Object(map)) => Ok(map.into_iter().map(|(k, v)| (k, as_text(v))).collect()),
            Some(_) => {
                Err(Error::config(format!("{name} must be a table, such as {{NAME = \"VALUE\"}}")))
            }
        }
    }

    pub(super) fn url(&self, name: &str) -> Result<Option<Url>> {
        self.text(name).map(|text| web(name, &text)).transpose()
    }

    pub(super) fn path(&self, path: &str) -> PathBuf {
        match (path.strip_prefix("~/"), std::env::home_dir()) {
            (Some(inside), Some(home)) => home.join(inside),
            _ => self.folder.join(path),
        }
    }

    /// The text of the file that the setting names.
    pub(super) fn file(&self, name: &str) -> Result<Option<String>> {
        let Some(path) = self.text(name) else { return Ok(None) };
        let text = std::fs::read_to_string(self.path(&path)).map_err(|error| {
            Error::config(format!("cannot read the file that {name} names")).caused_by(error)
        })?;
        Ok(Some(text.trim().to_owned()))
    }

    /// For a setting that is either a file's name or what the file would hold.
    pub(super) fn file_or_text(&self, name: &str) -> Result<Option<String>> {
        match self.text(name) {
            Some(path) if self.path(&path).is_file() => self.file(name),
            text => Ok(text),
        }
    }

    /// Equal for two stores that agree on all but `names`, and so can share a sign-in.
    pub(super) fn all_but(&self, names: &[&str]) -> String {
        debug_assert!(names.iter().all(|name| self.descriptor.knows(name)));
        let values: Vec<_> = self.values.iter().filter(|(name, _)| !names.contains(name)).collect();
        let names_file = |name| self.descriptor.attribute(name).is_some_and(|it| it.names_file);
        let depends_on_folder = values.iter().any(|(name, _)| names_file(name));
        let folder = depends_on_folder.then_some(&self.folder);
        format!("{values:?}{folder:?}{:?}{}", self.tool, self.reads_environment)
    }
}

fn as_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

/// Reads a list or a table that was typed as text, as after `-backend-config`.
pub(super) fn structured(value: Value) -> Value {
    let Some(text) = value.as_str().filter(|text| text.starts_with(['{', '['])) else {
        return value;
    };
    let as_toml =
        || toml::from_str::<Map<String, Value>>(&format!("it = {text}")).ok()?.remove("it");
    serde_json::from_str(text).ok().or_else(as_toml).unwrap_or(value)
}
