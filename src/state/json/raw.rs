//! A view of JSON that keeps each value's place in its document.
//!
//! serde's own messages quote the values that they reject, so none of them leaves this module.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::scan::{self, Rejected, Span, skip_space, string_end, value_end};
use crate::state::error::StateError;
use crate::text;

/// One value in a document that is known to be valid JSON.
#[derive(Clone, Copy)]
pub(crate) struct Raw<'a> {
    pub(super) document: &'a str,
    start: u32,
    end: u32,
    /// Those inside it, if the document was indexed.
    spans: &'a [Span],
}

pub(crate) struct Member<'a> {
    pub(crate) name: Cow<'a, str>,
    pub(crate) key: Raw<'a>,
    pub(crate) value: Raw<'a>,
}

pub(crate) struct Object<'a> {
    pub(crate) raw: Raw<'a>,
    pub(crate) members: Vec<Member<'a>>,
}

impl<'a> Raw<'a> {
    /// For a small document.
    pub(crate) fn parse(document: &'a str) -> Result<Self, StateError> {
        let mut spans = Vec::new();
        let Raw { start, end, .. } = Raw::index(document, &mut spans)?;
        Ok(Self { document, start, end, spans: &[] })
    }

    /// Fills `spans`, with which no part of the document has to be read just to find its end.
    pub(crate) fn index(document: &'a str, spans: &'a mut Vec<Span>) -> Result<Self, StateError> {
        // Old formats and UTF-16 grow when they are converted, but not this much.
        u32::try_from(document.len()).map_err(|_| StateError::OVERSIZED)?;
        match scan::check(document.as_bytes(), spans) {
            Ok((start, end)) => {
                let spans = spans.get(1..).unwrap_or_default();
                Ok(Self { document, start: start as u32, end: end as u32, spans })
            }
            Err(Rejected::TooDeep) => {
                Err(StateError::TooLarge { limit: "nested deeper than 200 levels" })
            }
            Err(Rejected::Syntax) if document.trim().is_empty() => Err(StateError::Empty),
            Err(Rejected::Syntax) => {
                let error = serde_json::from_str::<&RawValue>(document).err();
                let (line, column) = error.as_ref().map_or((1, 1), |it| (it.line(), it.column()));
                let cause = likely_cause(document, error.is_some_and(|error| error.is_eof()));
                Err(StateError::Syntax { line, column, cause })
            }
        }
    }

    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// As it is spelt in the document.
    pub(crate) fn text(self) -> &'a str {
        &self.document[self.range()]
    }

    pub(crate) fn malformed(self, problem: impl Into<String>) -> StateError {
        let start = self.range().start;
        let line_start = self.document[..start].rfind('\n').map_or(0, |newline| newline + 1);
        StateError::Malformed {
            line: text::line_at(self.document.as_bytes(), start),
            column: start - line_start + 1,
            problem: problem.into(),
        }
    }

    pub(crate) fn is_null(self) -> bool {
        self.text() == "null"
    }

    pub(crate) fn is_true(self) -> bool {
        self.text() == "true"
    }

    pub(crate) fn is_object(self) -> bool {
        self.begins_with(b'{')
    }

    pub(crate) fn is_array(self) -> bool {
        self.begins_with(b'[')
    }

    pub(crate) fn is_string(self) -> bool {
        self.begins_with(b'"')
    }

    #[inline]
    pub(crate) fn string(self) -> Result<Cow<'a, str>, StateError> {
        let text = self.text();
        if self.is_string() && !text.bytes().fold(false, |any, byte| any | (byte == b'\\')) {
            return Ok(text[1..text.len() - 1].into());
        }
        let unescaped = serde_json::from_str::<String>(self.text());
        unescaped.map(Cow::Owned).map_err(|_| self.malformed("expected a string of Unicode text"))
    }

    pub(crate) fn whole_number(self) -> Result<u64, StateError> {
        self.text().parse().map_err(|_| self.malformed("expected a whole number, 0 or above"))
    }

    pub(crate) fn array(self) -> Result<Vec<Self>, StateError> {
        self.items().map(Iterator::collect)
    }

    pub(crate) fn items(self) -> Result<Elements<'a>, StateError> {
        self.is_array().then(|| self.elements()).ok_or_else(|| self.malformed("expected a list"))
    }

    pub(crate) fn object(self) -> Result<Object<'a>, StateError> {
        if !self.is_object() {
            return Err(self.malformed("expected an object"));
        }
        let (mut parts, mut members) =
            (self.elements(), Vec::with_capacity((self.range().len() / 32).clamp(2, 16)));
        while let (Some(key), Some(value)) = (parts.next(), parts.next()) {
            members.push(Member { name: key.string()?, key, value });
        }
        Ok(Object { raw: self, members })
    }

    /// The whole value. Unlike serde's own parser, this never drops one of two equal keys.
    pub(crate) fn value(self) -> Result<Value, StateError> {
        if self.is_object() {
            self.object()?.map().map(Value::Object)
        } else if self.is_array() {
            self.items()?.map(Self::value).collect()
        } else if self.is_string() {
            self.string().map(Value::from)
        } else if self.begins_with(b'n') {
            Ok(Value::Null)
        } else if self.begins_with(b't') || self.begins_with(b'f') {
            Ok(self.is_true().into())
        } else {
            serde_json::from_str(self.text()).map_err(|_| self.malformed("expected a number"))
        }
    }

    fn begins_with(self, byte: u8) -> bool {
        self.document.as_bytes()[self.start as usize] == byte
    }

    fn elements(self) -> Elements<'a> {
        Elements { rest: Self { start: self.start + 1, end: self.end - 1, ..self } }
    }
}

/// The items of a list, or the keys and values of an object in turn.
pub(crate) struct Elements<'a> {
    rest: Raw<'a>,
}

impl<'a> Iterator for Elements<'a> {
    type Item = Raw<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Raw<'a>> {
        let (bytes, rest) = (self.rest.document.as_bytes(), &mut self.rest);
        let start =
            Some(skip_space(bytes, rest.start as usize)).filter(|at| *at < rest.end as usize)?;
        let (end, spans) = match rest.spans {
            _ if bytes[start] == b'"' => (string_end(bytes, start)?, &[][..]),
            [own, later @ ..] if own.start as usize == start => {
                let inner;
                (inner, rest.spans) = later.split_at(own.inner as usize);
                (own.end as usize, inner)
            }
            _ => (value_end(bytes, start), &[][..]),
        };
        // Past the comma, the colon or the closing bracket.
        rest.start = skip_space(bytes, end) as u32 + 1;
        Some(Raw { document: rest.document, start: start as u32, end: end as u32, spans })
    }
}

impl Member<'_> {
    /// From its key to the end of its value.
    pub(super) fn range(&self) -> Range<usize> {
        self.key.range().start..self.value.range().end
    }
}

impl<'a> Object<'a> {
    /// The member of a format's own structure. Like Go's decoder, this ignores letter case.
    #[inline]
    pub(crate) fn member(&self, name: &str) -> Result<Option<&Member<'a>>, StateError> {
        let mut found = None;
        for member in self.members.iter().filter(|member| member.name.len() == name.len()) {
            if member.name.eq_ignore_ascii_case(name) && found.replace(member).is_some() {
                return Err(member.key.malformed(format!("`{name}` is given twice")));
            }
        }
        Ok(found)
    }

    /// The value of a [`member`](Self::member), unless it is absent or null.
    #[inline]
    pub(crate) fn field(&self, name: &str) -> Result<Option<Raw<'a>>, StateError> {
        Ok(self.member(name)?.map(|member| member.value).filter(|value| !value.is_null()))
    }

    pub(crate) fn required(&self, name: &str) -> Result<Raw<'a>, StateError> {
        self.field(name)?.ok_or_else(|| self.raw.malformed(format!("`{name}` is missing")))
    }

    /// A string field, unless it is absent, null or empty.
    pub(crate) fn string(&self, name: &str) -> Result<Option<Cow<'a, str>>, StateError> {
        Ok(self.field(name)?.map(Raw::string).transpose()?.filter(|text| !text.is_empty()))
    }

    pub(crate) fn whole_number(&self, name: &str) -> Result<Option<u64>, StateError> {
        self.field(name)?.map(Raw::whole_number).transpose()
    }

    pub(crate) fn is_true(&self, name: &str) -> Result<bool, StateError> {
        Ok(self.field(name)?.is_some_and(Raw::is_true))
    }

    pub(crate) fn object(&self, name: &str) -> Result<Option<Self>, StateError> {
        self.field(name)?.map(Raw::object).transpose()
    }

    /// A list field; an absent one is empty.
    pub(crate) fn array(&self, name: &str) -> Result<Vec<Raw<'a>>, StateError> {
        self.field(name)?.map_or(Ok(Vec::new()), Raw::array)
    }

    /// Like [`array`](Self::array), an item at a time.
    pub(crate) fn items(&self, name: &str) -> Result<Elements<'a>, StateError> {
        let nothing = Elements { rest: Raw { end: 0, ..self.raw } };
        self.field(name)?.map_or(Ok(nothing), Raw::items)
    }

    /// The value under exactly this key, for data whose letter case matters.
    pub(crate) fn exact(&self, name: &str) -> Option<Raw<'a>> {
        self.members.iter().rfind(|member| member.name == name).map(|member| member.value)
    }

    pub(crate) fn map(&self) -> Result<Map<String, Value>, StateError> {
        let mut map = Map::with_capacity(self.members.len());
        for member in &self.members {
            if map.insert(member.name.to_string(), member.value.value()?).is_some() {
                return Err(member.key.malformed("this key is given twice"));
            }
        }
        Ok(map)
    }
}

fn likely_cause(document: &str, ends_early: bool) -> &'static str {
    let first_line = document.lines().next().unwrap_or_default();
    let chunk_size = first_line.split(';').next().unwrap_or_default();
    let is_chunked = usize::from_str_radix(chunk_size, 16).is_ok() && document.contains("\n{");
    if is_chunked {
        "the framing of a chunked upload surrounds it; keep only the part from `{` to `}`"
    } else if document.contains("\n<<<<<<< ") || document.starts_with("<<<<<<< ") {
        "it holds the markers of a merge conflict; resolve that first"
    } else if !document.trim_start().starts_with('{') {
        "a state starts with `{`; check that this is the right file"
    } else if ends_early {
        "it ends early, so it was cut short; restore it from a backup"
    } else {
        "a comment, a stray comma or damage; correct it, or restore a backup"
    }
}
