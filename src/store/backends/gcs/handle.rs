//! A state that is about to be replaced. Its lock is a file beside it.

use bytes::Bytes;
use http::Method;
use serde_json::{Value, json};

use super::bucket::{Bucket, GENERATION};
use crate::error::Result;
use crate::store::backend::{Handle, Holding, Object, Part};
use crate::store::errors;
use crate::store::lock_info::{self, Holder};
use crate::store::net::request::Request;

/// What an upload would drop if it were not sent again.
const KEPT: [&str; 9] = [
    "cacheControl",
    "contentDisposition",
    "contentEncoding",
    "contentLanguage",
    "contentType",
    "contexts",
    "customTime",
    "metadata",
    "storageClass",
];

pub(super) struct OpenObject<'a> {
    pub(super) bucket: &'a Bucket,
    pub(super) name: &'a str,
}

impl OpenObject<'_> {
    fn lock_file(&self) -> String {
        format!("{}.tflock", self.name.strip_suffix(".tfstate").unwrap_or(self.name))
    }

    /// The lock's holder, and its generation, by which the tools know it.
    fn lock_holder(&self) -> Result<Option<(Holder, String)>> {
        let response = self.bucket.download(&self.lock_file(), |it| it)?;
        let lock = response.found()?.map(|it| it.object(GENERATION));
        Ok(lock.map(|lock| (Holder::of(&lock.bytes), lock.version)))
    }
}

impl Handle for OpenObject<'_> {
    fn lock(&mut self, id: &str, _: Option<&mut Object>) -> Result<()> {
        let (bucket, file) = (self.bucket, self.lock_file());
        let info = lock_info::terraform(id, &bucket.url_of(&file));
        let request = bucket.upload("lock it", json!({"name": file}), info.into());
        let response = bucket.account.send(request.query("ifGenerationMatch", "0"))?;
        if response.status != 412 {
            return response.ok().map(drop);
        }
        let (holder, generation) = self.lock_holder()?.ok_or_else(errors::just_released)?;
        if holder.is(id) {
            return Ok(());
        }
        let by_hand =
            generation.parse::<u64>().ok().map(|it| lock_info::force_unlock(&it.to_string()));
        Err(errors::locked(&holder.name(), by_hand))
    }

    fn unlock(&mut self, id: &str, _: Holding) -> Result<()> {
        let generation = match self.lock_holder()? {
            Some((holder, generation)) if holder.is(id) => generation,
            _ => return Ok(()),
        };
        let request = self.bucket.request("unlock it", Method::DELETE, &self.lock_file());
        let response = self.bucket.account.send(request.query("ifGenerationMatch", &generation))?;
        if response.status == 412 { Ok(()) } else { response.found().map(drop) }
    }

    fn unlock_by_hand(&self, _: &str) -> String {
        format!("delete {} if it has that ID", self.bucket.url_of(&self.lock_file()))
    }

    fn read(&mut self, seen: Option<&Object>) -> Result<Option<Object>> {
        let Self { bucket, name } = *self;
        let Some(seen) = seen else { return bucket.read(name, Part::Whole) };
        let if_newer = |it: Request| it.query("ifGenerationNotMatch", &seen.version);
        let response = bucket.download(name, |it| if_newer(it).headers(bucket.key_headers()))?;
        if response.status == 304 {
            return Ok(Some(seen.clone()));
        }
        Ok(response.found()?.map(|it| it.object(GENERATION)))
    }

    fn put(&mut self, old: &Object, new: &Bytes) -> Result<()> {
        let Self { bucket, name } = *self;
        let now = bucket.account.send(bucket.request("read its metadata", Method::GET, name))?;
        let now: Value = now.found()?.ok_or_else(errors::changed)?.json()?;
        if now["generation"].as_str() != Some(&old.version) {
            return Err(errors::changed());
        }
        let mut resource = json!({"name": name});
        for field in KEPT.into_iter().filter(|field| !now[field].is_null()) {
            resource[field] = now[field].clone();
        }
        let mut request = bucket
            .upload("write it", resource, new.clone())
            .headers(bucket.key_headers())
            .query("ifGenerationMatch", &old.version);
        if bucket.customer_key.is_none() {
            // An object names one version of its key, and an upload names the key.
            let its_own =
                now["kmsKeyName"].as_str().and_then(|it| it.split("/cryptoKeyVersions/").next());
            request = request.query_if("kmsKeyName", bucket.kms_key.as_deref().or(its_own));
        }
        bucket.account.send(request)?.written()
    }
}
