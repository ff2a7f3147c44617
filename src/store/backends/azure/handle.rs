//! A blob that is about to be replaced. Its lock is a lease on the blob itself.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::{HeaderMap, Method};

use super::container::Container;
use crate::error::{Error, ErrorKind, Result};
use crate::store::backend::{Handle, Holding, Object, Part};
use crate::store::errors;
use crate::store::lock_info::{self, Holder};
use crate::store::net::request::{Request, md5_base64};
use crate::store::net::response::{DESCRIPTIVE, Response, WITHOUT_TAGS, header, headers_where};

const LOCK_INFO: &str = "x-ms-meta-terraformlockid";
const LEASE: &str = "x-ms-lease-id";
const TIER: &str = "x-ms-access-tier";
const BREAK_LEASE: &str = "break its lease with `az storage blob lease break`";

pub(super) struct OpenBlob<'a> {
    container: &'a Container,
    name: &'a str,
    /// The id of the lease, once it is held.
    lease: Option<String>,
}

fn holder(headers: &HeaderMap) -> Holder {
    let info = header(headers, LOCK_INFO).and_then(|info| BASE64_STANDARD.decode(info).ok());
    Holder::of(&info.unwrap_or_default())
}

fn is_about_a_lease(response: &Response) -> bool {
    response.code().starts_with("Lease")
}

impl<'a> OpenBlob<'a> {
    pub(super) fn new(container: &'a Container, name: &'a str) -> Self {
        Self { container, name, lease: None }
    }

    fn send(&self, request: &Request) -> Result<Response> {
        self.container.account.send(request)
    }

    fn properties(&self) -> Result<Option<Object>> {
        self.container.properties(self.name)
    }

    fn lease_request(&self, action: &'static str, step: &str) -> Result<Request> {
        let request = self.container.request(action, Method::PUT, self.name)?;
        Ok(request.query("comp", "lease").header("x-ms-lease-action", step))
    }

    /// Sets or removes the lock info, and keeps all other metadata.
    fn set_info(
        &self,
        action: &'static str,
        id: &str,
        blob: &Object,
        info: Option<String>,
    ) -> Result<Response> {
        let others =
            headers_where(&blob.headers, |it| it.starts_with("x-ms-meta-") && it != LOCK_INFO);
        let request = self.container.update(action, self.name, &blob.headers)?;
        let request = request.query("comp", "metadata").header(LEASE, id).headers(others);
        self.send(&request.header_if(LOCK_INFO, info.map(|it| BASE64_STANDARD.encode(it))))
    }

    /// Says in the blob's metadata who holds its lease.
    fn announce(&self, id: &str, seen: Option<&mut Object>) -> Result<()> {
        let blob = self.properties()?.ok_or_else(errors::absent)?;
        let info = lock_info::terraform(id, &format!("{}/{}", self.container.name, self.name));
        let announced = self.set_info("lock it", id, &blob, Some(info))?.ok()?;
        // New metadata means a new ETag for the same bytes.
        if let Some(seen) = seen
            && seen.version == blob.version
        {
            seen.version = announced.object("etag").version;
        }
        Ok(())
    }

    /// The tags that a write must send again, if the blob with these `headers` has any.
    fn tags(&self, headers: &HeaderMap) -> Result<Option<String>> {
        let has_tags = header(headers, "x-ms-tag-count").is_some_and(|count| count != "0");
        if !has_tags || !self.container.keeps_tags {
            return Ok(None);
        }
        let action = "read its tags, which a write must keep";
        let request = self.container.request(action, Method::GET, self.name)?.query("comp", "tags");
        let tags = self.send(&request.header_if(LEASE, self.lease.as_deref()))?.tags(&[])?;
        Ok(Some(tags).filter(|tags| !tags.is_empty()))
    }

    /// All the headers of `old`. The answer to a GET does not name the tier.
    fn headers_of(&self, old: &Object) -> Result<HeaderMap> {
        if old.headers.contains_key(TIER) {
            return Ok(old.headers.clone());
        }
        match self.properties()? {
            Some(now) if now.version == old.version => Ok(now.headers),
            _ => Err(errors::changed()),
        }
    }
}

impl Handle for OpenBlob<'_> {
    fn lock(&mut self, id: &str, seen: Option<&mut Object>) -> Result<()> {
        // Asking again under the same id succeeds.
        let request = self.lease_request("lock it", "acquire")?.header("x-ms-lease-duration", "-1");
        let response = self.send(&request.header("x-ms-proposed-lease-id", id))?;
        if response.status == 409 && is_about_a_lease(&response) {
            let holder = holder(&self.properties()?.unwrap_or_default().headers);
            let by_hand = holder.id().map_or(BREAK_LEASE.to_owned(), lock_info::force_unlock);
            return Err(errors::locked(&holder.name(), Some(by_hand)));
        }
        response.found()?.ok_or_else(errors::absent)?;
        self.lease = Some(id.to_owned());
        self.announce(id, seen).map_err(Error::after_an_effect)
    }

    fn unlock(&mut self, id: &str, _: Holding) -> Result<()> {
        let Some(blob) = self.properties()? else { return Ok(()) };
        // Azure itself refuses both steps if the lease is not the one under this id.
        let done = |response: Response| match response.status {
            409 | 412 if is_about_a_lease(&response) => Ok(()),
            _ => response.found().map(drop),
        };
        if holder(&blob.headers).is(id) {
            done(self.set_info("unlock it", id, &blob, None)?)?;
        }
        done(self.send(&self.lease_request("unlock it", "release")?.header(LEASE, id))?)
    }

    fn unlock_by_hand(&self, _: &str) -> String {
        // `force-unlock` cannot end a lease whose lock info is missing.
        BREAK_LEASE.to_owned()
    }

    fn read(&mut self, seen: Option<&Object>) -> Result<Option<Object>> {
        if let Some(seen) = seen
            && let Some(now) = self.properties()?
            && now.version == seen.version
        {
            return Ok(Some(Object { bytes: seen.bytes.clone(), ..now }));
        }
        self.container.download(self.name, Part::Whole)
    }

    fn put(&mut self, old: &Object, new: &Bytes) -> Result<()> {
        let (container, name, lease) = (self.container, self.name, self.lease.as_deref());
        let headers = &self.headers_of(old)?;
        if container.takes_snapshot {
            let request = container.update("take its snapshot", name, headers)?;
            self.send(&request.query("comp", "snapshot").header_if(LEASE, lease))?.ok()?;
        }
        let tags = self.tags(headers)?;
        let mut request = container.upload(name, headers)?.header_if("x-ms-tags", tags.as_ref());
        if header(headers, "x-ms-access-tier-inferred") != Some("true") {
            request = request.header_if(TIER, header(headers, TIER));
        }
        let described = headers_where(headers, |name| DESCRIPTIVE.contains(&name));
        let request = request
            .header("x-ms-blob-type", "BlockBlob")
            .header("if-match", &old.version)
            .header("content-md5", md5_base64(new))
            .header_if(LEASE, lease)
            .headers(described.into_iter().map(|(name, it)| (format!("x-ms-blob-{name}"), it)))
            .headers(headers_where(headers, |name| name.starts_with("x-ms-meta-")));
        let response = self.send(&request.body(new.clone()))?;
        let refused = |message| Error::new(ErrorKind::Refused, message);
        if response.code() == "LeaseIdMissing" {
            return Err(
                refused("it is leased, which -lock=false cannot pass").hint("wait for its holder")
            );
        }
        if is_about_a_lease(&response) {
            return Err(refused("its lease was broken, so it was left alone").hint("run again"));
        }
        if response.is_denied() && tags.is_some() {
            return Err(response.failure().hint(WITHOUT_TAGS));
        }
        response.written()
    }
}
