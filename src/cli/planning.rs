//! The options that decide a plan, from the command line and the environment.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use semver::Version;

use super::provider::PluginArgs;
use super::spelling;
use super::terminal::complain;
use super::values::{path_option, provider, provider_source};
use crate::engine::catalogue::file::MAX_BYTES;
use crate::engine::target::Release;
use crate::error::{Error, ErrorKind, Result};
use crate::plan::Options;
use crate::plugin::Host;
use crate::rollout::{Rollout, terraform_name};
use crate::state::terraform::address::Source;
use crate::store::local::read_head;
use crate::system::{cores, path_in};
use crate::upgraders::Recorded;

#[derive(Args)]
pub(super) struct Planning {
    /// The Terraform provider release to upgrade for, such as aws@6.46.0 or aws@latest
    /// [default: the one in .terraform.lock.hcl]
    #[arg(long, value_name = "NAME@VERSION", value_parser = release)]
    pub(super) provider: Vec<(String, Release)>,
    /// The catalogue of a provider that upstate does not ship, or a newer one
    #[arg(long, value_name = "FILE")]
    catalogue: Vec<PathBuf>,
    /// The provider that a legacy address stands for
    #[arg(long, value_name = "NAME=NAMESPACE/NAME", value_parser = source)]
    pub(super) provider_source: Vec<(String, Source)>,
    /// Raise a lower terraform_version to this one
    #[arg(long, value_name = "VERSION", value_parser = version)]
    pub(super) terraform_version: Option<Version>,
    /// Run the steps on Pulumi resources here; needs --provider
    #[arg(long)]
    pub(super) upgrade_pulumi: bool,
    #[command(flatten)]
    pub(super) plugins: PluginArgs,
    /// Run no provider binary, wherever one is found
    #[arg(long, conflicts_with_all = ["plugin_dir", "conform", "fetch"])]
    no_plugins: bool,
    /// Also fit instances at the current version to the provider's schema; needs its binary
    #[arg(long)]
    conform: bool,
}

impl Planning {
    /// The options that would give these again, in any folder.
    pub(super) fn words(&self) -> Vec<String> {
        let mut words = self.plugins.words();
        words.extend(self.provider.iter().map(|(name, it)| format!("--provider={name}@{it}")));
        words.extend(self.catalogue.iter().map(|file| path_option("catalogue", file)));
        let sources = self.provider_source.iter();
        words.extend(sources.map(|(name, source)| format!("--provider-source={name}={source}")));
        words.extend(self.terraform_version.iter().map(|it| format!("--terraform-version={it}")));
        let switches = [
            ("--upgrade-pulumi", self.upgrade_pulumi),
            ("--no-plugins", self.no_plugins),
            ("--conform", self.conform),
        ];
        words.extend(switches.iter().filter(|(_, is_on)| *is_on).map(|(it, _)| (*it).to_owned()));
        words
    }

    /// If `given` says where provider binaries or catalogues are now, it has the last word on that.
    pub(super) fn forget_moved_folders(&mut self, given: &Self) {
        if !given.plugins.plugin_dir.is_empty() {
            self.plugins.plugin_dir.clone_from(&given.plugins.plugin_dir);
        }
        if !given.catalogue.is_empty() {
            self.catalogue.clone_from(&given.catalogue);
        }
    }

    pub(super) fn options(&self, rollout: Rollout) -> Result<Options<'static>> {
        let mut options = Options::new().rollout(rollout).upgrade_pulumi(self.upgrade_pulumi);
        for file in &self.catalogue {
            options = with_catalogue(options, file)?;
        }
        let host = if self.no_plugins { None } else { Some(self.plugins.host()?) };
        for (name, release) in &self.provider {
            let same = |other: &str| terraform_name(other) == terraform_name(name);
            if self.provider.iter().any(|(other, its)| same(other) && its != release) {
                let error = Error::usage(format!("--provider gives {name} two releases"));
                return Err(error.hint("keep one"));
            }
            let has_binary = |host: &Host| host.packages().iter().any(|it| same(&it.name));
            if Recorded::named(&terraform_name(name)).is_none()
                && !options.catalogues.contains_key(&terraform_name(name))
                && !self.plugins.fetch
                && !host.as_ref().is_some_and(has_binary)
            {
                let remedy = match spelling::nearest(name) {
                    Some(known) => format!("did you mean {known}?"),
                    None => "pass --plugin-dir or --catalogue, or --fetch it".to_owned(),
                };
                let warning =
                    format!("upstate has no catalogue of {name} and found no binary; {remedy}");
                complain("warning", &warning);
            }
            options = options.provider(name, release.clone());
        }
        for (name, source) in &self.provider_source {
            options = options.provider_source(name, source.clone());
        }
        if let Some(version) = &self.terraform_version {
            options = options.terraform_version(version.clone());
        }
        if self.upgrade_pulumi
            && let Some(passphrase) = passphrase()?
        {
            options = options.pulumi_passphrase(passphrase);
        }
        options.binaries = host.map(|host| Box::new(host) as _);
        options.conform = self.conform;
        options.threads = cores();
        Ok(options)
    }
}

fn with_catalogue(options: Options<'static>, file: &Path) -> Result<Options<'static>> {
    let unreadable = |error| Error::of(ErrorKind::Io, error).at(file.display());
    let bytes = read_head(file, MAX_BYTES + 1)
        .map_err(|error| unreadable(error).hint("check --catalogue"))?;
    let known = options.catalogues.len();
    let options = options.catalogue(bytes);
    let options =
        options.map_err(|error| Error::of(ErrorKind::Config, error).at(file.display()))?;
    if options.catalogues.len() == known {
        let error = Error::usage("an earlier --catalogue is of the same provider");
        return Err(error.at(file.display()).hint("keep one"));
    }
    Ok(options)
}

/// From where Pulumi takes it.
fn passphrase() -> Result<Option<String>> {
    let phrase = std::env::var("PULUMI_CONFIG_PASSPHRASE").ok();
    match path_in("PULUMI_CONFIG_PASSPHRASE_FILE") {
        Some(path) if phrase.as_ref().is_none_or(String::is_empty) => {
            let unreadable = |error| {
                Error::new(ErrorKind::Io, "cannot read PULUMI_CONFIG_PASSPHRASE_FILE")
                    .caused_by(error)
            };
            Ok(Some(fs::read_to_string(path).map_err(unreadable)?.trim().to_owned()))
        }
        _ => Ok(phrase),
    }
}

fn release(text: &str) -> Result<(String, Release)> {
    let usage = || Error::usage("write NAME@VERSION, such as aws@6.46.0 or aws@latest");
    let (name, release) = text.split_once('@').ok_or_else(usage)?;
    Ok((provider(name)?, release.parse().map_err(|_| usage())?))
}

fn source(text: &str) -> Result<(String, Source)> {
    let usage = || Error::usage("write NAME=NAMESPACE/NAME, such as acme=example/acme");
    let (name, source) = text.split_once('=').ok_or_else(usage)?;
    Ok((provider(name)?, provider_source(source)?))
}

fn version(text: &str) -> Result<Version> {
    let usage = |_| Error::usage("write all three numbers, such as 1.5.7");
    text.trim_start_matches('v').parse().map_err(usage)
}
