//! Reads the kinds of value that several options take.

use std::path::Path;
use std::time::Duration;

use crate::error::{Error, ErrorKind, Result};
use crate::rollout::EVERY_PROVIDER;
use crate::rollout::file::is_provider_name;
use crate::state::terraform::address::{Source, SourceError};

pub(super) fn provider(name: &str) -> Result<String> {
    let name = name.trim().to_ascii_lowercase();
    if is_provider_name(&name) {
        Ok(name)
    } else {
        Err(Error::usage("a provider's name is like aws or gcp"))
    }
}

pub(super) fn provider_source(text: &str) -> Result<Source> {
    text.parse().map_err(|error: SourceError| Error::of(ErrorKind::Usage, error))
}

/// A provider, or `*` for all.
pub(super) fn any_provider(name: &str) -> Result<String> {
    if name == EVERY_PROVIDER { Ok(name.to_owned()) } else { provider(name) }
}

pub(super) fn duration(text: &str) -> Result<Duration> {
    if text == "0" {
        return Ok(Duration::ZERO);
    }
    let usage = |_| Error::usage("write a time with its unit, such as 30s or 5m");
    text.parse::<jiff::SignedDuration>().and_then(Duration::try_from).map_err(usage)
}

/// A time that may be given in days or weeks too.
pub(super) fn age(text: &str) -> Result<jiff::SignedDuration> {
    let in_full_days = jiff::SpanRelativeTo::days_are_24_hours();
    let age = text.parse::<jiff::Span>().and_then(|span| span.to_duration(in_full_days));
    let usage = || Error::usage("write a time with its unit, such as 12h, 30d or 2w");
    age.ok().filter(|age| !age.is_negative()).ok_or_else(usage)
}

/// `--NAME=PATH`, for use in any folder.
pub(super) fn path_option(name: &str, path: &Path) -> String {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    format!("--{name}={}", absolute.display())
}
