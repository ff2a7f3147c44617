//! `conn_str` as the tools read it: a URL or `NAME=VALUE` pairs, over the `PG*` variables.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use crate::error::{Error, Result};
use crate::store::lock_info::who;
use crate::store::url::{self, decode, query_pairs};
use crate::system::variable;

const PORT: &str = "5432";

pub(super) type Options = BTreeMap<String, String>;

const VARIABLES: [(&str, &str); 11] = [
    ("host", "PGHOST"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("options", "PGOPTIONS"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
];

fn parse(text: &str) -> Result<Options> {
    let is_url = text.split_once("://").is_some_and(|(scheme, _)| !scheme.contains('='));
    let mut options = if is_url { parse_url(text)? } else { parse_pairs(text)? };
    options.retain(|_, value| !value.is_empty());
    Ok(options)
}

fn parse_url(text: &str) -> Result<Options> {
    let url = url::parse("conn_str", text)?;
    let port = url.port().map(|port| port.to_string()).unwrap_or_default();
    let parts = [
        ("host", url.host_str().unwrap_or_default().trim_matches(['[', ']'])),
        ("port", &port),
        ("user", url.username()),
        ("password", url.password().unwrap_or_default()),
        ("dbname", url.path().trim_start_matches('/')),
    ];
    let parts = parts.into_iter().map(|(name, value)| Ok((name.to_owned(), decode(value)?)));
    parts.chain(query_pairs(url.query().unwrap_or_default())?.into_iter().map(Ok)).collect()
}

fn parse_pairs(text: &str) -> Result<Options> {
    static PAIR: LazyLock<Regex> = LazyLock::new(|| {
        let pair = r"(?s)^(\w+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|((?:[^\s'\\]|\\.)*))(?:\s+|$)";
        Regex::new(pair).expect("the pattern is valid")
    });
    let (mut options, mut rest) = (Options::new(), text.trim_start());
    while !rest.is_empty() {
        let pair = PAIR.captures(rest).ok_or_else(|| {
            Error::config("conn_str must be a postgres:// URL, or pairs such as host=db user='a b'")
        })?;
        let value = pair.get(2).or(pair.get(3)).map_or("", |value| value.as_str());
        options.insert(pair[1].to_owned(), split_escaped(value, None).concat());
        rest = &rest[pair[0].len()..];
    }
    Ok(options)
}

/// Splits at `separator`, except after a backslash, and removes the backslashes.
fn split_escaped(text: &str, separator: Option<char>) -> Vec<String> {
    let (mut fields, mut field, mut letters) = (Vec::new(), String::new(), text.chars());
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => field.extend(letters.next()),
            _ if Some(letter) == separator => fields.push(std::mem::take(&mut field)),
            _ => field.push(letter),
        }
    }
    fields.push(field);
    fields
}

/// The options, with `host`, `port`, `user`, `dbname` and `sslmode` always among them.
pub(super) fn resolve(text: &str) -> Result<Options> {
    let mut options = parse(text)?;
    let mut default =
        |name: &str, value: String| options.entry(name.to_owned()).or_insert(value).clone();
    for (name, value) in VARIABLES.iter().filter_map(|(name, it)| Some((name, variable(it)?))) {
        default(name, value);
    }
    default("host", "localhost".to_owned());
    default("port", PORT.to_owned());
    default("sslmode", "require".to_owned());
    let user = default("user", who().0);
    default("dbname", user);
    Ok(options)
}

/// The one that is given, or else the first that fits in `~/.pgpass`.
pub(super) fn password(options: &Options) -> Option<String> {
    if let Some(password) = options.get("password") {
        return Some(password.clone());
    }
    let usual = || Some(std::env::home_dir()?.join(".pgpass"));
    let path = options.get("passfile").map(PathBuf::from).or_else(usual)?;
    // The tools ignore one that others can read.
    std::fs::metadata(&path).ok().filter(|it| it.permissions().mode() & 0o077 == 0)?;
    let wanted = ["host", "port", "dbname", "user"].map(|name| &options[name]);
    let fits = |fields: &Vec<String>| {
        fields.len() == 5
            && wanted.iter().zip(fields).all(|(it, field)| field == "*" || field == *it)
    };
    let text = std::fs::read_to_string(path).ok()?;
    text.lines().map(|line| split_escaped(line, Some(':'))).find(fits)?.pop()
}

/// The same connection, with only the options that are known to hold no secret.
pub(super) fn without_password(text: &str) -> Option<String> {
    let mut options = parse(text).ok()?;
    options.retain(|name, _| name != "password" && VARIABLES.iter().any(|(it, _)| it == name));
    let quoted = |value: &str| value.replace('\\', r"\\").replace('\'', r"\'");
    let pairs = options.iter().map(|(name, value)| format!("{name}='{}'", quoted(value)));
    Some(pairs.collect::<Vec<_>>().join(" "))
}

/// The same for two strings that lead to one database, in either form and as whichever user.
pub(super) fn database_of(text: &str) -> String {
    let Ok(options) = parse(text) else { return text.to_owned() };
    let option = |name: &str| options.get(name).map(String::as_str);
    // With no database named, the server takes the user's name for it.
    let database = option("dbname").or(option("user"));
    format!("{:?}", (option("host"), option("hostaddr"), option("port").unwrap_or(PORT), database))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_and_pairs_say_the_same() {
        let url = "postgres://a%20b:p%40'%5C@db:1/x?sslmode=disable";
        let pairs = r"host=db  port = 1 user='a b' password='p@\'\\' dbname=x sslmode=disable";

        assert_eq!(parse(url).unwrap(), parse(pairs).unwrap());
        assert_eq!(parse(pairs).unwrap()["password"], r"p@'\");
        assert_eq!(
            without_password(url).unwrap(),
            "dbname='x' host='db' port='1' sslmode='disable' user='a b'"
        );
        assert!(parse("host=db password='open").is_err());
    }
}
