//! All that is known of a backend without reaching it.

use serde_json::{Map, Value};

use super::attribute::{Attribute, AttributeType, Role};

pub(crate) struct Descriptor {
    /// The type of its block. Journals keep it, so it never changes.
    pub(crate) name: &'static str,
    /// Those of its URLs. Reports use the first.
    pub(super) schemes: &'static [&'static str],
    pub(super) attributes: &'static [Attribute],
    pub(super) lock: LockRule,
    /// Whether the lock stays when its holder is killed.
    pub(super) lock_outlives_process: bool,
    /// Whether a state's old bytes can be put back, and then be read as they were. If not, states
    /// are compared by their contents, and a rollback raises the serial.
    pub(super) accepts_old_bytes: bool,
    /// Whether the tools take no bytes for no state, and not for a damaged one.
    pub(super) empty_is_absent: bool,
    /// The attribute that says how often to try a request again.
    pub(super) retries: Option<&'static str>,
}

/// How to tell which lock the tools take on a state.
pub(super) enum LockRule {
    /// There is one kind, and it is always taken.
    Always,
    /// Only the settings can say.
    NamedBy {
        /// Any of them names a lock.
        attributes: &'static [&'static str],
        /// What to do if none does.
        remedy: &'static str,
    },
}

impl Descriptor {
    pub(crate) fn scheme(&self) -> &'static str {
        self.schemes.first().unwrap_or(&self.name)
    }

    /// The attribute of this name, or the one that the name is an alias of.
    pub(super) fn attribute(&self, name: &str) -> Option<&'static Attribute> {
        let attribute = self.attributes.iter().find(|attribute| attribute.name == name)?;
        match attribute.role {
            Role::AliasOf(other) => self.attribute(other),
            _ => Some(attribute),
        }
    }

    /// The attribute's own name, if it is one of those that name a lock.
    pub(super) fn lock_attribute(&self, name: &str) -> Option<&'static str> {
        let LockRule::NamedBy { attributes, .. } = self.lock else { return None };
        Some(self.attribute(name)?.name).filter(|name| attributes.contains(name))
    }

    pub(crate) fn knows(&self, name: &str) -> bool {
        self.attribute(name).is_some()
    }

    /// Whether it is a table, whose members are attributes too.
    pub(super) fn has_members(&self, name: &str) -> bool {
        let mut outer = self.attributes.iter().filter_map(|it| it.name.split_once('.'));
        outer.any(|(outer, _)| outer == name)
    }

    /// Each of the tools' environment variables with the attribute that it stands for, in the
    /// order in which they are looked at.
    pub(crate) fn variables(&self) -> impl Iterator<Item = (&'static str, &'static str)> + Clone {
        let attributes = self.attributes.iter();
        attributes.flat_map(|it| it.variables.iter().map(|variable| (*variable, it.name)))
    }

    /// Whether a block gives the attribute, under any of its names.
    pub(crate) fn is_given_by(&self, name: &str, block: &Map<String, Value>) -> bool {
        block.contains_key(name)
            || self.attribute(name).is_some_and(|it| self.in_block(it, block).is_some())
    }

    /// The parts of the address at which the tools would look for the state of a block, each
    /// under its attribute's name. A part is `None` if nothing gives it.
    pub(crate) fn locate<'a>(
        &self,
        block: &'a Map<String, Value>,
        variable: impl Fn(&str) -> Option<&'a str>,
    ) -> Vec<(&'static str, Option<String>)> {
        let mut parts = Vec::new();
        for attribute in self.attributes {
            let Role::Locates(locator) = attribute.role else { continue };
            let mut variables = attribute.variables.iter().chain(locator.implied_by);
            let text = self
                .in_block(attribute, block)
                .or_else(|| variables.find_map(|name| variable(name)))
                .or(locator.default);
            parts.push((attribute.name, text.map(locator.normalise)));
        }
        parts
    }

    /// The text that a block gives the attribute, under its name or else a deprecated one.
    pub(super) fn in_block<'a>(
        &self,
        attribute: &Attribute,
        block: &'a Map<String, Value>,
    ) -> Option<&'a str> {
        let deprecated = self.attributes.iter().filter(|other| {
            matches!(other.role, Role::AliasOf(name) if name == attribute.name)
                && other.of_type != AttributeType::Unknown
        });
        let mut texts = [attribute].into_iter().chain(deprecated).filter_map(|named| {
            match named.name.split_once('.') {
                Some((outer, inner)) => block.get(outer)?.get(inner)?.as_str(),
                None => block.get(named.name)?.as_str(),
            }
        });
        texts.find(|text| !text.is_empty() || attribute.may_be_empty)
    }
}
