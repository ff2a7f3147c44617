//! `--retype`: whether a resource may be given another type, and whether it should be.

use std::collections::HashSet;

use crate::engine::release_schema::Mode;
use crate::plan::draft::Draft;
use crate::plan::finding::{Finding, RetypeFault};
use crate::plan::likeness::compare_types;
use crate::plan::report::ChangeKind;
use crate::plan::target::TargetRelease;
use crate::plan::verdict::{Verdict, is_known_to_have, judge};
use crate::plan::workdir::Workdir;
use crate::state::terraform::resource_address::ResourceAddress;
use crate::state::terraform::restructure::ResourceEdit;
use crate::state::terraform::{Instance, Resource};

pub(super) struct Retyper<'w> {
    pub(super) workdir: &'w dyn Workdir,
    /// The addresses that resources have, or are to have.
    pub(super) taken: HashSet<String>,
}

impl Retyper<'_> {
    /// Gives the edit, or else notes why there is none.
    pub(super) fn plan<'n>(
        &mut self,
        resource: &Resource<'_>,
        instances: &[Instance<'_>],
        new: &'n str,
        target: &TargetRelease<'_>,
        draft: &mut Draft,
    ) -> Option<ResourceEdit<'n>> {
        let old = &*resource.resource_type;
        let checked = check_schemas(old, new, target)
            .and_then(|()| instances.iter().try_for_each(|it| check_version(it, old, new, target)))
            .and_then(|()| check_configuration(resource, new, self.workdir))
            .and_then(|address| self.taken.insert(address).then_some(()).ok_or(RetypeFault::Taken));
        if let Err(fault) = checked {
            let refusal = Finding::RetypeRefused { target: target.named(), old, new, fault };
            draft.note(&resource.address, &refusal);
            return None;
        }
        for instance in instances {
            draft.change(ChangeKind::Retype, Some(&instance.address), old, new);
        }
        Some(ResourceEdit::Retype(new))
    }
}

/// The finding, if the resource's block has been given a successor of its type.
pub(super) fn due<'r>(
    resource: &'r Resource<'_>,
    target: &TargetRelease<'_>,
    workdir: &dyn Workdir,
) -> Option<Finding<'r>> {
    let old = &*resource.resource_type;
    let successors = target.successors?.of_type(Mode::Managed, old);
    // A type that the release lacks has a note of its own.
    if successors.is_empty() || !is_known_to_have(target, old) {
        return None;
    }
    let new = successors.iter().find(|new| check_configuration(resource, new, workdir).is_ok())?;
    Some(Finding::RetypeIsDue { old, new })
}

/// Gives the new address. Unless the configuration has moved there, the next plan destroys it.
fn check_configuration(
    resource: &Resource<'_>,
    new: &str,
    workdir: &dyn Workdir,
) -> Result<String, RetypeFault> {
    let address = ResourceAddress::parse(&resource.address).ok_or(RetypeFault::NotDeclared)?;
    let declares = |of_type| workdir.declares(&address, of_type).map_err(RetypeFault::NotAtHand);
    if declares(&resource.resource_type)? {
        return Err(RetypeFault::StillDeclared);
    }
    if declares(new)? { Ok(address.with_type(new)) } else { Err(RetypeFault::NotDeclared) }
}

fn check_schemas(old: &str, new: &str, target: &TargetRelease<'_>) -> Result<(), RetypeFault> {
    let schema = target.steps.schema.as_ref().ok_or(RetypeFault::NoSchema)?;
    let old = schema.resources.get(old).ok_or(RetypeFault::OldTypeAbsent)?;
    let new = schema.resources.get(new).ok_or(RetypeFault::NewTypeAbsent)?;
    compare_types(schema, old.body, new.body).map_err(RetypeFault::Differs)
}

/// The schemas tell only of an instance that is at the version which both types have.
fn check_version(
    instance: &Instance<'_>,
    old: &str,
    new: &str,
    target: &TargetRelease<'_>,
) -> Result<(), RetypeFault> {
    let [as_old, as_new] = [old, new].map(|it| judge(target, it, instance.schema_version, None));
    let is_unknown = |it: &Verdict<'_>| it.finding.as_ref().is_some_and(Finding::leaves_unchecked);
    let is_current = |it: &Verdict<'_>| it.finding.is_none() && it.raise_to.is_none();
    if is_unknown(&as_old) || is_unknown(&as_new) {
        Err(RetypeFault::NoSchema)
    } else if as_old.raise_to.is_some() {
        Err(RetypeFault::Behind)
    } else if is_current(&as_old) && is_current(&as_new) {
        Ok(())
    } else {
        Err(RetypeFault::OtherVersion)
    }
}
