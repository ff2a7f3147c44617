//! `--forget`: whether a resource may be taken out of the state, and what is kept to import it.

use serde_json::json;

use crate::engine::{Attributes, Node};
use crate::plan::context::{Context, Depth};
use crate::plan::diff::diff;
use crate::plan::draft::Draft;
use crate::plan::finding::{Finding, ForgetFault};
use crate::plan::forgotten::{Forgotten, StoredId};
use crate::plan::report::ChangeKind;
use crate::plan::target::TargetRelease;
use crate::plan::verdict::{judge, succession};
use crate::state::StateError;
use crate::state::json::Raw;
use crate::state::terraform::resource_address::ResourceAddress;
use crate::state::terraform::restructure::ResourceEdit;
use crate::state::terraform::{Body, Instance, Resource};

/// Gives the edit, or else notes why there is none.
pub(super) fn plan(
    resource: &Resource<'_>,
    instances: &[Instance<'_>],
    target: &TargetRelease<'_>,
    context: Context<'_>,
    draft: &mut Draft,
) -> Result<Option<ResourceEdit<'static>>, StateError> {
    let resource_type = &*resource.resource_type;
    if let Some(fault) = forget_fault(resource_type, target) {
        let refusal = Finding::ForgetRefused { target: target.named(), fault };
        draft.note(&resource.address, &refusal);
        return Ok(None);
    }
    let succession = succession(target, resource_type);
    for instance in instances {
        let attributes = attributes_of(instance)?;
        let forgotten = Forgotten {
            resource: resource.address.clone(),
            key: instance.object.field("index_key")?.map(Raw::value).transpose()?,
            id: id_in(&attributes),
            is_deposed: instance.object.string("deposed")?.is_some(),
            is_tainted: instance.object.string("status")?.as_deref() == Some("tainted"),
            succession: succession.clone(),
        };
        let (address, successor) = (&instance.address, forgotten.import().map(|(it, _)| it));
        let change = draft.change(ChangeKind::Forget, Some(address), resource_type, successor);
        if context.depth == Depth::Diff {
            let schemas = target.entry(resource_type).into_iter();
            let schemas = schemas.flat_map(|entry| entry.schemas.values());
            change.attributes = diff(&attributes, &json!({}).into(), schemas);
        }
        draft.coverage.count(true);
        draft.forgotten.push(forgotten);
    }
    let address = ResourceAddress::parse(&resource.address);
    let is_declared = |it| context.workdir.declares(&it, resource_type).unwrap_or(false);
    if address.is_some_and(is_declared) {
        draft.note(&resource.address, &Finding::ForgottenIsDeclared);
    }
    Ok(Some(ResourceEdit::Remove))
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
