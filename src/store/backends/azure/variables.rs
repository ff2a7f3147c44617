//! Terraform signs in by the `ARM_*` variables and Pulumi by the `AZURE_*` ones. A shell may have
//! both, for different accounts, so only one family counts for a target.

use std::collections::HashMap;

use crate::error::Result;
use crate::store::settings::Settings;
use crate::store::tool::Tool;
use crate::system::variable;

/// Each of these chooses a way to sign in. The flags do so when they are true.
const CREDENTIALS: [&str; 6] = [
    "access_key",
    "sas_token",
    "client_secret",
    "client_secret_file_path",
    "client_certificate",
    "client_certificate_path",
];
const METHODS: [&str; 4] = ["use_azuread_auth", "use_oidc", "use_aks_workload_identity", "use_msi"];

/// What is taken from the environment whichever family signs in.
const NOT_ABOUT_SIGNING_IN: [&str; 7] = [
    "storage_account_name",
    "domain",
    "protocol",
    "localemu",
    "cdn",
    "environment",
    "metadata_host",
];

type Values = Vec<(&'static str, Option<String>)>;

/// The settings with Pulumi's variables filled in and Terraform's shut out, where that is right.
pub(super) fn for_target(settings: &Settings) -> Result<Settings> {
    let has_terraforms = CREDENTIALS.iter().any(|name| settings.text(name).is_some())
        || METHODS.iter().any(|name| settings.flag(name).unwrap_or(true));
    let is_given = CREDENTIALS.iter().chain(&METHODS).any(|name| settings.is_given(name));
    let credentials = pulumis_credentials(settings.tool);
    let is_pulumis = match settings.tool {
        Some(Tool::Terraform) => false,
        Some(Tool::Pulumi) => !is_given && (credentials.is_some() || !has_terraforms),
        // A search may find the states of either.
        None => !has_terraforms && credentials.is_some(),
    };
    let identity = [("tenant_id", "AZURE_TENANT_ID"), ("client_id", "AZURE_CLIENT_ID")];
    let identity = identity.map(|(name, holder)| (name, variable(holder)));
    if is_pulumis {
        let kept = NOT_ABOUT_SIGNING_IN.map(|name| (name, settings.text(name)));
        let own = Settings { reads_environment: false, ..settings.clone() };
        return filled(own, [&kept, &identity[..], &credentials.unwrap_or_default()].concat());
    }
    // Kubernetes sets these for a pod, and the tools then read them too.
    let is_in_a_pod = settings.flag("use_aks_workload_identity")?;
    filled(settings.clone(), if is_in_a_pod { identity.to_vec() } else { Vec::new() })
}

/// With each of `values` that nothing else has given.
fn filled(mut settings: Settings, values: Values) -> Result<Settings> {
    for (name, value) in values {
        if settings.text(name).is_none() {
            settings.set(name, value.into())?;
        }
    }
    Ok(settings)
}

/// In Pulumi's order. With none, a managed identity or the Azure CLI signs in.
fn pulumis_credentials(tool: Option<Tool>) -> Option<Values> {
    let one = |name, holder| variable(holder).map(|value| vec![(name, Some(value))]);
    // Pulumi takes the key only together with its account.
    let takes_key = tool.is_none() || variable("AZURE_STORAGE_ACCOUNT").is_some();
    let workload_identity = || {
        let file = variable("AZURE_FEDERATED_TOKEN_FILE")?;
        Some(vec![("use_oidc", Some("true".to_owned())), ("oidc_token_file_path", Some(file))])
    };
    (one("access_key", "AZURE_STORAGE_KEY").filter(|_| takes_key))
        .or_else(|| one("sas_token", "AZURE_STORAGE_SAS_TOKEN"))
        .or_else(in_connection_string)
        .or_else(|| one("client_secret", "AZURE_CLIENT_SECRET"))
        .or_else(|| one("client_certificate_path", "AZURE_CLIENT_CERTIFICATE_PATH"))
        .or_else(workload_identity)
}

fn in_connection_string() -> Option<Values> {
    let text = variable("AZURE_STORAGE_CONNECTION_STRING")
        .or_else(|| variable("AZURE_STORAGEBLOB_CONNECTIONSTRING"))?;
    let parts: HashMap<&str, &str> =
        text.split(';').filter_map(|it| it.trim().split_once('=')).collect();
    let part = |name| parts.get(name).map(|value| (*value).to_owned());
    Some(vec![
        ("storage_account_name", part("AccountName")),
        ("access_key", part("AccountKey")),
        ("sas_token", part("SharedAccessSignature")),
        ("blob_endpoint", part("BlobEndpoint")),
        ("protocol", part("DefaultEndpointsProtocol")),
        ("domain", part("EndpointSuffix").map(|suffix| format!("blob.{suffix}"))),
    ])
}
