//! `--via-tool`, on real Consul and a real Kubernetes API server.

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::{Value, json};

use super::opentofu::{directory, move_to_random};
use super::servers::*;
use crate::real_tools;
use crate::support::*;

const WORKSPACES: [&str; 3] = ["default", "dev", "prod"];

/// An initialised directory, whose workspaces are pending for the release that it pins.
struct Directory {
    sandbox: Sandbox,
    tool: &'static str,
}

impl Directory {
    fn new(backend: &str, tool: &'static str, workspaces: &[&str]) -> Self {
        let name = format!("t{}", &uuid::Uuid::new_v4().simple().to_string()[..12]);
        let block = match backend {
            "consul" => json!({"address": "127.0.0.1:8500", "path": name}),
            _ => {
                json!({"config_path": folder("UPSTATE_SCRATCH").join("kubeconfig"), "secret_suffix": name})
            }
        };
        let sandbox = directory(backend, &block);
        let (own_programs, home) = (sandbox.path("bin"), sandbox.data());
        let path = format!("{}:{}/bin", own_programs.display(), real_tools::tools().display());
        let sandbox = sandbox.exporting("PATH", path).exporting("HOME", home.display());
        let directory = Self { sandbox, tool };
        directory.run("", &move_to_random(&directory.sandbox, "3.1.0")).exits(0);
        for workspace in workspaces {
            if *workspace != "default" {
                directory.run("", &format!("workspace new {workspace}")).exits(0);
            }
            directory.run(workspace, "apply -auto-approve").exits(0);
        }
        directory.run("", &move_to_random(&directory.sandbox, "3.9.0")).exits(0);
        directory
    }

    fn command(&self, workspace: &str, line: &str) -> std::process::Command {
        let mut command = real_tools::command(&self.sandbox, &format!("{} {line}", self.tool));
        command.env("TF_WORKSPACE", workspace);
        command
    }

    fn run(&self, workspace: &str, line: &str) -> Ran {
        Ran::of(self.command(workspace, line), "")
    }

    fn pull(&self, workspace: &str) -> Value {
        self.run(workspace, "state pull").exits(0).json()
    }

    fn upstate(&self, line: &str) -> Ran {
        self.sandbox.run(&format!("{line} . --via-tool={}", self.tool))
    }

    /// Has `commands` run once before upstate's next push. `$tool` is the real program.
    fn before_push(&self, commands: &str) {
        let real = real_tools::tools().join("bin").join(self.tool);
        let script = format!(
            "#!/bin/sh\ntool={}\nif [ \"$2\" = push ] && [ ! -e pushed ]; then\n\
             : >pushed\n({commands}) </dev/null >colleague.log 2>&1 || exit 3\nfi\nexec $tool \"$@\"\n",
            real.display()
        );
        self.sandbox.write_program(&format!("bin/{}", self.tool), script);
    }
}

fn instance(state: &Value) -> &Value {
    &state["resources"][0]["instances"][0]
}

#[rstest]
#[ignore = "needs the emulators"]
fn every_workspace_is_upgraded_and_rolled_back(
    #[values("consul", "kubernetes")] backend: &str,
    #[values("tofu", "terraform")] tool: &'static str,
) {
    let directory = Directory::new(backend, tool, &WORKSPACES);
    let (old, before) = (WORKSPACES.map(|it| directory.pull(it)), directory.sandbox.files());
    directory.sandbox.run("plan --workdirs .").exits(1).says("pass --via-tool");

    // Both tools are on the PATH, and both lock files have Terraform's registry.
    let ran = directory.sandbox.run("apply . --via-tool --auto-approve").exits(0);

    ran.says("3 states: 3 upgraded").says(old[0]["terraform_version"].as_str().unwrap());
    for (workspace, old) in WORKSPACES.iter().zip(&old) {
        let new = directory.pull(workspace);
        assert_eq!([old, &new].map(|it| &instance(it)["schema_version"]), [1, 2]);
        assert_eq!(instance(&new)["attributes"]["result"], instance(old)["attributes"]["result"]);
        directory.run(workspace, "plan -detailed-exitcode").exits(0);
    }
    directory.upstate("plan").exits(0).says("3 current");

    directory.sandbox.run(ROLLBACK).exits(0).says("3 restored").says("under a new one");

    for (workspace, mut old) in WORKSPACES.into_iter().zip(old) {
        let mut restored = directory.pull(workspace);
        assert!(restored["serial"].take().as_u64() > old["serial"].take().as_u64());
        assert_eq!(restored, old);
    }
    assert!(directory.sandbox.files() == before);
}

/// After one apply the colleague's state has the serial that upstate's has, and after two a higher.
#[rstest]
#[case("consul", "tofu", 1)]
#[case("consul", "terraform", 2)]
#[case("kubernetes", "tofu", 2)]
#[case("kubernetes", "terraform", 1)]
#[ignore = "needs the emulators"]
fn a_write_between_the_pull_and_the_push_is_not_overwritten(
    #[case] backend: &str,
    #[case] tool: &'static str,
    #[case] applies: u64,
) {
    let directory = Directory::new(backend, tool, &["default"]);
    let serial = directory.pull("default")["serial"].as_u64().unwrap();
    directory.sandbox.write("by.tf", "variable \"by\" {}\noutput \"by\" {\nvalue = var.by\n}\n");
    let apply =
        |number| format!("TF_CLI_ARGS_state_push= $tool apply -auto-approve -var by={number}");
    directory.before_push(&(1..=applies).map(apply).collect::<Vec<_>>().join(" && "));
    let line = format!("apply --auto-approve . --via-tool={tool}");

    // Not even the user's own habit of forcing makes upstate force.
    let ran = directory.sandbox.run_with(&line, &[("TF_CLI_ARGS_state_push", "-force")]);

    ran.exits(1).says("something wrote it").never_says("To undo");
    let theirs = directory.pull("default");
    assert_eq!(theirs["outputs"]["by"]["value"], applies.to_string());
    assert_eq!(theirs["serial"], serial + applies);
}

#[rstest]
#[ignore = "needs the emulators"]
fn the_tools_own_lock_is_honoured(#[values("consul", "kubernetes")] backend: &str) {
    let directory = Directory::new(backend, "tofu", &["default"]);
    let old = directory.pull("default");
    let mut asking = directory.command("default", "apply -destroy");
    asking.env_remove("TF_INPUT");
    let asking = Background::until(asking, "Only 'yes' will be accepted");

    directory.upstate("apply --auto-approve").exits(1).says("acquiring the state lock");

    assert_eq!(directory.pull("default"), old);
    drop(asking);
}

#[test]
#[ignore = "needs the emulators"]
fn check_and_saved_plans_go_the_same_way() {
    let directory = Directory::new("consul", "tofu", &WORKSPACES[..2]);

    directory.upstate("check --provider random@3.9.0").exits(0).says("2 are ready");
    directory.upstate("plan --save saved").exits(0).says("2 pending");
    directory.sandbox.run("apply --plan saved").exits(0).says("2 upgraded");

    assert_eq!(instance(&directory.pull("dev"))["schema_version"], 2);
}

#[test]
fn a_directory_that_is_not_initialised_is_not_given_to_the_tool() {
    let sandbox = directory("consul", &json!({"path": "app"}));

    sandbox.run("plan . --via-tool").exits(1).says("run `init` there");
}
