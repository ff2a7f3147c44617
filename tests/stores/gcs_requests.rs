//! What is sent to Google Cloud Storage.

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::json;

use super::recorder::*;
use super::wire::Message;

const TOKEN: &[(&str, &str)] = &[("GOOGLE_OAUTH_ACCESS_TOKEN", "hunter2")];

fn url(store: &Recorder, query: &str) -> String {
    format!("gs://b/a.tfstate?storage_custom_endpoint={}&{query}", store.url())
}

#[rstest]
#[case("", "kmsKeyName=old")]
#[case("kms_encryption_key=new", "kmsKeyName=new")]
fn a_write_keeps_contexts_and_takes_the_key_that_is_named(#[case] query: &str, #[case] sent: &str) {
    let contexts = json!({"custom": {"team": {"value": "ops"}}});
    let resource =
        json!({"generation": "1", "kmsKeyName": "old/cryptoKeyVersions/3", "contexts": contexts});
    let store = Recorder::new(&[], move |request| {
        request
            .start
            .ends_with("/o/a.tfstate")
            .then(|| Message::new(200).body(resource.to_string()))
    });

    on_url(WRITE, &url(&store, query), TOKEN).exits(0);

    let write = store.write();
    assert!(write.start.ends_with(sent) && write.text().contains(&contexts.to_string()));
}

#[test]
fn pulumis_options_are_understood() {
    let store = Recorder::plain();

    on_url("plan", &url(&store, "prefix=team/&anonymous=true&access_id=a"), TOKEN).exits(0);

    assert_eq!(store.request_with("/o/team%2Fa.tfstate").header("authorization"), "");
}

/// The tools have it the other way round. A fleet's own file says more than a shell's variable.
#[test]
fn credentials_that_are_given_outrank_a_token_in_the_environment() {
    let store = Recorder::plain();

    on_url("plan", &url(&store, "credentials=none"), TOKEN).exits(1).says("must be a key in JSON");

    assert!(store.requests().is_empty());
}
