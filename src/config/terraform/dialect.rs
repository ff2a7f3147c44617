//! Early evaluation: the names and functions that OpenTofu allows before `init`.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::Path;

use hcl_edit::expr::FuncCall;

use super::data_folder::data_folder;
use super::module::{Module, ModuleBlock};
use super::variables::{Assignment, InputVariables};
use crate::config::environment::Environment;
use crate::config::eval::{Demand, Dialect, EvalError, Evaluated, Evaluator};
use crate::config::files::read_text;
use crate::config::functions::{self, BaseFolder};
use crate::config::syntax::SyntaxNode;
use crate::error::{Error, Result};

type Locals<'a> = HashMap<&'a str, &'a SyntaxNode>;

/// The names of one root module. Its variables and locals are read when the first is needed.
pub(crate) struct TerraformDialect<'a> {
    /// Without one there are no variables or locals.
    module: Option<&'a Module>,
    assignments: &'a [Assignment],
    environment: &'a Environment,
    variables: OnceCell<Result<InputVariables<'a>>>,
    locals: OnceCell<Result<Locals<'a>>>,
}

impl Dialect for TerraformDialect<'_> {
    fn reference(
        &self,
        evaluator: &Evaluator<'_>,
        root: &str,
        name: &str,
        _: &Demand,
    ) -> Evaluated {
        let value = match (root, name) {
            ("var", _) => self.variables()?.value(name, &evaluator.constants()),
            ("local", _) => evaluator.value(self.local(name)?),
            ("path", "module" | "root") => Ok(".".into()),
            ("path", "cwd") => self.base_folder().absolute("."),
            ("terraform" | "tofu", "workspace") => Ok(self.workspace()?.into()),
            _ => Err(EvalError::fatal(
                format!("{root}.{name} has no value before `init`"),
                "use only variables, locals and functions",
            )),
        };
        // OpenTofu resolves variables and locals before the expression that names them.
        value.map_err(EvalError::uncatchable)
    }

    fn call(&self, evaluator: &Evaluator<'_>, call: &FuncCall, demand: &Demand) -> Evaluated {
        if call.name.namespace.iter().any(|part| part.as_str() != "core") {
            return Err(EvalError::unknown("a provider's function"));
        }
        functions::call(evaluator, call, &self.base_folder(), demand)
    }
}

impl<'a> TerraformDialect<'a> {
    /// Of `assignments`, a later one wins.
    pub(crate) fn new(
        module: Option<&'a Module>,
        assignments: &'a [Assignment],
        environment: &'a Environment,
    ) -> Self {
        Self {
            module,
            assignments,
            environment,
            variables: OnceCell::new(),
            locals: OnceCell::new(),
        }
    }

    /// Reads the files of variables now, and not only once a variable is needed.
    pub(crate) fn read_variables(&self) -> Result<()> {
        self.variables()?;
        Ok(())
    }

    fn variables(&self) -> Result<&InputVariables<'a>> {
        let variables = self.variables.get_or_init(|| match self.module {
            Some(module) => InputVariables::read(module, self.assignments, self.environment),
            None => Ok(InputVariables::default()),
        });
        variables.as_ref().map_err(Error::clone)
    }

    fn local(&self, name: &str) -> Result<&'a SyntaxNode> {
        let locals = self.locals.get_or_init(|| match self.module {
            Some(module) => read_locals(module),
            None => Ok(Locals::new()),
        });
        let node = locals.as_ref().map_err(Error::clone)?.get(name).copied();
        node.ok_or_else(|| Error::config(format!("local.{name} is not defined")).hint("define it"))
    }

    fn workspace(&self) -> Result<String> {
        if let Some(name) = self.environment.non_empty("TF_WORKSPACE") {
            return Ok(name.to_owned());
        }
        let selected = read_text(&data_folder(self.base_folder().path).join("environment"))?;
        match selected.as_deref().map(str::trim) {
            None | Some("") => Ok("default".to_owned()),
            Some(name) => Ok(name.to_owned()),
        }
    }

    fn base_folder(&self) -> BaseFolder<'a> {
        let path = self.module.map_or(Path::new("."), |module| &module.folder);
        BaseFolder { path, environment: self.environment }
    }
}

fn read_locals(module: &Module) -> Result<Locals<'_>> {
    let mut locals = Locals::new();
    for ModuleBlock { block, is_override, .. } in module.blocks("locals", 0)? {
        for (name, node) in block.body.members() {
            if locals.insert(name, node).is_some() && !is_override {
                let error = Error::config(format!("local.{name} is defined twice"));
                return Err(error.at(&node.place).hint("remove one"));
            }
        }
    }
    Ok(locals)
}
