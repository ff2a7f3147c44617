//! From a root module to all the modules that it calls, wherever they are.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

use super::analyses::{Analysed, Analyses, References};
use crate::check::{Call, Finding};
use crate::config::terraform::ModuleSource;
use crate::error::{Error, ErrorKind, Result};
use crate::plugin::Fetcher;
use crate::workdir::{Inputs, InstalledModule, InstalledModules, ModuleFolder, RootModule};

pub(super) struct Configurations<'f> {
    analyses: Analyses,
    fetcher: Option<&'f Fetcher>,
    /// By source and version.
    fetched: HashMap<(String, Option<String>), Result<Rc<InstalledModules>>>,
    /// The first copy that was found of each, since every root has its own.
    editions: HashMap<String, ModuleFolder>,
}

/// All the modules of one root, each once.
#[derive(Default)]
pub(super) struct Configuration {
    modules: Vec<Rc<Analysed>>,
    /// What kept others from being among them.
    pub(super) gaps: Vec<Finding>,
}

/// A module, and where to look for the remote ones that it calls.
struct Reached {
    module: Rc<Analysed>,
    installed: Rc<InstalledModules>,
    /// How their keys start there.
    prefix: String,
    /// The user's own call that leads to it, if it was downloaded.
    called_at: Option<String>,
}

impl Configuration {
    pub(super) fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.modules.iter().flat_map(|module| &module.analysis.findings).chain(&self.gaps)
    }
}

impl<'f> Configurations<'f> {
    pub(super) fn new(fetcher: Option<&'f Fetcher>) -> Self {
        let (analyses, fetched, editions) = Default::default();
        Self { analyses, fetcher, fetched, editions }
    }

    pub(super) fn of(
        &mut self,
        root: &Path,
        inputs: &Inputs,
        references: &mut References<'_>,
    ) -> Result<Configuration> {
        let (mut configuration, mut seen) = (Configuration::default(), HashSet::new());
        let first = match RootModule::of_unit(root, inputs, None)? {
            Some(unit) => self.of_unit(root, unit, inputs, references, &mut configuration.gaps)?,
            None => Reached {
                module: self.analyses.of(&ModuleFolder::at(root)?, None, references),
                installed: Rc::new(InstalledModules::of(root)),
                prefix: String::new(),
                called_at: None,
            },
        };
        let mut waiting = vec![first];
        while let Some(caller) = waiting.pop() {
            if !seen.insert(Rc::as_ptr(&caller.module)) {
                continue;
            }
            for call in &caller.module.remote {
                match self.remote(call, &caller, references) {
                    Ok(callee) => waiting.push(callee),
                    Err(finding) => configuration.gaps.push(*finding),
                }
            }
            waiting.extend(caller.module.local.iter().rev().map(|(name, module)| Reached {
                module: Rc::clone(module),
                installed: Rc::clone(&caller.installed),
                prefix: format!("{}{name}.", caller.prefix),
                called_at: caller.called_at.clone(),
            }));
            configuration.modules.push(caller.module);
        }
        Ok(configuration)
    }

    fn of_unit(
        &mut self,
        folder: &Path,
        mut unit: RootModule,
        inputs: &Inputs,
        references: &mut References<'_>,
        gaps: &mut Vec<Finding>,
    ) -> Result<Reached> {
        let (mut installed, mut prefix) =
            (Rc::new(InstalledModules::of(&unit.working_folder)), String::new());
        if let Some(source) = unit.remote.as_ref().filter(|_| unit.lacks_its_source) {
            match self.fetcher {
                Some(fetcher) => {
                    installed = self.fetch(fetcher, &source.address, source.version.as_deref())?;
                    let copy = installed.at(Fetcher::MODULE_KEY).ok_or_else(none_installed)?.folder;
                    unit = RootModule::of_unit(folder, inputs, Some(&copy.path))?.unwrap_or(unit);
                    prefix = format!("{}.", Fetcher::MODULE_KEY);
                }
                None => unit.gaps[0] = unit.gaps[0].clone().hint("or pass --fetch"),
            }
        }
        gaps.extend(unit.gaps.iter().cloned().map(Finding::unchecked));
        let is_downloaded = unit.remote.is_some() && !unit.lacks_its_source;
        let called_at = is_downloaded.then(|| format!("the source of {}", folder.display()));
        let source = ModuleFolder::at(&unit.module.folder)?;
        let module = self.analyses.of_unit(&source, &unit.module, called_at.as_deref(), references);
        Ok(Reached { module, installed, prefix, called_at })
    }

    fn remote(
        &mut self,
        call: &Call,
        caller: &Reached,
        references: &mut References<'_>,
    ) -> Result<Reached, Box<Finding>> {
        let unchecked = |cause, remedy| Box::new(call.unchecked(cause).with_remedy(remedy));
        let Some(ModuleSource { address: source, version }) = &call.source else {
            return Err(unchecked(
                "this module's source or version is not a plain string",
                "write it out",
            ));
        };
        let (mut installed, version) = (Rc::clone(&caller.installed), version.as_deref());
        let mut key = format!("{}{}", caller.prefix, call.name);
        let found = match (installed.find(&key, source, version), self.fetcher) {
            (Some(found), _) => found,
            (None, None) => {
                return Err(unchecked(
                    "this module is neither local nor installed",
                    "pass --fetch, or run `init`",
                ));
            }
            (None, Some(fetcher)) => {
                key = Fetcher::MODULE_KEY.to_owned();
                installed =
                    self.fetch(fetcher, source, version).map_err(|it| call.unchecked(it))?;
                installed.at(&key).ok_or_else(|| call.unchecked(none_installed()))?
            }
        };
        let InstalledModule { folder, edition } = found;
        let folder = match edition {
            Some(edition) => self.editions.entry(edition).or_insert(folder).clone(),
            None => folder,
        };
        let called_at = caller.called_at.clone().or_else(|| Some(call.place.clone()));
        let module = self.analyses.of(&folder, called_at.as_deref(), references);
        Ok(Reached { module, installed, prefix: key + ".", called_at })
    }

    fn fetch(
        &mut self,
        fetcher: &Fetcher,
        source: &str,
        version: Option<&str>,
    ) -> Result<Rc<InstalledModules>> {
        let fetch = || Ok(Rc::new(InstalledModules::of_fetch(&fetcher.module(source, version)?)));
        self.fetched
            .entry((source.to_owned(), version.map(str::to_owned)))
            .or_insert_with(fetch)
            .clone()
    }
}

fn none_installed() -> Error {
    Error::new(ErrorKind::Fetch, "fetching it installed no module").hint("run `init`")
}
