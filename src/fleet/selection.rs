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
    include: Vec<Pattern>,
    exclude: Vec<Pattern>,
    current_folder: PathBuf,
}

struct Pattern {
    glob: GlobMatcher,
    starts_with_star: bool,
    starts_at_root: bool,
}

/// What a pattern may match to mean one state: each way to spell it, and each folder that holds it.
#[derive(Default)]
pub(super) struct Names {
    /// URLs, and paths from the current folder.
    plain: Vec<PathBuf>,
    /// Absolute paths less the start that they share with the current folder, so that `*/prod/*`
    /// finds `/prod/a.tfstate`.
    tails: Vec<PathBuf>,
    /// Only for a pattern that starts at the root: `*test*` must not match all of `/builds/latest`.
    absolute: Vec<PathBuf>,
}

impl Selection {
    pub(crate) fn new(include: &[String], exclude: &[String]) -> Result<Self> {
        let compile_all = |option, patterns: &[String]| -> Result<Vec<Pattern>> {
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
        let mut names = Names::default();
        for location in locations {
            let given = Path::new(location);
            let list = if given.is_absolute() { &mut names.absolute } else { &mut names.plain };
            list.extend(with_folders(given));
            if location.contains("://") {
                continue;
            }
            let absolute = cleaned(&self.current_folder.join(location));
            // What a link leads to is the same state.
            for path in fs::canonicalize(&absolute).into_iter().chain([absolute]) {
                if let Ok(inside) = path.strip_prefix(&self.current_folder) {
                    names.plain.extend(with_folders(inside));
                }
                names.tails.extend(with_folders(&self.tail_of(&path)));
                names.absolute.extend(with_folders(&path));
            }
        }
        names
    }

    fn tail_of(&self, absolute: &Path) -> PathBuf {
        let tail = self.current_folder.ancestors().find_map(|it| absolute.strip_prefix(it).ok());
        Path::new("/").join(tail.unwrap_or(absolute))
    }

    pub(super) fn takes(&self, state: &Names) -> bool {
        let is_included = self.include.is_empty() || self.include.iter().any(|it| it.fits(state));
        is_included && !self.excludes(state)
    }

    pub(super) fn excludes(&self, state: &Names) -> bool {
        self.exclude.iter().any(|pattern| pattern.fits(state))
    }

    pub(super) fn idle_patterns(&self) -> IdlePatterns<'_> {
        IdlePatterns {
            include: self.include.iter().collect(),
            exclude: self.exclude.iter().map(|pattern| (pattern, false)).collect(),
        }
    }
}

fn with_folders(path: &Path) -> impl Iterator<Item = PathBuf> {
    path.ancestors().map(Path::to_owned)
}

impl Pattern {
    fn fits(&self, state: &Names) -> bool {
        self.fits_any(&state.plain)
            || self.starts_with_star && self.fits_any(&state.tails)
            || self.starts_at_root && self.fits_any(&state.absolute)
    }

    fn fits_any(&self, names: &[PathBuf]) -> bool {
        names.iter().any(|name| self.glob.is_match(name))
    }

    /// As it was typed, after its option.
    fn words(&self, option: &str) -> String {
        format!("{option} {}", shown(self.glob.glob().glob()))
    }
}

/// The patterns that have matched no state so far, and so may be mistyped.
pub(super) struct IdlePatterns<'s> {
    include: Vec<&'s Pattern>,
    /// Each with whether it would have matched a state by its absolute path.
    exclude: Vec<(&'s Pattern, bool)>,
}

impl IdlePatterns<'_> {
    pub(super) fn see(&mut self, state: &Names) {
        self.include.retain(|pattern| !pattern.fits(state));
        self.exclude.retain(|(pattern, _)| !pattern.fits(state));
        for (pattern, fits_absolute) in &mut self.exclude {
            *fits_absolute |= pattern.fits_any(&state.absolute);
        }
    }

    /// Fails for an `--exclude` that fits only an absolute path. It may be meant to protect the
    /// current folder, or fit by chance: one guess writes too much, and the other checks nothing.
    pub(super) fn into_words(self) -> Result<IdleWords> {
        if let Some((pattern, _)) = self.exclude.iter().find(|(_, fits_absolute)| *fits_absolute) {
            let message = format!(
                "{} matches only by the name of the current folder, or of one above it",
                pattern.words("--exclude")
            );
            return Err(Error::usage(message)
                .hint("to leave those states out, start the pattern with /; else drop it"));
        }
        Ok(IdleWords {
            include: self.include.iter().map(|it| it.words("--include")).collect(),
            exclude: self.exclude.iter().map(|(it, _)| it.words("--exclude")).collect(),
        })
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

fn compile(pattern: &str) -> Result<Pattern> {
    let bare = pattern.strip_prefix("./").unwrap_or(pattern).trim_end_matches('/');
    if bare.is_empty() {
        return Err(Error::usage("the pattern is empty").hint("write one such as 'prod/*'"));
    }
    let glob = GlobBuilder::new(bare).backslash_escape(true).build().map_err(|error| {
        Error::usage(format!("{} is no valid pattern: {}", shown(pattern), error.kind()))
            .hint("put a backslash before a [ or { that is part of a name")
    })?;
    Ok(Pattern {
        glob: glob.compile_matcher(),
        starts_with_star: may_start_with(bare, '*'),
        starts_at_root: may_start_with(bare, '/'),
    })
}

/// A pattern such as `{a,b}` starts as any of its alternatives does.
fn may_start_with(pattern: &str, first: char) -> bool {
    match pattern.strip_prefix('{') {
        Some(alternatives) => alternatives.split(['{', ',']).any(|it| it.starts_with(first)),
        None => pattern.starts_with(first),
    }
}
