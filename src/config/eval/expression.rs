//! The expressions of the native syntax.

use std::collections::BTreeMap;

use hcl_edit::expr::{
    BinaryOp, BinaryOperator, Conditional, Expression, ForExpr, Object, ObjectKey, UnaryOp,
    UnaryOperator,
};
use hcl_edit::{Decorated, Ident};

use super::demand::Demand;
use super::error::{EvalError, EvalErrorKind};
use super::evaluator::Evaluator;
use super::types::unify;
use super::value::{Evaluated, Value};

impl Evaluator<'_> {
    pub(in crate::config) fn eval(&self, expression: &Expression) -> Evaluated {
        self.eval_part(expression, &Demand::WHOLE)
    }

    pub(super) fn eval_part(&self, expression: &Expression, demand: &Demand) -> Evaluated {
        self.nested(|| match expression {
            Expression::Null(_) => Ok(Value::Null),
            Expression::Bool(truth) => Ok(Value::Bool(*truth.value())),
            Expression::Number(number) => Value::from_number(number.as_f64().unwrap_or(f64::NAN)),
            Expression::String(text) => Ok(text.as_str().into()),
            Expression::Array(items) => items.iter().map(|item| self.eval(item)).collect(),
            Expression::Object(object) => self.object(object, demand),
            Expression::StringTemplate(template) => self.template(template),
            Expression::HeredocTemplate(heredoc) => self.template(&heredoc.template),
            Expression::Parenthesis(inner) => self.eval_part(inner.inner(), demand),
            Expression::Variable(_) => self.traversal(expression, &[], demand),
            Expression::Traversal(it) => self.traversal(&it.expr, &it.operators, demand),
            Expression::Conditional(conditional) => self.conditional(conditional, demand),
            Expression::FuncCall(call) => self.call(call, demand),
            Expression::UnaryOp(operation) => self.unary(operation),
            Expression::BinaryOp(operation) => self.binary(operation),
            Expression::ForExpr(each) => self.comprehension(each),
        })
    }

    /// The value without its mark, which is added to `marked`.
    pub(super) fn operand(&self, expression: &Expression, marked: &mut bool) -> Evaluated {
        Ok(self.eval(expression)?.peeled(marked))
    }

    /// For an expression whose value is not needed: only a fatal error counts.
    pub(in crate::config) fn unneeded(&self, expression: &Expression) -> Evaluated<Option<Value>> {
        self.unneeded_part(expression, &Demand::WHOLE)
    }

    fn unneeded_part(&self, expression: &Expression, demand: &Demand) -> Evaluated<Option<Value>> {
        match self.eval_part(expression, demand) {
            Err(error) if error.kind == EvalErrorKind::Fatal => Err(error),
            other => Ok(other.ok()),
        }
    }

    fn object(&self, object: &Object, demand: &Demand) -> Evaluated {
        let (mut members, mut marked) = (BTreeMap::new(), false);
        for (key, value) in object {
            let key = match key {
                ObjectKey::Ident(name) => name.as_str().to_owned(),
                ObjectKey::Expression(Expression::Null(_)) => "null".to_owned(),
                ObjectKey::Expression(key) => self.operand(key, &mut marked)?.string()?,
            };
            if let Some(demand) = demand.of_member(&key) {
                members.insert(key, self.eval_part(value.expr(), &demand)?);
            }
        }
        Ok(Value::Map(members).marked_if(marked))
    }

    /// The branch not taken still has a say in the result's type.
    fn conditional(
        &self,
        Conditional { cond_expr, true_expr, false_expr, .. }: &Conditional,
        demand: &Demand,
    ) -> Evaluated {
        let mut marked = false;
        let truth = self.operand(cond_expr, &mut marked)?.bool()?;
        let (taken, other) = if truth { (true_expr, false_expr) } else { (false_expr, true_expr) };
        let other = self.unneeded_part(other, demand)?.unwrap_or(Value::Null).peeled(&mut marked);
        let taken = self.eval_part(taken, demand)?.peeled(&mut marked);
        Ok(unify(vec![taken, other])?.swap_remove(0).marked_if(marked))
    }

    fn unary(&self, operation: &UnaryOp) -> Evaluated {
        let mut marked = false;
        let operand = self.operand(&operation.expr, &mut marked)?;
        let result = match operation.operator.value() {
            UnaryOperator::Neg => Value::Number(-operand.number()?),
            UnaryOperator::Not => Value::Bool(!operand.bool()?),
        };
        Ok(result.marked_if(marked))
    }

    fn binary(&self, operation: &BinaryOp) -> Evaluated {
        let (operator, mut marked) = (*operation.operator.value(), false);
        let left = self.eval(&operation.lhs_expr)?.bare(&mut marked);
        let decides = match operator {
            BinaryOperator::And => !left.bool()?,
            BinaryOperator::Or => left.bool()?,
            _ => false,
        };
        let result = if decides {
            self.unneeded(&operation.rhs_expr)?;
            left.bool()?.into()
        } else {
            operate(operator, &left, &self.eval(&operation.rhs_expr)?.bare(&mut marked))?
        };
        Ok(result.marked_if(marked))
    }

    /// Runs `body` for each entry of a collection, with the loop's names bound.
    pub(super) fn each(
        &self,
        (key_name, value_name): (Option<&Decorated<Ident>>, &Decorated<Ident>),
        collection: Value,
        mut body: impl FnMut() -> Evaluated<()>,
    ) -> Evaluated<()> {
        let entries: Vec<(Value, Value)> = match collection {
            Value::List(items) => (0_usize..).map(Value::from).zip(items).collect(),
            Value::Set(items) => items.into_iter().map(|item| (item.clone(), item)).collect(),
            Value::Map(members) => members.into_iter().map(|(k, v)| (k.into(), v)).collect(),
            other => return Err(other.expected("a list or a map")),
        };
        entries.into_iter().try_for_each(|(key, value)| {
            let names = key_name.zip(Some(key)).into_iter().chain([(value_name, value)]);
            let names = names.map(|(name, value)| (name.as_str().to_owned(), value));
            self.binding(names.collect(), &mut body)
        })
    }

    fn comprehension(&self, each: &ForExpr) -> Evaluated {
        let (mut items, mut groups, mut marked) = (Vec::new(), BTreeMap::new(), false);
        let collection = self.operand(&each.intro.collection_expr, &mut marked)?;
        self.each((each.intro.key_var.as_ref(), &each.intro.value_var), collection, || {
            if let Some(condition) = &each.cond
                && !self.operand(&condition.expr, &mut marked)?.bool()?
            {
                return Ok(());
            }
            let list: &mut Vec<_> = match &each.key_expr {
                Some(key) => groups.entry(self.operand(key, &mut marked)?.string()?).or_default(),
                None => &mut items,
            };
            list.push(self.eval(&each.value_expr)?);
            Ok(())
        })?;
        let member = |(key, mut group): (String, Vec<Value>)| match group.len() {
            _ if each.grouping => Ok((key, Value::List(group))),
            1 => Ok((key, group.remove(0))),
            _ => Err(EvalError::wrong("a `for` makes the same key twice")),
        };
        let result = match each.key_expr {
            Some(_) => Value::Map(groups.into_iter().map(member).collect::<Evaluated<_>>()?),
            None => Value::List(items),
        };
        Ok(result.marked_if(marked))
    }
}

fn operate(operator: BinaryOperator, left: &Value, right: &Value) -> Evaluated {
    let numbers = || Ok::<_, EvalError>((left.number()?, right.number()?));
    let arithmetic = |work: fn(f64, f64) -> f64| {
        let (left, right) = numbers()?;
        Value::from_number(work(left, right))
    };
    let truth = match operator {
        // A list never equals a tuple, nor a map an object, and upstate does not tell them apart.
        BinaryOperator::Eq | BinaryOperator::NotEq if left == right && left.is_collection() => {
            return Err(EvalError::unknown("whether two collections are of one type"));
        }
        BinaryOperator::Eq => left == right,
        BinaryOperator::NotEq => left != right,
        BinaryOperator::And | BinaryOperator::Or => right.bool()?,
        BinaryOperator::Less => numbers().map(|(a, b)| a < b)?,
        BinaryOperator::LessEq => numbers().map(|(a, b)| a <= b)?,
        BinaryOperator::Greater => numbers().map(|(a, b)| a > b)?,
        BinaryOperator::GreaterEq => numbers().map(|(a, b)| a >= b)?,
        BinaryOperator::Plus => return arithmetic(|a, b| a + b),
        BinaryOperator::Minus => return arithmetic(|a, b| a - b),
        BinaryOperator::Mul => return arithmetic(|a, b| a * b),
        BinaryOperator::Div => return arithmetic(|a, b| a / b),
        BinaryOperator::Mod => return arithmetic(|a, b| a % b + 0.0),
    };
    Ok(truth.into())
}
