//! The module that the tool runs for a unit: its source, then the unit's own files, then those
//! that are generated.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::Value;

use crate::config::ConfigFile;
use crate::config::terraform::{Module, ModuleFiles, Wrapper, is_module_file, is_override_file};
use crate::config::terragrunt::{Destination, GeneratedFile, RemoteState, Unit};
use crate::error::{Error, Result};
use crate::system::from_here;

/// A unit's module as it is being put together.
pub(in crate::workdir) struct UnitModule {
    unit: Rc<Unit>,
    /// The source's folder, if its files are at hand.
    source: Result<PathBuf>,
    files: ModuleFiles,
    /// Why a generated file that was wanted is missing.
    pub(in crate::workdir) gaps: Vec<Error>,
    /// Whether such a file is one that overrides others.
    pub(in crate::workdir) lacks_an_override: bool,
}

impl UnitModule {
    /// Of the `generate` blocks, only those that are wanted are evaluated.
    pub(in crate::workdir) fn assemble(
        unit: &Rc<Unit>,
        source: Result<PathBuf>,
        is_wanted: impl Fn(&GeneratedFile<'_>) -> bool,
    ) -> Result<Self> {
        let mut files = ModuleFiles::default();
        for folder in source.as_deref().into_iter().chain([from_here(unit.folder())]) {
            files.add_folder(folder)?;
        }
        let mut module = Self {
            unit: Rc::clone(unit),
            source,
            files,
            gaps: Vec::new(),
            lacks_an_override: false,
        };
        for (name, file) in unit.generated_files()? {
            let contents = || is_wanted(&file).then(|| file.contents(&name));
            module.generate(&file.destination, contents);
        }
        Ok(module)
    }

    /// `contents` gives `None` for a file that is not wanted. That still displaces its namesake.
    pub(in crate::workdir) fn generate(
        &mut self,
        destination: &Destination,
        contents: impl FnOnce() -> Option<Result<Rc<ConfigFile>>>,
    ) {
        let path = Path::new(&destination.path);
        let name = &*path.strip_prefix(self.unit.folder()).unwrap_or(path).to_string_lossy();
        if name.contains('/') || !is_module_file(name) || destination.yields && self.files.has(name)
        {
            return;
        }
        self.files.remove(name);
        let Some(contents) = contents() else { return };
        let contents = match &self.source {
            // The module that is not at hand may have a file of that name.
            Err(unseen) if destination.yields => Err(unseen.clone()),
            _ => contents,
        };
        match contents {
            Ok(file) => self.files.add_generated(name, file),
            Err(error) => {
                self.lacks_an_override |= is_override_file(name);
                self.gaps.push(error);
            }
        }
    }

    /// Adds a file that Terragrunt does not write, under a name that no other has.
    pub(in crate::workdir) fn add(&mut self, file: Rc<ConfigFile>) {
        self.files.add_generated("/remote_state.tf.json", file);
    }

    pub(in crate::workdir) fn into_module(self) -> Result<Module> {
        let (unit, own) = (Rc::clone(&self.unit), from_here(self.unit.folder()));
        let wrapper = Wrapper { folder: own.into(), input: Box::new(move |name| unit.input(name)) };
        self.files.into_module(self.source.as_deref().unwrap_or(own), Some(wrapper))
    }
}

/// A file with these `terraform` settings. Its errors point to the `remote_state` block.
pub(in crate::workdir) fn generated_json(
    from: &RemoteState<'_>,
    settings: Value,
) -> Rc<ConfigFile> {
    let json = serde_json::json!({"terraform": settings}).to_string();
    // A string of a configuration in JSON is a template.
    let literal = json.replace("${", "$${").replace("%{", "%%{");
    let above = "\n".repeat(from.place().line() - 1);
    ConfigFile::new(from.place().file().name.clone(), above + &literal, true)
}
