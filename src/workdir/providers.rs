//! What a working directory says of providers: the lock file, and `required_providers`.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use hcl_edit::expr::Expression;
use semver::Version;

use super::root_module::RootModule;
use crate::config::terraform::{Module, exact_version};
use crate::config::terragrunt::unit_file;
use crate::config::{ConfigFile, NodeKind, SyntaxNode};
use crate::error::{Error, Result};
use crate::state::terraform::address::Source;

pub(super) const LOCK_FILE: &str = ".terraform.lock.hcl";

/// The sources that each local name is given.
pub(super) type Declared = BTreeMap<String, Vec<Source>>;

#[derive(Default)]
pub(super) struct LockFile {
    pub(super) pins: Vec<(Source, Version)>,
    /// The hashes of each pin, in the same order.
    pub(super) hashes: Vec<Vec<String>>,
}

/// How many lock files' texts a thread remembers.
const REMEMBERED: usize = 64;

thread_local! {
    /// Most modules of a fleet share a few lock files, and parsing one costs more than a small state.
    static PARSED: RefCell<HashMap<String, Rc<LockFile>>> = RefCell::default();
    /// One folder may hold thousands of states, which are planned one after the other.
    static LAST_READ: RefCell<Option<(PathBuf, Result<Rc<RootModule>>)>> = RefCell::default();
}

/// The folder of the lock file that applies to a directory. A unit's own hides its source's.
pub(super) fn folder_of_lock_file(folder: &Path) -> Option<PathBuf> {
    let has_one = |folder: &Path| folder.join(LOCK_FILE).symlink_metadata().is_ok();
    if has_one(folder) {
        return Some(folder.to_owned());
    }
    unit_file(folder)?;
    Some(read_module(folder).ok()?.module.folder.clone()).filter(|source| has_one(source))
}

/// The release that the root module's `required_providers` allows alone, if that can be read.
pub(super) fn read_exact_requirement(folder: &Path, source: &Source) -> Option<Version> {
    let root = read_module(folder).ok().filter(|root| !root.lacks_an_override)?;
    let requirements = root.module.requirements().ok()?.into_iter().filter(|requirement| {
        let implied = || Source::new("hashicorp", requirement.name);
        requirement.source.as_ref().map_or_else(implied, Source::identity) == *source
    });
    let constraints: Vec<&str> = requirements.filter_map(|it| Some(it.constraint?.0)).collect();
    exact_version(&constraints.join(","))
}

/// A folder with no lock file pins nothing.
pub(super) fn read_lock_file(folder: &Path) -> Result<Rc<LockFile>> {
    read_or_recall(&folder.join(LOCK_FILE)).map_err(|error| {
        // This continues the sentence of the error's own hint, and so is not a hint beside it.
        Error::new(error.kind(), format!("{error}, or run `init` to write it again"))
    })
}

fn read_or_recall(path: &Path) -> Result<Rc<LockFile>> {
    // Opening a pipe would hang.
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return Err(Error::config("it is not a regular file").at(path.display()).hint("remove it"));
    }
    let Some(file) = ConfigFile::read(path)? else { return Ok(Rc::default()) };
    if let Some(known) = PARSED.with_borrow(|parsed| parsed.get(&file.text).cloned()) {
        return Ok(known);
    }
    let lock_file = Rc::new(pins_in(&file.parse()?)?);
    PARSED.with_borrow_mut(|parsed| {
        if parsed.len() == REMEMBERED {
            parsed.clear();
        }
        parsed.insert(file.text.clone(), Rc::clone(&lock_file));
    });
    Ok(lock_file)
}

fn pins_in(root: &SyntaxNode) -> Result<LockFile> {
    let mut lock_file = LockFile::default();
    for block in root.blocks("provider", 1)? {
        let version = block.body.member("version").and_then(|it| it.literal()?.parse().ok());
        let (Ok(source), Some(version)) = (block.labels[0].parse(), version) else {
            let error = Error::config("a provider needs a source and an exact version");
            return Err(error.at(&block.body.place).hint("correct it"));
        };
        lock_file.pins.push((source, version));
        let hashes = match block.body.member("hashes").map(|it| &it.kind) {
            Some(NodeKind::Expression(list)) => list.as_array(),
            _ => None,
        };
        let hashes = hashes.into_iter().flatten().filter_map(Expression::as_str);
        lock_file.hashes.push(hashes.map(From::from).collect());
    }
    Ok(lock_file)
}

pub(super) fn read_declared(folder: &Path) -> Result<Declared> {
    declared_in(&read_module(folder)?.module)
}

/// Another provider of the same name in the module's `required_providers`, if that can be read.
pub(super) fn read_namesake(folder: &Path, stored: &Source) -> Option<Source> {
    let module = &read_module(folder).ok()?.module;
    let is_namesake = |it: &Source| it.name == stored.name && it.identity() != *stored;
    // Parsing takes several times as long as auditing a state, and as a rule no string is one.
    let strings = module.files().flat_map(|file| file.text.split('"'));
    let has_name = |it: &&str| {
        it.rsplit_once('/').is_some_and(|(_, name)| name.eq_ignore_ascii_case(&stored.name))
    };
    strings.filter(has_name).flat_map(str::parse).find(is_namesake)?;
    declared_in(module).ok()?.into_values().flatten().find(is_namesake)
}

pub(super) fn read_module(folder: &Path) -> Result<Rc<RootModule>> {
    LAST_READ.with_borrow_mut(|last| {
        last.take_if(|(its_folder, _)| its_folder != folder);
        let read = || (folder.to_owned(), RootModule::read(folder).map(Rc::new));
        last.get_or_insert_with(read).1.clone()
    })
}

pub(super) fn declared_in(module: &Module) -> Result<Declared> {
    let mut declared = Declared::new();
    for requirement in module.requirements()? {
        declared.entry(requirement.name.to_owned()).or_default().extend(requirement.source);
    }
    Ok(declared)
}
