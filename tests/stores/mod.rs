//! The remote stores. What needs only a mock runs always, and the rest by `scripts/test-stores`.

/// Makes tests of a function that takes a `Kind`: one for each store, or for those listed.
/// The HTTP backend needs no emulator, so its test is ignored only after `with tools`.
macro_rules! on_stores {
    ($test:ident) => {
        on_stores!($test: s3 dynamodb azure gcs pg; http);
    };
    ($test:ident with tools) => {
        on_stores!($test: s3 dynamodb azure gcs pg http;);
    };
    ($test:ident: $($emulated:ident)*; $($mocked:ident)*) => {
        mod $test {
            $(#[test]
            #[ignore = "needs the emulators"]
            fn $emulated() {
                super::$test(super::Kind::named(stringify!($emulated)));
            })*
            $(#[test]
            fn $mocked() {
                super::$test(super::Kind::named(stringify!($mocked)));
            })*
        }
    };
}

mod accounts;
mod aws_sign_in;
mod azure_requests;
mod certificates;
mod check;
mod faults;
mod fleet_file;
mod gcs_requests;
mod http;
mod many;
mod objects;
mod opentofu;
mod proxy;
mod recorder;
mod repairs;
mod repository;
mod s3_keys;
mod s3_requests;
mod secrets;
mod servers;
mod signing;
mod suite;
mod terraform;
mod wire;
