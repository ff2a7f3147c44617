//! HCP Terraform, Terraform Enterprise, and servers that speak their API. A state's name is its
//! workspace's. Nothing is ever forced, and no workspace is created or tagged.

mod credentials;
mod descriptor;
mod handle;
mod organization;
mod pace;
mod selection;
mod service;

use crate::error::{Error, Result};
use crate::store::backend::{Backend, Driver, Handle, Object, Page, Part, Scope, Tool};
use crate::store::settings::Settings;
use crate::store::url::{BucketUrl, decode};
use handle::OpenWorkspace;
use organization::Organization;
use selection::Selection;

pub(super) static CLOUD: Driver = Driver { descriptor: &descriptor::CLOUD, open, parse_url: None };
pub(super) static REMOTE: Driver =
    Driver { descriptor: &descriptor::REMOTE, open, parse_url: Some(parse_url) };

/// `tfe://HOST/ORGANIZATION[/WORKSPACE]`, where `PREFIX*` may stand for the workspace.
fn parse_url(url: &str) -> Result<(Settings, Scope)> {
    let (url, mut settings) = (BucketUrl::split(url), Settings::new(&descriptor::REMOTE));
    let (organization, workspace) = url.name.split_once('/').unwrap_or((url.name, ""));
    if url.bucket.is_empty() || organization.is_empty() || workspace.contains('/') {
        return Err(Error::usage(
            "write tfe://HOST/ORGANIZATION or tfe://HOST/ORGANIZATION/WORKSPACE",
        ));
    }
    settings.set("hostname", url.bucket.into())?;
    settings.set("organization", decode(organization)?.into())?;
    settings.set_query(url.query)?;
    let workspace = decode(workspace)?;
    if !workspace.is_empty() && !workspace.ends_with('*') {
        return Ok((settings, Scope::Name(workspace)));
    }
    settings.set("workspaces.prefix", workspace.trim_end_matches('*').into())?;
    Ok((settings, Scope::Workspaces))
}

fn open(settings: &Settings) -> Result<Box<dyn Backend>> {
    let organization = Organization::new(settings)?;
    Ok(Box::new(Hosted { organization, selection: Selection::of(settings) }))
}

struct Hosted {
    organization: Organization,
    /// A rollback knows its workspace, and needs none.
    selection: Result<Selection>,
}

impl Hosted {
    fn selection(&self) -> Result<&Selection> {
        self.selection.as_ref().map_err(Error::clone)
    }
}

impl Backend for Hosted {
    fn location(&self, name: &str) -> String {
        format!("tfe://{}/{}/{name}", self.organization.service.host(), self.organization.name)
    }

    fn identity(&self) -> String {
        self.location("").to_ascii_lowercase()
    }

    fn has_default_workspace(&self) -> bool {
        false
    }

    fn name_of_block(&self, _: &Settings) -> Result<String> {
        Ok(self.selection()?.label())
    }

    fn list(&self, _: &str, page: Option<&str>) -> Result<Page> {
        self.selection()?.page(&self.organization, page)
    }

    fn get(&self, name: &str, _: Part) -> Result<Option<Object>> {
        self.organization.read(name, None)
    }

    fn open<'a>(&'a self, name: &'a str, _: Tool) -> Result<Box<dyn Handle + 'a>> {
        Ok(Box::new(OpenWorkspace::new(&self.organization, name)))
    }
}
