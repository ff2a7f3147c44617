//! A new bucket, container, schema or mock for each test, and the test's own way into it.
//!
//! Every made-up secret has "hunter2" in it, as the states do.

mod locks;
mod mock;
mod pulumi_cloud;
mod settings;
mod tfe;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use md5::{Digest, Md5};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use sha2::Sha256;

pub(crate) use locks::Background;
pub(crate) use pulumi_cloud::PULUMI_TOKEN;
pub(crate) use settings::*;
pub(crate) use tfe::{Lock, TFE_TOKEN};

use super::proxy::Proxy;
use super::wire::{Message, serve, serve_tls};
use crate::support::*;
use mock::HttpBackend;
use pulumi_cloud::PulumiCloud;
use tfe::Tfe;

pub(crate) const MOTO: u16 = 5555;
const AZURITE: u16 = 10000;
const GCS: u16 = 4443;
pub(crate) const POSTGRES: u16 = 5544;

/// The base64 of "hunter2-azure-key".
pub(crate) fn azure_key() -> String {
    BASE64_STANDARD.encode("hunter2-azure-key")
}

pub(crate) fn folder(variable: &str) -> PathBuf {
    std::env::var_os(variable).expect("run scripts/test-stores").into()
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// With a lock file.
    S3,
    /// S3 with a lock table.
    DynamoDb,
    Azure,
    Gcs,
    Pg,
    Http,
    /// HCP Terraform.
    Tfe,
    /// Pulumi Cloud.
    Pulumi,
}

impl Kind {
    /// Those that keep the bytes which they are given.
    pub(crate) const PLAIN: [Self; 6] =
        [Self::S3, Self::DynamoDb, Self::Azure, Self::Gcs, Self::Pg, Self::Http];

    pub(crate) fn named(name: &str) -> Self {
        let mut all = Self::PLAIN.into_iter().chain([Self::Tfe, Self::Pulumi]);
        all.find(|kind| format!("{kind:?}").eq_ignore_ascii_case(name)).unwrap()
    }
}

#[derive(Clone)]
pub(crate) struct Store {
    pub(crate) kind: Kind,
    /// Of its bucket, container, table or schema.
    pub(crate) name: String,
    /// Where OpenTofu and the test reach it.
    pub(crate) port: u16,
    /// Where upstate does.
    pub(crate) proxy: Proxy,
    mocks: Arc<Mutex<Mocks>>,
}

/// A store uses at most one of them.
#[derive(Default)]
pub(crate) struct Mocks {
    http: HttpBackend,
    pub(crate) tfe: Tfe,
    pub(crate) pulumi: PulumiCloud,
}

/// The certificate for 127.0.0.1, as [`serve_tls`] takes it.
pub(crate) fn certificate() -> PathBuf {
    folder("UPSTATE_SCRATCH").join("server")
}

/// The one that has signed it.
pub(crate) fn authority() -> PathBuf {
    folder("UPSTATE_SCRATCH").join("ca.pem")
}

/// Azure's Shared Key scheme, written out so that it owes nothing to the program's signer.
fn sign_for_azure(request: Message) -> Message {
    let now = jiff::Timestamp::now().strftime("%a, %d %b %Y %H:%M:%S GMT");
    let request = request.with("x-ms-date", now).with("x-ms-version", "2023-11-03");
    let (method, target) = request.target();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let length =
        if request.body.is_empty() { String::new() } else { request.body.len().to_string() };
    let standard = "content-encoding content-language content-length content-md5 content-type date \
                    if-modified-since if-match if-none-match if-unmodified-since range";
    let mut lines = vec![method.to_owned()];
    lines.extend(standard.split(' ').map(|name| match name {
        "content-length" => length.clone(),
        _ => request.header(name).to_owned(),
    }));
    let azures = request.headers.iter().filter(|(name, _)| name.starts_with("x-ms-"));
    lines.extend(azures.map(|(name, value)| format!("{name}:{value}")));
    lines.push(format!("/acct{path}"));
    let pairs: BTreeMap<_, _> = url::form_urlencoded::parse(query.as_bytes()).collect();
    lines.extend(pairs.iter().map(|(name, value)| format!("{name}:{value}")));
    let hmac = Hmac::<Sha256>::new_from_slice(b"hunter2-azure-key").unwrap();
    let signature = hmac.chain_update(lines.join("\n")).finalize().into_bytes();
    request.with("authorization", format!("SharedKey acct:{}", BASE64_STANDARD.encode(signature)))
}

/// moto goes by the service in the header, and checks no signature.
pub(crate) fn for_aws(service: &str, request: Message) -> Message {
    let scope = format!("test/20260101/us-east-1/{service}/aws4_request");
    request.with(
        "authorization",
        format!("AWS4-HMAC-SHA256 Credential={scope}, SignedHeaders=host, Signature=0"),
    )
}

/// Makes a listing's pages short, so that every search needs several.
fn in_short_pages(kind: Kind, mut request: Message) -> Message {
    let limit = [
        ("list-type=2", "&max-keys=5"),
        ("comp=list", "&maxresults=5"),
        ("fields=items", "&maxResults=5"),
    ];
    let Some((_, limit)) = limit.iter().find(|(mark, _)| request.start.contains(mark)) else {
        return request;
    };
    request.start += limit;
    if kind == Kind::Azure { sign_for_azure(request) } else { request }
}

fn escape(name: &str) -> String {
    utf8_percent_encode(name, NON_ALPHANUMERIC).to_string()
}

impl Store {
    pub(crate) fn new(kind: Kind) -> Self {
        let name = format!("b{}", &uuid::Uuid::new_v4().simple().to_string()[..12]);
        let mocks = Arc::<Mutex<Mocks>>::default();
        let served = Arc::clone(&mocks);
        let answer = move |request: Message| {
            let mut mocks = served.lock().unwrap();
            match kind {
                Kind::Tfe => mocks.tfe.answer(&request),
                Kind::Pulumi => mocks.pulumi.answer(&request),
                _ => mocks.http.answer(request),
            }
        };
        let directly = answer.clone();
        let port = match kind {
            Kind::S3 | Kind::DynamoDb => MOTO,
            Kind::Azure => AZURITE,
            Kind::Gcs => GCS,
            Kind::Pg => POSTGRES,
            Kind::Http | Kind::Pulumi => serve(move |request| Some(directly(request))),
            Kind::Tfe => serve_tls(&certificate(), move |request| Some(directly(request))),
        };
        let proxy = match kind {
            Kind::Pg => Proxy::of_postgres(port),
            Kind::Tfe => Proxy::of_https(&certificate(), answer),
            _ => Proxy::of_http(move |request| in_short_pages(kind, request).send(port)),
        };
        let store = Self { kind, name, port, proxy, mocks };
        store.create();
        store
    }

    pub(crate) fn mocks(&self) -> MutexGuard<'_, Mocks> {
        self.mocks.lock().unwrap()
    }

    /// The same bucket, with S3's other lock.
    pub(crate) fn locked_by_file(&self) -> Self {
        Self { kind: Kind::S3, ..self.clone() }
    }

    fn create(&self) {
        let name = &self.name;
        match self.kind {
            Kind::S3 | Kind::DynamoDb => drop(self.call(Message::new(format!("PUT /{name}"))).ok()),
            Kind::Azure => {
                drop(self.call(Message::new(format!("PUT /acct/{name}?restype=container"))).ok())
            }
            Kind::Gcs => {
                let request = Message::new("POST /storage/v1/b?project=test");
                self.call(request.body(json!({"name": name}).to_string())).ok();
            }
            // OpenTofu makes the same, but two at once trip over its shared sequence.
            Kind::Pg => drop(self.sql(&format!(
                "SELECT pg_advisory_lock(0, 0);
                 CREATE SEQUENCE IF NOT EXISTS global_states_id_seq AS bigint;
                 CREATE SCHEMA {name}; CREATE TABLE {name}.states (name text UNIQUE, data text,
                 id bigint NOT NULL DEFAULT nextval('global_states_id_seq') PRIMARY KEY);"
            ))),
            Kind::Tfe => _ = self.mocks().tfe.workspace("app-default"),
            Kind::Http | Kind::Pulumi => {}
        }
        if self.kind == Kind::DynamoDb {
            self.dynamodb(
                "CreateTable",
                json!({
                    "KeySchema": [{"AttributeName": "LockID", "KeyType": "HASH"}],
                    "AttributeDefinitions": [{"AttributeName": "LockID", "AttributeType": "S"}],
                    "BillingMode": "PAY_PER_REQUEST",
                }),
            );
        }
    }

    pub(crate) fn call(&self, request: Message) -> Message {
        match self.kind {
            Kind::S3 | Kind::DynamoDb => for_aws("s3", request),
            Kind::Azure => sign_for_azure(request),
            _ => request,
        }
        .send(self.port)
    }

    pub(crate) fn dynamodb(&self, operation: &str, mut body: Value) -> Value {
        body["TableName"] = json!(self.name);
        let request =
            Message::new("POST /").with("x-amz-target", format!("DynamoDB_20120810.{operation}"));
        let request = request.with("content-type", "application/x-amz-json-1.0");
        for_aws("dynamodb", request).body(body.to_string()).send(MOTO).ok().json()
    }

    pub(crate) fn psql(&self) -> Command {
        let mut psql = Command::new(folder("UPSTATE_SERVERS").join("postgresql/bin/psql"));
        psql.args([&self.connection(POSTGRES), "-XAtq", "-vON_ERROR_STOP=1"]).env_clear();
        psql
    }

    fn sql(&self, sql: &str) -> String {
        Ran::of(self.psql(), sql).exits(0).stdout.trim().to_owned()
    }

    fn connection(&self, port: u16) -> String {
        format!("postgres://test:hunter2-pg@127.0.0.1:{port}/postgres?sslmode=disable")
    }

    /// Where a backend with the key `app` keeps a workspace.
    pub(crate) fn workspace(&self, workspace: &str) -> String {
        match (self.kind, workspace) {
            (Kind::Gcs, _) => format!("app/{workspace}.tfstate"),
            (Kind::Pg, _) => workspace.to_owned(),
            (Kind::Tfe, _) => format!("app-{workspace}"),
            (Kind::Pulumi, _) => format!("org/app/{workspace}"),
            (_, "default") => "app".to_owned(),
            (Kind::Azure, _) => format!("appenv:{workspace}"),
            _ => format!("env:/{workspace}/app"),
        }
    }

    /// The request for an object, which `query` may go on with.
    pub(crate) fn object(&self, method: &str, name: &str, query: &str) -> Message {
        let (bucket, path) = (&self.name, escape(name).replace("%2F", "/"));
        Message::new(match self.kind {
            Kind::Azure => format!("{method} /acct/{bucket}/{path}{query}"),
            Kind::Gcs => format!("{method} /storage/v1/b/{bucket}/o/{}{query}", escape(name)),
            _ => format!("{method} /{bucket}/{path}{query}"),
        })
    }

    /// Writes as a tool with `-lock=false` does.
    pub(crate) fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let (bucket, bytes) = (&self.name, bytes.as_ref());
        match self.kind {
            Kind::Pg => drop(self.sql(&format!(
                "INSERT INTO {bucket}.states (name, data)
                 VALUES ('{name}', convert_from('\\x{}', 'UTF8'))
                 ON CONFLICT (name) DO UPDATE SET data = excluded.data",
                hex::encode(bytes)
            ))),
            Kind::Http => drop(self.mocks().http.states.insert(name.to_owned(), bytes.to_vec())),
            Kind::Tfe => self.mocks().tfe.workspace(name).versions.push(bytes.to_vec()),
            Kind::Pulumi => self.mocks().pulumi.stack(name).versions.push(bytes.to_vec()),
            Kind::Gcs => {
                let name = escape(name);
                let target =
                    format!("/upload/storage/v1/b/{bucket}/o?uploadType=media&name={name}");
                self.call(Message::new(format!("POST {target}")).body(bytes)).ok();
            }
            _ => {
                let request = self.object("PUT", name, "").with("x-ms-blob-type", "BlockBlob");
                self.call(request.with("content-type", "application/json").body(bytes)).ok();
            }
        }
        if self.kind == Kind::DynamoDb {
            let digest = hex::encode(Md5::digest(bytes));
            let item =
                json!({"LockID": {"S": format!("{bucket}/{name}-md5")}, "Digest": {"S": digest}});
            self.dynamodb("PutItem", json!({"Item": item}));
        }
    }

    pub(crate) fn bytes(&self, name: &str) -> Option<Vec<u8>> {
        match self.kind {
            Kind::Pg => {
                let data = "encode(convert_to(data, 'UTF8'), 'hex')";
                hex::decode(
                    self.sql(&format!(
                        "SELECT {data} FROM {}.states WHERE name = '{name}'",
                        self.name
                    )),
                )
                .ok()
            }
            Kind::Http => self.mocks().http.states.get(name).cloned(),
            Kind::Tfe => self.mocks().tfe.workspace(name).versions.last().cloned(),
            Kind::Pulumi => self.mocks().pulumi.stack(name).versions.last().cloned(),
            kind => {
                let response = self.call(self.object(
                    "GET",
                    name,
                    if kind == Kind::Gcs { "?alt=media" } else { "" },
                ));
                (response.start != "404").then(|| response.ok().body)
            }
        }
    }

    pub(crate) fn get(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name).unwrap()).unwrap()
    }

    fn item(&self, id: String) -> Value {
        let key = json!({"LockID": {"S": format!("{}/{id}", self.name)}});
        self.dynamodb("GetItem", json!({"Key": key}))["Item"].take()
    }

    pub(crate) fn digest(&self, name: &str) -> Option<String> {
        let item = (self.kind == Kind::DynamoDb).then(|| self.item(format!("{name}-md5")))?;
        item["Digest"]["S"].as_str().map(str::to_owned)
    }
}
