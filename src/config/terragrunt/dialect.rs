//! What the names in a file mean, and how a file comes by those that it includes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use hcl_edit::expr::FuncCall;

use super::files::{self, VALUES_FILE};
use super::unit::{AccountLookup, Config, File, Include, Merge, Scope, Unit};
use crate::config::environment::Environment;
use crate::config::eval::{Demand, Dialect, EvalError, Evaluated, Evaluator, Memory, Value};
use crate::config::functions::BaseFolder;
use crate::config::syntax::{HclBlock, SyntaxNode};
use crate::error::{Error, Result};
use crate::system::cleaned;

/// What to do about a value that only Terragrunt can get.
pub(super) const BY_HAND: &str =
    "give the state's URL in a fleet file, with this unit as `workdir`";

impl Unit {
    /// Reads a unit's file or a stack's, and those that it includes.
    pub(crate) fn read(
        path: &Path,
        environment: &Environment,
        account: Option<AccountLookup>,
    ) -> Result<Self> {
        let folder = path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(".".as_ref());
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let absolute = BaseFolder { path: folder, environment }.absolute(&name)?.string()?;
        let own = File::read(absolute.into(), Rc::default())?;
        let own = own.ok_or_else(|| Error::config("no such file").at(path.display()))?;
        let (main, environment) = (Config { own, includes: Vec::new() }, environment.clone());
        let (read, variables) = Default::default();
        let mut unit = Self { main, environment, account, read, variables };
        unit.main.includes = unit.scope().read_includes()?;
        Ok(unit)
    }
}

impl File {
    fn read(path: PathBuf, memory: Rc<Memory>) -> Result<Option<Self>> {
        Ok(files::parsed(&path)?.map(|tree| Self { path, tree, memory }))
    }
}

impl Dialect for Scope<'_> {
    fn reference(&self, _: &Evaluator<'_>, root: &str, name: &str, demand: &Demand) -> Evaluated {
        match root {
            // Terragrunt evaluates these before the expression that names them.
            "local" => self.local(name, demand).map_err(EvalError::uncatchable),
            "include" => self.exposed(name, demand).map_err(EvalError::uncatchable),
            "feature" => self.feature(name).map_err(EvalError::uncatchable),
            "values" => self.stack_value(name, demand),
            "dependency" => {
                let problem =
                    format!("it needs dependency.{name}, whose outputs upstate never reads");
                Err(EvalError::withheld(problem, BY_HAND))
            }
            _ => Err(EvalError::fatal(format!("{root}.{name} has no value here"), "correct it")),
        }
    }

    fn call(&self, evaluator: &Evaluator<'_>, call: &FuncCall, demand: &Demand) -> Evaluated {
        self.function(evaluator, call, demand)
    }

    fn is_lazy(&self) -> bool {
        true
    }
}

impl Scope<'_> {
    /// Evaluates a part of this file.
    pub(super) fn evaluate(self, node: &SyntaxNode, demand: &Demand) -> Evaluated {
        let value = Evaluator::resume(&self, &self.file().memory).part_of(node, demand)?;
        Ok(value.bare(&mut false))
    }

    /// One member of a block or a map, unless it is missing or null.
    pub(super) fn field(
        self,
        node: &SyntaxNode,
        name: &str,
        demand: &Demand,
    ) -> Evaluated<Option<Value>> {
        let whole = self.evaluate(node, &demand.under(&[name]))?;
        whole.into_member(name).map_err(|error| error.at(&node.place))
    }

    /// The same, converted by `read`.
    pub(super) fn typed_field<T>(
        self,
        node: &SyntaxNode,
        name: &str,
        read: impl FnOnce(&Value) -> Evaluated<T>,
    ) -> Evaluated<Option<T>> {
        let value = self.field(node, name, &Demand::WHOLE)?;
        let place = &node.member(name).unwrap_or(node).place;
        value.as_ref().map(read).transpose().map_err(|error| error.about(name).at(place))
    }

    pub(super) fn required_text(self, node: &SyntaxNode, name: &str) -> Evaluated<String> {
        let missing = || EvalError::fatal(format!("`{name}` is missing"), "add it").at(&node.place);
        self.typed_field(node, name, Value::string)?.ok_or_else(missing)
    }

    /// Another file, which draws on the same limits. `None` if there is no such file.
    pub(super) fn sibling(self, path: &Path) -> Result<Option<File>> {
        File::read(cleaned(&self.folder().join(path)), self.file().memory.sibling())
    }

    pub(super) fn read_includes(self) -> Evaluated<Vec<Include>> {
        let tree = &self.file().tree;
        let mut includes = Vec::new();
        for (_, node) in tree.members().filter(|(name, _)| *name == "include") {
            let is_bare = node.member("path").is_some_and(|path| path.members().next().is_none());
            let blocks = node.as_blocks(usize::from(!is_bare)).map_err(|place| {
                EvalError::fatal("this is no `include` block with a path", "correct it").at(place)
            })?;
            for block in blocks {
                includes.push(self.read_include(&block)?);
            }
        }
        Ok(includes)
    }

    fn read_include(self, HclBlock { labels, body }: &HclBlock<'_>) -> Evaluated<Include> {
        let wrong = |problem: &str, remedy: &str| EvalError::fatal(problem, remedy).at(&body.place);
        let file = self.sibling(self.required_text(body, "path")?.as_ref())?;
        let file = file.ok_or_else(|| wrong("the included file is missing", "check its path"))?;
        if file.tree.member("include").is_some() {
            return Err(wrong("the included file has an `include` too", "keep to one level"));
        }
        let merge = match self.typed_field(body, "merge_strategy", Value::string)?.as_deref() {
            None | Some("shallow") => Merge::Shallow,
            Some("deep") => Merge::Deep,
            Some("no_merge") => Merge::None,
            Some(_) => return Err(wrong("merge_strategy is not known", "correct it")),
        };
        let is_exposed = self.typed_field(body, "expose", Value::bool)? == Some(true);
        let name = labels.first().copied().unwrap_or_default().to_owned();
        Ok(Include { name, file, is_exposed, merge })
    }

    fn local(self, name: &str, demand: &Demand) -> Evaluated {
        let blocks = self.file().tree.blocks("locals", 0)?;
        let node = blocks.iter().find_map(|block| block.body.member(name));
        let undefined = || EvalError::fatal(format!("local.{name} is not defined"), "define it");
        self.evaluate(node.ok_or_else(undefined)?, demand)
    }

    fn exposed(self, name: &str, demand: &Demand) -> Evaluated {
        let includes = self.includes();
        let value = match includes {
            [bare] if bare.name.is_empty() && bare.is_exposed => {
                self.within(bare).as_value(&demand.under(&[name]))?.into_member(name)?
            }
            _ => {
                let include = includes.iter().find(|it| it.name == name && it.is_exposed);
                include.map(|include| self.within(include).as_value(demand)).transpose()?
            }
        };
        let problem = || format!("include.{name} is not exposed here");
        value.ok_or_else(|| EvalError::fatal(problem(), "set `expose = true` in its block"))
    }

    /// A stack gives values only to the file that lies beside them.
    fn stack_value(self, name: &str, demand: &Demand) -> Evaluated {
        let Some(values) = files::parsed(&self.file().folder().join(VALUES_FILE))? else {
            let problem = format!("values.{name} needs a {VALUES_FILE} beside this file");
            return Err(EvalError::wrong(problem));
        };
        let node = values.member(name);
        let node = node.ok_or_else(|| EvalError::wrong(format!("there is no values.{name}")))?;
        self.evaluate(node, demand).map_err(EvalError::uncatchable)
    }

    /// The file as `read_terragrunt_config` and an exposed include give it. Its blocks other than
    /// these are left out, and asking for one is an error.
    pub(super) fn as_value(self, demand: &Demand) -> Evaluated {
        let usual = ["locals", "inputs", "remote_state", "generate"];
        let names = demand.only_member().map_or(usual.to_vec(), |name| vec![name]);
        let mut members = BTreeMap::new();
        for name in names {
            if let Some(demand) = demand.of_member(name) {
                members.insert(name.to_owned(), self.member(name, &demand)?);
            }
        }
        Ok(Value::Map(members))
    }

    fn member(self, name: &str, demand: &Demand) -> Evaluated {
        match (name, self.setting(name)) {
            ("locals", _) => match self.file().tree.member("locals") {
                Some(locals) => self.evaluate(locals, demand),
                None => Ok(Value::Null),
            },
            ("inputs", _) => self.inputs(demand),
            ("generate", _) => self.generate_blocks_as_value(demand),
            ("remote_state", None) => Ok(Value::Null),
            ("terraform", _) if demand.only_member() == Some("source") => {
                let source = self.source()?.map_or(Value::Null, Value::from);
                Ok(Value::Map([("source".to_owned(), source)].into()))
            }
            ("dependency", _) => {
                let problem =
                    "it needs another file's dependency, whose outputs upstate never reads";
                Err(EvalError::withheld(problem, BY_HAND))
            }
            (_, Some((layer, node))) if name == "remote_state" || node.is_attribute() => {
                layer.evaluate(node, demand)
            }
            _ => Err(EvalError::unknown(&format!("`{name}` of another file"))),
        }
    }

    pub(super) fn inputs(self, demand: &Demand) -> Evaluated {
        let mut merged = Value::Null;
        for layer in self.layers() {
            let Some(node) = layer.file().tree.member("inputs") else { continue };
            let is_deep = layer.include.is_some_and(|include| include.merge == Merge::Deep);
            merged = laid_over(merged, layer.evaluate(node, demand)?, is_deep);
        }
        Ok(merged)
    }

    /// `terraform.source`.
    pub(super) fn source(self) -> Evaluated<Option<String>> {
        for layer in self.layers() {
            for block in layer.file().tree.blocks("terraform", 0)? {
                if let Some(source) = layer.typed_field(block.body, "source", Value::string)? {
                    return Ok(Some(source));
                }
            }
        }
        Ok(None)
    }
}

/// Merges two files' inputs. A deep merge goes on into maps, and joins lists.
fn laid_over(upper: Value, lower: Value, is_deep: bool) -> Value {
    match (upper, lower) {
        (Value::Null, lower) => lower,
        (Value::Map(upper), Value::Map(mut merged)) => {
            for (name, value) in upper {
                let below = merged.remove(&name).filter(|_| is_deep).unwrap_or(Value::Null);
                merged.insert(name, laid_over(value, below, is_deep));
            }
            Value::Map(merged)
        }
        (Value::List(upper), Value::List(lower)) => Value::List([lower, upper].concat()),
        (upper, _) => upper,
    }
}
