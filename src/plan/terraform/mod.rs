//! Walks a Terraform or OpenTofu state, and plans each of its instances.

mod addresses;
mod batch;
mod forget;
mod identity;
mod instance;
mod retype;
mod types;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use semver::Version;

use addresses::ProviderAddresses;
use batch::Task;
use identity::IdentityAction;
use instance::ManagedInstance;
use types::Restructured;

use super::action::{Action, Grounds};
use super::census::{Census, Standing};
use super::context::{Context, Depth};
use super::draft::{Draft, Provenance};
use super::finding::Finding;
use super::perform::Performer;
use super::report::{ChangeKind, Format, Status};
use super::target::TargetRelease;
use crate::state::StateError;
use crate::state::json::{Object, Raw, Splice};
use crate::state::terraform::address::Source;
use crate::state::terraform::{Body, Instance, Resource, SeenAddresses, State, legacy, writer};

/// Gives the new text if there is one to write.
pub(super) fn plan(
    root: Object<'_>,
    format_version: u64,
    context: Context<'_>,
    draft: &mut Draft,
) -> Result<(Provenance, Option<String>), StateError> {
    let written_by = writer::read(&root)?.map(String::from);
    let new_text = match format_version {
        ..=3 => {
            let converted = legacy::convert(&root, format_version)?;
            draft.reformat(format_version, 4);
            for loss in &converted.losses {
                draft.note_on_file(&Finding::LostInConversion(loss));
            }
            plan_format_4(Raw::index(&converted.text, &mut Vec::new())?.object()?, context, draft)?
        }
        4 => plan_format_4(root, context, draft)?,
        version => {
            draft.note_on_file(&Finding::FormatTooNew { version });
            None
        }
    };
    Ok((Provenance { format: Format::Terraform, format_version, written_by }, new_text))
}

fn plan_format_4(
    root: Object<'_>,
    context: Context<'_>,
    draft: &mut Draft,
) -> Result<Option<String>, StateError> {
    let state = State::index(root)?;
    let Restructured { text, targets } = types::plan(&state, context, draft)?;
    let censuses = targets.into_iter().map(|(source, it)| (source, Census::new(it))).collect();
    let Some(text) = text else { return plan_instances(state, censuses, context, draft) };
    let mut spans = Vec::new();
    let restructured = State::index(Raw::index(&text, &mut spans)?.object()?)?;
    plan_instances(restructured, censuses, context, draft).map_err(|error| {
        // Its line is one of the new text, so the fault is looked for again in the file's own.
        let again = plan_instances(state, BTreeMap::new(), context, &mut Draft::default());
        again.err().unwrap_or(error)
    })
}

/// `censuses` has those of the providers that have been met already.
fn plan_instances<'a>(
    state: State<'a>,
    mut censuses: BTreeMap<Rc<Source>, Census<'a>>,
    context: Context<'a>,
    draft: &mut Draft,
) -> Result<Option<String>, StateError> {
    let mut planner = TerraformPlanner {
        context,
        draft,
        splice: Splice::new(&state.root),
        addresses: ProviderAddresses::default(),
        is_large: state.root.raw.range().len() > 1 << 20,
        waiting: Vec::new(),
    };
    if planner.is_large {
        // A list of this size that had to grow would leave its old copies behind.
        let count = state.root.items("resources")?.count().min(state.root.raw.range().len() / 256);
        planner.draft.reserve(count);
        planner.splice.reserve(if context.depth.gives_bytes() { 4 * count } else { 0 });
    }
    planner.raise_writer_version(&state.root)?;
    let mut seen = SeenAddresses::default();
    let built_in = Source::built_in().identity();
    for resource in state.resources()? {
        let resource = resource?;
        let shared_source =
            planner.plan_provider(&resource, &resource.object, resource.provider)?;
        for (index, instance) in resource.instances()?.enumerate() {
            let instance = instance?;
            seen.add(&instance)?;
            let own_source =
                planner.plan_provider(&resource, &instance.object, instance.provider)?;
            if !resource.managed {
                continue;
            }
            let source = match own_source.as_ref().or(shared_source.as_ref()) {
                // Terraform's own provider has no releases to plan for.
                Some(source) if **source == built_in => continue,
                Some(source) if !context.judges(&source.name) => continue,
                Some(source) => source,
                None => {
                    planner.draft.coverage.count(false);
                    continue;
                }
            };
            let census = censuses
                .entry(Rc::clone(source))
                .or_insert_with(|| Census::new(TargetRelease::terraform(source, context)));
            if index == 0 {
                planner.note_due_retype(&resource, &census.target);
            }
            planner.plan_instance(&resource, instance, census)?;
        }
    }
    planner.perform_waiting()?;
    let TerraformPlanner { mut splice, addresses, .. } = planner;
    censuses.into_values().for_each(|census| census.summarise(draft));
    addresses.note_moves(context, draft);
    if draft.status() != Status::Pending || !context.depth.gives_bytes() {
        return Ok(None);
    }
    state.raise_serial(&mut splice)?;
    Ok(Some(splice.finish()))
}

struct TerraformPlanner<'a, 'c> {
    context: Context<'a>,
    draft: &'c mut Draft,
    splice: Splice<'a>,
    addresses: ProviderAddresses<'a>,
    is_large: bool,
    /// Slow tasks wait here until there are enough to share among threads.
    waiting: Vec<Task<'a>>,
}

impl<'a> TerraformPlanner<'a, '_> {
    fn raise_writer_version(&mut self, root: &Object<'a>) -> Result<(), StateError> {
        let Some(wanted) = &self.context.options.terraform_version else { return Ok(()) };
        let stored = root.string(writer::KEY)?;
        let text = stored.as_deref().unwrap_or("0.0.0").trim_start_matches('v');
        match text.parse::<Version>().or_else(|_| format!("{text}.0").parse()) {
            Ok(version) if version >= *wanted => {}
            Ok(_) => {
                let wanted = wanted.to_string();
                self.draft.change(ChangeKind::WriterVersion, None, stored, wanted.as_str());
                self.splice.set(root, writer::KEY, &wanted.into())?;
            }
            Err(_) => self.draft.note_on_file(&Finding::WriterVersionUnusual),
        }
        Ok(())
    }

    /// Rewrites the `provider` of `holder` if that is to change, and gives its source.
    fn plan_provider(
        &mut self,
        resource: &Resource<'a>,
        holder: &Object<'a>,
        address: Option<Raw<'a>>,
    ) -> Result<Option<Rc<Source>>, StateError> {
        let Some(address) = address else { return Ok(None) };
        let meaning = self.addresses.meaning(address, self.context, self.draft)?;
        if !resource.address.starts_with("module.") {
            meaning.is_in_root.set(true);
        }
        if let Some(new_text) = &meaning.new_text
            && self.context.depth.gives_bytes()
        {
            self.splice.set(holder, "provider", new_text)?;
        }
        Ok(meaning.source.clone())
    }

    fn note_due_retype(&mut self, resource: &Resource<'a>, target: &TargetRelease<'a>) {
        let is_refused = self.context.options.repairs.of_type(&resource.resource_type).is_some();
        if !is_refused && let Some(finding) = retype::due(resource, target, self.context.workdir) {
            self.draft.note(&resource.address, &finding);
        }
    }

    fn plan_instance(
        &mut self,
        resource: &Resource<'a>,
        instance: Instance<'a>,
        census: &mut Census<'a>,
    ) -> Result<(), StateError> {
        let (body, is_flat) = match instance.body {
            Body::Json(body) => (body, false),
            Body::Flat(body) => (body, true),
            Body::Null => return Ok(()),
        };
        let resource_type = resource.resource_type.clone();
        let mut attributes = census.count(&resource_type, instance.schema_version, is_flat);
        let mut identity =
            instance.identity.as_ref().map(|it| census.count_identity(&resource_type, it));
        // One reason is enough, and the same lack of knowledge is not told twice.
        identity.take_if(|it| attributes.is_refused() || !attributes.is_checked && !it.is_checked);

        let steps = Arc::clone(&census.target.steps);
        let is_checked = attributes.is_checked && identity.as_ref().is_none_or(|it| it.is_checked);
        self.draft.coverage.count(is_checked && !steps.is_broken());
        if steps.is_broken() {
            return Ok(());
        }
        // At any other version, an attribute that the release lacks may be one that a step needs.
        let is_to_repair =
            census.target.repair && steps.schema.is_some() && attributes.note.is_none();
        let notes = [attributes.note.take(), identity.as_mut().and_then(|it| it.note.take())];
        for note in notes.into_iter().flatten() {
            census.note(self.draft, &instance.address, note);
        }

        let Standing { raise_to, entry, .. } = attributes;
        // With no binary, conforming would do nothing, and not the work of the repair.
        let conform = census.target.conform && (steps.binary.is_some() || !is_to_repair);
        let action = Action::decide(Grounds {
            raise_to,
            is_flat,
            conform,
            repair: is_to_repair,
            ..Grounds::default()
        });
        let on_identity = match identity {
            Some(Standing { is_removed: true, .. }) => Some(IdentityAction::Remove),
            Some(Standing { raise_to: Some(to), .. }) => {
                Some(IdentityAction::Raise { to, or_remove: census.target.repair })
            }
            _ => None,
        };
        if action.is_none() && on_identity.is_none() {
            return Ok(());
        }
        let is_slow = steps.binary.is_some() || self.is_large && self.context.depth != Depth::Audit;
        let instance =
            ManagedInstance { instance, resource_type, body, is_flat, is_to_repair, entry, steps };
        self.waiting.push(Task { action, on_identity, instance });
        if !is_slow || self.waiting.len() >= batch::SIZE {
            self.perform_waiting()?;
        }
        Ok(())
    }

    fn perform_waiting(&mut self) -> Result<(), StateError> {
        let Context { options, depth, .. } = self.context;
        let (draft, splice) = (&mut *self.draft, &mut self.splice);
        let mut performer = Performer { registry: options.registry, depth, draft, splice };
        batch::run(&mut performer, &self.waiting, options.threads)?;
        self.waiting.clear();
        Ok(())
    }
}
