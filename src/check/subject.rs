//! A block that a provider's schema describes, and the release that it is judged by.

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use semver::Version;

use crate::engine::release_schema::{Mode, ReleaseSchema};
use crate::state::terraform::address::Source;

pub(super) struct Release {
    pub(super) source: Source,
    pub(super) version: Version,
    pub(super) schema: Arc<ReleaseSchema>,
}

pub(crate) struct Subject {
    pub(super) release: Rc<Release>,
    /// Within its module, as in `data.aws_region.current`.
    pub(super) address: String,
    /// `None` for a `provider` block.
    pub(super) of_type: Option<(Mode, String)>,
}

/// "aws 6.46.0".
impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.source.name, self.version)
    }
}

impl Subject {
    pub(super) fn schema(&self) -> &ReleaseSchema {
        &self.release.schema
    }

    /// The same for all blocks of its type: `aws_eip`, `data.aws_region`.
    pub(super) fn type_name(&self) -> String {
        match &self.of_type {
            Some((mode, name)) => format!("{}{name}", prefix(*mode)),
            None => "the provider block".to_owned(),
        }
    }
}

/// What stands before the type in an address.
pub(super) fn prefix(mode: Mode) -> &'static str {
    match mode {
        Mode::Managed => "",
        Mode::Data => "data.",
        Mode::Ephemeral => "ephemeral.",
    }
}
