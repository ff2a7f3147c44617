//! The folders in which Terraform and OpenTofu keep providers for this user.

use std::path::{Path, PathBuf};

use regex::{Captures, Regex};

use crate::system::path_in;

/// Plugin caches and filesystem mirrors, configured or implied.
pub(super) fn usual() -> Vec<PathBuf> {
    let home = path_in("HOME");
    let in_home = |name: &str| home.as_ref().map(|home| home.join(name));
    let config_home = path_in("XDG_CONFIG_HOME").or_else(|| in_home(".config"));
    let configurations = match path_in("TF_CLI_CONFIG_FILE").or_else(|| path_in("TERRAFORM_CONFIG"))
    {
        Some(file) => vec![Some(file)],
        None => {
            let xdg = config_home.map(|folder| folder.join("opentofu/tofurc"));
            vec![in_home(".tofurc"), xdg, in_home(".terraformrc")]
        }
    };
    let mut folders = Vec::from_iter(path_in("TF_PLUGIN_CACHE_DIR"));
    for file in configurations.iter().flatten() {
        let named = named_in(file).unwrap_or_default();
        folders.extend(named.into_iter().map(PathBuf::from));
    }
    folders.extend(in_home(".terraform.d/plugins"));
    let system = path_in("XDG_DATA_DIRS").unwrap_or_else(|| "/usr/local/share:/usr/share".into());
    let own = path_in("XDG_DATA_HOME").or_else(|| in_home(".local/share"));
    for data in own.into_iter().chain(std::env::split_paths(&system)) {
        folders.extend(["terraform/plugins", "opentofu/plugins"].map(|it| data.join(it)));
    }
    folders
}

/// The `plugin_cache_dir` and the `filesystem_mirror` paths of a CLI configuration file.
///
/// That file is HCL 1, which allows what an HCL 2 parser refuses, and it holds registry tokens,
/// which a parser's error might quote. So only these two settings are looked for.
fn named_in(file: &Path) -> Option<Vec<String>> {
    let bytes = std::fs::read(file).ok()?;
    let (text, _) = crate::text::decode(&bytes).ok()?;
    let setting = Regex::new(r#"\b(?:plugin_cache_dir|filesystem_mirror"?\s*[=:]?\s*\{[^}]*?\bpath)"?\s*[=:]\s*"([^"]*)""#).ok()?;
    let code = crate::text::without_hcl_comments(&text);
    let variable = Regex::new(r"\$\{?(\w+)\}?").ok()?;
    let value = |name: &Captures<'_>| std::env::var(&name[1]).unwrap_or_default();
    Some(
        setting.captures_iter(&code).map(|it| variable.replace_all(&it[1], value).into()).collect(),
    )
}
