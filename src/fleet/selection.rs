//! `--include` and `--exclude`: which states are meant, by their location.

use std::fs;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use crate::error::{Error, Result};
use crate::system::cleaned;
use crate::text::masked;

/// With no pattern it takes every state.
#[derive(Default)]
pub(crate) struct Selection {
    include: Vec<GlobMatcher>,
    exclude: Vec<GlobMatcher>,
    current_folder: PathBuf,
}

/// What a pattern may match to mean one state: each way to spell it, and each folder that holds it.
pub(super) struct Names(Vec<PathBuf>);

impl Selection {
    pub(crate) fn new(include: &[String], exclude: &[String]) -> Result<Self> {
        let compile_all = |option, patterns: &[String]| -> Result<Vec<GlobMatcher>> {
            patterns.iter().map(|pattern| compile(pattern).map_err(|it| it.at(option))).collect()
        };
        Ok(Self {
            include: compile_all("--include", include)?,
            exclude: compile_all("--exclude", exclude)?,
            current_folder: std::env::current_dir().unwrap_or_default(),
        })
    }

    pub(super) fn takes_all(&self) -> bool {
        self.include.is_empty() && self.exclude.is_empty()
    }

    /// `locations` are the paths or URLs of one state.
    pub(super) fn names<'l>(&self, locations: impl IntoIterator<Item = &'l str>) -> Names {
        let mut spellings = Vec::new();
        for location in locations {
            spellings.push(PathBuf::from(location));
            if !location.contains("://") {
                let absolute = cleaned(&self.current_folder.join(location));
                // What a link leads to is the same state.
                for path in fs::canonicalize(&absolute).into_iter().chain([absolute]) {
                    spellings.extend(path.strip_prefix(&self.current_folder).map(Path::to_owned));
                    spellings.push(path);
                }
            }
        }
        Names(spellings.iter().flat_map(|it| it.ancestors()).map(Path::to_owned).collect())
    }

    pub(super) fn takes(&self, state: &Names) -> bool {
        let is_included = self.include.is_empty() || self.include.iter().any(|it| state.fit(it));
        is_included && !self.excludes(state)
    }

    pub(super) fn excludes(&self, state: &Names) -> bool {
        self.exclude.iter().any(|pattern| state.fit(pattern))
    }

    pub(super) fn idle_patterns(&self) -> IdlePatterns<'_> {
        IdlePatterns {
            include: self.include.iter().collect(),
            exclude: self.exclude.iter().collect(),
        }
    }
}

impl Names {
    fn fit(&self, pattern: &GlobMatcher) -> bool {
        self.0.iter().any(|name| pattern.is_match(name))
    }
}

/// The patterns that have matched no state so far, and so may be mistyped.
pub(super) struct IdlePatterns<'s> {
    include: Vec<&'s GlobMatcher>,
    exclude: Vec<&'s GlobMatcher>,
}

impl IdlePatterns<'_> {
    pub(super) fn see(&mut self, state: &Names) {
        self.include.retain(|pattern| !state.fit(pattern));
        self.exclude.retain(|pattern| !state.fit(pattern));
    }

    /// Each as it was typed, after its option.
    pub(super) fn into_words(self) -> IdleWords {
        let words = |option: &str, patterns: Vec<&GlobMatcher>| {
            patterns.iter().map(|it| format!("{option} {}", shown(it.glob().glob()))).collect()
        };
        IdleWords {
            include: words("--include", self.include),
            exclude: words("--exclude", self.exclude),
        }
    }
}

pub(crate) struct IdleWords {
    pub(crate) include: Vec<String>,
    pub(crate) exclude: Vec<String>,
}

/// A location has no user and no query, but a pasted URL may.
fn shown(pattern: &str) -> String {
    match pattern.split_once("://") {
        Some((scheme, rest)) => format!("{scheme}://{}", masked(rest)),
        None => masked(pattern).into_owned(),
    }
}

fn compile(pattern: &str) -> Result<GlobMatcher> {
    let bare = pattern.strip_prefix("./").unwrap_or(pattern).trim_end_matches('/');
    if bare.is_empty() {
        return Err(Error::usage("the pattern is empty").hint("write one such as 'prod/*'"));
    }
    let glob = GlobBuilder::new(bare).backslash_escape(true).build().map_err(|error| {
        Error::usage(format!("{} is no valid pattern: {}", shown(pattern), error.kind()))
            .hint("put a backslash before a [ or { that is part of a name")
    })?;
    Ok(glob.compile_matcher())
}
