//! Reads HCL files within limits. Errors give a line and never quote it.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use hcl_edit::Span;
use hcl_edit::structure::Body;

use crate::text;

const MAX_BYTES: usize = 4 << 20;
const MAX_DEPTH: usize = 64;
const MAX_OPERATORS: usize = 256;

/// The file's text, or `None` if there is no such file.
pub(super) fn read(path: &Path) -> Result<Option<String>, String> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
    {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error.to_string()),
        Ok(size) if size > MAX_BYTES => Err("it is larger than 4 MiB".to_owned()),
        Ok(_) => Ok(Some(text::decode(&bytes).map_err(|error| error.to_string())?.0.into_owned())),
    }
}

pub(super) fn parse(text: &str) -> Result<Body, String> {
    check_depth(text)?;
    hcl_edit::parser::parse_body(text)
        .map_err(|error| format!("line {}: not valid HCL", error.location().line()))
}

pub(super) fn line_of(text: &str, item: &impl Span) -> usize {
    text::line_at(text.as_bytes(), item.span().map_or(0, |span| span.start))
}

/// The parser recurses on brackets and operators, and would overflow the stack.
///
/// Those in strings and comments count too, which only a contrived file would notice.
fn check_depth(text: &str) -> Result<(), String> {
    let (mut depth, mut operators) = (0_usize, 0_usize);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            b'!' | b'?' | b'-' | b'+' | b'*' | b'|' | b'&' => operators += 1,
            b'\n' => operators = 0,
            _ => {}
        }
        if depth > MAX_DEPTH || operators > MAX_OPERATORS {
            let line = text::line_at(text.as_bytes(), at);
            return Err(format!(
                "line {line}: past the limit of {MAX_DEPTH} nested brackets or \
                 {MAX_OPERATORS} operators in a line"
            ));
        }
    }
    Ok(())
}
