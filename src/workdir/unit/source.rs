//! Where a unit's module comes from, and the folder that Terragrunt copies it to.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha1::{Digest, Sha1};

use super::cache::CACHE_FOLDER;
use crate::config::read_text;
use crate::config::terraform::ModuleSource;
use crate::config::terragrunt::Unit;
use crate::error::{Error, Result};
use crate::system::{cleaned, from_here};

/// What Go escapes in a URL's path.
const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~')
    .remove(b'/')
    .remove(b'$')
    .remove(b'&')
    .remove(b'+')
    .remove(b',')
    .remove(b':')
    .remove(b';')
    .remove(b'=')
    .remove(b'@');

const FORGES: [&str; 3] = ["github.com/", "gitlab.com/", "bitbucket.org/"];
const REPLACING_OPTIONS: [&str; 4] =
    ["TG_SOURCE", "TG_SOURCE_MAP", "TERRAGRUNT_SOURCE", "TERRAGRUNT_SOURCE_MAP"];

/// Its address may hold a password, so this is not `Debug`, and no message quotes it.
pub(in crate::workdir) struct Source {
    /// The folder with the module's own files, or why they are not at hand.
    pub(in crate::workdir) files: Result<PathBuf>,
    /// Where the tool runs. For a local source it is known before it exists.
    pub(in crate::workdir) working_folder: Result<PathBuf>,
    /// The same source as a `module` block has it, if it is not on this machine.
    pub(in crate::workdir) remote: Option<ModuleSource>,
}

/// `ROOT//SUBFOLDER?QUERY`
struct Address<'a> {
    root: &'a str,
    subfolder: &'a str,
    query: &'a str,
}

impl Source {
    pub(in crate::workdir) fn of(unit: &Unit) -> Self {
        Self::read(unit).unwrap_or_else(|error| Self {
            files: Err(error.clone()),
            working_folder: Err(error),
            remote: None,
        })
    }

    fn read(unit: &Unit) -> Result<Self> {
        if unit.option(&REPLACING_OPTIONS).is_some() {
            return Err(
                Error::usage("upstate does not follow TG_SOURCE or TG_SOURCE_MAP").hint("unset it")
            );
        }
        let text = unit.source()?.unwrap_or_else(|| ".".to_owned());
        let address = Address::split(&text);
        let downloads = downloads_of(unit);
        let Some(local) = address.local_root() else {
            return Ok(Self::remote(&text, &address, &downloads?));
        };
        let root = cleaned(&unit.folder().join(local));
        let url = format!("file://{}", utf8_percent_encode(&root.to_string_lossy(), IN_PATH));
        let working_folder =
            downloads.map(|it| shown(&it.join(hash(&url)).join(address.subfolder)));
        let files = shown(&root.join(address.subfolder));
        let missing = || {
            Error::config("the folder of its terraform.source is missing").hint("check the path")
        };
        let files = if files.is_dir() { Ok(files) } else { Err(missing()) };
        Ok(Self { files, working_folder, remote: None })
    }

    /// A download counts only if it is of this very address, and of the version that it asks for.
    fn remote(text: &str, address: &Address<'_>, downloads: &Path) -> Self {
        let absent = || {
            Error::config("its module is remote, and this version of it is not downloaded")
                .hint("run `terragrunt init` in the unit")
        };
        let mut folders = spellings(address.root).into_iter().map(|url| downloads.join(hash(&url)));
        let download = folders.find(|folder| folder.is_dir()).ok_or_else(absent);
        let inside = |download: &PathBuf| shown(&download.join(address.subfolder));
        let working_folder = download.as_ref().map(inside).map_err(Error::clone);
        let files = download.and_then(|download| {
            let version = read_text(&download.join(".terragrunt-source-version"))?;
            let is_current = version == Some(hash(&sorted_query(address.query)));
            if is_current { Ok(inside(&download)) } else { Err(absent()) }
        });
        Self { files, working_folder, remote: Some(address.as_module_source(text)) }
    }
}

impl<'a> Address<'a> {
    fn split(text: &'a str) -> Self {
        let (path, query) = text.split_once('?').unwrap_or((text, ""));
        let after_scheme = path.find("://").map_or(0, |start| start + 3);
        let (root, subfolder) = match path[after_scheme..].find("//") {
            Some(slashes) => path.split_at(after_scheme + slashes),
            None => (path, ""),
        };
        Self { root, subfolder: subfolder.trim_start_matches('/'), query }
    }

    fn local_root(&self) -> Option<&'a str> {
        let root = self.root.strip_prefix("file://").unwrap_or(self.root);
        let host = root.split('/').next().unwrap_or_default();
        let is_remote = host.contains([':', '@'])
            || [".com", ".org"].iter().any(|ending| host.ends_with(ending));
        (!is_remote).then_some(root)
    }

    /// Only the registry's is spelt another way there.
    fn as_module_source(&self, text: &str) -> ModuleSource {
        let Some(module) = self.root.strip_prefix("tfr://") else {
            return ModuleSource { address: text.to_owned(), version: None };
        };
        let slashes = if self.subfolder.is_empty() { "" } else { "//" };
        let mut pairs = url::form_urlencoded::parse(self.query.as_bytes());
        ModuleSource {
            address: [module.trim_start_matches('/'), slashes, self.subfolder].concat(),
            version: pairs.find(|(name, _)| name == "version").map(|(_, it)| it.into_owned()),
        }
    }
}

/// The folder under which all of this unit's downloads are.
fn downloads_of(unit: &Unit) -> Result<PathBuf> {
    let cache = match unit.option(&["TG_DOWNLOAD_DIR", "TERRAGRUNT_DOWNLOAD"]) {
        Some(given) => given.to_owned(),
        None => unit.text("download_dir")?.unwrap_or_else(|| CACHE_FOLDER.to_owned()),
    };
    Ok(unit.folder().join(cache).join(hash(&unit.folder().to_string_lossy())))
}

/// The URLs that Terragrunt may have made of a shorthand.
fn spellings(root: &str) -> Vec<String> {
    let plain = root.strip_prefix("git::").unwrap_or(root);
    let bare = plain.trim_start_matches("https://");
    let mut urls = vec![root.to_owned()];
    if FORGES.iter().any(|forge| bare.starts_with(forge)) {
        urls.push(format!("git::https://{}.git", bare.trim_end_matches(".git")));
    }
    if let Some((host, path)) = plain.split_once(':').filter(|_| !plain.contains("://")) {
        urls.push(format!("git::ssh://{host}/{}", path.trim_start_matches('/')));
    }
    urls
}

fn sorted_query(query: &str) -> String {
    let mut pairs: Vec<_> = url::form_urlencoded::parse(query.as_bytes()).collect();
    pairs.sort_by(|one, other| one.0.cmp(&other.0));
    url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

fn hash(text: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(Sha1::digest(text))
}

fn shown(path: &Path) -> PathBuf {
    from_here(&cleaned(path)).to_owned()
}
