//! Terragrunt's functions on paths.

use std::path::{Component, Path, PathBuf};

use super::files::unit_file;
use super::unit::{Include, Scope};
use crate::config::eval::{EvalError, Evaluated, Value};
use crate::system::cleaned;

impl<'a> Scope<'a> {
    /// `None` for a name or a count of arguments that is not one of these.
    pub(super) fn path_function(
        self,
        name: &str,
        arguments: &[String],
    ) -> Evaluated<Option<Value>> {
        let here = self.folder();
        let path = match (name, arguments) {
            ("get_terragrunt_dir", []) => here.to_owned(),
            ("get_original_terragrunt_dir", []) => self.unit.folder().to_owned(),
            ("get_parent_terragrunt_dir", _) => self.included_folder(arguments)?.to_owned(),
            ("path_relative_to_include", _) => between(self.included_folder(arguments)?, here),
            ("path_relative_from_include", _) => between(here, self.included_folder(arguments)?),
            ("get_repo_root", []) => repository_of(here)?,
            ("get_path_from_repo_root", []) => between(&repository_of(here)?, here),
            ("get_path_to_repo_root", []) => between(here, &repository_of(here)?),
            ("find_in_parent_folders", [] | [_] | [_, _]) => find_above(here, arguments)?,
            _ => return Ok(None),
        };
        Ok(Some(path.to_string_lossy().as_ref().into()))
    }

    /// That of the included file that is meant. With none, the configuration's own.
    fn included_folder(self, arguments: &[String]) -> Evaluated<&'a Path> {
        let include: &Include = match (self.include, &self.config.includes[..], arguments) {
            (Some(include), ..) | (None, [include], _) => include,
            (None, [], _) => return Ok(self.folder()),
            (None, several, [name]) => (several.iter().find(|include| include.name == *name))
                .ok_or_else(|| EvalError::wrong("no include has that name"))?,
            _ => return Err(EvalError::wrong("with several includes, it needs the name of one")),
        };
        Ok(include.file.folder())
    }
}

/// The way from one absolute path to another.
fn between(from: &Path, to: &Path) -> PathBuf {
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    let way: PathBuf = up.chain(to.components().skip(shared)).collect();
    if way.as_os_str().is_empty() { ".".into() } else { way }
}

/// The top of the work tree, with its links resolved as git resolves them.
fn repository_of(folder: &Path) -> Evaluated<PathBuf> {
    let real = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let top = real.ancestors().find(|it| it.join(".git").exists());
    // A copy without its `.git` must not take the fallback of a `try`.
    let outside = || EvalError::withheld("the unit is in no git repository", "run it in a clone");
    top.map(Path::to_owned).ok_or_else(outside)
}

/// The arguments are the name to look for and a fallback, each optional.
fn find_above(folder: &Path, arguments: &[String]) -> Evaluated<PathBuf> {
    let found_in = |parent: &Path| match arguments.first().filter(|name| !name.is_empty()) {
        Some(name) => {
            let path = cleaned(&parent.join(name.trim_start_matches('/')));
            path.exists().then_some(path)
        }
        None => unit_file(parent),
    };
    let found = folder.ancestors().skip(1).find_map(found_in);
    let found = found.or_else(|| arguments.get(1).map(PathBuf::from));
    found.ok_or_else(|| EvalError::wrong("no folder above has that file"))
}
