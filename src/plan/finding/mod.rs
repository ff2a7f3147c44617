//! All that the planner can find out about a state, as data. `wording` says it to people.
//!
//! A finding names attributes and never holds their values.

mod concern;
mod repairs;
mod wording;
mod words;

use semver::Version;

use super::forgotten::Succession;
use super::likeness::Difference;
use super::readers::{Detour, Readers};
use super::repair::Repair;
use super::report::{Format, Note, NoteKind, Status};
use crate::engine::provider::ProviderFailure;
use crate::engine::target::Release;
use crate::engine::{StepError, UpgradeError};
use crate::error::Error;
use crate::rollout::Decision;
use crate::state::pulumi::Unwritable;
use crate::state::pulumi::delta::DeltaError;
use crate::state::pulumi::meta::MetaError;
use crate::state::terraform::address::Source;
use crate::state::terraform::legacy::ConversionLoss;

/// It borrows its names, since a large state can have a finding for every instance.
pub(super) enum Finding<'a> {
    // The file as a whole.
    FormatTooNew {
        version: u64,
    },
    Unwritable(&'a Unwritable),
    LostInConversion(&'a ConversionLoss),
    WriterVersionUnusual,

    // A legacy provider address.
    SourceUnknown {
        name: &'a str,
    },
    SourceAmbiguous {
        name: &'a str,
    },
    SourcesUnreadable {
        name: &'a str,
        error: Error,
    },

    // A provider.
    BinaryBroken(&'a Error),
    BinaryUncallable(&'a Error),
    ConformNeedsBinary(NamedRelease<'a>),
    IdentitySchemasFail(NamedRelease<'a>),
    /// Raising some instances would shut out the release that others have to go through.
    WouldStrand(NamedRelease<'a>),
    PastLockFile {
        target: NamedRelease<'a>,
        pinned: &'a Version,
    },
    LockFileUnreadable {
        target: NamedRelease<'a>,
        error: &'a Error,
    },
    /// The working directory has `required` in its place.
    ProviderMoved {
        stored: &'a Source,
        required: Source,
    },

    // A stored type and version, against the target release.
    NewerThanTarget {
        target: NamedRelease<'a>,
        stored: u64,
        ceiling: u64,
    },
    BehindWithoutTarget {
        provider: &'a str,
        stored: u64,
        newest: u64,
    },
    AheadWithoutTarget {
        provider: &'a str,
        stored: u64,
        newest: u64,
    },
    TypeRemoved(LackedType<'a>),
    TypeRemovedFromNewest {
        provider: &'a str,
    },
    TypeNotRecorded(NamedRelease<'a>),
    /// The release lacks the type, and no earlier one is known to have had it.
    TypeAbsent(LackedType<'a>),
    NoCatalogueOrTarget {
        label: &'a str,
    },
    NoCatalogueOrBinary {
        label: &'a str,
        target: NamedRelease<'a>,
    },
    OutsideRecorded(NamedRelease<'a>),
    BetweenRecorded {
        target: NamedRelease<'a>,
        below: &'a Version,
        above: &'a Version,
    },
    NewerThanRecorded {
        target: NamedRelease<'a>,
        newest: &'a Version,
    },
    /// `stored` may belong to the numbering that ended before `restart`.
    NumberedAnew {
        target: NamedRelease<'a>,
        stored: u64,
        restart: &'a Version,
    },
    /// The configuration has `new` at the resource's address, and not `old`.
    RetypeIsDue {
        old: &'a str,
        new: &'a str,
    },

    // An identity.
    IdentityRefused {
        target: NamedRelease<'a>,
        fault: IdentityFault<'a>,
    },
    IdentityAllNull,
    IdentityUnexpected(NamedRelease<'a>),
    IdentityBehind {
        stored: u64,
        due: u64,
        binary_would_help: bool,
    },
    IdentityBehindWithoutTarget {
        provider: &'a str,
        stored: u64,
        newest: u64,
    },
    IdentityNotUpgraded(FailedCall<'a>),
    IdentityNotKnown(NamedRelease<'a>),

    // The upgrade of an instance.
    StepMissing(MissingStep<'a>),
    StepFailed(UpgradeError),
    FlatAttributesMisfit {
        is_due: bool,
    },
    DeadEnd(DeadEnd<'a>),
    BinaryFailed(FailedCall<'a>),
    BinaryWarns {
        provider: &'a str,
        warning: &'a str,
    },
    IdLost,

    // A repair that was asked for.
    RepairNeedsSchema(NamedRelease<'a>),
    LocationDropped {
        attribute: &'a str,
    },
    ReplacementNotRequired {
        new: &'a Source,
        required: Source,
    },
    RetypeRefused {
        target: NamedRelease<'a>,
        old: &'a str,
        new: &'a str,
        fault: RetypeFault,
    },
    ForgetRefused {
        target: NamedRelease<'a>,
        fault: ForgetFault,
    },
    ForgottenIsDeclared,

    // What only `check` looks for, and the last also `--repair`.
    AddressIsLegacy,
    IdChanges(NamedRelease<'a>),
    ValueDropped {
        target: NamedRelease<'a>,
        attribute: &'a str,
        /// No step is due, so it is only the schema that lacks it.
        is_current: bool,
    },
    ValueMisfit {
        target: NamedRelease<'a>,
        attribute: String,
    },

    // A Pulumi resource.
    PackageNotRecorded {
        package: &'a str,
    },
    TokenUnknown,
    /// It has stood for several types, and the stack records no release.
    TokenAmbiguous,
    TokenContradictsVersion,
    /// The release lacks its type, which Pulumi's own patches may have kept.
    TokenNotInRelease(NamedRelease<'a>),
    MetaUnreadable(MetaError),
    HeldByFlag {
        package: &'a str,
        due: u64,
        decision: &'a Decision,
        /// The Pulumi release from which the provider turns the flag on in its own code.
        own_flag_from: Option<&'a Version>,
    },
    /// It would be gated, but for the release that its stack records.
    ReleaseSetsFlag {
        package: &'a str,
        release: &'a Version,
        due: u64,
    },
    /// The target has the very number of the Pulumi release that the stack records.
    PulumiNumberGiven {
        package: &'a str,
        target: NamedRelease<'a>,
        major: u64,
        wraps: u64,
        is_upgrading: bool,
    },
    LeftToBridge {
        stored: u64,
        due: u64,
    },
    /// A built-in step reads these properties.
    BridgeDropsInput {
        properties: &'a [String],
    },
    /// The new schema lacks these properties, and what the provider's step reads is not known.
    BridgeMayDropInput {
        properties: &'a [String],
    },
    /// The new schema gives these properties another type.
    BridgeConvertsInput {
        properties: &'a [String],
        is_built_in: bool,
    },

    // The upgrade of a Pulumi resource, whose remedies are Pulumi's own.
    PulumiStepMissing(MissingStep<'a>),
    PulumiStepFailed(UpgradeError),
    PulumiBinaryFailed(FailedCall<'a>),
    DeltaUnusable(DeltaError),
    DeltaHoldsValues,
    OutputSealed(StepError),
    OutputUnreadable(StepError),
    OutputsMisfit(StepError),
    IdUnusable,
}

/// A provider and its target release, as in "aws 6.46.0".
#[derive(Clone, Copy)]
pub(super) struct NamedRelease<'a> {
    pub(super) provider: &'a str,
    pub(super) release: Option<&'a Release>,
    /// Whether `--plugin-dir` is all that is missing for its binary to be asked.
    pub(super) lacks_only_binary: bool,
}

/// A type that the target release is known to lack.
pub(super) struct LackedType<'a> {
    pub(super) target: NamedRelease<'a>,
    /// `None` where `--forget` cannot remove it.
    pub(super) repair: Option<Box<Repair>>,
    pub(super) succession: Succession,
}

pub(super) enum RetypeFault {
    NoSchema,
    OldTypeAbsent,
    NewTypeAbsent,
    Differs(Difference),
    /// A step of the old type is due.
    Behind,
    /// The instance and the two types are not all at one schema version.
    OtherVersion,
    /// The configuration cannot be read.
    NotAtHand(Error),
    StillDeclared,
    NotDeclared,
    /// The state has a resource at the new address.
    Taken,
}

#[derive(Clone, Copy)]
pub(super) enum ForgetFault {
    HasType,
    NotKnownToLack,
}

/// A step on the way from `stored` to `to` that only a configured provider can run.
pub(super) struct MissingStep<'a> {
    pub(super) stored: u64,
    pub(super) to: u64,
    /// The version that the step starts at.
    pub(super) from: u64,
    /// As a clause, if a chain or the binary says.
    pub(super) why: Option<&'a str>,
    pub(super) binary_would_help: bool,
}

/// The target release has an instance's type, and cannot read it as it is stored.
pub(super) struct DeadEnd<'a> {
    pub(super) format: Format,
    pub(super) target: NamedRelease<'a>,
    pub(super) stored: u64,
    pub(super) is_flat: bool,
    /// `None` if the catalogue does not know of it.
    pub(super) detour: Option<Detour<'a>>,
    /// Whether an earlier release's binary may be asked for its steps.
    pub(super) binary_would_help: bool,
    /// What the target's binary said, if it was asked.
    pub(super) call: Option<FailedCall<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum IdentityFault<'a> {
    TooNew { stored: u64, known: u64 },
    UnknownKey(&'a str),
}

/// What to do about the instances that the target release cannot open. It ends their notes.
pub(super) struct Remedy<'a> {
    pub(super) provider: &'a str,
    /// Those that open all of the provider's instances. `None` without a catalogue.
    pub(super) readers: Option<&'a Readers>,
}

/// A binary was given an instance at `version`, and gave no state.
pub(super) struct FailedCall<'a> {
    pub(super) provider: &'a str,
    pub(super) version: u64,
    pub(super) failure: ProviderFailure,
}

impl Finding<'_> {
    /// The note, without an address.
    pub(super) fn to_note(&self) -> Note {
        let words = self.words();
        let (concern, repair) = (self.concern(), self.repair().map(Box::new));
        let mut note = Note { concern, repair, ..Note::new(self.kind(), words.cause) };
        if let Some(remedy) = &words.remedy {
            note.add_remedy(remedy);
        }
        match self {
            Self::IdentityRefused { .. } | Self::WouldStrand(_) => {
                Note { status: Status::Blocked, ..note }
            }
            // It is no target, so the release in use may well have the type.
            Self::TypeRemovedFromNewest { .. } => Note { status: Status::Current, ..note },
            _ => note,
        }
    }

    /// Whether its instance was compared with no release.
    pub(super) fn leaves_unchecked(&self) -> bool {
        self.kind() == NoteKind::Unchecked || matches!(self, Self::TypeRemovedFromNewest { .. })
    }

    fn kind(&self) -> NoteKind {
        match self {
            Self::BinaryBroken(_)
            | Self::StepFailed(_)
            | Self::BinaryFailed(_)
            | Self::ValueMisfit { .. }
            | Self::PulumiStepFailed(_)
            | Self::DeltaUnusable(DeltaError::Stale)
            | Self::PulumiNumberGiven { is_upgrading: true, .. }
            | Self::OutputsMisfit(_) => NoteKind::Error,
            Self::NewerThanTarget { .. } => NoteKind::NewerThanTarget,
            Self::SourceUnknown { .. }
            | Self::SourceAmbiguous { .. }
            | Self::SourcesUnreadable { .. } => NoteKind::UnknownSource,
            Self::FormatTooNew { .. } | Self::Unwritable(_) => NoteKind::Unsupported,
            Self::BehindWithoutTarget { .. } => NoteKind::NoTarget,
            Self::StepMissing(_)
            | Self::FlatAttributesMisfit { is_due: true }
            | Self::DeadEnd(_)
            | Self::WouldStrand(_)
            | Self::PulumiStepMissing(_)
            | Self::PulumiBinaryFailed(_)
            | Self::OutputUnreadable(_)
            | Self::IdUnusable => NoteKind::NeedsProvider,
            Self::DeltaUnusable(DeltaError::Sealed) | Self::OutputSealed(_) => {
                NoteKind::NeedsSecret
            }
            Self::TypeRemoved(_) | Self::TypeAbsent(_) | Self::TypeRemovedFromNewest { .. } => {
                NoteKind::TypeRemoved
            }
            Self::IdentityRefused { .. }
            | Self::IdentityAllNull
            | Self::IdentityUnexpected(_)
            | Self::IdentityBehind { .. }
            | Self::IdentityBehindWithoutTarget { .. }
            | Self::IdentityNotUpgraded(_)
            | Self::IdentitySchemasFail(_) => NoteKind::Identity,
            Self::RetypeRefused { .. } | Self::ForgetRefused { .. } => NoteKind::RepairRefused,
            Self::PastLockFile { .. } => NoteKind::PastLockFile,
            Self::LostInConversion(_)
            | Self::WriterVersionUnusual
            | Self::ConformNeedsBinary(_)
            | Self::BinaryUncallable(_)
            | Self::ProviderMoved { .. }
            | Self::ReplacementNotRequired { .. }
            | Self::LocationDropped { .. }
            | Self::ForgottenIsDeclared
            | Self::RetypeIsDue { .. }
            | Self::FlatAttributesMisfit { is_due: false }
            | Self::BinaryWarns { .. }
            | Self::IdLost
            | Self::AddressIsLegacy
            | Self::IdChanges(_)
            | Self::ValueDropped { .. }
            | Self::PulumiNumberGiven { is_upgrading: false, .. }
            | Self::BridgeConvertsInput { .. }
            | Self::BridgeDropsInput { .. }
            | Self::BridgeMayDropInput { .. } => NoteKind::Warning,
            Self::HeldByFlag { .. } => NoteKind::HeldByFlag,
            Self::LeftToBridge { .. } | Self::ReleaseSetsFlag { .. } | Self::DeltaHoldsValues => {
                NoteKind::LeftToBridge
            }
            Self::AheadWithoutTarget { .. }
            | Self::TypeNotRecorded(_)
            | Self::RepairNeedsSchema(_)
            | Self::NewerThanRecorded { .. }
            | Self::IdentityNotKnown(_)
            | Self::LockFileUnreadable { .. }
            | Self::TokenNotInRelease(_)
            | Self::NoCatalogueOrTarget { .. }
            | Self::NoCatalogueOrBinary { .. }
            | Self::OutsideRecorded(_)
            | Self::BetweenRecorded { .. }
            | Self::PackageNotRecorded { .. }
            | Self::NumberedAnew { .. }
            | Self::TokenUnknown
            | Self::TokenAmbiguous
            | Self::TokenContradictsVersion
            | Self::MetaUnreadable(_) => NoteKind::Unchecked,
        }
    }
}
