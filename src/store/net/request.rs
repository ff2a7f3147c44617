//! A request, built without a client so that it can be signed and sent again.

use std::convert::Infallible;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::request::Parts;
use http::{HeaderName, HeaderValue, Method};
use md5::{Digest, Md5};
use reqwest::Client;
use url::Url;

use super::causes::{self, CHECK_NETWORK};
use super::response::Response;
use super::runtime::{SILENCE, time_for, wait};
use crate::error::Result;
use crate::state::{MAX_BYTES, StateError};
use crate::store::backend::Part;
use crate::store::errors;
use crate::store::recognise::HEAD;
use crate::store::url::encode_pairs;

/// A signer's error. It is never shown, since it may quote a credential.
pub(in crate::store) type Unsignable = Box<dyn std::error::Error>;

pub(in crate::store) fn md5_base64(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(Md5::digest(bytes))
}

#[derive(Clone)]
pub(in crate::store) struct Request {
    /// Completes "cannot ...".
    action: &'static str,
    method: Method,
    url: String,
    headers: Vec<(String, String)>,
    /// In parts, so that a state is never copied to be framed.
    body: Vec<Bytes>,
}

impl Request {
    pub(in crate::store) fn new(
        action: &'static str,
        method: Method,
        url: impl Into<String>,
    ) -> Self {
        Self { action, method, url: url.into(), headers: Vec::new(), body: Vec::new() }
    }

    pub(in crate::store) fn query(mut self, name: &str, value: &str) -> Self {
        self.url.push(if self.url.contains('?') { '&' } else { '?' });
        self.url += &encode_pairs(&[(name, value)]);
        self
    }

    pub(in crate::store) fn query_if(self, name: &str, value: Option<&str>) -> Self {
        match value {
            Some(value) => self.query(name, value),
            None => self,
        }
    }

    /// Replaces any header of that name.
    pub(in crate::store) fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.to_owned(), value.into()));
        self
    }

    pub(in crate::store) fn header_if(self, name: &str, value: Option<impl Into<String>>) -> Self {
        match value {
            Some(value) => self.header(name, value),
            None => self,
        }
    }

    pub(in crate::store) fn headers(
        mut self,
        headers: impl IntoIterator<Item = (String, String)>,
    ) -> Self {
        self.headers.extend(headers);
        self
    }

    pub(in crate::store) fn part(self, part: Part) -> Self {
        match part {
            Part::Whole => self,
            Part::Head => self.header("range", format!("bytes=0-{}", HEAD - 1)),
        }
    }

    /// Adds to the body.
    pub(in crate::store) fn body(mut self, bytes: impl Into<Bytes>) -> Self {
        self.body.push(bytes.into());
        self
    }

    pub(in crate::store) fn form(self, pairs: &[(&str, &str)]) -> Self {
        self.header("content-type", "application/x-www-form-urlencoded").body(encode_pairs(pairs))
    }

    pub(in crate::store) fn sha256(&self) -> [u8; 32] {
        self.body.iter().fold(sha2::Sha256::new(), Digest::chain_update).finalize().into()
    }

    pub(in crate::store) fn send(&self, client: &Client) -> Result<Response> {
        self.send_signed(client, |_| Ok(()))
    }

    /// `sign` sees the request without its body.
    pub(in crate::store) fn send_signed(
        &self,
        client: &Client,
        sign: impl FnOnce(&mut Parts) -> Result<(), Unsignable>,
    ) -> Result<Response> {
        let action = self.action;
        let malformed = || {
            errors::failed(action, "a setting or the state's metadata does not fit in a request")
                .hint("check for line breaks and letters outside ASCII")
        };
        let length = self.body.iter().map(Bytes::len).sum();
        let mut head = self.head(length).ok_or_else(malformed)?;
        sign(&mut head).map_err(|_| malformed())?;
        let request = client.request(head.method, head.uri.to_string()).headers(head.headers);
        let request = match self.body.as_slice() {
            [] => request,
            [whole] => request.body(whole.clone()),
            _ => {
                let parts = self.body.clone().into_iter().map(Ok::<_, Infallible>);
                request.body(reqwest::Body::wrap_stream(futures_util::stream::iter(parts)))
            }
        };
        let mut response = self.arrived(wait(time_for(length), async { request.send().await }))?;
        let status = response.status().as_u16();
        tracing::debug!(method = %self.method, status, "asked to {action}");

        let expected = response.content_length().unwrap_or(0);
        let mut body = Vec::new();
        if expected > MAX_BYTES as u64 {
            return Err(StateError::OVERSIZED.into());
        }
        body.reserve_exact(expected as usize);
        while let Some(chunk) = self.arrived(wait(SILENCE, response.chunk()))? {
            if body.len() + chunk.len() > MAX_BYTES {
                return Err(StateError::OVERSIZED.into());
            }
            body.extend_from_slice(&chunk);
        }
        let headers = std::mem::take(response.headers_mut());
        Ok(Response { action, status, headers, body: body.into() })
    }

    fn head(&self, length: usize) -> Option<Parts> {
        let (mut head, ()) = http::Request::new(()).into_parts();
        head.method = self.method.clone();
        head.uri = Url::parse(&self.url).ok()?.as_str().parse().ok()?;
        for (name, value) in &self.headers {
            let value = HeaderValue::from_str(value).ok().filter(|_| value.is_ascii())?;
            head.headers.insert(HeaderName::try_from(name).ok()?, value);
        }
        if length > 0 || [Method::PUT, Method::POST].contains(&self.method) {
            head.headers.insert("content-length", length.into());
        }
        Some(head)
    }

    fn arrived<T>(&self, outcome: Option<reqwest::Result<T>>) -> Result<T> {
        let failure = match outcome {
            Some(Ok(value)) => return Ok(value),
            Some(Err(error)) if causes::is_bad_certificate(&error) => {
                errors::failed(self.action, &causes::root(error)).before_any_effect()
            }
            Some(Err(error)) => errors::transient(self.action, &causes::root(error)),
            None => errors::transient(self.action, "the server does not answer"),
        };
        Err(failure.hint(CHECK_NETWORK))
    }
}
