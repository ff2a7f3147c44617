//! Google Cloud Storage, over its JSON API.

mod account;
mod bucket;
mod descriptor;
mod handle;

use http::Method;
use serde::Deserialize;
use serde_json::json;

use crate::error::Result;
use crate::store::backend::{
    Backend, Driver, Entry, Files, Handle, Object, Page, Part, Tool, Workspaces, parse_bucket_url,
};
use crate::store::customer_key::CustomerKey;
use crate::store::net::request::Request;
use crate::store::settings::Settings;
use crate::store::url::as_folder;
use bucket::Bucket;
use descriptor::DESCRIPTOR;
use handle::OpenObject;

pub(super) static DRIVER: Driver = Driver {
    descriptor: &DESCRIPTOR,
    open: |settings| Ok(Box::new(Bucket::new(settings)?)),
    parse_url: Some(|url| parse_bucket_url(&DESCRIPTOR, url)),
};

impl Backend for Bucket {
    fn location(&self, name: &str) -> String {
        self.url_of(name)
    }

    fn identity(&self) -> String {
        format!("gcs {} {}", self.root, self.name)
    }

    fn customer_key(&self) -> Option<&CustomerKey> {
        self.customer_key.as_ref()
    }

    fn workspaces(&self, settings: &Settings) -> Result<Workspaces> {
        let prefix = as_folder(settings.text("prefix").unwrap_or_default().trim_start_matches('/'));
        let suffix = ".tfstate".to_owned();
        Ok(Workspaces { default: format!("{prefix}default{suffix}"), prefix, suffix })
    }

    fn list(&self, prefix: &str, page: Option<&str>) -> Result<Page> {
        let request = Request::new(
            "list it",
            Method::GET,
            format!("{}/storage/v1/b/{}/o", self.root, self.name),
        );
        let request = request.query("fields", "items(name,size,updated),nextPageToken");
        let response =
            self.account.send(request.query("prefix", prefix).query_if("pageToken", page))?.ok()?;
        let Listing { items, next_page_token } = response.json()?;
        let entry = |Item { name, size, updated }| {
            let modified = updated.and_then(|time| time.parse().ok());
            Ok(Entry { name, size: size.parse().map_err(|_| response.unexpected())?, modified })
        };
        let entries = items.into_iter().flatten().map(entry).collect::<Result<_>>()?;
        Ok(Page { entries, next: next_page_token })
    }

    fn get(&self, name: &str, part: Part) -> Result<Option<Object>> {
        self.read(name, part)
    }

    fn open<'a>(&'a self, name: &'a str, _: Tool) -> Result<Box<dyn Handle + 'a>> {
        Ok(Box::new(OpenObject { bucket: self, name }))
    }

    fn files(&self) -> Option<&dyn Files> {
        Some(self)
    }
}

impl Files for Bucket {
    fn add(&self, name: &str, text: String) -> Result<()> {
        self.account
            .send(self.upload("lock it", json!({"name": name}), text.into()))?
            .ok()
            .map(drop)
    }

    fn remove(&self, name: &str) -> Result<()> {
        self.account.send(self.request("unlock it", Method::DELETE, name))?.found().map(drop)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listing {
    items: Option<Vec<Item>>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
struct Item {
    name: String,
    size: String,
    updated: Option<String>,
}
