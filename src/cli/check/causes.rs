//! Findings grouped by cause and then by place, so that what many roots share is said once.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use indexmap::IndexMap;

use crate::check::{Finding, FindingKind, Severity, Verdict};
use crate::cli::paths;
use crate::cli::terminal::{count, some_of};
use crate::fleet::Entry;
use crate::system::cleaned;

/// How many instances of one state are kept for one cause.
const MAX_INSTANCES: usize = 20;

#[derive(Default)]
pub(super) struct Causes {
    /// The gravest first.
    pub(super) places: BTreeMap<Cause, IndexMap<String, Place>>,
    pub(super) entries: BTreeMap<Verdict, Vec<Judged>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cause {
    /// The best that an entry with it can have.
    pub(super) verdict: Verdict,
    pub(super) severity: Severity,
    pub(super) kind: FindingKind,
    pub(super) message: String,
    pub(super) remedy: Option<String>,
}

/// It is known by `FILE:LINE`, or by its entry's name.
pub(super) enum Place {
    Line {
        file: String,
        line: usize,
        excerpt: Option<String>,
        roots: Vec<Rc<str>>,
    },
    /// A state, or a root module as a whole.
    Entry {
        directory: Option<String>,
        instances: Vec<String>,
        left_out: usize,
    },
}

pub(super) struct Judged {
    pub(super) name: String,
    pub(super) errors: usize,
}

impl Causes {
    pub(super) fn add(&mut self, entry: &Entry<'_>) {
        let name = name_of(entry);
        let root = Rc::from(entry.directory.as_deref().map_or("", paths::name));
        for finding in &entry.findings {
            let key = match finding.file.as_deref().map(paths::name).zip(finding.line) {
                // One line of JSON may hold many blocks.
                Some((file, line))
                    if finding.excerpt.is_none()
                        && let Some(address) = &finding.address =>
                {
                    format!("{file}:{line}: {address}")
                }
                Some((file, line)) => format!("{file}:{line}"),
                None => name.clone(),
            };
            let places = self.places.entry(Cause::of(finding)).or_default();
            places.entry(key).or_insert_with(|| Place::of(finding, entry)).add(finding, &root);
        }
        let errors = entry.findings.iter().filter(|it| it.severity == Severity::Error).count();
        self.entries.entry(entry.verdict).or_default().push(Judged { name, errors });
    }
}

/// The state, and its directory unless the path shows that.
fn name_of(entry: &Entry<'_>) -> String {
    match (entry.directory.as_deref().map(paths::name), entry.location.map(paths::name)) {
        (Some(directory), Some(location)) if !lies_in(directory, location) => {
            format!("{directory} ({location})")
        }
        (directory, location) => location.or(directory).unwrap_or_default().to_owned(),
    }
}

fn lies_in(directory: &str, location: &str) -> bool {
    let is_below_here = !location.starts_with(['/', '.']) && !location.contains("://");
    location.starts_with(directory) || directory == "." && is_below_here
}

impl Cause {
    fn of(finding: &Finding) -> Self {
        let Finding { severity, kind, message, remedy, .. } = finding;
        let message = paths::message(message).into_owned();
        let remedy = remedy.as_deref().map(|remedy| paths::message(remedy).into_owned());
        Self { verdict: finding.verdict(), severity: *severity, kind: *kind, message, remedy }
    }
}

impl Place {
    fn of(finding: &Finding, entry: &Entry<'_>) -> Self {
        match finding.file.as_deref().map(|file| paths::name(file).to_owned()).zip(finding.line) {
            Some((file, line)) => {
                Self::Line { file, line, excerpt: finding.excerpt.clone(), roots: Vec::new() }
            }
            None => Self::Entry {
                directory: entry.directory.as_deref().map(|it| paths::name(it).to_owned()),
                instances: Vec::new(),
                left_out: 0,
            },
        }
    }

    fn add(&mut self, finding: &Finding, root: &Rc<str>) {
        match self {
            // The states of one root come one after another.
            Self::Line { roots, .. } if roots.last() == Some(root) => {}
            Self::Line { roots, .. } => roots.push(Rc::clone(root)),
            Self::Entry { instances, left_out, .. } if instances.len() == MAX_INSTANCES => {
                *left_out += 1
            }
            Self::Entry { instances, .. } => instances.extend(finding.address.clone()),
        }
    }

    /// The source line, or the first instances.
    pub(super) fn detail(&self, most: usize) -> String {
        match self {
            Self::Line { excerpt, .. } => excerpt.clone().unwrap_or_default(),
            Self::Entry { instances, left_out, .. } => some_of(instances, *left_out, most),
        }
    }

    /// "in 24 roots: a, b and 22 more". `None` if it is in its one root's own files.
    pub(super) fn reach(&self, most: usize) -> Option<String> {
        let Self::Line { file, roots, .. } = self else { return None };
        let folder = Path::new(file).parent()?;
        let is_own = |root: &str| cleaned(root.as_ref()) == cleaned(folder);
        match &roots[..] {
            [only] if is_own(only) => None,
            _ => Some(format!("in {}: {}", count(roots.len(), "root"), some_of(roots, 0, most))),
        }
    }
}
