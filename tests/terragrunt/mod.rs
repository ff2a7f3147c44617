//! Terragrunt's units: where their states are, and what the other commands make of them.

mod commands;
pub(crate) mod language;
mod local_states;
pub(crate) mod recorded;

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::Value;

use crate::real_tools;
use crate::support::*;

/// The real program with OpenTofu, in a folder of the sandbox.
pub(crate) fn terragrunt(sandbox: &Sandbox, folder: &str, line: &str) -> Command {
    let mut command = real_tools::command(sandbox, &format!("terragrunt {line}"));
    command.current_dir(sandbox.path(folder)).env_remove("TF_CLI_ARGS");
    command.env("PATH", format!("{}/bin:/usr/bin:/bin", real_tools::tools().display()));
    command.envs([("TG_TF_PATH", "tofu"), ("TG_NON_INTERACTIVE", "true"), ("TG_NO_COLOR", "true")]);
    command
}

/// The entries of `backend list`, by their directories.
fn listed(sandbox: &Sandbox, variables: &[(&str, &str)]) -> BTreeMap<String, Value> {
    let ran = sandbox.run_with("backend list --format json", variables);
    let roots = ran.json()["roots"].take();
    assert_eq!(ran.code, i32::from(items(&roots).iter().any(|root| root["location"].is_null())));
    let directory =
        |root: &Value| root["directory"].as_str().unwrap().trim_start_matches("./").to_owned();
    items(&roots).iter().map(|root| (directory(root), root.clone())).collect()
}
