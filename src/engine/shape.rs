//! How attributes are named and laid out in Pulumi, which cannot be told from the values.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::scalar::Scalar;

/// The fields of a block, by Terraform name.
pub(crate) type Fields = BTreeMap<String, Field>;

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub(crate) struct Field {
    /// The Pulumi name.
    pub(crate) name: String,
    pub(crate) layout: Layout,
    /// To be taken as secret where the state does not say.
    #[serde(default)]
    pub(crate) secret: bool,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Layout {
    Unknown,
    Scalar,
    /// A scalar that the provider gives another type in Pulumi.
    Coerced {
        terraform: Scalar,
        pulumi: Scalar,
    },
    List(Box<Layout>),
    /// A list that Pulumi holds as its only item.
    Single(Box<Layout>),
    Map(Box<Layout>),
    Block(Fields),
}

impl Layout {
    /// The fields of this block, or of the blocks in this collection.
    pub(crate) fn fields(&self) -> Option<&Fields> {
        match self {
            Self::Block(fields) => Some(fields),
            Self::List(item) | Self::Single(item) | Self::Map(item) => item.fields(),
            _ => None,
        }
    }

    pub(crate) fn fields_mut(&mut self) -> Option<&mut Fields> {
        match self {
            Self::Block(fields) => Some(fields),
            Self::List(item) | Self::Single(item) | Self::Map(item) => item.fields_mut(),
            _ => None,
        }
    }
}

/// How Pulumi lays out a value. See [`ChainBuilder::removes`](crate::ChainBuilder::removes).
#[derive(Debug, Clone)]
pub struct Shape(Layout);

impl Shape {
    /// A string, a number or a boolean.
    pub fn scalar() -> Self {
        Self(Layout::Scalar)
    }

    /// A list or set that is an array in Pulumi too.
    pub fn list(item: Self) -> Self {
        Self(Layout::List(Box::new(item.0)))
    }

    /// A list or set that Pulumi holds as its only item (`MaxItems: 1`).
    pub fn single(item: Self) -> Self {
        Self(Layout::Single(Box::new(item.0)))
    }

    /// A map, whose keys are never renamed.
    pub fn map(item: Self) -> Self {
        Self(Layout::Map(Box::new(item.0)))
    }

    /// A block, from its attributes' Terraform names.
    pub fn block<'a>(fields: impl IntoIterator<Item = (&'a str, Property)>) -> Self {
        Self(Layout::Block(fields.into_iter().map(|(name, p)| (name.to_owned(), p.0)).collect()))
    }
}

/// An attribute as Pulumi holds it.
#[derive(Debug, Clone)]
pub struct Property(pub(super) Field);

impl Property {
    /// The property `pulumi_name`, laid out as `shape`.
    pub fn new(pulumi_name: &str, shape: Shape) -> Self {
        Self(Field { name: pulumi_name.to_owned(), layout: shape.0, secret: true })
    }

    /// Says that nobody keeps this value secret.
    ///
    /// Pulumi unwraps secrets before a bridge sees them, so a linked bridge treats whatever comes
    /// from a removed attribute as secret unless it is told this.
    #[must_use]
    pub fn not_secret(mut self) -> Self {
        self.0.secret = false;
        self
    }
}

/// The bridge's default name: `a_b` is `aB`. Leading and trailing underscores stay.
pub(crate) fn camel_case(name: &str) -> String {
    let start = name.len() - name.trim_start_matches('_').len();
    let end = name.trim_end_matches('_').len().max(start);
    let mut words = name[start..end].split('_');
    let mut camel = name[..start].to_owned() + words.next().unwrap_or_default();
    for word in words {
        let mut letters = word.chars();
        camel.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        camel.extend(letters);
    }
    camel + &name[end..]
}

/// The bridge's default in the other direction: each capital starts a word.
pub(crate) fn snake_case(name: &str) -> String {
    let mut snake = String::with_capacity(name.len() + 4);
    for letter in name.chars() {
        if letter.is_ascii_uppercase() {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}
