//! Names, attributes, indexes and splats.

use hcl_edit::Decorated;
use hcl_edit::expr::{Expression, TraversalOperator};

use super::demand::Demand;
use super::error::EvalError;
use super::evaluator::Evaluator;
use super::value::{Evaluated, Value};

type Operators = [Decorated<TraversalOperator>];

/// The name that a step selects, if it takes no evaluating.
fn name_in(step: &Decorated<TraversalOperator>) -> Option<&str> {
    match step.value() {
        TraversalOperator::GetAttr(name) => Some(name.as_str()),
        TraversalOperator::Index(name) => name.as_str(),
        _ => None,
    }
}

/// What is wanted of a value, if `demand` is wanted of where `steps` lead from it.
fn before_steps(steps: &Operators, demand: &Demand) -> Demand {
    let names: Vec<&str> = steps.iter().map_while(name_in).collect();
    if names.len() == steps.len() { demand.under(&names) } else { Demand::WHOLE.under(&names) }
}

impl Evaluator<'_> {
    pub(super) fn traversal(
        &self,
        start: &Expression,
        steps: &Operators,
        demand: &Demand,
    ) -> Evaluated {
        let Expression::Variable(root) = start else {
            let start = self.eval_part(start, &self.narrowed(before_steps(steps, demand)))?;
            return self.walk(&start, steps);
        };
        let root = root.as_str();
        if let Some(value) = self.bound_value(root) {
            return self.walk(&value, steps);
        }
        // A bare word may be a secret that lacks its quotes, so it is not named.
        let name = steps.first().and_then(name_in).ok_or_else(|| {
            EvalError::fatal("a bare word has no value", "put a string in quotes")
        })?;
        let steps = &steps[1..];
        let demand = if self.is_lazy() { before_steps(steps, demand) } else { Demand::WHOLE };
        self.walk(&*self.reference(root, name, demand)?, steps)
    }

    fn walk(&self, mut value: &Value, steps: &Operators) -> Evaluated {
        let mut marked = false;
        for (done, step) in steps.iter().enumerate() {
            while let Value::Sensitive(inner) = value {
                (value, marked) = (inner, true);
            }
            let rest = &steps[done + 1..];
            let key = match step.value() {
                TraversalOperator::GetAttr(name) => name.as_str().into(),
                TraversalOperator::Index(key) => self.operand(key, &mut marked)?,
                TraversalOperator::LegacyIndex(index) => Value::Number(*index.value() as f64),
                TraversalOperator::FullSplat(_) => {
                    return Ok(self.splat(value, rest, &[])?.marked_if(marked));
                }
                // `.*` takes only the attributes that follow it.
                TraversalOperator::AttrSplat(_) => {
                    let is_dotted = |step: &&Decorated<TraversalOperator>| {
                        matches!(
                            step.value(),
                            TraversalOperator::GetAttr(_) | TraversalOperator::LegacyIndex(_)
                        )
                    };
                    let (within, after) = rest.split_at(rest.iter().take_while(is_dotted).count());
                    return Ok(self.splat(value, within, after)?.marked_if(marked));
                }
            };
            value = match value {
                Value::Map(members) => members.get(&key.string()?),
                Value::List(items) => {
                    usize::try_from(key.whole()?).ok().and_then(|it| items.get(it))
                }
                _ => return Err(value.expected("a map or a list")),
            }
            .ok_or_else(|| EvalError::wrong("a map or list lacks the key that is asked for"))?;
        }
        Ok(value.clone().marked_if(marked))
    }

    fn splat(&self, value: &Value, within: &Operators, after: &Operators) -> Evaluated {
        let items = match value {
            Value::Null => &[],
            Value::List(items) | Value::Set(items) => &items[..],
            single => std::slice::from_ref(single),
        };
        let each = items.iter().map(|item| self.nested(|| self.walk(item, within)));
        let list = each.collect::<Evaluated>()?;
        self.nested(|| self.walk(&list, after))
    }
}
