//! Parses HCL's native syntax within limits. Errors give a line and never quote it.

use std::borrow::Cow;

use hcl_edit::expr::{Expression, ObjectKey};
use hcl_edit::parser;
use hcl_edit::template::Template;

use super::repeated_keys::{self, Tree};
use crate::error::{Error, Result};

/// The parser's time grows with the square of an object's size.
const MAX_ASSIGNMENTS: usize = 20_000;
/// Each costs another pass over the text.
const MAX_REPEATS: usize = 64;
/// The parser's own limits.
const MAX_LEVELS: usize = 64;
const MAX_OPERATORS: usize = 128;
/// Enough for the levels of nesting at which the parser stops.
const STACK_BYTES: usize = 16 << 20;

/// A tree, and the text that its spans refer to, which has the lines of the text that was given.
pub(super) struct Parsed<'t, T> {
    pub(super) tree: T,
    pub(super) text: Cow<'t, str>,
}

pub(crate) fn parse_expression(text: &str) -> Result<Expression> {
    parse(text.trim(), parser::parse_expr).map(|parsed| parsed.tree)
}

pub(crate) fn parse_template(text: &str) -> Result<Template> {
    parse(text, parser::parse_template).map(|parsed| parsed.tree)
}

/// Whether a string of the JSON syntax is more than its text.
pub(crate) fn is_template(text: &str) -> bool {
    text.contains("${") || text.contains("%{")
}

/// `None` for a key that is computed.
pub(crate) fn key_name(key: &ObjectKey) -> Option<&str> {
    match key {
        ObjectKey::Ident(name) => Some(name.as_str()),
        ObjectKey::Expression(name) => name.as_str(),
    }
}

/// Runs one of the parsers on a stack of its own, since the caller's may be nearly used up.
pub(super) fn parse<T: Tree + Send>(
    text: &str,
    parser: fn(&str) -> Result<T, parser::Error>,
) -> Result<Parsed<'_, T>> {
    if text.matches(['=', ':']).count() > MAX_ASSIGNMENTS {
        let problem = format!("it is past the limit of {MAX_ASSIGNMENTS} `=` and `:` signs");
        return Err(Error::config(problem).hint("split it"));
    }
    let work = || parse_with_repeats(text, parser);
    std::thread::scope(|scope| {
        match std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work) {
            Ok(thread) => thread.join().unwrap_or_else(|_| Err(Error::config("not valid HCL"))),
            // The system has no thread to spare, which is no fault of the file's.
            Err(_) => work(),
        }
    })
}

fn parse_with_repeats<T: Tree>(
    text: &str,
    parser: fn(&str) -> Result<T, parser::Error>,
) -> Result<Parsed<'_, T>> {
    let mut text = Cow::Borrowed(text);
    for repeats in 0..=MAX_REPEATS {
        match parser(&text) {
            Ok(mut tree) => {
                if repeats > 0 {
                    tree.unmark();
                }
                return Ok(Parsed { tree, text });
            }
            Err(error) if fails_like(&error, "{a = 1, a = 1}") => {
                repeated_keys::mark(text.to_mut(), error.location().offset(), repeats);
            }
            Err(error) => return Err(syntax_error(&text, &error)),
        }
    }
    let problem = format!("its objects repeat keys more than {MAX_REPEATS} times");
    Err(Error::config(problem).hint("remove the earlier of each, which has no effect"))
}

/// The parser's own error is not kept as the source, since it quotes the line.
fn syntax_error(text: &str, error: &parser::Error) -> Error {
    let invalid = Error::config("not valid HCL").at(format!("line {}", error.location().line()));
    if is_past_a_limit(error) {
        invalid.hint(format!(
            "it is past the limit of {MAX_LEVELS} levels or {MAX_OPERATORS} operators, \
             so simplify it"
        ))
    } else if text.contains('\r') && !text.contains('\n') {
        invalid.hint("its lines end in CR alone, so save it with LF or CRLF")
    } else {
        invalid.hint("correct it")
    }
}

fn is_past_a_limit(error: &parser::Error) -> bool {
    let too_deep = "[".repeat(2 * MAX_LEVELS);
    let too_long = "1 + ".repeat(2 * MAX_OPERATORS) + "1";
    fails_like(error, &too_deep) || fails_like(error, &too_long)
}

/// The parser's errors have no kind, and their wording may change. So the parser is shown an
/// expression with a known fault, to see whether it refuses that in the same way.
fn fails_like(error: &parser::Error, sample: &str) -> bool {
    parser::parse_expr(sample).is_err_and(|refusal| refusal.message() == error.message())
}
