//! What is sent to S3 and DynamoDB, and how their answers are taken.

use std::sync::atomic::{AtomicBool, Ordering};

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::json;

use super::recorder::*;
use super::wire::Message;
use crate::support::*;

const SSE: &str = "x-amz-server-side-encryption";
const KMS_KEY: &str = "x-amz-server-side-encryption-aws-kms-key-id";
const KEYS: &[(&str, &str)] =
    &[("AWS_ACCESS_KEY_ID", "test"), ("AWS_SECRET_ACCESS_KEY", "hunter2")];
const TAGGED: &[(&str, &str)] = &[("x-amz-tagging-count", "2")];

fn run(command: &str, store: &Recorder, query: &str) -> Ran {
    let url = format!("s3://b/a.tfstate?endpoint={0}&dynamodb_endpoint={0}&{query}", store.url());
    on_url(command, &url, KEYS)
}

#[rstest]
#[case::the_buckets_default(&[(SSE, "AES256")], "", ["", ""])]
#[case::its_own_key(&[(SSE, "aws:kms"), (KMS_KEY, "old")], "encrypt=true", ["aws:kms", "old"])]
#[case::a_new_key(&[(SSE, "aws:kms"), (KMS_KEY, "old")], "kms_key_id=new", ["aws:kms", "new"])]
#[case::pulumis_kind(&[], "ssetype=aws:kms", ["aws:kms", ""])]
#[case::pulumis_key(&[], "ssetype=aws:kms:dsse&kmskeyid=k", ["aws:kms:dsse", "k"])]
fn a_write_is_encrypted_as_the_settings_or_the_bucket_say(
    #[case] stored: &'static [(&str, &str)],
    #[case] query: &str,
    #[case] sent: [&str; 2],
) {
    let store = Recorder::new(stored, |_| None);

    run(WRITE, &store, query).exits(0);

    let write = store.write();
    assert_eq!([SSE, KMS_KEY].map(|name| write.header(name)), sent);
}

#[rstest]
#[case(&[("content-encoding", "aws-chunked")], "")]
#[case(&[("content-encoding", "identity,aws-chunked")], "identity")]
fn how_the_old_bytes_were_sent_is_not_repeated(
    #[case] stored: &'static [(&str, &str)],
    #[case] sent: &str,
) {
    let store = Recorder::new(stored, |_| None);

    run(WRITE, &store, "").exits(0);

    assert_eq!(store.write().header("content-encoding"), sent);
}

#[test]
fn tags_that_may_not_be_written_can_be_dropped_on_request() {
    let store = Recorder::new(TAGGED, |request| match request.header("x-amz-tagging") {
        _ if request.start.contains("tagging") => {
            Some(tag_set(&[("team", "ops"), ("GuardDutyMalwareScanStatus", "NO_THREATS_FOUND")]))
        }
        "" => None,
        _ => Some(Message::new(403)),
    });

    run(WRITE, &store, "").exits(1).says("keep_tags=false");
    assert_eq!(store.write().header("x-amz-tagging"), "team=ops");
    run(WRITE, &store, "keep_tags=false").exits(0);
}

#[test]
fn tags_that_may_not_be_read_are_not_dropped_in_silence() {
    let store = Recorder::new(&[], |it| it.start.contains("tagging").then(|| Message::new(403)));

    run(WRITE, &store, "").exits(0).says("s3:GetObjectTagging");
    run(WRITE, &store, "keep_tags=false").exits(0).never_says(" tags ");
}

fn dynamodb_error(kind: &str) -> Message {
    Message::new(400).body(json!({"__type": format!("com.amazonaws.dynamodb#{kind}")}).to_string())
}

#[test]
fn dynamodbs_denial_takes_back_the_lock_file_and_claims_no_lock() {
    let lock = std::sync::Mutex::new(Vec::new());
    let store = Recorder::new(&[], move |request| match request.target() {
        ("POST", _) => Some(dynamodb_error("AccessDeniedException")),
        ("PUT", "/b/a.tfstate.tflock") => {
            lock.lock().unwrap().clone_from(&request.body);
            None
        }
        ("GET", "/b/a.tfstate.tflock") => Some(Message::new(200).body(&*lock.lock().unwrap())),
        _ => None,
    });

    let ran = run("apply --auto-approve", &store, "use_lockfile=true&dynamodb_table=t");

    ran.exits(1).says("check the credentials").never_says("may be left");
    assert_eq!(store.requests().last().unwrap().start, "DELETE /b/a.tfstate.tflock");
}

#[test]
fn a_conflict_in_a_global_table_is_tried_again() {
    let has_failed = AtomicBool::new(false);
    let store = Recorder::new(&[], move |request| match request.target().0 {
        "POST" if has_failed.swap(true, Ordering::SeqCst) => Some(Message::new(200).body("{}")),
        "POST" => Some(dynamodb_error("ReplicatedWriteConflictException")),
        _ => None,
    });

    run("apply --auto-approve", &store, "dynamodb_table=t").exits(0).says("1 upgraded");
}

#[rstest]
#[case::usual("a.tfstate", "", true)]
#[case::asked("a.tfstate", "request_checksum_calculation=when_required", false)]
#[case::pulumis_default(".pulumi/stacks/dev.json", "", false)]
#[case::asked_of_pulumi(
    ".pulumi/stacks/dev.json",
    "request_checksum_calculation=when_supported",
    true
)]
fn a_checksum_is_sent_where_the_tool_sends_one(
    #[case] key: &str,
    #[case] query: &str,
    #[case] is_sent: bool,
) {
    let no_objects = || Message::new(200).body("<ListBucketResult/>");
    let store = Recorder::new(&[], move |it| it.start.contains("list-type").then(no_objects));

    on_url(WRITE, &format!("s3://b/{key}?endpoint={}&{query}", store.url()), KEYS).exits(0);

    assert_eq!(!store.write().header("x-amz-checksum-sha256").is_empty(), is_sent);
}

#[test]
fn pulumis_options_are_understood() {
    let store = Recorder::plain();

    run("plan", &store, "prefix=team/&accelerate=true&rate_limiter_capacity=10&anonymous=true")
        .exits(0);

    assert_eq!(store.request_with("GET /b/team/a.tfstate").header("authorization"), "");
    run("plan", &store, "prefix=team").exits(1).says("does not end in /");
    let address = store.url();
    let sts = [KEYS, &[("AWS_ENDPOINT_URL_STS", &address)]].concat();
    on_url(
        "plan",
        &format!("s3://b/a.tfstate?endpoint={}&role=arn:aws:iam::123456789012:role/r", store.url()),
        &sts,
    );
    assert!(store.request_with("Action=AssumeRole").text().contains("role%2Fr"));
}

#[test]
fn a_prefix_counts_on_disk_too() {
    let sandbox = Sandbox::new();
    for root in ["states", "states/team"] {
        sandbox.write(
            &format!("{root}/.pulumi/stacks/app/dev.json"),
            crate::pulumi_backend::checkpoint(),
        );
    }
    sandbox.write("Pulumi.yaml", "name: app\nbackend:\n  url: file://states?prefix=team/\n");

    for targets in ["file://states?prefix=team/", "--workdirs ."] {
        sandbox.run(&format!("audit {targets}")).says("team/.pulumi").says("1 state:");
    }
}

#[rstest]
#[case::for_both("http_proxy=PROXY", "")]
#[case::the_other_from_the_environment("http_proxy=http://127.0.0.1:1", "PROXY")]
fn https_goes_through_the_proxy_that_terraform_takes(#[case] query: &str, #[case] variable: &str) {
    let proxy = Recorder::new(&[], |_| Some(Message::new(403)));
    let [query, variable] = [query, variable].map(|it| it.replace("PROXY", &proxy.url()));
    let url = format!("s3://b/a.tfstate?endpoint=https://127.0.0.1:1&max_retries=0&{query}");

    on_url("plan", &url, &[KEYS, &[("HTTPS_PROXY", &variable)]].concat()).exits(1);

    assert_eq!(proxy.requests()[0].start, "CONNECT 127.0.0.1:1");
}
