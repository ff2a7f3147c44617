//! Which resources a root module declares, in itself and in the modules that it calls.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

use super::modules::{InstalledModules, ModuleFolder, is_local_source};
use crate::config::terraform::{Module, ModuleSource};
use crate::error::{Error, Result};
use crate::state::terraform::resource_address::ResourceAddress;

/// Each module is read when an address first leads to it.
pub(super) struct Resources {
    root: Rc<Outline>,
    installed: InstalledModules,
    /// By the names of the calls that lead to each, joined by dots.
    called: HashMap<String, Result<Rc<Outline>>>,
}

struct Outline {
    folder: ModuleFolder,
    /// As `TYPE.NAME`.
    resources: HashSet<String>,
    /// By name. `None` where the source is not written out.
    calls: HashMap<String, Option<ModuleSource>>,
}

impl Resources {
    pub(super) fn of(directory: &Path) -> Result<Self> {
        let root = Rc::new(Outline::read(ModuleFolder::at(directory)?)?);
        Ok(Self { root, installed: InstalledModules::of(directory), called: HashMap::new() })
    }

    pub(super) fn has(&mut self, at: &ResourceAddress<'_>, resource_type: &str) -> Result<bool> {
        let (mut module, mut names) = (Rc::clone(&self.root), Vec::new());
        for call in &at.calls {
            let Some(source) = module.calls.get(call.name) else { return Ok(false) };
            names.push(call.name);
            let read = |key: &String| {
                let folder = module.callee(source.as_ref(), key, &self.installed)?;
                Outline::read(folder).map(Rc::new)
            };
            module = self.called.entry(names.join(".")).or_insert_with_key(read).clone()?;
        }
        Ok(module.resources.contains(&format!("{resource_type}.{}", at.name)))
    }
}

impl Outline {
    fn read(folder: ModuleFolder) -> Result<Self> {
        let module = Module::read(&folder.path)?;
        if module.is_empty() {
            return Err(Error::config(format!("{} has no .tf file", folder.path.display()))
                .hint("name the root module with --workdirs, or as `workdir` in a fleet file"));
        }
        let resources =
            module.merged("resource", 2)?.iter().map(|it| it.labels.join(".")).collect();
        let calls = module.merged("module", 1)?;
        let calls =
            calls.iter().map(|it| (it.labels[0].to_owned(), ModuleSource::of(it))).collect();
        Ok(Self { folder, resources, calls })
    }

    fn callee(
        &self,
        source: Option<&ModuleSource>,
        key: &str,
        installed: &InstalledModules,
    ) -> Result<ModuleFolder> {
        let Some(ModuleSource { address, version }) = source else {
            let message =
                format!("the source or version of the module {key} is not a plain string");
            return Err(Error::config(message).hint("write it out"));
        };
        if is_local_source(address) {
            return self.folder.beside(address);
        }
        match installed.find(key, address, version.as_deref()) {
            Some(module) => Ok(module.folder),
            None => Err(Error::config(format!("the module {key} is not installed"))
                .hint("run `terraform get` or `tofu get`")),
        }
    }
}
