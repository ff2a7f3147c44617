//! Attributes that Terraform's backends once had.
//!
//! A record lists every attribute that its writer knew, set or not. A Terraform that has dropped
//! one of them cannot decode the record, and takes the backend for changed.

use super::store_config::StoreConfig;

/// By backend, those that Terraform 1.15 does not have.
const DROPPED: [(&str, &str); 3] = [
    (
        "s3",
        "assume_role_duration_seconds assume_role_policy assume_role_policy_arns assume_role_tags \
         assume_role_transitive_tag_keys external_id lock_table role_arn session_name \
         skip_get_ec2_platforms use_legacy_workflow",
    ),
    (
        "azurerm",
        "arm_client_id arm_client_secret arm_subscription_id arm_tenant_id use_microsoft_graph",
    ),
    ("gcs", "path project region"),
];

/// The attributes of a record that a newer Terraform does not know.
pub(super) fn in_record(record: &StoreConfig) -> Vec<&'static str> {
    // Terraform gained this as it dropped the others, so a record with both is OpenTofu's.
    if record.provider.is_some() || record.settings.contains_key("use_lockfile") {
        return Vec::new();
    }
    let of_backend = DROPPED.iter().filter(|(backend, _)| *backend == record.kind);
    let names = of_backend.flat_map(|(_, names)| names.split(' '));
    names.filter(|name| record.settings.contains_key(*name)).collect()
}
