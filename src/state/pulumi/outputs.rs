//! A resource's outputs as [`Attributes`], and back.
//!
//! A property whose attribute no step touched comes back exactly as it was stored, envelopes
//! included. The delta describes the old outputs, so it never comes back.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::delta::{self, DeltaError, Recovered};
use super::meta;
use super::names::{self, Misfit, Names};
use super::secrets::{Envelopes, Vault};
use crate::engine::{Attributes, Entropy, Fields, Kind, Members, Node, StepError};

/// Outputs that have been read with the fields of their stored version.
pub(crate) struct Outputs<'a> {
    stored: Map<String, Value>,
    fields: Fields,
    envelopes: Envelopes<'a>,
    before: Members,
    /// The property behind each attribute.
    properties: HashMap<String, String>,
    /// The delta holds values that the properties lack, which removing it would lose.
    pub(crate) delta_holds_values: bool,
}

/// Outputs at the new version, but for `__meta`.
pub(crate) struct Rewritten {
    pub(crate) properties: Map<String, Value>,
    /// The properties that are new or changed, and hold a secret.
    pub(crate) new_secrets: Vec<String>,
}

impl<'a> Outputs<'a> {
    pub(crate) fn read(
        stored: Map<String, Value>,
        fields: Fields,
        vault: &'a Vault<'a>,
    ) -> Result<Self, DeltaError> {
        let mut envelopes = Envelopes::new(vault);
        let ordinary = stored.iter().filter(|(key, _)| *key != meta::KEY);
        let mut opened: Members = ordinary.map(|(k, v)| (k.clone(), envelopes.open(v))).collect();
        let delta = opened.shift_remove(delta::KEY).filter(|delta| !delta.is_null());
        let recovered = match &delta {
            Some(delta) => delta::recover_resource(&opened, delta)?,
            None => by_fields(opened, &fields),
        };
        let (mut before, mut properties) = (Members::new(), HashMap::new());
        for Recovered { attribute, property, value } in recovered {
            properties.insert(attribute.clone(), property);
            if before.insert(attribute, value).is_some() {
                return Err(DeltaError::Stale);
            }
        }
        let delta_holds_values = delta.as_ref().is_some_and(delta::holds_values);
        Ok(Self { stored, fields, envelopes, before, properties, delta_holds_values })
    }

    /// For outputs whose envelopes were stripped: takes as secret what may have been.
    pub(crate) fn assume_secrets(&mut self) {
        names::mark_secrets(&mut self.before, &self.fields);
    }

    pub(crate) fn attributes(&self) -> Attributes {
        Attributes::from_node(Kind::Object(self.before.clone()).into())
    }

    /// Lays `after` out by the `fields` of the new version.
    pub(crate) fn rewrite(
        &self,
        after: &Attributes,
        fields: &Fields,
    ) -> Result<Rewritten, StepError> {
        // What a delta told us to ignore is no attribute, and stays.
        let mut properties = self.stored.clone();
        for property in self.properties.values().map(String::as_str).chain([delta::KEY]) {
            properties.swap_remove(property);
        }
        let mut entropy: Entropy = after.entropy.clone();
        let mut new_secrets = Vec::new();
        for (name, node) in after.root.members().into_iter().flatten() {
            let old_property = self.properties.get(name).filter(|property| !property.is_empty());
            let property = match old_property {
                Some(property) if !fields.contains_key(name) => property.clone(),
                _ => names::property_name(name, fields),
            };
            let value = if let Some(old) = old_property.filter(|_| self.is_same(name, node, fields))
            {
                let Some(value) = self.stored.get(old) else { continue };
                if *old != property && node.holds_secret() {
                    new_secrets.push(property.clone());
                }
                value.clone()
            } else {
                let field = fields.get(name);
                let laid_out = names::field_to_pulumi(node, field).map_err(|m| misfit(m, name))?;
                if laid_out.holds_secret() {
                    new_secrets.push(property.clone());
                }
                let mut value = self.envelopes.seal(&laid_out, name, &mut entropy)?;
                value.sort_all_objects();
                value
            };
            // A leftover attribute may have the name that a current one has now taken.
            if properties.insert(property, value).is_some() {
                return Err(StepError::Occupied { path: name.clone() });
            }
        }
        Ok(Rewritten { properties, new_secrets })
    }

    /// Whether the attribute's value is unchanged, and looks the same under both layouts.
    fn is_same(&self, name: &str, node: &Node, fields: &Fields) -> bool {
        if self.before.get(name) != Some(node) {
            return false;
        }
        let (old, new) = (self.fields.get(name), fields.get(name));
        match (names::field_to_pulumi(node, old), names::field_to_pulumi(node, new)) {
            (Ok(old), Ok(laid_out)) if new.is_some() => old == laid_out,
            _ => true,
        }
    }
}

fn by_fields(opened: Members, fields: &Fields) -> Vec<Recovered> {
    let names = Names::new(fields);
    let recovered = opened.into_iter().map(|(property, value)| {
        let (attribute, field) = names.attribute(&property);
        let value = names::to_terraform(&value, names::layout_of(field));
        Recovered { attribute, property, value }
    });
    recovered.collect()
}

fn misfit(misfit: Misfit, name: &str) -> StepError {
    match misfit {
        Misfit::Sealed => StepError::opaque(name.to_owned(), true),
        Misfit::Unreadable => StepError::opaque(name.to_owned(), false),
        Misfit::SeveralItems => StepError::unexpected(name, "a list of at most one item"),
    }
}
