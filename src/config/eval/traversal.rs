//! Names, attributes, indexes and splats.

use hcl_edit::Decorated;
use hcl_edit::expr::{Expression, TraversalOperator};

use super::error::EvalError;
use super::evaluator::Evaluator;
use super::value::{Evaluated, Value};

type Operators = [Decorated<TraversalOperator>];

impl Evaluator<'_> {
    pub(super) fn traversal(&self, start: &Expression, steps: &Operators) -> Evaluated {
        let Expression::Variable(root) = start else { return self.walk(&self.eval(start)?, steps) };
        let root = root.as_str();
        if let Some(value) = self.bound_value(root) {
            return self.walk(&value, steps);
        }
        let name = steps.first().and_then(|step| match step.value() {
            TraversalOperator::GetAttr(name) => Some(name.as_str()),
            TraversalOperator::Index(name) => name.as_str(),
            _ => None,
        });
        // A bare word may be a secret that lacks its quotes, so it is not named.
        let name = name.ok_or_else(|| {
            EvalError::fatal("a bare word has no value", "put a string in quotes")
        })?;
        self.walk(&*self.reference(root, name)?, &steps[1..])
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
