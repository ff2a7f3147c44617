//! From a call to the family that has its function, and from its arguments' marks to the result's.

use hcl_edit::expr::FuncCall;

use super::files::{self, BaseFolder};
use super::{collections, conversions, encodings, format, strings, yaml};
use crate::config::eval::{Demand, EvalError, EvalErrorKind, Evaluated, Evaluator, Value};

/// These only move their arguments' parts, each of which keeps its own mark.
const MOVERS: [&str; 7] = ["concat", "element", "keys", "length", "lookup", "merge", "values"];

/// A function that upstate lacks is an error that `try` does not catch.
pub(in crate::config) fn call(
    evaluator: &Evaluator<'_>,
    call: &FuncCall,
    base: &BaseFolder<'_>,
    demand: &Demand,
) -> Evaluated {
    let name = call.name.name.as_str();
    if name == "try" && !call.args.expand_final() {
        let value = first_with_a_value(evaluator, call)?;
        return value.ok_or_else(|| EvalError::wrong("no argument of try() has a value"));
    }
    if name == "can" && call.args.len() == 1 && !call.args.expand_final() {
        return Ok(first_with_a_value(evaluator, call)?.is_some().into());
    }
    let mut marked = false;
    let arguments = evaluator.arguments(call, &mut marked, |place| {
        evaluator.narrowed(demand_on_argument(call, place, demand))
    })?;
    let unmark = if MOVERS.contains(&name) { Value::peeled } else { Value::bare };
    let arguments: Vec<_> = arguments.into_iter().map(|it| unmark(it, &mut marked)).collect();
    match (name, &arguments[..]) {
        ("sensitive", [value]) => return Ok(value.clone().marked_if(true)),
        ("nonsensitive", [value]) => return Ok(value.clone()),
        ("yamldecode", [text]) => {
            let value = yaml::decode(evaluator, &text.string()?, demand);
            return Ok(value.map_err(|error| error.about("yamldecode()"))?.marked_if(marked));
        }
        _ => {}
    }
    match ask_each_family(evaluator, base, name, &arguments) {
        Ok(Some(value)) => Ok(value.marked_if(marked)),
        Ok(None) => {
            Err(EvalError::unknown(&format!("{name}() with {} argument(s)", arguments.len())))
        }
        Err(error) => Err(error.about(&format!("{name}()"))),
    }
}

/// `demand` is that on the call's result.
fn demand_on_argument(call: &FuncCall, place: usize, demand: &Demand) -> Demand {
    let literal_key = call.args.iter().nth(1).and_then(|key| key.as_str());
    match (call.name.name.as_str(), place, literal_key) {
        ("merge", ..) => demand.clone(),
        ("lookup", 0, Some(key)) => demand.under(&[key]),
        _ => Demand::WHOLE,
    }
}

fn ask_each_family(
    evaluator: &Evaluator<'_>,
    base: &BaseFolder<'_>,
    name: &str,
    arguments: &[Value],
) -> Evaluated<Option<Value>> {
    if name.starts_with("regex") || name == "replace" {
        // Compiling a pattern takes far longer than copying a value does.
        evaluator.spend(32 << 10)?;
    }
    for family in
        [strings::call, format::call, collections::call, encodings::call, conversions::call]
    {
        if let Some(value) = family(name, arguments)? {
            return Ok(Some(value));
        }
    }
    files::call(evaluator, base, name, arguments)
}

fn first_with_a_value(evaluator: &Evaluator<'_>, call: &FuncCall) -> Evaluated<Option<Value>> {
    let mut first = None;
    for argument in call.args.iter() {
        if first.is_some() {
            evaluator.unneeded(argument)?;
            continue;
        }
        match evaluator.catching(|| evaluator.eval(argument)) {
            Ok(value) => first = Some(value),
            Err(error) if error.kind == EvalErrorKind::Catchable => {}
            Err(error) => return Err(error),
        }
    }
    Ok(first)
}
