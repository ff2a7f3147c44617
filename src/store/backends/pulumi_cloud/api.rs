//! Requests to Pulumi Cloud. A stack's name is `ORGANIZATION/PROJECT/STACK`.

use std::sync::Arc;

use bytes::Bytes;
use http::Method;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use url::Url;

use super::login::{api_url, base, token_for};
use crate::error::{Error, ErrorKind, Result};
use crate::state::compression::Compression;
use crate::store::backend::{Entry, Page};
use crate::store::net::cache::Expiring;
use crate::store::net::request::Request;
use crate::store::net::response::Response;
use crate::store::net::transport::Transport;
use crate::store::settings::Settings;
use crate::store::url::segment;

pub(super) struct Api {
    pub(super) url: Url,
    /// What a listing is narrowed to.
    pub(super) organization: Option<String>,
    pub(super) project: Option<String>,
    client: Arc<reqwest::Client>,
    given_token: Option<String>,
    token: Expiring<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct StackStatus {
    /// Each update and each import raises it by one.
    pub(super) version: u64,
    pub(super) current_operation: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listing {
    /// Go writes an empty list as null. A missing one is an error.
    #[serde(deserialize_with = "Option::deserialize")]
    stacks: Option<Vec<Listed>>,
    continuation_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    org_name: String,
    project_name: String,
    stack_name: String,
}

#[derive(Deserialize)]
struct Export<'a> {
    #[serde(rename = "version")]
    _version: u64,
    #[serde(borrow)]
    deployment: Option<&'a RawValue>,
}

impl Api {
    pub(super) fn new(settings: &Settings) -> Result<Self> {
        Ok(Self {
            url: api_url(&settings.required("url")?)?,
            organization: settings.text("organization"),
            project: settings.text("project"),
            client: Transport::default().client()?,
            given_token: settings.text("token"),
            token: Expiring::new(),
        })
    }

    fn send(&self, request: Request) -> Result<Response> {
        let token = self.token.get(|| {
            Ok((self.given_token.clone().map_or_else(|| token_for(&self.url), Ok)?, None))
        })?;
        let request = request.header("authorization", format!("token {}", token.trim()));
        let mut response =
            request.header("accept", "application/vnd.pulumi+8").send(&self.client)?;
        if response.header("content-encoding") == Some("gzip") {
            response.body = Compression::Gzip.unpack(&response.body)?.into_owned().into();
        }
        Ok(response)
    }

    /// A request for `rest` below the stack's own path.
    pub(super) fn ask(
        &self,
        action: &'static str,
        method: Method,
        (stack, rest): (&str, &str),
        complete: impl FnOnce(Request) -> Request,
    ) -> Result<Response> {
        let path = stack.split('/').map(segment).collect::<Result<Vec<_>>>()?.join("/");
        let url = format!("{}/api/stacks/{path}{rest}", base(&self.url));
        self.send(complete(Request::new(action, method, url)))?.found()?.ok_or_else(|| {
            let message =
                format!("cannot {action}: there is no such stack, or the token may not do that");
            Error::new(ErrorKind::Declined, message).hint("check the name and the token")
        })
    }

    pub(super) fn status(&self, stack: &str) -> Result<StackStatus> {
        self.ask("read it", Method::GET, (stack, ""), |request| request)?.json()
    }

    /// The latest state, or that of one version. `None` if the stack was never deployed.
    pub(super) fn export(&self, stack: &str, version: Option<u64>) -> Result<Option<Bytes>> {
        let rest = version.map_or("/export".to_owned(), |version| format!("/export/{version}"));
        let response = self.ask("read it", Method::GET, (stack, &rest), |request| request)?;
        let export: Export<'_> =
            serde_json::from_slice(&response.body).map_err(|_| response.unexpected())?;
        Ok(export.deployment.is_some().then(|| response.body.clone()))
    }

    pub(super) fn page(&self, token: Option<&str>) -> Result<Page> {
        let request =
            Request::new("list its stacks", Method::GET, base(&self.url) + "/api/user/stacks")
                .query_if("organization", self.organization.as_deref())
                .query_if("project", self.project.as_deref())
                .query_if("continuationToken", token);
        let Listing { stacks, continuation_token } = self.send(request)?.ok()?.json()?;
        let fits = |wanted: &Option<String>, name: &str| {
            wanted.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(name))
        };
        let mut stacks = stacks.unwrap_or_default();
        stacks.retain(|it| {
            fits(&self.organization, &it.org_name) && fits(&self.project, &it.project_name)
        });
        let entry =
            |it: Listed| Entry::named([it.org_name, it.project_name, it.stack_name].join("/"));
        Ok(Page { entries: stacks.into_iter().map(entry).collect(), next: continuation_token })
    }
}
