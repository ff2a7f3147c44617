//! Servers' certificates of the kinds that OpenSSL's short recipes make. OpenTofu decides what is right.

use std::fs;

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::json;

use super::opentofu::{directory, read_by_both};
use super::servers::*;
use super::wire::{Message, serve_tls};

/// A second PostgreSQL, whose certificate is of X.509 version 1 and is from the authority.
const OLD_POSTGRES: u16 = 5545;

#[rstest]
#[case::its_own_authority("own", "own", "127.0.0.1", 0)]
#[case::under_another_name("own", "own", "localhost", 1)]
#[case::expired("expired", "expired", "127.0.0.1", 1)]
#[case::not_the_one_that_is_trusted("own", "expired", "127.0.0.1", 1)]
#[case::trusted_only_by_the_system("server", "own", "127.0.0.1", 1)]
#[case::from_the_authority("server", "ca", "127.0.0.1", 0)]
#[ignore = "needs the emulators"]
fn over_https(#[case] served: &str, #[case] trusted: &str, #[case] host: &str, #[case] code: i32) {
    let scratch = folder("UPSTATE_SCRATCH");
    let port = serve_tls(&scratch.join(served), |_| Some(Message::new(404)));
    let pem = fs::read_to_string(scratch.join(format!("{trusted}.pem"))).unwrap();
    let address = format!("https://{host}:{port}/a");
    let sandbox = directory(
        "http",
        &json!({"address": address, "client_ca_certificate_pem": pem, "retry_max": 0}),
    );
    let system = scratch.join("ca.pem");

    let codes =
        read_by_both(&sandbox, &[("SSL_CERT_FILE", system.to_str().unwrap())], |ran| ran.code);

    assert_eq!(codes, [code; 2]);
}

#[rstest]
#[case("require", None, 0)]
#[case("verify-ca", Some("ca"), 0)]
#[case("verify-ca", Some("impostor"), 1)]
#[case("verify-full", Some("ca"), 1)]
#[ignore = "needs the emulators"]
fn of_version_1_on_postgres(#[case] mode: &str, #[case] trusted: Option<&str>, #[case] code: i32) {
    let mut address =
        format!("postgres://test:hunter2-pg@127.0.0.1:{OLD_POSTGRES}/postgres?sslmode={mode}");
    if let Some(name) = trusted {
        address += &format!("&sslrootcert={}/{name}.pem", folder("UPSTATE_SCRATCH").display());
    }
    let sandbox = directory("pg", &json!({"conn_str": address}));
    // Two at once would trip over each other as they make the table.
    static ONE_AT_A_TIME: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();

    let codes = read_by_both(&sandbox, &[], |ran| {
        if code == 1 { ran.says("certificate").code } else { ran.code }
    });

    assert_eq!(codes, [code; 2]);
}
