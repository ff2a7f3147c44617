//! Plans a Terraform or OpenTofu state.

use std::collections::{BTreeMap, HashMap, HashSet};

use semver::Version;

use super::diff::diff;
use super::report::{ChangeKind, Findings, Format, Header, NoteKind, Status};
use super::targets::Target;
use super::{Context, Depth, sources};
use crate::engine::catalogue::Schema;
use crate::engine::{Node, Request, StepSource, Stored};
use crate::state::StateError;
use crate::state::json::{Object, Raw, Splice};
use crate::state::terraform::address::{Provider, ProviderAddress, Source};
use crate::state::terraform::{Body, Instance, State, flatmap, legacy, read_flat};

/// Gives the new text if there is one to write.
pub(super) fn plan(
    root: Object<'_>,
    format_version: u64,
    context: Context<'_>,
    findings: &mut Findings,
) -> Result<(Header, Option<String>), StateError> {
    let written_by = root.string("terraform_version")?.map(String::from);
    let new_text = match format_version {
        ..=3 => {
            let converted = legacy::convert(&root, format_version)?;
            findings.reformat(format_version, 4);
            for warning in converted.warnings {
                findings.note_on_file(NoteKind::Warning, warning);
            }
            plan_format_4(Raw::parse(&converted.text)?.object()?, context, findings)?
        }
        4 => plan_format_4(root, context, findings)?,
        _ => {
            let message =
                format!("format {format_version} is newer than this upstate; use a newer one");
            findings.note_on_file(NoteKind::Unsupported, message);
            None
        }
    };
    Ok((Header { format: Format::Terraform, format_version, written_by }, new_text))
}

fn plan_format_4(
    root: Object<'_>,
    context: Context<'_>,
    findings: &mut Findings,
) -> Result<Option<String>, StateError> {
    let state = State::index(root)?;
    let mut planner = Planner {
        context,
        findings,
        splice: Splice::new(&state.root),
        resolved: HashMap::new(),
        reported: HashSet::new(),
    };
    planner.writer_version(&state.root)?;
    let mut targets = BTreeMap::new();
    for resource in &state.resources {
        let shared = planner.source(&resource.object, resource.provider.as_ref())?;
        for instance in &resource.instances {
            let own = planner.source(&instance.object, instance.provider.as_ref())?;
            let source = own.or_else(|| shared.clone()).filter(|it| *it != Source::built_in());
            if let Some(source) = source.filter(|_| resource.managed) {
                let target = targets.entry(source.identity());
                let target = target.or_insert_with_key(|source| Target::terraform(source, context));
                planner.instance(&resource.resource_type, instance, target)?;
            }
        }
    }
    let Planner { mut splice, .. } = planner;
    targets.into_values().for_each(|target| target.summarise(findings));
    if findings.status() != Status::Pending || context.depth == Depth::Audit {
        return Ok(None);
    }
    state.raise_serial(&mut splice)?;
    Ok(Some(splice.finish()))
}

struct Planner<'a, 'c> {
    context: Context<'c>,
    findings: &'c mut Findings,
    splice: Splice<'a>,
    /// Sources by legacy name; `None` for one that is unknown and has its note.
    resolved: HashMap<String, Option<Source>>,
    /// Legacy addresses that have their change.
    reported: HashSet<String>,
}

impl<'a> Planner<'a, '_> {
    fn writer_version(&mut self, root: &Object<'a>) -> Result<(), StateError> {
        let Some(wanted) = &self.context.options.terraform_version else { return Ok(()) };
        let stored = root.string("terraform_version")?;
        let text = stored.as_deref().unwrap_or("0.0.0").trim_start_matches('v');
        match text.parse::<Version>().or_else(|_| format!("{text}.0").parse()) {
            Ok(version) if version >= *wanted => {}
            Ok(_) => {
                let wanted = wanted.to_string();
                self.findings.change(ChangeKind::WriterVersion, None, stored, wanted.as_str());
                self.splice.set(root, "terraform_version", &wanted.into())?;
            }
            Err(_) => {
                let message = "the stored terraform_version is no version, so it stays as it is";
                self.findings.note_on_file(NoteKind::Warning, message);
            }
        }
        Ok(())
    }

    /// The source behind the `provider` of `holder`, which is rewritten if it is a legacy one.
    fn source(
        &mut self,
        holder: &Object<'a>,
        address: Option<&ProviderAddress>,
    ) -> Result<Option<Source>, StateError> {
        let Some(address) = address else { return Ok(None) };
        let name = match &address.provider {
            Provider::Qualified(source) => return Ok(Some(source.clone())),
            Provider::Legacy(name) => name,
        };
        let source = self.resolved.entry(name.clone()).or_insert_with(|| {
            let unknown = |why| self.findings.note(NoteKind::UnknownSource, &address.text, why);
            sources::resolve(name, self.context).map_err(unknown).ok()
        });
        if let Some(source) = source {
            let (old, new) = (address.text.as_str(), address.with_source(source));
            if self.reported.insert(old.to_owned()) {
                self.findings.change(ChangeKind::ProviderAddress, Some(old), old, new.as_str());
            }
            self.splice.set(holder, "provider", &new.into())?;
        }
        Ok(source.clone())
    }

    fn instance(
        &mut self,
        resource_type: &str,
        instance: &Instance<'a>,
        target: &mut Target<'_>,
    ) -> Result<(), StateError> {
        let address = instance.address.as_str();
        let _span = tracing::info_span!("resource", address).entered();
        let (raw, is_flat) = match instance.body {
            Body::Json(raw) => (raw, false),
            Body::Flat(raw) => (raw, true),
            Body::Null => return Ok(()),
        };
        let stored = instance.schema_version;
        target.count(resource_type, stored, is_flat);
        let mut raise_to = self.reachable(resource_type, instance, target);
        let entry = target.entry(resource_type);

        let expanded = if is_flat {
            // No recorded release is as old as the steps that read only flat attributes. So
            // where the stored version has no types, only a built-in step may take them over.
            let schema = entry.and_then(|entry| match raise_to {
                Some(_) => entry.schema_from(stored),
                None => entry.schemas.get(&stored),
            });
            let expanded = self.expand(raw, schema, address, raise_to.is_some())?;
            raise_to = raise_to.filter(|_| expanded.is_some());
            expanded
        } else {
            None
        };
        let change = match raise_to {
            Some(to) => self.findings.change(ChangeKind::Schema, Some(address), stored, to),
            None if expanded.is_some() => {
                let (from, to) = ("attributes_flat", "attributes");
                self.findings.change(ChangeKind::Format, Some(address), from, to)
            }
            None => return Ok(()),
        };
        if self.context.depth == Depth::Audit {
            return Ok(());
        }

        let (before, marks) = instance.attributes(expanded.map_or_else(|| raw.value(), Ok)?)?;
        let (mut after, to) = (before.clone(), raise_to.unwrap_or(stored));
        let request = Request::new(&target.name, resource_type, Stored::At(stored), to);
        if let Err(error) = self.context.options.registry.run(request, &mut after) {
            let message = format!("{error}; correct the state, or let the provider upgrade it");
            self.findings.note(NoteKind::Error, address, message);
            return Ok(());
        }
        if self.context.depth == Depth::Diff {
            change.attributes = diff(&before.root, &after.root, entry);
        }
        if has_id(&before.root) && !has_id(&after.root) {
            let message = "the provider's step takes the id from an attribute that is empty here; \
                           refresh with the old provider first, or import the resource again";
            self.findings.note(NoteKind::Warning, address, message);
        }
        let root = entry.and_then(|entry| entry.schema_from(to)).map(|schema| &schema.root);
        instance.store(&mut self.splice, to, &after, &marks, root)
    }

    /// The version that is due, if the steps to it are at hand. Notes why not.
    fn reachable(
        &mut self,
        resource_type: &str,
        instance: &Instance<'a>,
        target: &Target<'_>,
    ) -> Option<u64> {
        let stored = instance.schema_version;
        let verdict = target.judge(resource_type, stored);
        if let Some((kind, message)) = verdict.note {
            self.findings.note(kind, &instance.address, message);
        }
        let to = verdict.raise_to?;
        let Some(from) =
            self.context.options.registry.missing_step(&target.name, resource_type, stored, to)
        else {
            return Some(to);
        };
        let message = format!(
            "schema version {stored} to {to} is due, and only the provider has the step from \
             {from}; run `apply -refresh-only`"
        );
        self.findings.note(NoteKind::NeedsProvider, &instance.address, message);
        None
    }

    fn expand(
        &mut self,
        flat: Raw<'a>,
        schema: Option<&Schema>,
        address: &str,
        step_is_due: bool,
    ) -> Result<Option<serde_json::Value>, StateError> {
        let expanded = match schema {
            Some(schema) => flatmap::expand(&read_flat(flat)?, schema, step_is_due),
            None => None,
        };
        if expanded.is_none() && (step_is_due || schema.is_some()) {
            let kind = if step_is_due { NoteKind::NeedsProvider } else { NoteKind::Warning };
            let message = "its flat attributes do not fit the known types, so they stay as they \
                           are; run `apply -refresh-only`";
            self.findings.note(kind, address, message);
        }
        Ok(expanded)
    }
}

fn has_id(attributes: &Node) -> bool {
    attributes.child("id").and_then(Node::as_str).is_some_and(|id| !id.is_empty())
}
