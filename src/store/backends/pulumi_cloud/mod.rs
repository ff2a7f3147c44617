//! Pulumi Cloud: stacks are listed, exported and imported.

mod api;
mod handle;
mod login;

use crate::error::{Error, Result};
use crate::store::attribute::Attribute;
use crate::store::backend::{Backend, Driver, Handle, Object, Page, Part, Scope, Tool};
use crate::store::descriptor::{Descriptor, LockRule};
use crate::store::settings::Settings;
use crate::store::url::{BucketUrl, decode, host_of};
use api::Api;
use handle::OpenStack;

pub(crate) use login::credentials_file;

/// The backend of whoever names no other.
pub(crate) const USUAL_URL: &str = "https://api.pulumi.com";
/// Stands for every organization, project or stack.
const ANY: &str = "*";

static DESCRIPTOR: Descriptor = Descriptor {
    name: "pulumi",
    schemes: &["pulumi"],
    attributes: &[
        Attribute::url("url").pinned(),
        Attribute::text("organization"),
        Attribute::text("project"),
        Attribute::text("token").variables(&["PULUMI_ACCESS_TOKEN"]).secret(),
        Attribute::number("max_retries"),
    ],
    lock: LockRule::Always,
    lock_outlives_process: false,
    accepts_old_bytes: false,
    empty_is_absent: false,
    retries: Some("max_retries"),
};

pub(super) static DRIVER: Driver = Driver {
    descriptor: &DESCRIPTOR,
    open: |settings| Ok(Box::new(Api::new(settings)?)),
    parse_url: Some(parse_url),
};

/// For a project's stacks in every organization, as `pulumi stack ls` lists them.
pub(crate) fn of_project(url: &str, project: &str) -> Result<Settings> {
    let mut settings = Settings::new(&DESCRIPTOR);
    settings.set("url", url.into())?;
    settings.set("project", project.into())?;
    Ok(settings)
}

/// `pulumi://HOST/ORGANIZATION[/PROJECT[/STACK]]`
fn parse_url(url: &str) -> Result<(Settings, Scope)> {
    let (url, mut settings) = (BucketUrl::split(url), Settings::new(&DESCRIPTOR));
    let path = decode(url.name.trim_end_matches('/'))?;
    let parts: Vec<&str> = path.split('/').collect();
    let names_a_stack = parts.len() == 3 && parts[2] != ANY;
    if parts.len() > 3 || parts.contains(&"") || names_a_stack && parts.contains(&ANY) {
        return Err(Error::usage(
            "write pulumi://HOST/ORGANIZATION, and then /PROJECT or /PROJECT/STACK",
        ));
    }
    settings.set("url", login::backend_on(url.bucket)?.as_str().into())?;
    for (name, part) in ["organization", "project"].into_iter().zip(&parts) {
        if *part != ANY {
            settings.set(name, (*part).into())?;
        }
    }
    settings.set_query(url.query)?;
    Ok((settings, if names_a_stack { Scope::Name(path) } else { Scope::Workspaces }))
}

impl Backend for Api {
    fn location(&self, name: &str) -> String {
        format!("pulumi://{}/{name}", host_of(&self.url))
    }

    fn identity(&self) -> String {
        login::base(&self.url)
    }

    fn has_default_workspace(&self) -> bool {
        false
    }

    fn name_of_block(&self, _: &Settings) -> Result<String> {
        let parts = [&self.organization, &self.project].map(|it| it.as_deref().unwrap_or(ANY));
        Ok(parts.join("/"))
    }

    fn list(&self, _: &str, page: Option<&str>) -> Result<Page> {
        self.page(page)
    }

    fn get(&self, name: &str, _: Part) -> Result<Option<Object>> {
        Ok(self.export(name, None)?.map(Object::from))
    }

    fn open<'a>(&'a self, name: &'a str, _: Tool) -> Result<Box<dyn Handle + 'a>> {
        Ok(Box::new(OpenStack::new(self, name)))
    }
}
