//! What the planner asks of the provider binaries at hand. `src/plugin` has the answers.

use std::fmt::Debug;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use semver::Version;

use super::workdir::Workdir;
use crate::engine::provider::Provider;
use crate::engine::release_schema::ReleaseSchema;
use crate::error::Result;
use crate::state::terraform::address::Source;

/// One release for each provider's name.
#[cfg(feature = "cli")]
pub(crate) type RunningReleases = std::collections::BTreeMap<String, Version>;

/// The bounds are those that the public [`Options`](crate::Options) has.
pub(crate) trait Binaries: Debug + Send + Sync + UnwindSafe + RefUnwindSafe {
    fn newest(&self, source: &Source) -> Option<Version>;

    /// Whether [`find`](Self::find) may give a binary. It reads no package.
    #[cfg(feature = "cli")]
    fn may_have(&self, source: &Source, release: &Version, workdir: &dyn Workdir) -> bool;

    /// Stops each binary of these providers that is of another release.
    #[cfg(feature = "cli")]
    fn stop_other_releases(&self, releases: &RunningReleases);

    /// That release's binary if there is one, or why the one that is there cannot be used.
    fn find(
        &self,
        source: &Source,
        release: &Version,
        workdir: &dyn Workdir,
    ) -> Result<Option<Arc<dyn Provider>>>;

    /// Downloads the release, so that it is found from now on. `false` without `--fetch`.
    fn fetch(&self, source: &Source, release: &Version, workdir: &dyn Workdir) -> Result<bool>;

    /// That release's full schema, from its binary or else from the cache.
    fn schema(
        &self,
        source: &Source,
        release: &Version,
        workdir: &dyn Workdir,
    ) -> Result<Option<Arc<ReleaseSchema>>>;
}
