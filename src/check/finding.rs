//! What `check` reports, and the verdict that follows from it.

use schemars::JsonSchema;
use serde::Serialize;

use super::excerpt;
use crate::config::FileLine;
use crate::plan::Repair;

/// One thing that a release will not take, or that could not be checked. It holds no stored value.
#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct Finding {
    pub(crate) kind: FindingKind,
    pub(crate) severity: Severity,
    /// In a configuration, the block within its own module. In a state, the instance or URN.
    pub(crate) address: Option<String>,
    /// The Terraform type.
    #[serde(rename = "type")]
    pub(crate) resource_type: Option<String>,
    /// Names joined by dots, without indexes.
    pub(crate) attribute: Option<String>,
    /// Null for a finding in a state.
    pub(crate) file: Option<String>,
    /// Counted from 1.
    pub(crate) line: Option<usize>,
    /// The cause, for people. Its wording may change.
    pub(crate) message: String,
    /// What to do about it, likewise.
    pub(crate) remedy: Option<String>,
    /// The source line, without its strings and comments.
    #[serde(skip)]
    pub(crate) excerpt: Option<String>,
    /// An error that no known edit or repair mends.
    #[serde(skip)]
    pub(crate) blocks: bool,
    /// The repair that mends it with no edit first.
    #[serde(skip)]
    pub(crate) repair: Option<Box<Repair>>,
}

/// What a finding is about. Later releases may add kinds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum FindingKind {
    TypeRemoved,
    ArgumentRemoved,
    ArgumentRequired,
    ArgumentReadOnly,
    ShapeChanged,
    ReferenceRemoved,
    ConstraintExcludes,
    Deprecated,
    NewerThanTarget,
    Identity,
    StepFails,
    NeedsRoute,
    ProviderMoved,
    IdChanges,
    ValueDropped,
    Unchecked,
}

/// An error keeps an entry from being ready, and so does the warning of the kind "unchecked".
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Severity {
    Error,
    Warning,
    Info,
}

/// Whether the release can use an entry as it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Verdict {
    /// There is an error with no known remedy.
    Blocked,
    /// Each error says what to edit or to run.
    NeedsChanges,
    /// No error was found, but something could not be checked.
    Unknown,
    /// All was checked, and no error was found.
    Ready,
}

impl Finding {
    pub(super) fn new(kind: FindingKind, severity: Severity, message: String) -> Self {
        let (address, resource_type, attribute, file, line, remedy, excerpt) = Default::default();
        Self {
            kind,
            severity,
            address,
            resource_type,
            attribute,
            file,
            line,
            message,
            remedy,
            excerpt,
            blocks: false,
            repair: None,
        }
    }

    pub(crate) fn unchecked(cause: impl ToString) -> Self {
        Self::new(FindingKind::Unchecked, Severity::Warning, cause.to_string())
    }

    pub(crate) fn with_remedy(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }

    pub(super) fn at(self, place: &FileLine) -> Self {
        let file = place.file();
        // A line of JSON is nearly all strings.
        let excerpt = (!file.is_json).then(|| excerpt::of(place.whole_line()));
        Self { file: Some(file.name.clone()), line: Some(place.line()), excerpt, ..self }
    }

    /// The best verdict that its entry can have.
    pub(crate) fn verdict(&self) -> Verdict {
        match self.severity {
            Severity::Error if self.blocks => Verdict::Blocked,
            Severity::Error => Verdict::NeedsChanges,
            _ if self.kind == FindingKind::Unchecked => Verdict::Unknown,
            _ => Verdict::Ready,
        }
    }
}

impl FindingKind {
    pub(crate) fn meaning(self) -> &'static str {
        match self {
            Self::TypeRemoved => "The release lacks this type",
            Self::ArgumentRemoved => "The release lacks this argument or block",
            Self::ArgumentRequired => "The release requires an argument or block that is not set",
            Self::ArgumentReadOnly => "The release computes this attribute, so it cannot be set",
            Self::ShapeChanged => "The release has this in another form",
            Self::ReferenceRemoved => "The release lacks the attribute that is referred to",
            Self::ConstraintExcludes => "A version constraint excludes the release",
            Self::Deprecated => "The release has this, and a later one may not",
            Self::NewerThanTarget => "A newer release wrote this instance",
            Self::Identity => "The release refuses or changes a stored identity",
            Self::StepFails => "The upgrade of a stored instance goes wrong",
            Self::NeedsRoute => "A stored instance must go through another release first",
            Self::ProviderMoved => "The state names the provider by another address",
            Self::IdChanges => "The release changes a stored id",
            Self::ValueDropped => "The release drops a stored value",
            Self::Unchecked => "This could not be checked",
        }
    }
}

impl Verdict {
    /// For readers of a report who have never run upstate.
    pub(crate) fn meaning(self) -> &'static str {
        match self {
            Self::Blocked => "no remedy is known",
            Self::NeedsChanges => "the findings say what to change",
            Self::Unknown => "no error was found, but not all could be checked",
            Self::Ready => "the release can use it as it is",
        }
    }
}
