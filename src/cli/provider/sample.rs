//! The options of `provider record` and `provider verify`: which binaries, on which made-up states.

use std::collections::BTreeMap;
use std::path::Path;

use clap::Args;
use semver::Version;

use super::plugins::PluginArgs;
use crate::engine::target::Release;
use crate::error::{Error, Result};
use crate::plan::well_known_source;
use crate::plugin::{Host, Package, Sampling};
use crate::rollout::terraform_name;

#[derive(Args)]
pub(in crate::cli) struct SampleArgs {
    /// NAME for each release that is found, NAME@VERSION, or the path of a binary
    /// [default: every provider that is found]
    #[arg(value_name = "PROVIDER")]
    providers: Vec<String>,
    /// Another way to give a PROVIDER, as plan spells it
    #[arg(long, value_name = "NAME@VERSION")]
    provider: Vec<String>,
    #[command(flatten)]
    pub(super) plugins: PluginArgs,
    /// How many states to make up for each stored version
    #[arg(long, value_name = "N", default_value = "24")]
    cases: u16,
    /// Decides the states [default: a new one for each run]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

impl SampleArgs {
    /// The packages that were asked for, by name and release.
    pub(super) fn packages(&self) -> Result<BTreeMap<String, BTreeMap<Version, Package>>> {
        let host = self.plugins.host()?;
        let wanted: Vec<&String> = self.providers.iter().chain(&self.provider).collect();
        let mut packages = if wanted.is_empty() { host.packages().to_vec() } else { Vec::new() };
        for text in wanted {
            let mut found = matching(text, &host)?;
            if found.is_empty() && self.plugins.fetch {
                found = fetched(text, &host)?;
            }
            if found.is_empty() {
                let error = Error::usage(format!("found no binary for {text}"));
                return Err(error.hint("name its folder with --plugin-dir"));
            }
            packages.extend(found);
        }
        if packages.is_empty() {
            let error = Error::usage("found no provider binary");
            return Err(error.hint("name a folder with --plugin-dir"));
        }
        let mut by_name = BTreeMap::<_, BTreeMap<_, _>>::new();
        for package in packages {
            let releases = by_name.entry(package.name.clone()).or_default();
            releases.entry(package.release.clone()).or_insert(package);
        }
        Ok(by_name)
    }

    /// Without `--seed`, each call gives another one.
    pub(super) fn sampling(&self) -> Sampling {
        let seed = self.seed.unwrap_or_else(|| fastrand::u32(..).into());
        Sampling { seed, cases: self.cases.into() }
    }
}

fn matching(text: &str, host: &Host) -> Result<Vec<Package>> {
    if text.contains('/') || Path::new(text).is_file() {
        return Ok(Package::all_in(Path::new(text)));
    }
    let named = |name: &str| {
        let name = terraform_name(name);
        host.packages().iter().filter(move |package| package.name == name).cloned()
    };
    let Some((name, release)) = text.split_once('@') else { return Ok(named(text).collect()) };
    match release.parse() {
        Ok(Release::Exact(release)) => Ok(named(name).filter(|it| it.release == release).collect()),
        Ok(Release::Latest) => Ok(Vec::from_iter(named(name).max_by_key(|it| it.release.clone()))),
        Err(_) => Err(Error::usage("write NAME@VERSION, such as aws@6.46.0").at(text)),
    }
}

fn fetched(text: &str, host: &Host) -> Result<Vec<Package>> {
    let (name, release) = text.split_once('@').unwrap_or((text, ""));
    let source = name.parse().ok().or_else(|| well_known_source(&terraform_name(name)));
    let (Some(source), Ok(release)) = (source, release.parse()) else {
        return Err(Error::usage("--fetch needs its source and an exact release")
            .at(text)
            .hint("write NAMESPACE/NAME@VERSION, such as hashicorp/aws@6.46.0"));
    };
    host.fetched_packages(&source, &release)
}
