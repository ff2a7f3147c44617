//! `check --format html`: one page that asks for nothing else, with the gravest first.

use askama::Template;

use super::causes::Causes;
use super::summary::Summary;
use crate::cli::printer::html::{SCRIPT, STYLE, hash, render};
use crate::cli::terminal::{count, harmless, word};

/// More causes than this start folded.
const MAX_UNFOLDED: usize = 25;

#[derive(Template)]
#[template(path = "check.html", config = "src/cli/printer/page/askama.toml")]
struct Page<'a> {
    causes: &'a Causes,
    summary: &'a Summary,
}

pub(super) fn report(causes: &Causes, summary: &Summary) -> String {
    render(&Page { causes, summary })
}
