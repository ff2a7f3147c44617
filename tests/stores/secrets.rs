//! No secret of a store or of a state appears in a report, a log, a journal or a lock record.

use base64::prelude::{BASE64_STANDARD, Engine};
use rstest::rstest;

use super::faults::kill_before_write;
use super::proxy::Act;
use super::servers::*;
use super::suite::pending;
use crate::support::*;

#[track_caller]
fn assert_clean(text: &str) {
    let encoded = [azure_key(), BASE64_STANDARD.encode("me:hunter2-http")];
    for secret in ["hunter2", "Signature=", "SharedKey", &encoded[0], &encoded[1]] {
        assert!(!text.contains(secret), "{secret} is in:\n{text}");
    }
}

on_stores!(nothing_tells_a_secret);
fn nothing_tells_a_secret(kind: Kind) {
    let (store, name, sandbox) = pending(kind);
    // The catalogue knows that a password's result is sensitive.
    let password = store
        .old_state()
        .replace("random_string", "random_password")
        .replace("\"schema_version\": 1", "\"schema_version\": 2");
    let run = |line: &str, code| {
        let ran = sandbox.run_with(line, &[("UPSTATE_LOG", "trace")]).exits(code);
        assert!(
            ran.stderr.contains(if code == 0 { "DEBUG" } else { "upstate::" }),
            "{}",
            ran.stderr
        );
        assert_clean(&(ran.stdout + &ran.stderr));
        let kept =
            files(&sandbox.data()).into_iter().filter(|(name, _)| !name.ends_with(".backup"));
        kept.for_each(|(_, bytes)| assert_clean(&String::from_utf8_lossy(&bytes)));
    };
    store.put(&name, &password);
    kill_before_write(&store, &sandbox, APPLY);

    run("audit --fleet fleet.toml", 0);
    for format in ["text", "json", "markdown", "csv", "html"] {
        run(&format!("{PLAN} --diff --format {format}"), 0);
    }
    run(&format!("{APPLY} --diff -lock-timeout=3s"), 0);
    run(ROLLBACK, 0);

    for act in [Act::Answer(400), Act::Answer(500), Act::HangUp] {
        store.proxy.on(move |event| if event.is_write { act } else { Act::Pass });
        run(&format!("{APPLY} --format json -lock-timeout=3s"), 1);
        store.proxy.on(move |_| act);
        run(PLAN, 1);
        run(ROLLBACK, 1);
    }
    store.proxy.settle();
    store.put(&name, password.replace("\"hunter2\"", "hunter2"));
    run(PLAN, 1);
}

/// Each of these is refused before anything is sent.
#[rstest]
#[case("s3://key:hunter2@bucket/a.tfstate", "credentials go elsewhere")]
#[case("s3://bucket/a.tfstate?hunter2", "no setting of that name")]
#[case("s3://bucket/a.tfstate?secret_kye=hunter2", "no setting secret_kye")]
#[case("azblob://box/a.tfstate?sv=1&sig=hunter2", "no setting sv")]
#[case("gs://bucket/a.tfstate?encryption_key=hunter2", "32 bytes in base64")]
#[case("postgres://me:hunter2/x@db.invalid/states", "%-escape")]
#[case("postgres://me:12/hunter2@db.invalid/states", "%-escape")]
#[case("postgres://me:hunter2@db.invalid/states?sslmode=hunter2", "sslmode must be")]
#[case("https://me:12?hunter2@web.invalid/", "%-escape")]
#[case("ftp://me:hunter2@web.invalid/", "upstate reads s3://")]
#[case("gs://bucket/a.tfstate -backend-config=hunter2", "NAME=VALUE")]
#[case("gs://bucket/a.tfstate -backend-config=password=hunter2", "no setting password")]
#[case(". -backend-config=password=hunter2", "is for URL targets")]
#[case("postgres:/me:hunter2@db.invalid/states", "neither a file nor a URL")]
#[case("https//me:hunter2@web.invalid/", "neither a file nor a URL")]
#[case("me:hunter2@db.invalid/states", "neither a file nor a URL")]
#[case("s3:bucket/a.tfstate?secret_key=hunter2", "neither a file nor a URL")]
#[case("me:hunter2@postgres://db.invalid/", "upstate reads s3://")]
#[case("backend-config=password=hunter2", "neither a file nor a URL")]
#[case(". --backend-confg=password=hunter2", "unexpected argument")]
#[case(". --password:hunter2", "unexpected argument")]
#[case(". --jobs postgres://me:hunter2@db.invalid/", "invalid value")]
#[case(". --include postgres://me:hunter2@db.invalid/ --strict", "found no state")]
#[case("--workdirs . -backend-config=postgres://me:hunter2@db/a?b=c", "NAME=VALUE")]
#[case("--workdirs . -backend-config=postgres://me:hunter2@db.invalid/a.b", "no such file")]
#[case("--workdirs . -backend-config=password:hunter2", "no such file")]
#[case("--workdirs . -backend-config=Ahunter2==", "NAME=VALUE")]
fn a_bad_target_is_not_quoted(#[case] arguments: &str, #[case] message: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("main.tf", "terraform {\nbackend \"pg\" {}\n}");
    let ran = sandbox.run_with(&format!("plan {arguments}"), &[("UPSTATE_LOG", "trace")]);
    ran.exits(1).says(message).never_says("hunter2");
}

#[rstest]
fn a_url_in_the_wrong_place_is_not_quoted(
    #[values(
        "",
        "rollback",
        "runs list",
        "runs show",
        "plan --fleet",
        "apply --plan",
        "backend check"
    )]
    start: &str,
) {
    let ran = Sandbox::new().run(&format!("{start} postgres://me:hunter2@db.invalid/states"));
    ran.exits(1).never_says("hunter2");
}

on_stores!(a_saved_plan_holds_no_secret_and_finds_its_store_again);
fn a_saved_plan_holds_no_secret_and_finds_its_store_again(kind: Kind) {
    let (store, name, sandbox) = pending(kind);
    sandbox.run(&format!("{PLAN} --diff --save p")).exits(0);
    assert_clean(&sandbox.text("p"));

    sandbox.run("apply --plan p").exits(0).says("1 upgraded");

    assert_eq!((store.get(&name), store.is_locked(&name)), (store.new_state(), false));
    sandbox.run(ROLLBACK).exits(0).says("1 restored");
}
