//! The words of every finding.

use std::fmt;

use super::{DeadEnd, FailedCall, Finding, IdentityFault, MissingStep, NamedRelease, Remedy};
use crate::plan::readers::Detour;
use crate::plan::report::Format;
use crate::state::pulumi::Unwritable;
use crate::state::pulumi::delta::DeltaError;
use crate::state::terraform::legacy::ConversionLoss;

const CORRECT_IT: &str = "correct the state, or let Terraform upgrade it";
const CORRECT_IT_FOR_PULUMI: &str = "correct the state, or leave it to the bridge";
const REFRESH: &str = "run `terraform apply -refresh-only` or `tofu apply -refresh-only`";
const FORGET_IDENTITY: &str = "remove its `identity` and `identity_schema_version` from the state";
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
                write!(f, "Terraform's next apply will replace a tainted object of {address}")
            }
            Self::LostInConversion(ConversionLoss::TaintedIsDestroyed { address }) => {
                write!(f, "Terraform's next apply will destroy a tainted object of {address}")
            }
            Self::WriterVersionUnusual => f.write_str(
                "the stored terraform_version cannot be compared with another, so it stays as it is",
            ),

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
            Self::BinaryUncallable(error) => write!(f, "{error}, so it was not asked"),
            Self::ConformNeedsBinary(target) => {
                write!(f, "--conform needs the binary of {target}; pass --plugin-dir")
            }
            Self::IdentitySchemasFail(target) => write!(
                f,
                "{target} fails when it is asked for its identity schemas, so Terraform 1.12 and \
                 later cannot load it; use another release"
            ),
            Self::WouldStrand(target) => write!(
                f,
                "{target} cannot read some of these resources, and once the others are upgraded \
                 for it, earlier releases may not open the state either; first follow their notes"
            ),
            Self::PastLockFile { target, pinned } => write!(
                f,
                "the lock file pins {} {pinned}, which may not open a state that is upgraded for \
                 {target}; first move it, with `terraform init -upgrade` or `tofu init -upgrade`",
                target.provider
            ),
            Self::LockFileUnreadable { target, error } => {
                write!(f, "it is not known whether {target} is past the lock file: {error}")
            }
            Self::PinsNamesake { label, pinned } => write!(
                f,
                "the state needs the provider {label}, but the lock file has {}; \
                 if it has moved there, run `terraform state replace-provider`",
                pinned.identity()
            ),

            Self::NewerThanTarget { target, stored, ceiling } => write!(
                f,
                "stored at schema version {stored}, but {target} knows none above {ceiling}"
            ),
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
                write!(f, "{target} no longer has this type (see {provider}'s upgrade guide)")
            }
            Self::TypeRemovedFromNewest { provider } => write!(
                f,
                "the newest known release no longer has this type; see {provider}'s upgrade guide"
            ),
            Self::TypeNotRecorded(target) => {
                write!(f, "no recorded release of {} has this type", target.provider)?;
                ask_for_binary(f, target)
            }
            Self::TypeAbsent(target) => write!(f, "{target} does not have this type"),
            Self::NoCatalogueOrTarget { label } => write!(
                f,
                "upstate has no catalogue of {label}; name its release and its --plugin-dir"
            ),
            Self::NoCatalogueOrBinary { label, target } => {
                write!(f, "upstate has no catalogue of {label} and no binary of {target}")?;
                ask_for_binary(f, target)
            }
            Self::OutsideRecorded(target) => {
                write!(f, "{target} is outside the recorded releases")?;
                ask_for_binary(f, target)
            }
            Self::BetweenRecorded { target, below, above } => {
                write!(f, "{target} lies between the recorded {below} and {above}, ")?;
                f.write_str("which differ on this type")?;
                ask_for_binary(f, target)
            }
            Self::NewerThanRecorded { target, newest } => {
                write!(f, "{target} is newer than {newest}, the newest recorded release, ")?;
                f.write_str("and may have further steps")?;
                ask_for_binary(f, target)
            }
            Self::NumberedAnew { target, stored, restart } => write!(
                f,
                "{} {restart} numbered its schema versions anew, so version {stored} does not tell \
                 whether {target} can read it; see its upgrade guide",
                target.provider
            ),

            Self::IdentityRefused { target, fault } => {
                match fault {
                    IdentityFault::TooNew { stored, known } => write!(
                        f,
                        "its identity is at version {stored}, but {target} knows none above {known}"
                    )?,
                    IdentityFault::UnknownKey(key) => {
                        write!(f, "its identity has `{key}`, which {target} lacks")?;
                    }
                }
                write!(f, ", so Terraform refuses it unless you {FORGET_IDENTITY}")
            }
            Self::IdentityAllNull => write!(
                f,
                "its identity is all null, so a refresh fails on finding another; {FORGET_IDENTITY}"
            ),
            Self::IdentityUnexpected(target) => write!(
                f,
                "it has an identity, and {target} has none for this type, \
                 so `terraform show -json` fails; {FORGET_IDENTITY}"
            ),
            Self::IdentityBehind { stored, due, binary_would_help } => {
                write!(f, "identity version {stored} to {due} is due, and only the provider has ")?;
                write!(f, "that step; {}{REFRESH}", offer_binary(*binary_would_help))
            }
            Self::IdentityBehindWithoutTarget { provider, stored, newest } => write!(
                f,
                "its identity is at version {stored}; the newest known {provider} has {newest}; \
                 to raise it, pass --provider {provider}@VERSION and that release's --plugin-dir"
            ),
            Self::IdentityNotUpgraded(FailedCall { provider, version, failure }) => write!(
                f,
                "given its identity at version {version}, the unconfigured {provider} {failure}; \
                 {FORGET_IDENTITY}"
            ),
            Self::IdentityNotKnown(target) => {
                write!(f, "it is not known what {target} makes of its identity")?;
                ask_for_binary(f, target)
            }

            Self::StepMissing(step) => {
                let why = step.why.unwrap_or("upstate has no built-in one");
                write!(f, "{step} ({why}); {}{REFRESH}", offer_binary(step.binary_would_help))
            }
            Self::StepFailed(error) => write!(f, "{error}; {CORRECT_IT}"),
            Self::FlatAttributesMisfit { .. } => write!(
                f,
                "its flat attributes do not fit the known types, so they stay as they are; \
                 {REFRESH}"
            ),
            Self::DeadEnd(dead_end) => dead_end.fmt(f),
            Self::BinaryFailed(call) => write!(
                f,
                "{call}; correct the state, or if the step needs a configured provider, {REFRESH}"
            ),
            Self::BinaryWarns { provider, warning } => write!(f, "{provider} warns: {warning}"),
            Self::IdLost => f.write_str(
                "the provider's step takes the id from an attribute that is empty here; \
                 refresh with the old provider first, or import the resource again",
            ),

            Self::PackageNotRecorded { package } => {
                write!(f, "upstate has no catalogue of {package}; if it is bridged, pass --catalogue")
            }
            Self::TokenUnknown => f.write_str("the Terraform type of this token is not known"),
            Self::TokenAmbiguous => f.write_str(
                "this token has stood for several Terraform types, and the stack does not record \
                 its provider's release; set the provider's `version`, and run `pulumi up`",
            ),
            Self::TokenContradictsVersion => f.write_str(
                "it has a schema version, but its token is that of no type that has one",
            ),
            Self::TokenNotInRelease(target) => {
                write!(f, "{target} has no type that this token is known to stand for")
            }
            Self::MetaUnreadable(error) => write!(f, "{error}, so the version is unknown"),
            Self::HeldByFlag { package, due, decision, own_flag_from } => {
                write!(
                    f,
                    "it has no __meta, so the bridge skips its migration from schema version 0 to \
                     {due}; the flag is off for {package} ({decision}); pass --enable {package}"
                )?;
                f.write_str(" before a refresh makes that final")?;
                own_flag_from.map_or(Ok(()), |release| {
                    write!(f, ", or use pulumi-{package} {release} or later, which sets the flag")
                })
            }
            Self::ReleaseSetsFlag { package, release, due } => write!(
                f,
                "it has no __meta, but pulumi-{package} {release} sets the flag itself, \
                 so the bridge migrates it from schema version 0 to {due}"
            ),
            Self::PulumiNumberGiven { package, target, major, wraps, .. } => write!(
                f,
                "{target} has the number of this stack's Pulumi release, but pulumi-{package} \
                 {major} wraps {provider} {wraps}; give the Terraform provider's number, as in \
                 --provider {provider}@{wraps}.MINOR.PATCH, or if you did, its --plugin-dir",
                provider = target.provider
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
            Self::BridgeConvertsInput { properties, is_built_in } => write!(
                f,
                "the bridge converts {} to a new type before the step reads it, which can fail; {}",
                properties.join(", "),
                if *is_built_in { "pass --upgrade-pulumi to run it here" } else { "check the preview" }
            ),

            Self::PulumiStepMissing(step) => {
                write!(f, "{step}; {}{REFRESH_WITH_PULUMI}", offer_binary(step.binary_would_help))
            }
            Self::PulumiBinaryFailed(call) => write!(f, "{call}; {REFRESH_WITH_PULUMI}"),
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

fn ask_for_binary(f: &mut fmt::Formatter<'_>, target: &NamedRelease<'_>) -> fmt::Result {
    f.write_str(if target.lacks_only_binary { "; pass --plugin-dir" } else { "" })
}

fn offer_binary(would_help: bool) -> &'static str {
    if would_help { "pass --plugin-dir, or " } else { "" }
}

impl fmt::Display for Remedy<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let provider = self.provider;
        match self.readers {
            Some(readers) if readers.is_empty() => write!(
                f,
                "no recorded release of {provider} opens this state, so use the one that wrote it"
            ),
            Some(readers) => {
                write!(f, "use a release that opens this state, such as {provider} {readers}")
            }
            None => write!(f, "use the release of {provider} that wrote this state"),
        }
    }
}

impl fmt::Display for DeadEnd<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { target, stored, .. } = self;
        match &self.call {
            Some(call) => write!(f, "{call}; ")?,
            None if self.is_flat => {
                write!(f, "{target} cannot read flat attributes at schema version {stored}; ")?;
            }
            None => write!(f, "{target} has no working step from schema version {stored}; ")?,
        }
        let provider = target.provider;
        match (self.detour, self.format) {
            (None, _) => write!(f, "go through an earlier release of {provider} first"),
            (Some(Detour::Nowhere), _) => f.write_str(
                "no recorded release gets it any further, \
                 so remove it from the state and import it again",
            ),
            (Some(Detour::Through(release)), Format::Pulumi) => {
                write!(f, "go through a Pulumi release that wraps {provider} {release} first")
            }
            (Some(Detour::Through(release)), Format::Terraform) => {
                write!(f, "go through {provider} {release} first: ")?;
                if self.binary_would_help {
                    write!(f, "run `upstate apply` with --provider {provider}@{release} ")?;
                    f.write_str("and that release's --plugin-dir")
                } else {
                    write!(f, "pin it, and {REFRESH}")
                }
            }
        }
    }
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
