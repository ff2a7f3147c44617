//! A host's token, from where Terraform and OpenTofu take it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use hcl_edit::structure::{Block, Body};
use serde_json::Value;

use crate::error::{Error, ErrorKind, Result};
use crate::store::backends::local::read_head;
use crate::store::url::{host_of, of_host};
use crate::system::path_in;
use crate::text;

const MAX_BYTES: usize = 1 << 20;

/// What one of the tools' own files says.
#[derive(Default)]
struct CliConfig {
    /// By the host's name as it is written there.
    tokens: Vec<(String, String)>,
    /// Its name and its arguments.
    helper: Option<(String, Vec<String>)>,
}

/// `host` is in lower case, with its port unless that is 443.
pub(super) fn token_for(host: &str) -> Result<String> {
    if let Some(token) = in_environment(host) {
        return Ok(token);
    }
    let mut helper = None;
    for path in config_files() {
        let config = CliConfig::read(&path).map_err(|error| error.at(path.display()))?;
        if let Some((_, token)) = config.tokens.into_iter().rfind(|(name, _)| is_host(name, host)) {
            return Ok(token);
        }
        helper = helper.or(config.helper);
    }
    let helped = helper.map(|(name, arguments)| from_helper(&name, &arguments, host));
    helped.transpose()?.flatten().ok_or_else(|| {
        let variable = host.replace('-', "__").replace('.', "_");
        Error::config(format!("there is no token for {host}"))
            .hint(format!("run `terraform login {host}` (or tofu), or set TF_TOKEN_{variable}"))
    })
}

fn is_host(name: &str, host: &str) -> bool {
    of_host("", name).is_ok_and(|url| host_of(&url) == host)
}

fn in_environment(host: &str) -> Option<String> {
    std::env::vars_os().find_map(|(name, token)| {
        let name = name.to_str()?.strip_prefix("TF_TOKEN_")?.replace("__", "-").replace('_', ".");
        token.into_string().ok().filter(|token| !token.is_empty() && is_host(&name, host))
    })
}

/// The folders in which the tools keep their settings and plugins.
fn config_folders() -> Vec<PathBuf> {
    let of_terraform = path_in("HOME").map(|home| home.join(".terraform.d"));
    let of_opentofu = path_in("XDG_CONFIG_HOME").map(|config| config.join("opentofu"));
    of_terraform.into_iter().chain(of_opentofu).collect()
}

/// Each outranks those after it.
fn config_files() -> Vec<PathBuf> {
    if let Some(only) = path_in("TF_CLI_CONFIG_FILE").or_else(|| path_in("TERRAFORM_CONFIG")) {
        return vec![only];
    }
    let mut files = Vec::new();
    for folder in config_folders() {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let mut inside: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
        inside.retain(|it| it.to_string_lossy().trim_end_matches(".json").ends_with(".tfrc"));
        inside.sort();
        files.extend(inside.into_iter().rev());
    }
    let home = path_in("HOME");
    files.extend(home.iter().flat_map(|home| [".tofurc", ".terraformrc"].map(|it| home.join(it))));
    files.extend(path_in("XDG_CONFIG_HOME").map(|config| config.join("opentofu/tofurc")));
    files
}

impl CliConfig {
    /// The parsers' own errors are not kept, since they quote the file.
    fn read(path: &Path) -> Result<Self> {
        if !path.is_file() {
            return Ok(Self::default());
        }
        let bytes = read_head(path, MAX_BYTES + 1).map_err(|it| Error::of(ErrorKind::Io, it))?;
        if bytes.len() > MAX_BYTES {
            return Err(Error::config("it is larger than 1 MiB").hint("shorten it"));
        }
        let (text, _) = text::decode(&bytes).map_err(|it| Error::of(ErrorKind::Config, it))?;
        let invalid = |syntax: &str, line: usize| {
            Error::config(format!("not valid {syntax}"))
                .at(format!("line {line}"))
                .hint("correct it")
        };
        if text.trim_start().starts_with('{') {
            let json = serde_json::from_str(&text).map_err(|it| invalid("JSON", it.line()))?;
            return Ok(Self::of_json(&json));
        }
        let body = hcl_edit::parser::parse_body(&text);
        Ok(Self::of_hcl(&body.map_err(|error| invalid("HCL", error.location().line()))?))
    }

    fn of_json(json: &Value) -> Self {
        let blocks = |kind: &str| json[kind].as_object().into_iter().flatten();
        let token = |(host, block): (&String, &Value)| {
            Some((host.clone(), block["token"].as_str()?.to_owned()))
        };
        let helper = blocks("credentials_helper").next().map(|(name, block)| {
            (name.clone(), serde_json::from_value(block["args"].clone()).unwrap_or_default())
        });
        Self { tokens: blocks("credentials").filter_map(token).collect(), helper }
    }

    fn of_hcl(body: &Body) -> Self {
        let label = |block: &Block| Some(block.labels.first()?.as_str().to_owned());
        let token = |block: &Block| {
            Some((label(block)?, block.body.get_attribute("token")?.value.as_str()?.to_owned()))
        };
        let helper = body.get_blocks("credentials_helper").next().and_then(|block| {
            let list = block.body.get_attribute("args").and_then(|it| it.value.as_array());
            let arguments = list.into_iter().flatten().filter_map(|it| it.as_str());
            Some((label(block)?, arguments.map(str::to_owned).collect()))
        });
        Self { tokens: body.get_blocks("credentials").filter_map(token).collect(), helper }
    }
}

/// Asks the program that the user's own settings name. What it prints is never shown.
fn from_helper(name: &str, arguments: &[String], host: &str) -> Result<Option<String>> {
    let file = format!("terraform-credentials-{name}");
    let failed = |what: &str| {
        Error::config(format!("the credentials helper {file} {what}"))
            .hint("see that `terraform login` (or tofu) works with it")
    };
    let plugins = config_folders().into_iter().map(|folder| folder.join("plugins"));
    let mut found = plugins.flat_map(|folder| walkdir::WalkDir::new(folder).max_depth(2)).flatten();
    let is_it = |found: &str| found == file || found.starts_with(&format!("{file}_v"));
    let program = found.find(|entry| is_it(&entry.file_name().to_string_lossy()));
    let mut command = Command::new(program.ok_or_else(|| failed("is not installed"))?.path());
    let output = command.args(arguments).args(["get", host]).stdin(Stdio::null()).output().ok();
    let output = output.filter(|it| it.status.success()).ok_or_else(|| failed("failed"))?;
    let answer: Value =
        serde_json::from_slice(&output.stdout).map_err(|_| failed("gave no JSON"))?;
    Ok(answer["token"].as_str().map(str::to_owned))
}
