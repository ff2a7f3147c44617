//! An AWS account: its region, its endpoints, and the signature on each request.

use std::sync::Arc;
use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    self, PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings,
    UriPathNormalizationMode,
};
use aws_sigv4::sign::v4;
use http::header::CONTENT_LENGTH;
use http::request::Parts;
use http::{HeaderValue, Method};
use url::Url;

use super::hosts::aws_url;
use super::sdk_client::SdkClient;
use super::{credentials, profile};
use crate::error::{Error, ErrorKind, Result};
use crate::store::net::cache::{Expiring, Shared};
use crate::store::net::request::{Request, Unsignable};
use crate::store::net::response::Response;
use crate::store::net::transport::Transport;
use crate::store::settings::Settings;
use crate::store::url::{shown, web};

/// The settings in which the stores of one account may differ.
const OF_A_STORE: &[&str] = &[
    "bucket",
    "key",
    "workspace_key_prefix",
    "use_lockfile",
    "dynamodb_table",
    "encrypt",
    "acl",
    "kms_key_id",
    "sse_customer_key",
    "state_tags",
    "lock_tags",
    "keep_tags",
    "ssetype",
    "skip_s3_checksum",
    "use_path_style",
    "max_retries",
];

pub(super) struct Account {
    settings: Settings,
    client: Arc<reqwest::Client>,
    pub(super) region: String,
    /// The `endpoint_url` of the profile.
    profile_endpoint: Option<String>,
    credentials: Expiring<Credentials>,
}

pub(super) fn is_region(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it))
}

impl Account {
    pub(super) fn of(settings: &Settings) -> Result<Arc<Self>> {
        static ACCOUNTS: Shared<Account> = Shared::new();
        ACCOUNTS.get(settings.all_but(OF_A_STORE), || Self::open(settings))
    }

    fn open(settings: &Settings) -> Result<Self> {
        let region = settings.text("region").or_else(|| profile::region(settings));
        let region = region.unwrap_or_else(|| "us-east-1".into());
        if !is_region(&region) {
            return Err(Error::config("region must be a name such as eu-west-1"));
        }
        let profile_endpoint = match settings.text("endpoints.s3") {
            Some(_) => None,
            None => profile::endpoint(settings, &region),
        };
        let transport = Transport {
            trusted: settings.file("custom_ca_bundle")?,
            is_insecure: settings.flag("insecure")?,
            http_proxy: settings.text("http_proxy"),
            https_proxy: settings.text("https_proxy"),
            no_proxy: settings.text("no_proxy"),
            identity: None,
        };
        Ok(Self {
            settings: settings.clone(),
            client: transport.client()?,
            region,
            profile_endpoint,
            credentials: Expiring::new(),
        })
    }

    /// Where a service is, if not at AWS.
    pub(super) fn endpoint(&self, service: &str) -> Result<Option<Url>> {
        let name = format!("endpoints.{service}");
        let scheme = if self.settings.flag("disable_ssl")? { "http" } else { "https" };
        let text = self.settings.text(&name).or_else(|| self.profile_endpoint.clone());
        let text = text.map(|it| if it.contains("://") { it } else { format!("{scheme}://{it}") });
        text.map(|text| web(&name, &text)).transpose()
    }

    pub(super) fn aws_url(&self, service: &str, region: &str) -> String {
        let is_on = |name| self.settings.flag(name).unwrap_or_default();
        aws_url(service, region, is_on("use_fips_endpoint"), is_on("use_dualstack_endpoint"))
    }

    pub(super) fn send(&self, service: &str, region: &str, request: &Request) -> Result<Response> {
        if self.settings.flag("anonymous")? {
            return request.send(&self.client);
        }
        let credentials = self.credentials.get(|| self.sign_in())?;
        self.send_as(&credentials, service, region, request)
    }

    fn send_as(
        &self,
        credentials: &Credentials,
        service: &str,
        region: &str,
        request: &Request,
    ) -> Result<Response> {
        request.send_signed(&self.client, |head| {
            sign(head, &request.sha256(), credentials, service, region)
        })
    }

    fn sign_in(&self) -> Result<(Credentials, Option<SystemTime>)> {
        let sts = self.endpoint("sts")?.as_ref().map(shown);
        let client = SdkClient { client: Arc::clone(&self.client), sts };
        let credentials = credentials::sign_in(&self.settings, &self.region, client)?;
        self.check_account(&credentials)?;
        let end = credentials.expiry();
        Ok((credentials, end))
    }

    pub(super) fn id(&self) -> Result<String> {
        self.id_of(&*self.credentials.get(|| self.sign_in())?)
    }

    fn id_of(&self, credentials: &Credentials) -> Result<String> {
        let url =
            self.endpoint("sts")?.as_ref().map_or_else(|| self.aws_url("sts", &self.region), shown);
        let request = Request::new("ask AWS whose credentials these are", Method::POST, url)
            .form(&[("Action", "GetCallerIdentity"), ("Version", "2011-06-15")]);
        let response = self.send_as(credentials, "sts", &self.region, &request)?.ok()?;
        let body = String::from_utf8_lossy(&response.body);
        let account = body.split_once("<Account>").and_then(|it| it.1.split_once('<'));
        Ok(account.ok_or_else(|| response.unexpected())?.0.to_owned())
    }

    fn check_account(&self, credentials: &Credentials) -> Result<()> {
        let [allowed, forbidden] =
            ["allowed_account_ids", "forbidden_account_ids"].map(|it| self.settings.list(it));
        if allowed.is_empty() && forbidden.is_empty() {
            return Ok(());
        }
        let account = self.id_of(credentials)?;
        if forbidden.contains(&account) || !allowed.is_empty() && !allowed.contains(&account) {
            let message = format!("the settings do not allow the AWS account {account}");
            return Err(Error::new(ErrorKind::Refused, message).hint("use other credentials"));
        }
        Ok(())
    }
}

/// Adds the headers of Signature Version 4.
fn sign(
    head: &mut Parts,
    body_sha256: &[u8; 32],
    credentials: &Credentials,
    service: &str,
    region: &str,
) -> Result<(), Unsignable> {
    let mut settings = SigningSettings::default();
    settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
    if service == "s3" {
        // An object's key is signed as it is sent, doubled slashes and all.
        settings.percent_encoding_mode = PercentEncodingMode::Single;
        settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
    }
    let identity = credentials.clone().into();
    let params = v4::SigningParams::builder()
        .identity(&identity)
        .region(region)
        .name(service)
        .time(SystemTime::now())
        .settings(settings)
        .build()?;
    let mut headers = Vec::new();
    // A proxy may frame the body anew.
    for (name, value) in head.headers.iter().filter(|(name, _)| *name != CONTENT_LENGTH) {
        headers.push((name.as_str(), value.to_str()?));
    }
    let body = SignableBody::Precomputed(hex::encode(body_sha256));
    let request = SignableRequest::new(
        head.method.as_str(),
        head.uri.to_string(),
        headers.into_iter(),
        body,
    )?;
    let (instructions, _signature) = http_request::sign(request, &params.into())?.into_parts();
    for header in instructions.into_parts().0 {
        head.headers.insert(header.name(), HeaderValue::from_str(header.value())?);
    }
    Ok(())
}
