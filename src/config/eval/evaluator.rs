//! The evaluator's state and limits, and what it asks of a dialect.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use hcl_edit::expr::FuncCall;

use super::demand::Demand;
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
    /// The value of `root.name`, which is asked for only when an expression needs it, and only once
    /// for each demand. The evaluator refuses a name that depends on itself.
    fn reference(
        &self,
        evaluator: &Evaluator<'_>,
        root: &str,
        name: &str,
        demand: &Demand,
    ) -> Evaluated;

    /// The result of a call, whose arguments are not yet evaluated: see [`Evaluator::arguments`].
    fn call(&self, evaluator: &Evaluator<'_>, call: &FuncCall, demand: &Demand) -> Evaluated;

    /// Whether `a.b` evaluates only that member of `a`, and so passes over a fault in another.
    fn is_lazy(&self) -> bool {
        false
    }
}

pub(crate) struct Evaluator<'a> {
    /// Without one, only constants can be evaluated.
    dialect: Option<&'a dyn Dialect>,
    memory: Rc<Memory>,
    /// The names that `for` and its like have bound, the innermost last.
    bound: RefCell<Vec<(String, Rc<Value>)>>,
    /// Whether `try` or `can` would catch an error here.
    is_catching: Cell<bool>,
}

/// An address, and the part of its value that was wanted.
type Reference = (String, Demand);

/// What the evaluators of one set of names have learnt.
#[derive(Default)]
pub(in crate::config) struct Memory {
    references: RefCell<HashMap<Reference, Evaluated<Rc<Value>>>>,
    being_evaluated: RefCell<HashSet<String>>,
    used: Rc<Used>,
}

/// How much of the limits is used up.
#[derive(Default)]
struct Used {
    bytes: Cell<usize>,
    depth: Cell<usize>,
}

impl Memory {
    /// For another set of names, which draws on the same limits.
    pub(in crate::config) fn sibling(&self) -> Rc<Self> {
        Rc::new(Self { used: Rc::clone(&self.used), ..Self::default() })
    }
}

impl<'a> Evaluator<'a> {
    pub(crate) fn new(dialect: &'a dyn Dialect) -> Self {
        Self::with(Some(dialect), Rc::default())
    }

    /// Goes on where the earlier evaluators with this `memory` stopped.
    pub(in crate::config) fn resume(dialect: &'a dyn Dialect, memory: &Rc<Memory>) -> Self {
        Self::with(Some(dialect), Rc::clone(memory))
    }

    /// For what may name nothing and call nothing. It draws on the same budget.
    pub(crate) fn constants(&self) -> Self {
        Self::with(None, self.memory.sibling())
    }

    fn with(dialect: Option<&'a dyn Dialect>, memory: Rc<Memory>) -> Self {
        Self { dialect, memory, bound: RefCell::default(), is_catching: Cell::new(false) }
    }

    /// The value of an attribute. A block counts as a map of its members.
    pub(crate) fn value(&self, node: &SyntaxNode) -> Evaluated {
        self.part_of(node, &Demand::WHOLE)
    }

    /// The same, as far as it is wanted.
    pub(in crate::config) fn part_of(&self, node: &SyntaxNode, demand: &Demand) -> Evaluated {
        let value = self.nested(|| match &node.kind {
            NodeKind::Expression(expression) => self.eval_part(expression, demand),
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
                    let Some(demand) = demand.of_member(&name) else { continue };
                    if members.insert(name, self.part_of(member, &demand)?).is_some() {
                        let error = EvalError::fatal("this name is given twice", "remove one");
                        return Err(error.at(&member.place));
                    }
                }
                Ok(Value::Map(members).marked_if(marked))
            }
        });
        value.map_err(|error| error.at(&node.place))
    }

    pub(super) fn is_lazy(&self) -> bool {
        self.dialect.is_some_and(Dialect::is_lazy)
    }

    /// What to ask of an expression, if only `demand` is used. Within `try`, a fault in any part
    /// decides the result.
    pub(in crate::config) fn narrowed(&self, demand: Demand) -> Demand {
        if self.is_lazy() && !self.is_catching.get() { demand } else { Demand::WHOLE }
    }

    /// Evaluates an argument of `try` or `can`.
    pub(in crate::config) fn catching<T>(&self, work: impl FnOnce() -> T) -> T {
        let before = self.is_catching.replace(true);
        let result = work();
        self.is_catching.set(before);
        result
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
    pub(in crate::config) fn nested(&self, work: impl FnOnce() -> Evaluated) -> Evaluated {
        let depth = self.memory.used.depth.get();
        if depth > MAX_DEPTH {
            return Err(EvalError::too_large());
        }
        self.spend(64)?;
        self.memory.used.depth.set(depth + 1);
        let value = work();
        self.memory.used.depth.set(depth);
        let value = value?;
        self.spend(value.weight(0).ok_or_else(EvalError::too_large)?)?;
        Ok(value)
    }

    /// Charges work to the budget, counted in bytes.
    pub(in crate::config) fn spend(&self, bytes: usize) -> Evaluated<()> {
        let spent = &self.memory.used.bytes;
        spent.set(spent.get().saturating_add(bytes));
        if spent.get() > BUDGET { Err(EvalError::too_large()) } else { Ok(()) }
    }

    /// The value of `root.name`.
    pub(super) fn reference(&self, root: &str, name: &str, demand: Demand) -> Evaluated<Rc<Value>> {
        let dialect = self.dialect.ok_or_else(|| not_constant("put a string in quotes"))?;
        let Memory { references, being_evaluated, .. } = &*self.memory;
        let key = (format!("{root}.{name}"), demand);
        if let Some(value) = references.borrow().get(&key) {
            return value.clone();
        }
        let (address, demand) = &key;
        if !being_evaluated.borrow_mut().insert(address.clone()) {
            let problem = format!("{address} depends on itself");
            return Err(EvalError::fatal(problem, "break the cycle"));
        }
        // It was written elsewhere, and so sees neither the names nor the `try` that are here.
        let elsewhere = Self::resume(dialect, &self.memory);
        let value = dialect.reference(&elsewhere, root, name, demand).map(Rc::new);
        being_evaluated.borrow_mut().remove(address);
        references.borrow_mut().insert(key, value.clone());
        value
    }

    pub(super) fn call(&self, call: &FuncCall, demand: &Demand) -> Evaluated {
        let dialect = self.dialect.ok_or_else(|| not_constant("remove the function"))?;
        dialect.call(self, call, demand)
    }

    /// A call's arguments, with a final `list...` spread out. That list's mark is added to `marked`.
    /// `demand_on` says what is wanted of the argument at each place.
    pub(in crate::config) fn arguments(
        &self,
        call: &FuncCall,
        marked: &mut bool,
        demand_on: impl Fn(usize) -> Demand,
    ) -> Evaluated<Vec<Value>> {
        let mut arguments = Vec::new();
        for (place, argument) in call.args.iter().enumerate() {
            let demand = if call.args.expand_final() { Demand::WHOLE } else { demand_on(place) };
            arguments.push(self.eval_part(argument, &demand)?);
        }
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
