//! All that the planner can find out about a state, as data, and the only place that words it.
//!
//! A finding names attributes and never holds their values.

use std::fmt::{self, Write};

use semver::Version;

use super::report::{Note, NoteKind};
use crate::engine::provider::ProviderFailure;
use crate::engine::target::Release;
use crate::engine::{StepError, UpgradeError};
use crate::error::Error;
use crate::rollout::Decision;
use crate::state::pulumi::Unwritable;
use crate::state::pulumi::delta::DeltaError;
use crate::state::pulumi::meta::MetaError;
use crate::state::terraform::legacy::ConversionLoss;

/// It borrows its names, since a large state can have a finding for every instance.
pub(super) enum Finding<'a> {
    // The file as a whole.
    FormatTooNew {
        version: u64,
    },
    Unwritable(&'a Unwritable),
    LostInConversion(&'a ConversionLoss),
    WriterVersionInvalid,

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
    ConformNeedsBinary(NamedRelease<'a>),
    NewerThanRecorded {
        target: NamedRelease<'a>,
        newest: &'a Version,
    },

    // A stored type and version, against the target release.
    NewerThanTarget {
        target: NamedRelease<'a>,
        stored: u64,
        ceiling: u64,
        first_reader: Option<&'a Version>,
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
    TypeRemoved(NamedRelease<'a>),
    TypeRemovedFromNewest {
        provider: &'a str,
    },
    TypeNotRecorded {
        provider: &'a str,
    },
    TypeNotYetKnown(NamedRelease<'a>),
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

    // The upgrade of an instance.
    StepMissing(MissingStep<'a>),
    StepFailed(UpgradeError),
    FlatAttributesMisfit {
        is_due: bool,
    },
    /// The binary cannot read what is stored, where an older release may.
    TooOldForBinary {
        call: FailedCall<'a>,
        is_due: bool,
    },
    BinaryFailed(FailedCall<'a>),
    BinaryWarns {
        provider: &'a str,
        warning: &'a str,
    },
    IdLost,

    // A Pulumi resource.
    PackageNotRecorded {
        package: &'a str,
    },
    TokenUnknown,
    TokenContradictsVersion,
    MetaUnreadable(MetaError),
    HeldByFlag {
        package: &'a str,
        due: u64,
        decision: &'a Decision,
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

    // The upgrade of a Pulumi resource, whose remedies are Pulumi's own.
    PulumiStepMissing(MissingStep<'a>),
    PulumiStepFailed(UpgradeError),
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
}

/// A step on the way from `stored` to `to` that only a configured provider can run.
pub(super) struct MissingStep<'a> {
    pub(super) stored: u64,
    pub(super) to: u64,
    /// The version that the step starts at.
    pub(super) from: u64,
    /// As a clause, if a chain or the binary says.
    pub(super) why: Option<&'a str>,
    pub(super) has_binary: bool,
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
        // Nearly every message fits, and so is allocated once.
        let mut message = String::with_capacity(192);
        write!(message, "{self}").ok();
        Note { kind: self.kind(), address: None, message }
    }

    fn kind(&self) -> NoteKind {
        match self {
            Self::BinaryBroken(_)
            | Self::StepFailed(_)
            | Self::BinaryFailed(_)
            | Self::PulumiStepFailed(_)
            | Self::DeltaUnusable(DeltaError::Stale)
            | Self::OutputsMisfit(_) => NoteKind::Error,
            Self::NewerThanTarget { .. } => NoteKind::NewerThanTarget,
            Self::SourceUnknown { .. }
            | Self::SourceAmbiguous { .. }
            | Self::SourcesUnreadable { .. } => NoteKind::UnknownSource,
            Self::FormatTooNew { .. } | Self::Unwritable(_) => NoteKind::Unsupported,
            Self::BehindWithoutTarget { .. } => NoteKind::NoTarget,
            Self::StepMissing(_)
            | Self::FlatAttributesMisfit { is_due: true }
            | Self::TooOldForBinary { is_due: true, .. }
            | Self::PulumiStepMissing(_)
            | Self::OutputUnreadable(_)
            | Self::IdUnusable => NoteKind::NeedsProvider,
            Self::DeltaUnusable(DeltaError::Sealed) | Self::OutputSealed(_) => {
                NoteKind::NeedsSecret
            }
            Self::TypeRemoved(_) | Self::TypeRemovedFromNewest { .. } => NoteKind::TypeRemoved,
            Self::LostInConversion(_)
            | Self::WriterVersionInvalid
            | Self::ConformNeedsBinary(_)
            | Self::NewerThanRecorded { .. }
            | Self::FlatAttributesMisfit { is_due: false }
            | Self::TooOldForBinary { is_due: false, .. }
            | Self::BinaryWarns { .. }
            | Self::IdLost
            | Self::BridgeDropsInput { .. }
            | Self::BridgeMayDropInput { .. } => NoteKind::Warning,
            Self::HeldByFlag { .. } => NoteKind::HeldByFlag,
            Self::LeftToBridge { .. } | Self::DeltaHoldsValues => NoteKind::LeftToBridge,
            Self::AheadWithoutTarget { .. }
            | Self::TypeNotRecorded { .. }
            | Self::TypeNotYetKnown(_)
            | Self::NoCatalogueOrTarget { .. }
            | Self::NoCatalogueOrBinary { .. }
            | Self::OutsideRecorded(_)
            | Self::BetweenRecorded { .. }
            | Self::PackageNotRecorded { .. }
            | Self::TokenUnknown
            | Self::TokenContradictsVersion
            | Self::MetaUnreadable(_) => NoteKind::Unchecked,
        }
    }
}

const CORRECT_IT: &str = "correct the state, or let Terraform upgrade it";
const CORRECT_IT_FOR_PULUMI: &str = "correct the state, or leave it to the bridge";
const REFRESH: &str = "run `apply -refresh-only`";
const REFRESH_WITH_PULUMI: &str = "run `pulumi refresh --run-program`";
const UNSEAL: &str =
    "set the stack's PULUMI_CONFIG_PASSPHRASE, or pass a `stack export --show-secrets`";

/// The cause and then, after a semicolon, the remedy.
impl fmt::Display for Finding<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FormatTooNew { version }
            | Self::Unwritable(Unwritable::FormatTooNew { version }) => {
                write!(f, "format {version} is newer than this upstate; use a newer one")
            }
            Self::Unwritable(Unwritable::FormatTooOld { version }) => write!(
                f,
                "format {version} is read but never written; \
                 run `pulumi stack export` with a current Pulumi to get format 3"
            ),
            Self::Unwritable(Unwritable::UnknownFeature(feature)) => {
                write!(f, "it uses the unknown feature {feature:?}; use a newer upstate")
            }
            Self::Unwritable(Unwritable::PendingOperations) => f.write_str(
                "an update is running or was interrupted; \
                 let it finish, or run `pulumi refresh` to clear its pending operations",
            ),
            Self::LostInConversion(ConversionLoss::BackendSettings { key }) => {
                write!(f, "format 4 has no place for `{key}`; declare it in a backend block")
            }
            Self::LostInConversion(ConversionLoss::OwnProvider { address, named, given }) => {
                write!(
                    f,
                    "{address} names {named}, but format 4 has one provider for all instances of \
                     a resource; it gets {given}"
                )
            }
            Self::LostInConversion(ConversionLoss::TaintedIsReplaced { address }) => {
                write!(f, "the next apply will replace a tainted object of {address}")
            }
            Self::LostInConversion(ConversionLoss::TaintedIsDestroyed { address }) => {
                write!(f, "the next apply will destroy a tainted object of {address}")
            }
            Self::WriterVersionInvalid => {
                f.write_str("the stored terraform_version is no version, so it stays as it is")
            }

            Self::SourceUnknown { name } => {
                write!(f, "the source of the provider {name} is not known")?;
                ask_for_source(f, name)
            }
            Self::SourceAmbiguous { name } => {
                write!(f, "the working directory has several providers named {name}")?;
                ask_for_source(f, name)
            }
            Self::SourcesUnreadable { name, error } => {
                write!(f, "{error}")?;
                ask_for_source(f, name)
            }

            Self::BinaryBroken(error) => {
                write!(f, "{error}; install the provider again, or pass --no-plugins")
            }
            Self::ConformNeedsBinary(target) => {
                write!(f, "--conform needs the binary of {target}; pass --plugin-dir")
            }
            Self::NewerThanRecorded { target, newest } => write!(
                f,
                "{target} is newer than {newest}, the newest recorded release; \
                 it may have further steps"
            ),

            Self::NewerThanTarget { target, stored, ceiling, first_reader } => {
                let provider = target.provider;
                write!(f, "stored at schema version {stored}, ")?;
                write!(f, "but {target} knows none above {ceiling}; ")?;
                match first_reader {
                    Some(release) => write!(f, "pin {provider} {release} or later"),
                    None => write!(
                        f,
                        "no recorded release reads it, so pin the release of {provider} that \
                         wrote it"
                    ),
                }
            }
            Self::BehindWithoutTarget { provider, stored, newest } => write!(
                f,
                "stored at schema version {stored}; the newest known {provider} has {newest}; \
                 to raise it, pass --provider {provider}@VERSION"
            ),
            Self::AheadWithoutTarget { provider, stored, newest } => write!(
                f,
                "stored at schema version {stored}; the newest known {provider} has {newest}"
            ),
            Self::TypeRemoved(target) => {
                let provider = target.provider;
                write!(f, "{target} no longer has this type; see {provider}'s upgrade guide")
            }
            Self::TypeRemovedFromNewest { provider } => write!(
                f,
                "the newest known release no longer has this type; see {provider}'s upgrade guide"
            ),
            Self::TypeNotRecorded { provider } => {
                write!(f, "no recorded release of {provider} has this type")
            }
            Self::TypeNotYetKnown(target) => {
                write!(f, "{target} is not known to have this type yet")
            }
            Self::NoCatalogueOrTarget { label } => write!(
                f,
                "upstate has no catalogue of {label}; name its release and its --plugin-dir"
            ),
            Self::NoCatalogueOrBinary { label, target } => write!(
                f,
                "upstate has no catalogue of {label} and no binary of {target}; pass --plugin-dir"
            ),
            Self::OutsideRecorded(target) => write!(f, "{target} is outside the recorded releases"),
            Self::BetweenRecorded { target, below, above } => write!(
                f,
                "{target} lies between the recorded {below} and {above}, which differ on this type"
            ),

            Self::StepMissing(step) => {
                let why = step.why.unwrap_or("upstate has no built-in one");
                let or_else = if step.has_binary { "" } else { "pass --plugin-dir, or " };
                write!(f, "{step} ({why}); {or_else}{REFRESH}")
            }
            Self::StepFailed(error) => write!(f, "{error}; {CORRECT_IT}"),
            Self::FlatAttributesMisfit { .. } => write!(
                f,
                "its flat attributes do not fit the known types, so they stay as they are; \
                 {REFRESH}"
            ),
            Self::TooOldForBinary { call, is_due: true } => {
                write!(f, "{call}; upgrade with an older release first")
            }
            Self::TooOldForBinary { call, is_due: false } => write!(f, "{call}"),
            Self::BinaryFailed(call) => write!(f, "{call}; {CORRECT_IT}"),
            Self::BinaryWarns { provider, warning } => write!(f, "{provider} warns: {warning}"),
            Self::IdLost => f.write_str(
                "the provider's step takes the id from an attribute that is empty here; \
                 refresh with the old provider first, or import the resource again",
            ),

            Self::PackageNotRecorded { package } => {
                write!(f, "upstate has no catalogue of {package}")
            }
            Self::TokenUnknown => f.write_str("the Terraform type of this token is not known"),
            Self::TokenContradictsVersion => f.write_str(
                "it has a schema version, but its token is that of no type that has one",
            ),
            Self::MetaUnreadable(error) => write!(f, "{error}, so the version is unknown"),
            Self::HeldByFlag { package, due, decision } => write!(
                f,
                "it has no __meta, so the bridge skips its migration from schema version 0 to \
                 {due}; the flag is off for {package} ({decision}); pass --enable {package}"
            ),
            Self::LeftToBridge { stored, due } => {
                write!(f, "the bridge migrates it from schema version {stored} to {due} itself")
            }
            Self::BridgeDropsInput { properties } => write!(
                f,
                "a step reads what the bridge drops first ({}); --upgrade-pulumi keeps it",
                properties.join(", ")
            ),
            Self::BridgeMayDropInput { properties } => write!(
                f,
                "a step may read what the bridge drops first ({}); check the preview",
                properties.join(", ")
            ),

            Self::PulumiStepMissing(step) => write!(f, "{step}; {REFRESH_WITH_PULUMI}"),
            Self::PulumiStepFailed(error) => write!(f, "{error}; {CORRECT_IT_FOR_PULUMI}"),
            Self::DeltaUnusable(error @ DeltaError::Sealed) => write!(f, "{error}; {UNSEAL}"),
            Self::DeltaUnusable(error @ DeltaError::Stale) => write!(f, "{error}"),
            Self::DeltaHoldsValues => f.write_str(
                "its raw state delta holds values of its own, so the bridge migrates it",
            ),
            Self::OutputSealed(error) => write!(f, "{error}; {UNSEAL}"),
            Self::OutputUnreadable(error) => write!(f, "{error}; {REFRESH_WITH_PULUMI}"),
            Self::OutputsMisfit(error) => write!(f, "{error}; {CORRECT_IT_FOR_PULUMI}"),
            Self::IdUnusable => {
                f.write_str("a step would make its id empty or secret; run `pulumi refresh`")
            }
        }
    }
}

fn ask_for_source(f: &mut fmt::Formatter<'_>, name: &str) -> fmt::Result {
    write!(f, "; pass --provider-source {name}=NAMESPACE/{name}")
}

impl fmt::Display for NamedRelease<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.release {
            Some(release) => write!(f, "{} {release}", self.provider),
            None => f.write_str(self.provider),
        }
    }
}

impl fmt::Display for MissingStep<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { stored, to, from, .. } = self;
        write!(
            f,
            "schema version {stored} to {to} is due, and only the provider has the step from {from}"
        )
    }
}

impl fmt::Display for FailedCall<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { provider, version, failure } = self;
        write!(f, "given it at schema version {version}, the unconfigured {provider} {failure}")
    }
}
