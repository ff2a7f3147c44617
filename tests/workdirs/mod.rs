//! Working directories: `backend check`, and the evaluation behind it.

mod check;
mod environments;
mod generated;
mod input;
mod real_tools;
mod recorded;
mod repository;

use serde_json::{Value, json};

use crate::support::*;

const CHECK: &str = "backend check --format json";
const RECORD: &str = ".terraform/terraform.tfstate";

fn backend(kind: &str, body: &str) -> String {
    format!("terraform {{\n  backend {kind:?} {{\n{body}\n  }}\n}}\n")
}

/// A record whose hash is that of no block.
fn record(kind: &str, config: Value) -> String {
    json!({"version": 3, "backend": {"type": kind, "config": config, "hash": 1}}).to_string()
}

/// A folder whose check shows the value of `expression`, as the new `path` of a local backend.
fn showing(expression: &str, rest: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("main.tf", backend("local", &format!("path = {expression}")) + rest);
    sandbox.write(RECORD, record("local", json!({"path": "old", "workspace_dir": null})));
    sandbox
}

#[track_caller]
fn shown(ran: Ran) -> String {
    ran.exits(0).json()["changes"][0]["values"][0]["to"].as_str().unwrap().to_owned()
}

fn case(name: &str) -> Sandbox {
    Sandbox::with(format!("testdata/workdirs/cases/{name}"))
}
