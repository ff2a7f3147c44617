//! What is known of an expression's value, as far as a provider's schema decides it.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::subject::Subject;
use crate::engine::release_schema::ValueType;

/// Locals can wrap each other without end, and dropping a shape recurses.
const MAX_DEPTH: usize = 32;

#[derive(Clone, Default)]
pub(crate) enum Shape {
    #[default]
    Unknown,
    /// A resource, or a part of one.
    Typed(Rc<Part>),
    List(Rc<Nested<Shape>>),
    Map(Rc<Nested<Shape>>),
    /// Without the members that are unknown.
    Object(Rc<Nested<BTreeMap<String, Shape>>>),
}

pub(crate) struct Part {
    pub(super) subject: Rc<Subject>,
    pub(super) path: String,
    pub(super) of: ValueType,
}

pub(crate) struct Nested<T> {
    pub(super) inner: T,
    depth: usize,
}

impl Shape {
    pub(super) fn typed(subject: &Rc<Subject>, path: String, of: &ValueType) -> Self {
        match of {
            ValueType::Dynamic => Self::Unknown,
            _ => Self::Typed(Rc::new(Part { subject: Rc::clone(subject), path, of: of.clone() })),
        }
    }

    pub(super) fn list(self) -> Self {
        self.nested().map_or(Self::Unknown, Self::List)
    }

    pub(super) fn map(self) -> Self {
        self.nested().map_or(Self::Unknown, Self::Map)
    }

    pub(super) fn object<'n>(members: impl IntoIterator<Item = (&'n str, Self)>) -> Self {
        let known = members.into_iter().filter(|(_, it)| (1..MAX_DEPTH).contains(&it.depth()));
        let inner: BTreeMap<_, _> = known.map(|(name, it)| (name.to_owned(), it)).collect();
        let deepest = inner.values().map(Self::depth).max();
        deepest.map_or(Self::Unknown, |it| Self::Object(Rc::new(Nested { inner, depth: it + 1 })))
    }

    /// What `for` and `for_each` get from it.
    pub(super) fn item(&self) -> Self {
        match self {
            Self::List(item) | Self::Map(item) => item.inner.clone(),
            Self::Typed(part) => match &part.of {
                ValueType::List(item) | ValueType::Set(item) | ValueType::Map(item) => {
                    Self::typed(&part.subject, part.path.clone(), item)
                }
                _ => Self::Unknown,
            },
            _ => Self::Unknown,
        }
    }

    /// What a splat gets from it: anything but a sequence counts as a list of one.
    pub(super) fn splat_item(&self) -> Self {
        match self {
            Self::List(_) => self.item(),
            Self::Typed(part) if matches!(part.of, ValueType::List(_) | ValueType::Set(_)) => {
                self.item()
            }
            _ => self.clone(),
        }
    }

    fn nested(self) -> Option<Rc<Nested<Self>>> {
        let depth = self.depth();
        (1..MAX_DEPTH).contains(&depth).then(|| Rc::new(Nested { inner: self, depth: depth + 1 }))
    }

    fn depth(&self) -> usize {
        match self {
            Self::Unknown => 0,
            Self::Typed(_) => 1,
            Self::List(it) | Self::Map(it) => it.depth,
            Self::Object(it) => it.depth,
        }
    }
}
