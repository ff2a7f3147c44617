//! The module that the tool runs for a directory, whether that is a root module or a unit.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::{Map, json};

use super::inputs::Inputs;
use super::unit::{Source, UnitModule, generated_json};
use crate::config::file_names;
use crate::config::terraform::{Module, ModuleSource, is_override_file};
use crate::config::terragrunt::{UNIT_FILES, Unit, unit_file};
use crate::error::{Error, Result};

pub(crate) struct RootModule {
    pub(crate) module: Module,
    /// Where `init` keeps what it installs.
    pub(crate) working_folder: PathBuf,
    /// Why files of it are missing.
    pub(crate) gaps: Vec<Error>,
    /// Whether one of those could override what the others say.
    pub(super) lacks_an_override: bool,
    /// A unit's source, if that is not on this machine.
    pub(crate) remote: Option<ModuleSource>,
    /// Whether the source's own files are among those that are missing.
    pub(crate) lacks_its_source: bool,
}

impl RootModule {
    /// It asks no server for anything.
    pub(super) fn read(folder: &Path) -> Result<Self> {
        let names = file_names(folder)?;
        if UNIT_FILES.iter().any(|name| names.contains(*name))
            && let Some(module) = Self::of_unit(folder, &Inputs::of_environment(), None)?
        {
            return Ok(module);
        }
        Ok(Self {
            module: Module::of_files(folder, names)?,
            working_folder: folder.to_owned(),
            gaps: Vec::new(),
            lacks_an_override: false,
            remote: None,
            lacks_its_source: false,
        })
    }

    /// `None` if the folder is no unit. `fetched` is a copy of its remote source.
    pub(crate) fn of_unit(
        folder: &Path,
        inputs: &Inputs,
        fetched: Option<&Path>,
    ) -> Result<Option<Self>> {
        let Some(unit) = read_unit(folder, inputs)? else { return Ok(None) };
        let Source { files, working_folder, remote } = Source::of(&unit);
        let files = fetched.map_or(files, |copy| Ok(copy.to_owned()));
        let mut assembled = UnitModule::assemble(&unit, files.clone(), |_| true)?;
        if let Some(remote_state) = unit.remote_state()?
            && let Some(destination) = remote_state.destination()?
        {
            assembled.generate(&destination, || None);
        }
        Ok(Some(Self {
            lacks_its_source: files.is_err(),
            gaps: files.err().into_iter().chain(std::mem::take(&mut assembled.gaps)).collect(),
            lacks_an_override: assembled.lacks_an_override,
            module: assembled.into_module()?,
            working_folder: working_folder.unwrap_or_else(|_| folder.to_owned()),
            remote,
        }))
    }
}

/// `None` if the folder is no unit.
pub(super) fn read_unit(folder: &Path, inputs: &Inputs) -> Result<Option<Rc<Unit>>> {
    let read = |path: PathBuf| Unit::read(&path, &inputs.environment, inputs.account).map(Rc::new);
    unit_file(folder).map(read).transpose()
}

/// The directory's module, with all that bears on the encryption of its states.
pub(super) fn module_with_encryption(folder: &Path, inputs: &Inputs) -> Result<Module> {
    let Some(unit) = read_unit(folder, inputs)? else { return Module::read(folder) };
    let mut assembled = UnitModule::assemble(&unit, Source::of(&unit).files, |file| {
        is_override_file(&file.destination.path) || file.may_mention(&["encryption"])
    })?;
    if let Some(remote_state) = unit.remote_state()?
        && let Some(destination) = remote_state.destination()?
    {
        let file = remote_state.encryption()?.map(|settings| {
            let mut key: Map<_, _> = settings.into_iter().map(|(k, v)| (k, v.to_json())).collect();
            let provider = key.remove("key_provider").unwrap_or_default();
            let provider = provider.as_str().unwrap_or_default();
            let encryption = json!({
                "key_provider": {provider: {"default": key}},
                "method": {"aes_gcm": {"default": {"keys": format!("key_provider.{provider}.default")}}},
                "state": {"method": "method.aes_gcm.default"},
            });
            Ok(generated_json(&remote_state, json!({"encryption": encryption})))
        });
        assembled.generate(&destination, || file);
    }
    assembled.into_module()
}
