//! A catalogue, written from what real binaries answer.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use semver::Version;
use serde_json::json;

use super::binary::Binary;
use crate::engine::catalogue::{Catalogue, Schema, Type, TypeEntry, join};
use crate::engine::provider::{Input, Provider, ProviderFailure, Refusal};
use crate::error::Result;
use crate::upgraders::Recorded;

/// The catalogue of these releases of a provider, as `docs/catalogues.md` describes it.
///
/// What no binary can tell is taken over from the built-in catalogue: all about Pulumi, the
/// restarts, and the releases that were read from source.
pub(crate) fn catalogue(name: &str, binaries: &BTreeMap<Version, Arc<Binary>>) -> Result<String> {
    let known = Recorded::named(name).map(Recorded::catalogue);
    let mut versions: BTreeMap<&Version, BTreeMap<String, u64>> = binaries
        .iter()
        .map(|(release, binary)| (release, binary.outline.versions.clone()))
        .collect();
    let mut from_source = Vec::new();
    if let Some(known) = known {
        for (index, release) in known.releases.iter().enumerate() {
            if known.from_source.contains(release) && !binaries.contains_key(release) {
                let types = known.types.iter();
                let types =
                    types.filter_map(|(name, it)| Some((name.clone(), it.versions[index]?)));
                versions.insert(release, types.collect());
                from_source.push(release);
            }
        }
    }

    let mut lines = Vec::new();
    for resource_type in versions.values().flat_map(BTreeMap::keys).collect::<BTreeSet<_>>() {
        let mut entry = TypeEntry {
            versions: versions.values().map(|it| it.get(resource_type).copied()).collect(),
            ..TypeEntry::default()
        };
        if let Some((known, old)) = known.and_then(|it| Some((it, it.types.get(resource_type)?))) {
            entry.pulumi = old.pulumi.clone();
            for (index, release) in versions.keys().enumerate() {
                if from_source.contains(release)
                    && let Ok(old_index) = known.releases.binary_search(release)
                {
                    take_over(&mut entry, index, old, old_index);
                }
            }
        }
        let asked = versions.keys().enumerate();
        let asked = asked.filter_map(|(index, release)| Some((index, &**binaries.get(release)?)));
        let asked: Vec<_> = asked.filter(|(index, _)| entry.versions[*index].is_some()).collect();
        for &(index, binary) in &asked {
            let identity = binary.identities().and_then(|types| types.get(resource_type));
            entry.identities.extend(identity.map(|identity| (index, identity.clone())));
            add_framework(&mut entry, resource_type, index, binary)?;
        }
        entry.framework.sort_unstable();
        entry.stepless.values_mut().for_each(|releases| releases.sort_unstable());
        // Every type of random is Plugin Framework, which leaves flat attributes to upstate.
        if entry.highest() > 0 || name == "random" {
            add_schemas(&mut entry, resource_type, &asked)?;
        }
        let mut entry = json!(entry);
        entry.sort_all_objects();
        lines.push(format!("{}:{entry}", json!(resource_type)));
    }
    let mut head = vec![("catalogue_version", json!(1))];
    head.extend(known.is_none().then(|| ("provider", json!(name))));
    head.push(("releases", json!(versions.keys().collect::<Vec<_>>())));
    head.push(("from_source", json!(from_source)));
    if let Some(Catalogue { restarts, pulumi, .. }) = known {
        head.extend((!restarts.is_empty()).then(|| ("restarts", json!(restarts))));
        head.extend(pulumi.as_ref().map(|package| ("pulumi", json!(package))));
    }
    let head: Vec<_> = head.iter().map(|(key, value)| format!("\"{key}\":{value}")).collect();
    Ok(format!("{{{},\"types\":{{\n{}\n}}}}\n", head.join(","), lines.join(",\n")))
}

/// Copies what was read from one release's source, which is at `old_index` in `old`.
fn take_over(entry: &mut TypeEntry, index: usize, old: &TypeEntry, old_index: usize) {
    if old.framework.contains(&old_index) {
        entry.framework.push(index);
    }
    for (stored, _) in old.stepless.iter().filter(|(_, releases)| releases.contains(&old_index)) {
        entry.stepless.entry(*stored).or_default().push(index);
    }
}

/// `binaries` are those that have the type, each with the index of its release.
fn add_schemas(
    entry: &mut TypeEntry,
    resource_type: &str,
    binaries: &[(usize, &Binary)],
) -> Result<()> {
    for (_, binary) in binaries {
        let version = binary.version_of(resource_type).unwrap_or_default();
        let schema = binary.schema(resource_type)?;
        match entry.schemas.entry(version) {
            Entry::Vacant(slot) => drop(slot.insert(Schema::clone(&schema))),
            Entry::Occupied(older) => merge(older.into_mut(), &schema),
        }
    }
    for &(index, binary) in binaries {
        let version = binary.version_of(resource_type).unwrap_or_default();
        if let Some(Schema { root, absent, .. }) = entry.schemas.get_mut(&version) {
            for path in lacking(root, &binary.schema(resource_type)?.root, "") {
                absent.entry(path).or_default().push(index);
            }
        }
    }
    Ok(())
}

/// Records whether the type is Plugin Framework in one release, which alone may leave out a step.
fn add_framework(
    entry: &mut TypeEntry,
    resource_type: &str,
    release: usize,
    binary: &Binary,
) -> Result<()> {
    // The Plugin Framework refuses a version from the future, and the SDK accepts one.
    if !refusal(binary, resource_type, u32::MAX.into())?.is_some_and(|it| it.by_framework) {
        return Ok(());
    }
    entry.framework.push(release);
    for stored in 0..entry.version_in(release).unwrap_or_default().min(Binary::MOST_STEPS) {
        if refusal(binary, resource_type, stored)?.is_some_and(|it| it.lacks_step) {
            entry.stepless.entry(stored).or_default().push(release);
        }
    }
    Ok(())
}

/// How the binary refuses an empty state at `version`, if it does.
fn refusal(binary: &Binary, resource_type: &str, version: u64) -> Result<Option<Refusal>> {
    match binary.ask(resource_type, version, Input::Json(&json!({}))) {
        Err(ProviderFailure::Refused(refusal)) => Ok(Some(refusal)),
        Err(ProviderFailure::Broken(error)) => Err(error),
        _ => Ok(None),
    }
}

/// The outermost attributes of `union` that one release's `own` type lacks.
fn lacking(union: &Type, own: &Type, path: &str) -> Vec<String> {
    let (Type::Object(all), Type::Object(members)) = (union.innermost(), own.innermost()) else {
        return Vec::new();
    };
    let inside = |(name, of): (&String, &Type)| match members.get(name) {
        Some(member) => lacking(of, member, &join(path, name)),
        None => vec![join(path, name)],
    };
    all.iter().flat_map(inside).collect()
}

/// Adds a later release's schema to that of the earlier ones at the same version.
fn merge(schema: &mut Schema, later: &Schema) {
    schema.sensitive.extend(later.sensitive.iter().cloned());
    let later_has = |path: &str| {
        path.split('.').try_fold(&later.root, |of, name| of.innermost().child(name)).is_some()
    };
    schema.single.retain(|path| !later_has(path));
    schema.single.extend(later.single.iter().cloned());
    merge_types(&mut schema.root, &later.root, "", &mut schema.partial);
}

/// Flat states come from old releases, so the older type wins a conflict. Between a list and a set,
/// which look alike there, the later wins.
fn merge_types(of: &mut Type, later: &Type, path: &str, partial: &mut BTreeSet<String>) {
    match (&mut *of, later) {
        (Type::Object(members), Type::Object(others)) => {
            let dropped = members.keys().filter(|name| !others.contains_key(*name));
            partial.extend(dropped.map(|name| join(path, name)));
            for (name, other) in others {
                if let Some(member) = members.get_mut(name) {
                    merge_types(member, other, &join(path, name), partial);
                } else {
                    members.insert(name.clone(), other.clone());
                    partial.insert(join(path, name));
                }
            }
        }
        (Type::Map(item), Type::Map(other)) => merge_types(item, other, path, partial),
        (Type::List(item) | Type::Set(item), Type::List(other) | Type::Set(other)) => {
            merge_types(item, other, path, partial);
            let item = item.clone();
            *of = if matches!(later, Type::Set(_)) { Type::Set(item) } else { Type::List(item) };
        }
        _ => {}
    }
}
