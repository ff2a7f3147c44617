//! `yamldecode`. The tools follow neither YAML 1.1 nor 1.2, so what is not sure is refused.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::config::eval::{Demand, EvalError, Evaluated, Evaluator, Value};
use crate::config::yaml::{Content, Spelling, YamlDocument, is_null};

const TRUE: [&str; 11] = ["y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE"];
const FALSE: [&str; 11] =
    ["n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE"];

static DECIMAL: LazyLock<Regex> =
    LazyLock::new(|| constant(r"^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$"));
static DATE: LazyLock<Regex> = LazyLock::new(|| constant("^[0-9]{4}-[0-9]{2}-[0-9]{2}$"));
/// Other dates and times, numbers in other bases, infinity, NaN, and a dash that starts no item.
static UNSURE: LazyLock<Regex> = LazyLock::new(|| {
    let date = "[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}([Tt ].*)?";
    constant(&format!(
        r"^({date}|[-+]?(0[xX][0-9a-fA-F]+|0[oO][0-7]+|\.([iI][nN][fF]|[nN][aA][nN]))|-)$"
    ))
});

fn constant(pattern: &str) -> Regex {
    Regex::new(pattern).expect("it is a constant")
}

pub(super) fn decode(evaluator: &Evaluator<'_>, text: &str, demand: &Demand) -> Evaluated {
    evaluator.spend(16 * text.len())?;
    // The tools' parser may accept what this one refuses, so `try` must not catch it.
    let document = YamlDocument::parse(text.trim_start_matches('\u{feff}'), &[])
        .map_err(|error| EvalError::withheld(error.to_string(), "upstate reads only YAML 1.2"))?;
    if !document.is_whole_text() {
        return Err(EvalError::unknown("YAML with no document, several, or a tab after a colon"));
    }
    Decoder { evaluator, document: &document }.value(0, demand)
}

struct Decoder<'a> {
    evaluator: &'a Evaluator<'a>,
    document: &'a YamlDocument,
}

impl Decoder<'_> {
    /// The evaluator's limits also bound what aliases expand to.
    fn value(&self, node: usize, demand: &Demand) -> Evaluated {
        self.evaluator.nested(|| match self.document.content(node) {
            Content::Null => Ok(Value::Null),
            Content::Scalar(text, spelling) => scalar(text, *spelling),
            Content::Sequence(items) => {
                items.iter().map(|item| self.value(*item, &Demand::WHOLE)).collect()
            }
            Content::Mapping(children) => self.mapping(children, demand),
        })
    }

    /// A later entry wins, even one that `<<` merges in.
    fn mapping(&self, children: &[usize], demand: &Demand) -> Evaluated {
        let mut members = BTreeMap::new();
        for [key, value] in children.as_chunks().0 {
            let key = self.value(*key, &Demand::WHOLE)?.string()?;
            if key == "<<" {
                let Value::Map(merged) = self.value(*value, demand)? else {
                    return Err(EvalError::unknown("a `<<` that merges anything but one mapping"));
                };
                members.extend(merged);
            } else if let Some(demand) = demand.of_member(&key) {
                members.insert(key, self.value(*value, &demand)?);
            }
        }
        Ok(Value::Map(members))
    }
}

fn scalar(text: &str, spelling: Spelling) -> Evaluated {
    let typed = match spelling {
        Spelling::Quoted => return Ok(text.into()),
        Spelling::Tagged => return Err(EvalError::unknown("a YAML tag")),
        Spelling::Plain | Spelling::Block => by_its_look(text)?,
    };
    match typed {
        None => Ok(text.into()),
        Some(value) if spelling == Spelling::Plain => Ok(value),
        Some(_) => Err(EvalError::unknown("a block of YAML text that looks like another type")),
    }
}

/// `None` if it is just its text.
fn by_its_look(text: &str) -> Evaluated<Option<Value>> {
    if is_null(text) {
        return Ok(Some(Value::Null));
    }
    if TRUE.contains(&text) || FALSE.contains(&text) {
        return Ok(Some(TRUE.contains(&text).into()));
    }
    // Most scalars are words, and compiling the patterns takes longer than a unit does.
    if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) {
        return Ok(None);
    }
    if DECIMAL.is_match(text) {
        return Value::from_number(text.parse().unwrap_or(f64::NAN)).map(Some);
    }
    if DATE.is_match(text) {
        let date = text.parse::<jiff::civil::Date>().ok();
        return Ok(date.map(|_| format!("{text}T00:00:00Z").into()));
    }
    if UNSURE.is_match(text) {
        let problem = "upstate cannot be sure of the type of an unquoted value";
        return Err(EvalError::withheld(problem, "put it in quotes"));
    }
    Ok(None)
}
