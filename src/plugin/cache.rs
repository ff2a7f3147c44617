//! What is slow to learn about a binary, kept between runs. Losing it only costs time.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::package::{Package, digest};
use crate::system::path_in;

/// Its name carries the version of the format.
const FOLDER: &str = "providers-v1";

pub(super) struct Cache(Option<PathBuf>);

impl Default for Cache {
    fn default() -> Self {
        let caches =
            || path_in("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
        let root = path_in("UPSTATE_DATA_DIR").or_else(|| Some(caches()?.join("upstate")));
        Self(root.and_then(|root| std::path::absolute(root.join(FOLDER)).ok()))
    }
}

impl Cache {
    /// A name that changes whenever one of the package's files does: no write can keep a `ctime`.
    pub(super) fn identify(package: &Package) -> io::Result<String> {
        let mut listing = String::new();
        for (name, path) in package.files()? {
            let file = path.metadata()?;
            let times = (file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec());
            listing += &format!("{:?}", (name, file.dev(), file.ino(), file.len(), times));
        }
        digest(listing.as_bytes())
    }

    pub(super) fn path(&self, key: &str) -> io::Result<PathBuf> {
        let folder = self.0.as_ref().ok_or_else(|| io::Error::other("set UPSTATE_DATA_DIR"))?;
        Ok(folder.join(digest(key.as_bytes())?))
    }

    /// Makes a folder of the cache, for this user alone.
    pub(super) fn create(folder: &Path) -> io::Result<()> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)
    }

    pub(super) fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.path(key).ok()?).ok()?).ok()
    }

    pub(super) fn put(&self, key: &str, value: &impl Serialize) {
        let write = || {
            let path = self.path(key)?;
            let folder = path.parent().unwrap_or(&path);
            Self::create(folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(&serde_json::to_vec(value)?)?;
            io::Result::Ok(draft.persist(&path)?)
        };
        if let Err(error) = write() {
            tracing::debug!(%error, "the provider cache cannot be written");
        }
    }
}
