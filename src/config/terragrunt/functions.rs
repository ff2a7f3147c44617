//! Terragrunt's own functions. Any other is Terraform's.

use std::path::Path;
use std::rc::Rc;

use hcl_edit::expr::FuncCall;

use super::dialect::BY_HAND;
use super::files::{self, STACK_FILE, VALUES_FILE, unit_file};
use super::unit::{Config, Scope};
use crate::config::eval::{Demand, EvalError, Evaluated, Evaluator, Value};
use crate::config::functions::{self, BaseFolder, json_text};

pub(super) const ROLE_VARIABLES: [&str; 2] = ["TG_IAM_ASSUME_ROLE", "TERRAGRUNT_IAM_ROLE"];

/// What looking into the file system costs, in the evaluator's bytes.
const FILE_COST: usize = 4096;

/// The subcommands that each `get_terraform_commands_that_need_...` gives.
fn commands_that_need(what: &str) -> Option<&'static str> {
    Some(match what {
        "vars" => "apply console destroy import plan push refresh",
        "locking" => "apply destroy import plan refresh taint untaint",
        "input" => "apply import init plan refresh",
        "parallelism" => "apply plan destroy",
        _ => return None,
    })
}

fn is_terragrunts(name: &str) -> bool {
    let prefixes = ["get_", "path_relative_", "read_"];
    prefixes.iter().any(|prefix| name.starts_with(prefix))
        || ["find_in_parent_folders", "mark_as_read"].contains(&name)
}

impl Scope<'_> {
    pub(super) fn function(
        self,
        evaluator: &Evaluator<'_>,
        call: &FuncCall,
        demand: &Demand,
    ) -> Evaluated {
        let name = call.name.name.as_str();
        if ["run_cmd", "sops_decrypt_file"].contains(&name) {
            let problem = format!("it needs {name}(), which upstate never runs");
            return Err(EvalError::withheld(problem, BY_HAND));
        }
        if !is_terragrunts(name) {
            let base =
                BaseFolder { path: self.file().folder(), environment: &self.unit.environment };
            return functions::call(evaluator, call, &base, demand);
        }
        let arguments = evaluator.arguments(call, &mut false, |_| Demand::WHOLE)?;
        let arguments: Vec<Value> = arguments.into_iter().map(|it| it.bare(&mut false)).collect();
        evaluator.spend(FILE_COST)?;
        match self.own_function(evaluator, name, &arguments, demand) {
            Ok(Some(value)) => Ok(value),
            Ok(None) => {
                let problem = format!("upstate cannot evaluate this call of {name}()");
                Err(EvalError::withheld(problem, BY_HAND))
            }
            Err(error) => Err(error.about(&format!("{name}()"))),
        }
    }

    fn own_function(
        self,
        evaluator: &Evaluator<'_>,
        name: &str,
        arguments: &[Value],
        demand: &Demand,
    ) -> Evaluated<Option<Value>> {
        let need = name.strip_prefix("get_terraform_commands_that_need_");
        if let Some(commands) = need.and_then(commands_that_need) {
            return Ok(Some(commands.split(' ').collect()));
        }
        Ok(Some(match (name, arguments) {
            ("read_terragrunt_config", [path, default @ ..]) if default.len() <= 1 => {
                let read = self.read_config(&path.string()?, demand)?;
                read.or_else(|| default.first().cloned()).ok_or_else(no_such_file)?
            }
            ("read_tfvars_file", [path]) => {
                let tree = files::parsed(&self.folder().join(path.string()?))?;
                let values = evaluator.constants().value(&*tree.ok_or_else(no_such_file)?)?;
                json_text(&values).into()
            }
            ("get_env", [name]) => self.variable(&name.string()?, None)?,
            ("get_env", [name, default]) => self.variable(&name.string()?, Some(default))?,
            ("get_aws_account_id", []) => self.aws_account()?.into(),
            ("get_platform", []) => std::env::consts::OS.replace("macos", "darwin").into(),
            ("mark_as_read", [path]) => path.string()?.into(),
            _ => {
                let arguments: Evaluated<Vec<_>> = arguments.iter().map(Value::string).collect();
                return self.path_function(name, &arguments?);
            }
        }))
    }

    fn variable(self, name: &str, default: Option<&Value>) -> Evaluated {
        match (self.unit.variable(name), default) {
            (Some(value), _) => Ok(value.into()),
            (None, Some(default)) => Ok(default.string()?.into()),
            (None, None) => {
                Err(EvalError::wrong_but(format!("{name} is not set"), "set it as for Terragrunt"))
            }
        }
    }

    /// `None` if there is no such file.
    fn read_config(self, path: &str, demand: &Demand) -> Evaluated<Option<Value>> {
        let path = self.folder().join(path);
        let Some(config) = self.config_at(&unit_file(&path).unwrap_or(path))? else {
            return Ok(None);
        };
        let scope = Scope { unit: self.unit, config: &config, include: None };
        if config.own.path.ends_with(STACK_FILE) {
            return Err(EvalError::unknown("a stack's file as a value"));
        }
        if config.own.path.ends_with(VALUES_FILE) {
            return scope.evaluate(&config.own.tree, demand).map(Some);
        }
        scope.as_value(demand).map(Some)
    }

    fn config_at(self, path: &Path) -> Evaluated<Option<Rc<Config>>> {
        if let Some(known) = self.unit.read.borrow().get(path) {
            return Ok(Some(Rc::clone(known)));
        }
        let Some(own) = self.sibling(path)? else { return Ok(None) };
        let mut config = Config { own, includes: Vec::new() };
        config.includes =
            Scope { unit: self.unit, config: &config, include: None }.read_includes()?;
        let config = Rc::new(config);
        self.unit.read.borrow_mut().insert(path.to_owned(), Rc::clone(&config));
        Ok(Some(config))
    }

    /// With an `iam_role`, Terragrunt gives the role's account or the caller's, by where the role
    /// is set and where the keys come from. Only a parent of the unit that sets it is sure to get
    /// the caller's.
    fn aws_account(self) -> Evaluated<String> {
        let unit = self.unit.scope();
        let is_parent = self.include.is_some() && std::ptr::eq(self.config, unit.config);
        let has_role = |layer: Scope<'_>| layer.file().tree.member("iam_role").is_some();
        let mut layers = unit.layers().skip(usize::from(is_parent)).chain(self.layers());
        if layers.any(has_role) || self.unit.option(&ROLE_VARIABLES).is_some() {
            let problem = "with an `iam_role`, it is not sure whose account Terragrunt gives";
            return Err(EvalError::withheld(problem, "write the account's number out"));
        }
        let Some(ask) = self.unit.account else {
            let problem = "only AWS can tell, and it is not asked here";
            return Err(EvalError::withheld(problem, "`upstate audit --workdirs` asks it"));
        };
        Ok(ask()?)
    }
}

fn no_such_file() -> EvalError {
    EvalError::wrong("there is no such file")
}
