//! Orders the work by provider release, so that a provider runs in one release at a time.
//!
//! aws takes half a gigabyte, and a fleet may pin many of its releases. The states go in waves, of
//! which each needs one release of a provider. Results still come in the order of the jobs.

use std::collections::BTreeMap;

use super::job::Job;
use super::parallel::in_order;
use super::runner::{Fleet, without_panic};
use crate::plan::{Depth, RunningReleases, releases_to_run};

/// How many states are ordered at once. It bounds the results that wait for their turn.
const WINDOW: usize = 4096;

#[derive(Debug, PartialEq)]
struct Wave {
    releases: RunningReleases,
    /// The places of its jobs in their window, in order.
    places: Vec<usize>,
}

impl Fleet<'_> {
    /// Runs `work`, which plans at `depth`, on every job. `sink` gets the results in order.
    pub(super) fn in_waves<'f, R: Send>(
        &'f self,
        depth: Depth,
        work: impl Fn(&Job) -> R + Sync,
        mut sink: impl FnMut(&'f Job, R),
    ) {
        let binaries = self.options.binaries.as_deref();
        let Some(binaries) = binaries.filter(|_| self.options.calls_binaries(depth)) else {
            let jobs = Vec::from_iter(self.jobs());
            return self.in_batches(&jobs, work, |place, result| sink(jobs[place], result));
        };
        for window in self.jobs().chunks(WINDOW) {
            let (window, mut needs) = (Vec::from_iter(window), Vec::new());
            self.in_batches(&window, |job| self.needs(job, depth), |_, need| needs.push(need));
            let (mut waiting, mut next) = (BTreeMap::new(), 0);
            for Wave { releases, places } in waves(needs.into_iter()) {
                binaries.stop_other_releases(&releases);
                let jobs: Vec<&Job> = places.iter().map(|&place| window[place]).collect();
                self.in_batches(&jobs, &work, |index, result| {
                    waiting.insert(places[index], result);
                    while let Some(result) = waiting.remove(&next) {
                        sink(window[next], result);
                        next += 1;
                    }
                });
            }
        }
    }

    /// A wrong answer costs only time or memory, since a provider starts whenever it is called.
    fn needs(&self, job: &Job, depth: Depth) -> RunningReleases {
        let ask = || {
            let directory = job.directory();
            Ok(releases_to_run(self.context(job, directory.as_ref(), depth)))
        };
        without_panic(ask).unwrap_or_default()
    }

    /// `sink` gets each result with its job's place in `jobs`.
    fn in_batches<R: Send>(
        &self,
        jobs: &[&Job],
        work: impl Fn(&Job) -> R + Sync,
        mut sink: impl FnMut(usize, R),
    ) {
        // Handing over a report takes as long as planning a small local state, so in a long run of
        // those, several go at once.
        let is_small = |job: &&Job| job.address.is_local() && job.size < 1 << 20;
        let size = if jobs.iter().all(is_small) { jobs.len() / self.threads / 64 } else { 1 };
        let batches: Vec<&[&Job]> = jobs.chunks(size.clamp(1, 16)).collect();
        let results = |batch: &&[&Job]| batch.iter().map(|job| work(job)).collect::<Vec<_>>();
        let mut places = 0..;
        in_order(&batches, self.threads, results, |results| {
            results.into_iter().zip(&mut places).for_each(|(result, place)| sink(place, result));
        });
    }
}

/// Jobs that need different providers, or none, share a wave.
fn waves(needs: impl Iterator<Item = RunningReleases>) -> Vec<Wave> {
    let mut by_need = BTreeMap::<RunningReleases, Vec<usize>>::new();
    needs.enumerate().for_each(|(place, need)| by_need.entry(need).or_default().push(place));
    let mut waves = Vec::<Wave>::new();
    for (releases, places) in by_need {
        match waves.last_mut() {
            Some(last) if are_compatible(&last.releases, &releases) => {
                last.releases.extend(releases);
                last.places.extend(places);
            }
            _ => waves.push(Wave { releases, places }),
        }
    }
    waves.iter_mut().for_each(|wave| wave.places.sort_unstable());
    waves
}

fn are_compatible(some: &RunningReleases, others: &RunningReleases) -> bool {
    others.iter().all(|(name, release)| some.get(name).is_none_or(|it| it == release))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn releases(text: &str) -> RunningReleases {
        let pairs = text.split_whitespace().map(|it| it.split_once('@').unwrap());
        pairs
            .map(|(name, major)| (name.to_owned(), format!("{major}.0.0").parse().unwrap()))
            .collect()
    }

    #[test]
    fn only_two_releases_of_one_provider_part_the_jobs() {
        let needs = ["aws@6", "aws@5 tls@4", "", "aws@6 tls@4", "aws@5", "google@7", "aws@6"];

        let waves = waves(needs.into_iter().map(releases));

        let wave =
            |text, places: &[usize]| Wave { releases: releases(text), places: places.into() };
        assert_eq!(
            waves,
            [wave("aws@5 tls@4", &[1, 2, 4]), wave("aws@6 google@7 tls@4", &[0, 3, 5, 6])]
        );
    }
}
