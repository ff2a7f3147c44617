//! AWS credentials and profiles, from where the tools take them.

#![expect(deprecated, reason = "aws-config has these types under no other name")]

use std::time::Duration;

use aws_config::ecs::EcsCredentialsProvider;
use aws_config::environment::EnvironmentVariableCredentialsProvider;
use aws_config::imds::credentials::ImdsCredentialsProvider;
use aws_config::meta::credentials::CredentialsProviderChain;
use aws_config::meta::region::ProvideRegion;
use aws_config::profile::profile_file::{ProfileFileKind, ProfileFiles};
use aws_config::profile::{ProfileFileCredentialsProvider, ProfileFileRegionProvider};
use aws_config::provider_config::ProviderConfig;
use aws_config::sts::AssumeRoleProvider;
use aws_config::web_identity_token::{StaticConfiguration, WebIdentityTokenCredentialsProvider};
use aws_config::{ConfigLoader, Region};
use aws_credential_types::Credentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::error::ErrorMetadata;

use crate::error::{Error, Result};
use crate::store::errors;
use crate::store::net::causes;
use crate::store::net::runtime::{SILENCE, wait};
use crate::store::net::transport::may_ask_instance;
use crate::store::settings::Settings;
use crate::system::variable;

const WEB_IDENTITY: &str = "assume_role_with_web_identity";

fn profile_files(settings: &Settings) -> ProfileFiles {
    let (config, credentials) =
        (settings.list("shared_config_files"), settings.list("shared_credentials_files"));
    let mut files = ProfileFiles::builder()
        .include_default_config_file(config.is_empty())
        .include_default_credentials_file(credentials.is_empty());
    for path in config {
        files = files.with_file(ProfileFileKind::Config, settings.path(&path));
    }
    for path in credentials {
        files = files.with_file(ProfileFileKind::Credentials, settings.path(&path));
    }
    files.build()
}

/// With a region and no credentials, loading reads only files.
fn loader(settings: &Settings, region: &str) -> ConfigLoader {
    let loader = aws_config::from_env().region(Region::new(region.to_owned())).no_credentials();
    let loader = loader.profile_files(profile_files(settings));
    match settings.text("profile") {
        Some(name) => loader.profile_name(name),
        None => loader,
    }
}

pub(super) fn profile_region(settings: &Settings) -> Option<String> {
    let mut provider = ProfileFileRegionProvider::builder().profile_files(profile_files(settings));
    if let Some(name) = settings.text("profile") {
        provider = provider.profile_name(name);
    }
    Some(wait(SILENCE, ProvideRegion::region(&provider.build()))??.to_string())
}

/// The profile's `endpoint_url`.
pub(super) fn profile_endpoint(settings: &Settings, region: &str) -> Option<String> {
    wait(SILENCE, loader(settings, region).load())?.endpoint_url().map(str::to_owned)
}

/// `sts` gives that service's endpoint if it is not at AWS.
pub(super) fn sign_in(
    settings: &Settings,
    region: &str,
    sts: impl FnOnce() -> Result<Option<String>>,
) -> Result<Credentials> {
    let found = wait(SILENCE, async {
        let mut provider = source(settings, region)?;
        if let Some(arn) = settings.text("assume_role.role_arn") {
            provider = assume_role(settings, arn, region, sts()?, provider).await?;
        }
        match provider.provide_credentials().await {
            Ok(credentials) => Ok(credentials),
            Err(error) => Err(refusal(&error, uses_sso(settings).await)),
        }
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

/// The settings' keys, else their web identity or profile, else the usual chain.
fn source(settings: &Settings, region: &str) -> Result<SharedCredentialsProvider> {
    if let Some(key) = settings.text("access_key") {
        let (secret, token) = (settings.required("secret_key")?, settings.text("token"));
        let credentials = Credentials::new(key, secret, token, None, "settings");
        return Ok(SharedCredentialsProvider::new(credentials));
    }
    let config = ProviderConfig::without_region().with_region(Some(Region::new(region.to_owned())));
    let mut web = WebIdentityTokenCredentialsProvider::builder().configure(&config);
    let of_web = |name| format!("{WEB_IDENTITY}.{name}");
    if let Some(role_arn) = settings.text(&of_web("role_arn")) {
        let token_file = settings.required(&of_web("web_identity_token_file"))?;
        web = web.static_configuration(StaticConfiguration {
            web_identity_token_file: settings.path(&token_file),
            role_arn,
            session_name: settings
                .text(&of_web("session_name"))
                .unwrap_or_else(|| "upstate".into()),
        });
        if let Some(policy) = settings.text(&of_web("policy")) {
            web = web.policy(policy);
        }
        let arns = settings.list(&of_web("policy_arns"));
        if !arns.is_empty() {
            web = web.policy_arns(arns);
        }
        return Ok(SharedCredentialsProvider::new(web.build()));
    }
    let profile = ProfileFileCredentialsProvider::builder().configure(&config);
    let profile = profile.profile_files(profile_files(settings));
    if let Some(name) = settings.text("profile") {
        return Ok(SharedCredentialsProvider::new(profile.profile_name(name).build()));
    }
    let environment = EnvironmentVariableCredentialsProvider::new();
    let mut chain = CredentialsProviderChain::first_try("Environment", environment)
        .or_else("Profile", profile.build())
        .or_else("WebIdentityToken", web.build())
        .or_else("EcsContainer", EcsCredentialsProvider::builder().configure(&config).build());
    if may_ask_instance() && !settings.flag("skip_metadata_api_check")? {
        let instance = ImdsCredentialsProvider::builder().configure(&config).build();
        chain = chain.or_else("Ec2InstanceMetadata", instance);
    }
    Ok(SharedCredentialsProvider::new(chain))
}

async fn assume_role(
    settings: &Settings,
    arn: String,
    region: &str,
    sts: Option<String>,
    source: SharedCredentialsProvider,
) -> Result<SharedCredentialsProvider> {
    let mut config = loader(settings, settings.text("sts_region").as_deref().unwrap_or(region));
    if let Some(endpoint) = sts {
        config = config.endpoint_url(endpoint);
    }
    let session = settings.text("assume_role.session_name").unwrap_or_else(|| "upstate".into());
    let mut role =
        AssumeRoleProvider::builder(arn).configure(&config.load().await).session_name(session);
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

/// Whether [`source`] is a profile that signs in by SSO, itself or through its `source_profile`.
/// The library's errors for SSO have no public type.
async fn uses_sso(settings: &Settings) -> bool {
    let name = settings.text("profile");
    let is_outranked = settings.text("access_key").is_some()
        || settings.text(&format!("{WEB_IDENTITY}.role_arn")).is_some()
        || name.is_none() && variable("AWS_ACCESS_KEY_ID").is_some();
    if is_outranked {
        return false;
    }
    let (disk, environment, files) =
        (Default::default(), Default::default(), profile_files(settings));
    let loaded = aws_config::profile::load(&disk, &environment, &files, name.map(Into::into)).await;
    let Ok(profiles) = loaded else { return false };
    let chain =
        std::iter::successors(profiles.get_profile(profiles.selected_profile()), |profile| {
            profiles.get_profile(profile.get("source_profile")?)
        });
    // Profiles may name each other in a circle.
    let mut chain = chain.take(profiles.profiles().count());
    chain.any(|profile| profile.get("sso_session").or(profile.get("sso_start_url")).is_some())
}

/// The causes may quote a credential file or a program's output, so none of their words is shown.
fn refusal(error: &CredentialsError, uses_sso: bool) -> Error {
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
        _ if causes::find::<ConnectorError>(error).is_some() => {
            ("STS cannot be reached", "check the network")
        }
        _ if uses_sso => ("the SSO session is missing or over", "run `aws sso login`"),
        CredentialsError::InvalidConfiguration(_) => {
            ("the profile is missing or incomplete", ask_aws)
        }
        _ => ("the credentials were refused", ask_aws),
    };
    errors::failed("sign in to AWS", cause).hint(remedy)
}
