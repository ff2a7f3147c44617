//! The attributes of the backends that upstate knows: their types, and which are harmless to show.
//!
//! Each table joins those of OpenTofu and Terraform. Any other attribute is taken for a secret, and
//! gets its type from the record.

use serde_json::{Map, Value as Json};

use crate::config::{EvalError, Type, Value};

pub(super) type AttributeValues = Map<String, Json>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Text,
    Flag,
    Number,
    Set,
    List,
    Map,
    Object,
    Unknown,
}

/// How much of a value may be shown.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Secrecy {
    Open,
    /// All but its user, password, query and fragment.
    Url,
    Secret,
}

/// Attributes of one shape and secrecy. A nested one is written `outer.inner`.
type Group = (Shape, Secrecy, &'static str);

use Secrecy::{Open, Secret, Url};

const LOCAL: &[Group] = &[(Shape::Text, Open, "path workspace_dir")];

const S3: &[Group] = &[
    (
        Shape::Text,
        Open,
        "acl assume_role.duration assume_role.role_arn assume_role.session_name \
         assume_role.source_identity assume_role_with_web_identity.duration \
         assume_role_with_web_identity.role_arn assume_role_with_web_identity.session_name \
         assume_role_with_web_identity.web_identity_token_file bucket custom_ca_bundle \
         dynamodb_table ec2_metadata_service_endpoint_mode key kms_key_id no_proxy profile region \
         retry_mode role_arn session_name shared_credentials_file sts_region workspace_key_prefix",
    ),
    (
        Shape::Text,
        Url,
        "dynamodb_endpoint ec2_metadata_service_endpoint endpoint endpoints.dynamodb endpoints.iam \
         endpoints.s3 endpoints.sso endpoints.sts http_proxy https_proxy iam_endpoint sts_endpoint",
    ),
    (
        Shape::Text,
        Secret,
        "access_key assume_role.external_id assume_role.policy assume_role_policy \
         assume_role_with_web_identity.policy assume_role_with_web_identity.web_identity_token \
         external_id secret_key sse_customer_key token",
    ),
    (
        Shape::Flag,
        Open,
        "encrypt force_path_style insecure skip_credentials_validation skip_metadata_api_check \
         skip_region_validation skip_requesting_account_id skip_s3_checksum use_dualstack_endpoint \
         use_fips_endpoint use_lockfile use_path_style",
    ),
    (Shape::Number, Open, "assume_role_duration_seconds max_retries"),
    (
        Shape::Set,
        Open,
        "allowed_account_ids assume_role.policy_arns assume_role.transitive_tag_keys \
         assume_role_policy_arns assume_role_transitive_tag_keys \
         assume_role_with_web_identity.policy_arns forbidden_account_ids shared_config_files \
         shared_credentials_files",
    ),
    (Shape::Map, Open, "assume_role.tags assume_role_tags lock_tags state_tags"),
    (Shape::Object, Open, "assume_role assume_role_with_web_identity endpoints"),
];

const AZURERM: &[Group] = &[
    (
        Shape::Text,
        Open,
        "client_certificate_path client_id client_id_file_path client_secret_file_path \
         container_name environment key metadata_host oidc_token_file_path resource_group_name \
         storage_account_name subscription_id tenant_id",
    ),
    (Shape::Text, Url, "endpoint msi_endpoint oidc_request_url"),
    (
        Shape::Text,
        Secret,
        "access_key client_certificate client_certificate_password client_secret \
         oidc_request_token oidc_token sas_token",
    ),
    (
        Shape::Flag,
        Open,
        "lookup_blob_endpoint snapshot use_aks_workload_identity use_azuread_auth use_cli use_msi \
         use_oidc",
    ),
    (Shape::Number, Open, "timeout_seconds"),
];

const GCS: &[Group] = &[
    (
        Shape::Text,
        Open,
        "bucket impersonate_service_account kms_encryption_key prefix universe_domain",
    ),
    (Shape::Text, Url, "storage_custom_endpoint"),
    (Shape::Text, Secret, "access_token credentials encryption_key"),
    (Shape::List, Open, "impersonate_service_account_delegates"),
];

const PG: &[Group] = &[
    (Shape::Text, Open, "index_name schema_name table_name"),
    (Shape::Text, Secret, "conn_str"),
    (Shape::Flag, Open, "skip_index_creation skip_schema_creation skip_table_creation"),
];

const HTTP: &[Group] = &[
    (Shape::Text, Open, "lock_method unlock_method update_method"),
    (Shape::Text, Url, "address lock_address unlock_address"),
    (
        Shape::Text,
        Secret,
        "client_ca_certificate_pem client_certificate_pem client_private_key_pem password username",
    ),
    (Shape::Flag, Open, "skip_cert_verification"),
    (Shape::Number, Open, "retry_max retry_wait_max retry_wait_min"),
    (Shape::Map, Secret, "headers"),
];

const HOSTED: &[Group] = &[(
    Shape::Text,
    Open,
    "hostname organization workspaces.name workspaces.prefix workspaces.project",
)];

pub(super) const MASK: &str = "(hidden)";

#[derive(Clone, Copy, Default)]
pub(super) struct Schema(&'static [Group]);

impl Schema {
    pub(super) fn of(backend: &str) -> Self {
        Self(match backend {
            "local" => LOCAL,
            "s3" => S3,
            "azurerm" => AZURERM,
            "gcs" => GCS,
            "pg" => PG,
            "http" => HTTP,
            "cloud" | "remote" => HOSTED,
            _ => &[],
        })
    }

    fn group(self, path: &str) -> Option<&'static Group> {
        self.0.iter().find(|(_, _, names)| names.split(' ').any(|name| name == path))
    }

    pub(super) fn shape(self, path: &str, recorded: Option<&Json>) -> Shape {
        match (self.group(path), recorded) {
            (Some((shape, ..)), _) => *shape,
            (None, Some(Json::String(_))) => Shape::Text,
            (None, Some(Json::Bool(_))) => Shape::Flag,
            (None, Some(Json::Number(_))) => Shape::Number,
            _ => Shape::Unknown,
        }
    }

    /// The value as the record would hold it.
    pub(super) fn convert(
        self,
        path: &str,
        value: &Value,
        recorded: Option<&Json>,
    ) -> Result<Json, EvalError> {
        let text = || Box::new(Type::String);
        let wanted = match (self.shape(path, recorded), value) {
            (_, Value::Null) => Type::Any,
            (Shape::Text, _) => Type::String,
            (Shape::Flag, _) => Type::Bool,
            (Shape::Number, _) => Type::Number,
            (Shape::Set, _) => Type::Set(text()),
            (Shape::List, _) => Type::List(text()),
            (Shape::Map, _) => Type::Map(text()),
            (Shape::Unknown, _) if recorded.is_some_and(is_typed) => {
                let mut typed = recorded.cloned().unwrap_or_default();
                typed["value"] = value.to_json();
                return Ok(typed);
            }
            // The record does not say whether an array is a set, which it keeps sorted.
            (Shape::Unknown, Value::List(_)) => {
                let set = Type::Set(text()).convert(value);
                let is_set = set.is_ok_and(|set| Some(&set.to_json()) == recorded);
                if is_set { Type::Set(text()) } else { Type::Any }
            }
            // Older backends keep a nested block as a list of one.
            (Shape::Unknown, Value::Map(_)) if recorded.is_some_and(Json::is_array) => {
                let first = recorded.and_then(|list| list.get(0)).filter(|it| it.is_object());
                return Ok(Json::Array(vec![self.convert(path, value, first)?]));
            }
            (shape @ Shape::Object, _) | (shape @ Shape::Unknown, Value::Map(_)) => {
                let known = recorded.and_then(Json::as_object);
                let mut object = Map::new();
                for (name, member) in value.members()? {
                    let recorded = known.and_then(|known| known.get(name));
                    // The tools drop what a nested object has too much.
                    if shape == Shape::Unknown || known.is_none() || recorded.is_some() {
                        let member = self.convert(&format!("{path}.{name}"), member, recorded)?;
                        object.insert(name.clone(), member);
                    }
                }
                return Ok(object.into());
            }
            (Shape::Unknown, _) => Type::Any,
        };
        Ok(wanted.convert(value)?.to_json())
    }

    /// The value with all that may be secret masked.
    pub(super) fn masked(self, path: &str, value: &Json) -> Json {
        match (self.group(path), value) {
            (_, Json::Null) => Json::Null,
            (Some((Shape::Object, ..)), Json::Object(members)) => {
                let inner = |name, member| self.masked(&format!("{path}.{name}"), member);
                members.iter().map(|(name, member)| (name.clone(), inner(name, member))).collect()
            }
            (Some((shape, Open, _)), _) if *shape != Shape::Object => value.clone(),
            (Some((_, Url, _)), Json::String(url)) => masked_url(url).into(),
            _ => MASK.into(),
        }
    }
}

/// An attribute of any type, such as the `tags` of Terraform's `cloud`, is recorded with its type.
fn is_typed(recorded: &Json) -> bool {
    let has = |name| recorded.get(name).is_some();
    recorded.as_object().is_some_and(|members| members.len() == 2) && has("value") && has("type")
}

/// This goes by the text alone, since a URL with a raw password in it may parse as another URL.
fn masked_url(url: &str) -> String {
    let (scheme, rest) = url.split_at(
        ["http://", "https://"].iter().find(|it| url.starts_with(*it)).map_or(0, |it| it.len()),
    );
    let (shown, hidden) = rest.split_at(rest.find(['?', '#']).unwrap_or(rest.len()));
    let tail = hidden.get(..1).map(|mark| format!("{mark}{MASK}")).unwrap_or_default();
    match shown.rsplit_once('@') {
        _ if hidden.contains('@') => MASK.to_owned(),
        Some((_, place)) => format!("{scheme}{MASK}@{place}{tail}"),
        None => format!("{scheme}{shown}{tail}"),
    }
}

/// Without the members that are null, at any depth: unset and null are the same.
pub(super) fn without_nulls(settings: &AttributeValues) -> AttributeValues {
    fn pruned(value: &Json) -> Json {
        match value {
            Json::Object(members) => without_nulls(members).into(),
            Json::Array(items) => items.iter().map(pruned).collect(),
            scalar => scalar.clone(),
        }
    }
    let set = settings.iter().filter(|(_, value)| !value.is_null());
    set.map(|(name, value)| (name.clone(), pruned(value))).collect()
}
