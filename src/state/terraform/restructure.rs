//! Gives resources another type, or removes them. The dependencies and check results that name
//! them follow.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::resource_address::ResourceAddress;
use super::{Instance, Resource, State};
use crate::state::StateError;
use crate::state::json::{Object, Splice};

const DEPENDENCIES: &str = "dependencies";
const CHECK_RESULTS: &str = "check_results";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ResourceEdit<'n> {
    Retype(&'n str),
    Remove,
}

#[derive(Default)]
pub(crate) struct Restructuring<'n> {
    /// By where in the document the resource starts.
    by_place: HashMap<usize, ResourceEdit<'n>>,
    /// By the address of its block in the configuration, which is how others name it.
    by_block: HashMap<String, ResourceEdit<'n>>,
}

impl<'n> Restructuring<'n> {
    pub(crate) fn add(&mut self, resource: &Resource<'_>, edit: ResourceEdit<'n>) {
        self.by_place.insert(resource.object.raw.range().start, edit);
        let address = ResourceAddress::parse(&resource.address);
        self.by_block.extend(address.map(|it| (it.without_keys(), edit)));
    }

    /// The new text of the state, if there is any edit.
    pub(crate) fn apply(&self, state: &State<'_>) -> Result<Option<String>, StateError> {
        if self.by_place.is_empty() {
            return Ok(None);
        }
        let (mut splice, mut removed) = (Splice::new(&state.root), Vec::new());
        for (index, resource) in state.resources()?.enumerate() {
            let resource = resource?;
            match self.by_place.get(&resource.object.raw.range().start) {
                Some(ResourceEdit::Remove) => {
                    removed.push(index);
                    continue;
                }
                Some(&ResourceEdit::Retype(new)) => {
                    splice.set(&resource.object, "type", &new.into())?;
                }
                None => {}
            }
            for instance in resource.instances()? {
                self.follow_dependencies(&instance?, &mut splice)?;
            }
        }
        splice.remove_items(state.root.required("resources")?, &removed)?;
        self.follow_check_results(&state.root, &mut splice)?;
        Ok(Some(splice.finish()))
    }

    /// What `address` becomes. `None` if its resource is removed.
    fn follow(&self, address: &str) -> Option<String> {
        let Some(parsed) = ResourceAddress::parse(address) else { return Some(address.to_owned()) };
        match self.by_block.get(&parsed.without_keys()) {
            Some(ResourceEdit::Retype(new)) => Some(parsed.with_type(new)),
            Some(ResourceEdit::Remove) => None,
            None => Some(address.to_owned()),
        }
    }

    fn follow_dependencies<'a>(
        &self,
        Instance { object, .. }: &Instance<'a>,
        splice: &mut Splice<'a>,
    ) -> Result<(), StateError> {
        let (mut sorted, mut has_changed) = (BTreeSet::new(), false);
        for dependency in object.items(DEPENDENCIES)? {
            let old = dependency.string()?;
            let new = self.follow(&old);
            has_changed |= new.as_deref() != Some(&old);
            sorted.extend(new);
        }
        if !has_changed {
            Ok(())
        } else if sorted.is_empty() {
            splice.remove(object, DEPENDENCIES)
        } else {
            splice.set(object, DEPENDENCIES, &Value::from_iter(sorted))
        }
    }

    fn follow_check_results<'a>(
        &self,
        root: &Object<'a>,
        splice: &mut Splice<'a>,
    ) -> Result<(), StateError> {
        let Some(list) = root.field(CHECK_RESULTS)? else { return Ok(()) };
        let (results, mut removed) = (list.array()?, Vec::new());
        for (index, result) in results.iter().enumerate() {
            let result = result.object()?;
            let block = result.string("config_addr")?.unwrap_or_default();
            match self.by_block.get(&*block) {
                Some(ResourceEdit::Remove) => removed.push(index),
                Some(ResourceEdit::Retype(_)) => {
                    self.follow_field(&result, "config_addr", splice)?;
                    for object in result.items("objects")? {
                        self.follow_field(&object.object()?, "object_addr", splice)?;
                    }
                }
                None => {}
            }
        }
        if !removed.is_empty() && removed.len() == results.len() {
            // As Terraform writes that there are none.
            return splice.set(root, CHECK_RESULTS, &Value::Null);
        }
        splice.remove_items(list, &removed)
    }

    fn follow_field<'a>(
        &self,
        object: &Object<'a>,
        name: &str,
        splice: &mut Splice<'a>,
    ) -> Result<(), StateError> {
        match object.string(name)?.and_then(|old| self.follow(&old)) {
            Some(new) => splice.set(object, name, &new.into()),
            None => Ok(()),
        }
    }
}
