//! Which of a backend's attributes say where the state is, and not only how to reach it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use url::Url;

use super::store_config::StoreConfig;
use crate::config::cleaned;
use crate::workdir::inputs::Inputs;

/// One part of a state's address: the attributes that give it, else the environment variables that
/// do, else its default.
type Part = (&'static str, &'static str, Option<&'static str>);

/// `None` for a store that upstate cannot reach.
fn parts(store: &StoreConfig) -> Option<&'static [Part]> {
    Some(match store.kind.as_str() {
        _ if store.provider.is_some() => return None,
        "local" => &[
            ("path", "", Some("terraform.tfstate")),
            ("workspace_dir", "", Some("terraform.tfstate.d")),
        ],
        "s3" => &[
            ("bucket", "", None),
            ("key", "", None),
            ("workspace_key_prefix", "", Some("env:")),
            (
                "endpoints.s3 endpoint",
                "AWS_ENDPOINT_URL_S3 AWS_S3_ENDPOINT AWS_ENDPOINT_URL",
                Some(""),
            ),
        ],
        "azurerm" => &[
            ("storage_account_name", "", None),
            ("container_name", "", None),
            ("key", "", None),
            ("environment", "ARM_ENVIRONMENT", Some("public")),
            ("metadata_host", "ARM_METADATA_HOST ARM_METADATA_HOSTNAME", Some("")),
        ],
        "gcs" => &[
            ("bucket", "", None),
            ("prefix", "", Some("")),
            (
                "storage_custom_endpoint",
                "GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT GOOGLE_STORAGE_CUSTOM_ENDPOINT",
                Some(""),
            ),
            ("universe_domain", "GOOGLE_BACKEND_UNIVERSE_DOMAIN", Some("googleapis.com")),
        ],
        "pg" => &[
            ("conn_str", "PG_CONN_STR PGHOST PGDATABASE", None),
            ("schema_name", "PG_SCHEMA_NAME", Some("terraform_remote_state")),
            ("table_name", "PG_TABLE_NAME", Some("states")),
        ],
        "http" => &[("address", "TF_HTTP_ADDRESS", None)],
        _ => return None,
    })
}

impl StoreConfig {
    /// The parts of the state's address, each under its first attribute's name, spelt so that two
    /// ways to write one place mostly agree. `None` for a store that upstate cannot reach.
    pub(in crate::workdir) fn location(
        &self,
        inputs: &Inputs,
    ) -> Option<Vec<(&'static str, Option<String>)>> {
        let attribute = |path: &str| match path.split_once('.') {
            Some((outer, inner)) => self.settings.get(outer)?.get(inner)?.as_str(),
            None => self.settings.get(path)?.as_str(),
        };
        let located = parts(self)?.iter().map(|&(attributes, variables, default)| {
            let name = attributes.split(' ').next().unwrap_or_default();
            // Only this prefix means something when it is empty.
            let counts = |text: &&str| !text.is_empty() || name == "workspace_key_prefix";
            let given = attributes.split(' ').find_map(|path| attribute(path).filter(counts));
            let given = given.or_else(|| variables.split(' ').find_map(|it| inputs.variable(it)));
            (name, given.or(default).map(|text| spelt(name, text)))
        });
        Some(located.collect())
    }
}

fn spelt(name: &str, text: &str) -> String {
    match name {
        "path" | "workspace_dir" => cleaned(text.as_ref()).to_string_lossy().into_owned(),
        "prefix" => text
            .trim_start_matches('/')
            .strip_suffix('/')
            .unwrap_or(text.trim_start_matches('/'))
            .to_owned(),
        "conn_str" => database(text).unwrap_or_else(|| text.to_owned()),
        "address" | "endpoints.s3" | "storage_custom_endpoint" => match Url::parse(text) {
            Ok(url) => url[url::Position::BeforeHost..url::Position::AfterQuery].to_owned(),
            Err(_) => text.to_owned(),
        },
        _ => text.to_owned(),
    }
}

/// The host, port and database of a connection string, in either of its forms.
fn database(connection: &str) -> Option<String> {
    static PAIR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(\w+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|(\S*))").expect("it is a constant")
    });
    let mut pairs = BTreeMap::<String, String>::new();
    if connection.starts_with("postgres://") || connection.starts_with("postgresql://") {
        let url = Url::parse(connection).ok()?;
        let port = url.port().map(|port| port.to_string()).unwrap_or_default();
        let (host, name) = (url.host_str().unwrap_or_default(), url.path().trim_start_matches('/'));
        let own = [("host", host), ("port", &port), ("dbname", name), ("user", url.username())];
        pairs.extend(own.map(|(key, value)| (key.to_owned(), value.to_owned())));
        pairs.extend(url.query_pairs().into_owned());
    } else {
        let found = PAIR.captures_iter(connection).map(|it| it.extract::<2>().1);
        pairs.extend(found.map(|[key, value]| (key.to_owned(), value.to_owned())));
    }
    let get = |key: &str| pairs.get(key).map(String::as_str).filter(|value| !value.is_empty());
    // With no database named, the server takes the user's name for it.
    let name = get("dbname").or(get("user"));
    let place = (get("host"), get("hostaddr"), get("port").unwrap_or("5432"), name);
    (!pairs.is_empty()).then(|| format!("{place:?}"))
}
