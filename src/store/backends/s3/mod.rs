//! S3, and stores that speak its protocol.

mod account;
mod bucket;
mod credentials;
mod descriptor;
mod handle;
mod hosts;
mod kept;
mod key;
mod profile;
mod sdk_client;
mod write_settings;

use std::sync::LazyLock;

use http::Method;
use serde::Deserialize;
use url::Url;

use crate::error::{ErrorKind, Result};
use crate::store::backend::{
    Backend, Driver, Entry, Files, Handle, Object, Page, Part, Tool, Workspaces, parse_bucket_url,
};
use crate::store::customer_key::CustomerKey;
use crate::store::settings::Settings;
use crate::store::url::{decode, shown};
use account::Account;
use bucket::Bucket;
use descriptor::DESCRIPTOR;
use handle::OpenObject;
use key::cleaned_key;

pub(super) static DRIVER: Driver = Driver {
    descriptor: &DESCRIPTOR,
    open: |settings| Ok(Box::new(Bucket::new(settings)?)),
    parse_url: Some(|url| parse_bucket_url(&DESCRIPTOR, url)),
};

/// The account of the credentials in the environment. AWS is asked once.
pub(crate) fn aws_account() -> Result<String> {
    static ANSWER: LazyLock<Result<String>> =
        LazyLock::new(|| Account::of(&Settings::new(&DESCRIPTOR))?.id());
    ANSWER.clone()
}

impl Backend for Bucket {
    fn location(&self, name: &str) -> String {
        self.url_of(name)
    }

    fn identity(&self) -> String {
        let is_aws = |url: &&Url| url.domain().is_some_and(|it| it.ends_with(".amazonaws.com"));
        let endpoint = self.endpoint.as_ref().filter(|url| !is_aws(url)).map(shown);
        format!("s3 {} {}", endpoint.unwrap_or_default().trim_end_matches('/'), self.name)
    }

    fn lock_identity(&self) -> String {
        format!("{} {}", self.has_lock_file, self.table.as_deref().unwrap_or_default())
    }

    fn customer_key(&self) -> Option<&CustomerKey> {
        self.customer_key.as_ref()
    }

    fn workspaces(&self, settings: &Settings) -> Result<Workspaces> {
        let key = settings.required("key")?;
        let (prefix, suffix) = (self.workspace_folder.clone(), format!("/{}", cleaned_key(&key)));
        Ok(Workspaces { default: self.object_of_key(key)?, prefix, suffix })
    }

    fn name_of_block(&self, settings: &Settings) -> Result<String> {
        settings.required("key")
    }

    fn key_of<'n>(&self, name: &'n str) -> Option<&'n str> {
        let (_workspace, key) = name.strip_prefix(&self.workspace_folder)?.split_once('/')?;
        Some(key)
    }

    fn list(&self, prefix: &str, page: Option<&str>) -> Result<Page> {
        let response = self.ask("list it", Method::GET, "", |request| {
            let request = request.query("list-type", "2").query("encoding-type", "url");
            request.query("prefix", prefix).query_if("continuation-token", page)
        })?;
        if response.status == 403 && response.code() == "AccessDenied" {
            return Err(response.failure().with_kind(ErrorKind::ListingDenied));
        }
        let response = response.ok()?;
        let listing: Listing = response.xml("ListBucketResult")?;
        if listing.is_truncated && listing.next_continuation_token.is_none() {
            return Err(response.unexpected());
        }
        let is_encoded = listing.encoding_type.is_some();
        let entry = |item: Item| {
            let name = if is_encoded { decode(&item.key.replace('+', " "))? } else { item.key };
            Ok(Entry { name, size: item.size, modified: item.last_modified.parse().ok() })
        };
        let entries = listing.contents.into_iter().map(entry).collect::<Result<_>>()?;
        Ok(Page { entries, next: listing.next_continuation_token })
    }

    fn get(&self, name: &str, part: Part) -> Result<Option<Object>> {
        self.download(name, part)
    }

    fn open<'a>(&'a self, name: &'a str, tool: Tool) -> Result<Box<dyn Handle + 'a>> {
        Ok(Box::new(OpenObject::new(self, name, tool)))
    }

    fn files(&self) -> Option<&dyn Files> {
        Some(self)
    }
}

impl Files for Bucket {
    fn add(&self, name: &str, text: String) -> Result<()> {
        self.upload("lock it", name, &text.into(), &[])?.ok().map(drop)
    }

    fn remove(&self, name: &str) -> Result<()> {
        self.delete(name)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listing {
    #[serde(default)]
    contents: Vec<Item>,
    #[serde(default)]
    is_truncated: bool,
    next_continuation_token: Option<String>,
    encoding_type: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Item {
    key: String,
    size: u64,
    #[serde(default)]
    last_modified: String,
}
