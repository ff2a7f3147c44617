//! One bucket, and the requests for its objects.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::Method;
use sha2::{Digest, Sha256};
use url::Url;

use super::account::{self, Account};
use super::descriptor::WORKSPACE_PREFIX;
use super::write_settings::{Checksums, Pairs, SSE, encryption};
use crate::error::Result;
use crate::store::backend::{Object, Part};
use crate::store::customer_key::CustomerKey;
use crate::store::errors;
use crate::store::net::request::{Request, md5_base64};
use crate::store::net::response::{Response, WITHOUT_TAGS};
use crate::store::settings::Settings;
use crate::store::url::{as_folder, escape_path, shown};
use crate::system::hold;

pub(super) const TAG_COUNT: &str = "x-amz-tagging-count";

pub(super) struct Bucket {
    pub(super) account: Arc<Account>,
    pub(super) name: String,
    pub(super) endpoint: Option<Url>,
    /// Where the workspaces other than the default are.
    pub(super) workspace_folder: String,
    is_path_style: bool,
    /// The configured one, until the bucket names its own.
    pub(super) region: Mutex<String>,
    /// Whether the bucket has answered, and so would have named it.
    is_located: AtomicBool,
    pub(super) has_lock_file: bool,
    pub(super) table: Option<String>,
    pub(super) customer_key: Option<CustomerKey>,
    /// The headers for encryption by keys that AWS holds.
    pub(super) encryption: Pairs,
    acl: Option<String>,
    pub(super) state_tags: Pairs,
    pub(super) lock_tags: Pairs,
    pub(super) keeps_tags: bool,
    checksums: Checksums,
    /// The block's `key` as it is written.
    pub(super) key: Option<String>,
}

impl Bucket {
    pub(super) fn new(settings: &Settings) -> Result<Self> {
        let bucket = settings.plain_name("bucket")?;
        let (encryption, customer_key) = encryption(settings)?;
        let account = Account::of(settings)?;
        let endpoint = account.endpoint("s3")?;
        let is_address = endpoint.as_ref().is_some_and(|url| url.domain().is_none());
        let is_label = bucket.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        let workspace_prefix = settings.text("workspace_key_prefix");
        Ok(Self {
            workspace_folder: as_folder(workspace_prefix.as_deref().unwrap_or(WORKSPACE_PREFIX)),
            is_path_style: settings.flag("use_path_style")? || is_address || !is_label,
            region: Mutex::new(account.region.clone()),
            is_located: AtomicBool::new(false),
            has_lock_file: settings.flag("use_lockfile")?,
            table: settings.text("dynamodb_table"),
            acl: settings.text("acl"),
            state_tags: settings.pairs("state_tags")?,
            lock_tags: settings.pairs("lock_tags")?,
            keeps_tags: settings.choice("keep_tags")? != Some(false),
            checksums: Checksums::of(settings, endpoint.is_some())?,
            key: settings.text("key"),
            account,
            name: bucket,
            endpoint,
            customer_key,
            encryption,
        })
    }

    /// Sends what `finish` makes of a request for the object `name`, or for the bucket.
    pub(super) fn ask(
        &self,
        action: &'static str,
        method: Method,
        name: &str,
        finish: impl Fn(Request) -> Request,
    ) -> Result<Response> {
        let (bucket, path) = (&self.name, escape_path(name)?);
        let send = |region: &str| {
            let base =
                self.endpoint.as_ref().map_or_else(|| self.account.aws_url("s3", region), shown);
            let base = base.trim_end_matches('/');
            let url = if self.is_path_style {
                format!("{base}/{bucket}/{path}")
            } else {
                format!("{}/{path}", base.replacen("://", &format!("://{bucket}."), 1))
            };
            self.account.send("s3", region, &finish(Request::new(action, method.clone(), url)))
        };
        let region = hold(&self.region).clone();
        let response = send(&region)?;
        let is_other = |it: &&str| *it != region && account::is_region(it);
        match response.header("x-amz-bucket-region").filter(is_other) {
            Some(its_own) if matches!(response.status, 301 | 307 | 400) => {
                its_own.clone_into(&mut hold(&self.region));
                send(its_own)
            }
            _ => {
                self.is_located.fetch_or(response.status < 500, Ordering::SeqCst);
                Ok(response)
            }
        }
    }

    /// The lock table is in the bucket's region, which only a request to the bucket tells.
    pub(super) fn locate(&self, name: &str) -> Result<()> {
        if self.table.is_none() || self.is_located.load(Ordering::SeqCst) {
            return Ok(());
        }
        match self.head(name) {
            Err(error) if error.is_transient() => Err(error),
            // Even a refusal has named the region.
            _ => Ok(()),
        }
    }

    fn key_headers(&self) -> Pairs {
        let headers = |CustomerKey(key): &CustomerKey| {
            vec![
                (format!("{SSE}-customer-algorithm"), "AES256".to_owned()),
                (format!("{SSE}-customer-key"), BASE64_STANDARD.encode(key)),
                (format!("{SSE}-customer-key-md5"), md5_base64(key)),
            ]
        };
        self.customer_key.as_ref().map(headers).unwrap_or_default()
    }

    /// A PUT as the settings ask for it. `headers` go over them.
    pub(super) fn upload(
        &self,
        action: &'static str,
        name: &str,
        body: &Bytes,
        headers: &[(String, String)],
    ) -> Result<Response> {
        let (checksum, value) = if self.checksums.skips(name) {
            ("content-md5", md5_base64(body))
        } else {
            ("x-amz-checksum-sha256", BASE64_STANDARD.encode(Sha256::digest(body)))
        };
        self.ask(action, Method::PUT, name, |request| {
            request
                .header("content-type", "application/json")
                .header(checksum, &value)
                .header_if("x-amz-acl", self.acl.as_ref())
                .headers(self.encryption.clone())
                .headers(self.key_headers())
                .headers(headers.to_vec())
                .body(body.clone())
        })
    }

    pub(super) fn head(&self, name: &str) -> Result<Option<Object>> {
        let response =
            self.ask("read it", Method::HEAD, name, |it| it.headers(self.key_headers()))?;
        Ok(response.found()?.map(|it| it.object("etag")))
    }

    pub(super) fn url_of(&self, name: &str) -> String {
        format!("s3://{}/{name}", self.name)
    }

    pub(super) fn download(&self, name: &str, part: Part) -> Result<Option<Object>> {
        let finish = |request: Request| request.part(part).headers(self.key_headers());
        Ok(self.ask("read it", Method::GET, name, finish)?.found()?.map(|it| it.object("etag")))
    }

    /// Downloads it, unless it is still what was `seen`.
    pub(super) fn refresh(&self, name: &str, seen: &Object) -> Result<Option<Object>> {
        match self.head(name)? {
            Some(mut now) if now.version == seen.version && !now.version.is_empty() => {
                // Not every store counts the tags in its answer to HEAD.
                if let Some(count) = seen.headers.get(TAG_COUNT) {
                    now.headers.entry(TAG_COUNT).or_insert(count.clone());
                }
                Ok(Some(Object { bytes: seen.bytes.clone(), ..now }))
            }
            _ => self.download(name, Part::Whole),
        }
    }

    /// Replaces `old` with an object that has these `headers`.
    pub(super) fn replace(
        &self,
        name: &str,
        old: &Object,
        new: &Bytes,
        mut headers: Pairs,
    ) -> Result<()> {
        headers.push(("if-match".to_owned(), old.version.clone()));
        let response = self.upload("write it", name, new, &headers)?;
        if response.is_denied() && old.headers.contains_key(TAG_COUNT) && self.keeps_tags {
            return Err(response.failure().hint(WITHOUT_TAGS));
        }
        if !matches!(response.status, 412 | 501) {
            return response.written();
        }
        if self.refresh(name, old)?.is_none_or(|now| now.bytes != old.bytes) {
            return Err(errors::changed());
        }
        // Some stores take an ETag only without its quotes. Others have no conditional write, and
        // there having looked first is the best there is.
        headers.pop();
        let bare = ("if-match".to_owned(), old.version.trim_matches('"').to_owned());
        if response.status == 412 {
            headers.push(bare);
        }
        self.upload("write it", name, new, &headers)?.written()
    }

    /// Succeeds if there is no such object.
    pub(super) fn delete(&self, name: &str) -> Result<()> {
        self.ask("unlock it", Method::DELETE, name, |it| it)?.found().map(drop)
    }
}
