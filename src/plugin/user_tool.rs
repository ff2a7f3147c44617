//! The user's own `tofu` and `terraform`.

use std::path::PathBuf;

use crate::system::path_in;

/// In the order in which they are preferred.
pub(crate) const NAMES: [&str; 2] = ["tofu", "terraform"];

/// How much of a tool's error is passed on.
const MAX_WORDS: usize = 80;

pub(crate) fn on_the_path(name: &str) -> Option<PathBuf> {
    which::which_in_global(name, Some(path_in("PATH").unwrap_or_default())).ok()?.next()
}

/// The tool's first error on one line, without what it quotes of the configuration, and without
/// any address that may hold a password or a token.
pub(crate) fn reason_in(stderr: &str) -> String {
    let first = stderr.split("Error: ").nth(1).unwrap_or(stderr);
    let lines = first.lines().filter(|line| !line.starts_with("  "));
    let words = lines.flat_map(str::split_whitespace).take(MAX_WORDS);
    let shown = words.map(|word| if word.contains(['@', '?']) { "..." } else { word });
    shown.collect::<Vec<_>>().join(" ").trim_end_matches('.').to_owned()
}
