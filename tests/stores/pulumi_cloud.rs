//! What is particular to Pulumi Cloud.

use std::sync::Once;

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::json;

use super::proxy::{Act, Phase};
use super::servers::*;
use super::suite::pending;
use crate::support::*;

/// A folder whose user has logged in to the mock on `port`.
fn logged_in(port: u16) -> Sandbox {
    let (sandbox, url) = (Sandbox::new(), format!("http://127.0.0.1:{port}"));
    let login = json!({"current": url, "accounts": {&url: {"accessToken": PULUMI_TOKEN}}});
    sandbox.write("home/.pulumi/credentials.json", login.to_string());
    let home = sandbox.path("home");
    sandbox.exporting("HOME", home.display())
}

#[rstest]
#[case("pulumi://HOST/org", "org/app/dev org/app/prod org/web/dev")]
#[case("pulumi://HOST/org/app", "org/app/dev org/app/prod")]
#[case("pulumi://HOST/org/app/prod", "org/app/prod")]
#[case("--workdirs .", "me/app/dev org/app/dev org/app/prod")]
fn a_url_or_a_project_leads_to_its_stacks(#[case] target: &str, #[case] names: &str) {
    let store = Store::new(Kind::Pulumi);
    for name in ["me/app/dev", "org/app/dev", "org/app/prod", "org/web/dev"] {
        store.put(name, store.old_state());
    }
    store.mocks().pulumi.stack("org/app/never-deployed");
    let (sandbox, host) = (logged_in(store.port), format!("127.0.0.1:{}", store.port));
    sandbox.write("Pulumi.yaml", "name: app\n");

    let report = sandbox
        .run(&format!("audit {} --format json", target.replace("HOST", &host)))
        .exits(0)
        .json();

    let locations: Vec<_> =
        items(&report["states"]).iter().map(|it| it["location"].as_str().unwrap()).collect();
    assert_eq!(locations.join(" ").replace(&format!("pulumi://{host}/"), ""), names);
}

#[test]
fn a_login_is_only_for_its_own_backend() {
    let (store, ..) = pending(Kind::Pulumi);
    let sandbox = logged_in(store.port);
    sandbox.write(
        "Pulumi.yaml",
        format!("name: app\nbackend:\n  url: http://127.0.0.1:{}\n", store.proxy.port),
    );

    sandbox.run("audit --workdirs .").exits(1).says("there is no token for").says("pulumi login");

    assert_eq!(store.proxy.requests().len(), 0);
}

/// Has a colleague's update end, or start, after upstate's last export and before its import.
#[rstest]
#[case(false, "something wrote it")]
#[case(true, "locked by ci@runner")]
fn an_update_before_the_import_is_not_overwritten(#[case] is_running: bool, #[case] message: &str) {
    let (store, name, sandbox) = pending(Kind::Pulumi);
    let theirs =
        store.old_state().replace("hunter2", if is_running { "hunter2" } else { "hunter3" });
    let (colleague, stack, text) = (store.clone(), name.clone(), theirs.clone());
    let (data, once) = (sandbox.data(), Once::new());
    store.proxy.on(move |_| {
        if data.exists() && files(&data).keys().any(|name| name.ends_with(".backup")) {
            once.call_once(|| match is_running {
                true => drop(colleague.lock(&stack)),
                false => colleague.put(&stack, &text),
            });
        }
        Act::Pass
    });

    sandbox.run(APPLY).exits(1).says(message).never_says("To undo");

    assert_eq!(store.get(&name), theirs);
}

#[test]
fn an_update_that_the_import_has_replaced_is_reported_with_its_version() {
    let (store, name, sandbox) = pending(Kind::Pulumi);
    let theirs = store.old_state().replace("hunter2", "hunter3");
    let (colleague, stack, text) = (store.clone(), name.clone(), theirs.clone());
    store.proxy.before_write(move || colleague.put(&stack, text));

    sandbox.run(APPLY).exits(1).says("pulumi stack export -s org/app/default --version 2");

    assert_eq!(store.mocks().pulumi.stack(&name).versions[1], theirs.as_bytes());
}

#[test]
fn an_update_after_the_import_is_no_failure() {
    let (store, name, sandbox) = pending(Kind::Pulumi);
    let colleague = store.clone();
    store.proxy.on(move |event| {
        if event.is_write && event.phase == Phase::After {
            colleague.put(&name, colleague.new_state().replace("hunter2", "hunter3"));
        }
        Act::Pass
    });

    sandbox.run(APPLY).exits(0).says("1 upgraded");
}

#[test]
fn an_import_that_fails_is_a_failure() {
    let (store, name, sandbox) = pending(Kind::Pulumi);
    store.mocks().pulumi.stack(&name).fails_imports = true;

    sandbox.run(APPLY).exits(1).says("the import failed");

    assert_eq!(store.get(&name), store.old_state());
}

#[rstest]
#[case::broken("{\"accounts\": hunter2".to_owned(), "line 1: not valid JSON")]
#[case::huge(" ".repeat(2 << 20), "it is larger than 1 MiB")]
fn a_login_file_that_cannot_be_read_is_named_and_not_quoted(
    #[case] text: String,
    #[case] message: &str,
) {
    let sandbox = logged_in(1);
    sandbox.write("home/.pulumi/credentials.json", text);

    let ran = sandbox.run("audit pulumi://127.0.0.1:1/org").exits(1);

    ran.says(&format!("credentials.json: {message}")).never_says("hunter2");
}
