//! The units and stacks that a stack's file has Terragrunt generate.

use std::path::PathBuf;

use super::files::{STACK_FILE, unit_file};
use super::unit::Unit;
use crate::config::eval::Value;
use crate::error::Result;

const GENERATED_FOLDER: &str = ".terragrunt-stack";

/// A `unit` or a `stack` block.
pub(crate) struct StackPart {
    /// Such as `unit "web"`.
    pub(crate) heading: String,
    /// What it is copied from, if that is a folder here.
    pub(crate) template: Option<PathBuf>,
    /// Whether its files are where they are generated, or why that is not known.
    pub(crate) is_generated: Result<bool>,
}

impl Unit {
    /// For one that was read from a stack's file.
    pub(crate) fn stack_parts(&self) -> Result<Vec<StackPart>> {
        let (scope, mut parts) = (self.scope(), Vec::new());
        for kind in ["unit", "stack"] {
            for block in self.main.own.tree.blocks(kind, 1)? {
                let source = scope.required_text(block.body, "source").ok();
                let is_generated = || {
                    let is_beside =
                        scope.typed_field(block.body, "no_dot_terragrunt_stack", Value::bool)?;
                    let parent = if is_beside == Some(true) { "" } else { GENERATED_FOLDER };
                    let path = scope.required_text(block.body, "path")?;
                    let folder = self.folder().join(parent).join(path);
                    Ok(unit_file(&folder).is_some() || folder.join(STACK_FILE).is_file())
                };
                parts.push(StackPart {
                    heading: format!("{kind} {:?}", block.labels[0]),
                    template: source.and_then(|it| self.folder().join(it).canonicalize().ok()),
                    is_generated: is_generated(),
                });
            }
        }
        Ok(parts)
    }
}
