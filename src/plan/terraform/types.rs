//! The walk for `--retype` and `--forget`. It comes first, and all else is planned for the state
//! that it leaves.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use super::addresses::ProviderAddresses;
use super::forget;
use super::retype::Retyper;
use crate::plan::context::Context;
use crate::plan::draft::Draft;
use crate::plan::repair::Repair;
use crate::plan::target::TargetRelease;
use crate::state::StateError;
use crate::state::terraform::address::Source;
use crate::state::terraform::restructure::Restructuring;
use crate::state::terraform::{SeenAddresses, State};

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
    let mut retyper = Retyper { workdir: context.workdir, taken: addresses_in(state)? };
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
        draft.applicable.insert(repair.clone());
        let Some(source) = &providers.meaning(provider, context, &mut unsaid)?.source else {
            continue;
        };
        let target = targets
            .entry(Rc::clone(source))
            .or_insert_with(|| TargetRelease::terraform(source, context));
        let edit = match repair {
            Repair::Retype { new, .. } => retyper.plan(&resource, &instances, new, target, draft),
            _ => forget::plan(&resource, &instances, target, context, draft)?,
        };
        if let Some(edit) = edit {
            edits.add(&resource, edit);
        }
    }
    Ok(Restructured { text: edits.apply(state)?, targets })
}

/// The addresses of the resources. An instance that is there twice must not be forgotten twice.
fn addresses_in(state: &State<'_>) -> Result<HashSet<String>, StateError> {
    let (mut addresses, mut seen) = (HashSet::new(), SeenAddresses::default());
    for resource in state.resources()? {
        let resource = resource?;
        resource.instances()?.try_for_each(|instance| seen.add(&instance?))?;
        addresses.insert(resource.address);
    }
    Ok(addresses)
}
