//! A unit, the files that are evaluated for it, and how they outrank each other.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::config::environment::Environment;
use crate::config::eval::Memory;
use crate::config::syntax::SyntaxNode;
use crate::error::Result;

/// Asks AWS which account the user's credentials belong to.
pub(crate) type AccountLookup = fn() -> Result<String>;

/// A unit's file or a stack's, with all that has been evaluated for it.
pub(crate) struct Unit {
    pub(super) main: Config,
    pub(super) environment: Environment,
    /// Without it, `get_aws_account_id` has no value.
    pub(super) account: Option<AccountLookup>,
    /// What `read_terragrunt_config` has read, by path.
    pub(super) read: RefCell<HashMap<PathBuf, Rc<Config>>>,
    /// The environment variables that were looked at, and whether each was set.
    pub(super) variables: RefCell<BTreeMap<String, bool>>,
}

/// A file, and those that it includes.
pub(super) struct Config {
    pub(super) own: File,
    pub(super) includes: Vec<Include>,
}

pub(super) struct File {
    /// An absolute path.
    pub(super) path: PathBuf,
    pub(super) tree: Rc<SyntaxNode>,
    pub(super) memory: Rc<Memory>,
}

pub(super) struct Include {
    /// Empty for a bare `include`.
    pub(super) name: String,
    pub(super) file: File,
    pub(super) is_exposed: bool,
    pub(super) merge: Merge,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Merge {
    None,
    Shallow,
    Deep,
}

/// One file of a configuration, as a place where names have a meaning.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub(super) unit: &'a Unit,
    pub(super) config: &'a Config,
    /// Set if the file is not the configuration's own.
    pub(super) include: Option<&'a Include>,
}

impl Unit {
    /// An absolute path.
    pub(crate) fn folder(&self) -> &Path {
        self.main.own.folder()
    }

    pub(crate) fn included_files(&self) -> impl Iterator<Item = &Path> {
        self.main.includes.iter().map(|include| include.file.path.as_path())
    }

    /// The environment variables that what was evaluated so far depends on, and whether each is set.
    pub(crate) fn variables_read(&self) -> BTreeMap<String, bool> {
        self.variables.borrow().clone()
    }

    /// An empty variable counts as set.
    pub(super) fn variable(&self, name: &str) -> Option<&str> {
        let value = self.environment.get(name);
        self.variables.borrow_mut().insert(name.to_owned(), value.is_some());
        value
    }

    /// One of Terragrunt's own options, under the first of its variables that is set.
    pub(crate) fn option(&self, variables: &[&str]) -> Option<&str> {
        let name = variables.iter().find(|name| self.environment.non_empty(name).is_some())?;
        self.variable(name)
    }

    pub(super) fn scope(&self) -> Scope<'_> {
        Scope { unit: self, config: &self.main, include: None }
    }
}

impl File {
    pub(super) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}

impl<'a> Scope<'a> {
    pub(super) fn file(self) -> &'a File {
        self.include.map_or(&self.config.own, |include| &include.file)
    }

    /// That of the configuration's own file, even within one that it includes.
    pub(super) fn folder(self) -> &'a Path {
        self.config.own.folder()
    }

    pub(super) fn within(self, include: &'a Include) -> Self {
        Self { include: Some(include), ..self }
    }

    /// A file that is included has none of its own.
    pub(super) fn includes(self) -> &'a [Include] {
        if self.include.is_none() { &self.config.includes } else { &[] }
    }

    /// The files that are merged into this one's settings. Each outranks those after it.
    pub(super) fn layers(self) -> impl DoubleEndedIterator<Item = Self> {
        let merged = self.includes().iter().rev().filter(|include| include.merge != Merge::None);
        std::iter::once(self).chain(merged.map(move |include| self.within(include)))
    }

    /// The attribute or block of this name that outranks the others, and where it is.
    pub(super) fn setting(self, name: &str) -> Option<(Self, &'a SyntaxNode)> {
        self.layers().find_map(|layer| Some((layer, layer.file().tree.member(name)?)))
    }
}
