//! The HTTP backend. It has one state, no listing and no conditional write.

mod descriptor;
mod endpoints;
mod handle;

use crate::error::Result;
use crate::store::backend::{Backend, Driver, Handle, Object, Page, Part, Scope, Tool};
use crate::store::settings::Settings;
use crate::store::url::shown;
use descriptor::DESCRIPTOR;
use endpoints::{Endpoints, without_user};
use handle::OpenAddress;

pub(super) static DRIVER: Driver = Driver {
    descriptor: &DESCRIPTOR,
    open: |settings| Ok(Box::new(Endpoints::new(settings)?)),
    parse_url: Some(parse_url),
};

/// The whole URL is the address, its query too.
fn parse_url(url: &str) -> Result<(Settings, Scope)> {
    let mut settings = Settings::new(&DESCRIPTOR);
    settings.set("address", url.into())?;
    Ok((settings, Scope::Workspaces))
}

impl Backend for Endpoints {
    fn location(&self, _: &str) -> String {
        shown(&self.address)
    }

    fn identity(&self) -> String {
        without_user(&self.address)
    }

    fn lock_identity(&self) -> String {
        self.locks.as_ref().map(|locks| shown(&locks.lock.1)).unwrap_or_default()
    }

    fn list(&self, _: &str, _: Option<&str>) -> Result<Page> {
        Ok(Page::default())
    }

    fn get(&self, _: &str, _: Part) -> Result<Option<Object>> {
        self.download()
    }

    fn open<'a>(&'a self, _: &'a str, _: Tool) -> Result<Box<dyn Handle + 'a>> {
        Ok(Box::new(OpenAddress::new(self)))
    }
}
