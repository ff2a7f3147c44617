//! A view of JSON that keeps each value's place in its document.
//!
//! serde's own messages quote the values that they reject, so none of them leaves this module.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::state::StateError;
use crate::text;

const MAX_DEPTH: usize = 200;

/// One value in a document that is known to be valid JSON.
#[derive(Clone, Copy)]
pub(crate) struct Raw<'a> {
    pub(super) document: &'a str,
    text: &'a str,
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
    pub(crate) fn parse(document: &'a str) -> Result<Self, StateError> {
        if document.trim().is_empty() {
            return Err(StateError::Empty);
        }
        if is_too_deep(document) {
            return Err(StateError::TooLarge { limit: "nested deeper than 200 levels" });
        }
        match serde_json::from_str::<&RawValue>(document) {
            Ok(root) => Ok(Self { document, text: root.get() }),
            Err(error) => Err(StateError::Syntax {
                line: error.line(),
                column: error.column(),
                cause: likely_cause(document, &error),
            }),
        }
    }

    pub(crate) fn range(self) -> Range<usize> {
        let start = self.text.as_ptr().addr() - self.document.as_ptr().addr();
        start..start + self.text.len()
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
        self.text == "null"
    }

    pub(crate) fn is_true(self) -> bool {
        self.text == "true"
    }

    pub(crate) fn is_object(self) -> bool {
        self.text.starts_with('{')
    }

    pub(crate) fn is_array(self) -> bool {
        self.text.starts_with('[')
    }

    pub(crate) fn is_string(self) -> bool {
        self.text.starts_with('"')
    }

    pub(crate) fn string(self) -> Result<Cow<'a, str>, StateError> {
        if self.is_string() && !self.text.contains('\\') {
            return Ok(self.text[1..self.text.len() - 1].into());
        }
        let unescaped = serde_json::from_str::<String>(self.text);
        unescaped.map(Cow::Owned).map_err(|_| self.malformed("expected a string of Unicode text"))
    }

    pub(crate) fn whole_number(self) -> Result<u64, StateError> {
        self.text.parse().map_err(|_| self.malformed("expected a whole number, 0 or above"))
    }

    pub(crate) fn array(self) -> Result<Vec<Self>, StateError> {
        let items: Vec<&RawValue> =
            serde_json::from_str(self.text).map_err(|_| self.malformed("expected a list"))?;
        Ok(items.into_iter().map(|item| self.part(item)).collect())
    }

    pub(crate) fn object(self) -> Result<Object<'a>, StateError> {
        let pairs = serde_json::Deserializer::from_str(self.text).deserialize_map(Pairs);
        let pairs = pairs.map_err(|_| self.malformed("expected an object"))?;
        let members = pairs.into_iter().map(|(key, value)| {
            let (key, value) = (self.part(key), self.part(value));
            Ok(Member { name: key.string()?, key, value })
        });
        Ok(Object { raw: self, members: members.collect::<Result<_, StateError>>()? })
    }

    /// The whole value. Unlike serde's own parser, this never drops one of two equal keys.
    pub(crate) fn value(self) -> Result<Value, StateError> {
        if self.is_object() {
            self.object()?.map().map(Value::Object)
        } else if self.is_array() {
            self.array()?.into_iter().map(Self::value).collect()
        } else if self.is_string() {
            self.string().map(Value::from)
        } else {
            serde_json::from_str(self.text).map_err(|_| self.malformed("expected a number"))
        }
    }

    fn part(self, part: &'a RawValue) -> Self {
        Self { document: self.document, text: part.get() }
    }
}

impl<'a> Object<'a> {
    /// The member of a format's own structure. Like Go's decoder, this ignores letter case.
    pub(crate) fn member(&self, name: &str) -> Result<Option<&Member<'a>>, StateError> {
        let mut found = self.members.iter().filter(|member| member.name.eq_ignore_ascii_case(name));
        let first = found.next();
        match found.next() {
            Some(again) => Err(again.key.malformed(format!("`{name}` is given twice"))),
            None => Ok(first),
        }
    }

    /// The value of a [`member`](Self::member), unless it is absent or null.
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

struct Pairs;

impl<'a> Visitor<'a> for Pairs {
    type Value = Vec<(&'a RawValue, &'a RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

fn is_too_deep(document: &str) -> bool {
    let (mut depth, mut quoted) = (0_usize, false);
    let mut bytes = document.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => quoted = !quoted,
            b'{' | b'[' if !quoted && depth == MAX_DEPTH => return true,
            b'{' | b'[' if !quoted => depth += 1,
            b'}' | b']' if !quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}

fn likely_cause(document: &str, error: &serde_json::Error) -> &'static str {
    let first_line = document.lines().next().unwrap_or_default();
    let chunk_size = first_line.split(';').next().unwrap_or_default();
    let is_chunked = usize::from_str_radix(chunk_size, 16).is_ok() && document.contains("\n{");
    if is_chunked {
        "the framing of a chunked upload surrounds it; keep only the part from `{` to `}`"
    } else if document.contains("\n<<<<<<< ") || document.starts_with("<<<<<<< ") {
        "it holds the markers of a merge conflict; resolve that first"
    } else if !document.trim_start().starts_with('{') {
        "a state starts with `{`; check that this is the right file"
    } else if error.is_eof() {
        "it ends early, so it was cut short; restore it from a backup"
    } else {
        "a comment, a stray comma or damage; correct it, or restore a backup"
    }
}
