//! `backend check` against `tofu init` itself.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::Arc;

use fastrand::Rng;
use pretty_assertions::assert_eq;
use rstest::rstest;

use super::generated::{Backend, Written};
use super::recorded::EXPRESSIONS;
use super::*;
use crate::real_tools::{command, run};

/// An S3 or HTTP store on loopback that holds no state.
struct EmptyStore(Arc<tiny_http::Server>);

impl EmptyStore {
    fn start() -> Self {
        let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let serving = Arc::clone(&server);
        std::thread::spawn(move || {
            for request in serving.incoming_requests() {
                let (code, body) = match request.url().contains("list-type") {
                    true => (200, "<ListBucketResult></ListBucketResult>"),
                    false => (404, "<Error><Code>NoSuchKey</Code></Error>"),
                };
                request.respond(tiny_http::Response::from_string(body).with_status_code(code)).ok();
            }
        });
        Self(server)
    }
}

impl Drop for EmptyStore {
    fn drop(&mut self) {
        self.0.unblock();
    }
}

fn folder(written: &Written) -> Sandbox {
    let sandbox = Sandbox::new();
    written.files.iter().for_each(|(name, text)| sandbox.write(name, text));
    sandbox
}

fn with(written: &Written, mut command: Command) -> Ran {
    command.envs([("AWS_ACCESS_KEY_ID", "test"), ("AWS_SECRET_ACCESS_KEY", "test")]);
    command.args(&written.options).envs(written.environment.iter().cloned());
    Ran::of(command, "")
}

/// One of the things that people do between two runs of `init`.
fn next(backend: &Backend, before: &Written, server: &str, way: u64, rng: &mut Rng) -> Written {
    let forgetting = |mut written: Written, option: &str| {
        written.options.retain(|given| !given.starts_with(option));
        written
    };
    match way {
        0..=2 => backend.written(rng),
        3..=5 => backend.edited(rng).written(rng),
        6 | 7 => forgetting(before.clone(), "-backend-config"),
        8 => forgetting(backend.written(rng), "-backend-config"),
        9 => {
            let mut after = forgetting(before.clone(), "-backend-config");
            after.options.push("-backend-config=".to_owned());
            after
        }
        10 => {
            let mut after = backend.written(rng);
            after.files.retain(|name, _| name != "variables.tf" && name != "locals.tf");
            after
        }
        _ => match rng.choice(["local", "http", "none"]).unwrap() {
            "none" => {
                Written { files: [("main.tf".into(), String::new())].into(), ..Written::default() }
            }
            kind => Backend::new(kind, server, rng).written(rng),
        },
    }
}

#[rstest]
#[ignore = "needs real tools"]
fn generated_pairs_get_the_verdict_of_tofu_init(
    #[values("local", "http", "s3")] kind: &'static str,
) {
    let store = EmptyStore::start();
    let server = format!("http://{}", store.0.server_addr());
    let mut verdicts = BTreeMap::<_, usize>::new();
    for seed in 0..9 {
        let mut rng = Rng::with_seed(seed);
        let backend = Backend::new(kind, &server, &mut rng);
        let before = backend.written(&mut rng);
        let first = folder(&before);
        let ran = with(&before, command(&first, "tofu init"));
        assert_eq!(ran.code, 0, "{before:#?}\n{}", ran.stderr);
        for turn in 0..4 {
            let after = next(&backend, &before, &server, (seed + 3 * turn) % 12, &mut rng);
            let second = folder(&after);
            second.write(RECORD, first.read(RECORD));

            let ours = with(&after, second.command("backend check -detailed-exitcode"));
            let real = with(&after, command(&second, "tofu init"));

            let verdict = match real.code {
                0 => 0,
                _ if real.stderr.contains("Backend configuration changed") => 2,
                _ => 1,
            };
            let said = [real.stderr, ours.stdout, ours.stderr].concat();
            assert_eq!(ours.code, verdict, "{before:#?}\n{after:#?}\n{said}");
            *verdicts.entry(verdict).or_default() += 1;
        }
    }
    println!("{kind}: pairs by exit code: {verdicts:?}");
    assert!(verdicts[&0] >= 10 && verdicts[&2] >= 10, "too few of one verdict: {verdicts:?}");
}

#[test]
#[ignore = "needs real tools"]
fn the_recorded_values_of_expressions_are_opentofu_s() {
    let answers = read_lines(format!("{EXPRESSIONS}/answers.jsonl"));
    let expressions: Vec<_> = answers.iter().map(|it| it["expression"].as_str().unwrap()).collect();
    let sandbox = Sandbox::with(EXPRESSIONS);
    let all =
        format!("workspace_dir = \"absent/${{jsonencode([\n{}\n])}}\"", expressions.join(",\n"));
    sandbox.write("main.tf", backend("local", &all));

    run(&sandbox, "tofu init").exits(0);

    let recorded = sandbox.json(RECORD)["backend"]["config"]["workspace_dir"].take();
    let values: Value =
        serde_json::from_str(&recorded.as_str().unwrap()["absent/".len()..]).unwrap();
    assert_eq!(values, answers.iter().map(|it| it["value"].clone()).collect::<Value>());
    assert_eq!(sandbox.run(&format!("{CHECK} -backend-config=")).json()["status"], "unchanged");
}

/// The differences that docs/workdirs.md lists.
#[rstest]
#[case::wrong_type("path = []", "", "Backend configuration changed", 1)]
#[case::unknown_attribute("path = \"b\"\npth = 1", "", "Backend configuration changed", 1)]
#[case::unknown_function(
    "path = substr(\"a${timestamp()}\", 0, 1)",
    "",
    "successfully initialized",
    1
)]
#[case::fault_elsewhere("path = \"a\"", "resource {", "Error", 0)]
#[ignore = "needs real tools"]
fn upstate_departs_from_tofu_only_as_documented(
    #[case] body: &str,
    #[case] other_file: &str,
    #[case] tofu_says: &str,
    #[case] code: i32,
) {
    let sandbox = Sandbox::new();
    sandbox.write("main.tf", backend("local", "path = \"a\""));
    run(&sandbox, "tofu init").exits(0);
    sandbox.write("main.tf", backend("local", body));
    sandbox.write("other.tf", other_file);

    sandbox.run("backend check -detailed-exitcode").exits(code);
    run(&sandbox, "tofu init").says(tofu_says);
}

/// OpenTofu hashes the value as unknown, and so goes on by the record.
#[test]
#[ignore = "needs real tools"]
fn a_wrong_value_is_an_error_even_if_backend_config_once_replaced_it() {
    let sandbox = Sandbox::new();
    sandbox.write("main.tf", backend("local", "path = []"));
    run(&sandbox, "tofu init -backend-config=path=a").exits(0);

    sandbox.run("backend check -backend-config=path=a -detailed-exitcode").exits(0);
    sandbox.run("backend check").exits(1).says("expected a string");
    run(&sandbox, "tofu init").exits(0);
}

#[rstest]
#[ignore = "needs real tools"]
fn either_tool_s_hash_of_nested_values_is_reproduced(#[values("tofu", "terraform")] tool: &str) {
    let (store, sandbox) = (EmptyStore::start(), Sandbox::new());
    let body = format!(
        "bucket = \"states\"\nregion = \"us-east-1\"\nendpoints = {{ s3 = \"http://{}\" }}\n\
         shared_config_files = [\"b\", \"a\"]\nmax_retries = \"1\"\nuse_path_style = true\n\
         skip_credentials_validation = true\nskip_requesting_account_id = true",
        store.0.server_addr()
    );
    sandbox.write("main.tf", backend("s3", &body));
    let given = Written { options: vec!["-backend-config=key=a".into()], ..Written::default() };
    with(&given, command(&sandbox, &format!("{tool} init"))).exits(0);

    sandbox.run("backend check -detailed-exitcode").exits(0);
    sandbox.run("backend check -detailed-exitcode -backend-config=key=a").exits(0);
    sandbox.run("backend check -detailed-exitcode -backend-config=").exits(2).says("key");
}

#[test]
#[ignore = "needs real tools"]
fn opentofu_takes_the_last_of_a_repeated_key() {
    for expression in super::input::REPEATED_KEYS {
        let sandbox = Sandbox::new();
        sandbox.write("main.tf", backend("local", &format!("path = {expression}")));

        run(&sandbox, "tofu init").exits(0);

        assert_eq!(sandbox.json(RECORD)["backend"]["config"]["path"], "last", "{expression}");
    }
}

#[test]
#[ignore = "needs real tools"]
fn terraform_wants_to_reconfigure_where_the_hint_says_so() {
    let sandbox = Sandbox::with("testdata/cases/backend-record-older-tool");
    let report = sandbox.run(CHECK).exits(0).json();
    assert!(items(&report["dropped_attributes"]).contains(&"role_arn".into()));

    run(&sandbox, "terraform init").exits(1).says("-reconfigure");

    for recorded in ["record-written-by-terraform-s3", "set-reordered-s3"] {
        assert_eq!(case(recorded).run(CHECK).json()["dropped_attributes"], json!([]));
    }
}
