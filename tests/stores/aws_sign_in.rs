//! Who signs in to AWS, and at which STS. OpenTofu decides what is right.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::{Value, json};

use super::opentofu::{directory, read_by_both};
use super::recorder::*;
use super::servers::*;
use super::wire::{Message, serve_tls};
use crate::support::*;

const ROLE: &str = "arn:aws:iam::123456789012:role/ops";
const FILES: [(&str, &str); 2] =
    [("AWS_CONFIG_FILE", "config"), ("AWS_SHARED_CREDENTIALS_FILE", "credentials")];

/// An answer of STS that gives the key `name`.
fn granted(request: &Message, name: &str) -> Message {
    let text = request.text();
    let action = text.split('&').find_map(|pair| pair.strip_prefix("Action=")).unwrap();
    Message::new(200).body(format!(
        "<{action}Response><{action}Result><Credentials><AccessKeyId>{name}</AccessKeyId>\
         <SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>\
         <Expiration>2099-01-01T00:00:00Z</Expiration></Credentials>\
         <AssumedRoleUser><Arn>{ROLE}</Arn><AssumedRoleId>i</AssumedRoleId></AssumedRoleUser>\
         </{action}Result></{action}Response>"
    ))
}

/// Signs in with both programs, with these further settings. Gives the keys that each used on S3.
fn keys_used(more: Value, variables: &[(&str, &str)]) -> [BTreeSet<String>; 2] {
    let store = Store::new(Kind::S3);
    let s3 = Recorder::new(&[], |request| Some(request.clone().send(MOTO)));
    let elsewhere = Recorder::new(&[], |request| Some(granted(request, "wrong-sts")));
    let scratch = folder("UPSTATE_SCRATCH");
    let sts = serve_tls(&scratch.join("server"), |request| Some(granted(&request, "role")));
    let mut block = json!({
        "bucket": store.name, "key": "app", "region": "us-east-1", "use_path_style": true,
        "endpoints": {"s3": s3.url(), "sts": format!("https://127.0.0.1:{sts}")},
        "custom_ca_bundle": scratch.join("ca.pem"),
        "skip_credentials_validation": true, "skip_requesting_account_id": true,
    });
    block.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    let sandbox = directory("s3", &block);
    let keys = |name| format!("[{name}]\naws_access_key_id = {name}\naws_secret_access_key = s\n");
    sandbox.write("credentials", keys("default") + &keys("prod"));
    sandbox.write("config", format!("[profile ops]\nrole_arn = {ROLE}\nsource_profile = prod\n"));
    sandbox.write("token", "made-up");
    let elsewhere = elsewhere.url();
    let variables = [&FILES, variables, &[("AWS_ENDPOINT_URL", &elsewhere)]].concat();

    read_by_both(&sandbox, &variables, |ran| {
        ran.exits(0);
        let key =
            |it: &Message| it.header("authorization").split(['=', '/']).nth(1).unwrap().to_owned();
        s3.requests().iter().map(key).collect()
    })
}

#[rstest]
#[case::role(json!({"assume_role": {"role_arn": ROLE}}), &[], "role")]
#[case::web_identity(
    json!({"assume_role_with_web_identity": {"role_arn": ROLE, "web_identity_token_file": "token"}}),
    &[], "role"
)]
#[case::role_of_a_profile(json!({"profile": "ops"}), &[], "role")]
#[case::web_identity_in_variables(
    json!({}), &[("AWS_ROLE_ARN", ROLE), ("AWS_WEB_IDENTITY_TOKEN_FILE", "token")], "role"
)]
#[case::default_profile(json!({}), &[("AWS_DEFAULT_PROFILE", "prod")], "prod")]
#[case::short_names(json!({}), &[("AWS_ACCESS_KEY", "short"), ("AWS_SECRET_KEY", "s")], "short")]
#[case::keys_over_a_variable(
    json!({}), &[("AWS_PROFILE", "prod"), ("AWS_ACCESS_KEY_ID", "own"), ("AWS_SECRET_ACCESS_KEY", "s")], "own"
)]
#[ignore = "needs the emulators"]
fn upstate_is_whoever_opentofu_is(
    #[case] more: Value,
    #[case] variables: &[(&str, &str)],
    #[case] key: &str,
) {
    let expected = BTreeSet::from([key.to_owned()]);

    assert_eq!(keys_used(more, variables), [expected.clone(), expected]);
}

#[test]
fn sts_is_reached_through_the_stores_proxy() {
    let proxy = Recorder::new(&[], |_| Some(Message::new(403)));
    let query = format!("https_proxy={}&assume_role.role_arn={ROLE}", proxy.url());
    // Should the setting be passed over, these keep the request on this machine all the same.
    let variables = [
        ("AWS_ACCESS_KEY_ID", "a"),
        ("AWS_SECRET_ACCESS_KEY", "s"),
        ("AWS_ENDPOINT_URL", "https://127.0.0.1:1"),
    ];

    on_url("plan", &format!("s3://b/a.tfstate?{query}"), &variables)
        .exits(1)
        .says("STS cannot be reached");

    assert_eq!(proxy.requests()[0].start, "CONNECT 127.0.0.1:1");
}

#[test]
fn a_profile_from_aws_login_signs_in_through_the_aws_cli() {
    let (store, sandbox) = (Recorder::plain(), Sandbox::new());
    sandbox.write("config", "[profile me]\nlogin_session = arn:aws:iam::123456789012:user/me\n");
    let line = format!("plan s3://b/a.tfstate?endpoint={}&profile=me", store.url());
    let path = format!("{}:/bin", sandbox.path("").display());
    let plan = || sandbox.run_with(&line, &[NO_INSTANCE, FILES[0], ("PATH", &path)]);
    let install = |script: &str| {
        sandbox.write("aws", format!("#!/bin/sh\n{script}"));
        fs::set_permissions(sandbox.path("aws"), Permissions::from_mode(0o700)).unwrap();
    };

    install("exit 1");
    plan().exits(1).says("run `aws login`");
    install(
        r#"[ "$*" = 'configure export-credentials --format=process --profile=me' ] &&
           echo '{"Version": 1, "AccessKeyId": "session", "SecretAccessKey": "s"}'"#,
    );
    plan().exits(0);

    assert!(store.requests()[0].header("authorization").contains("Credential=session/"));
}
