//! `format` and `formatlist`, with the verbs `%s`, `%d`, `%v`, `%t`, `%q` and `%x`.

use std::sync::LazyLock;

use regex::Regex;

use super::encodings::json_text;
use super::limit::fits;
use super::strings::letters;
use crate::config::eval::{EvalError, Evaluated, Value};

static VERB: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)%([-0]?)([1-9][0-9]{0,3})?(?:\.([0-9]{1,4}))?(?:\[([1-9][0-9]{0,3})\])?(.?)")
        .expect("it is a constant")
});

pub(super) fn call(name: &str, arguments: &[Value]) -> Evaluated<Option<Value>> {
    Ok(Some(match (name, arguments) {
        ("format", [template, values @ ..]) => format(&template.string()?, values)?.into(),
        ("formatlist", [template, values @ ..]) => {
            let mut lengths = values.iter().filter_map(|it| it.items().ok().map(<[_]>::len));
            let length = lengths.next().unwrap_or(1);
            if lengths.any(|other| other != length) {
                return Err(EvalError::wrong("the lists differ in length"));
            }
            let (template, mut bytes) = (template.string()?, 0);
            let row = |index: usize| {
                let row = values.iter().map(|it| it.items().map_or(it, |items| &items[index]));
                let row: Vec<_> = row.cloned().collect();
                let text = format(&template, &row)?;
                bytes += text.len() + row.iter().filter_map(|it| it.weight(0)).sum::<usize>();
                fits(1, bytes).map(|()| text)
            };
            (0..length).map(row).collect::<Evaluated>()?
        }
        _ => return Ok(None),
    }))
}

fn format(template: &str, values: &[Value]) -> Evaluated<String> {
    let (mut out, mut copied, mut next, mut used) = (String::new(), 0, 0, 0);
    for found in VERB.captures_iter(template) {
        let whole = found.get_match();
        out += &template[copied..whole.start()];
        copied = whole.end();
        if whole.as_str() == "%%" {
            out.push('%');
            continue;
        }
        let number = |group| found.get(group).and_then(|it| it.as_str().parse::<usize>().ok());
        let (flag, width, precision, verb) = (&found[1], number(2), number(3), &found[5]);
        next = number(4).unwrap_or(next + 1);
        used = used.max(next);
        let value =
            values.get(next - 1).ok_or_else(|| EvalError::wrong("there are too few values"))?;
        let text = match (verb, precision, value) {
            ("s", None, _) | ("v", None, Value::String(_) | Value::Bool(_)) => value.string()?,
            ("s", Some(most @ 1..), _) => letters(&value.string()?)?.iter().take(most).collect(),
            ("q", None, _) => json_text(&value.string()?.into()),
            ("t", None, _) if width.is_none() => value.bool()?.to_string(),
            ("d", None, _) if flag == "0" => format!("{:01$}", value.whole()?, width.unwrap_or(0)),
            ("d", None, _) => value.whole()?.to_string(),
            ("x", None, _) if value.whole()? >= 0 => format!("{:x}", value.whole()?),
            // Outside this range a number gets an exponent.
            ("v", None, Value::Number(n)) if *n == 0.0 || (1e-4..1e6).contains(&n.abs()) => {
                n.to_string()
            }
            ("v", None, Value::Null | Value::List(_) | Value::Set(_) | Value::Map(_)) => {
                json_text(value)
            }
            _ => return Err(EvalError::unknown("this verb")),
        };
        let lacking = match width {
            Some(width) => width.saturating_sub(letters(&text)?.len()),
            None => 0,
        };
        out += &match flag {
            "-" => text + &" ".repeat(lacking),
            "0" => "0".repeat(lacking) + &text,
            _ => " ".repeat(lacking) + &text,
        };
        fits(1, out.len())?;
    }
    if used < values.len() {
        return Err(EvalError::wrong("there are too many values"));
    }
    Ok(out + &template[copied..])
}
