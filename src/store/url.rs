//! The parts of URLs and of keys. A URL may hold secrets, so no error quotes it.

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::{Position, Url};

use crate::error::{Error, Result};

pub(super) fn escape(text: &str) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// An object's name as a path.
pub(super) fn escape_path(name: &str) -> Result<String> {
    // Clients and proxies resolve these, and so would reach another object.
    if name.split('/').any(|part| part == "." || part == "..") {
        return Err(Error::config("its name has . or .. between slashes")
            .hint("pipe `state pull` into `upstate apply -`"));
    }
    Ok(escape(name).replace("%2F", "/"))
}

pub(super) fn encode_pairs(pairs: &[(impl AsRef<str>, impl AsRef<str>)]) -> String {
    let pairs = pairs.iter().map(|(k, v)| format!("{}={}", escape(k.as_ref()), escape(v.as_ref())));
    pairs.collect::<Vec<_>>().join("&")
}

pub(super) fn decode(text: &str) -> Result<String> {
    match percent_decode_str(text).decode_utf8() {
        Ok(decoded) => Ok(decoded.into_owned()),
        Err(_) => Err(Error::config("the URL's %-escapes are not UTF-8").hint("write % as %25")),
    }
}

/// A `+` stays one, as in a key in base64.
pub(super) fn query_pairs(query: &str) -> Result<Vec<(String, String)>> {
    let pairs = query.split('&').filter(|pair| !pair.is_empty());
    let pairs = pairs.map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    pairs.map(|(name, value)| Ok((decode(name)?, decode(value)?))).collect()
}

/// `SCHEME://BUCKET/NAME?QUERY`, with nothing decoded. A `#` is part of a name or a value.
pub(super) struct BucketUrl<'a> {
    pub(super) bucket: &'a str,
    pub(super) name: &'a str,
    pub(super) query: &'a str,
}

impl<'a> BucketUrl<'a> {
    pub(super) fn split(url: &'a str) -> Self {
        let (_, rest) = url.split_once("://").unwrap_or_default();
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (bucket, name) = path.split_once('/').unwrap_or((path, ""));
        Self { bucket, name, query }
    }
}

/// The folder that Pulumi's `prefix` option puts before every name, and the query's other pairs.
pub(super) fn take_prefix(query: &str) -> Result<(String, Vec<(String, String)>)> {
    let (prefixes, others): (Vec<_>, Vec<_>) =
        query_pairs(query)?.into_iter().partition(|(name, _)| name == "prefix");
    let prefix = prefixes.into_iter().next().map(|(_, prefix)| prefix).unwrap_or_default();
    if !prefix.is_empty() && !prefix.ends_with('/') {
        // Pulumi would keep its stacks under `team.pulumi/`, where no lock of upstate's would be.
        return Err(Error::config("the URL's prefix does not end in /")
            .hint("end it so, or upgrade the file of a `pulumi stack export`"));
    }
    Ok((prefix, others))
}

/// The folder in what follows `file://`. Of Pulumi's options, only `prefix` bears on that.
pub(crate) fn file_url_path(rest: &str) -> Result<PathBuf> {
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    match take_prefix(query)?.0.trim_matches('/') {
        "" => Ok(path.into()),
        prefix => Ok(Path::new(path).join(prefix)),
    }
}

/// `what` names it in errors.
pub(super) fn parse(what: &str, text: &str) -> Result<Url> {
    let remedy = "write any / ? # or @ in a password or a path as a %-escape";
    let url = Url::parse(text).map_err(|error| {
        Error::config(format!("{what} is not valid")).caused_by(error).hint(remedy)
    })?;
    // In `user:12/34@host` the password would be read, and then shown, as a port and a path.
    let authority = text.split_once("://").and_then(|it| it.1.split(['/', '?', '#']).next());
    if authority.is_some_and(|it| it.contains(':')) && url[Position::BeforePath..].contains('@') {
        return Err(Error::config(format!("{what} has an @ after its host")).hint(remedy));
    }
    Ok(url)
}

/// An HTTP or HTTPS URL.
pub(super) fn web(what: &str, text: &str) -> Result<Url> {
    let url = parse(what, text)?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(Error::config(format!("{what} must start with https:// or http://")));
    }
    Ok(url)
}

/// A name as one part of a request's path.
pub(super) fn segment(name: &str) -> Result<String> {
    if name.trim_matches('.').is_empty() {
        return Err(Error::config("a name is empty, or only dots").hint("correct it"));
    }
    Ok(escape(name))
}

/// The root of `HOST[:PORT]`, over HTTPS. `what` names it in errors.
pub(super) fn of_host(what: &str, host: &str) -> Result<Url> {
    if host.is_empty() || host.contains(['/', '@', '?', '#', '\\']) {
        return Err(Error::config(format!("{what} is not a host's name"))
            .hint("write HOST or HOST:PORT, with no scheme and no credentials"));
    }
    web(what, &format!("https://{host}/"))
}

/// The host, and the port unless it is the scheme's own.
pub(super) fn host_of(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

/// The scheme, host, port and path.
pub(super) fn shown(url: &Url) -> String {
    url.origin().ascii_serialization() + url.path()
}

/// An address that leads to the same place with no secret in it, if there is one.
pub(super) fn without_secrets(text: &str) -> Option<String> {
    if !text.contains(['@', '?', '#']) {
        return Some(text.to_owned());
    }
    let url = web("", text).ok()?;
    // A query may be both a secret and part of the address.
    if url.query().is_some() { None } else { Some(shown(&url)) }
}

/// The host, port, path and query: what says where, and not how or as whom.
pub(super) fn destination(text: &str) -> String {
    match Url::parse(text) {
        Ok(url) => url[Position::BeforeHost..Position::AfterQuery].to_owned(),
        Err(_) => text.to_owned(),
    }
}

/// With a final slash unless it is empty, and cleaned as the tools' `path.Join` cleans it.
pub(super) fn as_folder(prefix: &str) -> String {
    let mut parts = Vec::new();
    for part in prefix.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." || parts.pop_if(|last| *last != "..").is_none() {
            parts.push(part);
        }
    }
    let root = if prefix.starts_with('/') { "/" } else { "" };
    parts.iter().fold(root.to_owned(), |folder, part| folder + part + "/")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_prefix_is_cleaned() {
        let cleaned = ["", "./a", "a//b/", "/a/../b", "env:"].map(super::as_folder);

        assert_eq!(cleaned, ["", "a/", "a/b/", "/b/", "env:/"]);
    }
}
