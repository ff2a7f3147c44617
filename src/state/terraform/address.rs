//! Provider addresses, current and legacy, and the sources that they name.

use std::fmt;
use std::str::FromStr;

pub(crate) const TERRAFORM_HOST: &str = "registry.terraform.io";
pub(crate) const OPENTOFU_HOST: &str = "registry.opentofu.org";
const MAX_BYTES: usize = 4096;

/// Every instance repeats its resource's address, so a longer one would not scale.
pub(super) const MAX_RESOURCE_ADDRESS: usize = 4096;

/// Where a Terraform provider comes from: `NAMESPACE/NAME`, or `HOST/NAMESPACE/NAME`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Source {
    pub(crate) host: Option<String>,
    pub(crate) namespace: String,
    pub(crate) name: String,
}

/// Text that is no provider source.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("a provider source is NAMESPACE/NAME or HOST/NAMESPACE/NAME, such as hashicorp/aws")]
#[non_exhaustive]
pub struct SourceError;

impl Source {
    pub(crate) fn new(namespace: &str, name: &str) -> Self {
        Self { host: None, namespace: namespace.to_owned(), name: name.to_owned() }
    }

    /// Terraform's own provider, which comes from no registry.
    pub(crate) fn built_in() -> Self {
        Self { host: Some("terraform.io".to_owned()), ..Self::new("builtin", "terraform") }
    }

    /// The two public registries serve the same providers.
    pub(crate) fn is_public(&self) -> bool {
        self.host.as_deref().is_none_or(|host| host == TERRAFORM_HOST || host == OPENTOFU_HOST)
    }

    /// Whether it is that public provider. A fork or a namesake has its own history.
    pub(crate) fn is(&self, namespace: &str, name: &str) -> bool {
        self.is_public() && self.namespace == namespace && self.name == name
    }

    /// The same for all spellings of one provider.
    pub(crate) fn identity(&self) -> Self {
        if self.is_public() { Self::new(&self.namespace, &self.name) } else { self.clone() }
    }

    /// Also takes the `-` that stands for an unknown namespace.
    fn parse(text: &str) -> Option<Self> {
        let text = text.trim().to_lowercase();
        let is_part = |part: &str, extra: &str| {
            !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || extra.contains(c))
        };
        let (host, namespace, name) = match text.split('/').collect::<Vec<_>>()[..] {
            [namespace, name] => (None, namespace, name),
            [host, namespace, name] if is_part(host, "-.:") => (Some(host), namespace, name),
            _ => return None,
        };
        (is_part(namespace, "-_") && is_part(name, "-_"))
            .then(|| Self { host: host.map(str::to_owned), ..Self::new(namespace, name) })
    }
}

impl FromStr for Source {
    type Err = SourceError;

    fn from_str(text: &str) -> Result<Self, SourceError> {
        Self::parse(text).filter(|source| source.namespace != "-").ok_or(SourceError)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(host) = &self.host {
            write!(f, "{host}/")?;
        }
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum NamedProvider {
    /// Only a name: `provider.aws`, or `HOST/-/aws`.
    Legacy(String),
    Qualified(Source),
}

/// A `provider` field: the module it is configured in, the provider, and any alias and key.
#[derive(Debug, Clone)]
pub(crate) struct ProviderAddress {
    pub(crate) text: String,
    module: String,
    pub(crate) provider: NamedProvider,
    alias: String,
}

impl ProviderAddress {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        if text.len() > MAX_BYTES {
            return None;
        }
        let (mut module, mut rest) = (String::new(), text);
        let after_keyword = loop {
            match word(rest)? {
                ("provider", after) => break after,
                ("module", after) => {
                    let (name, after) = word(after.strip_prefix('.')?)?;
                    module += &format!("module.{name}.");
                    rest = after.strip_prefix('.')?;
                }
                _ => return None,
            }
        };
        let (provider, alias) = if let Some(dotted) = after_keyword.strip_prefix('.') {
            let (name, alias) = word(dotted)?;
            (NamedProvider::Legacy(name.to_lowercase()), alias)
        } else {
            let quoted = after_keyword.strip_prefix('[')?.trim_start().strip_prefix('"')?;
            let (source, after) = quoted.split_once('"')?;
            let provider = match Source::parse(source)? {
                Source { namespace, name, .. } if namespace == "-" => NamedProvider::Legacy(name),
                source => NamedProvider::Qualified(source),
            };
            (provider, after.trim_start().strip_prefix(']')?.trim_start())
        };
        if !alias.is_empty() {
            let (_, key) = word(alias.strip_prefix('.')?)?;
            (key.is_empty() || key.starts_with('[') && key.ends_with(']')).then_some(())?;
        }
        Some(Self { text: text.to_owned(), module, provider, alias: alias.to_owned() })
    }

    /// The same configuration of another provider.
    pub(crate) fn with_source(&self, source: &Source) -> String {
        format!("{}provider[\"{source}\"]{}", self.module, self.alias)
    }
}

/// An HCL identifier and what follows it, without the spaces that HCL allows around it.
fn word(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start();
    let end =
        text.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '-').unwrap_or(text.len());
    let starts_well = text.starts_with(|c: char| c.is_alphabetic() || c == '_');
    starts_well.then(|| (&text[..end], text[end..].trim_start()))
}

pub(crate) fn is_identifier(text: &str) -> bool {
    word(text) == Some((text, ""))
}
