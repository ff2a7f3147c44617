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
use crate::error::Result;
use crate::store::backend::{Object, Part};
use crate::store::customer_key::CustomerKey;
use crate::store::errors;
use crate::store::net::request::{Request, md5_base64};
use crate::store::net::response::{DESCRIPTIVE, Response, header, headers_where};
use crate::store::settings::Settings;
use crate::store::url::{as_folder, encode_pairs, escape_path, shown};
use crate::system::hold;

const SSE: &str = "x-amz-server-side-encryption";
const KMS_KEY: &str = "x-amz-server-side-encryption-aws-kms-key-id";
const TAG_COUNT: &str = "x-amz-tagging-count";

type Pairs = Vec<(String, String)>;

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
    encryption: Pairs,
    acl: Option<String>,
    state_tags: Pairs,
    pub(super) lock_tags: Pairs,
    skips_checksum: bool,
}

impl Bucket {
    pub(super) fn new(settings: &Settings) -> Result<Self> {
        let (bucket, encrypt) = (settings.plain_name("bucket")?, settings.choice("encrypt")?);
        // In a block a key does nothing without `encrypt`. Elsewhere it speaks for itself.
        let key = |name| settings.text(name).filter(|_| encrypt.unwrap_or(!settings.is_block));
        let pair = |name: &str, value: &str| (name.to_owned(), value.to_owned());
        let (encryption, customer_key) = match (key("kms_key_id"), key("sse_customer_key")) {
            (Some(id), _) => (vec![pair(SSE, "aws:kms"), pair(KMS_KEY, &id)], None),
            (_, Some(key)) => (Vec::new(), Some(CustomerKey::parse("sse_customer_key", &key)?)),
            _ if encrypt == Some(true) => (vec![pair(SSE, "AES256")], None),
            _ => (Vec::new(), None),
        };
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
            skips_checksum: settings.flag("skip_s3_checksum")?,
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
        let (checksum, value) = if self.skips_checksum {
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

    /// What a PUT would drop if it were not sent again.
    fn kept_headers(&self, name: &str, old: &Object) -> Result<Pairs> {
        // S3 gives every object AES256, so that says less than the settings do.
        let has_own_key = old.headers.contains_key(KMS_KEY);
        let keeps_encryption =
            self.customer_key.is_none() && (has_own_key || self.encryption.is_empty());
        let mut kept = headers_where(&old.headers, |name| {
            DESCRIPTIVE.contains(&name)
                || name.starts_with("x-amz-meta-")
                || matches!(name, "expires" | "x-amz-storage-class")
                || keeps_encryption && name.starts_with(SSE) && !name.contains("-customer-")
        });
        let tags = if header(&old.headers, TAG_COUNT).is_some_and(|count| count != "0") {
            let action = "read its tags, which a write must keep";
            self.ask(action, Method::GET, name, |it| it.query("tagging", ""))?
                .ok()?
                .tags(&self.state_tags)?
        } else {
            encode_pairs(&self.state_tags)
        };
        kept.extend((!tags.is_empty()).then(|| ("x-amz-tagging".to_owned(), tags)));
        Ok(kept)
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

    /// Replaces `old`, and keeps its metadata.
    pub(super) fn replace(&self, name: &str, old: &Object, new: &Bytes) -> Result<()> {
        let mut headers = self.kept_headers(name, old)?;
        headers.push(("if-match".to_owned(), old.version.clone()));
        let response = self.upload("write it", name, new, &headers)?;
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
