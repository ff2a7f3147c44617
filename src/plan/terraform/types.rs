//! `--retype` and `--forget`. They come first, and the rest is planned for the state that they leave.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use serde_json::json;

use super::addresses::ProviderAddresses;
use crate::engine::{Attributes, Node};
use crate::plan::context::{Context, Depth};
use crate::plan::diff::diff;
use crate::plan::draft::Draft;
use crate::plan::finding::{Finding, ForgetFault, RetypeFault};
use crate::plan::forgotten::{Forgotten, StoredId};
use crate::plan::likeness::compare_types;
use crate::plan::repair::Repair;
use crate::plan::report::ChangeKind;
use crate::plan::target::TargetRelease;
use crate::plan::verdict::{Verdict, judge, succession};
use crate::state::StateError;
use crate::state::json::Raw;
use crate::state::terraform::address::Source;
use crate::state::terraform::resource_address::ResourceAddress;
use crate::state::terraform::restructure::{ResourceEdit, Restructuring};
use crate::state::terraform::{Body, Instance, Resource, SeenAddresses, State};

#[derive(Default)]
pub(super) struct Restructured<'a> {
    /// `None` if nothing was retyped or forgotten.
    pub(super) text: Option<String>,
    /// The releases that were asked. A provider may have no instance left to ask about.
    pub(super) targets: BTreeMap<Rc<Source>, TargetRelease<'a>>,
}

pub(super) fn plan<'a>(
    state: &State<'_>,
    context: Context<'a>,
    draft: &mut Draft,
) -> Result<Restructured<'a>, StateError> {
    let repairs = &context.options.repairs;
    if !repairs.retypes_any() && !repairs.forgets_any() {
        return Ok(Restructured::default());
    }
    let mut planner = TypePlanner { context, draft, taken: addresses_in(state)? };
    let (mut edits, mut targets) = (Restructuring::default(), BTreeMap::new());
    // What there is to say of providers is said when the instances are planned.
    let (mut providers, mut unsaid) = (ProviderAddresses::default(), Draft::default());
    for resource in state.resources()? {
        let resource = resource?;
        let repair = repairs.of_type(&resource.resource_type).filter(|_| resource.managed);
        let Some(repair) = repair else { continue };
        let instances = resource.instances()?.collect::<Result<Vec<_>, _>>()?;
        let provider = instances.first().and_then(|first| first.provider.or(resource.provider));
        let Some(provider) = provider else { continue };
        planner.draft.applicable.insert(repair.clone());
        let Some(source) = &providers.meaning(provider, context, &mut unsaid)?.source else {
            continue;
        };
        let target = targets
            .entry(Rc::clone(source))
            .or_insert_with(|| TargetRelease::terraform(source, context));
        let edit = match repair {
            Repair::Retype { new, .. } => planner.retype(&resource, &instances, new, target),
            _ => planner.forget(&resource, &instances, target)?,
        };
        if let Some(edit) = edit {
            edits.add(&resource, edit);
        }
    }
    Ok(Restructured { text: edits.apply(state)?, targets })
}

/// The addresses of the resources. A fault is found here, while lines are still those of the file.
fn addresses_in(state: &State<'_>) -> Result<HashSet<String>, StateError> {
    let (mut addresses, mut seen) = (HashSet::new(), SeenAddresses::default());
    for resource in state.resources()? {
        let resource = resource?;
        resource.instances()?.try_for_each(|instance| seen.add(&instance?))?;
        addresses.insert(resource.address);
    }
    Ok(addresses)
}

/// Each of its repairs gives the edit to make, or else notes why there is none.
struct TypePlanner<'a, 'd> {
    context: Context<'a>,
    draft: &'d mut Draft,
    /// The addresses that resources have, or are to have.
    taken: HashSet<String>,
}

impl TypePlanner<'_, '_> {
    fn retype<'n>(
        &mut self,
        resource: &Resource<'_>,
        instances: &[Instance<'_>],
        new: &'n str,
        target: &TargetRelease<'_>,
    ) -> Option<ResourceEdit<'n>> {
        let old = &*resource.resource_type;
        let checked = check_schemas(old, new, target)
            .and_then(|()| instances.iter().try_for_each(|it| check_version(it, old, new, target)))
            .and_then(|()| self.claim_address(resource, new));
        if let Err(fault) = checked {
            let refusal = Finding::RetypeRefused { target: target.named(), old, new, fault };
            self.draft.note(&resource.address, &refusal);
            return None;
        }
        for instance in instances {
            self.draft.change(ChangeKind::Retype, Some(&instance.address), old, new);
        }
        Some(ResourceEdit::Retype(new))
    }

    /// Unless the configuration has moved to the new address, the next plan destroys the resource.
    fn claim_address(&mut self, resource: &Resource<'_>, new: &str) -> Result<(), RetypeFault> {
        let address = ResourceAddress::parse(&resource.address).ok_or(RetypeFault::NotDeclared)?;
        let declares = |resource_type| {
            self.context.workdir.declares(&address, resource_type).map_err(RetypeFault::NotAtHand)
        };
        if declares(&resource.resource_type)? {
            return Err(RetypeFault::StillDeclared);
        }
        if !declares(new)? {
            return Err(RetypeFault::NotDeclared);
        }
        if self.taken.insert(address.with_type(new)) { Ok(()) } else { Err(RetypeFault::Taken) }
    }

    fn forget(
        &mut self,
        resource: &Resource<'_>,
        instances: &[Instance<'_>],
        target: &TargetRelease<'_>,
    ) -> Result<Option<ResourceEdit<'static>>, StateError> {
        let resource_type = &*resource.resource_type;
        if let Some(fault) = forget_fault(resource_type, target) {
            let refusal = Finding::ForgetRefused { target: target.named(), fault };
            self.draft.note(&resource.address, &refusal);
            return Ok(None);
        }
        for instance in instances {
            let attributes = attributes_of(instance)?;
            let forgotten = Forgotten {
                resource: resource.address.clone(),
                key: instance.object.field("index_key")?.map(Raw::value).transpose()?,
                id: id_in(&attributes),
                is_deposed: instance.object.string("deposed")?.is_some(),
                is_tainted: instance.object.string("status")?.as_deref() == Some("tainted"),
                succession: succession(target, resource_type),
            };
            let (address, successor) = (&instance.address, forgotten.import().map(|(it, _)| it));
            let change =
                self.draft.change(ChangeKind::Forget, Some(address), resource_type, successor);
            if self.context.depth == Depth::Diff {
                let schemas = target.entry(resource_type).into_iter();
                let schemas = schemas.flat_map(|entry| entry.schemas.values());
                change.attributes = diff(&attributes, &json!({}).into(), schemas);
            }
            self.draft.coverage.count(true);
            self.draft.forgotten.push(forgotten);
        }
        let address = ResourceAddress::parse(&resource.address);
        let is_declared = |it| self.context.workdir.declares(&it, resource_type).unwrap_or(false);
        if address.is_some_and(is_declared) {
            self.draft.note(&resource.address, &Finding::ForgottenIsDeclared);
        }
        Ok(Some(ResourceEdit::Remove))
    }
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

/// `None` if the release is known to lack the type.
fn forget_fault(resource_type: &str, target: &TargetRelease<'_>) -> Option<ForgetFault> {
    match judge(target, resource_type, 0, None).finding {
        Some(Finding::TypeRemoved(_) | Finding::TypeAbsent(_)) => None,
        Some(finding) if finding.leaves_unchecked() => Some(ForgetFault::NotKnownToLack),
        _ if target.release().is_none() => Some(ForgetFault::NotKnownToLack),
        _ => Some(ForgetFault::HasType),
    }
}

/// With their marks. Flat ones stay flat.
fn attributes_of(instance: &Instance<'_>) -> Result<Node, StateError> {
    let json = match instance.body {
        Body::Json(body) | Body::Flat(body) => body.value()?,
        Body::Null => json!({}),
    };
    Ok(instance.marked(Attributes::from_json(json))?.0.root)
}

fn id_in(attributes: &Node) -> StoredId {
    match attributes.child("id") {
        Some(id) if id.secret => StoredId::Sensitive,
        id => id.and_then(Node::text).map_or(StoredId::Missing, |it| StoredId::Text(it.into())),
    }
}
