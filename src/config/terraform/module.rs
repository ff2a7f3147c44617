//! The configuration files of one folder, chosen and ordered as OpenTofu does.
//!
//! A file is parsed only if it may hold a block that is asked for. So a fault elsewhere, or the
//! syntax of Terraform 0.11, does not keep a folder's backend from being read.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::config::eval::{Evaluated, Value};
use crate::config::files::file_names;
use crate::config::syntax::{ConfigFile, HclBlock, SyntaxNode};
use crate::error::{Error, Result};

pub(crate) struct Module {
    pub(crate) folder: PathBuf,
    /// The ordinary files by name, then the override files.
    files: Vec<ModuleFile>,
    pub(super) wrapper: Option<Wrapper>,
}

/// A tool that lays its own files over a module, and gives values to its variables.
pub(crate) struct Wrapper {
    pub(crate) folder: PathBuf,
    /// The value for a variable that nothing else sets.
    pub(crate) input: Box<InputLookup>,
}

type InputLookup = dyn Fn(&str) -> Evaluated<Option<Value>>;

/// What a module is made of, by the files' names.
#[derive(Default)]
pub(crate) struct ModuleFiles(BTreeMap<String, Origin>);

enum Origin {
    OnDisk(PathBuf),
    Generated(Rc<ConfigFile>),
}

impl ModuleFiles {
    /// Each takes the place of an earlier file of its name.
    pub(crate) fn add_folder(&mut self, folder: &Path) -> Result<()> {
        self.add_files(folder, file_names(folder)?);
        Ok(())
    }

    fn add_files(&mut self, folder: &Path, names: BTreeSet<String>) {
        for name in names.into_iter().filter(|name| is_module_file(name)) {
            let path = folder.join(&name);
            self.0.insert(name, Origin::OnDisk(path));
        }
    }

    pub(crate) fn add_generated(&mut self, name: &str, file: Rc<ConfigFile>) {
        self.0.insert(name.to_owned(), Origin::Generated(file));
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub(crate) fn remove(&mut self, name: &str) {
        self.0.remove(name);
    }

    pub(crate) fn into_module(self, folder: &Path, wrapper: Option<Wrapper>) -> Result<Module> {
        let mut files = Vec::new();
        for (name, origin) in &self.0 {
            let Some((stem, ending)) = stem_and_ending(name) else { continue };
            let hiding = format!("{stem}{}", ending.replace(".tf", ".tofu"));
            if hiding != *name && self.has(&hiding) {
                continue;
            }
            let file = match origin {
                Origin::OnDisk(path) => ConfigFile::read(path)?,
                Origin::Generated(file) => Some(Rc::clone(file)),
            };
            let (is_override, parsed) = (is_override_file(name), OnceCell::new());
            files.extend(file.map(|file| ModuleFile { file, is_override, parsed }));
        }
        files.sort_by_key(|file| file.is_override);
        Ok(Module { folder: folder.to_owned(), files, wrapper })
    }
}

struct ModuleFile {
    file: Rc<ConfigFile>,
    is_override: bool,
    parsed: OnceCell<Result<SyntaxNode>>,
}

/// A block, and what its file means for it.
pub(crate) struct ModuleBlock<'a> {
    pub(crate) block: HclBlock<'a>,
    /// Its file's place in the order of loading.
    pub(crate) file_index: usize,
    pub(crate) is_override: bool,
}

impl Module {
    pub(crate) fn read(folder: &Path) -> Result<Self> {
        Self::of_files(folder, file_names(folder)?)
    }

    /// For a folder whose files have been listed.
    pub(crate) fn of_files(folder: &Path, names: BTreeSet<String>) -> Result<Self> {
        let mut files = ModuleFiles::default();
        files.add_files(folder, names);
        files.into_module(folder, None)
    }

    /// Where a file is that the tool would look for in the module's folder.
    pub(crate) fn locate(&self, name: impl AsRef<Path>) -> PathBuf {
        let laid_over = self.wrapper.as_ref().map(|wrapper| wrapper.folder.join(&name));
        laid_over.filter(|path| path.exists()).unwrap_or_else(|| self.folder.join(name))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &ConfigFile> {
        self.files.iter().map(|it| &*it.file)
    }

    /// Fails on the first file that is not valid, whatever blocks it holds.
    pub(crate) fn parse_all(&self) -> Result<()> {
        self.search(|_| true, |_| Ok(Vec::new())).map(drop)
    }

    /// The top-level blocks of one kind, those of override files last.
    pub(crate) fn blocks(&self, kind: &str, labels: usize) -> Result<Vec<ModuleBlock<'_>>> {
        self.search(|file| may_hold(file, kind), |root| root.blocks(kind, labels))
    }

    /// The same for the blocks inside `terraform` blocks.
    pub(crate) fn settings(&self, kind: &str, labels: usize) -> Result<Vec<ModuleBlock<'_>>> {
        self.search(
            |file| may_hold(file, "terraform") && file.text.contains(kind),
            |root| {
                let mut blocks = Vec::new();
                for terraform in root.blocks("terraform", 0)? {
                    blocks.extend(terraform.body.blocks(kind, labels)?);
                }
                Ok(blocks)
            },
        )
    }

    fn search<'a>(
        &'a self,
        is_worth_parsing: impl Fn(&ConfigFile) -> bool,
        blocks_in: impl Fn(&'a SyntaxNode) -> Result<Vec<HclBlock<'a>>>,
    ) -> Result<Vec<ModuleBlock<'a>>> {
        let mut found = Vec::new();
        for (index, ModuleFile { file, is_override, parsed }) in self.files.iter().enumerate() {
            if is_worth_parsing(file) {
                let root = parsed.get_or_init(|| file.parse()).as_ref().map_err(Error::clone)?;
                let blocks = blocks_in(root)?;
                let is_override = *is_override;
                found.extend(blocks.into_iter().map(|block| ModuleBlock {
                    block,
                    file_index: index,
                    is_override,
                }));
            }
        }
        Ok(found)
    }
}

/// Refuses a second block where the ordinary files may hold only one.
pub(crate) fn at_most_one<'a>(
    what: &str,
    found: impl IntoIterator<Item = &'a ModuleBlock<'a>>,
) -> Result<()> {
    let mut places = found.into_iter().filter(|it| !it.is_override).map(|it| &it.block.body.place);
    if let (Some(first), Some(second)) = (places.next(), places.next()) {
        let error = Error::config(format!("a second {what}, after {first}"));
        return Err(error.at(second).hint("remove one of them"));
    }
    Ok(())
}

pub(crate) fn is_module_file(name: &str) -> bool {
    stem_and_ending(name).is_some()
}

pub(crate) fn is_override_file(name: &str) -> bool {
    stem_and_ending(name).is_some_and(|(stem, _)| stem == "override" || stem.ends_with("_override"))
}

/// `None` for a file that is no part of a module.
fn stem_and_ending(name: &str) -> Option<(&str, &'static str)> {
    if name.starts_with('.') {
        return None;
    }
    let endings = [".tf", ".tf.json", ".tofu", ".tofu.json"];
    endings.into_iter().find_map(|ending| Some((name.strip_suffix(ending)?, ending)))
}

/// A native block begins its line, or follows a comment there.
fn may_hold(file: &ConfigFile, kind: &str) -> bool {
    if file.is_json {
        return file.text.contains(kind);
    }
    let mut starts = file.text.split(['\n', '\r']).flat_map(|line| line.split("*/"));
    starts.any(|start| {
        let after = start.trim_start().strip_prefix(kind);
        after.is_some_and(|after| !after.starts_with(|c: char| c.is_alphanumeric() || c == '_'))
    })
}
