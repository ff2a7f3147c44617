//! What the planner asks of a state's working directory. `src/workdir` has the answers.

use std::path::PathBuf;

use semver::Version;

use crate::error::{Error, Result};
use crate::state::terraform::address::Source;
use crate::state::terraform::resource_address::ResourceAddress;

/// What a state's working directory says about its providers and resources.
pub(crate) trait Workdir {
    /// The providers that the lock file pins. If it cannot be read, asking this fails the state.
    fn pins(&self) -> &[(Source, Version)];

    /// The same, for a plan that can do without them.
    fn try_pins(&self) -> Result<&[(Source, Version)]> {
        Ok(self.pins())
    }

    /// Where there is no lock file, the only release that `required_providers` allows.
    fn required_release(&self, _: &Source) -> Option<Version> {
        None
    }

    /// The hashes that the lock file allows for this release. `None` if it does not pin it.
    fn hashes(&self, _: &Source, _: &Version) -> Option<Vec<&str>> {
        None
    }

    /// Where `init` puts providers: `.terraform/providers`.
    fn installed(&self) -> Option<PathBuf> {
        None
    }

    /// The sources that `required_providers` gives this local name, or why they cannot be read.
    fn declared(&self, name: &str) -> Result<Vec<Source>>;

    /// Another provider of the same name that the root module's `required_providers` has.
    fn namesake(&self, _: &Source) -> Option<Source> {
        None
    }

    /// Whether any module of the configuration requires this provider.
    fn requires(&self, _: &Source) -> Result<bool> {
        Err(no_configuration())
    }

    /// Whether the configuration has a resource at this address, but of this type.
    fn declares(&self, _: &ResourceAddress<'_>, _resource_type: &str) -> Result<bool> {
        Err(no_configuration())
    }
}

fn no_configuration() -> Error {
    Error::usage("the state has no working directory")
        .hint("name its root module with --workdirs, or as `workdir` in a fleet file")
}

/// No working directory.
impl Workdir for () {
    fn pins(&self) -> &[(Source, Version)] {
        &[]
    }

    fn declared(&self, _: &str) -> Result<Vec<Source>> {
        Ok(Vec::new())
    }
}
