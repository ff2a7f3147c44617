//! One setting of a backend, under the name that Terraform and OpenTofu give it.
//!
//! A descriptor lists them as chains that start with the type, such as
//! `Attribute::text("region").variables(&["AWS_REGION"]).pinned()`.

use super::tool::Tool;

#[derive(Clone, Copy)]
pub(crate) struct Attribute {
    /// A nested one is written `outer.inner`.
    pub(crate) name: &'static str,
    pub(crate) of_type: AttributeType,
    pub(crate) secrecy: Secrecy,
    pub(super) role: Role,
    /// Where the tools look if it is not given, in their order.
    pub(super) variables: &'static [&'static str],
    /// Where upstate looks after those. Pulumi reads them, and the tools do not.
    pub(super) pulumi_variables: &'static [&'static str],
    pub(super) for_one_state: Option<ForOneState>,
    /// Whether an empty text is a value, and not the same as none.
    pub(super) may_be_empty: bool,
    /// Whether it may name a file, and so mean something else in another folder.
    pub(super) names_file: bool,
}

/// The type that `init` records it with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AttributeType {
    Text,
    Flag,
    Number,
    Set,
    List,
    Map,
    /// It holds other attributes, as `endpoints` does.
    Object,
    /// It is upstate's or Pulumi's, or the tools' type for it is not known.
    Unknown,
}

/// How much of a value a report may show, and a journal may keep.
#[derive(Clone, Copy)]
pub(crate) enum Secrecy {
    /// Shown and kept.
    Open,
    /// Shown and kept, but for its user, password, query and fragment.
    Url,
    /// Kept and never shown: no credential, and yet nobody else's business.
    Private,
    /// Never shown. The function gives the part that is kept, if it can tell.
    PartlySecret(fn(&str) -> Option<String>),
    /// Shown as a URL is, and never kept.
    SecretUrl,
    /// Neither shown nor kept.
    Secret,
}

/// What it is for.
#[derive(Clone, Copy)]
pub(super) enum Role {
    /// Part of the state's address: with another value, the tools look for another state.
    /// A journal keeps it even if it came from the environment.
    Locates(Locator),
    /// It decides which server or lock is reached, so a journal keeps it likewise.
    Pinned,
    /// A journal keeps it only if it did not come from the environment.
    Plain,
    /// Accepted, and of no use to upstate.
    Ignored,
    /// A deprecated name of another attribute, or Pulumi's name for it.
    AliasOf(&'static str),
}

/// How to compare one part of two states' addresses.
#[derive(Clone, Copy)]
pub(super) struct Locator {
    /// `None` if the state cannot be found without it.
    pub(super) default: Option<&'static str>,
    /// Variables that are not this attribute, but make it unnecessary.
    pub(super) implied_by: &'static [&'static str],
    /// Makes two ways to write one place agree, as far as it can.
    pub(super) normalise: fn(&str) -> String,
}

/// Marks an attribute whose value holds for one state only, such as the address of its lock.
#[derive(Clone, Copy)]
pub(super) struct ForOneState {
    /// The attribute that says which state.
    pub(super) state: &'static str,
    /// Whether a value, the first argument, is plainly meant for that state, the second.
    pub(super) fits: fn(&str, &str) -> bool,
}

impl Locator {
    pub(super) const REQUIRED: Self =
        Self { default: None, implied_by: &[], normalise: str::to_owned };

    pub(super) const fn or(default: &'static str) -> Self {
        Self { default: Some(default), ..Self::REQUIRED }
    }

    pub(super) const fn normalised(self, normalise: fn(&str) -> String) -> Self {
        Self { normalise, ..self }
    }

    pub(super) const fn implied_by(self, implied_by: &'static [&'static str]) -> Self {
        Self { implied_by, ..self }
    }
}

impl Attribute {
    const fn new(name: &'static str, of_type: AttributeType) -> Self {
        Self {
            name,
            of_type,
            secrecy: Secrecy::Open,
            role: Role::Plain,
            variables: &[],
            pulumi_variables: &[],
            for_one_state: None,
            may_be_empty: false,
            names_file: false,
        }
    }

    pub(super) const fn text(name: &'static str) -> Self {
        Self::new(name, AttributeType::Text)
    }

    pub(super) const fn url(name: &'static str) -> Self {
        Self::text(name).secrecy(Secrecy::Url)
    }

    pub(super) const fn flag(name: &'static str) -> Self {
        Self::new(name, AttributeType::Flag)
    }

    pub(super) const fn number(name: &'static str) -> Self {
        Self::new(name, AttributeType::Number)
    }

    pub(super) const fn set(name: &'static str) -> Self {
        Self::new(name, AttributeType::Set)
    }

    pub(super) const fn list(name: &'static str) -> Self {
        Self::new(name, AttributeType::List)
    }

    pub(super) const fn map(name: &'static str) -> Self {
        Self::new(name, AttributeType::Map)
    }

    pub(super) const fn object(name: &'static str) -> Self {
        Self::new(name, AttributeType::Object)
    }

    /// Its value is never shown, whatever its secrecy.
    pub(super) const fn untyped(name: &'static str) -> Self {
        Self::new(name, AttributeType::Unknown)
    }

    pub(super) const fn secrecy(self, secrecy: Secrecy) -> Self {
        Self { secrecy, ..self }
    }

    pub(super) const fn private(self) -> Self {
        self.secrecy(Secrecy::Private)
    }

    pub(super) const fn secret(self) -> Self {
        self.secrecy(Secrecy::Secret)
    }

    pub(super) const fn locates(self, locator: Locator) -> Self {
        Self { role: Role::Locates(locator), ..self }
    }

    pub(super) const fn pinned(self) -> Self {
        Self { role: Role::Pinned, ..self }
    }

    pub(super) const fn ignored(self) -> Self {
        Self { role: Role::Ignored, ..self }
    }

    pub(super) const fn alias_of(self, name: &'static str) -> Self {
        Self { role: Role::AliasOf(name), ..self }
    }

    pub(super) const fn variables(self, variables: &'static [&'static str]) -> Self {
        Self { variables, ..self }
    }

    pub(super) const fn pulumi_variables(self, pulumi_variables: &'static [&'static str]) -> Self {
        Self { pulumi_variables, ..self }
    }

    pub(super) const fn for_one_state(self, rule: ForOneState) -> Self {
        Self { for_one_state: Some(rule), ..self }
    }

    pub(super) const fn may_be_empty(self) -> Self {
        Self { may_be_empty: true, ..self }
    }

    pub(super) const fn names_file(self) -> Self {
        Self { names_file: true, ..self }
    }

    /// Whether a rollback must have the value that the apply had.
    pub(super) fn is_pinned(&self) -> bool {
        matches!(self.role, Role::Locates(_) | Role::Pinned)
    }

    pub(super) fn in_environment(&self) -> Option<String> {
        self.in_environment_of(None)
    }

    /// `tool` is the one whose states these are, if that is known.
    pub(super) fn in_environment_of(&self, tool: Option<Tool>) -> Option<String> {
        let pulumis = if tool == Some(Tool::Terraform) { &[] } else { self.pulumi_variables };
        let mut names = self.variables.iter().chain(pulumis);
        names.find_map(|name| crate::system::variable(name))
    }
}
