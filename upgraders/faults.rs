//! What cannot be relied on in the providers themselves. Each row was seen in a real binary.

use semver::Version;

const CONFIGURATION: &str = "it needs a configured provider";
const CLOUD: &str = "it calls the cloud";
const WRONG_ID: &str = "it takes the id for that of another type";

/// Why an unconfigured binary must not be asked for the steps from `stored`.
pub(crate) fn must_not_run(
    resource_type: &str,
    stored: u64,
    is_flat: bool,
) -> Option<&'static str> {
    match (resource_type, stored, is_flat) {
        // It would answer with an ARN that has no partition and no account.
        ("aws_flow_log", 0, _) => Some("it needs the account and the region"),
        ("aws_dx_gateway_association", 0 | 1, _)
        | ("google_kms_crypto_key", 0, _)
        | ("google_project", 0, true) => Some(CONFIGURATION),
        ("aws_ecs_task_definition" | "cloudflare_record", 0, true)
        | ("google_compute_instance", 0..=4, true) => Some(CLOUD),
        _ => of_azurerm(resource_type.strip_prefix("azurerm_")?, stored),
    }
}

fn of_azurerm(name: &str, stored: u64) -> Option<&'static str> {
    match (name, stored) {
        ("storage_blob" | "storage_container" | "storage_queue", 0)
        | ("storage_share" | "storage_table", 0 | 1)
        | ("app_configuration_feature" | "maintenance_configuration", 0)
        | ("app_configuration_key" | "container_registry" | "log_analytics_workspace", 0 | 1) => {
            Some(CONFIGURATION)
        }
        ("api_management_policy" | "dns_zone" | "virtual_machine_scale_set", 0) => Some(CLOUD),
        ("healthcare_medtech_service" | "stream_analytics_cluster", 0) => Some(WRONG_ID),
        _ => None,
    }
}

/// Whether an unconfigured binary crashes on the type's old identities, or answers with none.
pub(crate) fn identity_needs_configuration(resource_type: &str) -> bool {
    matches!(
        resource_type,
        "aws_ec2_image_block_public_access"
            | "aws_ec2_serial_console_access"
            | "kubernetes_manifest"
    )
}

/// Whether the steps from `stored` fail in a recorded release, even when it is configured.
pub(crate) fn is_broken(
    resource_type: &str,
    stored: u64,
    is_flat: bool,
    release: &Version,
) -> bool {
    let since = match (resource_type, stored, is_flat) {
        ("aws_batch_job_queue", 0, _) => Version::new(6, 0, 0),
        ("aws_dynamodb_table", 0, true) => Version::new(6, 46, 0),
        ("azurerm_container_registry", 0 | 1, _) => Version::new(2, 99, 0),
        ("azurerm_healthcare_medtech_service" | "azurerm_stream_analytics_cluster", 0, _) => {
            Version::new(3, 62, 1)
        }
        _ => return false,
    };
    *release >= since
}

/// Whether asking the release for its identity schemas is an error, which Terraform does not survive.
pub(crate) fn identity_schemas_fail(provider: &str, release: &Version) -> bool {
    provider == "kubernetes" && *release == Version::new(2, 37, 0)
}

/// The attribute that tells a provider where to look for an object, in place of its own settings.
/// No refresh brings it back: the object seems to be gone, and is created again.
pub(crate) fn locating_attribute(provider: &str) -> Option<&'static str> {
    (provider == "aws").then_some("region")
}
