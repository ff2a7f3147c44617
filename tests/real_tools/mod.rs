//! Terraform, OpenTofu and the random provider themselves. `scripts/test-real-tools` installs them,
//! names their folder in `UPSTATE_TOOLS`, and runs these tests with no network.

mod disk_faults;

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use pretty_assertions::assert_eq;
use rstest::rstest;
use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::pulumi_backend::{checkpoint, stamped};
use crate::support::*;

const STATE: &str = "terraform.tfstate";

pub(crate) fn tools() -> PathBuf {
    std::env::var_os("UPSTATE_TOOLS").expect("run scripts/test-real-tools").into()
}

/// `line` starts with the tool's name.
pub(crate) fn command(sandbox: &Sandbox, line: &str) -> Command {
    let mut words = line.split(' ');
    let program = tools().join("bin").join(words.next().unwrap());
    assert!(program.exists(), "{} is missing", program.display());
    let mut command = Command::new(program);
    command.args(words).current_dir(sandbox.path("")).env_clear().envs([
        ("HOME", sandbox.data().to_str().unwrap()),
        ("CHECKPOINT_DISABLE", "1"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("TF_CLI_ARGS", "-no-color"),
        ("TF_INPUT", "0"),
    ]);
    command
}

pub(crate) fn run(sandbox: &Sandbox, line: &str) -> Ran {
    Ran::of(command(sandbox, line), "")
}

pub(crate) fn init(sandbox: &Sandbox, tool: &str) -> Ran {
    run(sandbox, &format!("{tool} init -plugin-dir={}", tools().join("plugins").display()))
}

#[rstest]
#[case("tf011-random", 11)]
#[case("tf012-random", 12)]
#[ignore = "needs real tools"]
fn an_old_state_opens_after_one_apply(
    #[case] name: &str,
    #[case] count: usize,
    #[values("terraform", "tofu")] tool: &str,
) {
    let sandbox = Sandbox::with(format!("testdata/fleet/{name}"));
    run(&sandbox, &format!("{tool} version")).says(if tool == "tofu" {
        "v1.11.5"
    } else {
        "v1.15.5"
    });
    init(&sandbox, tool).exits(1).says("Invalid legacy provider address");

    sandbox.run("apply terraform.tfstate --auto-approve").exits(0);

    init(&sandbox, tool).exits(0);
    assert_eq!(instances(&read_json(format!("testdata/expected/{name}.tfstate"))).len(), count);
    assert_eq!(run(&sandbox, &format!("{tool} state list")).exits(0).stdout.lines().count(), count);
    let plan = run(&sandbox, &format!("{tool} plan -json")).exits(0).stdout;
    let mut events = plan.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let changes = events.find(|event| event["type"] == "change_summary").unwrap()["changes"].take();
    assert_eq!(json!([changes["add"], changes["change"], changes["remove"]]), json!([0, 0, 0]));
}

#[rstest]
#[ignore = "needs real tools"]
fn old_formats_convert_as_opentofu_converts_them(#[values(1, 2, 3)] version: u64) {
    let flat = json!({"map.#": "2", "map.a.b": "1", "map.2": "x", "list.#": "1", "list.0": "y", "none.#": "0"});
    let object =
        |id| json!({"id": id, "attributes": flat, "meta": {"schema_version": "2", "kept": "<"}});
    let output = |value: Value| {
        if version == 1 {
            json!("text")
        } else {
            json!({"sensitive": true, "type": "x", "value": value})
        }
    };
    let state = json!({"version": version, "serial": 3, "modules": [
        {
            "path": ["root"],
            "outputs": {"a": output(json!(["x", 1])), "b": output(json!({"k": ["v"], "l": ["w"]})), "c": output(json!({}))},
            "resources": {
                "null_resource.a.10": {"type": "null_resource", "primary": object("ten")},
                "null_resource.a.2": {"type": "null_resource", "primary": object("two"), "deposed": [object("old")]},
                "data.null_data_source.d": {"type": "null_data_source", "primary": object("d")},
            },
        },
        {"path": ["root", "m", "n"], "resources": {"aws_thing.t": {"type": "aws_thing", "provider": "aws.west", "primary": object("t")}}},
    ]});
    let sandbox = Sandbox::new();
    sandbox.write(STATE, state.to_string());
    let essence = |state: Value| {
        let keys = ["status", "schema_version", "attributes_flat", "private"];
        let instances = instances(&state).into_iter().map(|(key, it)| {
            let provider = it["provider"]
                .as_str()
                .unwrap()
                .replace("opentofu.org/-", "terraform.io/hashicorp");
            (key, json!([provider, keys.map(|key| &it[key])]))
        });
        (Value::from_iter(instances), state["outputs"].clone())
    };
    let expected = essence(run(&sandbox, "tofu state pull").exits(0).json());

    sandbox.run("apply terraform.tfstate --auto-approve").exits(0);

    assert_eq!(essence(sandbox.json(STATE)), expected);
}

/// A working directory whose state has old passwords, and whose configuration adds a pet.
fn about_to_add_a_pet() -> Sandbox {
    let sandbox = Sandbox::new();
    let password = |index| json!({"index_key": index, "attributes": {"id": "none", "length": 7, "result": "hunter2"}});
    sandbox.write(
        STATE,
        terraform_state("random_password", (0..20).map(password).collect()).to_string(),
    );
    sandbox.write("main.tf.json", json!({
        "terraform": {"required_providers": {"random": {"source": "registry.terraform.io/hashicorp/random"}}},
        "resource": {"random_password": {"a": {"count": 20, "length": 7}}, "random_pet": {"new": {}}},
    }).to_string());
    init(&sandbox, "tofu").exits(0);
    sandbox
}

/// Starts an apply, calls `release` once it waits for the lock, and gives how it ended.
fn apply_that_waits(sandbox: &Sandbox, release: impl FnOnce()) -> (bool, String) {
    let mut command = command(sandbox, "tofu apply -auto-approve -lock-timeout=2m");
    let mut tofu = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdout = BufReader::new(tofu.stdout.take().unwrap());
    assert!((&mut stdout).lines().any(|line| line.unwrap().contains("Acquiring state lock")));
    release();
    let mut said = String::new();
    stdout.chain(tofu.stderr.take().unwrap()).read_to_string(&mut said).unwrap();
    (tofu.wait().unwrap().success(), said)
}

fn wait_for_lock(sandbox: &Sandbox) {
    let (info, started) = (sandbox.path(".terraform.tfstate.lock.info"), Instant::now());
    while !fs::metadata(&info).is_ok_and(|info| info.len() > 0) {
        assert!(started.elapsed() < Duration::from_secs(60), "upstate took no lock");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Ends the process even if the test fails while it is stopped.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().ok();
    }
}

/// Starts an apply that has a `-lock-timeout`, and returns while it holds the lock.
///
/// upstate plans before it locks, and would hold the lock too briefly to be caught. So the state
/// changes while it waits, and it has to hash the passwords again with the lock in hand.
fn catch_with_the_lock(sandbox: &Sandbox, mut command: Command) -> Running {
    let mut holder = File::options().append(true).open(sandbox.path(STATE)).unwrap();
    fcntl_lock(&holder, FlockOperation::NonBlockingLockExclusive).unwrap();
    command.env("UPSTATE_LOG", "info").stdout(Stdio::null()).stderr(Stdio::piped());
    let mut upstate = Running(command.spawn().unwrap());
    let mut log = BufReader::new(upstate.0.stderr.as_mut().unwrap()).lines();
    assert!(log.any(|line| line.unwrap().contains("waiting for the lock")));
    holder.write_all(b"\n").unwrap();
    drop(holder);
    wait_for_lock(sandbox);
    upstate
}

#[test]
#[ignore = "needs real tools"]
fn an_apply_that_waits_for_upstate_loses_nothing() {
    let sandbox = about_to_add_a_pet();
    let apply = sandbox.command("apply . --auto-approve --provider random@3.9.0 -lock-timeout=1m");
    let mut upstate = catch_with_the_lock(&sandbox, apply);
    let pid = Pid::from_child(&upstate.0);
    kill_process(pid, Signal::STOP).unwrap();

    let (succeeded, said) = apply_that_waits(&sandbox, || kill_process(pid, Signal::CONT).unwrap());

    assert!(upstate.0.wait().unwrap().success());
    assert!(!succeeded && !said.contains("Creating"), "{said}");
    assert!(said.contains("could not be parsed as JSON"), "{said}");
    assert!(instances(&sandbox.json(STATE)).values().all(|it| it["schema_version"] == 3));
    run(&sandbox, "tofu apply -auto-approve").exits(0).says("1 added").says("0 destroyed");
    assert_eq!(run(&sandbox, "tofu state list").says("random_pet.new").stdout.lines().count(), 21);
}

/// Shows that the test above can fail, and why a write is more than a rename.
#[test]
#[ignore = "needs real tools"]
fn an_apply_that_waits_for_a_plain_rename_loses_its_resource() {
    let sandbox = about_to_add_a_pet();
    sandbox.write("new", sandbox.read(STATE));
    let holder = File::options().write(true).open(sandbox.path(STATE)).unwrap();
    fcntl_lock(&holder, FlockOperation::NonBlockingLockExclusive).unwrap();
    sandbox.write(".terraform.tfstate.lock.info", r#"{"ID": "1"}"#);

    let (succeeded, said) = apply_that_waits(&sandbox, || {
        fs::rename(sandbox.path("new"), sandbox.path(STATE)).unwrap();
        drop(holder);
    });

    assert!(succeeded && said.contains("1 added"), "{said}");
    run(&sandbox, "tofu state list").exits(0).never_says("random_pet.new");
}

#[test]
#[ignore = "needs real tools"]
fn zstd_itself_reads_and_writes_the_same_checkpoints() {
    let (sandbox, stack) = (Sandbox::new(), ".pulumi/stacks/app/dev.json");
    sandbox.write(stack, checkpoint());
    run(&sandbox, &format!("zstd -19 --rm {stack}")).exits(0);

    sandbox.run("apply . --enable aws --auto-approve").exits(0);

    assert_eq!(run(&sandbox, &format!("zstd -dc {stack}.zst")).exits(0).stdout, stamped());
}

#[rstest]
#[ignore = "needs real tools"]
fn a_writers_version_fails_where_the_tools_refuse_it(#[values("terraform", "tofu")] tool: &str) {
    let versions = "1 v1.2 1.2.3.4 01.2.3 1.2.3-rc.1+b 1.2.3beta1 1.2.3-~ 1.2.3- latest V1.2.3 \
                    1.2. 1..2 .1 1.2.x 1.2.3+ 1.2.3-a..b 1.2.3_a +1 99999999999999999999 v";
    let sandbox = Sandbox::new();
    let mut refused = 0;
    for version in versions.split(' ').chain(["", " 1.2.3"]) {
        sandbox.write(STATE, old_string().replace("1.5.7", version));

        let code = run(&sandbox, &format!("{tool} state list")).code;

        assert_eq!(sandbox.run("plan .").code, code, "{version:?}");
        refused += code;
    }
    assert!((5..18).contains(&refused));
}

#[test]
#[ignore = "needs real tools"]
fn a_real_plan_file_is_refused_by_name() {
    let sandbox = about_to_add_a_pet();
    run(&sandbox, "tofu plan -out=saved").exits(0);
    sandbox.write("shown", run(&sandbox, "tofu show -json saved").exits(0).stdout);

    for file in ["saved", "shown"] {
        sandbox.run(&format!("plan {file}")).exits(1).says("this is a plan file");
    }
}
