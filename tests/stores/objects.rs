//! The object stores: searches, Pulumi's layout, metadata and encryption.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use pretty_assertions::assert_eq;
use serde_json::json;

use super::faults::kill_before_write;
use super::proxy::Act;
use super::servers::*;
use super::suite::pending;
use super::wire::Message;
use crate::pulumi_backend::{checkpoint, stamped};
use crate::support::*;

fn searching(store: &Store, under: &str) -> Sandbox {
    fleet(&store.target(Some(under), &store.settings()))
}

on_stores!(a_search_finds_states_by_any_name_and_nothing_else: s3 azure gcs;);
fn a_search_finds_states_by_any_name_and_nothing_else(kind: Kind) {
    let store = Store::new(kind);
    let states =
        ["t/a.tfstate", "t/deep/B.TFSTATE", "t/free text", "t/q?#%.tfstate", "t/state.json"];
    let copies = [
        "t/a.tfstate.backup",
        "t/a.tfstate.1700000000",
        "t/.terraform/terraform.tfstate",
        "tt/a.tfstate",
    ];
    for name in states.iter().chain(&copies) {
        store.put(name, old_string());
    }
    store.put("t/README", "words");
    store.put("t/device.json", r#"{"version": 1, "serial": 7}"#);
    store.put("t/empty.tfstate", "");
    store.put("t/large", vec![b'x'; 2 << 20]);
    store.put("t/large state", old_string() + &" ".repeat(2 << 20));

    let report = searching(&store, "t").run(&format!("{APPLY} --format json")).exits(0).json();

    assert_eq!(items(&report["states"]).len(), 6, "{report:#}");
    assert!(states.iter().all(|name| store.get(name) == new_string()));
    assert!(copies.iter().all(|name| store.get(name) == old_string()));
    // A location that a report shows is a target.
    for state in items(&report["states"]) {
        let target = format!(
            "[[target]]\nlocation = {}\nsettings = {}",
            state["location"],
            inline(&store.settings())
        );
        fleet(&target).run(PLAN).exits(0).says("1 state: 1 current");
    }
    searching(&store, "none/").run(PLAN).exits(0).says("found no state in");
    searching(&store, "none").run(PLAN).exits(1).says("there is no state there");
}

on_stores!(a_pulumi_stack_is_written_under_pulumis_lock: dynamodb azure gcs;);
fn a_pulumi_stack_is_written_under_pulumis_lock(kind: Kind) {
    let store = Store::new(kind);
    let (stack, lock) =
        ("p/.pulumi/stacks/app/dev.json", "p/.pulumi/locks/organization/app/dev/1.json");
    let copies = ["p/.pulumi/stacks/app/dev.json.bak", "p/.pulumi/backups/app/dev/dev.1.json"];
    let mut older = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    older.write_all(checkpoint().as_bytes()).unwrap();
    store.put(&format!("{stack}.gz"), older.finish().unwrap());
    // The stores keep whole seconds.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    for name in [stack, lock].iter().chain(&copies) {
        store.put(name, checkpoint());
    }
    let (sandbox, apply) = (searching(&store, "p/"), format!("{APPLY} --enable aws"));

    sandbox.run(&apply).exits(1).says("dev/1.json").says("pulumi cancel").says("1 state:");
    store.call(store.object("DELETE", lock, "")).ok();
    kill_before_write(&store, &sandbox, &apply);
    searching(&store, "p/").run(&apply).exits(1).says("locks/organization/app/dev/");
    sandbox.run(&apply).exits(0).says("is cleared");

    assert_eq!(store.get(stack), stamped());
    assert!(copies.iter().all(|name| store.get(name) == checkpoint()));
    // With another data folder, this fails if any lock is left.
    store.put(stack, checkpoint());
    searching(&store, "p/").run(&apply).exits(0).says("1 upgraded");
}

on_stores!(metadata_tags_and_encryption_survive: s3 azure gcs;);
fn metadata_tags_and_encryption_survive(kind: Kind) {
    let (store, name, sandbox) = pending(kind);
    let headers: &[_] = match kind {
        Kind::S3 => &[
            ("x-amz-meta-team", "ops"),
            ("x-amz-storage-class", "STANDARD_IA"),
            ("x-amz-server-side-encryption", "aws:kms"),
            ("x-amz-server-side-encryption-aws-kms-key-id", "alias/states"),
            ("cache-control", "no-store"),
            ("content-type", "text/plain"),
        ],
        Kind::Azure => &[
            ("x-ms-meta-team", "ops"),
            ("x-ms-access-tier", "Cool"),
            ("content-type", "text/plain"),
        ],
        _ => &[],
    };
    let resource = json!({"metadata": {"team": "ops"}, "contentType": "text/x-state"});
    let put = store.object("PUT", &name, "").with("x-ms-blob-type", "BlockBlob").body(old_string());
    let put = put.with("x-amz-tagging", "cost=a%20b").with("x-ms-tags", "cost=a%20b");
    let put = headers.iter().fold(put, |put, (name, value)| put.with(name, value));
    let patch = store.object("PATCH", &name, "").body(resource.to_string());
    store.call(if kind == Kind::Gcs { patch } else { put }).ok();

    for (line, expected) in [(APPLY, new_string()), (ROLLBACK, old_string())] {
        sandbox.run(line).exits(0);

        assert_eq!(store.get(&name), expected);
        if kind == Kind::Gcs {
            let now = store.call(store.object("GET", &name, "")).json();
            assert_eq!(
                json!({"metadata": now["metadata"], "contentType": now["contentType"]}),
                resource
            );
            continue;
        }
        let now = store.call(store.object("HEAD", &name, ""));
        let kept: Vec<_> = headers.iter().map(|(name, _)| (*name, now.header(name))).collect();
        assert_eq!((&kept[..], now.header("x-ms-meta-terraformlockid")), (headers, ""));
        let tags =
            store.object("GET", &name, if kind == Kind::S3 { "?tagging" } else { "?comp=tags" });
        assert!(store.call(tags).text().contains("<Value>a b</Value>"));
    }
}

on_stores!(a_customers_key_goes_with_each_request_and_seals_the_backup: s3 azure gcs;);
fn a_customers_key_goes_with_each_request_and_seals_the_backup(kind: Kind) {
    let (store, name, _) = pending(kind);
    let (setting, header) = match kind {
        Kind::S3 => ("sse_customer_key", "x-amz-server-side-encryption-customer-key"),
        Kind::Azure => ("customer_provided_key", "x-ms-encryption-key"),
        _ => ("encryption_key", "x-goog-encryption-key"),
    };
    let key = BASE64_STANDARD.encode([7; 32]);
    // No emulator asks for the key, so this does.
    let (expected, upstream) = (key.clone(), store.clone());
    let strict = super::wire::serve(move |mut request| {
        let is_state = request.text().contains("serial")
            || request.start.starts_with("GET")
                && ["/app", "tfstate?alt=media"].iter().any(|it| request.start.ends_with(it));
        Some(if is_state && request.header(header) != expected {
            Message::new(400)
        } else {
            // Azurite refuses what has one.
            request.headers.retain(|name, _| !name.starts_with("x-ms-encryption"));
            upstream.call(request)
        })
    });
    let settings = store
        .settings()
        .to_string()
        .replace(&format!(":{}", store.proxy.port), &format!(":{strict}"));
    let target = store.target(None, &serde_json::from_str(&settings).unwrap());
    fleet(&target).run(PLAN).exits(1).says("400");
    let sandbox = fleet(&format!("{target}from_env.{setting} = 'KEY'"));

    sandbox.run_with(APPLY, &[("KEY", &key)]).exits(0);

    let kept = files(&sandbox.data());
    assert_eq!(kept.keys().filter(|name| name.ends_with(".sealed")).count(), 1);
    let tells = |bytes: &Vec<u8>| {
        ["hunter2", &key].iter().any(|it| String::from_utf8_lossy(bytes).contains(it))
    };
    assert!(!kept.values().any(tells));
    sandbox.run_with(ROLLBACK, &[("KEY", &key)]).exits(0).says("1 restored");
    assert_eq!(store.get(&name), old_string());
}

#[test]
#[ignore = "needs the emulators"]
fn a_wrong_digest_is_not_papered_over() {
    let (store, name, sandbox) = pending(Kind::DynamoDb);
    let other = "0".repeat(32);
    let item =
        json!({"LockID": {"S": format!("{}/{name}-md5", store.name)}, "Digest": {"S": other}});
    store.dynamodb("PutItem", json!({"Item": item}));

    sandbox.run(APPLY).exits(1).says("digest in DynamoDB is that of other bytes");

    assert_eq!((store.get(&name), store.digest(&name).unwrap()), (old_string(), other));
}

#[test]
#[ignore = "needs the emulators"]
fn with_both_of_s3s_locks_either_keeps_upstate_out() {
    let (store, name, _) = pending(Kind::DynamoDb);
    let by_file = store.locked_by_file();
    let mut settings = store.settings();
    settings["use_lockfile"] = json!(true);
    let sandbox = fleet(&store.target(None, &settings));
    sandbox.run(APPLY).exits(0);
    assert!(!store.is_locked(&name) && !by_file.is_locked(&name));

    store.lock(&name);
    sandbox.run(ROLLBACK).exits(1).says("locked by ci@runner");
    assert!(!by_file.is_locked(&name));
    by_file.lock(&name);
    sandbox.run(ROLLBACK).exits(1).says("app.tflock if it is still there");
}

#[test]
#[ignore = "needs the emulators"]
fn a_store_with_no_checksums_and_no_conditions_is_still_written() {
    let (store, name, sandbox) = pending(Kind::S3);
    let port = super::wire::serve(|request| {
        let is_new =
            ["if-match", "x-amz-checksum-sha256"].iter().any(|it| !request.header(it).is_empty());
        Some(if is_new { Message::new(501) } else { request.send(MOTO) })
    });
    let url = format!(
        "s3://{}/app?endpoint=127.0.0.1:{port}&disableSSL=true&s3ForcePathStyle=true&awssdk=v2",
        store.name
    );
    let keys = [
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    ];
    let apply = |more| {
        sandbox
            .run_with(&format!("apply {url}{more} --provider random@3.9.0 --auto-approve"), &keys)
    };

    apply("").exits(1).says("use_lockfile=true or dynamodb_table=TABLE");
    apply("&use_lockfile=true").exits(1).says("501");
    apply("&use_lockfile=true -backend-config=skip_s3_checksum=true").exits(0);

    assert_eq!((store.get(&name), store.is_locked(&name)), (new_string(), false));
    sandbox.run_with(ROLLBACK, &keys).exits(0).says("1 restored");
}

#[test]
#[ignore = "needs the emulators"]
fn one_state_can_be_read_without_the_right_to_list() {
    let (store, _, _) = pending(Kind::S3);
    store.proxy.on(|it| if it.what.contains("list-type") { Act::Answer(403) } else { Act::Pass });

    searching(&store, "app").run(PLAN).exits(0).says("1 pending");
    searching(&store, "").run(PLAN).exits(1).says("cannot list it");
}

#[test]
#[ignore = "needs the emulators"]
fn workspaces_that_cannot_be_listed_do_not_pass_a_strict_run() {
    let (store, _, _) = pending(Kind::S3);
    let sandbox = store.sandbox();
    sandbox.run(&format!("{PLAN} --strict")).exits(0);

    store.proxy.on(|it| if it.what.contains("list-type") { Act::Deny } else { Act::Pass });

    sandbox.run(PLAN).exits(0).says("1 pending").says("unchecked: listing is denied");
    sandbox.run(&format!("{PLAN} --strict")).exits(1);
}
