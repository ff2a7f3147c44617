//! Google credentials: the backend's own settings, and then the default chain.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use google_cloud_auth::credentials::{
    Builder, CacheableResource, Credentials, external_account, impersonated, service_account,
    user_account,
};
use http::Method;
use serde_json::{Value, json};

use super::descriptor::UNIVERSE;
use crate::error::{Error, Result};
use crate::store::errors;
use crate::store::net::cache::{Expiring, Shared};
use crate::store::net::request::Request;
use crate::store::net::response::{Response, headers_where};
use crate::store::net::runtime::{SILENCE, wait};
use crate::store::net::transport::{Transport, may_ask_instance};
use crate::store::settings::Settings;
use crate::store::url::escape;
use crate::system::variable;

const SIGN_IN: &str = "sign in to Google";

/// The settings in which the stores of one account may differ.
const OF_A_STORE: &[&str] = &["bucket", "prefix", "encryption_key", "kms_encryption_key"];

fn no_credentials() -> Error {
    errors::failed(SIGN_IN, "there are no credentials")
        .hint("run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS")
}

fn refused() -> Error {
    errors::failed(SIGN_IN, "the credentials are incomplete or were refused")
        .hint("`gcloud auth application-default print-access-token` says more")
}

type Headers = Vec<(String, String)>;

pub(super) struct Account {
    settings: Settings,
    client: Arc<reqwest::Client>,
    /// The library renews their token by itself.
    source: Expiring<Credentials>,
    headers: Expiring<Headers>,
}

pub(super) fn universe(settings: &Settings) -> String {
    settings.text("universe_domain").unwrap_or_else(|| UNIVERSE.to_owned())
}

fn bearer(token: &str) -> Headers {
    vec![("authorization".to_owned(), format!("Bearer {}", token.trim()))]
}

impl Account {
    pub(super) fn of(settings: &Settings) -> Result<Arc<Self>> {
        static ACCOUNTS: Shared<Account> = Shared::new();
        ACCOUNTS.get(settings.all_but(OF_A_STORE), || {
            Ok(Self {
                settings: settings.clone(),
                client: Transport::default().client()?,
                source: Expiring::new(),
                headers: Expiring::new(),
            })
        })
    }

    pub(super) fn send(&self, request: Request) -> Result<Response> {
        if self.settings.flag("anonymous")? {
            return request.send(&self.client);
        }
        let headers = self.headers.get(|| {
            let (own, now) = (self.own_headers()?, SystemTime::now());
            Ok(match self.settings.text("impersonate_service_account") {
                Some(account) => {
                    (self.impersonate(&account, own)?, Some(now + Duration::from_secs(3600)))
                }
                None => (own, Some(now + Duration::from_secs(30))),
            })
        })?;
        request.headers(headers.to_vec()).send(&self.client)
    }

    fn own_headers(&self) -> Result<Headers> {
        let settings = &self.settings;
        // Credentials given for this store outrank a token that is only in the environment.
        let prefers_file = settings.is_given("credentials") && !settings.is_given("access_token");
        if !prefers_file && let Some(token) = settings.text("access_token") {
            return Ok(bearer(&token));
        }
        let has_file = settings.text("credentials").is_some() || has_default_file();
        if !has_file && !may_ask_instance() {
            return Err(no_credentials());
        }
        let source = self.source.get(|| Ok((self.credentials()?, None)))?;
        // Off Google's cloud nothing answers for the instance, and the library would keep asking.
        let limit = if has_file { SILENCE } else { Duration::from_secs(5) };
        match wait(limit, source.headers(http::Extensions::new())) {
            Some(Ok(CacheableResource::New { data, .. })) => Ok(headers_where(&data, |_| true)),
            _ if has_file => Err(refused()),
            _ => Err(no_credentials()),
        }
    }

    fn credentials(&self) -> Result<Credentials> {
        let unreadable = |_| {
            Error::config("credentials must be a key in JSON, or the name of a file that holds one")
        };
        let text = self.settings.file_or_text("credentials")?;
        let key = text
            .map(|text| serde_json::from_str::<Value>(&text))
            .transpose()
            .map_err(unreadable)?;
        // Building starts a task, so it needs the runtime.
        let built = wait(SILENCE, async {
            let Some(key) = key else { return Builder::default().build().ok() };
            match key["type"].as_str()? {
                "service_account" => service_account::Builder::new(key).build().ok(),
                "authorized_user" => user_account::Builder::new(key).build().ok(),
                "external_account" => external_account::Builder::new(key).build().ok(),
                "impersonated_service_account" => impersonated::Builder::new(key).build().ok(),
                _ => None,
            }
        });
        built.flatten().ok_or_else(refused)
    }

    /// By hand, since the library cannot start from a bare token.
    fn impersonate(&self, account: &str, own: Headers) -> Result<Headers> {
        let named = |account: &str| {
            let prefix =
                if account.starts_with("projects/") { "" } else { "projects/-/serviceAccounts/" };
            format!("{prefix}{account}")
        };
        let delegates = self.settings.list("impersonate_service_account_delegates");
        let body = json!({
            "scope": ["https://www.googleapis.com/auth/devstorage.read_write"],
            "delegates": delegates.iter().map(|it| named(it)).collect::<Vec<_>>(),
        });
        let url = format!(
            "https://iamcredentials.{}/v1/{}:generateAccessToken",
            universe(&self.settings),
            named(&escape(account))
        );
        let request = Request::new("impersonate the service account", Method::POST, url);
        let request = request.headers(own).header("content-type", "application/json");
        Ok(bearer(
            &request.body(body.to_string()).send(&self.client)?.ok()?.text_at("/accessToken")?,
        ))
    }
}

fn has_default_file() -> bool {
    let file = ".config/gcloud/application_default_credentials.json";
    variable("GOOGLE_APPLICATION_CREDENTIALS").is_some()
        || std::env::home_dir().is_some_and(|home| home.join(file).exists())
}
