//! All that can be amiss between a block and its schema, as data, and the words for it.

use super::finding::{Finding, FindingKind, Severity};
use super::remedies::{self, Use};
use super::subject::Subject;
use crate::engine::release_schema::{BodyId, ValueType};

#[derive(Clone, Copy)]
pub(super) enum Fault<'a> {
    TypeRemoved,
    TypeDeprecated,

    /// With the body that lacks it.
    ArgumentRemoved(BodyId),
    /// The same, where the tools drop it without a word.
    Ignored(BodyId),
    ArgumentMissing,
    KeyMissing,
    TooFewBlocks(u32),
    TooManyBlocks(u32),
    ReadOnly,
    MustBeBlock,
    MustBeArgument,
    /// With the type that it must have.
    ValueMisfit(&'a ValueType),
    Deprecated(Use),

    ReferenceRemoved(BodyId),
    /// An attribute or an index of a value whose type has none.
    StepMisfit(&'a ValueType),
}

impl Fault<'_> {
    /// `path` is that of the attribute, and empty for the block as a whole.
    pub(super) fn finding(self, subject: &Subject, path: &str) -> Finding {
        let (kind, severity) = self.kind_and_severity();
        let remedy = self.remedy(subject, path);
        Finding {
            address: Some(subject.address.clone()),
            resource_type: subject.of_type.as_ref().map(|(_, name)| name.clone()),
            attribute: (!path.is_empty()).then(|| path.to_owned()),
            blocks: remedy.is_none(),
            remedy: remedy.or_else(|| Some(remedies::none_known(&subject.release.source))),
            ..Finding::new(kind, severity, self.message(subject, path))
        }
    }

    fn kind_and_severity(self) -> (FindingKind, Severity) {
        let kind = match self {
            Self::TypeDeprecated | Self::Deprecated(_) => {
                return (FindingKind::Deprecated, Severity::Warning);
            }
            Self::Ignored(_) => return (FindingKind::ArgumentRemoved, Severity::Warning),
            Self::TypeRemoved => FindingKind::TypeRemoved,
            Self::ArgumentRemoved(_) => FindingKind::ArgumentRemoved,
            Self::ArgumentMissing | Self::KeyMissing | Self::TooFewBlocks(_) => {
                FindingKind::ArgumentRequired
            }
            Self::ReadOnly => FindingKind::ArgumentReadOnly,
            Self::TooManyBlocks(_)
            | Self::MustBeBlock
            | Self::MustBeArgument
            | Self::ValueMisfit(_)
            | Self::StepMisfit(_) => FindingKind::ShapeChanged,
            Self::ReferenceRemoved(_) => FindingKind::ReferenceRemoved,
        };
        (kind, Severity::Error)
    }

    fn message(self, subject: &Subject, path: &str) -> String {
        let (release, of) = (&subject.release, subject.type_name());
        match self {
            Self::TypeRemoved => format!("{release} does not have {of}"),
            Self::TypeDeprecated => format!("{release} deprecates {of}"),
            Self::ArgumentRemoved(_) => format!("{release} has no argument `{path}` in {of}"),
            Self::Ignored(_) => {
                format!("{release} has no `{path}` in {of}, so its value is ignored")
            }
            Self::ArgumentMissing | Self::KeyMissing => {
                format!("{release} requires `{path}` in {of}")
            }
            Self::TooFewBlocks(1) => format!("{release} requires a `{path}` block in {of}"),
            Self::TooFewBlocks(least) => {
                format!("{release} requires {least} `{path}` blocks in {of}")
            }
            Self::TooManyBlocks(1) => format!("{release} takes only one `{path}` block in {of}"),
            Self::TooManyBlocks(most) => {
                format!("{release} takes only {most} `{path}` blocks in {of}")
            }
            Self::ReadOnly => format!("{release} computes `{path}` of {of}, so it cannot be set"),
            Self::MustBeBlock => format!("{release} has `{path}` of {of} as a block"),
            Self::MustBeArgument => format!("{release} has `{path}` of {of} as an argument"),
            Self::ValueMisfit(wanted) | Self::StepMisfit(wanted) => {
                format!("{release} has `{path}` of {of} as {}", described(wanted))
            }
            Self::Deprecated(_) => format!("{release} deprecates `{path}` of {of}"),
            Self::ReferenceRemoved(_) => format!("{release} has no attribute `{path}` in {of}"),
        }
    }

    /// `None` if none is known.
    fn remedy(self, subject: &Subject, path: &str) -> Option<String> {
        let name = path.rsplit('.').next().unwrap_or(path);
        let instead = |body, how| {
            let provider = &subject.release.source.name;
            remedies::for_member(subject, path, body, how).unwrap_or_else(|| {
                format!("remove it, unless {provider}'s upgrade guide names a successor")
            })
        };
        Some(match self {
            Self::TypeRemoved | Self::TypeDeprecated => return remedies::for_type(subject),
            Self::Deprecated(how) => return remedies::labelled(subject, path, how),
            Self::ArgumentRemoved(body) | Self::Ignored(body) => instead(body, Use::Set),
            Self::ReferenceRemoved(body) => instead(body, Use::Read),
            Self::ArgumentMissing => format!("set `{name}`"),
            Self::KeyMissing => format!("set `{name}`, if only to null"),
            Self::TooFewBlocks(_) => format!("add `{name} {{ }}`"),
            Self::TooManyBlocks(_) => "merge or remove the others".to_owned(),
            Self::ReadOnly => remedies::labelled(subject, path, Use::Set)
                .unwrap_or_else(|| "remove it".to_owned()),
            Self::MustBeBlock => format!("write `{name} {{ }}`, without the `=`"),
            Self::MustBeArgument => format!("write `{name} = ...`"),
            Self::ValueMisfit(wanted) => format!("give it {}", described(wanted)),
            Self::StepMisfit(ValueType::List(_)) => "take an item first, as with `[0]`".to_owned(),
            Self::StepMisfit(ValueType::Set(_)) => {
                format!("a set has no order, so use `one(...{name})`, `tolist` or `for`")
            }
            Self::StepMisfit(_) => format!("remove the step after `{name}`"),
        })
    }
}

fn described(of: &ValueType) -> &'static str {
    match of {
        ValueType::String => "a string",
        ValueType::Number => "a number",
        ValueType::Bool => "a bool",
        ValueType::Dynamic => "any value",
        ValueType::List(_) => "a list",
        ValueType::Set(_) => "a set",
        ValueType::Map(_) => "a map",
        ValueType::Object(_) => "an object",
    }
}
