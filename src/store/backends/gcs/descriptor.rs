//! The settings of the `gcs` backend, in OpenTofu and in Terraform.

use crate::store::attribute::{Attribute, Locator};
use crate::store::descriptor::{Descriptor, LockRule};
use crate::store::url::destination;

pub(super) const UNIVERSE: &str = "googleapis.com";

pub(super) static DESCRIPTOR: Descriptor = Descriptor {
    name: "gcs",
    schemes: &["gs"],
    attributes: ATTRIBUTES,
    lock: LockRule::Always,
    lock_outlives_process: true,
    accepts_old_bytes: true,
    empty_is_absent: true,
    retries: Some("max_retries"),
};

static ATTRIBUTES: &[Attribute] = &[
    // Where the state is.
    Attribute::text("bucket").locates(Locator::REQUIRED),
    Attribute::text("prefix").locates(Locator::or("").normalised(without_outer_slashes)),
    Attribute::text("universe_domain")
        .variables(&["GOOGLE_BACKEND_UNIVERSE_DOMAIN"])
        .locates(Locator::or(UNIVERSE)),
    Attribute::url("storage_custom_endpoint")
        .variables(&["GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT"])
        .locates(Locator::or("").normalised(destination)),
    // Who signs in.
    Attribute::text("credentials")
        .variables(&["GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_CREDENTIALS"])
        .names_file()
        .secret(),
    Attribute::text("access_token").variables(&["GOOGLE_OAUTH_ACCESS_TOKEN"]).secret(),
    Attribute::text("impersonate_service_account").variables(&[
        "GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT",
        "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT",
    ]),
    Attribute::list("impersonate_service_account_delegates"),
    Attribute::untyped("anonymous"),
    // How objects are written.
    Attribute::text("encryption_key").variables(&["GOOGLE_ENCRYPTION_KEY"]).names_file().secret(),
    Attribute::text("kms_encryption_key").variables(&["GOOGLE_KMS_ENCRYPTION_KEY"]),
    Attribute::untyped("max_retries"),
    // Pulumi's, for signing URLs.
    Attribute::untyped("access_id").ignored(),
    Attribute::untyped("private_key_path").ignored(),
];

fn without_outer_slashes(prefix: &str) -> String {
    let prefix = prefix.trim_start_matches('/');
    prefix.strip_suffix('/').unwrap_or(prefix).to_owned()
}
