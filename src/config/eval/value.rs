//! Values, and the conversions that OpenTofu makes between them unasked.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::error::EvalError;

pub(crate) type Evaluated<T = Value> = Result<T, EvalError>;

/// Whole numbers below this are exact.
const EXACT: f64 = (1_u64 << 53) as f64;
const MAX_NESTING: usize = 100;

/// Tuples count as lists here, and objects as maps.
#[derive(Clone, PartialEq, PartialOrd)]
pub(crate) enum Value {
    Bool(bool),
    Number(f64),
    String(String),
    List(Vec<Value>),
    /// Sorted, and without repeats.
    Set(Vec<Value>),
    Map(BTreeMap<String, Value>),
    /// It comes from a sensitive or ephemeral variable.
    Sensitive(Box<Value>),
    Null,
}

impl Value {
    /// OpenTofu's numbers have 512 bits. One that 64 bits may have rounded is refused.
    pub(crate) fn from_number(number: f64) -> Evaluated {
        let digits = || number.abs().to_string().trim_matches(['0', '.']).len();
        if number.abs() < EXACT && (number.fract() == 0.0 || digits() <= 13) {
            Ok(Self::Number(number))
        } else {
            Err(EvalError::unknown("a number with so many digits"))
        }
    }

    pub(crate) fn from_json(json: &serde_json::Value) -> Evaluated {
        use serde_json::Value as Json;
        Ok(match json {
            Json::Null => Self::Null,
            Json::Bool(truth) => Self::Bool(*truth),
            Json::Number(number) => Self::from_number(number.as_f64().unwrap_or(f64::NAN))?,
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => items.iter().map(Self::from_json).collect::<Evaluated>()?,
            Json::Object(members) => {
                let members = members.iter().map(|(k, v)| Ok((k.clone(), Self::from_json(v)?)));
                Self::Map(members.collect::<Evaluated<_>>()?)
            }
        })
    }

    pub(crate) fn to_json(&self) -> serde_json::Value {
        match self {
            Self::Null => serde_json::Value::Null,
            Self::Bool(truth) => (*truth).into(),
            Self::Number(number) if number.fract() == 0.0 => (*number as i64).into(),
            Self::Number(number) => (*number).into(),
            Self::String(text) => text.as_str().into(),
            Self::List(items) | Self::Set(items) => items.iter().map(Self::to_json).collect(),
            Self::Map(members) => members.iter().map(|(k, v)| (k.clone(), v.to_json())).collect(),
            Self::Sensitive(value) => value.to_json(),
        }
    }

    pub(crate) fn set(mut items: Vec<Self>) -> Self {
        items.sort_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal));
        items.dedup();
        Self::Set(items)
    }

    pub(crate) fn expected(&self, what: &str) -> EvalError {
        let found = match self {
            Self::Null => "null",
            Self::Bool(_) => "a bool",
            Self::Number(_) => "a number",
            Self::String(_) => "a string",
            Self::List(_) => "a list",
            Self::Set(_) => "a set",
            Self::Map(_) => "a map",
            Self::Sensitive(value) => return value.expected(what),
        };
        EvalError::wrong(format!("expected {what}, but found {found}"))
    }

    pub(crate) fn string(&self) -> Evaluated<String> {
        match self {
            Self::String(text) => Ok(text.clone()),
            Self::Bool(truth) => Ok(truth.to_string()),
            Self::Number(number) => Ok(number.to_string()),
            _ => Err(self.expected("a string")),
        }
    }

    pub(crate) fn number(&self) -> Evaluated<f64> {
        match self {
            Self::Number(number) => Ok(*number),
            Self::String(text) => match text.parse::<f64>() {
                Ok(number) if !number.is_nan() => Self::from_number(number).map(|_| number),
                _ => Err(self.expected("a number")),
            },
            _ => Err(self.expected("a number")),
        }
    }

    pub(crate) fn whole(&self) -> Evaluated<i64> {
        let number = self.number()?;
        if number.fract() != 0.0 {
            return Err(EvalError::wrong("a number is not whole"));
        }
        Ok(number as i64)
    }

    pub(crate) fn bool(&self) -> Evaluated<bool> {
        match self {
            Self::Bool(truth) => Ok(*truth),
            Self::String(text) if text == "true" || text == "1" => Ok(true),
            Self::String(text) if text == "false" || text == "0" => Ok(false),
            _ => Err(self.expected("true or false")),
        }
    }

    pub(crate) fn items(&self) -> Evaluated<&[Self]> {
        match self {
            Self::List(items) | Self::Set(items) => Ok(items),
            _ => Err(self.expected("a list")),
        }
    }

    pub(crate) fn strings(&self) -> Evaluated<Vec<String>> {
        self.items()?.iter().map(Self::string).collect()
    }

    pub(crate) fn members(&self) -> Evaluated<&BTreeMap<String, Self>> {
        match self {
            Self::Map(members) => Ok(members),
            _ => Err(self.expected("a map")),
        }
    }

    /// As it stands after `-backend-config=NAME=`: a collection is JSON.
    pub(crate) fn to_option_text(&self) -> String {
        self.string().unwrap_or_else(|_| self.to_json().to_string())
    }

    /// A map's member, unless it is missing or null. Null counts as a map with none.
    pub(crate) fn into_member(self, name: &str) -> Evaluated<Option<Self>> {
        match self {
            Self::Null => Ok(None),
            Self::Map(mut members) => Ok(members.remove(name).filter(|it| *it != Self::Null)),
            _ => Err(self.expected("a map")),
        }
    }

    pub(crate) fn is_collection(&self) -> bool {
        matches!(self, Self::List(_) | Self::Set(_) | Self::Map(_))
    }

    /// Without its own mark, which is added to `marked`. Its parts keep theirs.
    pub(crate) fn peeled(self, marked: &mut bool) -> Self {
        let Self::Sensitive(value) = self else { return self };
        *marked = true;
        value.peeled(marked)
    }

    /// Without any mark at any depth.
    pub(crate) fn bare(self, marked: &mut bool) -> Self {
        match self.peeled(marked) {
            Self::List(items) => items.into_iter().map(|item| item.bare(marked)).collect(),
            Self::Set(items) => Self::set(items.into_iter().map(|it| it.bare(marked)).collect()),
            Self::Map(members) => {
                Self::Map(members.into_iter().map(|(k, v)| (k, v.bare(marked))).collect())
            }
            scalar => scalar,
        }
    }

    pub(crate) fn marked_if(self, marked: bool) -> Self {
        if marked { Self::Sensitive(Box::new(self.peeled(&mut true))) } else { self }
    }

    /// Roughly the bytes that it takes, unless it is nested too deep.
    pub(crate) fn weight(&self, depth: usize) -> Option<usize> {
        let inner = |value: &Self| value.weight(depth + 1);
        let parts = match self {
            _ if depth > MAX_NESTING => None,
            Self::String(text) => Some(text.len()),
            Self::List(items) | Self::Set(items) => items.iter().map(inner).sum(),
            Self::Map(members) => members.iter().map(|(k, v)| Some(k.len() + inner(v)?)).sum(),
            Self::Sensitive(value) => inner(value),
            _ => Some(0),
        };
        Some(parts? + size_of::<Self>())
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(text)
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Bool(truth)
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Number(count as f64)
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}
