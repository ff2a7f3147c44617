//! The modules that a module calls.

use super::finding::Finding;
use crate::config::terraform::{Module, ModuleSource};
use crate::error::Result;

pub(crate) struct Call {
    pub(crate) name: String,
    /// `None` if it is not written out.
    pub(crate) source: Option<ModuleSource>,
    /// `FILE:LINE`.
    pub(crate) place: String,
    /// Has the place, and lacks the words.
    unchecked: Finding,
}

pub(crate) fn calls_in(module: &Module) -> Result<Vec<Call>> {
    let mut calls = Vec::new();
    for block in module.merged("module", 1)? {
        let (name, source) = (block.labels[0].to_owned(), ModuleSource::of(&block));
        let address = Some(format!("module.{name}"));
        let unchecked = Finding { address, ..Finding::unchecked("").at(block.place) };
        let place = format!("{}:{}", block.place.file().name, block.place.line());
        calls.push(Call { name, source, place, unchecked });
    }
    Ok(calls)
}

impl Call {
    /// Says why the module was not checked.
    pub(crate) fn unchecked(&self, cause: impl ToString) -> Finding {
        Finding { message: cause.to_string(), ..self.unchecked.clone() }
    }
}
