//! Any other backend, through the user's own `tofu` or `terraform`. A state's name is its workspace's.

mod handle;
mod runner;

use std::path::Path;

use crate::error::Result;
use crate::store::attribute::Attribute;
use crate::store::backend::{Backend, Driver, Entry, Handle, Object, Page, Part, Tool};
use crate::store::descriptor::{Descriptor, LockRule};
use crate::store::settings::Settings;
use handle::OpenWorkspace;
use runner::Runner;

static DESCRIPTOR: Descriptor = Descriptor {
    name: "via-tool",
    schemes: &[],
    attributes: &[Attribute::text("program").pinned()],
    lock: LockRule::Always,
    lock_outlives_process: false,
    accepts_old_bytes: false,
    empty_is_absent: true,
    retries: None,
};

pub(super) static DRIVER: Driver = Driver {
    descriptor: &DESCRIPTOR,
    open: |settings| Ok(Box::new(Runner::new(settings)?)),
    parse_url: None,
};

/// For the backend that `program` has initialised in `folder`.
pub(crate) fn of_directory(folder: &Path, program: &str) -> Result<Settings> {
    let mut settings = Settings::new(&DESCRIPTOR).relative_to(folder);
    settings.set("program", program.into())?;
    Ok(settings)
}

impl Backend for Runner {
    fn location(&self, name: &str) -> String {
        format!("{}#{name}", self.folder.display())
    }

    fn identity(&self) -> String {
        format!("tool {}", self.folder.display())
    }

    fn has_default_workspace(&self) -> bool {
        false
    }

    fn name_of_block(&self, _: &Settings) -> Result<String> {
        Ok("default".to_owned())
    }

    fn list(&self, _: &str, _: Option<&str>) -> Result<Page> {
        Ok(Page { entries: self.workspaces()?.into_iter().map(Entry::named).collect(), next: None })
    }

    fn get(&self, name: &str, _: Part) -> Result<Option<Object>> {
        Ok(self.pull(name)?.map(Object::from))
    }

    fn open<'a>(&'a self, name: &'a str, _: Tool) -> Result<Box<dyn Handle + 'a>> {
        Ok(Box::new(OpenWorkspace::new(self, name)))
    }
}
