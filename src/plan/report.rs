//! What a plan says. With the location added, this is one state of the JSON report.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::concern::Concern;
use super::forgotten::Forgotten;
use super::readers::Readers;
use super::repair::Repair;

const BEFORE_REMEDY: &str = "; ";

/// The plan for one state.
#[derive(Clone)]
#[non_exhaustive]
pub struct Plan {
    /// Whose state it is.
    pub format: Format,
    /// The stored version of the file format.
    pub format_version: u64,
    /// The stored version of the tool that wrote it.
    pub written_by: Option<String>,
    /// Whether it shows that OpenTofu wrote it, and not Terraform.
    pub(crate) is_by_opentofu: bool,
    /// The verdict.
    pub status: Status,
    /// What the new bytes change. Empty unless the state is pending.
    pub changes: Vec<Change>,
    /// What else is worth knowing.
    pub notes: Vec<Note>,
    pub(crate) coverage: Coverage,
    pub(crate) providers: Vec<ProviderSummary>,
    pub(crate) held: Vec<HeldResource>,
    /// The repairs that were asked for, and that name something in this state.
    pub(crate) applicable: BTreeSet<Repair>,
    /// Empty unless the state is pending.
    pub(crate) forgotten: Vec<Forgotten>,
    pub(crate) new_bytes: Option<Vec<u8>>,
}

impl Plan {
    /// The upgraded state, if it is pending.
    pub fn new_bytes(&self) -> Option<&[u8]> {
        self.new_bytes.as_deref()
    }
}

/// Leaves out the bytes, which hold secrets.
impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plan")
            .field("status", &self.status)
            .field("changes", &self.changes)
            .field("notes", &self.notes)
            .finish_non_exhaustive()
    }
}

/// Whose state it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Format {
    /// Terraform's or OpenTofu's.
    Terraform,
    /// Pulumi's.
    Pulumi,
}

/// The verdict on a state.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// It could not be read, locked or written, or is not a usable state.
    Failed,
    /// It is usable, but may not be upgraded.
    Blocked,
    /// There are changes to write.
    Pending,
    /// The changes were written.
    Upgraded,
    /// There are no changes, but an upgrade is due.
    Behind,
    /// Nothing is known to be due.
    Current,
}

/// One change to a state.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Change {
    /// What changes.
    pub kind: ChangeKind,
    /// The instance, URN or provider address. Null for the file as a whole.
    pub address: Option<String>,
    /// The old version (a number), or the old encoding, address, type or tool version (a string).
    /// For a repair, what it removes from: "identity" or "attributes".
    pub from: Value,
    /// The new one. For a forgotten instance, the type that it is imported as, if that is known.
    pub to: Value,
    /// With `--diff`, the attributes that the steps change.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(default)]
    pub(crate) attributes: Vec<AttributeChange>,
    /// With `--repair`, the attributes that are dropped while they hold a value.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    #[schemars(default)]
    pub(crate) dropped: BTreeSet<String>,
}

/// What a change changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ChangeKind {
    /// The file's encoding or format version, or an instance's flat attributes.
    Format,
    /// A provider address that is legacy, or is replaced.
    ProviderAddress,
    /// The stored `terraform_version`.
    WriterVersion,
    /// A resource's schema version and attributes.
    Schema,
    /// A Pulumi resource's `__meta`, from nothing to version 0.
    Stamp,
    /// The attributes of an instance at the current version, to fit the provider's schema.
    Conform,
    /// An instance's identity and its version.
    Identity,
    /// An instance loses an identity or attributes that the target release cannot use.
    Repair,
    /// An instance's type.
    Retype,
    /// An instance of a type that the target release lacks is removed.
    Forget,
}

/// One attribute that a step changes.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub(crate) struct AttributeChange {
    /// Terraform names, indexes and map keys, joined by dots.
    pub(crate) path: String,
    /// The old value; null if there was none, and "(sensitive)" if it is masked.
    pub(crate) from: Value,
    /// The new value, likewise.
    pub(crate) to: Value,
    /// Whether the values are masked.
    pub(crate) masked: bool,
}

/// Something about a state that is no change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Note {
    /// What sort of thing.
    pub kind: NoteKind,
    /// The instance, URN or provider address. Null for the file as a whole.
    pub address: Option<String>,
    /// The cause and the remedy, for people. Its wording may change.
    pub message: String,
    /// The best status that its state can have.
    #[serde(skip)]
    pub(crate) status: Status,
    #[serde(skip)]
    pub(crate) concern: Concern,
    /// The repair that its remedy names.
    #[serde(skip)]
    pub(crate) repair: Option<Box<Repair>>,
    /// Where in the message the cause ends, if a remedy follows.
    #[serde(skip)]
    pub(super) end_of_cause: Option<usize>,
}

impl Note {
    /// A note on the file as a whole, as grave as its kind usually is.
    pub(crate) fn new(kind: NoteKind, message: String) -> Self {
        let (status, concern) = (kind.status(), Concern::Unchecked);
        Self { kind, address: None, message, status, concern, repair: None, end_of_cause: None }
    }

    /// Ends the message with a remedy, after any that it has.
    pub(crate) fn add_remedy(&mut self, remedy: &str) {
        self.end_of_cause.get_or_insert(self.message.len());
        self.message.extend([BEFORE_REMEDY, remedy]);
    }

    pub(crate) fn cause_and_remedy(&self) -> (&str, Option<&str>) {
        let (cause, rest) = self.message.split_at(self.end_of_cause.unwrap_or(self.message.len()));
        (cause, rest.strip_prefix(BEFORE_REMEDY))
    }
}

/// What a note is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum NoteKind {
    /// The state is unusable, or a step failed.
    Error,
    /// A resource is at a version that the target release cannot read.
    NewerThanTarget,
    /// It is not known which provider a legacy address stands for.
    UnknownSource,
    /// upstate reads this state but never writes it.
    Unsupported,
    /// The newest known release would upgrade a resource, but no target release is given.
    NoTarget,
    /// A step is due that only the provider itself has.
    NeedsProvider,
    /// A step is due that reads a sealed secret.
    NeedsSecret,
    /// The target release, or else the newest known one, lacks a resource's type.
    TypeRemoved,
    /// Something to check.
    Warning,
    /// The provider's flag is off, so the bridge skips a resource's migrations.
    HeldByFlag,
    /// The bridge will migrate a resource itself.
    LeftToBridge,
    /// upstate cannot tell whether a resource is current.
    Unchecked,
    /// The target release refuses an instance's identity, or would change it.
    Identity,
    /// The target release is above the one in the lock file, which may not open the result.
    PastLockFile,
    /// A repair was asked for that is not safe here.
    RepairRefused,
}

impl NoteKind {
    fn status(self) -> Status {
        match self {
            Self::Error
            | Self::NewerThanTarget
            | Self::UnknownSource
            | Self::Unsupported
            | Self::RepairRefused
            | Self::TypeRemoved => Status::Blocked,
            Self::NoTarget
            | Self::NeedsProvider
            | Self::NeedsSecret
            | Self::HeldByFlag
            | Self::Identity => Status::Behind,
            Self::Warning | Self::LeftToBridge | Self::Unchecked | Self::PastLockFile => {
                Status::Current
            }
        }
    }
}

/// How much of a state was compared with a provider release.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub(crate) struct Coverage {
    /// The managed instances that a provider has stored attributes for.
    pub(crate) instances: usize,
    /// Those of which upstate can tell how they stand.
    pub(crate) checked: usize,
}

impl Coverage {
    /// Whether `--strict` fails a state that has this coverage and these notes.
    pub(crate) fn is_in_doubt(self, notes: &[Note]) -> bool {
        let is_doubt = |it: &Note| matches!(it.kind, NoteKind::Unchecked | NoteKind::PastLockFile);
        self.checked < self.instances || notes.iter().any(is_doubt)
    }

    pub(super) fn count(&mut self, is_checked: bool) {
        *self += Self { instances: 1, checked: usize::from(is_checked) };
    }
}

impl AddAssign for Coverage {
    fn add_assign(&mut self, other: Self) {
        self.instances += other.instances;
        self.checked += other.checked;
    }
}

/// What a state stores for one provider.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(crate) struct ProviderSummary {
    /// NAMESPACE/NAME, or the package in a Pulumi state.
    pub(crate) provider: String,
    /// The target release, if one is given.
    pub(crate) target: Option<String>,
    /// The recorded releases that have every stored type at its version or above, can read its
    /// attributes and do not refuse its identity. Null for a provider without a catalogue.
    #[schemars(with = "Option<Vec<String>>")]
    pub(crate) readable_by: Option<Readers>,
    /// The managed resources as stored.
    pub(crate) stored: Vec<StoredType>,
}

impl ProviderSummary {
    /// The name that `--provider` takes.
    pub(crate) fn name(&self) -> &str {
        self.provider.rsplit('/').next().unwrap_or_default()
    }
}

/// The resources of one type at one schema version.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub(crate) struct StoredType {
    /// The Terraform type.
    #[serde(rename = "type")]
    pub(crate) resource_type: String,
    /// The version; 0 where none is stored.
    pub(crate) schema_version: u64,
    /// How many instances.
    pub(crate) count: usize,
}

/// A resource whose migrations the flag holds back.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct HeldResource {
    pub(crate) provider: String,
    /// The stage that would release it. `None` if an override or a switch holds it.
    pub(crate) stage: Option<usize>,
}
