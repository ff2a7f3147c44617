//! `--include` and `--exclude`.

use clap::Args;

use super::terminal::complain;
use crate::error::Result;
use crate::fleet::Selection;

#[derive(Args)]
pub(super) struct Selecting {
    /// Only the states whose location, or a folder of it, matches, such as 'prod/*'
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,
    /// Leave out the states whose location, or a folder of it, matches
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
}

impl Selecting {
    pub(super) fn selection(&self) -> Result<Selection> {
        Selection::new(&self.include, &self.exclude)
    }

    pub(super) fn is_given(&self) -> bool {
        !self.include.is_empty() || !self.exclude.is_empty()
    }
}

/// `options` are whole, such as `--exclude prod`.
pub(super) fn warn_of_idle(options: &[String]) {
    for option in options {
        complain("warning", &format!("{option} matches no state"));
    }
}
