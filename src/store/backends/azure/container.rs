//! One container, and the requests for its blobs.

use std::sync::Arc;

use http::{HeaderMap, Method};

use super::account::Account;
use crate::error::Result;
use crate::store::backend::{Object, Part};
use crate::store::customer_key::CustomerKey;
use crate::store::net::request::Request;
use crate::store::net::response::header;
use crate::store::settings::Settings;
use crate::store::url::escape_path;

const SCOPE: &str = "x-ms-encryption-scope";

pub(super) struct Container {
    pub(super) account: Arc<Account>,
    pub(super) name: String,
    pub(super) customer_key: Option<CustomerKey>,
    scope: Option<String>,
    pub(super) takes_snapshot: bool,
    pub(super) keeps_tags: bool,
}

impl Container {
    pub(super) fn new(settings: &Settings) -> Result<Self> {
        let key = settings.text("customer_provided_key");
        Ok(Self {
            name: settings.plain_name("container_name")?,
            account: Account::of(settings)?,
            customer_key: key
                .map(|key| CustomerKey::parse("customer_provided_key", &key))
                .transpose()?,
            scope: settings.text("encryption_scope"),
            takes_snapshot: settings.flag("snapshot")?,
            keeps_tags: settings.choice("keep_tags")? != Some(false),
        })
    }

    pub(super) fn request(
        &self,
        action: &'static str,
        method: Method,
        name: &str,
    ) -> Result<Request> {
        let url = format!("{}/{}/{}", self.account.url()?, self.name, escape_path(name)?);
        Ok(Request::new(action, method, url))
    }

    /// A request that touches the blob's contents or metadata, which its key encrypts.
    fn keyed(&self, action: &'static str, method: Method, name: &str) -> Result<Request> {
        let key = self.customer_key.iter().flat_map(|key| key.headers("x-ms"));
        Ok(self.request(action, method, name)?.headers(key))
    }

    /// A PUT that keeps the encryption scope of the blob that has these `headers`.
    pub(super) fn update(
        &self,
        action: &'static str,
        name: &str,
        headers: &HeaderMap,
    ) -> Result<Request> {
        self.put_in_scope(action, name, header(headers, SCOPE))
    }

    /// A PUT of new contents. The scope that the settings name goes over that of the old blob.
    pub(super) fn upload(&self, name: &str, old: &HeaderMap) -> Result<Request> {
        self.put_in_scope("write it", name, self.scope.as_deref().or(header(old, SCOPE)))
    }

    fn put_in_scope(
        &self,
        action: &'static str,
        name: &str,
        scope: Option<&str>,
    ) -> Result<Request> {
        let scope = scope.filter(|it| self.customer_key.is_none() && !it.starts_with('$'));
        Ok(self.keyed(action, Method::PUT, name)?.header_if(SCOPE, scope))
    }

    pub(super) fn properties(&self, name: &str) -> Result<Option<Object>> {
        let response = self.account.send(&self.keyed("read it", Method::HEAD, name)?)?;
        Ok(response.found()?.map(|it| it.object("etag")))
    }

    pub(super) fn download(&self, name: &str, part: Part) -> Result<Option<Object>> {
        let response = self.account.send(&self.keyed("read it", Method::GET, name)?.part(part))?;
        Ok(response.found()?.map(|it| it.object("etag")))
    }
}
