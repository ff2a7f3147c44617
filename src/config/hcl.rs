//! Parses HCL's native syntax within limits. Errors give a line and never quote it.

use hcl_edit::parser;

use crate::error::{Error, ErrorKind, Result};

/// The parser's time grows with the square of an object's size.
const MAX_ASSIGNMENTS: usize = 20_000;
/// The parser's own limits.
const MAX_LEVELS: usize = 64;
const MAX_OPERATORS: usize = 128;
/// Enough for the levels of nesting at which the parser stops.
const STACK_BYTES: usize = 16 << 20;

/// Runs one of the parsers on a stack of its own, since the caller's may be nearly used up.
pub(super) fn parse<T: Send>(
    text: &str,
    parser: fn(&str) -> Result<T, parser::Error>,
) -> Result<T> {
    if text.matches(['=', ':']).count() > MAX_ASSIGNMENTS {
        let problem = format!("it is past the limit of {MAX_ASSIGNMENTS} `=` and `:` signs");
        return Err(Error::config(problem).hint("split it"));
    }
    let work = || parser(text).map_err(|error| syntax_error(text, &error));
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread = thread.map_err(|error| Error::of(ErrorKind::Io, error))?;
        thread.join().unwrap_or_else(|_| Err(Error::config("not valid HCL")))
    })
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

/// The parser's errors have no kind, and their wording may change. So the parser is shown an
/// expression past each limit, to see whether it refuses that in the same way.
fn is_past_a_limit(error: &parser::Error) -> bool {
    let too_deep = "[".repeat(2 * MAX_LEVELS);
    let too_long = "1 + ".repeat(2 * MAX_OPERATORS) + "1";
    [too_deep, too_long].iter().any(|sample| {
        parser::parse_expr(sample).is_err_and(|refusal| refusal.message() == error.message())
    })
}
