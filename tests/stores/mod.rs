//! The remote stores. What needs only a mock runs always, and the rest by `scripts/test-stores`.

/// Makes tests of a function that takes a `Kind`: one for each store, or for those listed.
/// Those after the `;` need neither an emulator nor a certificate, and always run.
/// `with tools` stands for the stores of OpenTofu.
macro_rules! on_stores {
    ($test:ident) => {
        on_stores!($test: s3 dynamodb azure gcs pg tfe; http pulumi);
    };
    ($test:ident with tools) => {
        on_stores!($test: s3 dynamodb azure gcs pg http tfe;);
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
mod answers;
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
mod pulumi_cloud;
mod recorder;
mod repairs;
mod repository;
mod s3_keys;
mod s3_requests;
mod secrets;
pub(crate) mod servers;
mod signing;
mod suite;
mod terraform;
mod terragrunt;
mod tfe;
mod via_tool;
mod wire;
