//! An HTTP backend, S3 and DynamoDB in one mock on loopback.
//!
//! Journals and lock records hold digests of their store's address, port included. So the stores
//! have fixed names under `.test`, and the program reaches the mock as its proxy.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use sha2::{Digest, Sha256};
use url::Url;

/// States, locks and DynamoDB items, by host and path.
pub(super) type Objects = BTreeMap<String, String>;

/// The status and the body.
type Response = (u16, String);

pub(super) struct Server {
    pub(super) port: u16,
    objects: Arc<Mutex<Objects>>,
}

struct Request {
    method: String,
    url: Url,
    headers: BTreeMap<String, String>,
    body: String,
}

impl Server {
    pub(super) fn start(objects: Objects) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let objects = Arc::new(Mutex::new(objects));
        let served = Arc::clone(&objects);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let served = Arc::clone(&served);
                std::thread::spawn(move || serve(&stream, &served));
            }
        });
        Self { port, objects }
    }

    pub(super) fn objects(&self) -> Objects {
        self.objects.lock().unwrap().clone()
    }
}

fn serve(mut stream: &TcpStream, objects: &Mutex<Objects>) {
    let Some(request) = Request::read(stream) else { return };
    let (status, body) = request.answer(&mut objects.lock().unwrap());
    let (length, etag) = (body.len(), hex::encode(Sha256::digest(&body)));
    let headers = format!("content-length: {length}\r\netag: \"{etag}\"\r\nconnection: close");
    let body = if request.method == "HEAD" { "" } else { &body };
    stream.write_all(format!("HTTP/1.1 {status} -\r\n{headers}\r\n\r\n{body}").as_bytes()).ok();
}

fn found(objects: &Objects, name: &str) -> Response {
    objects.get(name).map_or((404, String::new()), |text| (200, text.clone()))
}

impl Request {
    fn read(stream: &TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let mut lines = reader.by_ref().lines().map_while(Result::ok);
        let start = lines.next()?;
        let mut headers = BTreeMap::new();
        while let Some((name, value)) = lines.next()?.split_once(':') {
            headers.insert(name.to_lowercase(), value.trim().to_owned());
        }
        let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
        let body = std::io::read_to_string(reader.take(length)).ok()?;
        let mut words = start.split(' ');
        let (method, url) = (words.next()?.to_owned(), words.next()?.parse().ok()?);
        Some(Self { method, url, headers, body })
    }

    fn answer(&self, objects: &mut Objects) -> Response {
        let authorization = self.headers.get("authorization").map_or("", String::as_str);
        let has_password = authorization.ends_with(&BASE64_STANDARD.encode("me:made-up"));
        let is_signed = authorization.contains("Credential=made-up-key/");
        let host = self.url.host_str().unwrap();
        let name = format!("{host}{}", percent_decode_str(self.url.path()).decode_utf8_lossy());
        match host {
            "http.test" if has_password => self.ask_http_backend(name, objects),
            "s3.test" if is_signed => self.ask_s3(name, objects),
            "dynamodb.test" if is_signed => self.ask_dynamodb(objects),
            _ => (403, String::new()),
        }
    }

    fn ask_http_backend(&self, name: String, objects: &mut Objects) -> Response {
        let lock = format!("{name}.lock");
        match self.method.as_str() {
            "GET" => return found(objects, &name),
            "LOCK" if objects.contains_key(&lock) => return (423, objects[&lock].clone()),
            "LOCK" => objects.insert(lock, self.body.clone()),
            "UNLOCK" => objects.remove(&lock),
            "POST" => objects.insert(name, self.body.clone()),
            _ => return (405, String::new()),
        };
        (200, String::new())
    }

    fn ask_s3(&self, name: String, objects: &mut Objects) -> Response {
        let must_be_new = self.headers.contains_key("if-none-match");
        match self.method.as_str() {
            "GET" if name.ends_with('/') => return (200, self.list(&name, objects)),
            "GET" | "HEAD" => return found(objects, &name),
            "PUT" if must_be_new && objects.contains_key(&name) => return (412, String::new()),
            "PUT" => objects.insert(name, self.body.clone()),
            "DELETE" => objects.remove(&name),
            _ => return (405, String::new()),
        };
        (200, String::new())
    }

    fn list(&self, bucket: &str, objects: &Objects) -> String {
        let query: BTreeMap<_, _> = self.url.query_pairs().collect();
        let prefix = query.get("prefix").map_or("", AsRef::as_ref);
        let mut listing = String::new();
        for (name, text) in objects {
            if let Some(key) = name.strip_prefix(bucket).filter(|key| key.starts_with(prefix)) {
                let size = text.len();
                listing += &format!("<Contents><Key>{key}</Key><Size>{size}</Size></Contents>");
            }
        }
        format!("<ListBucketResult>{listing}</ListBucketResult>")
    }

    fn ask_dynamodb(&self, objects: &mut Objects) -> Response {
        let call: Value = serde_json::from_str(&self.body).unwrap();
        let item = call.get("Item").unwrap_or(&call["Key"]);
        let [table, id] = [&call["TableName"], &item["LockID"]["S"]].map(|it| it.as_str().unwrap());
        let name = format!("dynamodb.test/{table}/{id}");
        let operation = self.headers["x-amz-target"].trim_start_matches("DynamoDB_20120810.");
        match (operation, objects.get(&name)) {
            ("GetItem", Some(stored)) => return (200, format!(r#"{{"Item":{stored}}}"#)),
            ("GetItem", None) => None,
            ("PutItem", Some(_)) => {
                return (400, r#"{"__type":"x#ConditionalCheckFailedException"}"#.to_owned());
            }
            ("PutItem", None) => objects.insert(name, item.to_string()),
            ("DeleteItem", _) => objects.remove(&name),
            _ => return (400, "{}".to_owned()),
        };
        (200, "{}".to_owned())
    }
}
