//! A block's `key` with doubled slashes or dots, which the tools' releases take differently.

use super::bucket::Bucket;
use crate::error::{Error, ErrorKind, Result};
use crate::store::url::{as_folder, escape_path};

/// The name under which Terraform up to 1.5 keeps a key, and every release a workspace's.
pub(super) fn cleaned_key(key: &str) -> String {
    as_folder(key).trim_matches('/').to_owned()
}

impl Bucket {
    /// Which object holds the state of `key`, since the tools' releases differ on cleaning it.
    pub(super) fn object_of_key(&self, key: String) -> Result<String> {
        let cleaned = cleaned_key(&key);
        if cleaned == key {
            return Ok(key);
        }
        // Without the right to list, S3 refuses to say that an object is missing.
        let exists = |name: &str| match self.head(name) {
            Err(error) if error.kind() == ErrorKind::Declined => Ok(false),
            found => found.map(|it| it.is_some()),
        };
        let can_be_asked_for = escape_path(&key).is_ok();
        match (can_be_asked_for && exists(&key)?, exists(&cleaned)?) {
            (true, true) => {
                let both = format!("{} and {}", self.url_of(&key), self.url_of(&cleaned));
                Err(Error::config(format!("its key leads to both {both}, by the tool's release"))
                    .hint("remove the stale one, or name the live one by its URL"))
            }
            (false, true) => Ok(cleaned),
            (_, false) => Ok(key),
        }
    }

    /// How the tools name a state in its lock and its digest: by its key as that is written.
    pub(super) fn lock_path(&self, name: &str) -> String {
        let key = self.key.as_deref().filter(|key| cleaned_key(key) == name);
        format!("{}/{}", self.name, key.unwrap_or(name))
    }
}
