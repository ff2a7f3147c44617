//! Finds the states in a store's listing: a block's workspaces, or whatever is under a prefix.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::address::{Address, Store};
use super::backend::{Entry, Scope, Workspaces, all_pages};
use super::pulumi::{self, Stack};
use super::recognise::{Presence, SKIPPED_FOLDERS};
use crate::error::{Error, ErrorKind, Result};

pub(crate) struct Found {
    pub(crate) state: Address,
    pub(crate) presence: Presence,
    /// 0 if it is not known.
    pub(crate) size: u64,
    /// It was not just come upon in a search.
    pub(crate) is_named: bool,
    /// Its backend may have other workspaces, which could not be listed.
    pub(crate) may_have_siblings: bool,
}

impl Store {
    /// How reports name a scope that could not be searched.
    pub(crate) fn location(self: &Arc<Self>, scope: &Scope) -> String {
        self.try_location(scope).unwrap_or_else(|_| self.state("").location())
    }

    /// Where a scope is, or its default workspace. The store is not asked.
    pub(crate) fn try_location(self: &Arc<Self>, scope: &Scope) -> Result<String> {
        let name = match scope {
            Scope::Name(name) => name.clone(),
            Scope::Workspaces => self.backend.name_of_block(&self.settings)?,
        };
        Ok(self.state(name).location())
    }

    pub(crate) fn find(self: &Arc<Self>, scope: &Scope) -> Result<Vec<Found>> {
        let Scope::Name(name) = scope else { return self.workspaces() };
        if name.is_empty() || name.ends_with('/') {
            return Ok(self.states_among(self.list(name)?));
        }
        if self.presence(name) != Some(Presence::Certain)
            && let Some(entries) = self.list_if_folder(name)?
        {
            return Ok(self.states_among(entries));
        }
        Ok(vec![self.named(name, Presence::Certain, 0)])
    }

    /// What is under `name`, if that is a folder and not also an object.
    fn list_if_folder(&self, name: &str) -> Result<Option<Vec<Entry>>> {
        let entries = match self.list(&format!("{name}/")) {
            Ok(entries) if entries.is_empty() => return Ok(None),
            Ok(entries) => entries,
            Err(error) if error.is_transient() => return Err(error),
            // Whoever may read a state need not be allowed to list.
            Err(_) => return Ok(None),
        };
        let is_object = self.retry(|| self.backend.entry(name))?.is_some_and(|it| it.size > 0);
        Ok(if is_object { None } else { Some(entries) })
    }

    fn list(&self, prefix: &str) -> Result<Vec<Entry>> {
        all_pages(|page| self.retry(|| self.backend.list(prefix, page)))
    }

    fn named(self: &Arc<Self>, name: &str, presence: Presence, size: u64) -> Found {
        Found { state: self.state(name), presence, size, is_named: true, may_have_siblings: false }
    }

    /// Whether all that the store lists are states.
    fn holds_only_states(&self) -> bool {
        self.backend.files().is_none()
    }

    fn workspaces(self: &Arc<Self>) -> Result<Vec<Found>> {
        if !self.backend.has_default_workspace() {
            return self.listed_workspaces();
        }
        let Workspaces { default, prefix, suffix } =
            self.retry(|| self.backend.workspaces(&self.settings))?;
        let (mut others, may_have_siblings) = match self.list(&prefix) {
            // As OpenTofu does: many policies allow one key and no listing.
            Err(error) if error.kind() == ErrorKind::ListingDenied => (Vec::new(), true),
            listed => (listed?, false),
        };
        let is_workspace = |name: &str| {
            let workspace = name.strip_prefix(&prefix).and_then(|it| it.strip_suffix(&suffix));
            self.holds_only_states()
                || workspace.is_some_and(|it| !it.is_empty() && !it.contains('/'))
        };
        others.retain(|entry| entry.size > 0 && entry.name != default && is_workspace(&entry.name));
        // With no listing, a default workspace that is absent would leave nothing to report on.
        let may_be_new = !may_have_siblings && (self.settings.is_block || !others.is_empty());
        let presence = if may_be_new { Presence::Optional } else { Presence::Certain };
        let others = others.iter().map(|it| self.named(&it.name, Presence::Optional, it.size));
        let default = Found { may_have_siblings, ..self.named(&default, presence, 0) };
        Ok([default].into_iter().chain(others).collect())
    }

    fn listed_workspaces(self: &Arc<Self>) -> Result<Vec<Found>> {
        let listed = self.list("")?;
        if listed.is_empty() {
            // These stores hide what a token may not see, and do not say so.
            return Err(Error::new(ErrorKind::Store, "the store lists nothing that matches")
                .hint("check the names, and what the token is allowed to see"));
        }
        Ok(listed.iter().map(|it| self.named(&it.name, Presence::Optional, 0)).collect())
    }

    fn states_among(self: &Arc<Self>, mut entries: Vec<Entry>) -> Vec<Found> {
        entries.retain(|entry| entry.size > 0);
        let superseded = self.superseded_checkpoints(&entries);
        // A backend's key is free text, but any of its workspaces gives it away.
        let keys: HashSet<&str> = entries.iter().filter_map(|it| self.key_of(&it.name)).collect();
        let mut found = Vec::new();
        for Entry { name, size, .. } in &entries {
            let presence = match self.presence(name) {
                _ if superseded.contains(name.as_str()) => continue,
                Some(presence) => presence,
                None if keys.contains(name.as_str()) => Presence::Guess,
                None => continue,
            };
            found.push(Found { is_named: false, ..self.named(name, presence, *size) });
        }
        found
    }

    /// The checkpoints that Pulumi does not read, since their stack has a newer one.
    fn superseded_checkpoints<'e>(&self, entries: &'e [Entry]) -> HashSet<&'e str> {
        let mut stacks: HashMap<String, Vec<&Entry>> = HashMap::new();
        for entry in entries {
            if let Some(stack) = Stack::of(&*self.backend, &entry.name) {
                stacks.entry(stack.stem).or_default().push(entry);
            }
        }
        let mut superseded = HashSet::new();
        for checkpoints in stacks.into_values() {
            superseded.extend(checkpoints.iter().map(|entry| entry.name.as_str()));
            if let Some(live) = pulumi::newest(checkpoints) {
                superseded.remove(live.name.as_str());
            }
        }
        superseded
    }

    /// The backend's `key`, if `name` is the live state of a workspace other than the default.
    fn key_of<'n>(&self, name: &'n str) -> Option<&'n str> {
        let key = self.backend.key_of(name)?;
        let is_copy = [".tflock", ".backup", ".bak"].iter().any(|ending| name.ends_with(ending));
        let is_pulumis = key.contains(&format!("{}/", pulumi::FOLDER));
        if is_copy || is_pulumis { None } else { Some(key) }
    }

    /// What a name says about its object. `None` if that is no live state.
    fn presence(&self, name: &str) -> Option<Presence> {
        if self.holds_only_states() || Stack::of(&*self.backend, name).is_some() {
            return Some(Presence::Certain);
        }
        if name.split('/').any(|part| part == pulumi::FOLDER || SKIPPED_FOLDERS.contains(&part)) {
            return None;
        }
        let key = self.key_of(name);
        let file = key.unwrap_or(name).rsplit('/').next()?.to_ascii_lowercase();
        match file.rsplit_once('.') {
            Some((_, "tfstate")) => Some(Presence::Certain),
            Some((stem, "json")) if stem.ends_with(".checkpoint") => None,
            None | Some((_, "json" | "state" | "tf")) => Some(Presence::Guess),
            Some(_) if key.is_some() => Some(Presence::Guess),
            Some(_) => None,
        }
    }
}
