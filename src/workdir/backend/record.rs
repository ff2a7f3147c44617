//! The record that `init` keeps of a directory's store, and the hash in it.

use std::fmt::Write;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::Value as Json;

use super::schema::{AttributeValues, Schema};
use super::store_config::{StoreConfig, StoreProvider, Supply};
use crate::config::read_text;
use crate::config::terraform::data_folder;
use crate::error::{Error, Result};
use crate::store::AttributeType;

pub(super) struct InitRecord {
    /// `None` once a store has been removed.
    pub(super) store: Option<StoreConfig>,
    hash: Option<u64>,
}

#[derive(Deserialize)]
struct RecordJson {
    version: u64,
    backend: Option<StoreJson>,
    state_store: Option<StoreJson>,
}

#[derive(Deserialize)]
struct StoreJson {
    #[serde(rename = "type")]
    kind: String,
    config: Option<AttributeValues>,
    hash: Option<u64>,
    provider: Option<ProviderJson>,
    #[serde(default)]
    provider_supply_mode: Supply,
}

#[derive(Deserialize)]
struct ProviderJson {
    source: String,
    version: Option<semver::Version>,
    config: Option<AttributeValues>,
}

impl InitRecord {
    pub(super) fn read(folder: &Path) -> Result<Option<Self>> {
        let path = data_folder(folder).join("terraform.tfstate");
        let text = read_text(&path)?.unwrap_or_default();
        // An interrupted `init` leaves an empty file, which the tools take for none.
        if text.is_empty() {
            return Ok(None);
        }
        let bad = |line: usize, problem: &str| {
            let error = Error::config(problem).at(format!("line {line}")).at(path.display());
            error.hint("move it aside, and run `init` again")
        };
        let stored: RecordJson = serde_json::from_str(&text)
            .map_err(|error| bad(error.line(), "this is not a record as `init` writes it"))?;
        if stored.version > 3 {
            return Err(bad(1, "this is a state, or a record of a version after 3"));
        }
        let found =
            [stored.backend, stored.state_store].map(|it| it.filter(|it| !it.kind.is_empty()));
        let found = match found {
            [None, None] => return Ok(Some(Self { store: None, hash: None })),
            [Some(it @ StoreJson { provider: None, .. }), None]
            | [None, Some(it @ StoreJson { provider: Some(_), .. })] => it,
            _ => return Err(bad(1, "it is neither that of a backend nor that of a state_store")),
        };
        let provider = match found.provider {
            Some(ProviderJson { source, version, config }) => Some(StoreProvider {
                source: source.parse().map_err(|_| bad(1, "its provider has no valid source"))?,
                version,
                supply: found.provider_supply_mode,
                settings: config.unwrap_or_default(),
            }),
            None => None,
        };
        let settings = found.config.unwrap_or_default();
        let store = StoreConfig { kind: found.kind, settings, provider };
        Ok(Some(Self { store: Some(store), hash: found.hash }))
    }

    /// Whether `init` hashed this very block. `local_name` is that of a state store's provider.
    ///
    /// The hash covers every attribute that the tool knew, in order and without the names. The
    /// record lists them, so this holds for whichever tool and release wrote it.
    pub(super) fn is_of(&self, block: &StoreConfig, local_name: &str) -> bool {
        let Some(recorded) = &self.store else { return false };
        let mut parts = vec![
            Some(quoted(&block.kind)),
            object_text(block.schema(), "", &block.settings, &recorded.settings),
        ];
        if let Some((provider, recorded)) = block.provider.as_ref().zip(recorded.provider.as_ref())
        {
            let version = provider.version.as_ref().map(ToString::to_string).unwrap_or_default();
            parts.extend(
                [&provider.source.to_string(), &version, local_name].map(|it| Some(quoted(it))),
            );
            parts.push(object_text(Schema::default(), "", &provider.settings, &recorded.settings));
        }
        let hash = sequence('<', parts, '>').map(|text| crc32fast::hash(text.as_bytes()));
        hash.is_some_and(|hash| Some(u64::from(hash)) == self.hash)
    }
}

/// `None` if the block sets what the record does not know.
fn object_text(
    schema: Schema,
    prefix: &str,
    members: &AttributeValues,
    recorded: &AttributeValues,
) -> Option<String> {
    if members.iter().any(|(name, value)| !value.is_null() && !recorded.contains_key(name)) {
        return None;
    }
    let mut known: Vec<_> = recorded.iter().collect();
    known.sort_by_key(|(name, _)| *name);
    let texts = known.into_iter().map(|(name, recorded)| {
        let value = members.get(name).unwrap_or(&Json::Null);
        value_text(schema, &format!("{prefix}{name}"), value, recorded)
    });
    sequence('<', texts, '>')
}

fn value_text(schema: Schema, path: &str, value: &Json, recorded: &Json) -> Option<String> {
    match value {
        Json::Null => Some("~".to_owned()),
        Json::Bool(truth) => Some(if *truth { "T" } else { "F" }.to_owned()),
        Json::Number(number) => Some(number.to_string()),
        Json::String(text) => Some(quoted(text)),
        Json::Array(items) => {
            sequence('[', items.iter().map(|it| value_text(schema, path, it, &recorded[0])), ']')
        }
        Json::Object(members) if schema.type_of(path, None) == AttributeType::Map => {
            let entry = |(key, value): (&String, &Json)| {
                Some(format!("{}:{}", quoted(key), value_text(schema, "", value, &Json::Null)?))
            };
            sequence('{', members.iter().map(entry), '}')
        }
        Json::Object(members) => {
            object_text(schema, &format!("{path}."), members, recorded.as_object()?)
        }
    }
}

fn sequence(
    open: char,
    parts: impl IntoIterator<Item = Option<String>>,
    close: char,
) -> Option<String> {
    let parts: Option<String> = parts.into_iter().map(|part| Some(part? + ";")).collect();
    Some(format!("{open}{}{close}", parts?))
}

/// As Go's `%q` writes a string.
fn quoted(text: &str) -> String {
    static UNPRINTABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\p{C}\p{Z}]").expect("it is a constant"));
    let mut out = String::from('"');
    for letter in text.chars() {
        let code = u32::from(letter);
        let written = match letter {
            '"' | '\\' => write!(out, "\\{letter}"),
            '\x07'..='\r' => write!(out, "\\{}", char::from(b"abtnvfr"[code as usize - 7])),
            _ if letter.is_ascii_control() => write!(out, "\\x{code:02x}"),
            _ if letter.is_ascii() || !UNPRINTABLE.is_match(&letter.to_string()) => {
                out.write_char(letter)
            }
            ..='\u{ffff}' => write!(out, "\\u{code:04x}"),
            _ => write!(out, "\\U{code:08x}"),
        };
        written.ok();
    }
    out + "\""
}
