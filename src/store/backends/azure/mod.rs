//! Azure Blob Storage.

mod account;
mod container;
mod descriptor;
mod entra;
mod handle;
mod signing;
mod variables;

use http::Method;
use serde::Deserialize;

use crate::error::Result;
use crate::store::backend::{
    Backend, Driver, Entry, Files, Handle, Object, Page, Part, Scope, Tool, Workspaces,
    with_name_and_query,
};
use crate::store::customer_key::CustomerKey;
use crate::store::net::request::Request;
use crate::store::settings::Settings;
use crate::store::url::{BucketUrl, decode};
use container::Container;
use descriptor::DESCRIPTOR;
use handle::OpenBlob;

/// What stands between the key and the name of a workspace other than the default.
const WORKSPACE_MARK: &str = "env:";

pub(super) static DRIVER: Driver = Driver {
    descriptor: &DESCRIPTOR,
    open: |settings| Ok(Box::new(Container::new(settings)?)),
    parse_url: Some(parse_url),
};

/// `azblob://[ACCOUNT@]CONTAINER/KEY?SETTINGS`
fn parse_url(url: &str) -> Result<(Settings, Scope)> {
    let (url, mut settings) = (BucketUrl::split(url), Settings::new(&DESCRIPTOR));
    let (account, container) = url.bucket.split_once('@').unwrap_or(("", url.bucket));
    settings.set("storage_account_name", account.into())?;
    settings.set("container_name", container.into())?;
    with_name_and_query(settings, &url)
}

impl Backend for Container {
    fn location(&self, name: &str) -> String {
        format!("azblob://{}@{}/{name}", self.account.name, self.name)
    }

    fn identity(&self) -> String {
        format!("azurerm {} {}", self.account.identity(), self.name)
    }

    fn customer_key(&self) -> Option<&CustomerKey> {
        self.customer_key.as_ref()
    }

    fn workspaces(&self, settings: &Settings) -> Result<Workspaces> {
        let default = settings.required("key")?;
        let prefix = format!("{default}{WORKSPACE_MARK}");
        Ok(Workspaces { default, prefix, suffix: String::new() })
    }

    fn key_of<'n>(&self, name: &'n str) -> Option<&'n str> {
        let (key, workspace) = name.rsplit_once(WORKSPACE_MARK)?;
        if workspace.contains('/') { None } else { Some(key) }
    }

    fn list(&self, prefix: &str, page: Option<&str>) -> Result<Page> {
        let request =
            Request::new("list it", Method::GET, format!("{}/{}", self.account.url()?, self.name));
        let request = request.query("restype", "container").query("comp", "list");
        let request = request.query_if("prefix", Some(prefix).filter(|it| !it.is_empty()));
        let response = self.account.send(&request.query_if("marker", page))?.ok()?;
        let listing: Listing = response.xml("EnumerationResults")?;
        let entry = |Blob { name, properties }| {
            Ok(Entry {
                name: if name.is_encoded { decode(&name.text)? } else { name.text },
                size: properties.size,
                modified: jiff::fmt::rfc2822::parse(&properties.modified)
                    .ok()
                    .map(|it| it.timestamp()),
            })
        };
        let entries = listing.blobs.blob.into_iter().map(entry).collect::<Result<_>>()?;
        Ok(Page { entries, next: listing.next_marker })
    }

    fn get(&self, name: &str, part: Part) -> Result<Option<Object>> {
        self.download(name, part)
    }

    fn open<'a>(&'a self, name: &'a str, _: Tool) -> Result<Box<dyn Handle + 'a>> {
        Ok(Box::new(OpenBlob::new(self, name)))
    }

    fn files(&self) -> Option<&dyn Files> {
        Some(self)
    }
}

impl Files for Container {
    fn add(&self, name: &str, text: String) -> Result<()> {
        let request =
            self.request("lock it", Method::PUT, name)?.header("x-ms-blob-type", "BlockBlob");
        self.account.send(&request.body(text))?.ok().map(drop)
    }

    fn remove(&self, name: &str) -> Result<()> {
        self.account.send(&self.request("unlock it", Method::DELETE, name)?)?.found().map(drop)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listing {
    #[serde(default)]
    blobs: Blobs,
    next_marker: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Blobs {
    #[serde(default)]
    blob: Vec<Blob>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Blob {
    name: Name,
    properties: Properties,
}

#[derive(Deserialize)]
struct Name {
    #[serde(rename = "$text")]
    text: String,
    #[serde(rename = "@Encoded", default)]
    is_encoded: bool,
}

#[derive(Deserialize)]
struct Properties {
    #[serde(rename = "Content-Length")]
    size: u64,
    #[serde(rename = "Last-Modified", default)]
    modified: String,
}
