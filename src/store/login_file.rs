//! A file in which one of the tools keeps its user's tokens.

use std::path::Path;

use serde_json::Value;

use super::backends::local::read_head;
use crate::error::{Error, ErrorKind, Result};
use crate::text;

const MAX_BYTES: usize = 1 << 20;

/// `None` if there is no such file.
pub(super) fn read(path: &Path) -> Result<Option<String>> {
    if !path.is_file() {
        return Ok(None);
    }
    let bytes = read_head(path, MAX_BYTES + 1).map_err(|it| Error::of(ErrorKind::Io, it))?;
    if bytes.len() > MAX_BYTES {
        return Err(Error::config("it is larger than 1 MiB").hint("shorten it"));
    }
    let (text, _) = text::decode(&bytes).map_err(|it| Error::of(ErrorKind::Config, it))?;
    Ok(Some(text.into()))
}

/// The parser's own error is not kept, since it might quote a token.
pub(super) fn parse_json(text: &str) -> Result<Value> {
    serde_json::from_str(text).map_err(|error| {
        let invalid = Error::config("not valid JSON").at(format!("line {}", error.line()));
        invalid.hint("correct it, or remove it and log in again")
    })
}
