//! What each kind of store does.
//!
//! Every call tries once. Any call may be made again after it failed, whether or not it took effect.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use bytes::Bytes;
use http::HeaderMap;

use super::customer_key::CustomerKey;
use super::descriptor::Descriptor;
use super::interrupt;
use super::lock_info::force_unlock;
use super::recognise::is_in_pulumis_folder;
use super::settings::Settings;
pub(super) use super::tool::Tool;
use super::url::{BucketUrl, decode, take_prefix};
use crate::error::{Error, ErrorKind, Result};

/// What a backend's folder gives to the list of backends.
pub(super) struct Driver {
    pub(super) descriptor: &'static Descriptor,
    /// Checks the settings. Nothing is sent, and nobody is signed in, until a state is asked for.
    pub(super) open: fn(&Settings) -> Result<Box<dyn Backend>>,
    /// Reads a URL that has one of the descriptor's schemes.
    pub(super) parse_url: Option<ParseUrl>,
}

type ParseUrl = fn(&str) -> Result<(Settings, Scope)>;

/// Reads `SCHEME://BUCKET/KEY?SETTINGS`, for a backend that has the attribute `bucket`.
pub(super) fn parse_bucket_url(
    descriptor: &'static Descriptor,
    url: &str,
) -> Result<(Settings, Scope)> {
    let (url, mut settings) = (BucketUrl::split(url), Settings::new(descriptor));
    settings.set("bucket", url.bucket.into())?;
    with_name_and_query(settings, &url)
}

pub(super) fn with_name_and_query(
    mut settings: Settings,
    url: &BucketUrl<'_>,
) -> Result<(Settings, Scope)> {
    let (prefix, pairs) = take_prefix(url.query)?;
    for (name, value) in pairs {
        settings.set(&name, value.into())?;
    }
    let name = prefix + &decode(url.name)?;
    if is_in_pulumis_folder(&name) {
        settings.tool = Some(Tool::Pulumi);
    }
    Ok((settings, Scope::Name(name)))
}

/// A folder, a bucket, a container, a table or an address. A state's `name` is its key in it.
pub(super) trait Backend: Send + Sync {
    /// A path or a URL for `name`, with no secret.
    fn location(&self, name: &str) -> String;

    /// Tells this store from any other. It may hold a secret. Journals keep a digest of it.
    fn identity(&self) -> String;

    /// Tells its lock from any other that the same state could have. Lock records keep a digest.
    fn lock_identity(&self) -> String {
        String::new()
    }

    /// Where the state is, if that is on this machine.
    fn path<'n>(&self, _name: &'n str) -> Option<Cow<'n, Path>> {
        None
    }

    /// The name that this one stands for, in a store that has links.
    fn resolve<'n>(&self, name: &'n str) -> Option<Cow<'n, str>> {
        Some(name.into())
    }

    fn customer_key(&self) -> Option<&CustomerKey> {
        None
    }

    /// Where a block with these settings keeps its workspaces, if it can have several.
    fn workspaces(&self, _settings: &Settings) -> Result<Workspaces> {
        Ok(Workspaces::default())
    }

    /// Whether a block has one even if no listing shows it. If not, its states are all that
    /// [`list`](Self::list) gives.
    fn has_default_workspace(&self) -> bool {
        true
    }

    /// The name that reports give a block, found without asking the store: that of its default
    /// workspace, or a pattern where it has none.
    fn name_of_block(&self, settings: &Settings) -> Result<String> {
        Ok(self.workspaces(settings)?.default)
    }

    /// The `key` of the block, if `name` is that of a workspace other than the default.
    fn key_of<'n>(&self, _name: &'n str) -> Option<&'n str> {
        None
    }

    /// One page of the names that start with `prefix`.
    fn list(&self, prefix: &str, page: Option<&str>) -> Result<Page>;

    /// What a listing says of one name.
    fn entry(&self, name: &str) -> Result<Option<Entry>> {
        // No other name that starts with it sorts before it.
        Ok(self.list(name, None)?.entries.into_iter().find(|entry| entry.name == name))
    }

    fn get(&self, name: &str, part: Part) -> Result<Option<Object>>;

    /// Prepares to lock and replace a state of `tool`'s. This changes nothing yet.
    fn open<'a>(&'a self, name: &'a str, tool: Tool) -> Result<Box<dyn Handle + 'a>>;

    /// Whether a killed run may have left something beside the state that no lock record tells of.
    /// Never call this on a state whose lock this process holds.
    fn has_leftovers(&self, _name: &str) -> bool {
        false
    }

    /// Set if it holds files under any names, and so can hold Pulumi's layout.
    fn files(&self) -> Option<&dyn Files> {
        None
    }
}

/// One state that is about to be replaced, with whatever its lock needs to be held.
pub(super) trait Handle {
    /// Takes Terraform's lock under `id`. If that changes the state's version, `seen` follows.
    /// [`ErrorKind::Locked`] and [`ErrorKind::Declined`] promise that this try left no part of it.
    fn lock(&mut self, id: &str, seen: Option<&mut Object>) -> Result<()>;

    /// Says how long to wait for a lock that only [`put`](Self::put) can take.
    fn set_patience(&mut self, _: Duration) {}

    /// Removes Terraform's lock if it is held under `id`.
    fn unlock(&mut self, id: &str, holding: Holding) -> Result<()>;

    /// How a person removes the lock that was taken under `id`.
    fn unlock_by_hand(&self, id: &str) -> String {
        force_unlock(id)
    }

    /// The state as it is now. The bytes may come from `seen` if the store says that they are current.
    fn read(&mut self, seen: Option<&Object>) -> Result<Option<Object>>;

    /// Does the part of writing `new` that nobody can see, so that it can overlap with the backup.
    fn stage(&mut self, _new: &Bytes) {}

    /// Runs once before the state is replaced.
    fn before_put(&mut self, _old: &[u8], _new: &[u8]) -> Result<()> {
        Ok(())
    }

    /// Replaces `old` and keeps its metadata. A store that can tell that it now holds something
    /// else fails with [`ErrorKind::Changed`].
    fn put(&mut self, old: &Object, new: &Bytes) -> Result<()>;

    /// Runs once it has been replaced. The state must be usable even if this never happens.
    fn after_put(&mut self, _new: &[u8]) -> Result<()> {
        Ok(())
    }

    /// Mends what [`Backend::has_leftovers`] saw, for a state that holds `now`.
    fn remove_leftovers(&mut self, _now: &[u8]) -> Result<()> {
        Ok(())
    }
}

/// Small files whose names nobody else uses.
pub(super) trait Files {
    fn add(&self, name: &str, text: String) -> Result<()>;

    /// Succeeds if there is none.
    fn remove(&self, name: &str) -> Result<()>;
}

/// Whether this process is known to hold a lock that it lets go of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holding {
    Surely,
    Perhaps,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Whole,
    /// The first few kilobytes, at least.
    Head,
}

/// Which of a store's states are meant.
#[derive(Clone)]
pub(crate) enum Scope {
    /// Every workspace of the backend that the settings describe.
    Workspaces,
    /// The state of this name, or those in the folder of this name.
    Name(String),
}

/// The names of a block's workspaces. Any but the default is `prefix`, its own name and `suffix`.
#[derive(Default)]
pub(super) struct Workspaces {
    pub(super) default: String,
    pub(super) prefix: String,
    pub(super) suffix: String,
}

/// A state as it was read.
#[derive(Clone, Default)]
pub(crate) struct Object {
    pub(crate) bytes: Bytes,
    /// Its ETag or generation, in a store that has them.
    pub(super) version: String,
    pub(super) headers: HeaderMap,
}

impl From<Bytes> for Object {
    fn from(bytes: Bytes) -> Self {
        Self { bytes, ..Self::default() }
    }
}

/// One line of a listing.
pub(super) struct Entry {
    pub(super) name: String,
    pub(super) size: u64,
    pub(super) modified: Option<jiff::Timestamp>,
}

impl Entry {
    /// For a listing that gives nothing but names.
    pub(super) fn named(name: String) -> Self {
        Self { name, size: 0, modified: None }
    }
}

#[derive(Default)]
pub(super) struct Page {
    pub(super) entries: Vec<Entry>,
    pub(super) next: Option<String>,
}

/// A page has a hundred entries or more.
const MAX_PAGES: usize = 100_000;

/// The entries of every page that `fetch` gives.
pub(super) fn all_pages(mut fetch: impl FnMut(Option<&str>) -> Result<Page>) -> Result<Vec<Entry>> {
    let (mut entries, mut tokens, mut token) = (Vec::new(), HashSet::new(), None);
    loop {
        let page = fetch(token.as_deref())?;
        entries.extend(page.entries);
        token = page.next.filter(|next| !next.is_empty());
        let Some(next) = &token else { return Ok(entries) };
        if !tokens.insert(next.clone()) || tokens.len() == MAX_PAGES {
            let endless = Error::new(ErrorKind::Store, "the store's listing never ends");
            return Err(endless.hint("name each state"));
        }
        interrupt::check()?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_with_ever_new_pages_is_given_up() {
        let mut numbers = 0..2 * MAX_PAGES;
        let page = |_: Option<&str>| {
            Ok(Page { entries: Vec::new(), next: numbers.next().map(|it| it.to_string()) })
        };

        assert!(all_pages(page).is_err_and(|error| error.to_string().contains("never ends")));
    }
}
