//! The `.attrs` file in which Pulumi keeps, on a disk, what an object store keeps as metadata.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::read::read_file;
use super::write::write_whole;
use crate::error::Result;
use crate::state::json::{Raw, Splice};
use crate::store::errors;
use crate::store::net::request::md5_base64;

const EXTENSION: &str = "attrs";

pub(super) fn is_attributes_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == EXTENSION)
}

/// Whether a state's `.attrs` file has the `md5` of other bytes.
pub(super) fn is_stale(state: &Path) -> bool {
    let Ok(text) = fs::read_to_string(state.with_added_extension(EXTENSION)) else { return false };
    let stored = Raw::parse(&text).and_then(Raw::object).and_then(|it| it.string("md5"));
    let Ok(Some(stored)) = stored else { return false };
    let Ok(file) = File::open(state) else { return false };
    read_file(&file).is_ok_and(|bytes| stored != md5_base64(&bytes))
}

/// Brings the `md5` in a state's `.attrs` file up to date, if it has one.
pub(super) fn renew(state: &Path, bytes: &[u8]) -> Result<()> {
    let path = state.with_added_extension(EXTENSION);
    let failed = errors::io("update its .attrs file");
    let text = match fs::read_to_string(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        text => text.map_err(&failed)?,
    };
    let renewed = Raw::parse(&text).and_then(Raw::object).and_then(|attributes| {
        let mut splice = Splice::new(&attributes);
        if attributes.field("md5")?.is_some() {
            splice.set(&attributes, "md5", &md5_base64(bytes).into())?;
        }
        Ok(splice.finish())
    });
    match renewed {
        Ok(renewed) => write_whole(&path, renewed.as_bytes(), Some(&path)).map_err(failed),
        // What is no JSON object holds no checksum.
        Err(_) => Ok(()),
    }
}
