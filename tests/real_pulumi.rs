//! The `pulumi` program as a client of the mock of Pulumi Cloud. `scripts/test-pulumi` runs this.

use std::process::Command;

use pretty_assertions::assert_eq;
use serde_json::Value;

use crate::stores::servers::*;
use crate::support::*;

#[test]
#[ignore = "needs the pulumi program"]
fn it_lists_imports_and_exports_what_upstate_upgrades() {
    let (store, sandbox) = (Store::new(Kind::Pulumi), Sandbox::new());
    let names = ["a", "b", "c", "d", "dev", "e", "f"].map(|name| store.workspace(name));
    for name in &names {
        store.mocks().pulumi.stack(name);
    }
    let pulumi = |line: &str, token: Option<&str>| {
        let mut command = Command::new(folder("UPSTATE_TOOLS").join("pulumi/bin/pulumi"));
        command.args(line.split(' ')).current_dir(sandbox.path("")).env_clear();
        command
            .env("PULUMI_HOME", sandbox.path("home"))
            .env("USER", "me")
            .env("PULUMI_SKIP_UPDATE_CHECK", "true");
        command.env("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "true");
        command.envs(token.map(|token| ("PULUMI_ACCESS_TOKEN", token)));
        Ran::of(command, "").exits(0)
    };
    let resources =
        || pulumi("stack export -s org/app/dev", None).json()["deployment"]["resources"].take();
    let upstate = |line: &str| {
        sandbox.run_with(line, &[("PULUMI_HOME", sandbox.path("home").to_str().unwrap())])
    };
    let of = |export: String| export.parse::<Value>().unwrap()["deployment"]["resources"].take();
    sandbox.write("Pulumi.yaml", "name: app\nruntime: yaml\n");
    sandbox.write("old.json", old_trail().to_string());
    pulumi(&format!("login http://127.0.0.1:{}", store.port), Some(PULUMI_TOKEN));
    assert_eq!(items(&pulumi("stack ls --json", None).json()).len(), names.len());
    pulumi("stack import -s org/app/dev --file old.json", None);
    let old = resources();
    assert_eq!(old, of(old_trail().to_string()));

    upstate("apply --workdirs . --enable aws --auto-approve").exits(0).says("1 state: 1 upgraded");
    assert_eq!(
        resources(),
        of(sandbox.feed("apply - --enable aws", old_trail().to_string()).stdout)
    );
    assert_ne!(resources(), old);

    upstate(ROLLBACK).exits(0).says("1 restored");
    assert_eq!(resources(), old);
}
