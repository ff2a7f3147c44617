//! An instance as the planner sees it, whichever format stores it.

use serde_json::Value;

use super::finding::{FailedCall, Finding, MissingStep};
use super::report::Format;
use super::target::StepSource;
use crate::engine::catalogue::{Schema, TypeEntry};
use crate::engine::{Attributes, Node, UpgradeError};
use crate::error::Error;
use crate::state::StateError;
use crate::state::json::Splice;
use crate::state::terraform::flatmap::Flat;

/// A Terraform instance or a Pulumi resource, in a document that lives for `'a`.
pub(super) trait StoredInstance<'a> {
    /// What [`read`](Self::read) learns and [`write`](Self::write) needs again.
    type Kept;

    const FORMAT: Format;

    fn facts(&self) -> Facts<'_>;

    /// The attributes as a provider binary takes them, for an upgrade to the version `to`.
    fn raw(&self, to: u64) -> Result<RawAttributes, Stop<'static>>;

    /// The attributes as steps take them, secrets marked, for an upgrade to the version `to`.
    fn read(&self, to: u64, parse: Parse) -> Result<(Attributes, Self::Kept), Stop<'static>>;

    /// Stores new attributes at `version`. `schema` is theirs, if it is known.
    fn write(
        &self,
        splice: &mut Splice<'a>,
        version: u64,
        attributes: &Attributes,
        schema: Option<&Schema>,
        kept: Self::Kept,
    ) -> Result<(), Stop<'static>>;

    /// Stores the version alone.
    fn write_version(&self, splice: &mut Splice<'a>, version: u64) -> Result<(), StateError>;

    /// Turns a binary's `answer` to the attributes `given` into what is to be stored.
    fn reconcile(_given: &Node, answer: Node, _: Option<&Schema>) -> Node {
        answer
    }

    /// What a binary's refusal means to this format's users.
    fn binary_failed(call: FailedCall<'_>) -> Finding<'_> {
        Finding::BinaryFailed(call)
    }

    /// What a step that is not built in means to this format's users.
    fn step_missing(step: MissingStep<'_>) -> Finding<'_>;

    /// What a built-in step's failure means to this format's users.
    fn step_failed(error: UpgradeError) -> Finding<'static>;
}

/// What is known of an instance without reading its attributes.
#[derive(Clone, Copy)]
pub(super) struct Facts<'i> {
    pub(super) address: &'i str,
    /// The Terraform type.
    pub(super) resource_type: &'i str,
    pub(super) stored: u64,
    pub(super) is_flat: bool,
    /// Whether `--repair` is to drop what the release's schema lacks.
    pub(super) is_to_repair: bool,
    pub(super) entry: Option<&'i TypeEntry>,
    pub(super) steps: &'i StepSource<'i>,
}

pub(super) enum RawAttributes {
    Json(Value),
    Flat(Flat),
}

/// How much of the attributes a format has to parse. It may parse more.
pub(super) enum Parse {
    /// Only those that a step asks for.
    OnDemand,
    All,
    /// None: this is what [`StoredInstance::raw`] gave, expanded if it was flat.
    Done(Value),
}

/// Why an instance is not changed.
pub(super) enum Stop<'i> {
    /// It stays as it is, with a note.
    Left(Finding<'i>),
    /// The provider's binary does not work, whatever it is given.
    BinaryBroken(Error),
    /// The whole state is unusable.
    Malformed(StateError),
}

impl<'i> From<Finding<'i>> for Stop<'i> {
    fn from(finding: Finding<'i>) -> Self {
        Self::Left(finding)
    }
}

impl From<StateError> for Stop<'_> {
    fn from(error: StateError) -> Self {
        Self::Malformed(error)
    }
}
