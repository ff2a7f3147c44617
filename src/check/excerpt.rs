//! A line of a configuration as a report may show it. A string or a comment can hold a secret.

use std::sync::LazyLock;

use regex::Regex;

const MAX_BYTES: usize = 160;

static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    let header = r#"^(?:resource|data|ephemeral|action|dynamic|provider|module)(?:\s+"[\w-]+")+"#;
    Regex::new(header).expect("the pattern is valid")
});

/// Keeps a block's labels. Strings can nest, so all from the first quote to the last is left out.
pub(super) fn of(line: &str) -> String {
    let line = line[..line.floor_char_boundary(MAX_BYTES)].trim();
    let (header, rest) = line.split_at(HEADER.find(line).map_or(0, |header| header.end()));
    let (code, strings) = rest.split_once('"').unzip();
    let code = code.unwrap_or(rest);
    if let Some(comment) = ["#", "//", "/*"].iter().filter_map(|start| code.find(start)).min() {
        return format!("{header}{}", code[..comment].trim_end());
    }
    let Some(strings) = strings else { return line.to_owned() };
    let after = strings.rsplit('"').next().unwrap_or_default();
    let only_closes = after.chars().all(|it| it.is_whitespace() || ")]},".contains(it));
    format!("{header}{code}\"…\"{}", if only_closes { after } else { "" })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    #[rstest]
    #[case("  vpc = true\r\n", "vpc = true")]
    #[case(r#"resource "aws_eip" "nat" {"#, r#"resource "aws_eip" "nat" {"#)]
    #[case(r#"resource "a" "b" { key = "hunter2" }"#, r#"resource "a" "b" { key = "…" }"#)]
    #[case(r#"key = f("a${g("hunter2")}b")"#, r#"key = f("…")"#)]
    #[case(r#"key = f("a", "hunter2${"#, r#"key = f("…""#)]
    #[case(r#"vpc = true # was "hunter2""#, "vpc = true")]
    #[case(r#"key = "a" // hunter2"#, r#"key = "…""#)]
    fn strings_and_comments_are_left_out(#[case] line: &str, #[case] expected: &str) {
        assert_eq!(super::of(line), expected);
    }
}
