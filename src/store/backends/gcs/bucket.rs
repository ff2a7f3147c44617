//! One bucket, and the requests for its objects.

use std::sync::Arc;

use bytes::Bytes;
use http::Method;
use serde_json::Value;

use super::account::{self, Account};
use crate::error::Result;
use crate::store::backend::{Object, Part};
use crate::store::customer_key::CustomerKey;
use crate::store::net::request::{Request, md5_base64};
use crate::store::net::response::Response;
use crate::store::settings::Settings;
use crate::store::url::{escape, shown};

/// The header that has an object's version.
pub(super) const GENERATION: &str = "x-goog-generation";

pub(super) struct Bucket {
    pub(super) account: Arc<Account>,
    pub(super) name: String,
    /// What comes before `/storage/v1`.
    pub(super) root: String,
    pub(super) customer_key: Option<CustomerKey>,
    pub(super) kms_key: Option<String>,
}

impl Bucket {
    pub(super) fn new(settings: &Settings) -> Result<Self> {
        let usual = || format!("https://storage.{}", account::universe(settings));
        let root = settings.url("storage_custom_endpoint")?.as_ref().map_or_else(usual, shown);
        let key = settings.file_or_text("encryption_key")?;
        Ok(Self {
            name: settings.plain_name("bucket")?,
            account: Account::of(settings)?,
            root: root
                .trim_end_matches('/')
                .trim_end_matches("/b")
                .trim_end_matches("/storage/v1")
                .to_owned(),
            customer_key: key.map(|key| CustomerKey::parse("encryption_key", &key)).transpose()?,
            kms_key: settings.text("kms_encryption_key"),
        })
    }

    pub(super) fn request(&self, action: &'static str, method: Method, name: &str) -> Request {
        Request::new(
            action,
            method,
            format!("{}/storage/v1/b/{}/o/{}", self.root, self.name, escape(name)),
        )
    }

    pub(super) fn key_headers(&self) -> Vec<(String, String)> {
        self.customer_key.iter().flat_map(|key| key.headers("x-goog")).collect()
    }

    pub(super) fn download(
        &self,
        name: &str,
        finish: impl FnOnce(Request) -> Request,
    ) -> Result<Response> {
        let request = finish(self.request("read it", Method::GET, name).query("alt", "media"));
        let response = self.account.send(request.clone())?;
        // GCS unpacks such an object on the way, unless it is asked not to.
        let is_packed = response.header("x-goog-stored-content-encoding") == Some("gzip");
        if is_packed && response.header("content-encoding").is_none() {
            return self.account.send(request.header("accept-encoding", "gzip"));
        }
        Ok(response)
    }

    /// `resource` has the object's name and metadata.
    pub(super) fn upload(&self, action: &'static str, mut resource: Value, body: Bytes) -> Request {
        let boundary = uuid::Uuid::new_v4().simple();
        resource["md5Hash"] = md5_base64(&body).into();
        let kind = resource["contentType"].as_str().filter(|it| !it.contains(['\r', '\n']));
        let kind = kind.unwrap_or("application/json");
        Request::new(
            action,
            Method::POST,
            format!("{}/upload/storage/v1/b/{}/o", self.root, self.name),
        )
        .query("uploadType", "multipart")
        .header("content-type", format!("multipart/related; boundary={boundary}"))
        .body(format!("--{boundary}\r\nContent-Type: application/json\r\n\r\n{resource}\r\n"))
        .body(format!("--{boundary}\r\nContent-Type: {kind}\r\n\r\n"))
        .body(body)
        .body(format!("\r\n--{boundary}--\r\n"))
    }

    pub(super) fn url_of(&self, name: &str) -> String {
        format!("gs://{}/{name}", self.name)
    }

    /// Reads an object that its key may have encrypted.
    pub(super) fn read(&self, name: &str, part: Part) -> Result<Option<Object>> {
        let response = self.download(name, |it| it.part(part).headers(self.key_headers()))?;
        Ok(response.found()?.map(|it| it.object(GENERATION)))
    }
}
