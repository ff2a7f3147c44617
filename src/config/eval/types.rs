//! Type constraints, and conversion to them.

use std::collections::BTreeMap;

use hcl_edit::expr::{Expression, ObjectKey};

use super::error::EvalError;
use super::evaluator::Evaluator;
use super::value::{Evaluated, Value};
use crate::config::hcl;
use crate::config::syntax::{NodeKind, SyntaxNode};

pub(crate) enum Type {
    Any,
    String,
    Number,
    Bool,
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
    Tuple(Vec<Type>),
    /// Each attribute's type and, if it is optional, its default.
    Object(BTreeMap<String, (Type, Option<Value>)>),
}

impl Type {
    /// In JSON, a type is native syntax inside a string.
    pub(in crate::config) fn of_node(
        node: &SyntaxNode,
        constants: &Evaluator<'_>,
    ) -> Evaluated<Self> {
        let read = if let NodeKind::Expression(expression) = &node.kind {
            Self::read(expression, constants)
        } else {
            match hcl::parse(node.literal().unwrap_or_default(), hcl_edit::parser::parse_expr)
                .map(|it| it.tree)
            {
                Ok(expression) => Self::read(&expression, constants),
                Err(_) => Err(no_type()),
            }
        };
        read.map_err(|error| error.at(&node.place))
    }

    /// `constants` evaluates the defaults of optional attributes.
    fn read(expression: &Expression, constants: &Evaluator<'_>) -> Evaluated<Self> {
        let read = |inner: &Expression| Self::read(inner, constants);
        let (name, arguments) = match expression {
            Expression::Variable(name) => (name.as_str(), Vec::new()),
            // As Terraform 0.11 wrote it.
            Expression::String(name) => (name.as_str(), Vec::new()),
            Expression::Parenthesis(inner) => return read(inner.inner()),
            Expression::FuncCall(call) => (call.name.name.as_str(), call.args.iter().collect()),
            _ => return Err(no_type()),
        };
        let element = || arguments.first().map_or(Ok(Self::Any), |it| read(it)).map(Box::new);
        Ok(match (name, &arguments[..]) {
            ("any", []) => Self::Any,
            ("string", []) => Self::String,
            ("number", []) => Self::Number,
            ("bool", []) => Self::Bool,
            ("list", [] | [_]) => Self::List(element()?),
            ("set", [_]) => Self::Set(element()?),
            ("map", [] | [_]) => Self::Map(element()?),
            ("tuple", [Expression::Array(items)]) => {
                Self::Tuple(items.iter().map(read).collect::<Evaluated<_>>()?)
            }
            ("object", [Expression::Object(attributes)]) => {
                let attribute = |(key, value): (&ObjectKey, &hcl_edit::expr::ObjectValue)| {
                    let name = key.as_ident().ok_or_else(no_type)?.as_str().to_owned();
                    let call = value.expr().as_func_call();
                    let Some(call) = call.filter(|it| it.name.name.as_str() == "optional") else {
                        return Ok((name, (read(value.expr())?, None)));
                    };
                    let default = call.args.get(1).map_or(Ok(Value::Null), |it| constants.eval(it));
                    Ok((name, (read(call.args.get(0).ok_or_else(no_type)?)?, Some(default?))))
                };
                Self::Object(attributes.iter().map(attribute).collect::<Evaluated<_>>()?)
            }
            _ => return Err(no_type()),
        })
    }

    /// Whether text from a command line is the value itself, and not HCL.
    pub(crate) fn is_primitive(&self) -> bool {
        matches!(self, Self::String | Self::Number | Self::Bool)
    }

    pub(crate) fn convert(&self, value: &Value) -> Evaluated {
        self.convert_within(value, &mut 1_000_000)
    }

    /// Defaults nested in defaults can multiply, so `room` counts the parts that may yet be made.
    fn convert_within(&self, value: &Value, room: &mut usize) -> Evaluated {
        *room = room.checked_sub(1).ok_or_else(EvalError::too_large)?;
        let mut all = |element: &Self, items: Vec<&Value>| {
            let items = items.into_iter().map(|item| element.convert_within(item, room));
            let items = items.collect::<Evaluated<_>>()?;
            if matches!(element, Self::Any) { unify(items) } else { Ok(items) }
        };
        Ok(match self {
            _ if *value == Value::Null => Value::Null,
            Self::Any => value.clone(),
            Self::String => value.string()?.into(),
            Self::Number => Value::Number(value.number()?),
            Self::Bool => value.bool()?.into(),
            Self::List(element) => Value::List(all(element, value.items()?.iter().collect())?),
            Self::Set(element) => Value::set(all(element, value.items()?.iter().collect())?),
            Self::Map(element) => {
                let members = value.members()?;
                let values = all(element, members.values().collect())?;
                Value::Map(members.keys().cloned().zip(values).collect())
            }
            Self::Tuple(types) if types.len() != value.items()?.len() => {
                return Err(EvalError::wrong(format!("expected a list of {} items", types.len())));
            }
            Self::Tuple(types) => {
                let items = types.iter().zip(value.items()?);
                items.map(|(it, item)| it.convert_within(item, room)).collect::<Evaluated>()?
            }
            Self::Object(attributes) => {
                let (members, mut object) = (value.members()?, BTreeMap::new());
                for (name, (wanted, default)) in attributes {
                    let member = match (members.get(name), default) {
                        (None | Some(Value::Null), Some(default)) => {
                            let parts = default.weight(0).unwrap_or(usize::MAX) / 64;
                            *room = room.saturating_sub(parts);
                            default
                        }
                        (Some(member), _) => member,
                        (None, None) => {
                            return Err(EvalError::wrong(format!("`{name}` is missing")));
                        }
                    };
                    object.insert(name.clone(), wanted.convert_within(member, room)?);
                }
                Value::Map(object)
            }
        })
    }
}

fn no_type() -> EvalError {
    EvalError::fatal("this is no type", "correct it")
}

/// Gives the values one type: numbers and bools beside a string become strings.
pub(crate) fn unify(values: Vec<Value>) -> Evaluated<Vec<Value>> {
    let kind = |value: &Value| match value {
        Value::Null | Value::Sensitive(_) => None,
        Value::Bool(_) => Some('b'),
        Value::Number(_) => Some('n'),
        Value::String(_) => Some('s'),
        Value::List(_) | Value::Set(_) => Some('l'),
        Value::Map(_) => Some('m'),
    };
    let kinds: std::collections::BTreeSet<_> = values.iter().filter_map(kind).collect();
    if kinds.len() <= 1 {
        return Ok(values);
    }
    if !kinds.contains(&'s') || values.iter().any(Value::is_collection) {
        return Err(EvalError::wrong("values that must have one type have several"));
    }
    let as_string =
        |value| if kind(&value).is_some() { Type::String.convert(&value) } else { Ok(value) };
    values.into_iter().map(as_string).collect()
}
