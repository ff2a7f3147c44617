//! The functions that Terraform defines and other tools borrow. A dialect offers them by [`call`].
//!
//! Each family answers `None` to a name or a count of arguments that it lacks.

mod collections;
mod conversions;
mod dispatch;
mod encodings;
mod files;
mod format;
mod limit;
mod strings;
mod yaml;

pub(super) use dispatch::call;
pub(super) use encodings::json_text;
pub(super) use files::BaseFolder;
