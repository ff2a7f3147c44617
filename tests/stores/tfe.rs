//! What is particular to HCP Terraform. Its mock has a certificate, so these run with the emulators.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use base64::prelude::{BASE64_STANDARD, Engine};
use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::{Value, json};

use super::faults::kill_before_write;
use super::opentofu::move_to_random;
use super::servers::*;
use super::suite::pending;
use super::wire::{Message, serve_tls};
use crate::real_tools;
use crate::support::*;

fn host(port: u16) -> String {
    format!("127.0.0.1:{port}")
}

/// A folder in which the mock is trusted, and `home` is the user's.
fn trusting() -> Sandbox {
    let sandbox = Sandbox::new();
    let home = sandbox.path("home");
    sandbox.exporting("SSL_CERT_FILE", authority().display()).exporting("HOME", home.display())
}

fn logged_in(port: u16) -> Sandbox {
    let sandbox = trusting();
    sandbox.write("home/.terraformrc", credentials(&host(port), TFE_TOKEN));
    sandbox
}

fn credentials(host: &str, token: &str) -> String {
    format!("credentials {host:?} {{\n  note = \"}}\"\n  token = {token:?}\n}}\n")
}

fn block(heading: &str, port: u16, workspaces: &str) -> String {
    format!(
        "terraform {{\n{heading} {{\nhostname = {:?}\norganization = \"org\"\n\
         workspaces {{\n{workspaces}\n}}\n}}\n}}\n",
        host(port)
    )
}

/// Workspaces that a loose filter would mix up.
fn organization() -> Store {
    let store = Store::new(Kind::Tfe);
    for (name, tags, stage, project) in [
        ("app-dev", "web eu", "dev", "shop"),
        ("app-prod", "web", "prod", "shop"),
        ("db", "eu", "prod", "shop"),
        ("my-app-x", "webs", "production", "lab"),
        ("site", "web eu", "prod", "lab"),
    ] {
        store.put(name, old_string());
        let mut mocks = store.mocks();
        let workspace = mocks.tfe.workspace(name);
        workspace.tags = tags.split(' ').map(str::to_owned).collect();
        workspace.bindings = vec![("stage".to_owned(), stage.to_owned())];
        workspace.project = project.to_owned();
    }
    store
}

fn workspaces_in(ran: Ran) -> String {
    let report = ran.exits(0).json();
    let locations = items(&report["states"]).iter().map(|it| it["location"].as_str().unwrap());
    locations.map(|it| it.rsplit('/').next().unwrap()).collect::<Vec<_>>().join(" ")
}

#[rstest]
#[case("cloud", r#"name = "db""#, "db")]
#[case("cloud", r#"tags = ["web"]"#, "app-dev app-prod site")]
#[case("cloud", r#"tags = ["web", "eu"]"#, "app-dev site")]
#[case("cloud", "tags = [\"web\"]\nproject = \"shop\"", "app-dev app-prod")]
#[case("cloud", r#"tags = { stage = "prod" }"#, "app-prod db site")]
#[case("backend \"remote\"", r#"name = "site""#, "site")]
#[case("backend \"remote\"", r#"prefix = "app-""#, "app-dev app-prod")]
#[ignore = "needs the emulators"]
fn a_block_leads_to_its_own_workspaces(
    #[case] heading: &str,
    #[case] choice: &str,
    #[case] names: &str,
) {
    let store = organization();
    let sandbox = logged_in(store.port);
    sandbox.write("main.tf", block(heading, store.port, choice));

    assert_eq!(workspaces_in(sandbox.run("audit --workdirs . --format json")), names);
}

#[rstest]
#[case("org", "app-dev app-prod db my-app-x site")]
#[case("org/app-*", "app-dev app-prod")]
#[case("org/db", "db")]
#[ignore = "needs the emulators"]
fn so_does_a_url(#[case] path: &str, #[case] names: &str) {
    let store = organization();

    let ran = logged_in(store.port)
        .run(&format!("audit tfe://{}/{path} --format json", host(store.port)));

    assert_eq!(workspaces_in(ran), names);
}

#[test]
#[ignore = "needs the emulators"]
fn the_environment_completes_a_cloud_block() {
    let store = organization();
    let sandbox = logged_in(store.port).exporting("TF_CLOUD_HOSTNAME", host(store.port));
    let sandbox = sandbox.exporting("TF_CLOUD_ORGANIZATION", "org");
    sandbox.write("main.tf", "terraform {\n  cloud {}\n}\n");
    let audit = "audit --workdirs . --format json";

    sandbox.run(audit).exits(1).says("TF_WORKSPACE");
    assert_eq!(workspaces_in(sandbox.run_with(audit, &[("TF_WORKSPACE", "db")])), "db");
}

#[rstest]
#[case(r#"name = "new""#, "upstate creates no workspace")]
#[case("tags = [\"web\"]\nproject = \"shoq\"", "cannot find its project")]
#[case(r#"tags = ["none"]"#, "lists nothing that matches")]
#[case(r#"name = "db""#, "the token may not read")]
#[ignore = "needs the emulators"]
fn what_cannot_be_seen_is_a_failure(#[case] choice: &str, #[case] message: &str) {
    let store = organization();
    store.mocks().tfe.workspace("db").is_closed = true;
    let sandbox = logged_in(store.proxy.port);
    sandbox.write("main.tf", block("cloud", store.proxy.port, choice));

    sandbox.run("apply --workdirs . --auto-approve").exits(1).says(message);

    assert!(store.proxy.requests().iter().all(|it| it.what.starts_with("GET ")));
}

/// The token is right in the first place and wrong in the second. The real tools must agree.
#[rstest]
#[case("TF_TOKEN", ".terraform.d/credentials.tfrc.json")]
#[case(".terraform.d/credentials.tfrc.json", ".terraformrc")]
#[case(".terraform.d/b.tfrc", ".terraform.d/a.tfrc")]
#[case(".terraformrc", "helper")]
#[case("helper", "")]
#[case("TF_CLI_CONFIG_FILE", ".terraform.d/credentials.tfrc.json")]
#[ignore = "needs the emulators"]
fn the_token_is_the_one_that_the_tools_take(#[case] right: &str, #[case] wrong: &str) {
    let store = Store::new(Kind::Tfe);
    let (sandbox, host) = (trusting(), host(store.port));
    sandbox.write("main.tf", block("cloud", store.port, r#"name = "app-default""#));
    let mut variables = vec![("HOME".to_owned(), sandbox.path("home").display().to_string())];
    for (place, token) in [(right, TFE_TOKEN), (wrong, "wrong")] {
        match place {
            "" => {}
            "TF_TOKEN" => {
                variables.push((format!("TF_TOKEN_{}", host.replace('.', "_")), token.into()))
            }
            "TF_CLI_CONFIG_FILE" => {
                sandbox.write("own", credentials(&host, token));
                variables.push((place.to_owned(), sandbox.path("own").display().to_string()));
            }
            "helper" => {
                let program = "home/.terraform.d/plugins/terraform-credentials-own";
                sandbox.write_program(program, "#!/bin/sh\necho \"{\\\"token\\\": \\\"$1\\\"}\"\n");
                let settings = format!("credentials_helper \"own\" {{\n  args = [{token:?}]\n}}\n");
                sandbox.write("home/.terraform.d/helper.tfrc", settings);
            }
            _ if place.ends_with(".json") => {
                let file = json!({"credentials": {&host: {"token": token}}});
                sandbox.write(&format!("home/{place}"), file.to_string());
            }
            ".terraformrc" => {
                // Only HCL 1 allows the quoted name.
                let others = "provider_installation {\ndev_overrides {\n\"acme/a\" = \"/\"\n}\n}\n";
                let old = format!("/* {} */\n", credentials(&host, "old"));
                sandbox.write("home/.terraformrc", credentials(&host, token) + others + &old);
            }
            _ => sandbox.write(&format!("home/{place}"), credentials(&host, token)),
        }
    }

    let inits = ["tofu init", "terraform init"].map(|line| real_tools::command(&sandbox, line));
    for mut command in inits.into_iter().chain([sandbox.command("audit --workdirs .")]) {
        command.envs(variables.clone()).env("SSL_CERT_FILE", authority());
        Ran::of(command, "").exits(0);
        std::fs::remove_dir_all(sandbox.path(".terraform")).ok();
    }
}

#[test]
#[ignore = "needs the emulators"]
fn a_host_with_no_token_of_its_own_is_not_contacted() {
    let store = organization();

    let ran = logged_in(store.port).run(&format!("audit tfe://{}/org", host(store.proxy.port)));

    ran.exits(1).says("there is no token for").says("terraform login");
    assert_eq!(store.proxy.requests().len(), 0);
}

/// A server that answers with `answer`, and the `authorization` headers that it was sent.
fn stranger(
    answer: impl Fn(&Message) -> Message + Send + Sync + 'static,
) -> (u16, Arc<Mutex<Vec<String>>>) {
    let tokens = Arc::<Mutex<Vec<String>>>::default();
    let seen = Arc::clone(&tokens);
    let port = serve_tls(&certificate(), move |request| {
        seen.lock().unwrap().push(request.header("authorization").to_owned());
        Some(answer(&request))
    });
    (port, tokens)
}

#[test]
#[ignore = "needs the emulators"]
fn a_download_from_another_host_gets_no_token_and_its_address_is_not_told() {
    let (store, name, sandbox) = pending(Kind::Tfe);
    let archive = store.clone();
    let (far, far_tokens) =
        stranger(move |request| archive.mocks().tfe.download(request.target().1));
    let (near, near_tokens) = stranger(move |request| {
        Message::new(307).with("location", format!("https://{}{}", host(far), request.target().1))
    });
    store.mocks().tfe.archive = Some(format!("https://{}", host(near)));

    sandbox.run_with(APPLY, &[("UPSTATE_LOG", "trace")]).exits(0).never_says("hunter2");

    assert_eq!(store.get(&name), new_string());
    assert_eq!([&near_tokens, &far_tokens].map(|it| it.lock().unwrap().clone()), [[""], [""]]);
}

#[test]
#[ignore = "needs the emulators"]
fn an_api_on_another_host_gets_no_token() {
    let (elsewhere, tokens) = stranger(|_| Message::new(404));
    let services = json!({"tfe.v2": format!("https://{}/api/v2/", host(elsewhere))}).to_string();
    let (port, _) = stranger(move |_| Message::new(200).body(&services));

    logged_in(port).run(&format!("audit tfe://{}/org", host(port))).exits(1).says("another host");

    assert_eq!(tokens.lock().unwrap().len(), 0);
}

#[test]
#[ignore = "needs the emulators"]
fn the_rate_limit_is_kept_and_a_refusal_is_waited_out() {
    let store = organization();
    let sandbox = logged_in(store.proxy.port);
    store.mocks().tfe.limit = Some(30);
    store.mocks().tfe.refusals = 10;
    let started = Instant::now();

    sandbox.run(&format!("audit tfe://{}/org?max_retries=0", host(store.proxy.port))).exits(0);

    let rate = store.proxy.requests().len() as f64 / started.elapsed().as_secs_f64();
    assert!(rate < 30.0 && store.mocks().tfe.refusals == 0, "{rate}");
}

#[test]
#[ignore = "needs the emulators"]
fn a_lock_whose_owner_the_server_does_not_tell_is_never_cleared() {
    let (store, name, sandbox) = pending(Kind::Tfe);
    store.mocks().tfe.hides_reasons = true;
    kill_before_write(&store, &sandbox, APPLY);

    sandbox.run(APPLY).exits(1).says("force-unlock org/app-default");
    assert_eq!((store.get(&name), store.is_locked(&name)), (old_string(), true));

    store.mocks().tfe.workspace(&name).lock = None;
    sandbox.run(APPLY).exits(0).says("1 upgraded");
}

#[test]
#[ignore = "needs the emulators"]
fn the_lock_of_the_same_users_terraform_is_left_alone() {
    let (store, name, sandbox) = pending(Kind::Tfe);
    kill_before_write(&store, &sandbox, APPLY);
    let lock = Lock { reason: "Locked by Terraform".to_owned(), is_own: true };
    store.mocks().tfe.workspace(&name).lock = Some(lock);

    sandbox.run(APPLY).exits(1).says("Locked by Terraform");

    assert_eq!((store.get(&name), store.is_locked(&name)), (old_string(), true));
}

#[test]
#[ignore = "needs the emulators"]
fn a_write_without_the_lock_is_refused_and_not_forced() {
    let (store, name, sandbox) = pending(Kind::Tfe);

    sandbox.run(&format!("{APPLY} -lock=false")).exits(1).says("only under its lock");

    assert_eq!(store.get(&name), old_string());
}

#[test]
#[ignore = "needs the emulators"]
fn a_workspace_whose_terraform_is_too_old_gets_a_warning() {
    let (store, name, sandbox) = pending(Kind::Tfe);
    store.mocks().tfe.workspace(&name).runs = Some("0.12.31");

    sandbox.run(APPLY).says("1 upgraded").says("a Terraform before 0.13");
}

#[rstest]
#[case("cloud", r#"tags = ["web"]"#, ["app-a", "app-b"])]
#[case("backend \"remote\"", r#"prefix = "app-""#, ["a", "b"])]
#[ignore = "needs the emulators"]
fn tofu_and_terraform_are_clients_of_the_same_workspaces(
    #[case] heading: &str,
    #[case] choice: &str,
    #[case] selected: [&str; 2],
    #[values("tofu", "terraform")] tool: &str,
) {
    let (store, names) = (Store::new(Kind::Tfe), ["app-a", "app-b"]);
    store.mocks().tfe.workspaces.clear();
    names.iter().for_each(|name| store.mocks().tfe.workspace(name).tags = vec!["web".to_owned()]);
    let sandbox = logged_in(store.port);
    sandbox.write("backend.tf", block(heading, store.port, choice));
    let in_each = |line: &str| {
        for workspace in selected {
            let mut command = real_tools::command(&sandbox, &format!("{tool} {line}"));
            command.env("HOME", sandbox.path("home")).env("SSL_CERT_FILE", authority());
            command.env("TF_WORKSPACE", workspace);
            Ran::of(command, "").exits(0);
        }
    };
    let outputs = || {
        let sent = store.mocks().tfe.workspace("app-a").last_sent["json-state-outputs"].clone();
        sent.as_str().map(|it| Message::default().body(BASE64_STANDARD.decode(it).unwrap()).json())
    };
    let output = "output \"word\" {\nvalue = random_string.a.result\n}\n";
    sandbox.write("outputs.tf", output);
    in_each(&move_to_random(&sandbox, "3.1.0"));
    in_each("apply -auto-approve");
    let (old, tools_outputs) = (names.map(|name| store.get(name)), outputs());
    in_each(&move_to_random(&sandbox, "3.9.0"));

    sandbox.run("check --workdirs .").exits(0).says("2 are ready");
    sandbox.run("apply --workdirs . --auto-approve").exits(0).says("2 states: 2 upgraded");

    in_each("plan -detailed-exitcode");
    let states = names.map(|name| store.get(name).parse::<Value>().unwrap());
    assert!(states.iter().all(|it| it["resources"][0]["instances"][0]["schema_version"] == 2));
    // The `remote` backend need not send any.
    if heading == "cloud" || tools_outputs.is_some() {
        assert_eq!(outputs().unwrap(), tools_outputs.unwrap());
    }

    sandbox.run(ROLLBACK).exits(0).says("2 restored").says("under a new one");
    assert_eq!(names.map(|name| store.get(name)), old.map(|it| store.restored(it)));
    in_each("apply -auto-approve");
}

#[test]
#[ignore = "needs the emulators"]
fn an_encrypted_state_is_rolled_back_under_a_new_serial() {
    let store = Store::new(Kind::Tfe);
    let sandbox = logged_in(store.port);
    sandbox.write("backend.tf", block("cloud", store.port, r#"name = "app-default""#));
    sandbox.write(
        "encryption.tf",
        "terraform {\nencryption {\nkey_provider \"pbkdf2\" \"k\" {\n\
         passphrase = \"a made-up passphrase\"\niterations = 200000\n}\n\
         method \"aes_gcm\" \"m\" {\nkeys = key_provider.pbkdf2.k\n}\n\
         state {\nmethod = method.aes_gcm.m\n}\n}\n}\n",
    );
    let tofu = |line: &str| {
        let mut command = real_tools::command(&sandbox, &format!("tofu {line}"));
        command.env("HOME", sandbox.path("home")).env("SSL_CERT_FILE", authority());
        Ran::of(command, "").exits(0)
    };
    let pulled = || {
        let state = tofu("state pull").json();
        json!([state["serial"], state["resources"][0]["instances"][0]["schema_version"]])
    };
    tofu(&move_to_random(&sandbox, "3.1.0"));
    tofu("apply -auto-approve");
    tofu(&move_to_random(&sandbox, "3.9.0"));
    assert_eq!(pulled(), json!([1, 1]));

    sandbox.run("apply --workdirs . --auto-approve").exits(0);
    assert_eq!(pulled(), json!([2, 2]));
    sandbox.run(ROLLBACK).exits(0).says("1 restored");
    assert_eq!(pulled(), json!([3, 1]));
    assert!(store.get("app-default").contains("encrypted_data"));
}
