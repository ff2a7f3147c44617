//! Input variables: their declarations, and which of the values given for one wins.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::module::{Module, ModuleBlock, Wrapper, at_most_one};
use crate::config::environment::Environment;
use crate::config::eval::{EvalError, Evaluated, Evaluator, Type, Value};
use crate::config::files::file_names;
use crate::config::syntax::{ConfigFile, NodeKind, SyntaxNode};
use crate::error::{Error, Result};

/// One `-var` or `-var-file`.
#[derive(Clone)]
pub(crate) enum Assignment {
    /// `NAME=VALUE`.
    Pair(String),
    /// Relative to the working directory, as after `-chdir`.
    File(PathBuf),
}

#[derive(Default)]
pub(super) struct InputVariables<'a> {
    /// Each variable's block, and those that override parts of it.
    declared: HashMap<&'a str, Vec<ModuleBlock<'a>>>,
    /// The value that wins.
    given: HashMap<String, Given<'a>>,
    wrapper: Option<&'a Wrapper>,
}

enum Given<'a> {
    /// From `-var` or the environment.
    Text(&'a str),
    Attribute(SyntaxNode),
}

impl<'a> InputVariables<'a> {
    pub(super) fn read(
        module: &'a Module,
        assignments: &'a [Assignment],
        environment: &'a Environment,
    ) -> Result<Self> {
        let mut variables = Self { wrapper: module.wrapper.as_ref(), ..Self::default() };
        for declaration in module.blocks("variable", 1)? {
            variables.declared.entry(declaration.block.labels[0]).or_default().push(declaration);
        }
        for (name, text) in environment.iter() {
            if let Some(name) = name.strip_prefix("TF_VAR_") {
                variables.given.insert(name.to_owned(), Given::Text(text));
            }
        }
        let mut names = file_names(&module.folder)?;
        if let Some(wrapper) = &module.wrapper {
            names.extend(file_names(&wrapper.folder)?);
        }
        let fixed = ["terraform.tfvars", "terraform.tfvars.json"].map(|name| names.get(name));
        let automatic = names
            .iter()
            .filter(|it| it.ends_with(".auto.tfvars") || it.ends_with(".auto.tfvars.json"));
        for name in fixed.into_iter().flatten().chain(automatic) {
            variables.take_file(&module.locate(name))?;
        }
        for assignment in assignments {
            match assignment {
                Assignment::File(path) => variables.take_file(&module.locate(path))?,
                Assignment::Pair(pair) => {
                    let (name, text) = pair.split_once('=').unwrap_or_default();
                    variables.given.insert(name.to_owned(), Given::Text(text));
                }
            }
        }
        Ok(variables)
    }

    fn take_file(&mut self, path: &Path) -> Result<()> {
        let Some(file) = ConfigFile::read(path)? else {
            let error = Error::config("no such file").at(path.display());
            return Err(error.hint("a -var-file is relative to the directory"));
        };
        if let NodeKind::Body(members) = file.parse()?.kind {
            self.given.extend(members.into_iter().map(|(name, it)| (name, Given::Attribute(it))));
        }
        Ok(())
    }

    /// The value of `var.name`. Neither a declaration nor a given value may refer to anything.
    pub(super) fn value(&self, name: &str, constants: &Evaluator<'_>) -> Evaluated {
        let address = format!("var.{name}");
        let Some(blocks) = self.declared.get(name) else {
            return Err(EvalError::fatal(format!("{address} is not declared"), "declare it"));
        };
        at_most_one(&format!("declaration of {address}"), blocks)?;
        let declaration = &blocks[0].block.body.place;
        let setting = |key| blocks.iter().rev().find_map(|it| it.block.body.member(key));
        let flag = |key, default: bool| match setting(key) {
            Some(node) => constants.value(node)?.bool(),
            None => Ok(default),
        };

        let wanted = setting("type").map(|it| Type::of_node(it, constants)).transpose()?;
        let mut given = match self.given.get(name) {
            None => self.wrapper.map_or(Ok(None), |wrapper| (wrapper.input)(name))?,
            Some(Given::Attribute(node)) => Some(constants.value(node)?),
            Some(Given::Text(text)) if wanted.as_ref().is_none_or(Type::is_primitive) => {
                Some((*text).into())
            }
            Some(Given::Text(text)) => {
                Some(constants.parsed(text).map_err(|it| it.about(&address))?)
            }
        };
        if !flag("nullable", true)? && given == Some(Value::Null) {
            given = None;
        }
        let value = match (given, setting("default")) {
            (Some(given), _) => given,
            (None, Some(default)) => constants.value(default)?,
            (None, None) => {
                return Err(EvalError::fatal(
                    format!("{address}, declared at {declaration}, has no value"),
                    format!("pass -var {name}=VALUE or -var-file, or set TF_VAR_{name}"),
                ));
            }
        };
        let value = wanted.unwrap_or(Type::Any).convert(&value);
        let value = value.map_err(|error| error.about(&address).at(declaration))?;
        Ok(value.marked_if(flag("sensitive", false)? || flag("ephemeral", false)?))
    }
}
