//! The settings of the `http` backend, in OpenTofu and in Terraform.

use crate::store::attribute::{Attribute, ForOneState, Locator};
use crate::store::descriptor::{Descriptor, LockRule};
use crate::store::url::destination;

pub(super) static DESCRIPTOR: Descriptor = Descriptor {
    name: "http",
    schemes: &["http", "https"],
    attributes: ATTRIBUTES,
    lock: LockRule::NamedBy {
        attributes: &["lock_address"],
        remedy: "pass -backend-config=lock_address=URL and -backend-config=unlock_address=URL as \
                 its backend block has them, or -lock=false",
    },
    lock_outlives_process: true,
    accepts_old_bytes: true,
    empty_is_absent: true,
    retries: Some("retry_max"),
};

const OF_ITS_ADDRESS: ForOneState = ForOneState {
    state: "address",
    fits: |lock, address| matches!(lock.strip_prefix(address), Some("" | "/lock" | "/unlock")),
};

static ATTRIBUTES: &[Attribute] = &[
    // Where the state and its lock are.
    Attribute::url("address")
        .variables(&["TF_HTTP_ADDRESS"])
        .locates(Locator::REQUIRED.normalised(destination)),
    Attribute::text("update_method").variables(&["TF_HTTP_UPDATE_METHOD"]).pinned(),
    Attribute::url("lock_address")
        .variables(&["TF_HTTP_LOCK_ADDRESS"])
        .for_one_state(OF_ITS_ADDRESS)
        .pinned(),
    Attribute::text("lock_method").variables(&["TF_HTTP_LOCK_METHOD"]).pinned(),
    Attribute::url("unlock_address")
        .variables(&["TF_HTTP_UNLOCK_ADDRESS"])
        .for_one_state(OF_ITS_ADDRESS)
        .pinned(),
    Attribute::text("unlock_method").variables(&["TF_HTTP_UNLOCK_METHOD"]).pinned(),
    // Who signs in.
    Attribute::text("username").variables(&["TF_HTTP_USERNAME"]).secret(),
    Attribute::text("password").variables(&["TF_HTTP_PASSWORD"]).secret(),
    Attribute::map("headers").secret(),
    Attribute::text("client_certificate_pem")
        .variables(&["TF_HTTP_CLIENT_CERTIFICATE_PEM"])
        .private(),
    Attribute::text("client_private_key_pem")
        .variables(&["TF_HTTP_CLIENT_PRIVATE_KEY_PEM"])
        .secret(),
    // How to connect.
    Attribute::text("client_ca_certificate_pem")
        .variables(&["TF_HTTP_CLIENT_CA_CERTIFICATE_PEM"])
        .private(),
    Attribute::flag("skip_cert_verification"),
    Attribute::number("retry_max").variables(&["TF_HTTP_RETRY_MAX"]),
    Attribute::number("retry_wait_min").ignored(),
    Attribute::number("retry_wait_max").ignored(),
];
