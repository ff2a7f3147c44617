//! The evaluator's state and limits, and what it asks of a dialect.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use hcl_edit::expr::FuncCall;

use super::error::EvalError;
use super::value::{Evaluated, Value};
use crate::config::hcl;
use crate::config::syntax::{NodeKind, SyntaxNode};

/// The bytes of all the values that one evaluator may make, which bounds its time as well.
const BUDGET: usize = 128 << 20;
/// Expressions within expressions, counted through references.
const MAX_DEPTH: usize = 400;

/// What one tool means by the names and functions in its files.
///
/// A dialect holds what its answers depend on, such as its folder or the path of its file. The kind
/// of an error that it returns decides whether `try` may catch it.
pub(crate) trait Dialect {
    /// The value of `root.name`. It is asked for only when an expression needs it, and only once.
    /// The evaluator refuses a name that depends on itself.
    fn reference(&self, evaluator: &Evaluator<'_>, root: &str, name: &str) -> Evaluated;

    /// The result of a call, whose arguments are not yet evaluated: see [`Evaluator::arguments`].
    fn call(&self, evaluator: &Evaluator<'_>, call: &FuncCall) -> Evaluated;
}

pub(crate) struct Evaluator<'a> {
    /// Without one, only constants can be evaluated.
    dialect: Option<&'a dyn Dialect>,
    /// The references met so far, by address.
    references: RefCell<HashMap<String, Reference>>,
    /// The names that `for` and its like have bound, the innermost last.
    bound: RefCell<Vec<(String, Rc<Value>)>>,
    spent: Rc<Cell<usize>>,
    depth: Cell<usize>,
}

enum Reference {
    BeingEvaluated,
    Done(Evaluated<Rc<Value>>),
}

impl<'a> Evaluator<'a> {
    pub(crate) fn new(dialect: &'a dyn Dialect) -> Self {
        Self::with(Some(dialect), Rc::default())
    }

    /// For what may name nothing and call nothing. It draws on the same budget.
    pub(crate) fn constants(&self) -> Self {
        Self::with(None, Rc::clone(&self.spent))
    }

    fn with(dialect: Option<&'a dyn Dialect>, spent: Rc<Cell<usize>>) -> Self {
        Self {
            dialect,
            references: RefCell::default(),
            bound: RefCell::default(),
            spent,
            depth: Cell::new(0),
        }
    }

    /// The value of an attribute. A block counts as a map of its members.
    pub(crate) fn value(&self, node: &SyntaxNode) -> Evaluated {
        let value = self.nested(|| match &node.kind {
            NodeKind::Expression(expression) => self.eval(expression),
            NodeKind::JsonScalar(serde_json::Value::String(text)) => self.json_string(text),
            NodeKind::JsonScalar(scalar) => Value::from_json(scalar),
            NodeKind::JsonArray(items) => items.iter().map(|item| self.value(item)).collect(),
            NodeKind::Label(..) => {
                Err(EvalError::fatal("a block here takes no label", "remove it"))
            }
            NodeKind::Body(_) => {
                let (mut members, mut marked) = (BTreeMap::new(), false);
                for (name, member) in node.members() {
                    let name = self.json_string(name)?.peeled(&mut marked).string()?;
                    if members.insert(name, self.value(member)?).is_some() {
                        let error = EvalError::fatal("this name is given twice", "remove one");
                        return Err(error.at(&member.place));
                    }
                }
                Ok(Value::Map(members).marked_if(marked))
            }
        });
        value.map_err(|error| error.at(&node.place))
    }

    /// The value of an expression given as text, as on a command line.
    pub(crate) fn parsed(&self, text: &str) -> Evaluated {
        let expression = hcl::parse_expression(text);
        self.eval(&expression.map_err(|_| EvalError::wrong("its value is not valid HCL"))?)
    }

    /// Evaluates with `names` standing for these values.
    pub(crate) fn binding<T>(&self, names: Vec<(String, Value)>, work: impl FnOnce() -> T) -> T {
        let before = self.bound.borrow().len();
        self.bound.borrow_mut().extend(names.into_iter().map(|(name, it)| (name, Rc::new(it))));
        let result = work();
        self.bound.borrow_mut().truncate(before);
        result
    }

    /// Evaluates what was written elsewhere, and so cannot see the names that are bound here.
    pub(in crate::config) fn without_bindings<T>(&self, work: impl FnOnce() -> T) -> T {
        let outer = self.bound.take();
        let result = work();
        self.bound.replace(outer);
        result
    }

    pub(super) fn bound_value(&self, name: &str) -> Option<Rc<Value>> {
        let bound = self.bound.borrow();
        bound.iter().rfind(|(it, _)| it == name).map(|(_, value)| Rc::clone(value))
    }

    /// A string of the JSON syntax is a template, except where only constants are allowed.
    fn json_string(&self, text: &str) -> Evaluated {
        if self.dialect.is_some() { self.template_text(text) } else { Ok(text.into()) }
    }

    /// Runs one step of evaluation within the limits.
    pub(super) fn nested(&self, work: impl FnOnce() -> Evaluated) -> Evaluated {
        let depth = self.depth.get();
        if depth > MAX_DEPTH {
            return Err(EvalError::too_large());
        }
        self.spend(64)?;
        self.depth.set(depth + 1);
        let value = work();
        self.depth.set(depth);
        let value = value?;
        self.spend(value.weight(0).ok_or_else(EvalError::too_large)?)?;
        Ok(value)
    }

    /// Charges work to the budget, counted in bytes.
    pub(in crate::config) fn spend(&self, bytes: usize) -> Evaluated<()> {
        self.spent.set(self.spent.get().saturating_add(bytes));
        if self.spent.get() > BUDGET { Err(EvalError::too_large()) } else { Ok(()) }
    }

    /// The value of `root.name`.
    pub(super) fn reference(&self, root: &str, name: &str) -> Evaluated<Rc<Value>> {
        let dialect = self.dialect.ok_or_else(|| not_constant("put a string in quotes"))?;
        let address = format!("{root}.{name}");
        match self.references.borrow().get(&address) {
            Some(Reference::Done(value)) => return value.clone(),
            Some(Reference::BeingEvaluated) => {
                let problem = format!("{address} depends on itself");
                return Err(EvalError::fatal(problem, "break the cycle"));
            }
            None => {}
        }
        self.references.borrow_mut().insert(address.clone(), Reference::BeingEvaluated);
        let value = self.without_bindings(|| dialect.reference(self, root, name)).map(Rc::new);
        self.references.borrow_mut().insert(address, Reference::Done(value.clone()));
        value
    }

    pub(super) fn call(&self, call: &FuncCall) -> Evaluated {
        let dialect = self.dialect.ok_or_else(|| not_constant("remove the function"))?;
        dialect.call(self, call)
    }

    /// A call's arguments, with a final `list...` spread out. That list's mark is added to `marked`.
    pub(in crate::config) fn arguments(
        &self,
        call: &FuncCall,
        marked: &mut bool,
    ) -> Evaluated<Vec<Value>> {
        let mut arguments =
            call.args.iter().map(|it| self.eval(it)).collect::<Evaluated<Vec<_>>>()?;
        if call.args.expand_final()
            && let Some(last) = arguments.pop()
        {
            arguments.extend_from_slice(last.peeled(marked).items()?);
        }
        Ok(arguments)
    }
}

fn not_constant(remedy: &str) -> EvalError {
    EvalError::fatal("only a constant is allowed here", remedy)
}
