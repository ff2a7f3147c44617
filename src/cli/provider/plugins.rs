//! The options that say where provider binaries are, and how long to wait for them.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::folders;
use crate::cli::values::{duration, path_option};
use crate::error::{Error, Result};
use crate::plugin::{Fetcher, Host};

const USUAL_TIMEOUT: Duration = Duration::from_secs(60);

/// Where provider binaries are.
#[derive(Args)]
pub(in crate::cli) struct PluginArgs {
    /// A folder of provider binaries, searched before the usual caches and mirrors
    #[arg(long, value_name = "DIR")]
    pub(in crate::cli) plugin_dir: Vec<PathBuf>,
    /// How long a provider may take to start or to answer [default: 60s]
    #[arg(long, value_name = "TIME", value_parser = timeout)]
    plugin_timeout: Option<Duration>,
    /// Have tofu or terraform download a missing release into upstate's cache
    #[arg(long)]
    pub(in crate::cli) fetch: bool,
}

impl PluginArgs {
    pub(in crate::cli) fn host(&self) -> Result<Host> {
        if let Some(missing) = self.plugin_dir.iter().find(|folder| !folder.exists()) {
            let message = format!("--plugin-dir {} does not exist", missing.display());
            return Err(Error::usage(message).hint("check the path"));
        }
        let folders = [self.plugin_dir.clone(), folders::usual()].concat();
        let host = Host::new(folders, self.plugin_timeout.unwrap_or(USUAL_TIMEOUT));
        Ok(if self.fetch { host.fetching(Fetcher::on_the_path()?) } else { host })
    }

    /// The options that would give these again, in any folder.
    pub(in crate::cli) fn words(&self) -> Vec<String> {
        let folders = self.plugin_dir.iter().map(|folder| path_option("plugin-dir", folder));
        let time = self.plugin_timeout.map(|it| format!("--plugin-timeout={}ms", it.as_millis()));
        folders.chain(time).chain(self.fetch.then(|| "--fetch".to_owned())).collect()
    }
}

fn timeout(text: &str) -> Result<Duration> {
    match duration(text) {
        Ok(time) if !time.is_zero() => Ok(time.min(Duration::from_hours(24))),
        _ => Err(Error::usage("write a time above zero with its unit, such as 30s or 5m")),
    }
}
