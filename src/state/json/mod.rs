//! JSON as borrowed text: indexed one level at a time, and rewritten by replacing byte ranges.

mod raw;
mod splice;
mod style;

pub(crate) use raw::{Object, Raw};
pub(crate) use splice::Splice;
pub(crate) use style::{compact, indented};
