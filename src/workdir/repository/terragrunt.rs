//! A unit's backend: what the tool is given once Terragrunt has prepared its working folder.
//!
//! The record of `init` in the cache may be stale, or of other environment variables, so it has no say.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::{Map, json};

use super::storage::Storage;
use super::terraform::{block_of, check_in, other_backend};
use crate::config::terraform::{Module, is_override_file};
use crate::config::terragrunt::{Destination, RemoteState, Unit};
use crate::config::{ConfigFile, Value};
use crate::error::{Error, Result};
use crate::store::{Descriptor, local};
use crate::workdir::backend;
use crate::workdir::inputs::Inputs;
use crate::workdir::unit::{Source, UnitModule, generated_json, local_states};

/// The words without which a generated file has no block for a store.
const STORE_WORDS: [&str; 3] = ["backend", "cloud", "state_store"];

/// The variables that choose who signs in to AWS, and their settings.
const AWS_SIGN_IN: [(&str, &str); 4] = [
    ("AWS_ACCESS_KEY_ID", "access_key"),
    ("AWS_SECRET_ACCESS_KEY", "secret_key"),
    ("AWS_SESSION_TOKEN", "token"),
    ("AWS_PROFILE", "profile"),
];

/// A `remote_state` block, evaluated.
struct Declared<'a> {
    block: RemoteState<'a>,
    backend: String,
    config: BTreeMap<String, Value>,
    /// `None` if the module has the block, and is only given its settings.
    destination: Option<Destination>,
}

pub(super) fn storage(unit: &Rc<Unit>, folder: &Path, inputs: &Inputs) -> Result<Storage> {
    let declared = unit.remote_state()?.map(Declared::of).transpose()?;
    let mut options = declared.iter().flat_map(Declared::options).collect::<Vec<_>>();
    options.extend(unit.init_arguments()?);
    let inputs = &inputs.after_options(options)?;
    let is_generated = declared.as_ref().is_some_and(|it| it.destination.is_some());
    let variables_of_settings = unit.variables_read();

    let source = Source::of(unit);
    let module = module_with_block(unit, declared.as_ref(), &source.files)?;
    let mut check = check_in(&module, inputs, None)?;
    let Some(descriptor) = check.store.descriptor() else {
        let working_folder = source.working_folder?;
        return Ok(other_backend(
            check_in(&module, inputs, Some(&working_folder))?,
            &working_folder,
        ));
    };
    let is_local = descriptor.name == local::DESCRIPTOR.name;
    let variables =
        if is_generated && !is_local { variables_of_settings } else { unit.variables_read() };
    add_surroundings(unit, descriptor, &mut check.store.settings, inputs)?;
    let mut block = block_of(check, folder, inputs);
    block.variables = variables;
    if is_local {
        let states = local_states(folder, &source.working_folder, &block.settings)?;
        (block.folder, block.refusal) = (states.folder, states.refusal);
    }
    // The block of a module that is not at hand may name a lock.
    if declared.is_some() && !is_generated && source.files.is_err() {
        block.on_offer = Some(Vec::new());
    }
    Ok(Storage::Backend(block))
}

impl<'a> Declared<'a> {
    fn of(block: RemoteState<'a>) -> Result<Self> {
        let backend = block.backend()?;
        Ok(Self {
            config: block.config(&backend)?,
            destination: block.destination()?,
            backend,
            block,
        })
    }

    /// What `init` is given, if the settings go into no file.
    fn options(&self) -> Vec<String> {
        let given =
            self.config.iter().filter(|(_, it)| self.destination.is_none() && **it != Value::Null);
        given
            .map(|(name, value)| format!("-backend-config={name}={}", value.to_option_text()))
            .collect()
    }

    /// The block that is generated, or else an empty one.
    fn file(&self) -> Rc<ConfigFile> {
        let given = self.config.iter().filter(|_| self.destination.is_some());
        let settings: Map<_, _> = given.map(|(name, it)| (name.clone(), it.to_json())).collect();
        generated_json(&self.block, json!({"backend": {&self.backend: settings}}))
    }
}

/// The unit's module, with every file that may say where the state is.
fn module_with_block(
    unit: &Rc<Unit>,
    declared: Option<&Declared<'_>>,
    source: &Result<PathBuf>,
) -> Result<Module> {
    let generated = declared.and_then(|it| Some((it, it.destination.as_ref()?)));
    let assemble = || {
        // Beside a generated block, any other is an error unless it overrides it.
        let mut assembled = UnitModule::assemble(unit, source.clone(), |file| {
            let can_matter = generated.is_none_or(|(_, own)| {
                is_override_file(&file.destination.path) || file.destination.path == own.path
            });
            can_matter && file.may_mention(&STORE_WORDS)
        })?;
        if let Some((declared, destination)) = generated {
            assembled.generate(destination, || Some(Ok(declared.file())));
        }
        assembled.gaps.first().cloned().map_or(Ok(assembled), Err)
    };
    let module = assemble()?.into_module()?;
    let found = backend::find(&module)?.map(|(_, it)| it.block.labels.concat());
    match (found, declared, source) {
        (Some(kind), Some(declared), _) if generated.is_none() && kind != declared.backend => {
            Err(lacks_its_block(declared))
        }
        (Some(_), ..) | (None, None, Ok(_)) => Ok(module),
        (None, None, Err(unseen)) => Err(unseen.clone()),
        (None, Some(declared), Ok(_)) => Err(lacks_its_block(declared)),
        (None, Some(declared), Err(_)) => {
            let mut assembled = assemble()?;
            assembled.add(declared.file());
            assembled.into_module()
        }
    }
}

fn lacks_its_block(declared: &Declared<'_>) -> Error {
    Error::config(format!("the unit's module has no backend {:?} block", declared.backend))
        .at(declared.block.place())
        .hint("add an empty one, or have remote_state `generate` it")
}

/// Fills the block's gaps from what Terragrunt puts into the tool's environment.
fn add_surroundings(
    unit: &Unit,
    descriptor: &Descriptor,
    settings: &mut Map<String, serde_json::Value>,
    inputs: &Inputs,
) -> Result<()> {
    let is_s3 = descriptor.name == "s3";
    let role = if is_s3 { unit.iam_role()? } else { None };
    // Keys in the environment outrank a profile that is named there.
    let has_keys = inputs.variable("AWS_ACCESS_KEY_ID").is_some();
    let signs_in = is_s3 && role.is_none() && !settings.contains_key("profile");
    let sign_in =
        AWS_SIGN_IN.into_iter().filter(|(_, name)| signs_in && !(has_keys && *name == "profile"));
    let meanings = descriptor.variables().chain(sign_in);
    let variables = unit.init_variables(meanings.clone().map(|(variable, _)| variable))?;
    for (variable, name) in meanings {
        if let Some(value) = variables.get(variable)
            && !descriptor.is_given_by(name, settings)
        {
            settings.insert(name.to_owned(), value.as_str().into());
        }
    }
    settings.extend(role.map(|role| ("iam_role".to_owned(), role.into())));
    Ok(())
}
