//! A host's token, from where Terraform and OpenTofu take it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use regex::Regex;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::store::login_file;
use crate::store::url::{host_of, of_host};
use crate::system::path_in;
use crate::text;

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
    fn read(path: &Path) -> Result<Self> {
        Ok(match login_file::read(path)? {
            None => Self::default(),
            Some(text) if text.trim_start().starts_with('{') => {
                Self::of_json(&login_file::parse_json(&text)?)
            }
            Some(text) => Self::of_hcl(&text),
        })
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

    fn of_hcl(text: &str) -> Self {
        let code = text::without_hcl_comments(text);
        let token =
            |(host, strings): (String, Vec<String>)| Some((host, strings.into_iter().next()?));
        Self {
            tokens: blocks_in(&code, "credentials", "token")
                .into_iter()
                .filter_map(token)
                .collect(),
            helper: blocks_in(&code, "credentials_helper", "args").into_iter().next(),
        }
    }
}

/// The label of each block of a kind, and the string or the list of strings in one attribute of it.
///
/// The file is HCL 1, which allows what an HCL 2 parser refuses, so these are only searched for.
fn blocks_in(code: &str, kind: &str, attribute: &str) -> Vec<(String, Vec<String>)> {
    const STRING: &str = r#""(?:[^"\\]|\\.)*""#;
    let [block, setting, string] = [
        format!(r#"\b{kind}"?\s*"([^"]*)"\s*\{{((?:{STRING}|[^"}}])*)\}}"#),
        format!(r#"\b{attribute}"?\s*=\s*({STRING}|\[(?:{STRING}|[^"\]])*\])"#),
        STRING.to_owned(),
    ]
    .map(|pattern| Regex::new(&pattern).expect("it is made of constants"));
    let strings_in = |body: &str| {
        let value = setting.captures(body).and_then(|it| it.get(1)).map_or("", |it| it.as_str());
        string.find_iter(value).flat_map(|it| serde_json::from_str(it.as_str())).collect()
    };
    block.captures_iter(code).map(|it| (it[1].to_owned(), strings_in(&it[2]))).collect()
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
