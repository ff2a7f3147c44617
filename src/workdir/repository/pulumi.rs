//! A Pulumi project's backend: `PULUMI_BACKEND_URL`, else the project's own, else the last login.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::storage::Storage;
use crate::config::{YamlDocument, read_text};
use crate::error::{Error, ErrorKind, Result};
use crate::store::{file_url_path, pulumi_cloud};
use crate::system::cleaned;
use crate::workdir::inputs::Inputs;

pub(super) const PROJECT_FILES: [&str; 3] = ["Pulumi.json", "Pulumi.yaml", "Pulumi.yml"];

pub(super) fn storage(folder: &Path, inputs: &Inputs) -> Result<Storage> {
    let mut paths = PROJECT_FILES.iter().map(|name| folder.join(name));
    let path = paths.find(|path| path.is_file()).unwrap_or_else(|| folder.join("Pulumi.yaml"));
    let project = project_name(&path)?;
    let url = backend_url(&path, inputs)?.unwrap_or_else(|| pulumi_cloud::USUAL_URL.to_owned());
    match url.split_once("://") {
        Some(("file", rest)) => {
            Ok(Storage::Pulumi { url: on_disk(rest, folder, inputs)?, project })
        }
        Some(("s3" | "gs" | "azblob", _)) => Ok(Storage::Pulumi { url, project }),
        Some(("postgres", _)) => {
            Ok(Storage::unreachable_stack("Pulumi's PostgreSQL backend".to_owned(), folder))
        }
        _ => Ok(Storage::PulumiCloud { url, project }),
    }
}

fn project_name(project_file: &Path) -> Result<String> {
    let Some(name) = string_in(project_file, &["name"])? else {
        return Err(Error::config("it has no `name`").at(project_file.display()).hint("add one"));
    };
    // The name becomes part of a path in the store.
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    if !name.chars().all(is_allowed) || name.trim_matches('.').is_empty() {
        let error = Error::config("`name` is no project's name").at(project_file.display());
        return Err(error.hint("use only letters, digits, dots, hyphens and underscores"));
    }
    Ok(name)
}

fn backend_url(project_file: &Path, inputs: &Inputs) -> Result<Option<String>> {
    if let Some(url) = inputs.variable("PULUMI_BACKEND_URL") {
        return Ok(Some(url.to_owned()));
    }
    if let Some(url) = string_in(project_file, &["backend", "url"])? {
        return Ok(Some(url));
    }
    match pulumi_cloud::credentials_file(|name| inputs.variable(name).map(PathBuf::from)) {
        Some(credentials) => string_in(&credentials, &["current"]),
        None => Ok(None),
    }
}

/// `~` is the home folder, and a relative path starts at the project.
fn on_disk(rest: &str, folder: &Path, inputs: &Inputs) -> Result<String> {
    let path = file_url_path(rest).map_err(|error| error.at("Pulumi's backend"))?;
    let path = match path.to_string_lossy().strip_prefix('~') {
        Some(inside) => {
            let home = inputs
                .variable("HOME")
                .ok_or_else(|| Error::usage("Pulumi's backend is under ~").hint("set HOME"))?;
            Path::new(home).join(inside.trim_start_matches('/'))
        }
        None => folder.join(&path),
    };
    let path = std::path::absolute(&path)
        .map_err(|error| Error::of(ErrorKind::Io, error).at(path.display()))?;
    Ok(format!("file://{}", cleaned(&path).display()))
}

/// The string under these keys in a JSON or YAML file, unless it is missing or empty.
fn string_in(path: &Path, keys: &[&str]) -> Result<Option<String>> {
    let Some(text) = read_text(path)? else { return Ok(None) };
    let found = if path.extension().is_some_and(|it| it == "json") {
        string_in_json(&text, keys)
    } else {
        string_in_yaml(&text, keys)
    };
    let found = found.map_err(|error| error.at(path.display()))?;
    Ok(found.filter(|text| !text.is_empty()))
}

fn string_in_json(text: &str, keys: &[&str]) -> Result<Option<String>> {
    let json: Value = serde_json::from_str(text).map_err(|error| {
        Error::config("not valid JSON").at(format!("line {}", error.line())).hint("correct it")
    })?;
    Ok(keys.iter().fold(&json, |json, key| &json[key]).as_str().map(str::to_owned))
}

fn string_in_yaml(text: &str, keys: &[&str]) -> Result<Option<String>> {
    let document = YamlDocument::parse(text, &["name", "backend"])?;
    Ok(document.string(keys)?.map(str::to_owned))
}
