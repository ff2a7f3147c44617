//! The environments of one directory: a `*` in `-backend-config` or `-var-file` gives one for each
//! match, and files belong together if it matched the same in them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

use super::inputs::{Inputs, is_file};
use crate::config::terraform::Assignment;
use crate::error::{Error, Result};

/// What one environment is evaluated with.
pub(crate) struct NamedInputs {
    /// What the `*` matched. `None` if no pattern matches anything in the directory.
    pub(crate) name: Option<String>,
    pub(crate) inputs: Result<Inputs>,
}

/// The files that a pattern matches, by the names of their environments.
type Matches = BTreeMap<String, String>;

impl Inputs {
    pub(crate) fn patterns(&self) -> BTreeSet<String> {
        let files = self.files();
        let var_files = files.var_file.iter().map(|path| path.to_string_lossy().into_owned());
        var_files
            .chain(files.backend_config.iter().cloned())
            .filter(|it| it.contains('*'))
            .collect()
    }

    /// At least one. A pattern that matches nothing in `folder` is left out, and the others are
    /// taken out of `idle`.
    pub(crate) fn environments(
        &self,
        folder: &Path,
        idle: &mut BTreeSet<String>,
    ) -> Vec<NamedInputs> {
        let with_matches = |pattern: String| (pattern.clone(), matches(folder, &pattern));
        let found: BTreeMap<String, Matches> =
            self.patterns().into_iter().map(with_matches).collect();
        idle.retain(|pattern| found.get(pattern).is_none_or(Matches::is_empty));
        let names: BTreeSet<&String> = found.values().flat_map(Matches::keys).collect();
        if names.is_empty() {
            return vec![NamedInputs { name: None, inputs: self.filled_in(&found, "") }];
        }
        let environment = |name: &String| {
            let inputs = self.filled_in(&found, name);
            let inputs = inputs.map(|inputs| Self { is_one_of_several: true, ..inputs });
            NamedInputs { name: Some(name.clone()), inputs }
        };
        names.into_iter().map(environment).collect()
    }

    /// With the files of one environment in the places of the patterns.
    fn filled_in(&self, found: &BTreeMap<String, Matches>, name: &str) -> Result<Self> {
        let file_for = |option: &str| match found.get(option) {
            None => Ok(Some(option.to_owned())),
            Some(matches) if matches.is_empty() => Ok(None),
            Some(matches) => matches.get(name).cloned().map(Some).ok_or_else(|| {
                Error::config(format!(
                    "{option} matches no file for {name}, and another pattern does"
                ))
                .hint("add that file, or narrow the other pattern")
            }),
        };
        let (mut assignments, mut backend_config) = (Vec::new(), Vec::new());
        for assignment in &self.assignments {
            assignments.extend(match assignment {
                Assignment::File(path) if let Some(path) = path.to_str() => {
                    file_for(path)?.map(|file| Assignment::File(file.into()))
                }
                _ => Some(assignment.clone()),
            });
        }
        for option in &self.backend_config {
            backend_config.extend(if is_file(option) {
                file_for(option)?
            } else {
                Some(option.clone())
            });
        }
        Ok(Self { assignments, backend_config, ..self.clone() })
    }
}

/// A `*` stands for any part of one name, and does not match what is hidden.
fn matches(folder: &Path, pattern: &str) -> Matches {
    let star = pattern.find('*').unwrap_or_default();
    let (fixed, rest) = pattern.split_at(pattern[..star].rfind('/').map_or(0, |slash| slash + 1));
    let Ok(regex) = Regex::new(&format!("^{}$", regex::escape(rest).replace(r"\*", "([^/]*)")))
    else {
        return Matches::new();
    };
    let (start, depth) = (folder.join(fixed), rest.split('/').count());
    let walk = WalkDir::new(&start).min_depth(depth).max_depth(depth).follow_links(true);
    let of_entry = |entry: walkdir::DirEntry| {
        let inside = entry.path().strip_prefix(&start).ok()?.to_str()?;
        let mut parts = inside.split('/').zip(rest.split('/'));
        if parts.any(|(part, wanted)| part.starts_with('.') && !wanted.starts_with('.')) {
            return None;
        }
        let captures = regex.captures(inside).filter(|_| entry.file_type().is_file())?;
        let mut parts: Vec<&str> =
            captures.iter().skip(1).flatten().map(|it| it.as_str()).collect();
        // `envs/*/*.tfvars` may well match one name twice.
        parts.dedup();
        Some((parts.join("/"), format!("{fixed}{inside}")))
    };
    walk.into_iter().flatten().filter_map(of_entry).collect()
}
