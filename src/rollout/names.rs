//! How providers are named in flag files and options.

/// In a stage or a list of providers: all of them.
pub(crate) const EVERY_PROVIDER: &str = "*";

/// A provider's Terraform name, from its Terraform or Pulumi name in any letter case.
pub(crate) fn terraform_name(provider: &str) -> String {
    match provider.trim().to_ascii_lowercase().as_str() {
        "gcp" => "google".to_owned(),
        "azure" => "azurerm".to_owned(),
        other => other.to_owned(),
    }
}
