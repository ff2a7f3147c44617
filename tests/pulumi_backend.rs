//! Checkpoints in a self-managed backend: compression, locks and checksums.

use std::fs::File;
use std::io::{Read, Write};
use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::json;

use crate::support::*;

const APPLY: &str = "apply . --enable aws --auto-approve";

pub(crate) fn checkpoint() -> String {
    let latest = old_trail()["deployment"].take();
    json!({"version": 3, "checkpoint": {"stack": "organization/app/dev", "latest": latest}})
        .to_string()
}

pub(crate) fn stamped() -> String {
    checkpoint().replace("\"arn\":", r#""__meta":"{\"schema_version\":\"0\"}","arn":"#)
}

fn pack(ending: &str, text: &str) -> Vec<u8> {
    if ending == "zst" {
        return ruzstd::encoding::compress_to_vec(
            text.as_bytes(),
            ruzstd::encoding::CompressionLevel::Fastest,
        );
    }
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn unpack(ending: &str, bytes: &[u8]) -> String {
    let mut decoder: Box<dyn Read> = match ending {
        "zst" => Box::new(ruzstd::decoding::StreamingDecoder::new(bytes).unwrap()),
        _ => Box::new(flate2::read::GzDecoder::new(bytes)),
    };
    let mut text = String::new();
    decoder.read_to_string(&mut text).unwrap();
    text
}

#[rstest]
fn the_newest_checkpoint_is_written_as_it_was_packed(#[values("gz", "zst")] ending: &str) {
    let sandbox = Sandbox::new();
    let (stale, live) =
        (".pulumi/stacks/app/dev.json", &format!(".pulumi/stacks/app/dev.json.{ending}"));
    let attrs = |bytes: &[u8]| json!({"user.content_type": "x", "md5": BASE64_STANDARD.encode(Md5::digest(bytes))});
    sandbox.write(stale, checkpoint());
    File::open(sandbox.path(stale)).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    sandbox.write(live, pack(ending, &checkpoint()));
    sandbox.write(&format!("{live}.attrs"), attrs(&sandbox.read(live)).to_string());
    let original = sandbox.files();

    sandbox.run(APPLY).exits(0).says("1 state: 1 upgraded");

    assert_eq!(
        (unpack(ending, &sandbox.read(live)), sandbox.text(stale)),
        (stamped(), checkpoint())
    );
    assert_eq!(sandbox.json(&format!("{live}.attrs")), attrs(&sandbox.read(live)));
    sandbox.run("rollback --auto-approve").exits(0);
    assert!(sandbox.files() == original);
}

#[rstest]
#[case(".pulumi/stacks/app/dev.json", ".pulumi/locks/organization/app/dev/1.json")]
#[case(".pulumi/stacks/dev.json", ".pulumi/locks/dev/1.json")]
fn pulumis_lock_keeps_upstate_out(#[case] stack: &str, #[case] lock: &str) {
    let sandbox = Sandbox::new();
    sandbox.write(stack, checkpoint());
    sandbox.write(lock, "{}");
    let original = sandbox.files();

    sandbox.run(APPLY).exits(1).says(lock).says("pulumi cancel");
    assert!(sandbox.files() == original);

    sandbox.run(&format!("{APPLY} -lock=false")).exits(0);
    assert_eq!(sandbox.text(stack), stamped());
}

#[test]
fn a_stack_that_was_never_deployed_is_current() {
    let state = json!({"version": 3, "checkpoint": {"stack": "organization/app/dev"}});

    assert_eq!(verdict(&plan(&state, &upstate::Options::new())), "current");
}

#[rstest]
fn a_write_never_makes_a_stale_checkpoint_the_live_one(#[values("", "-lock=false")] option: &str) {
    let (sandbox, stale) = (Sandbox::new(), ".pulumi/stacks/app/dev.json");
    let apply = format!("apply {stale} --enable aws --auto-approve {option}");
    sandbox.write(stale, checkpoint());
    sandbox.run(&apply).exits(0);
    let supersede = |text: String| {
        sandbox.write(stale, text);
        File::open(sandbox.path(stale)).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        sandbox.write(&format!("{stale}.gz"), pack("gz", &checkpoint()));
        sandbox.files()
    };

    for (line, text) in [("rollback --auto-approve", stamped()), (&apply, checkpoint())] {
        let original = supersede(text);

        sandbox.run(line).exits(1).says("Pulumi reads").says("dev.json.gz");

        assert!(sandbox.files() == original);
    }
    sandbox.write("elsewhere/dev.json", checkpoint());
    std::fs::remove_file(sandbox.path(stale)).unwrap();
    sandbox.run("apply elsewhere --out .pulumi/stacks/app").exits(1).says("dev.json.gz");
}

#[test]
fn the_next_run_renews_a_checksum_that_a_killed_one_left_stale() {
    let (sandbox, stack) = (Sandbox::new(), ".pulumi/stacks/app/dev.json");
    let attrs = |text: String| json!({"md5": BASE64_STANDARD.encode(Md5::digest(text))});
    sandbox.write(stack, stamped());
    sandbox.write(&format!("{stack}.attrs"), attrs(checkpoint()).to_string());

    sandbox.run(APPLY).exits(0).never_says("upgraded");

    assert_eq!(sandbox.json(&format!("{stack}.attrs")), attrs(stamped()));
    assert_eq!(sandbox.leftovers(), [""; 0]);
}
