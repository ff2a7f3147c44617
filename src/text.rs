//! Text as people save it, and as they paste it.

use std::borrow::Cow;

use encoding_rs::UTF_8;

/// How a file's text was encoded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Encoding {
    Utf8,
    Utf8WithBom,
    Utf16,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum DecodeError {
    #[error("line {line} is not valid UTF-8; save the file as UTF-8")]
    NotUtf8 { line: usize },
    #[error("it has a UTF-16 byte order mark but is not valid UTF-16; save the file as UTF-8")]
    NotUtf16,
    #[error("it looks like UTF-16 without a byte order mark, or UTF-32; save the file as UTF-8")]
    Wide,
}

/// Decodes UTF-8, or UTF-16 that has a byte order mark. No byte is ever replaced.
pub(crate) fn decode(bytes: &[u8]) -> Result<(Cow<'_, str>, Encoding), DecodeError> {
    // The first would pass for UTF-16 and the others for UTF-8, all of them full of NULs.
    if let [0xFF, 0xFE, 0, 0, ..] | [0, _, ..] | [_, 0, ..] = bytes {
        return Err(DecodeError::Wide);
    }
    let (encoding, mark_length) = encoding_rs::Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let bytes = &bytes[mark_length..];
    match encoding.decode_without_bom_handling_and_without_replacement(bytes) {
        Some(text) if encoding != UTF_8 => Ok((text, Encoding::Utf16)),
        Some(text) if mark_length > 0 => Ok((text, Encoding::Utf8WithBom)),
        Some(text) => Ok((text, Encoding::Utf8)),
        None if encoding != UTF_8 => Err(DecodeError::NotUtf16),
        None => {
            let offset = encoding_rs::Encoding::utf8_valid_up_to(bytes);
            Err(DecodeError::NotUtf8 { line: line_at(bytes, offset) })
        }
    }
}

/// The line, from 1, on which the byte at `offset` stands.
pub(crate) fn line_at(text: &[u8], offset: usize) -> usize {
    1 + text.iter().take(offset).filter(|&&byte| byte == b'\n').count()
}

/// Why a parser may have stopped at `offset`, if pasting or saving left its mark on that line.
pub(crate) fn slip_at(text: &str, offset: usize) -> Option<&'static str> {
    let line = text.split('\n').nth(line_at(text.as_bytes(), offset) - 1)?;
    let code = line.split(['"', '#']).next().unwrap_or_default();
    if text.contains('\r') && !text.contains('\n') {
        Some("its lines end in CR alone; save it with LF or CRLF")
    } else if line.starts_with("```") {
        Some("this is a Markdown fence; remove it")
    } else if code.contains(['\u{a0}', '\u{200b}', '\u{202f}']) {
        Some("there is a no-break or zero-width space here; type a plain one")
    } else {
        None
    }
}

/// Quoted, unless no shell would touch it.
///
/// shlex says whether it needs quotes, but does not write them: it would change between `'` and
/// `"` within a word, which is hard to read in a command that people are to check and paste.
#[cfg(feature = "cli")]
pub(crate) fn shell_word(word: &str) -> String {
    // shlex quotes `=` and `,`, which are common in options and mean nothing in an argument.
    let judged = word.replace(['=', ','], "-");
    if shlex::try_quote(&judged).is_ok_and(|quoted| quoted == judged) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// A word of the command line that upstate could make nothing of. If it may be a mistyped URL or
/// setting, all that could be a secret is left out.
#[cfg(feature = "cli")]
pub(crate) fn masked(word: &str) -> Cow<'_, str> {
    let first_part = word.split('/').next().unwrap_or_default();
    let has_password = word.split_once(':').is_some_and(|(_, rest)| rest.contains('@'));
    let has_query = word.split_once('?').is_some_and(|(_, rest)| rest.contains('='));
    match word.find([':', '=', '?']) {
        // A key in base64 ends so.
        Some(end) if word[end..].bytes().all(|byte| byte == b'=') => "...".into(),
        Some(end) if has_password || has_query || first_part.contains([':', '=']) => {
            format!("{}...", &word[..=end]).into()
        }
        _ => word.into(),
    }
}

/// For a file in HCL 1, which upstate has no parser for. Strings stay as they are.
#[cfg(feature = "cli")]
pub(crate) fn without_hcl_comments(text: &str) -> String {
    let pattern = r#"("(?:[^"\\\n]|\\.)*")|(?:#|//).*|(?s:/\*.*?\*/)"#;
    regex::Regex::new(pattern).expect("it is a constant").replace_all(text, "$1").into_owned()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(b"a", Encoding::Utf8)]
    #[case(b"\xEF\xBB\xBFa", Encoding::Utf8WithBom)]
    fn utf8_is_not_copied(#[case] bytes: &[u8], #[case] encoding: Encoding) {
        assert!(matches!(decode(bytes), Ok((Cow::Borrowed("a"), found)) if found == encoding));
    }

    #[rstest]
    #[case::bad_byte(b"\xEF\xBB\xBFa\n\xE9", DecodeError::NotUtf8 { line: 2 })]
    #[case::half_a_unit(b"\xFF\xFEa\0b", DecodeError::NotUtf16)]
    #[case::lone_surrogate(b"\xFE\xFF\xD8\0\0a", DecodeError::NotUtf16)]
    #[case::utf32(b"\xFF\xFE\0\0a\0\0\0", DecodeError::Wide)]
    fn no_byte_is_replaced(#[case] bytes: &[u8], #[case] error: DecodeError) {
        assert_eq!(decode(bytes), Err(error));
    }

    #[cfg(feature = "cli")]
    #[rstest]
    #[case("--provider=aws@6.46.0,a/b:c", "--provider=aws@6.46.0,a/b:c")]
    #[case("", "''")]
    #[case("#a", "'#a'")]
    #[case("{a,b}", "'{a,b}'")]
    #[case(r"it's a\b", r"'it'\''s a\b'")]
    fn a_shell_reads_a_word_back(#[case] word: &str, #[case] written: &str) {
        assert_eq!(shell_word(word), written);
        assert_eq!(shlex::split(written).unwrap(), [word]);
    }
}
