//! The resources and providers that a root module has, in itself and in the modules that it calls.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

use super::modules::{InstalledModules, ModuleFolder, is_local_source};
use super::providers::{declared_in, read_module};
use crate::config::terraform::{Module, ModuleSource};
use crate::error::{Error, Result};
use crate::state::terraform::address::Source;
use crate::state::terraform::resource_address::ResourceAddress;

/// Each module is read when a question first leads to it.
pub(super) struct Outline {
    root: Rc<ModuleOutline>,
    /// Why the root module may have more than is known of it.
    gap: Option<Error>,
    installed: InstalledModules,
    /// By key: the names of the calls that lead to each, joined by dots.
    called: HashMap<String, Result<Rc<ModuleOutline>>>,
}

struct ModuleOutline {
    folder: ModuleFolder,
    /// Empty for the root module.
    key: String,
    /// As `TYPE.NAME`.
    resources: HashSet<String>,
    /// Their identities.
    providers: HashSet<Source>,
    /// By name. `None` where the source is not written out.
    calls: BTreeMap<String, Option<ModuleSource>>,
}

impl Outline {
    pub(super) fn of(directory: &Path) -> Result<Self> {
        let read = read_module(directory)?;
        let gap = read.gaps.first().cloned();
        let root =
            ModuleOutline::of(&read.module, ModuleFolder::at(&read.module.folder)?, String::new());
        let root = Rc::new(root.map_err(|error| gap.clone().unwrap_or(error))?);
        let installed = InstalledModules::of(&read.working_folder);
        Ok(Self { root, gap, installed, called: HashMap::new() })
    }

    /// The answer where the modules that were read do not have what is asked for.
    fn not_found(&self) -> Result<bool> {
        self.gap.clone().map_or(Ok(false), Err)
    }

    pub(super) fn declares(&mut self, at: &ResourceAddress<'_>, of_type: &str) -> Result<bool> {
        let mut module = Rc::clone(&self.root);
        for call in &at.calls {
            if !module.calls.contains_key(call.name) {
                return self.not_found();
            }
            module = self.callee(&module, call.name)?;
        }
        if module.resources.contains(&format!("{of_type}.{}", at.name)) {
            Ok(true)
        } else {
            self.not_found()
        }
    }

    /// An error if no module that can be read requires it, and some module cannot be read.
    pub(super) fn requires(&mut self, source: &Source) -> Result<bool> {
        let (mut waiting, mut seen) = (vec![Rc::clone(&self.root)], HashSet::new());
        let mut answer = self.not_found();
        while let Some(module) = waiting.pop() {
            if module.providers.contains(source) {
                return Ok(true);
            }
            if !seen.insert(module.folder.resolved.clone()) {
                continue;
            }
            for name in module.calls.keys() {
                match self.callee(&module, name) {
                    Ok(callee) => waiting.push(callee),
                    Err(error) => answer = Err(error),
                }
            }
        }
        answer
    }

    /// `caller` must have a call of that name.
    fn callee(&mut self, caller: &ModuleOutline, name: &str) -> Result<Rc<ModuleOutline>> {
        let dot = if caller.key.is_empty() { "" } else { "." };
        let read = |key: &String| {
            let folder = caller.locate(caller.calls[name].as_ref(), key, &self.installed)?;
            ModuleOutline::of(&Module::read(&folder.path)?, folder, key.clone()).map(Rc::new)
        };
        self.called.entry([&caller.key, dot, name].concat()).or_insert_with_key(read).clone()
    }
}

impl ModuleOutline {
    fn of(module: &Module, folder: ModuleFolder, key: String) -> Result<Self> {
        if module.is_empty() {
            return Err(Error::config(format!("{} has no .tf file", folder.path.display()))
                .hint("name the root module with --workdirs, or as `workdir` in a fleet file"));
        }
        let (resources, calls) = (module.blocks("resource", 2)?, module.merged("module", 1)?);
        Ok(Self {
            folder,
            key,
            resources: resources.iter().map(|it| it.block.labels.join(".")).collect(),
            providers: providers_of(module)?,
            calls: calls.iter().map(|it| (it.labels[0].into(), ModuleSource::of(it))).collect(),
        })
    }

    fn locate(
        &self,
        source: Option<&ModuleSource>,
        key: &str,
        installed: &InstalledModules,
    ) -> Result<ModuleFolder> {
        let Some(ModuleSource { address, version }) = source else {
            let message = format!("the source or version of the module {key} is no plain string");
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

/// A type starts with its provider's local name, which is HashiCorp's unless it is given a source.
fn providers_of(module: &Module) -> Result<HashSet<Source>> {
    let mut declared = declared_in(module)?;
    for (kind, labels) in [("resource", 2), ("data", 2), ("provider", 1)] {
        for found in module.blocks(kind, labels)? {
            let name = found.block.labels[0].split('_').next().unwrap_or_default();
            declared.entry(name.to_owned()).or_default();
        }
    }
    let sources = declared.iter().map(|(name, sources)| {
        sources.first().map_or_else(|| Source::new("hashicorp", name), Source::identity)
    });
    Ok(sources.collect())
}
