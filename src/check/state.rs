//! From the planner's notes on a state to findings.

use super::finding::{Finding, FindingKind, Severity, Verdict};
use super::providers::no_release;
use crate::plan::{Concern, Coverage, Note, ProviderSummary};
use crate::state::terraform::resource_address::type_in;

pub(crate) fn of_state(
    notes: &[Note],
    providers: &[ProviderSummary],
    coverage: Coverage,
) -> Vec<Finding> {
    let untargeted = providers.iter().filter(|it| it.target.is_none());
    let mut findings: Vec<Finding> =
        untargeted.map(|it| no_release(&it.provider, it.name())).collect();
    findings.extend(notes.iter().filter_map(of_note));
    let Coverage { instances, checked } = coverage;
    if checked < instances && findings.iter().all(|it| it.verdict() == Verdict::Ready) {
        findings.push(Finding::unchecked("some instances were compared with no release"));
    }
    findings
}

fn of_note(note: &Note) -> Option<Finding> {
    use {FindingKind as Kind, Severity::*};
    let (kind, severity, blocks) = match note.concern {
        Concern::None => return None,
        Concern::Unchecked | Concern::LeftToBridge => (Kind::Unchecked, Warning, false),
        Concern::TypeRemoved => (Kind::TypeRemoved, Error, true),
        Concern::TypeSuperseded => (Kind::Deprecated, Warning, false),
        Concern::NewerThanTarget => (Kind::NewerThanTarget, Error, true),
        Concern::IdentityRefused => (Kind::Identity, Error, false),
        Concern::IdentityAwkward => (Kind::Identity, Warning, false),
        Concern::IdentityBehind => (Kind::Identity, Info, false),
        Concern::IdentitySchemasFail => (Kind::Identity, Error, true),
        Concern::StepFails(_) => (Kind::StepFails, Error, true),
        Concern::StepSkipped => (Kind::StepFails, Error, false),
        Concern::StepWarns => (Kind::StepFails, Warning, false),
        Concern::NeedsRoute => (Kind::NeedsRoute, Error, false),
        Concern::ProviderMoved => (Kind::ProviderMoved, Error, false),
        Concern::IdChanges => (Kind::IdChanges, Warning, false),
        Concern::ValueDropped(_) => (Kind::ValueDropped, Warning, false),
    };
    let attribute = match &note.concern {
        Concern::StepFails(attribute) | Concern::ValueDropped(attribute) => attribute.clone(),
        _ => None,
    };
    // A URN has a Pulumi token, and no Terraform type.
    let address = note.address.as_deref().filter(|it| !it.starts_with("urn:"));
    let resource_type = address.and_then(type_in);
    let (cause, remedy) = note.cause_and_remedy();
    let to_try = (note.concern == Concern::LeftToBridge)
        .then_some("to try the steps here, pass --upgrade-pulumi");
    let message = resource_type.map_or_else(|| cause.to_owned(), |it| format!("{it}: {cause}"));
    Some(Finding {
        address: note.address.clone(),
        resource_type: resource_type.map(str::to_owned),
        attribute,
        remedy: remedy.or(to_try).map(str::to_owned),
        blocks: blocks && note.repair.is_none(),
        repair: note.repair.clone(),
        ..Finding::new(kind, severity, message)
    })
}
