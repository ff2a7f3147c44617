//! One pass over a document that checks it and notes where its larger values end.
//!
//! With those notes any value can be stepped over at once, so indexing a state reads its attributes
//! only here. serde_json accepts the same documents, and is asked what is wrong with the others.

use std::thread::{self, ScopedJoinHandle};

use crate::system::WORTH_A_THREAD;

const MAX_DEPTH: usize = 200;

/// What stands before a resource, and how deep their list is, in a state as Terraform prints it.
const BEFORE_A_RESOURCE: &[u8] = b"\n    },\n    ";
const DEPTH_OF_RESOURCES: usize = 1;

/// Shorter lists and objects are quicker to scan again than to note.
const SHORT: usize = 64;

/// A list or an object. They are noted in the order in which they begin.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub(super) start: u32,
    pub(super) end: u32,
    /// How many of the following spans lie inside it.
    pub(super) inner: u32,
}

pub(super) enum Rejected {
    Syntax,
    TooDeep,
}

/// Checks a document of less than 4 GiB, and gives the range of its value.
pub(super) fn check(bytes: &[u8], spans: &mut Vec<Span>) -> Result<(usize, usize), Rejected> {
    if bytes.len() < WORTH_A_THREAD {
        return Scanner::new(bytes, spans).document();
    }
    thread::scope(|scope| {
        let tail = guess_at_resource(bytes).and_then(|start| {
            let scanned =
                thread::Builder::new().spawn_scoped(scope, move || scan_tail(bytes, start));
            Some(Tail { start, scanned: scanned.ok()? })
        });
        Scanner { tail, ..Scanner::new(bytes, spans) }.document()
    })
}

/// The later half of a large state's resources, which another thread scans.
///
/// Where it starts is a guess. It is used only if the scan from the beginning finds an item there.
struct Tail<'s> {
    start: usize,
    /// Where the list closes, and the spans up to there. `None` if the items are malformed.
    scanned: ScopedJoinHandle<'s, Option<(usize, Vec<Span>)>>,
}

fn guess_at_resource(bytes: &[u8]) -> Option<usize> {
    let middle = bytes.len() / 2;
    let mut windows = bytes[middle..].windows(BEFORE_A_RESOURCE.len()).take(1 << 20);
    Some(middle + windows.position(|it| it == BEFORE_A_RESOURCE)? + BEFORE_A_RESOURCE.len())
}

fn scan_tail(bytes: &[u8], start: usize) -> Option<(usize, Vec<Span>)> {
    let mut spans = Vec::new();
    let close = Scanner::new(bytes, &mut spans).contents::<false>(start, DEPTH_OF_RESOURCES)?;
    Some((close, spans))
}

/// The end of the value at `at`, in a document that has been checked.
pub(super) fn value_end(bytes: &[u8], mut at: usize) -> usize {
    let mut depth = 0_usize;
    loop {
        at = match bytes.get(at) {
            Some(b'"') => string_end(bytes, at).unwrap_or(bytes.len()),
            Some(b'{' | b'[') => {
                depth += 1;
                at + 1
            }
            Some(b'}' | b']') => {
                depth = depth.saturating_sub(1);
                at + 1
            }
            Some(_) if depth == 0 => scalar_end(bytes, at).unwrap_or(bytes.len()),
            Some(_) => at + 1,
            None => return at,
        };
        if depth == 0 {
            return at;
        }
    }
}

struct Scanner<'s> {
    bytes: &'s [u8],
    spans: &'s mut Vec<Span>,
    is_too_deep: bool,
    tail: Option<Tail<'s>>,
}

impl<'s> Scanner<'s> {
    fn new(bytes: &'s [u8], spans: &'s mut Vec<Span>) -> Self {
        // About what a state needs. Growing would leave copies behind, and unused room costs nothing.
        spans.reserve(bytes.len() / 128);
        Self { bytes, spans, is_too_deep: false, tail: None }
    }

    fn document(mut self) -> Result<(usize, usize), Rejected> {
        let start = skip_space(self.bytes, 0);
        match self.value(start, 0) {
            Some(end) if skip_space(self.bytes, end) == self.bytes.len() => Ok((start, end)),
            _ if self.is_too_deep => Err(Rejected::TooDeep),
            _ => Err(Rejected::Syntax),
        }
    }

    /// The end of the value at `at`, unless it is malformed.
    #[inline(always)]
    fn value(&mut self, at: usize, depth: usize) -> Option<usize> {
        match self.bytes.get(at)? {
            b'"' => string_end(self.bytes, at),
            b'{' => self.container::<true>(at, depth),
            b'[' => self.container::<false>(at, depth),
            _ => scalar_end(self.bytes, at),
        }
    }

    fn container<const IS_OBJECT: bool>(&mut self, start: usize, depth: usize) -> Option<usize> {
        if depth == MAX_DEPTH {
            self.is_too_deep = true;
            return None;
        }
        let (bytes, close) = (self.bytes, if IS_OBJECT { b'}' } else { b']' });
        let at = skip_space(bytes, start + 1);
        if *bytes.get(at)? == close {
            return Some(at + 1);
        }
        let index = self.spans.len();
        self.spans.push(Span { start: start as u32, end: 0, inner: 0 });
        let end = self.contents::<IS_OBJECT>(at, depth)? + 1;
        let inner = self.spans.len() - index - 1;
        if end - start < SHORT {
            self.spans.truncate(index);
        } else {
            self.spans[index] = Span { start: start as u32, end: end as u32, inner: inner as u32 };
        }
        Some(end)
    }

    /// Goes from a member or an item at `at` to the closing bracket, and gives its place.
    #[inline(always)]
    fn contents<const IS_OBJECT: bool>(&mut self, mut at: usize, depth: usize) -> Option<usize> {
        let (bytes, close) = (self.bytes, if IS_OBJECT { b'}' } else { b']' });
        loop {
            if IS_OBJECT {
                (*bytes.get(at)? == b'"').then_some(())?;
                at = skip_space(bytes, string_end(bytes, at)?);
                (*bytes.get(at)? == b':').then_some(())?;
                at = skip_space(bytes, at + 1);
            } else if depth == DEPTH_OF_RESOURCES
                && let Some(tail) = self.tail.take_if(|tail| tail.start == at)
                && let Ok(Some((close, spans))) = tail.scanned.join()
            {
                self.spans.extend(spans);
                return Some(close);
            }
            at = skip_space(bytes, self.value(at, depth + 1)?);
            match *bytes.get(at)? {
                b',' => at = skip_space(bytes, at + 1),
                other if other == close => return Some(at),
                _ => return None,
            }
        }
    }
}

/// Eight bytes at once, with zeros past the end.
#[inline(always)]
fn word(bytes: &[u8], at: usize) -> u64 {
    let rest = bytes.get(at..).unwrap_or_default();
    u64::from_le_bytes(
        rest.first_chunk()
            .copied()
            .unwrap_or_else(|| std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0))),
    )
}

const fn eight(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

#[inline(always)]
pub(super) fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\n' | b'\r' | b'\t') = bytes.get(at) {
        // Half of a state that Terraform wrote is indentation.
        at += 1 + (word(bytes, at + 1) ^ eight(b' ')).trailing_zeros() as usize / 8;
    }
    at
}

/// The end of the string whose opening quote is at `start`.
#[inline(always)]
pub(super) fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    // The high bit is set in the lowest byte that is below `limit`, and in none before it.
    let below = |word: u64, limit: u8| word.wrapping_sub(eight(limit)) & !word & eight(0x80);
    let mut at = start + 1;
    loop {
        let word = word(bytes, at);
        let stops =
            below(word ^ eight(b'"'), 1) | below(word ^ eight(b'\\'), 1) | below(word, b' ');
        if stops == 0 {
            at += 8;
            continue;
        }
        at += stops.trailing_zeros() as usize / 8;
        at += match bytes.get(at..)? {
            [b'"', ..] => return Some(at + 1),
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
            [b'\\', b'u', rest @ ..] if rest.get(..4)?.iter().all(u8::is_ascii_hexdigit) => 6,
            _ => return None,
        };
    }
}

/// The end of a number, `null`, `true` or `false`.
#[inline(always)]
fn scalar_end(bytes: &[u8], start: usize) -> Option<usize> {
    let digits = |from: usize| {
        let count = bytes.get(from..)?.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(from + count)
    };
    let mut at = match bytes.get(start..)? {
        [b'n', b'u', b'l', b'l', ..] | [b't', b'r', b'u', b'e', ..] => return Some(start + 4),
        [b'f', b'a', b'l', b's', b'e', ..] => return Some(start + 5),
        [b'-', ..] => start + 1,
        _ => start,
    };
    at = if bytes.get(at) == Some(&b'0') { at + 1 } else { digits(at)? };
    if bytes.get(at) == Some(&b'.') {
        at = digits(at + 1)?;
    }
    if let Some(b'e' | b'E') = bytes.get(at) {
        at = digits(at + 1 + usize::from(matches!(bytes.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Some(at)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::Value;
    use serde_json::value::RawValue;

    use crate::state::json::Raw;

    const PIECES: [&str; 30] = [
        "{",
        "}",
        "[",
        "]",
        ",",
        ":",
        " ",
        "\n          ",
        "\t",
        "\"",
        "\\",
        "\"k\":",
        "\"é\\u00e9\"",
        "\\u12",
        "\\n",
        "0",
        "12",
        "-",
        ".",
        "e",
        "E+",
        "null",
        "true",
        "fals",
        "\u{1}",
        "\u{7f}",
        "{\"a\":[1,{}]}",
        "[[],\"]\"]",
        "\"a string long enough to make what holds it worth a note\"",
        "\u{c}",
    ];

    /// Large enough for a second thread, with `last` as its last resource.
    fn large_state(last: &str) -> String {
        let resource = format!("{{\n      \"a\": [\"{}\"]\n    }},\n    ", "x".repeat(1 << 16));
        format!("{{\"resources\": [\n    {}{last}\n  ], \"z\": [1]}}", resource.repeat(130))
    }

    #[test]
    fn a_state_that_is_scanned_in_halves_reads_as_a_whole() {
        let whole = large_state("{\"b\": []}");
        // Here the guess is at an item of another list, and at a member.
        let deeper = whole.replacen('[', "[[", 1).replace("\n  ],", "]],");
        let members = format!(
            "{{\"a\": {{{}\"z\": 1}}}}",
            (0..130)
                .map(|n| {
                    format!("\"{n}\": {{\"a\": \"{}\"\n    }},\n    ", "x".repeat(1 << 16))
                })
                .collect::<String>()
        );

        for document in [whole, deeper, members] {
            let ours = Raw::index(&document, &mut Vec::new()).and_then(Raw::value).unwrap();

            assert!(ours == serde_json::from_str::<Value>(&document).unwrap());
        }
    }

    #[test]
    fn a_fault_in_the_later_half_is_found() {
        let nested = |levels| "[".repeat(levels) + &"]".repeat(levels);
        let fault = |last: &str| {
            Raw::index(&large_state(last), &mut Vec::new()).err().map(|it| it.to_string())
        };

        assert!(fault("{\"b\" 1}").unwrap().contains("line 392"));
        assert!(fault(&nested(199)).unwrap().contains("200 levels"));
        assert_eq!(fault(&nested(198)), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 30_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn it_agrees_with_serde_json(
            pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 1..6),
            frame in prop::sample::select(&["@", "[@]", "[[@],{\"z\":[@, @]},7]", "\"@\""][..]),
        ) {
            let document = frame.replace('@', &pieces.concat());
            let mut spans = Vec::new();

            let ours = Raw::index(&document, &mut spans);

            prop_assert_eq!(ours.is_ok(), serde_json::from_str::<&RawValue>(&document).is_ok());
            if let Ok(value) = ours.and_then(Raw::value) {
                prop_assert_eq!(value, serde_json::from_str::<Value>(&document).unwrap());
            }
        }
    }
}
