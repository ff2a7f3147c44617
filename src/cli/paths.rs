//! How a path is spelt for people: from the current folder if it lies below that, with no `./`.
//!
//! One file may be reached by a target as it was typed, by a journal's absolute path and by
//! Terragrunt's functions. JSON and CSV keep those spellings, since programs compare them.

use std::borrow::Cow;
use std::sync::LazyLock;

/// The current folder, with a slash after it.
static HERE: LazyLock<Option<String>> =
    LazyLock::new(|| Some(format!("{}/", std::env::current_dir().ok()?.to_str()?)));

/// A path, or a URL, which stays as it is.
pub(super) fn name(location: &str) -> &str {
    HERE.as_deref().map_or(location, |here| name_from(here, location))
}

/// A message, whose paths are words in it.
pub(super) fn message(text: &str) -> Cow<'_, str> {
    HERE.as_deref().map_or(text.into(), |here| message_from(here, text))
}

fn name_from<'a>(here: &str, location: &'a str) -> &'a str {
    if here.strip_suffix('/') == Some(location) {
        return ".";
    }
    let inside = location.strip_prefix(here).unwrap_or(location);
    match inside.trim_start_matches("./") {
        "" => ".",
        // These would be an absolute path and standard input.
        short if short.starts_with('/') || short == "-" => location,
        short => short,
    }
}

fn message_from<'a>(here: &str, text: &'a str) -> Cow<'a, str> {
    if !text.contains(here) {
        return text.into();
    }
    let text = text.strip_prefix(here).unwrap_or(text);
    text.replace(&format!(" {here}"), " ").into()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("./a/b", "a/b")]
    #[case("/repo/a", "a")]
    #[case("/repo/./a", "a")]
    #[case("/repo", ".")]
    #[case("./", ".")]
    #[case("/repository/a", "/repository/a")]
    #[case("../a", "../a")]
    #[case(".//a", ".//a")]
    #[case("./-", "./-")]
    #[case("s3://b/repo/a", "s3://b/repo/a")]
    fn a_name_still_leads_to_its_file(#[case] location: &str, #[case] spelt: &str) {
        assert_eq!(name_from("/repo/", location), spelt);
    }

    #[test]
    fn only_the_start_of_a_word_is_left_out() {
        let text = "/repo/a is newer than /repo/b, /old/repo/c and s3://b/repo/d";

        assert_eq!(
            message_from("/repo/", text),
            "a is newer than b, /old/repo/c and s3://b/repo/d"
        );
    }
}
