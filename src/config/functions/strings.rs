//! Functions on strings.

use std::sync::LazyLock;

use regex::{Captures, Regex, RegexBuilder};

use super::limit::fits;
use crate::config::eval::{EvalError, Evaluated, Value};

pub(super) fn call(name: &str, arguments: &[Value]) -> Evaluated<Option<Value>> {
    let text = |index: usize| arguments[index].string();
    Ok(Some(match (name, arguments) {
        ("lower", [_]) => text(0)?.chars().map(lower).collect::<String>().into(),
        ("upper", [_]) => text(0)?.chars().map(upper).collect::<String>().into(),
        ("title", [_]) => title(&text(0)?).into(),
        ("chomp", [_]) => text(0)?.trim_end_matches(['\n', '\r']).into(),
        ("trimspace", [_]) => text(0)?.trim().into(),
        ("trim", [_, _]) => {
            let unwanted: std::collections::HashSet<_> = text(1)?.chars().collect();
            text(0)?.trim_matches(|letter| unwanted.contains(&letter)).into()
        }
        ("trimprefix", [_, _]) => text(0)?.strip_prefix(&text(1)?).unwrap_or(&text(0)?).into(),
        ("trimsuffix", [_, _]) => text(0)?.strip_suffix(&text(1)?).unwrap_or(&text(0)?).into(),
        ("startswith", [_, _]) => text(0)?.starts_with(&text(1)?).into(),
        ("endswith", [_, _]) => text(0)?.ends_with(&text(1)?).into(),
        ("strcontains", [_, _]) => text(0)?.contains(&text(1)?).into(),
        ("strrev", [_]) => letters(&text(0)?)?.iter().rev().collect::<String>().into(),
        ("length", [Value::String(text)]) => letters(text)?.len().into(),
        ("substr", [_, offset, length]) => {
            let (letters, offset) = (letters(&text(0)?)?, offset.whole()?);
            let start = if offset < 0 { letters.len() as i64 + offset } else { offset };
            let rest = letters.iter().skip(usize::try_from(start).unwrap_or(0));
            let length = usize::try_from(length.whole()?).unwrap_or(usize::MAX);
            rest.take(length).collect::<String>().into()
        }
        ("split", [_, _]) => {
            let (separator, whole) = (text(0)?, text(1)?);
            fits(whole.matches(&separator).count(), size_of::<Value>())?;
            if separator.is_empty() {
                whole.chars().map(String::from).collect()
            } else {
                whole.split(&separator).collect()
            }
        }
        ("join", [_, lists @ ..]) if !lists.is_empty() => {
            let parts = lists.iter().map(Value::strings).collect::<Evaluated<Vec<_>>>()?.concat();
            fits(parts.len(), text(0)?.len())?;
            parts.join(&text(0)?).into()
        }
        ("replace", [_, _, _]) => replace(&text(0)?, &text(1)?, &text(2)?)?.into(),
        ("regex", [_, _]) => {
            let (pattern, whole) = (pattern(&text(0)?)?, text(1)?);
            fits(pattern.captures_len(), whole.len())?;
            let found = pattern.captures(&whole);
            groups(
                &pattern,
                &found.ok_or_else(|| EvalError::wrong("the pattern matches nothing"))?,
            )?
        }
        ("regexall", [_, _]) => {
            let (pattern, whole) = (pattern(&text(0)?)?, text(1)?);
            fits(pattern.captures_len() * size_of::<Value>(), whole.len())?;
            pattern.captures_iter(&whole).map(|it| groups(&pattern, &it)).collect::<Evaluated>()?
        }
        _ => return Ok(None),
    }))
}

/// OpenTofu counts what a reader sees as one letter. Text in which that is not one `char` is refused.
pub(super) fn letters(text: &str) -> Evaluated<Vec<char>> {
    static JOINING: LazyLock<Regex> = LazyLock::new(|| {
        let classes = r"\p{gcb=Extend}\p{gcb=SpacingMark}\p{gcb=Prepend}\p{gcb=ZWJ}\p{gcb=RI}";
        Regex::new(&format!(r"[{classes}\p{{gcb=V}}\p{{gcb=T}}]")).expect("it is a constant")
    });
    if text.contains("\r\n") || !text.is_ascii() && JOINING.is_match(text) {
        return Err(EvalError::unknown("the length of text with combining characters"));
    }
    Ok(text.chars().collect())
}

/// Go changes case one letter for one, so ß stays as it is.
fn upper(letter: char) -> char {
    let mut upper = letter.to_uppercase();
    upper.next().filter(|_| upper.next().is_none()).unwrap_or(letter)
}

fn lower(letter: char) -> char {
    letter.to_lowercase().next().unwrap_or(letter)
}

fn title(text: &str) -> String {
    let parts_words =
        |c: char| c.is_whitespace() || c.is_ascii() && !c.is_alphanumeric() && c != '_';
    let pairs = std::iter::once(' ').chain(text.chars()).zip(text.chars());
    pairs.map(|(before, letter)| if parts_words(before) { upper(letter) } else { letter }).collect()
}

/// What is sought is a pattern if it stands between slashes.
fn replace(whole: &str, sought: &str, replacement: &str) -> Evaluated<String> {
    let Some(source) = sought.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) else {
        fits(whole.matches(sought).count(), replacement.len())?;
        return Ok(whole.replace(sought, replacement));
    };
    let pattern = pattern(source)?;
    fits(pattern.find_iter(whole).count(), replacement.len())?;
    fits(replacement.matches('$').count(), whole.len())?;
    Ok(pattern.replace_all(whole, replacement).into_owned())
}

/// Go's syntax, in which `\d`, `\s`, `\w` and `\b` know only ASCII.
fn pattern(source: &str) -> Evaluated<Regex> {
    let (mut translated, mut letters) = (String::new(), source.chars());
    while let Some(letter) = letters.next() {
        match (letter == '\\').then(|| letters.next()).flatten() {
            None => translated.push(letter),
            Some('d') => translated += "[0-9]",
            Some('D') => translated += "[^0-9]",
            Some('w') => translated += "[0-9A-Za-z_]",
            Some('W') => translated += "[^0-9A-Za-z_]",
            Some('s') => translated += r"[\t\n\f\r ]",
            Some('S') => translated += r"[^\t\n\f\r ]",
            Some('b') => translated += r"(?-u:\b)",
            Some(plain @ ('<' | '>')) => translated.push(plain),
            Some(other) => translated.extend(['\\', other]),
        }
    }
    let compiled = RegexBuilder::new(&translated).size_limit(1 << 20).build();
    compiled.map_err(|_| EvalError::unknown("this regular expression"))
}

/// The match itself, a list of its groups, or a map of its named groups.
fn groups(pattern: &Regex, found: &Captures<'_>) -> Evaluated {
    let text = |group: Option<regex::Match<'_>>| group.map_or(Value::Null, |it| it.as_str().into());
    let names: Vec<_> = pattern.capture_names().flatten().collect();
    match (found.len() - 1, names.len()) {
        (0, _) => Ok(text(found.get(0))),
        (_, 0) => Ok(found.iter().skip(1).map(text).collect()),
        (all, named) if all == named => Ok(Value::Map(
            names.into_iter().map(|it| (it.to_owned(), text(found.name(it)))).collect(),
        )),
        _ => Err(EvalError::wrong("the pattern has both named and unnamed groups")),
    }
}
