//! What a note means to someone who asks whether a release can use the state as it is.

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Concern {
    /// It is about upstate's own upgrade, and not about the release.
    None,
    Unchecked,
    /// The bridge will run steps that were not tried.
    LeftToBridge,
    TypeRemoved,
    /// The release has the type, but the configuration has moved on to its successor.
    TypeSuperseded,
    NewerThanTarget,
    /// The release fails on it until it is removed from the state.
    IdentityRefused,
    /// Plans work, but not every command does.
    IdentityAwkward,
    /// The release changes it by itself.
    IdentityBehind,
    /// Terraform cannot load the release at all.
    IdentitySchemasFail,
    /// With the attribute, if that is known.
    StepFails(Option<String>),
    /// The bridge would leave out a migration.
    StepSkipped,
    /// The step goes through, with something to look at.
    StepWarns,
    NeedsRoute,
    ProviderMoved,
    IdChanges,
    /// With the attribute, if there is only one.
    ValueDropped(Option<String>),
}
