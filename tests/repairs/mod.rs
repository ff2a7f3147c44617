//! The repairs, as far as shipped schemas and recordings tell. `plugins::real_providers::repairs`
//! asks the binaries, and `stores::repairs` has Terraform plan the results.

mod backups;
mod commands;
pub(crate) mod forget;
mod instances;
mod providers;
pub(crate) mod retype;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::*;

pub(crate) const STATE: &str = "terraform.tfstate";

/// A recording's `main.tf`, with its `before.tfstate` as the directory's state.
pub(crate) fn recording(name: &str) -> Sandbox {
    let (sandbox, recorded) = (Sandbox::new(), files(format!("testdata/repairs/{name}").as_ref()));
    sandbox.write("main.tf", &recorded["main.tf"]);
    sandbox.write(STATE, &recorded["before.tfstate"]);
    sandbox
}

pub(crate) fn without_serial(state: &str) -> String {
    state.lines().filter(|line| !line.starts_with("  \"serial\"")).collect::<Vec<_>>().join("\n")
}

pub(crate) fn recorded(name: &str) -> String {
    without_serial(&std::fs::read_to_string(format!("testdata/repairs/{name}.tfstate")).unwrap())
}

/// Applies `options` to the folder. A second run must change nothing, and a rollback must give
/// every file back. Leaves it applied, and gives the report on its one state.
#[track_caller]
pub(crate) fn apply(sandbox: &Sandbox, options: &str) -> Value {
    let (before, line) =
        (sandbox.files(), format!("apply . --auto-approve --format json {options}"));
    sandbox.run(&line).exits(0);
    let after = sandbox.files();
    assert!(after != before, "nothing was written");

    assert_eq!(sandbox.run(&line).exits(0).state()["changes"], json!([]));
    assert!(sandbox.files() == after, "a second run changed something");
    sandbox.run("rollback --auto-approve").exits(0);
    assert!(sandbox.files() == before, "the rollback left something changed");

    let report = sandbox.run(&line).exits(0).state();
    assert!(sandbox.files() == after, "the same repair gave another result");
    report
}

/// Holds that `options` block the one state, and that no file is touched.
#[track_caller]
fn refused(sandbox: &Sandbox, options: &str) -> Ran {
    let before = sandbox.files();
    let ran = sandbox.run(&format!("apply . --auto-approve {options}")).exits(1);
    assert!(sandbox.files() == before);
    ran.says("1 blocked")
}

/// `address` is `TYPE.NAME`, after a module's address and a space if it is in one.
pub(crate) fn resource(address: &str, instances: Value) -> Value {
    let (module, address) = address.rsplit_once(' ').unwrap_or(("", address));
    let (resource_type, name) = address.split_once('.').unwrap();
    let mut resource = terraform_state(resource_type, instances)["resources"][0].take();
    resource["name"] = name.into();
    if !module.is_empty() {
        resource["module"] = module.into();
    }
    resource
}

pub(crate) fn state_of(resources: impl IntoIterator<Item = Value>) -> Value {
    let mut state = terraform_state("random_pet", json!([]));
    state["resources"] = resources.into_iter().collect();
    state
}

pub(crate) fn holding(state: &Value) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(STATE, format!("{state:#}\n"));
    sandbox
}

fn block(address: &str) -> String {
    format!("resource \"{}\" {{\n}}\n", address.replace('.', "\" \""))
}

fn call(source: &str) -> String {
    format!("module \"m\" {{\n  source = \"{source}\"\n}}\n")
}

fn with_id(id: &str) -> Value {
    json!([{"attributes": {"id": id}}])
}

/// The result of a resource's `postcondition`, as Terraform stores it.
fn check_result(block: &str, instance: &str) -> Value {
    json!({"object_kind": "resource", "config_addr": block, "status": "pass",
           "objects": [{"object_addr": instance, "status": "pass"}]})
}
