//! Reads and checks `feature-flags.toml`.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use schemars::JsonSchema;
use semver::VersionReq;
use serde::Deserialize;
use toml::value::{Date, Datetime};
use toml::{Spanned, Value};

use super::names::{EVERY_PROVIDER, terraform_name};
use crate::text;

pub(crate) const MAX_BYTES: usize = 1 << 20;

/// The one flag, which is a table of the file.
pub(super) const FLAG: &str = "zero_default_schema_version";

/// What is wrong with a flag file.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
#[non_exhaustive]
pub struct FlagError {
    /// The line, from 1.
    pub line: usize,
    /// The fault and its remedy.
    pub message: String,
}

/// upstate's feature flags.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct FlagFile {
    /// The version of this format.
    #[serde(rename = "version")]
    #[schemars(range(min = 1, max = 1))]
    _version: u32,
    /// Whether a bridged Pulumi resource with no recorded schema version is at version 0.
    zero_default_schema_version: FlagTable,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct FlagTable {
    /// The providers that each stage adds, in order. "*" is every other provider.
    #[schemars(with = "Vec<Vec<String>>")]
    stages: Vec<Vec<Spanned<String>>>,
    /// The stage in force, from 1; 0 for none.
    #[schemars(with = "usize")]
    stage: Spanned<usize>,
    /// The day on which that stage began, as YYYY-MM-DD.
    #[schemars(with = "String")]
    since: Spanned<Value>,
    /// How many days a stage runs before the next may begin.
    soak_days: u16,
    /// By provider: "on", "off", or a semver requirement on its Pulumi release.
    /// "*" = "off" is the kill switch.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, OverrideSchema>", !default)]
    overrides: BTreeMap<String, Spanned<Value>>,
}

#[derive(JsonSchema)]
#[schemars(untagged, rename = "Override")]
#[expect(dead_code, reason = "it only describes the values that `read_override` takes")]
enum OverrideSchema {
    Text(String),
    Switch(bool),
}

#[derive(Deserialize)]
struct FileVersion {
    version: Spanned<u32>,
}

#[derive(Debug, Clone)]
pub(crate) struct Flag {
    /// Names as the file spells them, here and in `overrides`.
    pub(crate) stages: Vec<Vec<String>>,
    pub(crate) stage: usize,
    pub(crate) since: Date,
    pub(crate) soak_days: u16,
    pub(crate) overrides: BTreeMap<String, Override>,
    /// The override `"*" = "off"`, which is not in `overrides`.
    pub(crate) is_killed: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Override {
    Fixed(bool),
    Releases(VersionReq),
}

impl Flag {
    pub(crate) fn override_of(&self, provider: &str) -> Option<&Override> {
        let mut overrides = self.overrides.iter();
        overrides.find(|(name, _)| terraform_name(name) == provider).map(|(_, value)| value)
    }

    /// The stage, from 1, that names the provider, or else the one that takes all others.
    pub(super) fn stage_of(&self, provider: &str) -> Option<usize> {
        let naming = |wanted: &str| {
            self.stages.iter().position(|names| names.iter().any(|n| terraform_name(n) == wanted))
        };
        naming(provider).or_else(|| naming(EVERY_PROVIDER)).map(|index| index + 1)
    }
}

/// Whether a file that merely has the usual name is meant for upstate. One with a mistake in it
/// still is, if it names the flag.
pub(crate) fn is_ours(bytes: &[u8]) -> bool {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    match text.parse::<toml::Table>() {
        Ok(table) if bytes.len() <= MAX_BYTES => table.contains_key(FLAG),
        _ => text.contains(FLAG),
    }
}

pub(super) fn parse(bytes: &[u8]) -> Result<Flag, FlagError> {
    let whole_file = |message: String| FlagError { line: 1, message };
    if bytes.len() > MAX_BYTES {
        return Err(whole_file("the file is larger than 1 MiB, so it is no flag file".to_owned()));
    }
    let (text, _) = text::decode(bytes).map_err(|error| whole_file(error.to_string()))?;
    read(&text).map_err(|Mistake { span, message }| FlagError {
        line: text::line_at(text.as_bytes(), span.start),
        message,
    })
}

/// A [`FlagError`] that has its bytes, and not yet its line.
struct Mistake {
    span: Range<usize>,
    message: String,
}

impl Mistake {
    fn new(span: Range<usize>, message: impl Into<String>) -> Self {
        Self { span, message: message.into() }
    }
}

fn read(text: &str) -> Result<Flag, Mistake> {
    let syntax = |error: toml::de::Error| {
        let span = error.span().unwrap_or_default();
        let message = text::slip_at(text, span.start).unwrap_or(error.message());
        Mistake::new(span, message)
    };
    // A later format's keys are no misspellings, so the version is judged first.
    if let Ok(FileVersion { version }) = toml::from_str(text)
        && *version.get_ref() != 1
    {
        let message = format!("this upstate reads version 1, not {version}; use a newer upstate");
        return Err(Mistake::new(version.span(), message));
    }
    let mut table = toml::from_str::<FlagFile>(text).map_err(syntax)?.zero_default_schema_version;

    let (stage, last) = (*table.stage.get_ref(), table.stages.len());
    if stage > last {
        return Err(Mistake::new(
            table.stage.span(),
            format!("there is no stage {stage}; use 0 to {last}"),
        ));
    }
    check_names(table.stages.iter().flatten().map(|name| (name.get_ref(), name.span())))?;
    check_names(table.overrides.iter().map(|(name, value)| (name, value.span())))?;
    let kill_switch = table.overrides.remove(EVERY_PROVIDER);
    if let Some(value) = &kill_switch
        && !matches!(read_override(value), Ok(Override::Fixed(false)))
    {
        let message = "the override of \"*\" can only be \"off\"; use `stage` to turn all on";
        return Err(Mistake::new(value.span(), message));
    }
    let overrides = table.overrides.iter().map(|(name, v)| Ok((name.clone(), read_override(v)?)));
    let names = |stage: &Vec<Spanned<String>>| stage.iter().map(ToString::to_string).collect();
    Ok(Flag {
        stages: table.stages.iter().map(names).collect(),
        stage,
        since: read_date(&table.since)?,
        soak_days: table.soak_days,
        overrides: overrides.collect::<Result<_, Mistake>>()?,
        is_killed: kill_switch.is_some(),
    })
}

/// Whether `name` could be a provider's.
pub(crate) fn is_provider_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-' || b == b'_')
}

fn check_names<'a>(names: impl Iterator<Item = (&'a String, Range<usize>)>) -> Result<(), Mistake> {
    let mut seen = BTreeSet::new();
    for (name, span) in names {
        if name != EVERY_PROVIDER && !is_provider_name(name.trim()) {
            return Err(Mistake::new(
                span,
                format!("{name:?} is no provider's name; write one such as \"aws\""),
            ));
        }
        if !seen.insert(terraform_name(name)) {
            return Err(Mistake::new(
                span,
                format!("the provider {name:?} is named twice; keep one"),
            ));
        }
    }
    Ok(())
}

fn read_date(value: &Spanned<Value>) -> Result<Date, Mistake> {
    let datetime = match value.get_ref() {
        Value::Datetime(datetime) => Some(*datetime),
        Value::String(text) => text.parse::<Datetime>().ok(),
        _ => None,
    };
    let mistake = || Mistake::new(value.span(), "`since` must be a day, written as \"2026-01-31\"");
    datetime.and_then(|datetime| datetime.date).ok_or_else(mistake)
}

fn read_override(value: &Spanned<Value>) -> Result<Override, Mistake> {
    let read = match value.get_ref() {
        Value::Boolean(on) => Some(Override::Fixed(*on)),
        Value::String(text) if text.eq_ignore_ascii_case("on") => Some(Override::Fixed(true)),
        Value::String(text) if text.eq_ignore_ascii_case("off") => Some(Override::Fixed(false)),
        Value::String(text) => text.parse().ok().map(Override::Releases),
        _ => None,
    };
    let message = "an override is \"on\", \"off\" or a requirement such as \">=7.0.0\"";
    read.ok_or_else(|| Mistake::new(value.span(), message))
}
