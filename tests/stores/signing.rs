//! AWS's signatures, and what is said when signing in or connecting fails.

use std::process::Command;
use std::sync::{Arc, Mutex};

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::json;

use super::servers::*;
use super::wire::{Message, listen, serve};
use crate::support::*;

/// moto checks no signature over such names, so botocore does.
#[test]
#[ignore = "needs the emulators"]
fn aws_signatures_hold_for_any_name() {
    let store = Store::new(Kind::DynamoDb);
    for name in ["t/a b+c.tfstate", "t//é%41&=?#.tfstate", "t/env:/~*'(.tfstate"] {
        let put = store.object("PUT", name, "").with("content-type", "application/json");
        store.call(put.with("x-amz-meta-note", "two  spaces").body(old_string())).ok();
    }
    let requests = Arc::<Mutex<Vec<Message>>>::default();
    let seen = Arc::clone(&requests);
    let port = serve(move |request| {
        seen.lock().unwrap().push(request.clone());
        Some(request.send(MOTO))
    });
    let mut settings = store.block(port).1;
    settings["use_lockfile"] = json!(true);

    fleet(&store.target(Some("t/"), &settings)).run(APPLY).exits(0).says("3 upgraded");

    let requests = requests.lock().unwrap();
    let line = |it: &Message| {
        format!("{}\n", json!({"start": it.start, "headers": it.headers, "secret": "hunter2-aws"}))
    };
    let mut botocore = Command::new(folder("UPSTATE_SERVERS").join("moto/bin/python"));
    botocore.arg("tests/stores/sigv4.py");
    let expected = Ran::of(botocore, requests.iter().map(line).collect::<String>()).exits(0);
    let sent = requests.iter().map(|it| it.header("authorization").rsplit('=').next().unwrap());
    assert_eq!(sent.collect::<Vec<_>>(), expected.stdout.lines().collect::<Vec<_>>());
    for request in requests.iter() {
        let digest = hex::encode(<sha2::Sha256 as sha2::Digest>::digest(&request.body));
        assert_eq!(request.header("x-amz-content-sha256"), digest);
        assert!(request.header("authorization").contains("x-amz-security-token"));
    }
}

const PROFILES: &str = "\
    [profile keys]\naws_access_key_id = test\naws_secret_access_key = hunter2\n\
    [profile role]\nrole_arn = arn:aws:iam::123456789012:role/ops\nsource_profile = keys\n\
    [profile no-source]\nrole_arn = arn:aws:iam::123456789012:role/ops\n\
    [profile portal]\nsso_session = work\nsso_account_id = 123456789012\nsso_role_name = ops\n\
    [profile behind-portal]\nrole_arn = arn:aws:iam::123456789012:role/ops\nsource_profile = portal\n\
    [sso-session work]\nsso_region = us-east-1\nsso_start_url = http://127.0.0.1:1/start\n";

/// With no `code`, STS hangs up.
#[rstest]
#[case::denied("profile=role", Some("AccessDenied"), "check its trust policy")]
#[case::denied_by_settings(
    "profile=keys&role_arn=arn:aws:iam::123456789012:role/ops",
    Some("AccessDenied"),
    "check its trust policy"
)]
#[case::wrong_keys("profile=role", Some("InvalidClientTokenId"), "the credentials were refused")]
#[case::unreachable("profile=role", None, "STS cannot be reached")]
#[case::sso("profile=portal", None, "aws sso login")]
#[case::role_behind_sso("profile=behind-portal", None, "aws sso login")]
#[case::no_source("profile=no-source", None, "the profile is missing or incomplete")]
#[case::no_profile("profile=nonesuch", None, "there are no credentials")]
fn a_failed_aws_sign_in_names_its_remedy(
    #[case] query: &str,
    #[case] code: Option<&'static str>,
    #[case] remedy: &str,
) {
    let port = serve(move |_| {
        let error = format!("<Error><Code>{}</Code><Message>hunter2</Message></Error>", code?);
        Some(Message::new(403).body(format!("<ErrorResponse>{error}</ErrorResponse>")))
    });
    let sandbox = Sandbox::new();
    sandbox.write(".aws/config", PROFILES);
    let (home, endpoint) =
        (sandbox.path("").display().to_string(), format!("http://127.0.0.1:{port}"));
    let variables = [
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("AWS_ENDPOINT_URL", &endpoint),
        ("AWS_MAX_ATTEMPTS", "1"),
        ("HOME", &home),
    ];

    let ran = sandbox.run_with(&format!("audit s3://states/a.tfstate?{query}"), &variables);

    ran.exits(1).says("cannot sign in to AWS").says(remedy).never_says("hunter2");
}

/// The port is that of the stand-in for Azure, whose authority nobody trusts unasked.
#[test]
#[ignore = "needs the emulators"]
fn a_certificate_that_is_refused_is_not_tried_again() {
    let ran =
        Sandbox::new().run_with("audit https://127.0.0.1:8443/state", &[("UPSTATE_LOG", "info")]);

    ran.exits(1).says("certificate").never_says("trying again");
}

/// The server has no TLS, and asks for a password in plain text.
#[rstest]
#[case::no_tls("me:hunter2@", "require", "check sslmode and sslrootcert")]
#[case::no_password("me@", "disable", "set PGPASSWORD")]
fn a_postgres_client_that_will_not_go_on_is_not_tried_again(
    #[case] user: &str,
    #[case] mode: &'static str,
    #[case] remedy: &str,
) {
    let port = listen(move |mut stream| {
        use std::io::{Read, Write};
        let answer: &[u8] = if mode == "require" { b"N" } else { b"R\0\0\0\x08\0\0\0\x03" };
        stream.read_exact(&mut [0; 8]).unwrap();
        stream.write_all(answer).unwrap();
        stream.read_to_end(&mut Vec::new()).ok();
    });
    let line = format!("audit postgres://{user}127.0.0.1:{port}/db?sslmode={mode}");

    let ran = Sandbox::new().run_with(&line, &[("UPSTATE_LOG", "info")]);

    ran.exits(1).says(remedy).never_says("trying again").never_says("hunter2");
}
