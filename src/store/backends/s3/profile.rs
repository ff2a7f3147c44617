//! AWS profiles: which one applies, and what it says.

#![expect(deprecated, reason = "aws-config has these types under no other name")]

use aws_config::meta::region::ProvideRegion;
use aws_config::profile::profile_file::{ProfileFileKind, ProfileFiles};
use aws_config::profile::{ProfileFileCredentialsProvider, ProfileFileRegionProvider};
use aws_config::provider_config::ProviderConfig;
use aws_config::{ConfigLoader, Region};

use crate::store::net::runtime::{SILENCE, wait};
use crate::store::settings::Settings;
use crate::system::variable;

pub(super) fn name(settings: &Settings) -> String {
    let in_environment = || variable("AWS_PROFILE").or_else(|| variable("AWS_DEFAULT_PROFILE"));
    settings.text("profile").or_else(in_environment).unwrap_or_else(|| "default".to_owned())
}

fn files(settings: &Settings) -> ProfileFiles {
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
pub(super) fn loader(settings: &Settings, region: &str) -> ConfigLoader {
    let loader = aws_config::from_env().region(Region::new(region.to_owned())).no_credentials();
    loader.profile_files(files(settings)).profile_name(name(settings))
}

pub(super) fn region(settings: &Settings) -> Option<String> {
    let provider = ProfileFileRegionProvider::builder().profile_files(files(settings));
    let provider = provider.profile_name(name(settings)).build();
    Some(wait(SILENCE, ProvideRegion::region(&provider))??.to_string())
}

/// Its `endpoint_url`.
pub(super) fn endpoint(settings: &Settings, region: &str) -> Option<String> {
    wait(SILENCE, loader(settings, region).load())?.endpoint_url().map(str::to_owned)
}

pub(super) fn credentials(
    settings: &Settings,
    config: &ProviderConfig,
) -> ProfileFileCredentialsProvider {
    let provider = ProfileFileCredentialsProvider::builder().configure(config);
    provider.profile_files(files(settings)).profile_name(name(settings)).build()
}

/// Whether it has one of these keys, itself or through its `source_profile`.
pub(super) async fn has_any(settings: &Settings, keys: &[&str]) -> bool {
    let (disk, environment, files) = (Default::default(), Default::default(), files(settings));
    let loaded = aws_config::profile::load(&disk, &environment, &files, None).await;
    let Ok(profiles) = loaded else { return false };
    let chain = std::iter::successors(profiles.get_profile(&name(settings)), |profile| {
        profiles.get_profile(profile.get("source_profile")?)
    });
    // Profiles may name each other in a circle.
    let mut chain = chain.take(profiles.profiles().count());
    chain.any(|profile| keys.iter().any(|key| profile.get(key).is_some()))
}
