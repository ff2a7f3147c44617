//! States in this process's memory, for tests. It behaves as an object store does, with listings
//! in pages, conditional writes, and a lock that outlives its holder.
//!
//! It is also the smallest whole backend, and so the one to start a new one from.

mod shelf;

use std::sync::Arc;

use bytes::Bytes;

use crate::error::Result;
use crate::store::attribute::{Attribute, Locator};
use crate::store::backend::{
    Backend, Driver, Entry, Files, Handle, Holding, Object, Page, Part, Scope, Tool, Workspaces,
};
use crate::store::descriptor::{Descriptor, LockRule};
use crate::store::errors;
use crate::store::lock_info::force_unlock;
use crate::store::settings::Settings;
use crate::store::url::{BucketUrl, decode};
use shelf::Versioned;
pub(crate) use shelf::{Call, Phase, Shelf};

/// So few that every search needs several pages.
const PAGE: usize = 3;

const DESCRIPTOR: Descriptor = Descriptor {
    name: "memory",
    schemes: &["memory"],
    attributes: &[
        Attribute::text("shelf").locates(Locator::REQUIRED),
        Attribute::text("key").locates(Locator::REQUIRED),
        Attribute::flag("use_lock").pinned(),
        Attribute::number("max_retries"),
    ],
    lock: LockRule::NamedBy { attributes: &["use_lock"], remedy: "set use_lock=true" },
    lock_outlives_process: true,
    accepts_old_bytes: true,
    empty_is_absent: true,
    retries: Some("max_retries"),
};

/// The same store, as if it refused a lower serial.
pub(crate) static FORWARD_ONLY: Descriptor = Descriptor { accepts_old_bytes: false, ..DESCRIPTOR };

pub(super) static DRIVER: Driver =
    Driver { descriptor: &DESCRIPTOR, open, parse_url: Some(parse_url) };

/// `memory://SHELF/KEY?SETTINGS`
fn parse_url(url: &str) -> Result<(Settings, Scope)> {
    let (url, mut settings) = (BucketUrl::split(url), Settings::new(&DESCRIPTOR));
    settings.set("shelf", url.bucket.into())?;
    settings.set_query(url.query)?;
    Ok((settings, Scope::Name(decode(url.name)?)))
}

fn open(settings: &Settings) -> Result<Box<dyn Backend>> {
    let name = settings.required("shelf")?;
    Ok(Box::new(Memory { shelf: Shelf::named(&name), name }))
}

struct Memory {
    name: String,
    shelf: Arc<Shelf>,
}

impl Backend for Memory {
    fn location(&self, name: &str) -> String {
        format!("memory://{}/{name}", self.name)
    }

    fn identity(&self) -> String {
        format!("memory {}", self.name)
    }

    fn workspaces(&self, settings: &Settings) -> Result<Workspaces> {
        let default = settings.required("key")?;
        Ok(Workspaces { prefix: "env:/".to_owned(), suffix: format!("/{default}"), default })
    }

    /// A page's token is the last name of the one before.
    fn list(&self, prefix: &str, page: Option<&str>) -> Result<Page> {
        let is_wanted =
            |name: &str| name.starts_with(prefix) && page.is_none_or(|last| name > last);
        let entry = |(name, object): (&String, &Versioned)| Entry {
            name: name.clone(),
            size: object.bytes.len() as u64,
            modified: jiff::Timestamp::from_second(object.version).ok(),
        };
        let entries: Vec<Entry> = self.shelf.call(Call::List, |contents| {
            let wanted = contents.objects.iter().filter(|(name, _)| is_wanted(name));
            wanted.take(PAGE).map(entry).collect()
        })?;
        let next = entries.get(PAGE - 1).map(|last| last.name.clone());
        Ok(Page { entries, next })
    }

    fn get(&self, name: &str, _: Part) -> Result<Option<Object>> {
        let found =
            self.shelf.call(Call::Download, |contents| contents.objects.get(name).cloned())?;
        Ok(found.map(|it| Object { version: it.version.to_string(), ..it.bytes.into() }))
    }

    fn open<'a>(&'a self, name: &'a str, _: Tool) -> Result<Box<dyn Handle + 'a>> {
        Ok(Box::new(OpenObject { memory: self, name }))
    }

    fn files(&self) -> Option<&dyn Files> {
        Some(self)
    }
}

impl Files for Memory {
    fn add(&self, name: &str, text: String) -> Result<()> {
        self.shelf.call(Call::Lock, |contents| contents.put(name, text))
    }

    fn remove(&self, name: &str) -> Result<()> {
        self.shelf.call(Call::Unlock, |contents| contents.remove(name))
    }
}

struct OpenObject<'a> {
    memory: &'a Memory,
    name: &'a str,
}

fn is_current(seen: &Object, now: Option<&Versioned>) -> bool {
    now.is_some_and(|now| now.version.to_string() == seen.version)
}

impl Handle for OpenObject<'_> {
    fn lock(&mut self, id: &str, _: Option<&mut Object>) -> Result<()> {
        let holder = self.memory.shelf.call(Call::Lock, |contents| {
            contents.locks.entry(self.name.to_owned()).or_insert_with(|| id.to_owned()).clone()
        })?;
        if holder == id {
            Ok(())
        } else {
            Err(errors::locked(&holder, Some(force_unlock(&holder))))
        }
    }

    fn unlock(&mut self, id: &str, _: Holding) -> Result<()> {
        self.memory.shelf.call(Call::Unlock, |contents| {
            contents.locks.retain(|name, holder| name != self.name || holder != id);
        })
    }

    fn read(&mut self, seen: Option<&Object>) -> Result<Option<Object>> {
        let Self { memory, name } = *self;
        if let Some(seen) = seen
            && memory.shelf.call(Call::Look, |it| is_current(seen, it.objects.get(name)))?
        {
            return Ok(Some(seen.clone()));
        }
        memory.get(name, Part::Whole)
    }

    fn put(&mut self, old: &Object, new: &Bytes) -> Result<()> {
        self.memory.shelf.call(Call::Put, |contents| {
            if !is_current(old, contents.objects.get(self.name)) {
                return Err(errors::changed());
            }
            contents.put(self.name, new.clone());
            Ok(())
        })?
    }
}
