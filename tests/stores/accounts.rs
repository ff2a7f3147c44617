//! Signing in, against emulators and stand-ins that check what they are sent.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine};
use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::json;

use super::opentofu::through_stand_ins;
use super::servers::*;
use super::suite::pending;
use super::wire::{Message, serve};
use crate::support::*;

/// A second moto, which checks signatures and policies once it is told to.
const STRICT_MOTO: u16 = 5556;
const NO_INSTANCE: (&str, &str) = ("AWS_EC2_METADATA_DISABLED", "true");

fn iam(pairs: &[(&str, &str)]) -> String {
    let mut form = url::form_urlencoded::Serializer::new(String::new());
    let form = form.extend_pairs(pairs).append_pair("Version", "2010-05-08").finish();
    let request = Message::new("POST /").with("content-type", "application/x-www-form-urlencoded");
    for_aws("iam", request).body(form).send(STRICT_MOTO).ok().text()
}

fn element<'x>(xml: &'x str, name: &str) -> &'x str {
    xml.split_once(&format!("<{name}>")).unwrap().1.split_once('<').unwrap().0
}

#[test]
#[ignore = "needs the emulators"]
fn aws_profiles_and_roles_give_signatures_that_hold() {
    let policy = |rule| json!({"Version": "2012-10-17", "Statement": [rule]}).to_string();
    let allow = |action| policy(json!({"Effect": "Allow", "Action": action, "Resource": "*"}));
    let trust = json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": "*"}});
    iam(&[("Action", "CreateUser"), ("UserName", "me")]);
    iam(&[
        ("Action", "PutUserPolicy"),
        ("UserName", "me"),
        ("PolicyName", "p"),
        ("PolicyDocument", &allow("sts:*")),
    ]);
    let role = iam(&[
        ("Action", "CreateRole"),
        ("RoleName", "ops"),
        ("AssumeRolePolicyDocument", &policy(trust)),
    ]);
    iam(&[
        ("Action", "PutRolePolicy"),
        ("RoleName", "ops"),
        ("PolicyName", "p"),
        ("PolicyDocument", &allow("*")),
    ]);
    let key = iam(&[("Action", "CreateAccessKey"), ("UserName", "me")]);
    let (id, secret, arn) =
        (element(&key, "AccessKeyId"), element(&key, "SecretAccessKey"), element(&role, "Arn"));
    for_aws("s3", Message::new("PUT /states")).send(STRICT_MOTO).ok();
    let put = Message::new("PUT /states/a.tfstate").with("content-type", "application/json");
    for_aws("s3", put).body(old_string()).send(STRICT_MOTO).ok();
    Message::new("POST /moto-api/reset-auth")
        .with("content-type", "text/plain")
        .body("0")
        .send(STRICT_MOTO)
        .ok();

    let sandbox = Sandbox::new();
    sandbox.write(
        ".aws/credentials",
        format!(
            "[me]\naws_access_key_id = {id}\naws_secret_access_key = {secret}\n\
         [wrong]\naws_access_key_id = {id}\naws_secret_access_key = hunter2\n"
        ),
    );
    sandbox.write(
        ".aws/config",
        format!("[profile ops]\nrole_arn = {arn}\nsource_profile = me\nregion = us-east-1\n"),
    );
    let (home, endpoint) =
        (sandbox.path("").display().to_string(), format!("http://127.0.0.1:{STRICT_MOTO}"));
    let variables =
        [NO_INSTANCE, ("HOME", &home), ("AWS_ENDPOINT_URL", &endpoint), ("UPSTATE_LOG", "trace")];
    let run = |command: &str, query: &str| {
        let line = format!(
            "{command} s3://states/a.tfstate?use_lockfile=true&{query} --provider random@3.9.0"
        );
        sandbox.run_with(&line, &variables).never_says(secret).never_says("hunter2")
    };

    run("plan", "").exits(1).says("there are no credentials");
    run("plan", "profile=me").exits(1).says("403 AccessDenied");
    run("plan", "profile=wrong").exits(1).says("403 SignatureDoesNotMatch");
    run("plan", "profile=nonesuch").exits(1).says("cannot sign in to AWS");
    run("plan", "profile=ops").exits(0).says("1 pending");
    run("plan", "profile=ops&allowed_account_ids=1").exits(1).says("do not allow the AWS account");
    run("apply --auto-approve", &format!("profile=me&assume_role.role_arn={arn}"))
        .exits(0)
        .says("1 upgraded");
    sandbox.run_with(ROLLBACK, &variables).exits(0).says("1 restored");
}

#[test]
#[ignore = "needs the emulators"]
fn an_account_signs_in_once_and_follows_its_bucket_to_another_region() {
    let store = Store::new(Kind::S3);
    (0..20).for_each(|number| store.put(&format!("{number}.tfstate"), old_string()));
    let port = serve(|request| {
        let is_right = request.header("authorization").contains("/eu-north-1/s3/");
        Some(if is_right {
            request.send(MOTO)
        } else {
            Message::new(301).with("x-amz-bucket-region", "eu-north-1")
        })
    });
    let sandbox = Sandbox::new();
    sandbox.write(
        "keys.json",
        json!({"Version": 1, "AccessKeyId": "test", "SecretAccessKey": "test"}).to_string(),
    );
    sandbox.write(
        "config",
        format!(
            "[default]\ncredential_process = /bin/sh -c 'echo >>calls; /bin/cat keys.json'\n\
         endpoint_url = http://127.0.0.1:{port}\n"
        ),
    );
    let urls: Vec<_> =
        (0..20).map(|number| format!("s3://{}/{number}.tfstate", store.name)).collect();

    let variables = [NO_INSTANCE, ("AWS_CONFIG_FILE", "config"), ("PATH", "/bin")];
    sandbox.run_with(&format!("audit {}", urls.join(" ")), &variables).exits(0).says("20 behind");

    assert_eq!(sandbox.text("calls"), "\n");
}

#[rstest]
#[case::secret(&[("ARM_CLIENT_SECRET", "hunter2-proof")], "1 upgraded")]
#[case::oidc(&[("ARM_USE_OIDC", "true"), ("ARM_OIDC_TOKEN", "hunter2-proof")], "1 upgraded")]
#[case::in_a_pod(
    &[
        ("ARM_USE_AKS_WORKLOAD_IDENTITY", "true"), ("ARM_OIDC_TOKEN", "hunter2-proof"),
        ("ARM_CLIENT_ID", ""), ("AZURE_CLIENT_ID", "app"), ("AZURE_CLIENT_SECRET", "hunter2"),
    ],
    "1 upgraded"
)]
#[case::cli(&[("PATH", ".")], "1 upgraded")]
#[case::wrong_secret(&[("ARM_CLIENT_SECRET", "hunter2")], "401 invalid_client")]
#[case::none(&[("ARM_USE_CLI", "false")], "there are no credentials")]
#[ignore = "needs the emulators"]
fn azure_signs_in_and_fetches_the_accounts_key(
    #[case] variables: &[(&str, &str)],
    #[case] outcome: &str,
) {
    let (store, _, _) = pending(Kind::Azure);
    let mut block = store.block(store.port).1;
    block.as_object_mut().unwrap().remove("access_key");
    block["resource_group_name"] = json!("group");
    let sandbox = fleet(&store.target(None, &block));
    sandbox.write(
        "az",
        "#!/bin/sh\n[ \"$2 $4\" = 'get-access-token --resource=https://127.0.0.1:8443' ] &&\n\
        echo '{\"accessToken\": \"hunter2-management-token\", \"expires_on\": 4000000000}'\n",
    );
    fs::set_permissions(sandbox.path("az"), Permissions::from_mode(0o700)).unwrap();
    let mut command = sandbox.command(APPLY);
    command.envs([
        ("ARM_CLIENT_ID", "app"),
        ("ARM_TENANT_ID", "tenant"),
        ("ARM_SUBSCRIPTION_ID", "sub"),
    ]);
    command.envs(through_stand_ins()).envs(variables.iter().copied()).env("UPSTATE_LOG", "trace");

    Ran::of(command, "").says(outcome).never_says("hunter2");
}

#[test]
#[ignore = "needs the emulators"]
fn azure_takes_a_sas_token() {
    let (store, name, sandbox) = pending(Kind::Azure);
    let (account, end) = ("acct\nrwl\nb\nsco\n", "2099-01-01T00:00:00Z");
    let signed = format!("{account}\n{end}\n\n\n2019-12-12\n");
    let mut openssl = std::process::Command::new("openssl");
    openssl.args(["dgst", "-sha256", "-r", "-hmac", "hunter2-azure-key"]);
    let signature =
        BASE64_STANDARD.encode(hex::decode(&Ran::of(openssl, signed).stdout[..64]).unwrap());
    let escaped: String = url::form_urlencoded::byte_serialize(signature.as_bytes()).collect();
    let token = format!("?sv=2019-12-12&ss=b&srt=sco&sp=rwl&se={end}&sig={escaped}");
    let url = format!(
        "azblob://{}/app?storage_account=acct&domain=127.0.0.1:{}&protocol=http",
        store.name, store.port
    );
    let run = |token: &str| {
        let line = format!("apply {url} --provider random@3.9.0 --auto-approve");
        sandbox
            .run_with(&line, &[("ARM_SAS_TOKEN", token), ("UPSTATE_LOG", "trace")])
            .never_says(&escaped[..8])
    };

    run(&token.replace("rwl", "rw")).exits(1).says("403");
    run(&token).exits(0);

    assert_eq!(store.get(&name), new_string());
}

#[test]
#[ignore = "needs the emulators"]
fn google_exchanges_its_default_credentials_for_one_token() {
    let (store, name, _) = pending(Kind::Gcs);
    let (exchanges, upstream) = (Arc::new(AtomicUsize::new(0)), store.port);
    let counted = Arc::clone(&exchanges);
    let port = serve(move |request| {
        Some(if request.start == "POST /token" && request.text().contains("hunter2-refresh") {
            counted.fetch_add(1, Ordering::SeqCst);
            let token = json!({
                "access_token": "hunter2-token", "token_type": "Bearer", "expires_in": 3600,
            });
            Message::new(200).body(token.to_string())
        } else if request.header("authorization") == "Bearer hunter2-token" {
            request.send(upstream)
        } else {
            Message::new(401)
        })
    });
    let sandbox = Sandbox::new();
    sandbox.write("user.json", json!({
        "type": "authorized_user", "client_id": "app", "client_secret": "hunter2",
        "refresh_token": "hunter2-refresh", "token_uri": format!("http://127.0.0.1:{port}/token"),
    }).to_string());
    let endpoint = format!("http://127.0.0.1:{port}/storage/v1/");
    let run = |line: &str, variable| {
        let variables = [
            NO_INSTANCE,
            ("GOOGLE_STORAGE_CUSTOM_ENDPOINT", &endpoint),
            ("HOME", "."),
            (variable, "user.json"),
        ];
        sandbox.run_with(line, &variables).never_says("hunter2")
    };
    let apply = format!("apply gs://{}/ --provider random@3.9.0 --auto-approve", store.name);

    run(&apply, "UNRELATED").exits(1).says("there are no credentials");
    run(&apply, "GOOGLE_APPLICATION_CREDENTIALS").exits(0);
    assert_eq!((store.get(&name), exchanges.load(Ordering::SeqCst)), (new_string(), 1));
    run(ROLLBACK, "GOOGLE_CREDENTIALS").exits(0).says("1 restored");
}

#[test]
#[ignore = "needs the emulators"]
fn postgres_takes_its_variables_its_password_file_and_tls() {
    let (store, name, sandbox) = pending(Kind::Pg);
    let authority = folder("UPSTATE_SCRATCH").join("ca.pem").display().to_string();
    let (password, trust) = (("PGPASSWORD", "hunter2-pg"), ("PGSSLROOTCERT", &*authority));
    let url = |host: &str, query: &str| {
        format!("postgres://test@{host}:{POSTGRES}/postgres/{}{query}", store.name)
    };
    let plan = |url: String, variables: &[_]| {
        sandbox.run_with(&format!("plan {url}"), variables).never_says("hunter2")
    };

    plan(url("127.0.0.1", ""), &[password])
        .exits(0)
        .says(&format!("/postgres/{}/default", store.name));
    plan(url("127.0.0.1", ""), &[("PGPASSWORD", "hunter2")]).exits(1).says("password is refused");
    plan(url("127.0.0.1", "x"), &[password]).exits(1).says("no such table");
    plan(url("127.0.0.1", "%22;--"), &[password]).exits(1).says("no such table");
    plan(url("127.0.0.1", "?sslmode=verify-full"), &[password]).exits(1).says("certificate");
    plan(url("127.0.0.1", "?sslmode=verify-full"), &[password, trust]).exits(0);
    plan(url("localhost", "?sslmode=verify-full"), &[password, trust]).exits(1).says("certificate");
    plan(url("localhost", "?sslmode=verify-ca"), &[password, trust]).exits(0);

    let with_password = url("127.0.0.1", "/default").replace("test@", "test:hunter2-pg@");
    sandbox.run(&format!("apply {with_password} --provider random@3.9.0 --auto-approve")).exits(0);
    sandbox.write("pgpass", "other:*:*:*:wrong\n127.0.0.1:*:postgres:test:hunter2-pg\n");
    fs::set_permissions(sandbox.path("pgpass"), Permissions::from_mode(0o600)).unwrap();
    sandbox.run_with(ROLLBACK, &[("PGPASSFILE", "pgpass")]).exits(0);
    assert_eq!(store.get(&name), old_string());
}
