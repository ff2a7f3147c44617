//! Reads a catalogue that a user gives, which unlike a shipped one may hold anything.

use serde::Deserialize;

use super::Catalogue;
use crate::text;

pub(crate) const MAX_BYTES: usize = 64 << 20;

/// Why a file is no usable catalogue.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct CatalogueError(String);

#[derive(Deserialize)]
struct Versioned {
    catalogue_version: u64,
}

impl Catalogue {
    /// The catalogue, after the Terraform name of its provider.
    pub(crate) fn read(file: &[u8]) -> Result<(String, Self), CatalogueError> {
        if file.len() > MAX_BYTES {
            return Err(unusable("it is larger than 64 MiB"));
        }
        let (text, _) = text::decode(file).map_err(|error| CatalogueError(error.to_string()))?;
        let Versioned { catalogue_version: version } =
            serde_json::from_str(&text).map_err(|error| {
                if error.is_data() {
                    unusable("it has no `catalogue_version`")
                } else {
                    at("the JSON is not valid", &error)
                }
            })?;
        if version != 1 {
            let message = format!("this upstate reads version 1, not {version}; use a newer one");
            return Err(CatalogueError(message));
        }
        let catalogue = Self::parse(&text).map_err(|error| {
            let what = if error.is_data() {
                "a value is wrong or missing"
            } else {
                "a value is wrong, or nested deeper than 128 levels,"
            };
            at(what, &error)
        })?;
        catalogue.check()?;
        let name = catalogue.provider_name();
        Ok((name.ok_or_else(|| unusable("it names no `provider`"))?.to_owned(), catalogue))
    }

    fn check(&self) -> Result<(), CatalogueError> {
        let releases = &self.releases;
        if releases.is_empty() || !releases.is_sorted_by(|a, b| a.cmp_precedence(b).is_lt()) {
            return Err(unusable("`releases` must list at least one, oldest first"));
        }
        match self.types.iter().find(|(_, entry)| entry.versions.len() != releases.len()) {
            Some((name, _)) => Err(unusable(&format!("{name:?} needs a version for each release"))),
            None => Ok(()),
        }
    }

    /// As Terraform does, this takes the first word of the types, unless the file says otherwise.
    fn provider_name(&self) -> Option<&str> {
        let mut words = self.types.keys().filter_map(|name| name.split('_').next());
        let shared = words.next().filter(|first| words.all(|word| word == *first));
        self.provider.as_deref().or(shared)
    }
}

/// The file may be a state that was named by mistake, so serde's quotation of it is left out.
fn at(what: &str, error: &serde_json::Error) -> CatalogueError {
    unusable(&format!("{what} at line {}, column {}", error.line(), error.column()))
}

fn unusable(cause: &str) -> CatalogueError {
    let remedy = "write it with `upstate provider record`, or with `bridge.Catalogue` in Go";
    CatalogueError(format!("not a catalogue: {cause}; {remedy}"))
}
