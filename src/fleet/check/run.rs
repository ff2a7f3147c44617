//! Goes through a fleet's states and root modules. The states are planned on other threads meanwhile.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::analyses::References;
use super::configurations::{Configuration, Configurations};
use super::entry::Entry;
use crate::check::{self, Finding};
use crate::fleet::job::Job;
use crate::fleet::report::StateReport;
use crate::fleet::runner::{Fleet, without_panic};
use crate::fleet::target::TargetOptions;
use crate::plan::{Context, Depth};
use crate::plugin::Fetcher;
use crate::rollout::terraform_name;
use crate::workdir::Directory;

/// What is known once all entries are.
pub(crate) struct Checked {
    /// The targets with neither a state nor a root module.
    pub(crate) empty_targets: Vec<String>,
    /// The name and the release of each provider that something was judged by.
    pub(crate) releases: BTreeSet<(String, String)>,
}

/// A root module's folder, and the releases that a fleet file gives it.
type Judgement = (PathBuf, Vec<String>);

struct Checker<'f> {
    fleet: &'f Fleet<'f>,
    configurations: Configurations<'f>,
    releases: BTreeSet<(String, String)>,
    /// The root modules that have had an entry.
    done: HashSet<Judgement>,
}

impl Fleet<'_> {
    /// `sink` gets every entry. `tick` is called for each state, from any thread.
    pub(crate) fn check(
        &self,
        fetcher: Option<&Fetcher>,
        tick: impl Fn() + Sync,
        mut sink: impl FnMut(&Entry<'_>),
    ) -> Checked {
        let (releases, done) = Default::default();
        let mut checker =
            Checker { fleet: self, configurations: Configurations::new(fetcher), releases, done };
        let plan = |job: &Job| {
            let report = self.plan(job, Depth::Check);
            tick();
            report
        };
        let mut jobs = self.jobs().iter();
        let empty_targets = self.each(Depth::Check, plan, |report| {
            if let Some((job, report)) = jobs.next().zip(report) {
                checker.entry(&job.options, Some(&report), &mut sink);
            }
        });
        for root in &self.found.roots {
            if root
                .workdir
                .as_deref()
                .is_some_and(|it| !checker.done.contains(&judgement(it, root)))
            {
                checker.entry(root, None, &mut sink);
            }
        }
        let empty_targets = empty_targets.into_iter().map(str::to_owned).collect();
        Checked { empty_targets, releases: checker.releases }
    }
}

impl Checker<'_> {
    fn entry(
        &mut self,
        options: &TargetOptions,
        state: Option<&StateReport>,
        sink: &mut impl FnMut(&Entry<'_>),
    ) {
        let root = options.workdir.as_deref();
        let configuration = root.map(|root| self.configuration(root, options)).unwrap_or_default();
        let of_state = match state {
            Some(state) => self.state(state),
            // Where a backend is in doubt, so is that it holds no state.
            None => options.warning.iter().map(Finding::unchecked).collect(),
        };
        let findings = configuration.findings().chain(&of_state).collect();
        let directory = root.map(|root| root.display().to_string());
        sink(&Entry::new(directory, state.map(|state| state.location.as_str()), findings));
    }

    fn state(&mut self, state: &StateReport) -> Vec<Finding> {
        let targets = state.providers.iter();
        self.releases
            .extend(targets.filter_map(|it| Some((terraform_name(it.name()), it.target.clone()?))));
        check::of_state(&state.notes, &state.providers, state.coverage)
    }

    fn configuration(&mut self, root: &Path, target: &TargetOptions) -> Configuration {
        self.done.insert(judgement(root, target));
        let (directory, options) = (Directory::at(root), &self.fleet.options);
        let context = Context {
            options,
            workdir: &directory,
            releases: &target.releases,
            depth: Depth::Check,
        };
        let mut references = References::new(context);
        let read = || self.configurations.of(root, self.fleet.inputs_of(target)?, &mut references);
        let (mut configuration, error) = match without_panic(read) {
            Ok(configuration) => (configuration, directory.lock_file_error().cloned()),
            Err(error) => (Configuration::default(), Some(error)),
        };
        configuration.gaps.extend(error.map(Finding::unchecked));
        for (source, reference) in references.known {
            if let Some(release) = reference.release() {
                self.releases.insert((source.name, release.to_string()));
            }
        }
        configuration
    }
}

fn judgement(folder: &Path, target: &TargetOptions) -> Judgement {
    let releases = target.releases.iter().map(|(name, release)| format!("{name}@{release}"));
    (folder.canonicalize().unwrap_or_else(|_| folder.to_owned()), releases.collect())
}
