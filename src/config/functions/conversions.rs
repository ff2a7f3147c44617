//! Conversions between types, and functions on numbers.

use crate::config::eval::{EvalError, Evaluated, Type, Value};

pub(super) fn call(name: &str, arguments: &[Value]) -> Evaluated<Option<Value>> {
    let any = || Box::new(Type::Any);
    let numbers = || arguments.iter().map(Value::number).collect::<Evaluated<Vec<_>>>();
    Ok(Some(match (name, arguments) {
        ("tostring", [value]) => Type::String.convert(value)?,
        ("tonumber", [value]) => Type::Number.convert(value)?,
        ("tobool", [value]) => Type::Bool.convert(value)?,
        ("tolist", [value]) => Type::List(any()).convert(value)?,
        ("toset", [value]) => Type::Set(any()).convert(value)?,
        ("tomap", [value]) => Type::Map(any()).convert(value)?,
        ("abs", [number]) => Value::Number(number.number()?.abs()),
        // Adding zero turns -0 into 0.
        ("ceil", [number]) => Value::Number(number.number()?.ceil() + 0.0),
        ("floor", [number]) => Value::Number(number.number()?.floor() + 0.0),
        ("max", [_, ..]) => Value::Number(numbers()?.into_iter().fold(f64::MIN, f64::max)),
        ("min", [_, ..]) => Value::Number(numbers()?.into_iter().fold(f64::MAX, f64::min)),
        ("parseint", [Value::String(digits), base]) => {
            let base = u32::try_from(base.whole()?).ok().filter(|base| (2..=36).contains(base));
            let base = base.ok_or_else(|| EvalError::unknown("a base outside 2 to 36"))?;
            match i64::from_str_radix(digits, base) {
                Ok(number) => Value::from_number(number as f64)?,
                Err(_) if digits.len() > 12 => return Err(EvalError::unknown("so many digits")),
                Err(_) => return Err(EvalError::wrong("a string is no number in that base")),
            }
        }
        _ => return Ok(None),
    }))
}
