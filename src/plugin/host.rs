//! The binaries of one run: found by release, checked against the lock file, and shared.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use semver::Version;

use super::binary::Binary;
use super::cache::Cache;
use super::fetch::Fetcher;
use super::memo::Memo;
use super::package::Package;
use crate::engine::provider::Provider;
use crate::engine::release_schema::{FORMAT_VERSION, ReleaseSchema};
use crate::error::{Error, ErrorKind, Result};
use crate::plan::{Binaries, Workdir};
use crate::state::terraform::address::Source;
use crate::system::hold;
use crate::upgraders::Recorded;

#[derive(Default)]
pub(crate) struct Host {
    /// The user's own folders: `--plugin-dir`, caches and mirrors.
    folders: Vec<PathBuf>,
    packages: OnceLock<Vec<Package>>,
    timeout: Duration,
    cache: Cache,
    hashes: Memo<String>,
    /// By hash, so that the copies in many working directories share one process.
    binaries: Memo<Arc<Binary>>,
    /// The same, with their packages. It is held while one is opened, which may take as much
    /// memory as the provider ever needs.
    opened: Mutex<Vec<(Package, Arc<Binary>)>>,
    /// By hash.
    schemas: Memo<Arc<ReleaseSchema>>,
    /// Those that the cache has of packages that are not at hand.
    orphaned_schemas: Memo<Option<Arc<ReleaseSchema>>>,
    /// By release, the packages that earlier runs fetched.
    cached: Memo<Vec<Package>>,
    fetcher: Option<Fetcher>,
    fetches: Memo<bool>,
}

impl Host {
    pub(crate) fn new(folders: Vec<PathBuf>, timeout: Duration) -> Self {
        Self { folders, timeout, ..Self::default() }
    }

    /// Lets it download the releases that it lacks.
    pub(crate) fn fetching(self, fetcher: Fetcher) -> Self {
        Self { fetcher: Some(fetcher), ..self }
    }

    /// What the user's own folders hold, in their order.
    pub(crate) fn packages(&self) -> &[Package] {
        self.packages
            .get_or_init(|| self.folders.iter().flat_map(|it| Package::all_in(it)).collect())
    }

    pub(crate) fn open(&self, package: &Package) -> Result<Arc<Binary>> {
        let (package, hash) = self.inspect(package)?;
        self.start(package, &hash)
    }

    /// The package, unpacked if it is an archive, and its hash.
    fn inspect(&self, package: &Package) -> Result<(Package, String)> {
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
        Ok((package.clone(), hash))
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

    /// The first package of this release that the lock file allows, unpacked, and its hash.
    fn choose(
        &self,
        source: &Source,
        release: &Version,
        workdir: &dyn Workdir,
    ) -> Result<Option<(Package, String)>> {
        let is_wanted = |it: &&Package| it.release == *release && is_of(it, source);
        let installed = workdir.installed().map(|it| Package::all_in(&it)).unwrap_or_default();
        // What lies beside a state is run only if the lock file there vouches for it.
        let is_pinned = |_: &&Package| workdir.hashes(source, release).is_some();
        let own = self.packages().iter().filter(is_wanted);
        let mut rejected = None;
        for package in own.chain(installed.iter().filter(is_wanted).filter(is_pinned)) {
            let (unpacked, hash) = self.inspect(package)?;
            let allowed = workdir.hashes(source, release).unwrap_or_default();
            if self.is_allowed(package, &hash, &allowed)? {
                return Ok(Some((unpacked, hash)));
            }
            rejected.get_or_insert((package, hash));
        }
        for package in self.in_cache(source, release)? {
            let (unpacked, hash) = self.inspect(&package)?;
            let allowed = workdir.hashes(source, release).unwrap_or_default();
            let vouched_for = self.cache.get(&voucher_key(source, release, &allowed));
            if self.is_allowed(&package, &hash, &allowed)? || vouched_for.as_ref() == Some(&hash) {
                return Ok(Some((unpacked, hash)));
            }
        }
        // The right package may yet be fetched.
        let Some((package, hash)) = rejected.filter(|_| self.fetcher.is_none()) else {
            return Ok(None);
        };
        let message = format!(
            "{} has the hash {hash}, which the lock file does not list, so it was not run",
            package.path.display()
        );
        let error = Error::new(ErrorKind::Provider, message);
        Err(error.hint("if it is the right package, add its hash with `terraform providers lock`"))
    }

    /// The release as it was fetched, now or before.
    pub(crate) fn fetched_packages(
        &self,
        source: &Source,
        release: &Version,
    ) -> Result<Vec<Package>> {
        let folder = self.fetched_folder(&source.identity(), release)?;
        if Package::all_in(&folder).is_empty() {
            self.fetch(source, release, &())?;
        }
        Ok(Package::all_in(&folder))
    }

    /// What `--fetch` has put there. Without that option it stays the same, so one look is enough.
    fn in_cache(&self, source: &Source, release: &Version) -> Result<Vec<Package>> {
        let look = || {
            let folder = self.fetched_folder(source, release);
            Ok(folder.map(|folder| Package::all_in(&folder)).unwrap_or_default())
        };
        if self.fetcher.is_some() {
            look()
        } else {
            self.cached.get(&format!("{source} {release}"), look)
        }
    }

    fn fetched_folder(&self, source: &Source, release: &Version) -> Result<PathBuf> {
        let folder = self.cache.path(&format!("packages of {source} {release}"));
        folder.map_err(|error| Error::of(ErrorKind::Io, error))
    }

    fn cached_schema(&self, hash: &str) -> Option<ReleaseSchema> {
        self.cache.get(&schema_key(hash))
    }

    fn start(&self, package: Package, hash: &str) -> Result<Arc<Binary>> {
        self.binaries.get(hash, || {
            let mut opened = hold(&self.opened);
            let known = self.cache.get(hash);
            let is_new = known.is_none();
            let binary = Arc::new(Binary::open(package.path.clone(), self.timeout, known)?);
            if is_new {
                self.cache.put(hash, &binary.outline);
            }
            opened.push((package, Arc::clone(&binary)));
            Ok(binary)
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

    #[cfg(feature = "cli")]
    fn may_have(&self, source: &Source, release: &Version, workdir: &dyn Workdir) -> bool {
        self.fetcher.is_some()
            || self.packages().iter().any(|it| it.release == *release && is_of(it, source))
            || self.in_cache(source, release).is_ok_and(|packages| !packages.is_empty())
            || workdir.installed().is_some_and(|folder| folder.exists())
    }

    #[cfg(feature = "cli")]
    fn stop_other_releases(&self, releases: &crate::plan::RunningReleases) {
        for (package, binary) in hold(&self.opened).iter() {
            if releases.get(&package.name).is_some_and(|release| *release != package.release) {
                binary.stop();
            }
        }
    }

    fn find(
        &self,
        source: &Source,
        release: &Version,
        workdir: &dyn Workdir,
    ) -> Result<Option<Arc<dyn Provider>>> {
        let Some((unpacked, hash)) = self.choose(source, release, workdir)? else {
            return Ok(None);
        };
        Ok(Some(self.start(unpacked, &hash)?))
    }

    fn fetch(&self, source: &Source, release: &Version, workdir: &dyn Workdir) -> Result<bool> {
        let Some(fetcher) = &self.fetcher else { return Ok(false) };
        let identity = source.identity();
        let allowed = workdir.hashes(&identity, release).unwrap_or_default();
        let key = voucher_key(&identity, release, &allowed);
        self.fetches.get(&key, || {
            let pins = workdir.try_pins()?.iter().map(|(pin, _)| pin);
            let mut pins = pins.filter(|pin| pin.identity() == identity);
            let folder = self.fetched_folder(&identity, release)?;
            let hash_of = |package: &Package| Ok(self.inspect(package)?.1);
            let hash = fetcher.provider(
                pins.next().unwrap_or(source),
                release,
                &allowed,
                &folder,
                hash_of,
            )?;
            self.cache.put(&key, &hash);
            Ok(true)
        })
    }

    fn schema(
        &self,
        source: &Source,
        release: &Version,
        workdir: &dyn Workdir,
    ) -> Result<Option<Arc<ReleaseSchema>>> {
        let last_seen = format!("last seen {source} {release}");
        if let Some((unpacked, hash)) = self.choose(source, release, workdir)? {
            let schema = self.schemas.get(&hash, || {
                let schema = match self.cached_schema(&hash) {
                    Some(schema) => schema,
                    None => {
                        let binary = self.start(unpacked, &hash)?;
                        let schema = binary.release_schema()?;
                        // A configuration needs no more of it, and the next may pin another release.
                        binary.stop();
                        self.cache.put(&schema_key(&hash), &schema);
                        self.cache.put(&last_seen, &hash);
                        schema
                    }
                };
                Ok(Arc::new(schema))
            });
            return schema.map(Some);
        }
        let allowed = workdir.hashes(source, release).unwrap_or_default();
        let key = voucher_key(source, release, &allowed);
        self.orphaned_schemas.get(&key, || {
            let mut hashes: Vec<String> = allowed.iter().map(|it| (*it).to_owned()).collect();
            hashes.extend(self.cache.get(if allowed.is_empty() { &last_seen } else { &key }));
            Ok(hashes.iter().find_map(|hash| self.cached_schema(hash)).map(Arc::new))
        })
    }
}

/// Where the cache has the `h1:` of the package that a tool installed under these hashes.
fn voucher_key(source: &Source, release: &Version, allowed: &[&str]) -> String {
    format!("fetched {source} {release} under {allowed:?}")
}

fn schema_key(hash: &str) -> String {
    format!("schema {FORMAT_VERSION} of {hash}")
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
