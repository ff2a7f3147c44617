//! The binaries of one run: found by release, checked against the lock file, and shared.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use semver::Version;

use super::binary::Binary;
use super::cache::Cache;
use super::package::Package;
use crate::engine::provider::Provider;
use crate::error::{Error, ErrorKind, Result};
use crate::plan::{Binaries, Workdir};
use crate::state::terraform::address::Source;
use crate::system::hold;
use crate::upgraders::Recorded;

pub(crate) struct Host {
    /// The user's own folders: `--plugin-dir`, caches and mirrors.
    folders: Vec<PathBuf>,
    packages: OnceLock<Vec<Package>>,
    timeout: Duration,
    cache: Cache,
    hashes: Memo<String>,
    /// By hash, so that the copies in many working directories share one process.
    binaries: Memo<Arc<Binary>>,
}

/// Results that are worked out once, while other threads wait for that one only.
struct Memo<T>(Mutex<HashMap<String, MemoSlot<T>>>);

type MemoSlot<T> = Arc<OnceLock<Result<T>>>;

impl<T: Clone> Memo<T> {
    fn get(&self, key: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut cells = hold(&self.0);
        let cell = Arc::clone(cells.entry(key.to_owned()).or_default());
        drop(cells);
        cell.get_or_init(work).clone()
    }
}

impl Host {
    pub(crate) fn new(folders: Vec<PathBuf>, timeout: Duration) -> Self {
        let (hashes, binaries) = (Memo(Mutex::default()), Memo(Mutex::default()));
        Self { folders, packages: OnceLock::new(), timeout, cache: Cache::new(), hashes, binaries }
    }

    /// What the user's own folders hold, in their order.
    pub(crate) fn packages(&self) -> &[Package] {
        self.packages
            .get_or_init(|| self.folders.iter().flat_map(|it| Package::all_in(it)).collect())
    }

    pub(crate) fn open(&self, package: &Package) -> Result<Arc<Binary>> {
        let (program, hash) = self.inspect(package)?;
        self.start(program, &hash)
    }

    /// The package's program and its hash.
    fn inspect(&self, package: &Package) -> Result<(PathBuf, String)> {
        let unreadable = |error| unreadable(package, error);
        let identity = Cache::identify(package).map_err(unreadable)?;
        if package.is_archive() {
            let unpacked = self.cache.path(&identity).and_then(|folder| package.unpack(&folder));
            return self.inspect(&unpacked.map_err(unreadable)?);
        }
        let hash = self.hashes.get(&identity, || {
            if let Some(hash) = self.cache.get(&identity) {
                return Ok(hash);
            }
            let hash = package.hash().map_err(unreadable)?;
            self.cache.put(&identity, &hash);
            Ok(hash)
        })?;
        Ok((package.path.clone(), hash))
    }

    /// `hash` is the package's `h1:`. A `zh:` is an archive's, and vouches for nothing unpacked.
    fn is_allowed(&self, package: &Package, hash: &str, allowed: &[&str]) -> Result<bool> {
        if allowed.is_empty() || allowed.contains(&hash) {
            return Ok(true);
        }
        if !package.is_archive() {
            return Ok(false);
        }
        let work = || package.archive_hash().map_err(|error| unreadable(package, error));
        let hash = self.hashes.get(&package.path.to_string_lossy(), work)?;
        Ok(allowed.contains(&hash.as_str()))
    }

    fn start(&self, program: PathBuf, hash: &str) -> Result<Arc<Binary>> {
        self.binaries.get(hash, || {
            let known = self.cache.get(hash);
            let is_new = known.is_none();
            let binary = Binary::open(program, self.timeout, known)?;
            if is_new {
                self.cache.put(hash, &binary.outline);
            }
            Ok(Arc::new(binary))
        })
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host").field("folders", &self.folders).finish_non_exhaustive()
    }
}

impl Binaries for Host {
    fn newest(&self, source: &Source) -> Option<Version> {
        let own = self.packages().iter().filter(|package| is_of(package, source));
        own.map(|package| package.release.clone()).max()
    }

    fn find(
        &self,
        source: &Source,
        release: &Version,
        workdir: &dyn Workdir,
    ) -> Result<Option<Arc<dyn Provider>>> {
        let installed = workdir.installed().map(|it| Package::all_in(&it)).unwrap_or_default();
        let is_wanted = |it: &&Package| it.release == *release && is_of(it, source);
        // What lies beside a state is run only if the lock file there vouches for it.
        let is_pinned = |_: &&Package| workdir.hashes(source, release).is_some();
        let own = self.packages().iter().filter(is_wanted);
        let mut rejected = None;
        for package in own.chain(installed.iter().filter(is_wanted).filter(is_pinned)) {
            let (program, hash) = self.inspect(package)?;
            let allowed = workdir.hashes(source, release).unwrap_or_default();
            if self.is_allowed(package, &hash, &allowed)? {
                return Ok(Some(self.start(program, &hash)?));
            }
            rejected.get_or_insert((package, hash));
        }
        let Some((package, hash)) = rejected else { return Ok(None) };
        let message = format!(
            "{} has the hash {hash}, which the lock file does not list, so it was not run",
            package.path.display()
        );
        let error = Error::new(ErrorKind::Provider, message);
        Err(error.hint("if it is the right package, add its hash with `terraform providers lock`"))
    }
}

fn unreadable(package: &Package, error: std::io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot read {}", package.path.display())).caused_by(error)
}

fn is_of(package: &Package, source: &Source) -> bool {
    match &package.source {
        Some(own) => own.identity() == *source,
        // A bare binary of a well-known name is not that of a fork.
        None => {
            package.name == source.name
                && Recorded::named(&source.name)
                    .is_none_or(|known| source.is(known.namespace, known.name))
        }
    }
}
