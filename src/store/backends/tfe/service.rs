//! One host's API: where it is, and requests to it. The token goes to that host and no other.

use std::sync::Arc;

use bytes::Bytes;
use http::Method;
use serde_json::Value;
use url::Url;

use super::credentials::token_for;
use super::pace::Pace;
use crate::error::Result;
use crate::store::errors;
use crate::store::net::cache::{Expiring, Shared};
use crate::store::net::request::Request;
use crate::store::net::response::Response;
use crate::store::net::transport::Transport;
use crate::store::settings::Settings;
use crate::store::url::{host_of, of_host};

const USUAL_HOST: &str = "app.terraform.io";
const MOST_REDIRECTS: usize = 5;

pub(super) struct Service {
    root: Url,
    given_token: Option<String>,
    client: Arc<reqwest::Client>,
    pace: Arc<Pace>,
    session: Expiring<Session>,
}

struct Session {
    /// With a final slash.
    api: Url,
    token: String,
}

impl Service {
    pub(super) fn of(settings: &Settings) -> Result<Arc<Self>> {
        static SERVICES: Shared<Service> = Shared::new();
        let root = of_host("hostname", settings.text("hostname").as_deref().unwrap_or(USUAL_HOST))?;
        let given_token = settings.text("token");
        SERVICES.get(format!("{root} {given_token:?}"), || {
            let (client, pace) = (Transport::default().client()?, Pace::of(host_of(&root))?);
            Ok(Self { root, given_token, client, pace, session: Expiring::new() })
        })
    }

    pub(super) fn host(&self) -> &str {
        host_of(&self.root)
    }

    /// The token is looked for first, so that a host with none is not contacted.
    fn session(&self) -> Result<Arc<Session>> {
        self.session.get(|| {
            let token = self.given_token.clone().map_or_else(|| token_for(self.host()), Ok)?;
            Ok((Session { api: self.discover()?, token: token.trim().to_owned() }, None))
        })
    }

    fn discover(&self) -> Result<Url> {
        const ACTION: &str = "find its API";
        let document = format!("{}.well-known/terraform.json", self.root);
        let request = Request::new(ACTION, Method::GET, &document);
        let response = self.pace.send(|| request.send(&self.client))?.ok()?;
        let services: Value = response.json()?;
        let base = ["tfe.v2", "tfe.v2.1"].iter().find_map(|name| services[name].as_str());
        let base = base.map(|base| format!("{}/", base.trim_end_matches('/')));
        let api = base.and_then(|base| Url::parse(&document).ok()?.join(&base).ok());
        let api = api.ok_or_else(|| response.unexpected())?;
        if api.origin() != self.root.origin() {
            return Err(errors::failed(ACTION, "it is on another host, which gets no token")
                .hint("give that host as hostname, with a token of its own"));
        }
        Ok(api)
    }

    /// `path` starts from the API's base.
    pub(super) fn get(
        &self,
        action: &'static str,
        path: &str,
        query: &[(String, String)],
    ) -> Result<Response> {
        self.ask(action, Method::GET, path, |request| {
            query.iter().fold(request, |request, (name, value)| request.query(name, value))
        })
    }

    pub(super) fn post(&self, action: &'static str, path: &str, body: &Value) -> Result<Response> {
        self.ask(action, Method::POST, path, |request| {
            request.header("content-type", "application/vnd.api+json").body(body.to_string())
        })
    }

    fn ask(
        &self,
        action: &'static str,
        method: Method,
        path: &str,
        complete: impl FnOnce(Request) -> Request,
    ) -> Result<Response> {
        let session = self.session()?;
        let request = Request::new(action, method, format!("{}{path}", session.api));
        self.send_with_token(
            &session,
            complete(request).header("accept", "application/vnd.api+json"),
        )
    }

    fn send_with_token(&self, session: &Session, request: Request) -> Result<Response> {
        let request = request.header("authorization", format!("Bearer {}", session.token));
        self.pace.send(|| request.send(&self.client))
    }

    /// `address` is itself a secret, and may lead to another host.
    pub(super) fn download(&self, address: &str) -> Result<Bytes> {
        const ACTION: &str = "download it";
        let session = self.session()?;
        let (mut url, mut next) = (session.api.clone(), address.to_owned());
        for _ in 0..MOST_REDIRECTS {
            url = (url.join(&next).ok().filter(|url| url.scheme() == "https"))
                .ok_or_else(|| errors::failed(ACTION, "its address is not one of HTTPS"))?;
            let request = Request::new(ACTION, Method::GET, url.as_str());
            let response = if url.origin() == self.root.origin() {
                self.send_with_token(&session, request)?
            } else {
                request.send(&self.client)?
            };
            match response.header("location") {
                Some(location) if (300..400).contains(&response.status) => next = location.into(),
                _ => return Ok(response.ok()?.body),
            }
        }
        Err(errors::failed(ACTION, "its redirects never end"))
    }
}
