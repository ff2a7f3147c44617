//! The settings of the `cloud` block and of the `remote` backend.

use crate::store::attribute::Attribute;
use crate::store::descriptor::{Descriptor, LockRule};

const SHARED: Descriptor = Descriptor {
    name: "",
    schemes: &[],
    attributes: &[],
    lock: LockRule::Always,
    lock_outlives_process: true,
    accepts_old_bytes: false,
    empty_is_absent: true,
    retries: Some("max_retries"),
};

pub(super) static CLOUD: Descriptor = Descriptor {
    name: "cloud",
    attributes: &[
        Attribute::text("hostname").variables(&["TF_CLOUD_HOSTNAME"]).pinned(),
        Attribute::text("organization").variables(&["TF_CLOUD_ORGANIZATION"]).pinned(),
        Attribute::untyped("workspaces"),
        Attribute::text("workspaces.name"),
        Attribute::untyped("workspaces.tags"),
        Attribute::text("workspaces.project").variables(&["TF_CLOUD_PROJECT"]),
        Attribute::untyped("token").secret(),
        Attribute::untyped("max_retries"),
    ],
    ..SHARED
};

pub(super) static REMOTE: Descriptor = Descriptor {
    name: "remote",
    schemes: &["tfe"],
    attributes: &[
        Attribute::text("hostname").pinned(),
        Attribute::text("organization").pinned(),
        Attribute::untyped("workspaces"),
        Attribute::text("workspaces.name"),
        Attribute::text("workspaces.prefix"),
        Attribute::untyped("workspaces.tags"),
        Attribute::text("workspaces.project"),
        Attribute::untyped("token").secret(),
        Attribute::untyped("max_retries"),
    ],
    ..SHARED
};
