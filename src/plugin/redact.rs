//! Makes a provider's words safe to show: it quotes values freely, and any value may be a secret.

use std::collections::HashSet;

use serde_json::Value;

use crate::engine::catalogue::Type;

const MASK: &str = "(value)";
const MAX_CHARS: usize = 600;

/// A word longer than this is masked wherever a value holds it, and a shorter one where a value
/// has that very word.
const SHORT: usize = 5;

/// What providers' messages are made of. Masking such a word where a value happens to have it
/// would garble the sentence, and give away what it hides.
const PROSE: &str = "a always an and any are as at attribute be block bool by can cannot conversion \
    convert could data default developer empty encountered error expected expecting failed \
    following for found from has have however id implementation implemented in interface into \
    invalid is issue it json list map method missing must name nil no not null number object of on \
    or parse parsing please previously provider read reading report reported required resource \
    saved schema set should state string terraform that the there this to type unable unexpected \
    unknown unsupported upgrade value version was when while with without";

/// What a provider was asked about.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub(super) resource_type: &'a str,
    /// The provider's own type for `input`.
    pub(super) of: &'a Type,
    pub(super) input: &'a Value,
}

/// `message` on one line, without anything that is in the input or may have been made from it.
pub(super) fn redact(message: &str, Subject { resource_type, of, input }: Subject<'_>) -> String {
    let mut own: HashSet<&str> = resource_type.split('_').chain([resource_type]).collect();
    gather_names(of, &mut own);
    let (mut values, mut names) = (Vec::new(), own.clone());
    gather(input, &mut values, &mut names);
    values.sort_by_key(|value| std::cmp::Reverse(value.len()));
    let mut message: String = message.chars().take(8 * MAX_CHARS).collect();
    for value in values.iter().filter(|value| value.len() >= SHORT) {
        if value.len() <= message.len() {
            message = without(&message, value, &own);
        }
    }
    // A quotation may be a value that was escaped, decoded or cut.
    let message = message.replace(r"\\", "/").replace("\\\"", "'");
    let unquoted = message.split('"').enumerate().map(|(at, part)| match at % 2 {
        0 => part.to_owned(),
        _ if names.contains(part) => format!("\"{part}\""),
        _ => "\0".to_owned(),
    });
    let message: String = unquoted.collect::<String>().chars().take(MAX_CHARS).collect();
    let mut safe = String::new();
    for piece in message.split_inclusive(is_gap) {
        let word = piece.trim_end_matches(is_gap);
        let is_in = |value: &String| match word.len() > SHORT {
            true => value.contains(word),
            false => value.split(is_gap).any(|it| it == word),
        };
        let follows_version = safe.ends_with("version ") && word.parse::<u8>().is_ok();
        let is_providers = word.is_empty() || names.contains(word) || is_prose(word);
        let masked = !is_providers && !follows_version && values.iter().any(is_in);
        safe += if masked { "\0" } else { word };
        safe += &piece[word.len()..];
    }
    safe.split_whitespace().collect::<Vec<_>>().join(" ").replace('\0', MASK)
}

/// `message` with a NUL for each `value` that is not just part of one of the provider's own words.
fn without(message: &str, value: &str, names: &HashSet<&str>) -> String {
    let (mut rest, mut copied) = (String::new(), 0);
    for (start, _) in message.match_indices(value) {
        let end = start + value.len();
        let word_start = message[..start].trim_end_matches(|c| !is_gap(c)).len();
        let word_end = message.len() - message[end..].trim_start_matches(|c| !is_gap(c)).len();
        let word = &message[word_start..word_end];
        if !names.contains(word) && !is_prose(word) {
            rest.extend([&message[copied..start], "\0"]);
            copied = end;
        }
    }
    rest + &message[copied..]
}

fn is_prose(word: &str) -> bool {
    PROSE.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

fn is_gap(letter: char) -> bool {
    !letter.is_alphanumeric() && letter != '_'
}

fn gather_names<'t>(of: &'t Type, names: &mut HashSet<&'t str>) {
    if let Type::Object(members) = of.innermost() {
        names.extend(members.keys().map(String::as_str));
        members.values().for_each(|member| gather_names(member, names));
    }
}

fn gather<'v>(input: &'v Value, values: &mut Vec<String>, names: &mut HashSet<&'v str>) {
    match input {
        Value::Array(items) => items.iter().for_each(|item| gather(item, values, names)),
        Value::Object(members) => {
            names.extend(members.keys().map(String::as_str));
            members.values().for_each(|member| gather(member, values, names));
        }
        Value::String(text) => values.push(text.clone()),
        // Masking every 0 and 1 would hide the versions that messages speak of.
        Value::Number(number) if number.as_str().len() > 1 => values.push(number.to_string()),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    fn redacted(message: &str, input: &Value) -> String {
        let of = &Type::Object([("region".to_owned(), Type::String)].into());
        redact(message, Subject { resource_type: "acme_thing", of, input })
    }

    #[rstest]
    #[case("bad key: op en/Sesame77", "bad key: (value)")]
    #[case("segment Sesame77 is wrong", "segment (value) is wrong")]
    #[case(r#"parsing "b3AgZW4=" in "password""#, r#"parsing (value) in "password""#)]
    #[case("pin 4711, code xy\nin version 0", "pin (value), code (value) in version 0")]
    #[case(r#"invalid "{\"k\":\"op\"}" map[en:op]"#, "invalid (value) map[(value):(value)]")]
    fn values_are_masked(#[case] message: &str, #[case] wanted: &str) {
        let input = json!({"password": "op en/Sesame77", "a": [{"b": 4711, "c": "xy", "d": 0}]});

        assert_eq!(redacted(message, &input), wanted);
    }

    #[rstest]
    #[case("Terraform was expecting an implementation for version 0 upgrade.")]
    #[case("the resource state of \"acme_thing\" is not in the default schema")]
    #[case("thing.model lacks \"region\"")]
    fn the_providers_own_words_stay(#[case] message: &str) {
        let input = json!({
            "chart": "1.0.0", "count": "0", "kind": "thing", "mode": "source", "space": "default",
            "description": "for the state of an upgrade", "tags": {"By": "Terraform"},
        });

        assert_eq!(redacted(message, &input), message);
    }

    #[test]
    fn a_value_is_masked_though_it_has_such_words() {
        let input = json!({"phrase": "the state of zebras", "pin": "7"});

        let safe = redacted("bad: the state of zebras, zebras, pin 7", &input);

        assert_eq!(safe, "bad: (value), (value), pin (value)");
    }
}
