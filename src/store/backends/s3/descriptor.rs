//! The settings of the `s3` backend, in OpenTofu and in Terraform.

use crate::store::attribute::{Attribute, Locator, Secrecy};
use crate::store::descriptor::{Descriptor, LockRule};
use crate::store::url::destination;

pub(super) const WORKSPACE_PREFIX: &str = "env:";

pub(super) static DESCRIPTOR: Descriptor = Descriptor {
    name: "s3",
    schemes: &["s3"],
    attributes: ATTRIBUTES,
    lock: LockRule::NamedBy {
        attributes: &["use_lockfile", "dynamodb_table"],
        remedy: "set use_lockfile=true or dynamodb_table=TABLE as its backend block does (in the \
                 URL's query, with -backend-config or in the fleet file), or pass -lock=false if \
                 the block has neither",
    },
    lock_outlives_process: true,
    accepts_old_bytes: true,
    empty_is_absent: true,
    retries: Some("max_retries"),
};

static ATTRIBUTES: &[Attribute] = &[
    // Where the state and its lock are.
    Attribute::text("bucket").locates(Locator::REQUIRED),
    Attribute::text("key").locates(Locator::REQUIRED),
    Attribute::text("workspace_key_prefix").may_be_empty().locates(Locator::or(WORKSPACE_PREFIX)),
    Attribute::flag("use_lockfile").pinned(),
    Attribute::text("dynamodb_table").pinned(),
    Attribute::flag("use_path_style").pinned(),
    Attribute::untyped("disable_ssl").pinned(),
    Attribute::text("region").variables(&["AWS_REGION", "AWS_DEFAULT_REGION"]).pinned(),
    Attribute::object("endpoints"),
    Attribute::url("endpoints.s3")
        .variables(&["AWS_ENDPOINT_URL_S3", "AWS_S3_ENDPOINT", "AWS_ENDPOINT_URL"])
        .locates(Locator::or("").normalised(destination)),
    Attribute::url("endpoints.dynamodb")
        .variables(&["AWS_ENDPOINT_URL_DYNAMODB", "AWS_DYNAMODB_ENDPOINT", "AWS_ENDPOINT_URL"])
        .pinned(),
    // Who signs in.
    Attribute::text("access_key").secret(),
    Attribute::text("secret_key").secret(),
    Attribute::text("token").secret(),
    Attribute::text("profile"),
    Attribute::untyped("anonymous"),
    Attribute::set("shared_config_files").names_file(),
    Attribute::set("shared_credentials_files").names_file(),
    Attribute::flag("skip_metadata_api_check"),
    Attribute::text("sts_region"),
    Attribute::url("endpoints.sts").variables(&[
        "AWS_ENDPOINT_URL_STS",
        "AWS_STS_ENDPOINT",
        "AWS_ENDPOINT_URL",
    ]),
    Attribute::set("allowed_account_ids"),
    Attribute::set("forbidden_account_ids"),
    Attribute::untyped("iam_role"),
    Attribute::object("assume_role"),
    Attribute::text("assume_role.role_arn"),
    Attribute::text("assume_role.duration"),
    Attribute::text("assume_role.session_name"),
    Attribute::text("assume_role.policy").private(),
    Attribute::set("assume_role.policy_arns"),
    Attribute::map("assume_role.tags"),
    Attribute::text("assume_role.external_id").private(),
    Attribute::object("assume_role_with_web_identity"),
    Attribute::text("assume_role_with_web_identity.role_arn"),
    Attribute::text("assume_role_with_web_identity.session_name"),
    Attribute::text("assume_role_with_web_identity.policy").private(),
    Attribute::set("assume_role_with_web_identity.policy_arns"),
    Attribute::text("assume_role_with_web_identity.web_identity_token_file")
        .variables(&["AWS_WEB_IDENTITY_TOKEN_FILE"])
        .names_file(),
    // How objects are written.
    Attribute::flag("encrypt"),
    Attribute::text("kms_key_id"),
    Attribute::text("sse_customer_key").variables(&["AWS_SSE_CUSTOMER_KEY"]).secret(),
    Attribute::text("acl"),
    Attribute::map("state_tags"),
    Attribute::map("lock_tags"),
    Attribute::untyped("keep_tags"),
    Attribute::untyped("ssetype"),
    Attribute::flag("skip_s3_checksum"),
    Attribute::untyped("request_checksum_calculation")
        .variables(&["AWS_REQUEST_CHECKSUM_CALCULATION"]),
    // How to connect.
    Attribute::number("max_retries"),
    Attribute::flag("insecure"),
    Attribute::text("custom_ca_bundle").variables(&["AWS_CA_BUNDLE"]).names_file(),
    Attribute::text("http_proxy").secrecy(Secrecy::SecretUrl),
    Attribute::text("https_proxy").secrecy(Secrecy::SecretUrl),
    Attribute::text("no_proxy"),
    Attribute::flag("use_fips_endpoint").variables(&["AWS_USE_FIPS_ENDPOINT"]),
    Attribute::flag("use_dualstack_endpoint").variables(&["AWS_USE_DUALSTACK_ENDPOINT"]),
    // Of no use to upstate.
    Attribute::flag("skip_credentials_validation").ignored(),
    Attribute::flag("skip_region_validation").ignored(),
    Attribute::flag("skip_requesting_account_id").ignored(),
    Attribute::text("retry_mode").ignored(),
    Attribute::url("endpoints.iam").ignored(),
    Attribute::url("endpoints.sso").ignored(),
    Attribute::url("iam_endpoint").ignored(),
    Attribute::url("ec2_metadata_service_endpoint").ignored(),
    Attribute::text("ec2_metadata_service_endpoint_mode").ignored(),
    Attribute::set("assume_role.transitive_tag_keys").ignored(),
    Attribute::text("assume_role.source_identity").ignored(),
    Attribute::set("assume_role_transitive_tag_keys").ignored(),
    Attribute::text("assume_role_with_web_identity.duration").ignored(),
    Attribute::text("assume_role_with_web_identity.web_identity_token").secret().ignored(),
    Attribute::untyped("use_legacy_workflow").ignored(),
    Attribute::untyped("awssdk").ignored(),
    Attribute::untyped("hostname_immutable").ignored(),
    Attribute::untyped("accelerate").ignored(),
    Attribute::untyped("rate_limiter_capacity").ignored(),
    Attribute::untyped("response_checksum_validation").ignored(),
    // Deprecated names.
    Attribute::url("endpoint").alias_of("endpoints.s3"),
    Attribute::url("dynamodb_endpoint").alias_of("endpoints.dynamodb"),
    Attribute::url("sts_endpoint").alias_of("endpoints.sts"),
    Attribute::flag("force_path_style").alias_of("use_path_style"),
    Attribute::untyped("lock_table").alias_of("dynamodb_table"),
    Attribute::text("shared_credentials_file").alias_of("shared_credentials_files"),
    Attribute::text("role_arn").alias_of("assume_role.role_arn"),
    Attribute::text("session_name").alias_of("assume_role.session_name"),
    Attribute::text("external_id").private().alias_of("assume_role.external_id"),
    Attribute::number("assume_role_duration_seconds").alias_of("assume_role.duration"),
    Attribute::text("assume_role_policy").private().alias_of("assume_role.policy"),
    Attribute::set("assume_role_policy_arns").alias_of("assume_role.policy_arns"),
    Attribute::map("assume_role_tags").alias_of("assume_role.tags"),
    // Pulumi's names.
    Attribute::untyped("s3ForcePathStyle").alias_of("use_path_style"),
    Attribute::untyped("disableSSL").alias_of("disable_ssl"),
    Attribute::untyped("disable_https").alias_of("disable_ssl"),
    Attribute::untyped("kmskeyid").alias_of("kms_key_id"),
    Attribute::untyped("role").alias_of("assume_role.role_arn"),
    Attribute::untyped("fips").alias_of("use_fips_endpoint"),
    Attribute::untyped("dualstack").alias_of("use_dualstack_endpoint"),
];
