//! `backend list` on Terragrunt's units, against `terragrunt render --all`.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Stdio;

use serde_json::Value;

use crate::fixtures::write_file;
use crate::measure::Ratio::TimesFaster;
use crate::measure::{command, in_turn, output, report, row, scratch, seconds, tools, upstate};

const UNITS: usize = 1000;

const ROOT: &str = r#"
locals {
  account = read_terragrunt_config(find_in_parent_folders("account.hcl")).locals
  region  = read_terragrunt_config(find_in_parent_folders("region.hcl")).locals
}
remote_state {
  backend  = "s3"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config = {
    bucket       = "states-${local.account.name}-${local.region.name}"
    key          = "${path_relative_to_include()}/terraform.tfstate"
    region       = local.region.name
    use_lockfile = true
  }
}
"#;
const UNIT: &str = r#"
include "root" {
  path = find_in_parent_folders("root.hcl")
}
terraform {
  source = "../../../../module"
}
inputs = { size = 7 }
"#;

/// In five accounts of four regions each.
pub(crate) fn write_units(folder: &Path, count: usize) {
    let write = |path: &str, text: &str| write_file(&folder.join(path), text);
    let named = |name: &str| format!("locals {{\n  name = {name:?}\n}}\n");
    write("live/root.hcl", ROOT);
    write("module/main.tf", "variable \"size\" {}\n");
    for number in 0..count {
        let (account, region) = (format!("a{}", number % 5), format!("eu-west-{}", number % 4));
        write(&format!("live/{account}/account.hcl"), &named(&account));
        write(&format!("live/{account}/{region}/region.hcl"), &named(&region));
        write(&format!("live/{account}/{region}/{number}/terragrunt.hcl"), UNIT);
    }
}

pub(crate) fn compare() {
    let folder = scratch();
    write_units(folder.path(), UNITS);
    let list = || upstate("backend list", folder.path());
    let render = || {
        let line = "render --all --json --non-interactive";
        let mut render = command(tools().join("bin/terragrunt"), line, folder.path());
        render.env("TG_TF_PATH", tools().join("bin/tofu")).stderr(Stdio::null());
        render
    };

    let text = |value: &Value| value.as_str().expect("a string").to_owned();
    let rendered = |line: &str| {
        let config = line.parse::<Value>().expect("a unit")["remote_state"]["config"].take();
        format!("s3://{}/{}", text(&config["bucket"]), text(&config["key"]))
    };
    let theirs: BTreeSet<String> = output(&mut render()).lines().map(rendered).collect();
    let roots = report(&mut list())["roots"].take();
    let ours = roots.as_array().expect("roots").iter().map(|root| text(&root["location"]));
    assert!(theirs.len() == UNITS && theirs == ours.collect());

    let times = in_turn(5, || seconds(&mut list()), || seconds(&mut render()));
    row(&format!("locate {UNITS} Terragrunt units"), times, "s", TimesFaster);
}
