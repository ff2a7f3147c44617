//! Reads HCL files within limits. Errors give a line and never quote it.

use std::io;
use std::path::Path;

use hcl_edit::Span;
use hcl_edit::structure::Body;

use crate::store::read_head;
use crate::text;

const MAX_BYTES: usize = 4 << 20;
const MAX_SIGNS: usize = 20_000;
const STACK_PER_SIGN: usize = 64 << 10;

/// The file's text, or `None` if there is no such file.
pub(super) fn read(path: &Path) -> Result<Option<String>, String> {
    match read_head(path, MAX_BYTES + 1) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error.to_string()),
        Ok(bytes) if bytes.len() > MAX_BYTES => Err("it is larger than 4 MiB".to_owned()),
        Ok(bytes) => {
            Ok(Some(text::decode(&bytes).map_err(|error| error.to_string())?.0.into_owned()))
        }
    }
}

/// Parses the text, and gives what `extract` makes of it.
///
/// The parser recurses on brackets and operators with no limit of its own. So it gets a stack that
/// would do even if every one of them were nested, which costs only address space.
pub(super) fn parse<T: Send>(
    text: &str,
    extract: impl FnOnce(&Body) -> Result<T, String> + Send,
) -> Result<T, String> {
    let signs = text.bytes().filter(|byte| b"([{!?<>=+-*/%&|".contains(byte)).count();
    if signs > MAX_SIGNS {
        return Err(format!("it is past the limit of {MAX_SIGNS} brackets and operators"));
    }
    let work = || match hcl_edit::parser::parse_body(text) {
        Ok(body) => extract(&body),
        Err(error) => Err(format!("line {}: not valid HCL", error.location().line())),
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size((signs + 16) * STACK_PER_SIGN);
        let parser = thread.spawn_scoped(scope, work).map_err(|error| error.to_string())?;
        parser.join().unwrap_or_else(|_| Err("not valid HCL".to_owned()))
    })
}

pub(super) fn line_of(text: &str, item: &impl Span) -> usize {
    text::line_at(text.as_bytes(), item.span().map_or(0, |span| span.start))
}
