//! AWS credentials, from where the tools take them and in their order.

use std::time::Duration;

use aws_config::Region;
use aws_config::credential_process::CredentialProcessProvider;
use aws_config::ecs::EcsCredentialsProvider;
use aws_config::imds::credentials::ImdsCredentialsProvider;
use aws_config::meta::credentials::CredentialsProviderChain;
use aws_config::provider_config::ProviderConfig;
use aws_config::sts::{AssumeRoleProvider, AssumeRoleProviderBuilder};
use aws_config::web_identity_token::{StaticConfiguration, WebIdentityTokenCredentialsProvider};
use aws_credential_types::Credentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::error::ErrorMetadata;

use super::profile;
use super::sdk_client::SdkClient;
use crate::error::{Error, Result};
use crate::store::errors;
use crate::store::net::causes;
use crate::store::net::runtime::{SILENCE, wait};
use crate::store::net::transport::may_ask_instance;
use crate::store::settings::Settings;
use crate::system::variable;
use crate::text::shell_word;

const WEB_IDENTITY: &str = "assume_role_with_web_identity";

/// Who signs in, before any `assume_role`.
enum Source {
    Keys(Credentials),
    /// The settings' own, or with `None` the environment's.
    WebIdentity(Option<StaticConfiguration>),
    /// A profile from `aws login`, whose session only the AWS CLI can use.
    Login,
    Profile {
        uses_sso: bool,
    },
}

/// How to reach STS.
struct Sts {
    client: SdkClient,
    region: String,
    uses_fips: bool,
    uses_dual_stack: bool,
}

pub(super) fn sign_in(settings: &Settings, region: &str, client: SdkClient) -> Result<Credentials> {
    // The library refuses either together with an endpoint.
    let is_at_aws = client.sts.is_none();
    let sts = Sts {
        client,
        region: settings.text("sts_region").unwrap_or_else(|| region.to_owned()),
        uses_fips: is_at_aws && settings.flag("use_fips_endpoint")?,
        uses_dual_stack: is_at_aws && settings.flag("use_dualstack_endpoint")?,
    };
    let found = wait(SILENCE, async {
        let source = Source::of(settings).await?;
        let mut provider = source.provider(settings, &sts)?;
        // Terragrunt hands its role to the tool in variables, which the block's own sign-in outranks.
        let has_own =
            ["access_key", "profile", &of_web("role_arn")].map(|it| settings.is_given(it));
        if let Some(arn) = settings.text("iam_role").filter(|_| !has_own.contains(&true)) {
            let role = role_builder(settings, arn, &sts).await;
            provider = SharedCredentialsProvider::new(role.build_from_provider(provider).await);
        }
        if let Some(arn) = settings.text("assume_role.role_arn") {
            provider = assume_role(settings, arn, &sts, provider).await?;
        }
        provider.provide_credentials().await.map_err(|error| refusal(&error, &source))
    });
    let credentials = found.ok_or_else(|| {
        Error::config("signing in to AWS takes too long").hint("check the network")
    })??;
    let sent = [credentials.access_key_id(), credentials.session_token().unwrap_or_default()];
    if !sent.concat().bytes().all(|byte| byte.is_ascii_graphic()) {
        let message = "the AWS access key or token holds a space or a line break";
        return Err(Error::config(message).hint("remove it"));
    }
    Ok(credentials)
}

impl Source {
    async fn of(settings: &Settings) -> Result<Self> {
        if let Some(key) = settings.text("access_key") {
            let (secret, token) = (settings.required("secret_key")?, settings.text("token"));
            return Ok(Self::Keys(Credentials::new(key, secret, token, None, "settings")));
        }
        if let Some(role_arn) = settings.text(&of_web("role_arn")) {
            let token_file = settings.required(&of_web("web_identity_token_file"))?;
            return Ok(Self::WebIdentity(Some(StaticConfiguration {
                web_identity_token_file: settings.path(&token_file),
                role_arn,
                session_name: settings
                    .text(&of_web("session_name"))
                    .unwrap_or_else(|| "upstate".into()),
            })));
        }
        // A profile in the settings outranks the environment. One in a variable does not.
        if settings.text("profile").is_none() {
            if let Some(keys) = keys_in_environment() {
                return Ok(Self::Keys(keys));
            }
            if variable("AWS_WEB_IDENTITY_TOKEN_FILE").is_some() {
                return Ok(Self::WebIdentity(None));
            }
        }
        if profile::has_any(settings, &["login_session"]).await {
            return Ok(Self::Login);
        }
        let uses_sso = profile::has_any(settings, &["sso_session", "sso_start_url"]).await;
        Ok(Self::Profile { uses_sso })
    }

    fn provider(&self, settings: &Settings, sts: &Sts) -> Result<SharedCredentialsProvider> {
        let region = Some(Region::new(sts.region.clone()));
        let nearby = ProviderConfig::without_region().with_region(region);
        let remote = (nearby.clone().with_http_client(sts.client.clone()))
            .with_use_fips(Some(sts.uses_fips))
            .with_use_dual_stack(Some(sts.uses_dual_stack));
        Ok(match self {
            Self::Keys(keys) => SharedCredentialsProvider::new(keys.clone()),
            Self::WebIdentity(given) => web_identity(settings, given.clone(), &remote),
            Self::Login => {
                let name = shell_word(&profile::name(settings));
                let command =
                    format!("aws configure export-credentials --format=process --profile={name}");
                SharedCredentialsProvider::new(CredentialProcessProvider::new(command))
            }
            Self::Profile { .. } if settings.text("profile").is_some() => {
                SharedCredentialsProvider::new(profile::credentials(settings, &remote))
            }
            Self::Profile { .. } => {
                let container = EcsCredentialsProvider::builder().configure(&nearby).build();
                let profile = profile::credentials(settings, &remote);
                let mut chain = CredentialsProviderChain::first_try("Profile", profile)
                    .or_else("EcsContainer", container);
                if may_ask_instance() && !settings.flag("skip_metadata_api_check")? {
                    let instance = ImdsCredentialsProvider::builder().configure(&nearby).build();
                    chain = chain.or_else("Ec2InstanceMetadata", instance);
                }
                SharedCredentialsProvider::new(chain)
            }
        })
    }
}

fn of_web(name: &str) -> String {
    format!("{WEB_IDENTITY}.{name}")
}

fn keys_in_environment() -> Option<Credentials> {
    let first = |names: &[&str]| names.iter().find_map(|name| variable(name));
    let key = first(&["AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY"])?;
    let secret = first(&["AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY", "SECRET_ACCESS_KEY"])?;
    let token =
        variable("AWS_SESSION_TOKEN").map(|it| it.trim().to_owned()).filter(|it| !it.is_empty());
    Some(Credentials::new(key, secret, token, None, "environment"))
}

fn web_identity(
    settings: &Settings,
    given: Option<StaticConfiguration>,
    config: &ProviderConfig,
) -> SharedCredentialsProvider {
    let mut web = WebIdentityTokenCredentialsProvider::builder().configure(config);
    if let Some(given) = given {
        web = web.static_configuration(given);
    }
    if let Some(policy) = settings.text(&of_web("policy")) {
        web = web.policy(policy);
    }
    let arns = settings.list(&of_web("policy_arns"));
    if !arns.is_empty() {
        web = web.policy_arns(arns);
    }
    SharedCredentialsProvider::new(web.build())
}

async fn role_builder(settings: &Settings, arn: String, sts: &Sts) -> AssumeRoleProviderBuilder {
    let config = profile::loader(settings, &sts.region).http_client(sts.client.clone());
    let mut config = config.use_fips(sts.uses_fips).use_dual_stack(sts.uses_dual_stack);
    if let Some(endpoint) = &sts.client.sts {
        config = config.endpoint_url(endpoint);
    }
    AssumeRoleProvider::builder(arn).configure(&config.load().await).session_name("upstate")
}

async fn assume_role(
    settings: &Settings,
    arn: String,
    sts: &Sts,
    source: SharedCredentialsProvider,
) -> Result<SharedCredentialsProvider> {
    let mut role = role_builder(settings, arn, sts).await;
    if let Some(session) = settings.text("assume_role.session_name") {
        role = role.session_name(session);
    }
    if let Some(id) = settings.text("assume_role.external_id") {
        role = role.external_id(id);
    }
    if let Some(policy) = settings.text("assume_role.policy") {
        role = role.policy(policy);
    }
    if let Some(text) = settings.text("assume_role.duration") {
        role = role.session_length(session_length(&text)?);
    }
    let arns = settings.list("assume_role.policy_arns");
    if !arns.is_empty() {
        role = role.policy_arns(arns);
    }
    let tags = settings.pairs("assume_role.tags")?;
    if !tags.is_empty() {
        role = role.tags(tags);
    }
    Ok(SharedCredentialsProvider::new(role.build_from_provider(source).await))
}

/// The deprecated attribute gives it in seconds.
fn session_length(text: &str) -> Result<Duration> {
    if let Ok(seconds) = text.parse() {
        return Ok(Duration::from_secs(seconds));
    }
    let length = text.parse::<jiff::SignedDuration>().ok().and_then(|it| it.try_into().ok());
    length.ok_or_else(|| Error::config("assume_role.duration must be a time such as 1h"))
}

/// The causes may quote a credential file or a program's output, so none of their words is shown.
fn refusal(error: &CredentialsError, source: &Source) -> Error {
    let code = causes::find::<ErrorMetadata>(error).and_then(ErrorMetadata::code);
    let ask_aws = "`aws sts get-caller-identity` says more";
    let (cause, remedy) = match error {
        CredentialsError::CredentialsNotLoaded(_) => (
            "there are no credentials",
            "set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
        ),
        _ if matches!(code, Some("AccessDenied" | "AccessDeniedException")) => {
            ("the role may not be assumed", "check its trust policy")
        }
        _ if causes::is_bad_certificate(error) => {
            ("the certificate of STS is not trusted", "check custom_ca_bundle")
        }
        _ if causes::find::<ConnectorError>(error).is_some() => {
            ("STS cannot be reached", "check the network")
        }
        // The library's errors for SSO have no public type.
        _ if matches!(source, Source::Profile { uses_sso: true }) => {
            ("the SSO session is missing or over", "run `aws sso login`")
        }
        _ if matches!(source, Source::Login) => {
            ("the AWS CLI gave no credentials for the profile", "run `aws login`")
        }
        CredentialsError::InvalidConfiguration(_) => {
            ("the profile is missing or incomplete", ask_aws)
        }
        _ => ("the credentials were refused", ask_aws),
    };
    errors::failed("sign in to AWS", cause).hint(remedy)
}
