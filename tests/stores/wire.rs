//! Just enough HTTP/1.1 for a server that can hang up at any point, and for a client.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::Value;

/// A request or a response.
#[derive(Clone, Default)]
pub(crate) struct Message {
    /// `GET /path` or `200`.
    pub(crate) start: String,
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) body: Vec<u8>,
}

impl Message {
    pub(crate) fn new(start: impl ToString) -> Self {
        Self { start: start.to_string(), ..Self::default() }
    }

    pub(crate) fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.insert(name.to_owned(), value.to_string());
        self
    }

    pub(crate) fn body(self, body: impl AsRef<[u8]>) -> Self {
        Self { body: body.as_ref().to_vec(), ..self }
    }

    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub(crate) fn target(&self) -> (&str, &str) {
        self.start.split_once(' ').unwrap()
    }

    /// A request's path, decoded, and the pairs of its query.
    pub(crate) fn path_and_query(&self) -> (String, BTreeMap<String, String>) {
        let target = self.target().1;
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned();
        (path, url::form_urlencoded::parse(query.as_bytes()).into_owned().collect())
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    #[track_caller]
    pub(crate) fn ok(self) -> Self {
        assert!(self.start.starts_with('2'), "{} {}", self.start, self.text());
        self
    }

    fn read(stream: &mut impl BufRead, has_body: bool) -> Option<Self> {
        let line = |stream: &mut dyn BufRead| stream.lines().next()?.ok();
        let start = line(stream)?;
        let mut message = match start.strip_prefix("HTTP/") {
            Some(response) => Self::new(response.split(' ').nth(1)?),
            None => Self::new(start.rsplit_once(' ')?.0),
        };
        while let Some((name, value)) = line(stream)?.split_once(':') {
            message.headers.insert(name.to_lowercase(), value.trim().to_owned());
        }
        let is_chunked = message.headers.remove("transfer-encoding").is_some();
        message.headers.remove("connection");
        while has_body && message.start != "304" {
            let length = match is_chunked {
                true => u64::from_str_radix(&line(stream)?, 16).ok()?,
                false => {
                    message.headers.remove("content-length").map_or(0, |it| it.parse().unwrap())
                }
            };
            let read = stream.take(length).read_to_end(&mut message.body).ok()?;
            (read as u64 == length).then_some(())?;
            if !is_chunked || line(stream).is_none() || length == 0 {
                break;
            }
        }
        Some(message)
    }

    fn write(&self, start: &str, mut stream: impl Write) -> Option<()> {
        let mut headers = self.headers.clone();
        headers.entry("content-length".into()).or_insert(self.body.len().to_string());
        let lines: String = headers.iter().map(|(name, it)| format!("{name}: {it}\r\n")).collect();
        stream.write_all(&[format!("{start}\r\n{lines}\r\n").as_bytes(), &self.body].concat()).ok()
    }

    pub(crate) fn send(mut self, port: u16) -> Self {
        let stream = TcpStream::connect(("127.0.0.1", port)).expect("run scripts/test-stores");
        self = self.with("host", format!("127.0.0.1:{port}")).with("connection", "close");
        self.write(&format!("{} HTTP/1.1", self.start), &stream).unwrap();
        Self::read(&mut BufReader::new(stream), !self.start.starts_with("HEAD")).unwrap()
    }
}

/// Handles each connection to a new port on loopback in a thread of its own.
pub(crate) fn listen(handle: impl Fn(TcpStream) + Send + Sync + 'static) -> u16 {
    let (listener, handle) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(handle));
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let handle = Arc::clone(&handle);
            stream.set_nodelay(true).ok();
            std::thread::spawn(move || handle(stream));
        }
    });
    port
}

/// A server that hangs up where `answer` gives nothing.
pub(crate) fn serve(answer: impl Fn(Message) -> Option<Message> + Send + Sync + 'static) -> u16 {
    listen(move |stream| {
        let mut reader = BufReader::new(&stream);
        while let Some(response) = Message::read(&mut reader, true).and_then(&answer) {
            response.write(&format!("HTTP/1.1 {} -", response.start), &stream);
        }
    })
}

/// The same over TLS. `stem` is the path of a `.pem` and a `.key` file, without that ending.
pub(crate) fn serve_tls(
    stem: &Path,
    answer: impl Fn(Message) -> Option<Message> + Send + Sync + 'static,
) -> u16 {
    let certificate = CertificateDer::from_pem_file(stem.with_extension("pem")).unwrap();
    let key = PrivateKeyDer::from_pem_file(stem.with_extension("key")).unwrap();
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config =
        ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config = config.unwrap().with_no_client_auth().with_single_cert(vec![certificate], key);
    let config = Arc::new(config.unwrap());
    listen(move |stream| {
        let connection = ServerConnection::new(Arc::clone(&config)).unwrap();
        let mut reader = BufReader::new(StreamOwned::new(connection, stream));
        while let Some(response) = Message::read(&mut reader, true).and_then(&answer) {
            response.write(&format!("HTTP/1.1 {} -", response.start), reader.get_mut());
        }
    })
}
