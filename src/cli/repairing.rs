//! The options of `plan` and `apply` that ask for repairs.

use clap::Args;

use super::values::provider_source;
use crate::error::{Error, Result};
use crate::plan::{Repair, Repairs};
use crate::state::terraform::address::{Source, is_identifier};

const HEADING: &str = "Repairs";

#[derive(Args)]
pub(super) struct Repairing {
    /// Remove the identities and attributes that the target release cannot use
    #[arg(long, help_heading = HEADING)]
    repair: bool,
    /// Move every resource to another provider source, such as hashicorp/github=integrations/github
    #[arg(long, value_name = "OLD=NEW", value_parser = replace_provider, help_heading = HEADING)]
    replace_provider: Vec<Repair>,
    /// Give resources the type that their configuration has moved to, if that loses nothing
    #[arg(long, value_name = "OLD=NEW", value_parser = retype, help_heading = HEADING)]
    retype: Vec<Repair>,
    /// Remove the instances of a type that the target release lacks, and write import blocks
    #[arg(long, value_name = "TYPE", value_parser = forget, help_heading = HEADING)]
    forget: Vec<Repair>,
}

impl Repairing {
    pub(super) fn repairs(&self) -> Result<Repairs> {
        let named = self.replace_provider.iter().chain(&self.retype).chain(&self.forget).cloned();
        let mut repairs = Repairs::default();
        for repair in named.chain(self.repair.then_some(Repair::Instances)) {
            repairs.add(repair)?;
        }
        Ok(repairs)
    }
}

/// The options that would ask for these again.
pub(super) fn words(repairs: &Repairs) -> impl Iterator<Item = String> {
    repairs.iter().map(|repair| repair.to_string().replacen(' ', "=", 1))
}

fn replace_provider(text: &str) -> Result<Repair> {
    let (old, new) = pair(text, "hashicorp/github=integrations/github", source)?;
    Ok(Repair::ReplaceProvider { old, new })
}

fn retype(text: &str) -> Result<Repair> {
    let (old, new) = pair(text, "aws_alb=aws_lb", resource_type)?;
    Ok(Repair::Retype { old, new })
}

fn forget(text: &str) -> Result<Repair> {
    resource_type(text).map(Repair::Forget)
}

fn pair<T: PartialEq>(text: &str, example: &str, parse: fn(&str) -> Result<T>) -> Result<(T, T)> {
    let usage = || Error::usage(format!("write OLD=NEW, such as {example}"));
    let (old, new) = text.split_once('=').ok_or_else(usage)?;
    match (parse(old)?, parse(new)?) {
        (old, new) if old == new => Err(Error::usage("OLD and NEW are the same")),
        pair => Ok(pair),
    }
}

fn source(text: &str) -> Result<Source> {
    if text.split('/').any(|part| part == "-") {
        return Err(Error::usage("a legacy address has no source yet")
            .hint("give it one with --provider-source NAME=NAMESPACE/NAME"));
    }
    provider_source(text)
}

fn resource_type(text: &str) -> Result<String> {
    let name = text.trim().to_lowercase();
    if is_identifier(&name) {
        Ok(name)
    } else {
        Err(Error::usage("a resource type is like aws_instance, with no name or module"))
    }
}
