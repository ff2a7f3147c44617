//! What one state is planned with.

use std::collections::BTreeMap;

use super::options::Options;
use super::workdir::Workdir;
use crate::engine::target::Release;

/// How much of the work is done.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    /// Finds what is due. Runs no step and gives no bytes.
    Audit,
    Upgrade,
    /// Also lists the attributes that change.
    Diff,
    /// Runs the steps, decodes every instance, and notes what becomes of its values. Gives no bytes.
    Check,
}

impl Depth {
    pub(super) fn gives_bytes(self) -> bool {
        matches!(self, Self::Upgrade | Self::Diff)
    }

    /// Whether the new attributes are compared with the stored ones.
    pub(super) fn compares(self) -> bool {
        matches!(self, Self::Diff | Self::Check)
    }
}

impl Options<'_> {
    /// Whether a plan at this depth sends instances to provider binaries.
    pub(crate) fn calls_binaries(&self, depth: Depth) -> bool {
        depth != Depth::Audit || self.conform
    }
}

/// What one state is planned with.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) options: &'a Options<'a>,
    pub(crate) workdir: &'a dyn Workdir,
    /// The releases that a fleet file gives this state, by Terraform name. They outrank the
    /// lock file, and the options outrank them.
    pub(crate) releases: &'a BTreeMap<String, Release>,
    pub(crate) depth: Depth,
}

impl Context<'_> {
    /// The release that the options name for a provider, or else the fleet file.
    pub(super) fn release_of(&self, name: &str) -> Option<&Release> {
        self.options.releases.get(name).or(self.releases.get(name))
    }

    /// `check` is only about the providers that the options name, if they name any.
    pub(super) fn judges(&self, name: &str) -> bool {
        let named = &self.options.releases;
        self.depth != Depth::Check || named.is_empty() || named.contains_key(name)
    }
}
