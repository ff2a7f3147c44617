//! What is sent to Azure Blob Storage, and by whose credentials.

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::json;

use super::recorder::*;
use super::servers::{azure_key, fleet};
use super::wire::Message;

const SAS: &[(&str, &str)] = &[("ARM_SAS_TOKEN", "sig=terraforms")];
const CHECKPOINT: &str = ".pulumi/stacks/dev.json";
const SCOPE: &str = "x-ms-encryption-scope";

fn url(store: &Recorder, name: &str, query: &str) -> String {
    format!("azblob://acct@c/{name}?blob_endpoint={}&{query}", store.url())
}

/// In a word, what the first request was signed with.
fn signer(store: &Recorder) -> String {
    let request = store.requests().into_iter().find(|it| it.start.contains("/c")).unwrap();
    match request.start.split_once("sig=") {
        Some((_, signature)) => signature.split('&').next().unwrap().to_owned(),
        None => request.header("authorization").split(':').next().unwrap().to_owned(),
    }
}

#[rstest]
#[case::pulumi_with_both(CHECKPOINT, "ARM_SAS_TOKEN AZURE_STORAGE_SAS_TOKEN", "pulumis")]
#[case::pulumis_key(
    CHECKPOINT,
    "ARM_SAS_TOKEN AZURE_STORAGE_KEY AZURE_STORAGE_ACCOUNT",
    "SharedKey acct"
)]
#[case::a_key_for_no_account(CHECKPOINT, "AZURE_STORAGE_KEY AZURE_STORAGE_SAS_TOKEN", "pulumis")]
#[case::connection_string(CHECKPOINT, "AZURE_STORAGE_CONNECTION_STRING", "SharedKey acct")]
#[case::managed_identity(CHECKPOINT, "IDENTITY_ENDPOINT IDENTITY_HEADER", "Bearer managed")]
#[case::pulumi_with_only_terraforms(CHECKPOINT, "ARM_SAS_TOKEN", "terraforms")]
#[case::either_with_both("a.tfstate", "ARM_SAS_TOKEN AZURE_STORAGE_KEY", "terraforms")]
#[case::either_with_only_pulumis("a.tfstate", "AZURE_STORAGE_KEY", "SharedKey acct")]
fn one_family_of_variables_signs_in(#[case] name: &str, #[case] set: &str, #[case] expected: &str) {
    let token = || Message::new(200).body(json!({"access_token": "managed"}).to_string());
    let store = Recorder::new(&[], move |it| it.start.contains("/identity").then(token));
    let (key, identity) = (azure_key(), format!("{}/identity", store.url()));
    let connection = format!("AccountName=acct;AccountKey={key}");
    let mut variables = vec![
        SAS[0],
        ("AZURE_STORAGE_SAS_TOKEN", "sig=pulumis"),
        ("AZURE_STORAGE_KEY", &key),
        ("AZURE_STORAGE_ACCOUNT", "acct"),
        ("AZURE_STORAGE_CONNECTION_STRING", &connection),
        ("IDENTITY_ENDPOINT", &identity),
        ("IDENTITY_HEADER", "hunter2"),
    ];
    variables.retain(|(name, _)| set.split(' ').any(|it| it == *name));

    on_url("plan", &url(&store, name, ""), &variables).exits(0);

    assert_eq!(signer(&store), expected);
}

#[test]
fn a_backend_never_signs_in_by_pulumis_variables() {
    let store = Recorder::plain();
    let sandbox = fleet(&format!(
        "[[target]]\nbackend = 'azurerm'\nsettings = {{ storage_account_name = 'acct', \
         container_name = 'c', key = 'a', use_cli = false, blob_endpoint = '{}' }}",
        store.url()
    ));

    let ran = sandbox.run_with("plan --fleet fleet.toml", &[("AZURE_STORAGE_KEY", &azure_key())]);

    ran.exits(1).says("there are no credentials");
}

#[test]
fn pulumis_options_are_understood() {
    let store = Recorder::plain();
    let address = store.url();
    let proxy = [SAS[0], ("HTTP_PROXY", &address)];
    let asked = |query: &str| {
        let url = format!("azblob://acct@c/a.tfstate?protocol=http&domain=blobs.test&{query}");
        on_url("plan", &url, &proxy).exits(0);
        store.requests()[0].start.split('?').next().unwrap().to_owned()
    };

    assert_eq!(asked("localemu=true"), "GET http://blobs.test/acct/c/a.tfstate");
    assert_eq!(asked("cdn=true&prefix=team/"), "GET http://blobs.test/c/team/a.tfstate");
}

#[test]
fn the_scope_that_is_named_is_for_the_new_bytes_only() {
    let store = Recorder::new(&[(SCOPE, "old")], |_| None);

    on_url("apply --auto-approve", &url(&store, "a.tfstate", "encryption_scope=new"), SAS).exits(0);

    let puts = store.requests().into_iter().filter(|it| !it.header(SCOPE).is_empty());
    let scopes: Vec<_> = puts.map(|it| (it.body.is_empty(), it.header(SCOPE).to_owned())).collect();
    assert_eq!(scopes, [(true, "old".to_owned()), (false, "new".to_owned())]);
}

#[test]
fn tags_are_read_under_the_lease_and_a_scans_verdict_is_not_kept() {
    let store = Recorder::new(&[("x-ms-tag-count", "2")], |request| {
        let tags =
            tag_set(&[("team", "ops"), ("Malware Scanning scan result", "No threats found")]);
        let has_lease = !request.header("x-ms-lease-id").is_empty();
        request
            .start
            .contains("comp=tags")
            .then(|| if has_lease { tags } else { Message::new(403) })
    });

    on_url("apply --auto-approve", &url(&store, "a.tfstate", ""), SAS).exits(0);
    assert_eq!(store.write().header("x-ms-tags"), "team=ops");

    on_url(WRITE, &url(&store, "a.tfstate", ""), SAS).exits(1).says("keep_tags=false");
    on_url(WRITE, &url(&store, "a.tfstate", "keep_tags=false"), SAS).exits(0);
}

#[test]
fn an_audience_in_the_pipelines_url_is_not_given_twice() {
    let pipeline = Recorder::new(&[], |_| Some(Message::new(403)));
    let request = format!("{}/token?audience=own", pipeline.url());
    let variables = [
        ("ARM_USE_OIDC", "true"),
        ("ARM_OIDC_REQUEST_URL", &request),
        ("ARM_OIDC_REQUEST_TOKEN", "t"),
    ];

    on_url("plan", &url(&pipeline, "a.tfstate", ""), &variables).exits(1);

    assert_eq!(pipeline.requests()[0].start, "GET /token?audience=own");
}
