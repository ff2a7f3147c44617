//! Each module is read and analysed once for all the roots that judge its providers alike.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::rc::Rc;

use crate::check::{Analysis, Call, Finding, FindingKind, analyse, calls_in};
use crate::config::terraform::Module;
use crate::error::{Error, Result};
use crate::fleet::backup::digest;
use crate::plan::{Context, Reference, reference_for};
use crate::state::terraform::address::Source;
use crate::workdir::{ModuleFolder, is_local_source};

const MAX_NESTING: usize = 64;

/// A module and the local ones that it calls.
#[derive(Default)]
pub(super) struct Analysed {
    pub(super) analysis: Analysis,
    /// By the names of the calls.
    pub(super) local: Vec<(String, Rc<Self>)>,
    /// Where these are depends on the root.
    pub(super) remote: Vec<Call>,
    /// All that it and the local ones were judged by.
    references: BTreeMap<Source, Reference>,
}

/// What one root judges each provider by.
pub(super) struct References<'c> {
    context: Context<'c>,
    pub(super) known: BTreeMap<Source, Reference>,
}

impl<'c> References<'c> {
    pub(super) fn new(context: Context<'c>) -> Self {
        Self { context, known: BTreeMap::new() }
    }

    fn of(&mut self, source: &Source) -> &Reference {
        self.known.entry(source.clone()).or_insert_with(|| reference_for(source, self.context))
    }
}

#[derive(Default)]
pub(super) struct Analyses {
    done: HashMap<Key, Vec<Rc<Analysed>>>,
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    folder: PathBuf,
    is_downloaded: bool,
    /// A digest of its files, if they are not just those in the folder.
    files: Option<String>,
}

impl Analyses {
    /// `called_at` is set for a module that was downloaded: the user's own call that leads to it.
    pub(super) fn of(
        &mut self,
        folder: &ModuleFolder,
        called_at: Option<&str>,
        references: &mut References<'_>,
    ) -> Rc<Analysed> {
        Descent { analyses: self, called_at, references, callers: Vec::new() }.module(folder, None)
    }

    /// The same for a unit's module, which has the files of `folder` among others.
    pub(super) fn of_unit(
        &mut self,
        folder: &ModuleFolder,
        module: &Module,
        called_at: Option<&str>,
        references: &mut References<'_>,
    ) -> Rc<Analysed> {
        let mut descent = Descent { analyses: self, called_at, references, callers: Vec::new() };
        descent.module(folder, Some(module))
    }
}

/// The way down from one module through its local calls.
struct Descent<'d, 'c> {
    analyses: &'d mut Analyses,
    called_at: Option<&'d str>,
    references: &'d mut References<'c>,
    callers: Vec<PathBuf>,
}

impl Descent<'_, '_> {
    /// Unless the module is `assembled` already, it is the files in the folder.
    fn module(&mut self, folder: &ModuleFolder, assembled: Option<&Module>) -> Rc<Analysed> {
        let files = assembled.map(|module| {
            let parts: Vec<&str> = module.files().flat_map(|it| [&*it.name, &*it.text]).collect();
            digest(parts.join("\0").as_bytes())
        });
        let key =
            Key { folder: folder.resolved.clone(), is_downloaded: self.called_at.is_some(), files };
        let still_holds = |earlier: &&Rc<Analysed>| {
            earlier.references.iter().all(|(source, its)| self.references.of(source).is_same(its))
        };
        if let Some(earlier) = self.analyses.done.get(&key).into_iter().flatten().find(still_holds)
        {
            return Rc::clone(earlier);
        }
        let mut analysed = Analysed::default();
        self.callers.push(folder.resolved.clone());
        let read = match assembled {
            Some(module) => self.read(folder, module, &mut analysed),
            None => Module::read(&folder.path).and_then(|it| self.read(folder, &it, &mut analysed)),
        };
        if let Err(error) = read {
            analysed.analysis.findings.push(Finding::unchecked(error));
        }
        self.callers.pop();
        Rc::clone(self.analyses.done.entry(key).or_default().push_mut(Rc::new(analysed)))
    }

    fn read(
        &mut self,
        folder: &ModuleFolder,
        module: &Module,
        analysed: &mut Analysed,
    ) -> Result<()> {
        let Analysed { analysis, local, remote, references } = analysed;
        for call in calls_in(module)? {
            let source = call.source.as_ref().map(|it| it.address.as_str());
            let Some(source) = source.filter(|it| is_local_source(it)) else {
                remote.push(call);
                continue;
            };
            match self.callee(folder, source) {
                Ok(callee) => {
                    references.extend(callee.references.clone());
                    local.push((call.name, callee));
                }
                Err(error) => analysis.findings.push(call.unchecked(error)),
            }
        }
        let outputs = local.iter().map(|(name, it)| (name.as_str(), it.analysis.outputs.clone()));
        let mut look_up = |source: &Source| {
            let reference = self.references.of(source);
            references.insert(source.clone(), reference.clone());
            reference.clone()
        };
        let own = analyse(module, &outputs.collect(), &mut look_up)?;
        analysis.outputs = own.outputs;
        analysis.findings.extend(own.findings.into_iter().map(|it| self.for_its_owner(it)));
        Ok(())
    }

    fn callee(&mut self, caller: &ModuleFolder, source: &str) -> Result<Rc<Analysed>> {
        let folder = caller.beside(source)?;
        if self.callers.contains(&folder.resolved) {
            return Err(Error::config("this call leads back to its own module").hint("remove it"));
        }
        if self.callers.len() == MAX_NESTING {
            let error = Error::config(format!("modules nest more than {MAX_NESTING} deep here"));
            return Err(error.hint("flatten them"));
        }
        Ok(self.module(&folder, None))
    }

    /// Editing a module that was downloaded is no remedy.
    fn for_its_owner(&self, finding: Finding) -> Finding {
        match self.called_at {
            Some(place) if finding.kind != FindingKind::Unchecked => finding.with_remedy(format!(
                "it is in a remote module, so move calls such as {place} to a version that fits"
            )),
            _ => finding,
        }
    }
}
