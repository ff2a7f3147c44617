//! Answers that no store should give: damaged, of another shape, or too large.

use rstest::rstest;
use serde_json::json;

use super::faults::nth;
use super::proxy::{Act, Phase};
use super::recorder::{Recorder, on_url};
use super::servers::*;
use super::suite::pending;
use super::wire::{Message, serve_tls};
use crate::mutations::rounds;
use crate::support::*;

on_stores!(a_damaged_answer_leaves_a_whole_state: s3 dynamodb azure gcs tfe; http pulumi);
fn a_damaged_answer_leaves_a_whole_state(kind: Kind) {
    let (store, _, sandbox) = pending(kind);
    sandbox.run(APPLY).exits(0);
    let requests = store.proxy.requests();
    for mut rng in rounds() {
        for (number, request) in requests.iter().enumerate() {
            let ((store, name, sandbox), seed) = (pending(kind), rng.u64(..));
            let is_time = nth(number);
            store.proxy.on(move |event| {
                if event.phase == Phase::After && is_time(event) {
                    Act::Damage(seed)
                } else {
                    Act::Pass
                }
            });

            let ran = sandbox.run(APPLY).never_says("hunter2");

            let point = format!("{seed} at {}: {}{}", request.what, ran.stdout, ran.stderr);
            assert!(ran.code <= 1 && !ran.stderr.contains("a bug in upstate"), "{point}");
            let stored = store.get(&name);
            let is_reported = ran.stdout.contains("1 upgraded");
            assert!(
                stored == store.new_state() || stored == store.old_state() && !is_reported,
                "{point}"
            );
        }
    }
}

/// Audits a bucket whose every answer is `body`.
fn audit_listing(scheme: &str, body: String) -> Ran {
    let server = Recorder::new(&[], move |_| Some(Message::new(200).body(&body)));
    let url = server.url();
    let target = match scheme {
        "gs" => format!("gs://b/?storage_custom_endpoint={url}/storage/v1/&access_token=hunter2"),
        _ => {
            format!("s3://b/?endpoint={url}&use_path_style=true&region=a&access_key=a&secret_key=b")
        }
    };
    on_url("audit", &target, &[])
}

#[rstest]
#[case::no_object(json!([]))]
#[case::no_list(json!({"items": {"name": "a.tfstate", "size": "9"}}))]
#[case::no_size(json!({"items": [{"name": "a.tfstate"}]}))]
#[case::odd_token(json!({"items": [], "nextPageToken": 2}))]
fn a_listing_of_another_shape_is_not_taken_for_an_empty_one(#[case] listing: serde_json::Value) {
    audit_listing("gs", listing.to_string()).exits(1).says("not what this kind of store sends");
}

#[rstest]
#[case::json("gs", r#"{"items": [], "more": "#, "[")]
#[case::xml("s3", "<ListBucketResult>", "<a>")]
fn a_deep_or_a_huge_listing_is_refused(
    #[case] scheme: &str,
    #[case] start: &str,
    #[case] level: &str,
) {
    let deep = start.to_owned() + &level.repeat(100_000);
    let huge = start.to_owned() + &" ".repeat(64 << 20);

    audit_listing(scheme, deep).exits(1).says("not what this kind of store sends");
    audit_listing(scheme, huge).exits(1).says("larger than 64 MiB");
}

#[test]
fn a_stack_at_the_highest_version_causes_no_panic() {
    let server = Recorder::new(&[], |request| {
        let answer = match request.target().1.rsplit('/').next().unwrap() {
            "export" => old_trail(),
            path if path.starts_with("stacks") => {
                json!({"stacks": [{"orgName": "o", "projectName": "app", "stackName": "dev"}]})
            }
            "import" => json!({"updateId": "u"}),
            "u" => json!({"status": "succeeded"}),
            _ => json!({"version": u64::MAX}),
        };
        Some(Message::new(200).body(answer.to_string()))
    });
    let sandbox = Sandbox::new().exporting("PULUMI_ACCESS_TOKEN", "made-up");
    sandbox.write("Pulumi.yaml", format!("name: app\nbackend:\n  url: {}\n", server.url()));

    let ran = sandbox.run("apply --workdirs . --enable aws --auto-approve");

    ran.never_says(" bug ").says("1 state: ");
}

#[test]
#[ignore = "needs the emulators"]
fn a_next_page_that_is_no_number_does_not_end_the_listing() {
    let listing = json!({"data": [], "meta": {"pagination": {"next-page": "2"}}});
    let port = serve_tls(&certificate(), move |request| {
        let is_discovery = request.start.contains(".well-known");
        let answer = if is_discovery { json!({"tfe.v2": "/api/v2/"}) } else { listing.clone() };
        Some(Message::new(200).body(answer.to_string()))
    });
    let sandbox = Sandbox::new().exporting("SSL_CERT_FILE", authority().display());

    let ran =
        sandbox.run(&format!("audit tfe://127.0.0.1:{port}/org -backend-config=token=made-up"));

    ran.exits(1).says("not what this kind of store sends");
}
