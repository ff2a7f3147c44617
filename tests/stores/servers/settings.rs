//! How OpenTofu and upstate are told of a store.

use std::sync::OnceLock;

use serde_json::{Value, json};

use super::{Kind, PULUMI_TOKEN, Store, TFE_TOKEN, authority, azure_key};
use crate::support::*;

impl Store {
    /// The type and the block of a backend with the key `app`, as OpenTofu would have them.
    pub(crate) fn block(&self, port: u16) -> (&'static str, Value) {
        let (name, url) = (&self.name, format!("http://127.0.0.1:{port}"));
        match self.kind {
            Kind::S3 | Kind::DynamoDb => {
                let mut block = json!({
                    "bucket": name, "key": "app", "region": "us-east-1", "use_path_style": true,
                    "access_key": "test", "secret_key": "hunter2-aws", "token": "hunter2-session",
                    "endpoints": {"s3": url, "dynamodb": url},
                    "skip_credentials_validation": true, "skip_requesting_account_id": true,
                });
                match self.kind {
                    Kind::S3 => block["use_lockfile"] = json!(true),
                    _ => block["dynamodb_table"] = json!(name),
                }
                ("s3", block)
            }
            Kind::Azure => (
                "azurerm",
                json!({
                    "storage_account_name": "acct", "container_name": name, "key": "app",
                    "access_key": azure_key(), "metadata_host": "127.0.0.1:8443",
                }),
            ),
            Kind::Gcs => (
                "gcs",
                json!({
                    "bucket": name, "prefix": "app", "access_token": "hunter2-google",
                    "storage_custom_endpoint": format!("{url}/storage/v1/"),
                }),
            ),
            Kind::Pg => ("pg", json!({"conn_str": self.connection(port), "schema_name": name})),
            Kind::Http => {
                let url = format!("{url}/app?token=hunter2-query");
                (
                    "http",
                    json!({
                        "address": url, "lock_address": url, "unlock_address": url,
                        "username": "me", "password": "hunter2-http",
                    }),
                )
            }
            Kind::Tfe => (
                "remote",
                json!({
                    "hostname": format!("127.0.0.1:{port}"), "organization": "org",
                    "token": TFE_TOKEN, "workspaces": {"prefix": "app-"},
                }),
            ),
            Kind::Pulumi => ("pulumi", json!({"url": url, "token": PULUMI_TOKEN})),
        }
    }

    /// The same through the proxy, and with only one retry.
    pub(crate) fn settings(&self) -> Value {
        let mut settings = self.block(self.proxy.port).1;
        settings[if self.kind == Kind::Http { "retry_max" } else { "max_retries" }] = json!(1);
        if self.kind == Kind::Azure {
            settings["blob_endpoint"] = json!(format!("http://127.0.0.1:{}/acct", self.proxy.port));
        }
        settings
    }

    /// A fleet file's target for the backend, or with `under`, for a search of an object store.
    pub(crate) fn target(&self, under: Option<&str>, settings: &Value) -> String {
        let backend = self.block(0).0;
        let scheme = [("azurerm", "azblob"), ("gcs", "gs")].into_iter().find(|it| it.0 == backend);
        let place = match under {
            Some(under) => format!(
                "location = \"{}://{}/{under}\"",
                scheme.map_or(backend, |it| it.1),
                self.name
            ),
            None if self.kind == Kind::Pulumi => {
                format!("location = \"pulumi://127.0.0.1:{}/org/app\"", self.proxy.port)
            }
            None => format!("backend = \"{backend}\""),
        };
        format!("[[target]]\n{place}\nsettings = {}\n", inline(settings))
    }

    /// A folder whose `fleet.toml` names the backend.
    pub(crate) fn sandbox(&self) -> Sandbox {
        let sandbox = fleet(&self.target(None, &self.settings()));
        match self.kind {
            Kind::Tfe => sandbox.exporting("SSL_CERT_FILE", authority().display()),
            Kind::Pulumi => sandbox.exporting("UPSTATE_ENABLE", "aws"),
            _ => sandbox,
        }
    }

    /// A pending state of the kind that it holds, with "hunter2" in it.
    pub(crate) fn old_state(&self) -> String {
        match self.kind {
            Kind::Pulumi => {
                let mut export = old_trail();
                let secret = json!({SIGNATURE: SECRET, "ciphertext": "hunter2"});
                export["deployment"]["resources"][1]["outputs"]["kmsKeyId"] = secret;
                export.to_string()
            }
            _ => old_string(),
        }
    }

    /// What that becomes as a local file, in the bytes that this store would keep.
    pub(crate) fn new_state(&self) -> String {
        static EXPORT: OnceLock<String> = OnceLock::new();
        let upgrade = || {
            let upgraded = Sandbox::new().feed("apply - --enable aws", self.old_state());
            upgraded.exits(0).json().to_string()
        };
        if self.kind == Kind::Pulumi { EXPORT.get_or_init(upgrade).clone() } else { new_string() }
    }

    /// What a rollback leaves of a state that had the serial 1, and was written once.
    pub(crate) fn restored(&self, old: String) -> String {
        if self.kind != Kind::Tfe {
            return old;
        }
        old.replace(r#""serial": 1"#, r#""serial": 3"#).replace(r#""serial":1"#, r#""serial":3"#)
    }
}

/// As a table in TOML, which is also an object in HCL.
pub(crate) fn inline(value: &Value) -> String {
    let Value::Object(table) = value else { return value.to_string() };
    let pairs: Vec<_> = table.iter().map(|(name, it)| format!("{name} = {}", inline(it))).collect();
    format!("{{ {} }}", pairs.join(", "))
}

pub(crate) fn fleet(targets: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("fleet.toml", format!("version = 1\nproviders.random = \"3.9.0\"\n{targets}"));
    sandbox
}

pub(crate) const APPLY: &str = "apply --fleet fleet.toml --auto-approve";
pub(crate) const PLAN: &str = "plan --fleet fleet.toml";
pub(crate) const ROLLBACK: &str = "rollback --auto-approve";

/// What `old_string` becomes as a local file, which other tests hold against the real provider.
pub(crate) fn new_string() -> String {
    let plan = upstate::plan(old_string().as_bytes(), &targeting("random", "3.9.0")).unwrap();
    String::from_utf8(plan.new_bytes().unwrap().to_vec()).unwrap()
}
