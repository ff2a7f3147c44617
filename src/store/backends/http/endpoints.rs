//! The addresses of one state, and the requests to them.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::Method;
use url::Url;

use crate::error::{Error, Result};
use crate::store::backend::Object;
use crate::store::net::request::{Request, md5_base64};
use crate::store::net::response::Response;
use crate::store::net::transport::Transport;
use crate::store::settings::Settings;
use crate::store::url::{decode, shown, web};

pub(super) struct Endpoints {
    client: Arc<reqwest::Client>,
    pub(super) address: Url,
    pub(super) update_method: Method,
    pub(super) locks: Option<LockEndpoints>,
    headers: Vec<(String, String)>,
}

/// Where and how to lock, and to unlock.
pub(super) struct LockEndpoints {
    pub(super) lock: (Method, Url),
    /// The tools do without, and leave it to the server to end the lock.
    pub(super) unlock: Option<(Method, Url)>,
}

fn basic(user: &str, password: &str) -> (String, String) {
    let credentials = BASE64_STANDARD.encode(format!("{user}:{password}"));
    ("authorization".to_owned(), format!("Basic {credentials}"))
}

impl Endpoints {
    pub(super) fn new(settings: &Settings) -> Result<Self> {
        let method = |name: &str, default: &str| {
            let method = settings.text(name).unwrap_or_else(|| default.to_owned());
            method
                .parse::<Method>()
                .map_err(|_| Error::config(format!("{name} must be a word such as {default}")))
        };
        let (lock, unlock) = (method("lock_method", "LOCK")?, method("unlock_method", "UNLOCK")?);
        let unlock = settings.url("unlock_address")?.map(|url| (unlock, url));
        let locks =
            settings.url("lock_address")?.map(|url| LockEndpoints { lock: (lock, url), unlock });
        let mut headers = settings.pairs("headers")?;
        let password = settings.text("password").unwrap_or_default();
        headers.extend(settings.text("username").map(|user| basic(&user, &password)));
        let pair =
            settings.text("client_certificate_pem").zip(settings.text("client_private_key_pem"));
        let transport = Transport {
            trusted: settings.text("client_ca_certificate_pem"),
            identity: pair.map(|(certificate, key)| format!("{certificate}\n{key}")),
            is_insecure: settings.flag("skip_cert_verification")?,
            ..Transport::default()
        };
        Ok(Self {
            address: web("address", &settings.required("address")?)?,
            client: transport.client()?,
            update_method: method("update_method", "POST")?,
            locks,
            headers,
        })
    }

    pub(super) fn request(
        &self,
        action: &'static str,
        method: &Method,
        url: &Url,
    ) -> Result<Request> {
        let (user, password) =
            (decode(url.username())?, decode(url.password().unwrap_or_default())?);
        let in_url = (!user.is_empty() || !password.is_empty()).then(|| basic(&user, &password));
        Ok(Request::new(action, method.clone(), without_user(url))
            .headers(in_url)
            .headers(self.headers.clone()))
    }

    pub(super) fn download(&self) -> Result<Option<Object>> {
        let response = self.request("read it", &Method::GET, &self.address)?.send(&self.client)?;
        Ok(mute(response).found()?.map(|response| response.body.into()))
    }

    pub(super) fn send(&self, request: Request, body: Bytes) -> Result<Response> {
        let request = request.header("content-type", "application/json");
        request.header("content-md5", md5_base64(&body)).body(body).send(&self.client)
    }
}

/// The address without its user and password.
pub(super) fn without_user(url: &Url) -> String {
    shown(url) + &url[url::Position::AfterPath..url::Position::AfterQuery]
}

/// Any program may be the server, so nothing that it says of a failure is shown.
pub(super) fn mute(response: Response) -> Response {
    if response.status < 300 { response } else { Response { body: Bytes::new(), ..response } }
}
