//! Tokens from Microsoft Entra: by OIDC, a client secret, a managed identity or the Azure CLI.

use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use http::Method;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::store::errors;
use crate::store::net::cache::{Expiring, Shared};
use crate::store::net::request::Request;
use crate::store::net::runtime::{SILENCE, wait};
use crate::store::net::transport::{Transport, may_ask_instance};
use crate::store::settings::Settings;
use crate::store::tool::Tool;
use crate::store::url::{escape, web};
use crate::system::variable;

const SIGN_IN: &str = "sign in to Azure";
/// Where a virtual machine asks about itself.
const INSTANCE: Ipv4Addr = Ipv4Addr::new(169, 254, 169, 254);

/// The settings in which the accounts of one identity may differ.
const OF_AN_ACCOUNT: &[&str] = &[
    "storage_account_name",
    "resource_group_name",
    "container_name",
    "key",
    "snapshot",
    "customer_provided_key",
    "encryption_scope",
    "keep_tags",
    "blob_endpoint",
    "access_key",
    "sas_token",
];

fn no_credentials() -> Error {
    errors::failed(SIGN_IN, "there are no credentials").hint(
        "run `az login`, or set ARM_ACCESS_KEY, ARM_SAS_TOKEN, or ARM_CLIENT_ID with \
         ARM_CLIENT_SECRET and ARM_TENANT_ID",
    )
}

pub(super) struct Cloud {
    /// What the host names of storage accounts end in.
    pub(super) storage: String,
    pub(super) management: String,
    login: String,
}

impl Cloud {
    /// Whom a pipeline's token must be made out to.
    fn audience(&self) -> &'static str {
        match self.login.trim_end_matches('/').rsplit('.').next() {
            Some("us") => "api://AzureADTokenExchangeUSGov",
            Some("cn") => "api://AzureADTokenExchangeChina",
            _ => "api://AzureADTokenExchange",
        }
    }

    pub(super) fn named(settings: &Settings) -> Result<Self> {
        let name = settings.text("environment").unwrap_or_default().to_ascii_lowercase();
        let (storage, management, login) = match name.as_str() {
            "" | "public" | "global" | "canary" => {
                ("windows.net", "azure.com", "microsoftonline.com")
            }
            "usgovernment" | "usgovernmentl4" | "usgovernmentl5" | "dod" => {
                ("usgovcloudapi.net", "usgovcloudapi.net", "microsoftonline.us")
            }
            "china" => ("chinacloudapi.cn", "chinacloudapi.cn", "chinacloudapi.cn"),
            _ => {
                return Err(Error::config("environment must be public, usgovernment or china")
                    .hint("for another, set metadata_host"));
            }
        };
        Ok(Self {
            storage: format!("core.{storage}"),
            management: format!("https://management.{management}"),
            login: format!("https://login.{login}"),
        })
    }
}

pub(super) struct Token {
    pub(super) text: String,
    pub(super) end: SystemTime,
    /// The Azure CLI's current one.
    pub(super) subscription: Option<String>,
}

/// One identity, which may serve many storage accounts.
pub(super) struct SignIn {
    settings: Settings,
    client: Arc<reqwest::Client>,
    cloud: Expiring<Cloud>,
    storage: Expiring<Token>,
    management: Expiring<Token>,
}

impl SignIn {
    pub(super) fn of(settings: &Settings) -> Result<Arc<Self>> {
        static IDENTITIES: Shared<SignIn> = Shared::new();
        IDENTITIES.get(settings.all_but(OF_AN_ACCOUNT), || {
            Ok(Self {
                settings: settings.clone(),
                client: Transport::default().client()?,
                cloud: Expiring::new(),
                storage: Expiring::new(),
                management: Expiring::new(),
            })
        })
    }

    pub(super) fn cloud(&self) -> Result<Arc<Cloud>> {
        self.cloud.get(|| {
            let Some(host) = self.settings.text("metadata_host") else {
                return Ok((Cloud::named(&self.settings)?, None));
            };
            let request = Request::new(
                "ask metadata_host",
                Method::GET,
                format!("https://{host}/metadata/endpoints"),
            );
            let answer = request.query("api-version", "2022-09-01").send(&self.client)?.ok()?;
            let text =
                |pointer| answer.text_at(pointer).map(|it| it.trim_end_matches('/').to_owned());
            let cloud = Cloud {
                storage: text("/suffixes/storage")?,
                management: text("/resourceManager")?,
                login: text("/authentication/loginEndpoint")?,
            };
            Ok((cloud, None))
        })
    }

    pub(super) fn storage_token(&self) -> Result<Arc<Token>> {
        self.storage.get(|| self.token("https://storage.azure.com"))
    }

    pub(super) fn management_token(&self) -> Result<Arc<Token>> {
        self.management.get(|| self.token(&self.cloud()?.management))
    }

    fn token(&self, resource: &str) -> Result<(Token, Option<SystemTime>)> {
        let answer = self.ask(resource)?;
        let text = answer["access_token"].as_str().or(answer["accessToken"].as_str());
        let Some(text) = text.filter(|text| text.bytes().all(|byte| byte.is_ascii_graphic()))
        else {
            return Err(
                errors::failed(SIGN_IN, "the answer holds no token").hint("check the settings")
            );
        };
        let seconds = |name: &str| {
            let seconds = answer[name].as_u64().or_else(|| answer[name].as_str()?.parse().ok());
            seconds.map(|it| Duration::from_secs(it.min(u32::MAX.into())))
        };
        let end = seconds("expires_on").map(|since| SystemTime::UNIX_EPOCH + since);
        let left = seconds("expires_in").unwrap_or(Duration::from_secs(300));
        let end = end.unwrap_or_else(|| SystemTime::now() + left);
        let token = Token {
            text: text.to_owned(),
            end,
            subscription: answer["subscription"].as_str().map(str::to_owned),
        };
        Ok((token, Some(end)))
    }

    fn ask(&self, resource: &str) -> Result<Value> {
        let settings = &self.settings;
        let client_id = self.text_or_file("client_id")?;
        let assertion;
        let secret = self.text_or_file("client_secret")?;
        let proof = if let Some(secret) = &secret {
            vec![("client_secret", secret.as_str())]
        } else if settings.flag("use_oidc")? || settings.flag("use_aks_workload_identity")? {
            assertion = self.oidc_token()?;
            let kind = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
            vec![("client_assertion_type", kind), ("client_assertion", assertion.as_str())]
        } else if ["client_certificate", "client_certificate_path"]
            .iter()
            .any(|it| settings.text(it).is_some())
        {
            return Err(Error::config("upstate cannot sign in with a client certificate")
                .hint("unset it, and run `az login --service-principal` with it"));
        } else if settings.flag("use_msi")? {
            return self.ask_managed_identity(resource, client_id.as_deref());
        } else if self.may_have_managed_identity()
            && let Ok(answer) = self.ask_managed_identity(resource, client_id.as_deref())
        {
            return Ok(answer);
        } else {
            return self.ask_cli(resource);
        };
        let client_id = client_id
            .ok_or_else(|| Error::config("signing in to Azure needs client_id").hint("set it"))?;
        let tenant = escape(&settings.required("tenant_id")?);
        let scope = format!("{resource}/.default");
        let grant =
            [("grant_type", "client_credentials"), ("client_id", &client_id), ("scope", &scope)];
        let url = format!("{}/{tenant}/oauth2/v2.0/token", self.cloud()?.login);
        let request = Request::new(SIGN_IN, Method::POST, url).form(&[&grant[..], &proof].concat());
        request.send(&self.client)?.ok()?.json()
    }

    fn text_or_file(&self, name: &str) -> Result<Option<String>> {
        match self.settings.text(name) {
            Some(text) => Ok(Some(text)),
            None => self.settings.file(&format!("{name}_file_path")),
        }
    }

    /// The one that is given, or else one from Azure Pipelines or GitHub Actions.
    fn oidc_token(&self) -> Result<String> {
        if let Some(token) = self.text_or_file("oidc_token")? {
            return Ok(token);
        }
        let (action, url) = ("fetch an OIDC token", self.settings.required("oidc_request_url")?);
        let (request, pointer) = match self.settings.text("ado_service_connection_id") {
            Some(id) => {
                let request = Request::new(action, Method::POST, url).query("api-version", "7.1");
                (
                    request
                        .query("serviceConnectionId", &id)
                        .header("content-type", "application/json"),
                    "/oidcToken",
                )
            }
            None => {
                let has_audience = web("oidc_request_url", &url)?
                    .query_pairs()
                    .any(|(name, _)| name == "audience");
                let audience = if has_audience { None } else { Some(self.cloud()?.audience()) };
                (Request::new(action, Method::GET, url).query_if("audience", audience), "/value")
            }
        };
        let bearer = format!("Bearer {}", self.settings.required("oidc_request_token")?);
        request.header("authorization", bearer).send(&self.client)?.ok()?.text_at(pointer)
    }

    /// Pulumi tries one unasked, before the Azure CLI.
    fn may_have_managed_identity(&self) -> bool {
        let (instance, patience) = (SocketAddr::from((INSTANCE, 80)), Duration::from_secs(1));
        let is_in_a_cloud =
            || may_ask_instance() && TcpStream::connect_timeout(&instance, patience).is_ok();
        self.settings.tool == Some(Tool::Pulumi)
            && (variable("IDENTITY_ENDPOINT").is_some() || is_in_a_cloud())
    }

    fn ask_managed_identity(&self, resource: &str, client_id: Option<&str>) -> Result<Value> {
        let request = |url: String, version| {
            Request::new(SIGN_IN, Method::GET, url).query("api-version", version)
        };
        let in_app_service = variable("IDENTITY_ENDPOINT").zip(variable("IDENTITY_HEADER"));
        let request = match (self.settings.text("msi_endpoint"), in_app_service) {
            (None, Some((url, secret))) => {
                request(url, "2019-08-01").header("x-identity-header", secret)
            }
            (url, _) => {
                let usual = || format!("http://{INSTANCE}/metadata/identity/oauth2/token");
                request(url.unwrap_or_else(usual), "2018-02-01").header("metadata", "true")
            }
        };
        request
            .query("resource", resource)
            .query_if("client_id", client_id)
            .send(&self.client)?
            .ok()?
            .json()
    }

    fn ask_cli(&self, resource: &str) -> Result<Value> {
        if self.settings.choice("use_cli")? == Some(false) {
            return Err(no_credentials());
        }
        let mut command = tokio::process::Command::new("az");
        command.args([
            "account",
            "get-access-token",
            "--output=json",
            &format!("--resource={resource}"),
        ]);
        // It takes only one of the two.
        if let Some(id) = self.settings.text("subscription_id") {
            command.arg(format!("--subscription={id}"));
        } else if let Some(id) = self.settings.text("tenant_id") {
            command.arg(format!("--tenant={id}"));
        }
        command.stdin(Stdio::null()).kill_on_drop(true);
        let output = wait(SILENCE, async { command.output().await.ok() }).flatten();
        let answer = output
            .filter(|it| it.status.success())
            .and_then(|it| serde_json::from_slice(&it.stdout).ok());
        answer.ok_or_else(no_credentials)
    }
}
