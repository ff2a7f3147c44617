//! What `pulumi login` keeps: the current backend, and a token for each.

use std::path::PathBuf;

use serde_json::Value;
use url::Url;

use crate::error::{Error, Result};
use crate::store::login_file;
use crate::store::url::{host_of, of_host, shown, web};
use crate::system::{path_in, variable};

/// `path_in` gives the path in an environment variable.
pub(crate) fn credentials_file(path_in: impl Fn(&str) -> Option<PathBuf>) -> Option<PathBuf> {
    let named = path_in("PULUMI_CREDENTIALS_PATH").or_else(|| path_in("PULUMI_HOME"));
    Some(named.or_else(|| Some(path_in("HOME")?.join(".pulumi")))?.join("credentials.json"))
}

/// Null if there is no such file.
fn credentials() -> Result<Value> {
    let Some(path) = credentials_file(path_in) else { return Ok(Value::Null) };
    let read =
        || login_file::read(&path)?.map_or(Ok(Value::Null), |it| login_file::parse_json(&it));
    read().map_err(|error| error.at(path.display()))
}

/// A backend's URL as requests start with it. People also write the console's.
pub(super) fn api_url(text: &str) -> Result<Url> {
    web("Pulumi's backend", &text.replacen("://app.pulumi.com", "://api.pulumi.com", 1))
}

/// The backend on that host which the user works with, or else the host itself over HTTPS.
pub(super) fn backend_on(host: &str) -> Result<Url> {
    let (plain, credentials) =
        (api_url(of_host("the URL's host", host)?.as_str())?, credentials()?);
    let logins = credentials["accounts"].as_object().into_iter().flatten().map(|it| it.0.clone());
    let mut known =
        variable("PULUMI_BACKEND_URL").into_iter().chain(logins).flat_map(|it| api_url(&it));
    Ok(known.find(|url| host_of(url) == host_of(&plain)).unwrap_or(plain))
}

pub(super) fn token_for(api: &Url) -> Result<String> {
    let credentials = credentials()?;
    let mut accounts = credentials["accounts"].as_object().into_iter().flatten();
    let account = accounts.find(|(url, _)| api_url(url).is_ok_and(|url| base(&url) == base(api)));
    let token = account.and_then(|(_, account)| account["accessToken"].as_str());
    token.filter(|token| !token.is_empty()).map(str::to_owned).ok_or_else(|| {
        Error::config(format!("there is no token for {}", host_of(api)))
            .hint("run `pulumi login`, or set PULUMI_ACCESS_TOKEN")
    })
}

/// With no final slash.
pub(super) fn base(api: &Url) -> String {
    shown(api).trim_end_matches('/').to_owned()
}
