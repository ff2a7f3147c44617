//! Real OpenTofu on the same stores.

use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::faults::kill_before_write;
use super::servers::*;
use crate::real_tools;
use crate::support::*;

/// A working directory whose backend is a store.
pub(super) struct Tofu(pub(super) Sandbox);

impl Tofu {
    /// With the random provider at 3.1.0 or 3.9.0.
    pub(super) fn new(store: &Store, release: &str) -> Self {
        let (backend, mut block) = store.block(store.port);
        // With a prefix, the tools have no default workspace.
        if store.kind == Kind::Tfe {
            block["workspaces"] = json!({"name": store.workspace("default")});
        }
        let tofu = Self(directory(backend, &block));
        tofu.init(release);
        tofu
    }

    fn init(&self, release: &str) {
        self.run(&move_to_random(&self.0, release)).exits(0);
    }

    fn command(&self, line: &str) -> Command {
        let mut command = real_tools::command(&self.0, &format!("tofu {line}"));
        command.envs(through_stand_ins());
        command
    }

    pub(super) fn run(&self, line: &str) -> Ran {
        Ran::of(self.command(line), "")
    }
}

/// A module with one string of the random provider, at 3.1.0 or 3.9.0.
pub(super) fn string_module(release: &str) -> String {
    let source = "registry.terraform.io/hashicorp/random";
    format!(
        "terraform {{\nrequired_providers {{\n\
         random = {{ source = \"{source}\", version = \"{release}\" }}\n}}\n}}\n\
         resource \"random_string\" \"a\" {{\nlength = 7\n}}\n"
    )
}

pub(super) fn plugins_with_random(release: &str) -> PathBuf {
    match release {
        "3.1.0" => folder("UPSTATE_SERVERS").join("old-random/plugins"),
        _ => real_tools::tools().join("plugins"),
    }
}

/// Writes that module as `main.tf`, and gives the `init` that has to follow.
pub(super) fn move_to_random(sandbox: &Sandbox, release: &str) -> String {
    sandbox.write("main.tf", string_module(release));
    format!("init -upgrade -plugin-dir={}", plugins_with_random(release).display())
}

/// A working directory that has only this backend block.
pub(super) fn directory(backend: &str, block: &Value) -> Sandbox {
    let lines = block.as_object().unwrap().iter().map(|(name, it)| {
        format!("{name} {}{}\n", if name == "workspaces" { "" } else { "= " }, inline(it))
    });
    let (sandbox, lines) = (Sandbox::new(), lines.collect::<String>());
    sandbox.write("backend.tf", format!("terraform {{\nbackend \"{backend}\" {{\n{lines}}}\n}}\n"));
    sandbox
}

/// Has OpenTofu and then upstate read the state of a block, and gives each one's `outcome`.
pub(super) fn read_by_both<T>(
    sandbox: &Sandbox,
    variables: &[(&str, &str)],
    outcome: impl Fn(Ran) -> T,
) -> [T; 2] {
    let mut tofu = real_tools::command(sandbox, "tofu init");
    tofu.envs(variables.iter().copied());
    let variables = [&[("AWS_EC2_METADATA_DISABLED", "true")], variables].concat();
    [outcome(Ran::of(tofu, "")), outcome(sandbox.run_with("audit --workdirs .", &variables))]
}

/// The variables with which a program reaches Azurite under a storage account's host name.
pub(super) fn through_stand_ins() -> [(&'static str, String); 3] {
    [
        ("SSL_CERT_FILE", authority().display().to_string()),
        ("HTTPS_PROXY", "http://127.0.0.1:8444".to_owned()),
        ("NO_PROXY", "127.0.0.1".to_owned()),
    ]
}

fn instance(state: &str) -> Value {
    serde_json::from_str::<Value>(state).unwrap()["resources"][0]["instances"][0].take()
}

on_stores!(opentofu_and_upstate_share_a_state with tools);
fn opentofu_and_upstate_share_a_state(kind: Kind) {
    let store = Store::new(kind);
    let (tofu, sandbox) = (Tofu::new(&store, "3.1.0"), store.sandbox());
    let mut workspaces = vec!["default"];
    tofu.run("apply -auto-approve").exits(0);
    if !matches!(kind, Kind::Http | Kind::Tfe) {
        tofu.run("workspace new dev").exits(0);
        tofu.run("apply -auto-approve").exits(0);
        workspaces.push("dev");
    }
    let name = store.workspace(workspaces.last().unwrap());
    let old = store.get(&name);
    assert_eq!(instance(&old)["schema_version"], 1);
    tofu.init("3.9.0");

    // OpenTofu holds the lock while it asks.
    let mut asking = tofu.command("apply -destroy");
    asking.env_remove("TF_INPUT");
    let asking = Background::until(asking, "Only 'yes' will be accepted");
    sandbox.run(APPLY).exits(1).says("it is locked by").says("1 failed");
    assert_eq!(store.get(&name), old);
    drop(asking);

    let (plan, result) = (tofu.command("plan"), Arc::new(Mutex::new(None)));
    let slot = Arc::clone(&result);
    store.proxy.before_write(move || *slot.lock().unwrap() = Some(Ran::of(plan, "")));
    sandbox.run(APPLY).exits(0).says("1 upgraded");
    let kept_out =
        result.lock().unwrap().take().unwrap().exits(1).says("Error acquiring the state lock");
    if !matches!(kind, Kind::Pg | Kind::Tfe) {
        kept_out.says("Operation: upstate");
    }

    for workspace in &workspaces {
        assert_eq!(instance(&store.get(&store.workspace(workspace)))["schema_version"], 2);
        let mut plan = tofu.command("plan -detailed-exitcode");
        plan.env("TF_WORKSPACE", workspace);
        Ran::of(plan, "").exits(0).says("No changes");
    }
    assert_eq!(
        instance(&store.get(&name))["attributes"]["result"],
        instance(&old)["attributes"]["result"]
    );

    sandbox.run(ROLLBACK).exits(0);
    assert_eq!(store.get(&name), store.restored(old));
    tofu.run("plan").exits(0);
}

on_stores!(another_machine_names_a_stale_lock_and_its_remedy_works: s3 dynamodb azure gcs http tfe;);
fn another_machine_names_a_stale_lock_and_its_remedy_works(kind: Kind) {
    let store = Store::new(kind);
    let (tofu, name) = (Tofu::new(&store, "3.9.0"), store.workspace("default"));
    store.put(&name, old_string());
    kill_before_write(&store, &store.sandbox(), APPLY);

    let elsewhere = store.sandbox();
    let holder = if kind == Kind::Tfe { "(upstate " } else { "(upstate) since" };
    let report = elsewhere.run(APPLY).exits(1).says(holder).stdout;
    let remedy = report.split_once("`terraform force-unlock ").unwrap().1;
    tofu.run(&format!("force-unlock -force {}", remedy.split_once('`').unwrap().0)).exits(0);

    elsewhere.run(APPLY).exits(0).says("1 upgraded");
}
