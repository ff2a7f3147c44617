//! The `.attrs` file in which Pulumi keeps, on a disk, what an object store keeps as metadata.

use std::fs;
use std::io;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};

use super::write::write_whole;
use crate::error::Result;
use crate::state::json::{Raw, Splice};
use crate::store::errors;

const EXTENSION: &str = "attrs";

pub(super) fn is_attributes_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == EXTENSION)
}

/// Brings the `md5` in a state's `.attrs` file up to date, if it has one.
pub(super) fn renew(state: &Path, bytes: &[u8]) -> Result<()> {
    let path = state.with_added_extension(EXTENSION);
    let failed = errors::io("update its .attrs file after writing it");
    let text = match fs::read_to_string(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        text => text.map_err(&failed)?,
    };
    let renewed = Raw::parse(&text).and_then(Raw::object).and_then(|attributes| {
        let mut splice = Splice::new(&attributes);
        if attributes.field("md5")?.is_some() {
            splice.set(&attributes, "md5", &BASE64_STANDARD.encode(Md5::digest(bytes)).into())?;
        }
        Ok(splice.finish())
    });
    match renewed {
        Ok(renewed) => write_whole(&path, renewed.as_bytes(), Some(&path)).map_err(failed),
        // What is no JSON object holds no checksum.
        Err(_) => Ok(()),
    }
}
