//! From the targets and options of a command line to a fleet.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use clap::Args;

use super::backend;
use super::criteria::Criteria;
use super::flags::FlagSource;
use super::planning::Planning;
use super::selecting::{Selecting, warn_of_idle};
use super::shared::{BackendConfig, Shared};
use super::spelling;
use crate::error::{Error, Result};
use crate::fleet::file::Listed;
use crate::fleet::{
    self, Backups, DataDir, Discovery, Fleet, Intent, Repository, Target, ViaTool, default_threads,
    discover,
};
use crate::plan::{Options, Repairs};
use crate::plugin::user_tool;
use crate::rollout::Rollout;
use crate::text::masked;
use crate::workdir::Inputs;

#[derive(Args)]
pub(super) struct StateArgs {
    /// A state file, a folder to search, a URL (s3://, azblob://, gs://, postgres://, https://,
    /// tfe://, pulumi://), or - for standard input
    #[arg(required_unless_present = "fleet", value_name = "TARGET")]
    pub(super) targets: Vec<PathBuf>,
    /// A file that lists targets, each with its own account, locks and provider releases
    #[arg(long, value_name = "FILE")]
    pub(super) fleet: Vec<PathBuf>,
    /// Take each folder as a repository, and follow its root modules and Terragrunt units to their states
    #[arg(long)]
    workdirs: bool,
    /// Have tofu or terraform read and write the backends that upstate lacks. Implies --workdirs
    #[arg(long, value_name = "TOOL", require_equals = true, value_parser = user_tool::NAMES)]
    via_tool: Option<Option<String>>,
    #[command(flatten)]
    pub(super) selecting: Selecting,
    #[command(flatten)]
    variables: backend::Variables,
    #[command(flatten)]
    pub(super) settings: BackendConfig,
    #[command(flatten)]
    pub(super) planning: Planning,
    #[command(flatten)]
    pub(super) criteria: Criteria,
}

impl StateArgs {
    pub(super) fn has_targets(&self) -> bool {
        !self.targets.is_empty() || !self.fleet.is_empty()
    }

    pub(super) fn reads_standard_input(&self) -> bool {
        self.targets.iter().any(|target| target == Path::new("-"))
    }

    pub(super) fn open(&self, shared: &Shared, intent: Intent<'_>) -> Result<Fleet<'static>> {
        self.open_to_repair(shared, intent, Repairs::default())
    }

    pub(super) fn open_to_repair(
        &self,
        shared: &Shared,
        intent: Intent<'_>,
        repairs: Repairs,
    ) -> Result<Fleet<'static>> {
        let options = self.planning.options(FlagSource::find(shared, false)?.rollout(shared)?)?;
        self.fleet_of(self.discover(intent)?, options.repairs(repairs), shared)
    }

    pub(super) fn discover(&self, intent: Intent<'_>) -> Result<Discovery> {
        // A mistake in a pattern is told before a long search.
        self.selecting.selection()?;
        let is_storeless = matches!(intent, Intent::CheckConfiguration);
        let follows_backends = self.workdirs || self.via_tool.is_some() || is_storeless;
        let is_repository = |target: &PathBuf| follows_backends && target.is_dir();
        let (repositories, others): (Vec<_>, Vec<_>) =
            self.targets.iter().cloned().partition(is_repository);
        if let Some(other) = others.first().filter(|_| is_storeless) {
            let error = Error::usage("it is no folder, and --config-only takes only folders");
            return Err(error.at(masked(&other.to_string_lossy())).hint("check the path"));
        }
        let has_url = others.iter().any(|target| target.to_string_lossy().contains("://"));
        if !self.settings.backend_config.is_empty() && !has_url && repositories.is_empty() {
            return Err(Error::usage("-backend-config is for URL targets and --workdirs")
                .hint("a fleet file has its own settings"));
        }
        let settings = if has_url { self.settings.settings()? } else { Vec::new() };
        let mut targets = Target::of_arguments(&others, &settings)?;
        let via_tool = self.via_tool();
        for folder in &repositories {
            targets.extend(Repository::new(folder, self.inputs()?).targets(intent, via_tool));
        }
        for path in &self.fleet {
            let listed = fleet::file::read(path)?;
            for name in listed.iter().flat_map(Listed::providers).collect::<BTreeSet<_>>() {
                spelling::check(name, &path.display().to_string());
            }
            for entry in listed {
                match entry {
                    Listed::Target(target) if is_storeless => targets.push(target.without_store()),
                    Listed::Target(target) => targets.push(target),
                    Listed::Repository(it) => targets.extend(it.targets(intent, via_tool)),
                }
            }
        }
        Ok(search(&targets, intent))
    }

    /// The fleet of those among the states `found` that are selected.
    pub(super) fn fleet_of(
        &self,
        mut found: Discovery,
        options: Options<'static>,
        shared: &Shared,
    ) -> Result<Fleet<'static>> {
        if options.repairs.forgets_any() {
            found.mark_shared_directories(!self.settings.backend_config.is_empty());
        }
        let fleet = selected(found, &self.selecting, options, self.inputs(), shared)?;
        Ok(Fleet { is_strict: self.criteria.strict, ..fleet })
    }

    fn via_tool(&self) -> ViaTool<'_> {
        match &self.via_tool {
            None => ViaTool::No,
            Some(None) => ViaTool::Any,
            Some(Some(name)) => ViaTool::Named(name),
        }
    }

    fn inputs(&self) -> Result<Inputs> {
        self.variables.to_inputs(&self.settings.backend_config)
    }
}

/// The fleet of paths and URLs that have no other settings.
pub(super) fn plain_fleet(
    targets: &[PathBuf],
    selecting: &Selecting,
    planning: &Planning,
    shared: &Shared,
    rollout: Rollout,
) -> Result<Fleet<'static>> {
    let (targets, options) = (Target::of_arguments(targets, &[])?, planning.options(rollout)?);
    selected(search(&targets, Intent::Read), selecting, options, Inputs::new(&[], &[]), shared)
}

fn search(targets: &[Target], intent: Intent<'_>) -> Discovery {
    let mut skip: Vec<PathBuf> = DataDir::from_environment().runs().into_iter().collect();
    if let Intent::CopyTo(out) = intent {
        skip.push(out.to_owned());
    }
    let mut found = discover(targets, &skip);
    if intent.is_check() {
        found.add_roots(targets);
    }
    found
}

fn selected(
    mut found: Discovery,
    selecting: &Selecting,
    options: Options<'static>,
    inputs: Result<Inputs>,
    shared: &Shared,
) -> Result<Fleet<'static>> {
    warn_of_idle(&found.select(&selecting.selection()?)?);
    let threads = shared.threads().unwrap_or_else(|| default_threads(&found.jobs, false));
    let backups = Backups::new(DataDir::from_environment());
    Ok(Fleet { options, inputs, found, threads, is_strict: false, backups, out: None })
}
