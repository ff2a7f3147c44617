//! An S3 state's object, its digest and its encryption, beside the tools that wrote it.

use std::process::Command;

use md5::{Digest, Md5};
use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::json;

use super::opentofu::{Tofu, directory};
use super::servers::*;
use super::suite::pending;
use super::wire::Message;
use crate::support::*;

#[rstest]
#[ignore = "needs the emulators"]
fn a_key_that_old_terraform_cleans_leads_to_its_object_and_its_digest(
    #[values("a//t.tfstate", "./t.tfstate")] key: &str,
) {
    let (store, moto) = (Store::new(Kind::DynamoDb), format!("http://127.0.0.1:{MOTO}"));
    let sandbox = directory(
        "s3",
        &json!({
            "bucket": store.name, "key": key, "dynamodb_table": store.name, "region": "us-east-1",
            "endpoint": moto, "dynamodb_endpoint": moto, "sts_endpoint": moto, "iam_endpoint": moto,
            "access_key": "test", "secret_key": "test", "force_path_style": true,
            "skip_credentials_validation": true, "skip_metadata_api_check": true,
        }),
    );
    sandbox.write("old", old_string());
    let terraform = |line: &str| {
        let mut command =
            Command::new(folder("UPSTATE_SERVERS").join("old-terraform/bin/terraform"));
        command.args(line.split(' ')).current_dir(sandbox.path("")).env_clear();
        command.envs([("CHECKPOINT_DISABLE", "1"), ("AWS_EC2_METADATA_DISABLED", "true")]);
        command.env("HOME", sandbox.data());
        Ran::of(command, "").exits(0)
    };
    terraform("init");
    terraform("state push old");

    sandbox
        .run("apply --workdirs . --provider random@3.9.0 --auto-approve")
        .exits(0)
        .says("1 upgraded");

    // It refuses a state whose digest is stale.
    assert_eq!(terraform("state pull").json()["resources"][0]["instances"][0]["schema_version"], 2);
}

#[test]
#[ignore = "needs the emulators"]
fn a_key_that_may_mean_two_objects_is_no_guess() {
    let store = Store::new(Kind::S3);
    let plan = |key: &str| {
        let mut settings = store.settings();
        settings["key"] = json!(key);
        fleet(&store.target(None, &settings)).run(PLAN)
    };

    plan("./t").exits(1).says(". or ..");
    store.put("a//t", old_string());
    plan("a//t").exits(0).says("/a//t   pending");
    store.put("a/t", old_string());
    plan("a//t").exits(1).says("leads to both");
}

#[rstest]
#[case::empty(String::new())]
#[case::malformed("none".to_owned())]
#[case::in_capitals(hex::encode_upper(Md5::digest(old_string())))]
#[ignore = "needs the emulators"]
fn a_digest_that_opentofu_accepts_stops_no_write(#[case] digest: String) {
    let store = Store::new(Kind::DynamoDb);
    let tofu = Tofu::new(&store, "3.9.0");
    store.put("app", old_string());
    let item = json!({"LockID": {"S": format!("{}/app-md5", store.name)}, "Digest": {"S": digest}});
    store.dynamodb("PutItem", json!({"Item": item}));
    tofu.run("state list").exits(0);

    store.sandbox().run(APPLY).exits(0);

    assert_eq!(store.digest("app").unwrap(), hex::encode(Md5::digest(new_string())));
}

#[test]
#[ignore = "needs the emulators"]
fn a_write_comes_under_the_buckets_default_key() {
    const SSE: &str = "x-amz-server-side-encryption";
    let (store, name, sandbox) = pending(Kind::S3);
    let put = store.object("PUT", &name, "").with("content-type", "application/json");
    store.call(put.with(SSE, "AES256").body(old_string())).ok();
    let rule = "<ServerSideEncryptionConfiguration><Rule><ApplyServerSideEncryptionByDefault>\
                <SSEAlgorithm>aws:kms</SSEAlgorithm><KMSMasterKeyID>k</KMSMasterKeyID>\
                </ApplyServerSideEncryptionByDefault></Rule></ServerSideEncryptionConfiguration>";
    store.call(Message::new(format!("PUT /{}?encryption", store.name)).body(rule)).ok();

    sandbox.run(APPLY).exits(0);

    assert_eq!(store.call(store.object("HEAD", &name, "")).header(SSE), "aws:kms");
}
