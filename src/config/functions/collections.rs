//! Functions on lists, sets and maps.

use std::collections::{BTreeMap, HashSet};

use crate::config::eval::{EvalError, Evaluated, Value, unify};

/// OpenTofu's own limit.
const MAX_RANGE: usize = 1024;

pub(super) fn call(name: &str, arguments: &[Value]) -> Evaluated<Option<Value>> {
    let lacks = |what: &str| EvalError::wrong(format!("there is no {what}"));
    let lists = || arguments.iter().map(Value::items).collect::<Evaluated<Vec<_>>>();
    let is_filled = |value: &Value| *value != Value::Null && *value != "".into();
    let truths = |list: &Value| {
        let truth = |item: &Value| if *item == Value::Null { Ok(false) } else { item.bool() };
        list.items()?.iter().map(truth).collect::<Evaluated<Vec<_>>>()
    };
    Ok(Some(match (name, arguments) {
        ("length", [Value::Map(members)]) => members.len().into(),
        ("length", [list]) => list.items()?.len().into(),
        ("keys", [map]) => map.members()?.keys().cloned().collect(),
        ("values", [map]) => map.members()?.values().cloned().collect(),
        ("lookup", [map, key, default @ ..]) if default.len() <= 1 => {
            let found = map.members()?.get(&key.string()?).or(default.first());
            found.ok_or_else(|| lacks("such key"))?.clone()
        }
        ("merge", _) => {
            let mut merged = BTreeMap::new();
            for map in arguments.iter().filter(|map| **map != Value::Null) {
                merged.extend(map.members()?.clone());
            }
            Value::Map(merged)
        }
        ("zipmap", [keys, values]) if keys.items()?.len() == values.items()?.len() => {
            Value::Map(keys.strings()?.into_iter().zip(values.items()?.iter().cloned()).collect())
        }
        ("zipmap", [_, _]) => return Err(EvalError::wrong("the lists differ in length")),
        ("concat", [_, ..]) => Value::List(lists()?.concat()),
        ("element", [Value::List(items), index]) => {
            let index = index.whole()?.checked_rem_euclid(items.len() as i64);
            items[index.ok_or_else(|| lacks("item"))? as usize].clone()
        }
        ("slice", [Value::List(items), start, end]) => {
            let bounds =
                usize::try_from(start.whole()?).ok().zip(usize::try_from(end.whole()?).ok());
            let part = bounds.and_then(|(start, end)| items.get(start..end));
            Value::List(part.ok_or_else(|| lacks("such range"))?.to_vec())
        }
        ("index", [Value::List(items), item]) => {
            items.iter().position(|it| it == item).ok_or_else(|| lacks("such item"))?.into()
        }
        ("contains", [list, item]) => list.items()?.contains(item).into(),
        ("one", [list]) => match list.items()? {
            [] => Value::Null,
            [only] => only.clone(),
            _ => return Err(EvalError::wrong("the list has several items")),
        },
        ("coalesce", _) => {
            unify(arguments.to_vec())?.into_iter().find(is_filled).ok_or_else(|| lacks("value"))?
        }
        ("coalescelist", _) => {
            let found = lists()?.into_iter().find(|list| !list.is_empty());
            Value::List(found.ok_or_else(|| lacks("list with items"))?.to_vec())
        }
        ("compact", [list]) => list
            .items()?
            .iter()
            .filter(|it| is_filled(it))
            .map(Value::string)
            .collect::<Evaluated>()?,
        ("distinct", [list]) => {
            let mut seen = HashSet::new();
            let items = unify(list.items()?.to_vec())?.into_iter();
            items.filter(|item| seen.insert(item.to_json().to_string())).collect()
        }
        ("flatten", [list]) => Value::List(flatten(list.items()?)),
        ("reverse", [list]) => list.items()?.iter().rev().cloned().collect(),
        ("sort", [list]) => {
            let mut strings = list.strings()?;
            strings.sort();
            strings.into_iter().collect()
        }
        ("setunion", [_, ..]) => Value::set(unify(lists()?.concat())?),
        ("alltrue", [list]) => (!truths(list)?.contains(&false)).into(),
        ("anytrue", [list]) => truths(list)?.contains(&true).into(),
        ("sum", [list]) if list.items()?.is_empty() => return Err(lacks("item")),
        ("sum", [list]) => {
            let add = |sum: Value, item: &Value| Value::from_number(sum.number()? + item.number()?);
            list.items()?.iter().try_fold(Value::Number(0.0), add)?
        }
        ("range", _) if arguments.iter().any(|it| it.number().is_ok() && it.whole().is_err()) => {
            return Err(EvalError::unknown("a range of fractions"));
        }
        ("range", [end]) => range(0, end.whole()?, None)?,
        ("range", [start, end]) => range(start.whole()?, end.whole()?, None)?,
        ("range", [start, end, step]) => range(start.whole()?, end.whole()?, Some(step.whole()?))?,
        _ => return Ok(None),
    }))
}

fn flatten(items: &[Value]) -> Vec<Value> {
    items
        .iter()
        .flat_map(|item| item.items().map_or_else(|_| vec![item.clone()], flatten))
        .collect()
}

fn range(start: i64, end: i64, step: Option<i64>) -> Evaluated {
    let step = step.unwrap_or(if end < start { -1 } else { 1 });
    let numbers = std::iter::successors(Some(start), |number| number.checked_add(step));
    let numbers = numbers.take_while(|number| if step < 0 { *number > end } else { *number < end });
    let numbers: Vec<_> = numbers.take(MAX_RANGE + 1).map(|it| Value::Number(it as f64)).collect();
    if numbers.len() > MAX_RANGE || step == 0 || (end - start).signum() == -step.signum() {
        return Err(EvalError::wrong(format!("the range does not end within {MAX_RANGE} steps")));
    }
    Ok(Value::List(numbers))
}
