//! The settings of the `azurerm` backend, in OpenTofu and in Terraform.

use crate::store::attribute::{Attribute, Locator, Secrecy};
use crate::store::descriptor::{Descriptor, LockRule};

pub(super) static DESCRIPTOR: Descriptor = Descriptor {
    name: "azurerm",
    schemes: &["azblob"],
    attributes: ATTRIBUTES,
    lock: LockRule::Always,
    lock_outlives_process: true,
    accepts_old_bytes: true,
    empty_is_absent: true,
    retries: Some("max_retries"),
};

static ATTRIBUTES: &[Attribute] = &[
    // Where the state is.
    Attribute::text("storage_account_name")
        .pulumi_variables(&["AZURE_STORAGE_ACCOUNT"])
        .locates(Locator::REQUIRED),
    Attribute::text("container_name").locates(Locator::REQUIRED),
    Attribute::text("key").locates(Locator::REQUIRED),
    Attribute::untyped("blob_endpoint").secrecy(Secrecy::Url).pinned(),
    Attribute::untyped("domain").pulumi_variables(&["AZURE_STORAGE_DOMAIN"]).pinned(),
    Attribute::untyped("protocol").pulumi_variables(&["AZURE_STORAGE_PROTOCOL"]).pinned(),
    Attribute::untyped("localemu").pulumi_variables(&["AZURE_STORAGE_IS_LOCAL_EMULATOR"]).pinned(),
    Attribute::untyped("cdn").pulumi_variables(&["AZURE_STORAGE_IS_CDN"]).pinned(),
    Attribute::text("environment").variables(&["ARM_ENVIRONMENT"]).locates(Locator::or("public")),
    Attribute::text("metadata_host")
        .variables(&["ARM_METADATA_HOSTNAME", "ARM_METADATA_HOST"])
        .locates(Locator::or("")),
    // Who signs in.
    Attribute::text("access_key").variables(&["ARM_ACCESS_KEY"]).secret(),
    Attribute::text("sas_token").variables(&["ARM_SAS_TOKEN"]).secret(),
    Attribute::text("resource_group_name"),
    Attribute::text("subscription_id").variables(&["ARM_SUBSCRIPTION_ID"]),
    Attribute::text("tenant_id").variables(&["ARM_TENANT_ID"]),
    Attribute::text("client_id").variables(&["ARM_CLIENT_ID"]),
    Attribute::text("client_id_file_path").variables(&["ARM_CLIENT_ID_FILE_PATH"]).names_file(),
    Attribute::text("client_secret").variables(&["ARM_CLIENT_SECRET"]).secret(),
    Attribute::text("client_secret_file_path")
        .variables(&["ARM_CLIENT_SECRET_FILE_PATH"])
        .names_file(),
    Attribute::text("client_certificate").variables(&["ARM_CLIENT_CERTIFICATE"]).secret(),
    Attribute::text("client_certificate_path")
        .variables(&["ARM_CLIENT_CERTIFICATE_PATH"])
        .names_file(),
    Attribute::flag("use_azuread_auth").variables(&["ARM_USE_AZUREAD"]),
    Attribute::flag("use_cli").variables(&["ARM_USE_CLI"]),
    Attribute::flag("use_msi").variables(&["ARM_USE_MSI"]),
    Attribute::url("msi_endpoint").variables(&["ARM_MSI_ENDPOINT"]),
    Attribute::flag("use_aks_workload_identity").variables(&["ARM_USE_AKS_WORKLOAD_IDENTITY"]),
    Attribute::flag("use_oidc").variables(&["ARM_USE_OIDC"]),
    Attribute::text("oidc_token").variables(&["ARM_OIDC_TOKEN"]).secret(),
    Attribute::text("oidc_token_file_path")
        .variables(&["ARM_OIDC_TOKEN_FILE_PATH", "AZURE_FEDERATED_TOKEN_FILE"])
        .names_file(),
    Attribute::text("oidc_request_url")
        .variables(&[
            "ARM_OIDC_REQUEST_URL",
            "ACTIONS_ID_TOKEN_REQUEST_URL",
            "SYSTEM_OIDCREQUESTURI",
        ])
        .secrecy(Secrecy::SecretUrl),
    Attribute::text("oidc_request_token")
        .variables(&[
            "ARM_OIDC_REQUEST_TOKEN",
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
            "SYSTEM_ACCESSTOKEN",
        ])
        .secret(),
    Attribute::untyped("ado_service_connection_id").variables(&[
        "ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID",
        "ARM_OIDC_AZURE_SERVICE_CONNECTION_ID",
        "AZURESUBSCRIPTION_SERVICE_CONNECTION_ID",
    ]),
    // How blobs are written.
    Attribute::flag("snapshot").variables(&["ARM_SNAPSHOT"]),
    Attribute::untyped("encryption_scope").variables(&["ARM_ENCRYPTION_SCOPE"]),
    Attribute::untyped("customer_provided_key").variables(&["ARM_CUSTOMER_PROVIDED_KEY"]).secret(),
    Attribute::untyped("keep_tags"),
    Attribute::untyped("max_retries"),
    // Of no use to upstate.
    Attribute::url("endpoint").ignored(),
    Attribute::number("timeout_seconds").ignored(),
    Attribute::flag("lookup_blob_endpoint").ignored(),
    Attribute::text("client_certificate_password").secret().ignored(),
    // Pulumi's name, and Terraform's.
    Attribute::untyped("storage_account").alias_of("storage_account_name"),
    Attribute::untyped("ado_pipeline_service_connection_id").alias_of("ado_service_connection_id"),
];
