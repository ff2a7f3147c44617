//! The sum of a check.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::check::Verdict;
use crate::cli::printer::Advice;
use crate::cli::terminal::{count, harmless};
use crate::fleet::Entry;
use crate::plan::Repairs;

/// More than these are only counted in a sentence.
const MAX_RELEASES: usize = 6;

/// Counts over all entries.
#[derive(Default, Serialize, JsonSchema)]
pub(super) struct Summary {
    /// Entries by verdict. One that is not listed did not occur.
    #[schemars(with = "BTreeMap<String, usize>")]
    pub(super) verdicts: BTreeMap<Verdict, usize>,
    /// What they were judged by, such as "aws 6.46.0".
    pub(super) releases: Vec<String>,
    /// Whether the states were left out.
    config_only: bool,
    /// What fails the run besides the verdicts, such as a target with nothing in it.
    pub(super) errors: Vec<String>,
    #[serde(skip)]
    has_directories: bool,
    #[serde(skip)]
    without_state: usize,
    #[serde(skip)]
    repairs: Repairs,
}

impl Summary {
    pub(super) fn new(config_only: bool) -> Self {
        Self { config_only, ..Self::default() }
    }

    pub(super) fn add(&mut self, entry: &Entry<'_>) {
        *self.verdicts.entry(entry.verdict).or_default() += 1;
        self.has_directories |= entry.directory.is_some();
        self.without_state += usize::from(entry.location.is_none());
        entry.findings.iter().flat_map(|it| &it.repair).for_each(|it| self.repairs.offer(it));
    }

    /// The command that plans the repairs which the findings name.
    pub(super) fn advice(&self) -> Option<Advice> {
        let repairs = self.repairs.clone();
        (!repairs.is_empty()).then_some(Advice::Repair { command: "check", repairs })
    }

    /// "aws 6.46.0 and random 3.9.0". Empty if nothing was judged by any.
    pub(super) fn judged_by(&self) -> String {
        harmless(&match &self.releases[..] {
            many if many.len() > MAX_RELEASES => format!("{} releases", many.len()),
            [others @ .., last] if !others.is_empty() => {
                format!("{} and {last}", others.join(", "))
            }
            few => few.concat(),
        })
    }

    /// "171 are ready, 24 need changes, 5 are blocked."
    pub(super) fn sentence(&self) -> String {
        let counts = self.verdicts.iter().rev().map(|(verdict, &number)| {
            let (is, needs) = if number == 1 { ("is", "needs") } else { ("are", "need") };
            match verdict {
                Verdict::Ready => format!("{number} {is} ready"),
                Verdict::Unknown => format!("{number} {is} unknown"),
                Verdict::NeedsChanges => format!("{number} {needs} changes"),
                Verdict::Blocked => format!("{number} {is} blocked"),
            }
        });
        let counts = counts.collect::<Vec<_>>().join(", ");
        if counts.is_empty() {
            "nothing was checked.".to_owned()
        } else if self.config_only {
            format!("{counts}. No state was checked.")
        } else if !self.has_directories {
            format!("{counts}. No configuration was checked; --workdirs does that.")
        } else if self.without_state > 0 {
            format!(
                "{counts}. No state was checked for {}.",
                count(self.without_state, "root module")
            )
        } else {
            format!("{counts}.")
        }
    }
}
