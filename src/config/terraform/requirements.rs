//! The entries of `required_providers`.

use super::module::{Module, ModuleBlock};
use crate::config::hcl::key_name;
use crate::config::syntax::{FileLine, NodeKind, SyntaxNode};
use crate::error::{Error, ErrorKind, Result};
use crate::state::terraform::address::{Source, SourceError};

pub(crate) struct Requirement<'a> {
    /// The provider's name in this module.
    pub(crate) name: &'a str,
    pub(crate) source: Option<Source>,
    pub(crate) constraint: Option<(&'a str, FileLine)>,
}

impl Module {
    /// An entry in an override file replaces those before it, even if it gives no source.
    pub(crate) fn requirements(&self) -> Result<Vec<Requirement<'_>>> {
        let mut requirements = Vec::<Requirement<'_>>::new();
        for ModuleBlock { block, is_override, .. } in self.settings("required_providers", 0)? {
            if is_override {
                requirements.retain(|it| block.body.member(it.name).is_none());
            }
            for (name, entry) in block.body.members() {
                let source = field(entry, "source").map(|(source, _)| parse_source(source));
                let invalid = |error| Error::of(ErrorKind::Config, error).at(&entry.place);
                // Before Terraform 0.13 an entry was only a constraint.
                let bare = entry.literal().map(|constraint| (constraint, entry.place.clone()));
                requirements.push(Requirement {
                    name,
                    source: source.transpose().map_err(invalid)?,
                    constraint: bare.or_else(|| field(entry, "version")),
                });
            }
        }
        Ok(requirements)
    }
}

/// A source with no namespace is HashiCorp's.
pub(crate) fn parse_source(source: &str) -> Result<Source, SourceError> {
    source.parse().or_else(|_| format!("hashicorp/{source}").parse())
}

/// The entry is not evaluated, since its `configuration_aliases` are references.
fn field<'a>(entry: &'a SyntaxNode, wanted: &str) -> Option<(&'a str, FileLine)> {
    let NodeKind::Expression(object) = &entry.kind else {
        let member = entry.member(wanted)?;
        return Some((member.literal()?, member.place.clone()));
    };
    let named = object.as_object()?.iter().filter(|(key, _)| key_name(key) == Some(wanted));
    let value = named.last()?.1.expr();
    Some((value.as_str()?, entry.place.narrowed_to(value)))
}
