//! A storage account: which cloud it is in, and what signs its requests.

use std::sync::Arc;
use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::Method;
use reqsign_azure_storage::Credential;

use super::entra::{Cloud, SignIn};
use super::signing::sign;
use super::variables;
use crate::error::{Error, Result};
use crate::store::net::cache::{Expiring, Shared};
use crate::store::net::request::Request;
use crate::store::net::response::Response;
use crate::store::net::transport::Transport;
use crate::store::settings::Settings;
use crate::store::url::{encode_pairs, escape, query_pairs, shown};

/// The settings in which the stores of one account may differ.
const OF_A_STORE: &[&str] = &[
    "container_name",
    "key",
    "snapshot",
    "customer_provided_key",
    "encryption_scope",
    "keep_tags",
];

pub(super) struct Account {
    pub(super) name: String,
    settings: Settings,
    /// Where its blobs are, if the settings say so outright.
    endpoint: Option<String>,
    client: Arc<reqwest::Client>,
    sign_in: Arc<SignIn>,
    credential: Expiring<Credential>,
}

impl Account {
    pub(super) fn of(settings: &Settings) -> Result<Arc<Self>> {
        static ACCOUNTS: Shared<Account> = Shared::new();
        ACCOUNTS.get(settings.all_but(OF_A_STORE), || {
            let settings = &variables::for_target(settings)?;
            let name = settings.plain_name("storage_account_name")?;
            let protocol = settings.text("protocol").unwrap_or_else(|| "https".to_owned());
            let (is_emulator, is_cdn) = (settings.flag("localemu")?, settings.flag("cdn")?);
            let in_domain = settings.text("domain").map(|domain| {
                let is_local = domain.starts_with("localhost") || domain.starts_with("127.0.0.1");
                if is_local || is_emulator {
                    format!("{protocol}://{domain}/{name}")
                } else if is_cdn {
                    format!("{protocol}://{domain}")
                } else {
                    format!("{protocol}://{name}.{domain}")
                }
            });
            let endpoint = settings.url("blob_endpoint")?.as_ref().map(shown).or(in_domain);
            Ok(Self {
                endpoint: endpoint.map(|url| url.trim_end_matches('/').to_owned()),
                name,
                settings: settings.clone(),
                client: Transport::default().client()?,
                sign_in: SignIn::of(settings)?,
                credential: Expiring::new(),
            })
        })
    }

    pub(super) fn identity(&self) -> String {
        let in_cloud = |cloud: Cloud| format!("https://{}.blob.{}", self.name, cloud.storage);
        match (&self.endpoint, self.settings.text("metadata_host")) {
            (Some(endpoint), _) => endpoint.clone(),
            (None, Some(host)) => format!("{} {host}", self.name),
            (None, None) => Cloud::named(&self.settings).map(in_cloud).unwrap_or_default(),
        }
    }

    pub(super) fn url(&self) -> Result<String> {
        match &self.endpoint {
            Some(endpoint) => Ok(endpoint.clone()),
            None => Ok(format!("https://{}.blob.{}", self.name, self.sign_in.cloud()?.storage)),
        }
    }

    pub(super) fn send(&self, request: &Request) -> Result<Response> {
        let credential = self.credential.get(|| self.find_credential())?;
        request.send_signed(&self.client, |head| sign(head, &credential))
    }

    fn shared_key(&self, key: &str) -> Result<Credential> {
        if BASE64_STANDARD.decode(key.trim()).is_err() {
            return Err(Error::config("access_key must be in base64"));
        }
        Ok(Credential::with_shared_key(&self.name, key.trim()))
    }

    fn find_credential(&self) -> Result<(Credential, Option<SystemTime>)> {
        let settings = &self.settings;
        // A token that is given for this account outranks a key that is only in the environment.
        let prefers_token = settings.is_given("sas_token") && !settings.is_given("access_key");
        if !prefers_token && let Some(key) = settings.text("access_key") {
            return Ok((self.shared_key(&key)?, None));
        }
        if let Some(token) = settings.text("sas_token") {
            // People paste it with its escapes, and without.
            let pairs = query_pairs(token.trim().trim_start_matches('?'))?;
            return Ok((Credential::with_sas_token(&encode_pairs(&pairs)), None));
        }
        // Like the tools: their user may have the right to list the keys, and no role on the data.
        if let Some(group) = settings.text("resource_group_name")
            && !settings.flag("use_azuread_auth")?
        {
            return Ok((self.shared_key(&self.list_keys(&group)?)?, None));
        }
        let token = self.sign_in.storage_token()?;
        Ok((Credential::with_bearer_token(&token.text, None), Some(token.end)))
    }

    fn list_keys(&self, group: &str) -> Result<String> {
        let token = self.sign_in.management_token()?;
        let subscription =
            self.settings.text("subscription_id").or_else(|| token.subscription.clone());
        let subscription = subscription.ok_or_else(|| {
            Error::config("fetching the account's key needs subscription_id").hint("set it")
        })?;
        let url = format!(
            "{}/subscriptions/{}/resourceGroups/{}\
             /providers/Microsoft.Storage/storageAccounts/{}/listKeys",
            self.sign_in.cloud()?.management,
            escape(&subscription),
            escape(group),
            self.name,
        );
        let request = Request::new("fetch the storage account's key", Method::POST, url)
            .query("api-version", "2023-05-01")
            .header("authorization", format!("Bearer {}", token.text));
        request.send(&self.client)?.ok()?.text_at("/keys/0/value")
    }
}
