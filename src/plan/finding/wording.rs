//! The words of every finding.

use std::fmt;

use super::words::{Words, cause};
use super::{DeadEnd, FailedCall, Finding, IdentityFault, MissingStep, NamedRelease, Remedy};
use crate::error::ErrorKind;
use crate::plan::readers::Detour;
use crate::plan::report::Format;
use crate::state::pulumi::Unwritable;
use crate::state::pulumi::delta::DeltaError;
use crate::state::terraform::legacy::ConversionLoss;

const CORRECT_IT: &str = "correct the state, or let Terraform upgrade it";
const CORRECT_IT_FOR_PULUMI: &str = "correct the state, or leave it to the bridge";
const REFRESH: &str = "run `terraform apply -refresh-only` or `tofu apply -refresh-only`";
const REMOVE_IDENTITY: &str =
    "run `upstate apply --repair`, which removes it until the next refresh";
const DROP_NOW: &str = "; `upstate apply --repair` drops it now, after a backup";
const REFRESH_WITH_PULUMI: &str = "run `pulumi refresh --run-program`";
const UNSEAL: &str =
    "set the stack's PULUMI_CONFIG_PASSPHRASE, or pass a `stack export --show-secrets`";

impl Finding<'_> {
    pub(super) fn words(&self) -> Words {
        match self {
            Self::FormatTooNew { version }
            | Self::Unwritable(Unwritable::FormatTooNew { version }) => {
                cause(format!("format {version} is newer than this upstate"))
                    .remedy("use a newer one")
            }
            Self::Unwritable(Unwritable::FormatTooOld { version }) => {
                cause(format!("format {version} is read but never written"))
                    .remedy("run `pulumi stack export` with a current Pulumi to get format 3")
            }
            Self::Unwritable(Unwritable::UnknownFeature(feature)) => {
                cause(format!("it uses the unknown feature {feature:?}"))
                    .remedy("use a newer upstate")
            }
            Self::Unwritable(Unwritable::PendingOperations) => cause(
                "an update is running or was interrupted",
            )
            .remedy("let it finish, or run `pulumi refresh` to clear its pending operations"),
            Self::LostInConversion(ConversionLoss::BackendSettings { key }) => {
                cause(format!("format 4 has no place for `{key}`"))
                    .remedy("declare it in a backend block")
            }
            Self::LostInConversion(ConversionLoss::OwnProvider { address, named, given }) => {
                cause(format!(
                    "{address} names {named}, but format 4 has one provider for all instances of \
                     a resource; it gets {given}"
                ))
            }
            Self::LostInConversion(ConversionLoss::TaintedIsReplaced { address }) => {
                cause(format!("Terraform's next apply will replace a tainted object of {address}"))
            }
            Self::LostInConversion(ConversionLoss::TaintedIsDestroyed { address }) => {
                cause(format!("Terraform's next apply will destroy a tainted object of {address}"))
            }
            Self::WriterVersionUnusual => cause(
                "the stored terraform_version cannot be compared with another, so it stays as it is",
            ),

            Self::SourceUnknown { name } => {
                cause(format!("the source of the provider {name} is not known"))
                    .ask_for_source(name)
            }
            Self::SourceAmbiguous { name } => {
                cause(format!("the working directory has several providers named {name}"))
                    .ask_for_source(name)
            }
            Self::SourcesUnreadable { name, error } => cause(error).ask_for_source(name),

            Self::BinaryBroken(error) if error.kind() == ErrorKind::Fetch => cause(error),
            Self::BinaryBroken(error) => {
                cause(error).remedy("install the provider again, or pass --no-plugins")
            }
            Self::BinaryUncallable(error) => cause(format!("{error}, so it was not asked")),
            Self::ConformNeedsBinary(target) => {
                cause(format!("--conform needs the binary of {target}"))
                    .remedy("pass --plugin-dir or --fetch")
            }
            Self::IdentitySchemasFail(target) => cause(format!(
                "{target} fails when it is asked for its identity schemas, so Terraform 1.12 and \
                 later cannot load it"
            ))
            .remedy("use another release"),
            Self::WouldStrand(target) => cause(format!(
                "{target} cannot read some of these resources, and once the others are upgraded \
                 for it, earlier releases may not open the state either"
            ))
            .remedy("first follow their notes"),
            Self::PastLockFile { target, pinned } => cause(format!(
                "its directory pins {} {pinned}, which may not open a state that is upgraded for \
                 {target}",
                target.provider
            ))
            .remedy("first move it, with `terraform init -upgrade` or `tofu init -upgrade`"),
            Self::LockFileUnreadable { target, error } => {
                cause(format!("it is not known whether {target} is past the lock file: {error}"))
            }
            Self::ProviderMoved { stored, required } => cause(format!(
                "the state needs the provider {stored}, but its directory has {required}"
            ))
            .remedy(format!(
                "if it has moved there, run `upstate apply --replace-provider {stored}={required}`"
            )),

            Self::NewerThanTarget { target, stored, ceiling } => cause(format!(
                "stored at schema version {stored}, but {target} knows none above {ceiling}"
            )),
            Self::BehindWithoutTarget { provider, stored, newest } => cause(format!(
                "stored at schema version {stored}; the newest known {provider} has {newest}"
            ))
            .remedy(format!("to raise it, pass --provider {provider}@VERSION")),
            Self::AheadWithoutTarget { provider, stored, newest } => cause(format!(
                "stored at schema version {stored}; the newest known {provider} has {newest}"
            )),
            Self::TypeRemoved(lacked) => {
                let (target, provider) = (lacked.target, lacked.target.provider);
                lacked.words(format!(
                    "{target} no longer has this type (see {provider}'s upgrade guide)"
                ))
            }
            Self::TypeRemovedFromNewest { provider } => {
                cause("the newest known release no longer has this type")
                    .remedy(format!("see {provider}'s upgrade guide"))
            }
            Self::TypeNotRecorded(target) => {
                cause(format!("no recorded release of {} has this type", target.provider))
                    .ask_for_binary(target)
            }
            Self::TypeAbsent(lacked) => {
                lacked.words(format!("{} does not have this type", lacked.target))
            }
            Self::NoCatalogueOrTarget { label } => {
                cause(format!("upstate has no catalogue of {label}"))
                    .remedy("name its release and its --plugin-dir")
            }
            Self::NoCatalogueOrBinary { label, target } => {
                cause(format!("upstate has no catalogue of {label} and no binary of {target}"))
                    .ask_for_binary(target)
            }
            Self::OutsideRecorded(target) => {
                cause(format!("{target} is outside the recorded releases")).ask_for_binary(target)
            }
            Self::BetweenRecorded { target, below, above } => cause(format!(
                "{target} lies between the recorded {below} and {above}, which differ on this type"
            ))
            .ask_for_binary(target),
            Self::NewerThanRecorded { target, newest } => cause(format!(
                "{target} is newer than {newest}, the newest recorded release, and may have \
                 further steps"
            ))
            .ask_for_binary(target),
            Self::NumberedAnew { target, stored, restart } => cause(format!(
                "{} {restart} numbered its schema versions anew, so version {stored} does not tell \
                 whether {target} can read it",
                target.provider
            ))
            .remedy("see its upgrade guide"),
            Self::RetypeIsDue { old, new } => cause(format!(
                "the configuration has it as {new}, so unless a `removed` block names it, the next \
                 plan destroys it"
            ))
            .remedy(format!("run `upstate apply --retype {old}={new}`")),

            Self::IdentityRefused { target, fault } => {
                let fault = match fault {
                    IdentityFault::TooNew { stored, known } => {
                        format!("is at version {stored}, but {target} knows none above {known}")
                    }
                    IdentityFault::UnknownKey(key) => format!("has `{key}`, which {target} lacks"),
                };
                cause(format!("its identity {fault}, so Terraform refuses it"))
                    .remedy(REMOVE_IDENTITY)
            }
            Self::IdentityAllNull => {
                cause("its identity is all null, so a refresh fails on finding another")
                    .remedy(REMOVE_IDENTITY)
            }
            Self::IdentityUnexpected(target) => cause(format!(
                "it has an identity, and {target} has none for this type, \
                 so `terraform show -json` fails"
            ))
            .remedy(REMOVE_IDENTITY),
            Self::IdentityBehind { stored, due, binary_would_help } => cause(format!(
                "identity version {stored} to {due} is due, and only the provider has that step"
            ))
            .remedy(binary_or(REFRESH, *binary_would_help)),
            Self::IdentityBehindWithoutTarget { provider, stored, newest } => cause(format!(
                "its identity is at version {stored}; the newest known {provider} has {newest}"
            ))
            .remedy(format!(
                "to raise it, pass --provider {provider}@VERSION and that release's --plugin-dir"
            )),
            Self::IdentityNotUpgraded(FailedCall { provider, version, failure }) => cause(format!(
                "given its identity at version {version}, the unconfigured {provider} {failure}"
            ))
            .remedy(if self.repair().is_some() { REMOVE_IDENTITY } else { REFRESH }),
            Self::IdentityNotKnown(target) => {
                cause(format!("it is not known what {target} makes of its identity"))
                    .ask_for_binary(target)
            }

            Self::StepMissing(step) => {
                let why = step.why.unwrap_or("upstate has no built-in one");
                cause(format!("{step} ({why})")).remedy(binary_or(REFRESH, step.binary_would_help))
            }
            Self::StepFailed(error) => cause(error).remedy(CORRECT_IT),
            Self::FlatAttributesMisfit { .. } => {
                cause("its flat attributes do not fit the known types, so they stay as they are")
                    .remedy(REFRESH)
            }
            Self::DeadEnd(dead_end) => dead_end.cause().remedy(dead_end.way_out()),
            Self::BinaryFailed(call) => cause(call).remedy(format!(
                "correct the state, or if the step needs a configured provider, {REFRESH}"
            )),
            Self::BinaryWarns { provider, warning } => {
                cause(format!("{provider} warns: {warning}"))
            }
            Self::IdLost => {
                cause("the provider's step takes the id from an attribute that is empty here")
                    .remedy("refresh with the old provider first, or import the resource again")
            }

            Self::RepairNeedsSchema(target) => cause(format!(
                "without the schema of {target}, --repair cannot tell which attributes it lacks"
            ))
            .ask_for_release(target),
            Self::LocationDropped { attribute } => cause(format!(
                "without its `{attribute}`, a resource is looked for in that of its provider block, \
                 and created again if it is in another"
            ))
            .remedy(format!("give any that sets `{attribute}` a provider block of its own")),
            Self::ReplacementNotRequired { new, required } => cause(format!(
                "the state is given the provider {new}, but its directory still has {required}"
            ))
            .remedy("change its `required_providers` and run `init`, or --exclude this state"),
            Self::RetypeRefused { target, old, new, fault } => fault.words(target, old, new),
            Self::ForgetRefused { target, fault } => fault.words(target),
            Self::ForgottenIsDeclared => cause(
                "the configuration still has it, so a release with its type would create another",
            )
            .remedy("remove or replace its block before the next plan"),

            Self::AddressIsLegacy => {
                cause("this provider address is from before Terraform 0.13, and names no source")
                    .remedy("run `upstate apply` on this state")
            }
            Self::IdChanges(target) => cause(format!("{target} will change its id"))
                .remedy("look at what reads the id, since that may be updated or replaced"),
            Self::ValueDropped { target, attribute, is_current } => {
                let or_now = if *is_current { DROP_NOW } else { "" };
                cause(format!("{target} will drop the stored value of `{attribute}`"))
                    .remedy(format!("if you need the value, keep a copy of the state{or_now}"))
            }
            Self::ValueMisfit { target, attribute } => {
                cause(format!("the stored `{attribute}` is not of the type that {target} has"))
                    .remedy("correct the state, or use the release that wrote it")
            }

            Self::PackageNotRecorded { package } => {
                cause(format!("upstate has no catalogue of {package}"))
                    .remedy("if it is bridged, pass --catalogue")
            }
            Self::TokenUnknown => cause("the Terraform type of this token is not known"),
            Self::TokenAmbiguous => cause(
                "this token has stood for several Terraform types, and the stack does not record \
                 its provider's release",
            )
            .remedy("set the provider's `version`, and run `pulumi up`"),
            Self::TokenContradictsVersion => {
                cause("it has a schema version, but its token is that of no type that has one")
            }
            Self::TokenNotInRelease(target) => {
                cause(format!("{target} has no type that this token is known to stand for"))
            }
            Self::MetaUnreadable(error) => cause(format!("{error}, so the version is unknown")),
            Self::HeldByFlag { package, due, decision, own_flag_from } => {
                let or_newer = own_flag_from.map(|release| {
                    format!(", or use pulumi-{package} {release} or later, which sets the flag")
                });
                cause(format!(
                    "it has no __meta, so the bridge skips its migration from schema version 0 to \
                     {due}; the flag is off for {package} ({decision})"
                ))
                .remedy(format!(
                    "pass --enable {package} before a refresh makes that final{}",
                    or_newer.unwrap_or_default()
                ))
            }
            Self::ReleaseSetsFlag { package, release, due } => cause(format!(
                "it has no __meta, but pulumi-{package} {release} sets the flag itself, \
                 so the bridge migrates it from schema version 0 to {due}"
            )),
            Self::PulumiNumberGiven { package, target, major, wraps, .. } => {
                let provider = target.provider;
                cause(format!(
                    "{target} has the number of this stack's Pulumi release, but pulumi-{package} \
                     {major} wraps {provider} {wraps}"
                ))
                .remedy(format!(
                    "give the Terraform provider's number, as in \
                     --provider {provider}@{wraps}.MINOR.PATCH, or if you did, its --plugin-dir"
                ))
            }
            Self::LeftToBridge { stored, due } => cause(format!(
                "the bridge migrates it from schema version {stored} to {due} itself"
            )),
            Self::BridgeDropsInput { properties } => cause(format!(
                "a step reads what the bridge drops first ({})",
                properties.join(", ")
            ))
            .remedy("--upgrade-pulumi keeps it"),
            Self::BridgeMayDropInput { properties } => cause(format!(
                "a step may read what the bridge drops first ({})",
                properties.join(", ")
            ))
            .remedy("check the preview"),
            Self::BridgeConvertsInput { properties, is_built_in } => cause(format!(
                "the bridge converts {} to a new type before the step reads it, which can fail",
                properties.join(", ")
            ))
            .remedy(if *is_built_in {
                "pass --upgrade-pulumi to run it here"
            } else {
                "check the preview"
            }),

            Self::PulumiStepMissing(step) => {
                cause(step).remedy(binary_or(REFRESH_WITH_PULUMI, step.binary_would_help))
            }
            Self::PulumiBinaryFailed(call) => cause(call).remedy(REFRESH_WITH_PULUMI),
            Self::PulumiStepFailed(error) => cause(error).remedy(CORRECT_IT_FOR_PULUMI),
            Self::DeltaUnusable(error @ DeltaError::Sealed) => cause(error).remedy(UNSEAL),
            Self::DeltaUnusable(error @ DeltaError::Stale) => cause(error),
            Self::DeltaHoldsValues => {
                cause("its raw state delta holds values of its own, so the bridge migrates it")
            }
            Self::OutputSealed(error) => cause(error).remedy(UNSEAL),
            Self::OutputUnreadable(error) => cause(error).remedy(REFRESH_WITH_PULUMI),
            Self::OutputsMisfit(error) => cause(error).remedy(CORRECT_IT_FOR_PULUMI),
            Self::IdUnusable => {
                cause("a step would make its id empty or secret").remedy("run `pulumi refresh`")
            }
        }
    }
}

fn binary_or(otherwise: &str, would_help: bool) -> String {
    if would_help { format!("pass --plugin-dir, or {otherwise}") } else { otherwise.to_owned() }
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

impl DeadEnd<'_> {
    fn cause(&self) -> Words {
        let Self { target, stored, .. } = self;
        match &self.call {
            Some(call) => cause(call),
            None if self.is_flat => {
                cause(format!("{target} cannot read flat attributes at schema version {stored}"))
            }
            None => cause(format!("{target} has no working step from schema version {stored}")),
        }
    }

    fn way_out(&self) -> String {
        let provider = self.target.provider;
        match (self.detour, self.format) {
            (None, _) => format!("go through an earlier release of {provider} first"),
            (Some(Detour::Nowhere), _) => "no recorded release gets it any further, \
                                           so remove it from the state and import it again"
                .to_owned(),
            (Some(Detour::Through(release)), Format::Pulumi) => {
                format!("go through a Pulumi release that wraps {provider} {release} first")
            }
            (Some(Detour::Through(release)), Format::Terraform) if self.binary_would_help => {
                format!(
                    "go through {provider} {release} first: run `upstate apply` with \
                 --provider {provider}@{release} and that release's --plugin-dir"
                )
            }
            (Some(Detour::Through(release)), Format::Terraform) => {
                format!("go through {provider} {release} first: pin it, and {REFRESH}")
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
