//! The modules that a module calls.

use super::finding::Finding;
use crate::config::terraform::Module;
use crate::error::Result;

/// Its source may hold a password, so this is not `Debug`, and no finding quotes it.
pub(crate) struct Call {
    pub(crate) name: String,
    /// `None` if it is not a plain string, which OpenTofu allows.
    pub(crate) source: Option<String>,
    pub(crate) version: Option<String>,
    /// `FILE:LINE`.
    pub(crate) place: String,
    /// Has the place, and lacks the words.
    unchecked: Finding,
}

pub(crate) fn calls_in(module: &Module) -> Result<Vec<Call>> {
    let mut calls = Vec::new();
    for block in module.merged("module", 1)? {
        let text = |name| block.member(name).map(|it| it.literal().map(str::to_owned));
        let (name, version) = (block.labels[0].to_owned(), text("version"));
        let source = text("source").flatten().filter(|_| version != Some(None));
        let address = Some(format!("module.{name}"));
        let unchecked = Finding { address, ..Finding::unchecked("").at(block.place) };
        let place = format!("{}:{}", block.place.file().name, block.place.line());
        calls.push(Call { name, source, version: version.flatten(), place, unchecked });
    }
    Ok(calls)
}

impl Call {
    /// Says why the module was not checked.
    pub(crate) fn unchecked(&self, cause: impl ToString) -> Finding {
        Finding { message: cause.to_string(), ..self.unchecked.clone() }
    }
}
