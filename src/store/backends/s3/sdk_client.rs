//! Carries the AWS library's sign-in requests over the store's own connection, so that they have
//! its certificates, its proxies and its STS endpoint.

use std::sync::Arc;

use aws_smithy_runtime_api::client::http::{
    HttpClient, HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpConnector,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_runtime_api::client::runtime_components::RuntimeComponents;
use http::header::{AUTHORIZATION, HOST};

type Failure = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, Clone)]
pub(super) struct SdkClient {
    pub(super) client: Arc<reqwest::Client>,
    /// Set if STS is not at AWS.
    pub(super) sts: Option<String>,
}

impl HttpClient for SdkClient {
    fn http_connector(
        &self,
        _: &HttpConnectorSettings,
        _: &RuntimeComponents,
    ) -> SharedHttpConnector {
        SharedHttpConnector::new(self.clone())
    }
}

impl HttpConnector for SdkClient {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let this = self.clone();
        HttpConnectorFuture::new(
            async move { this.send(request).await.map_err(ConnectorError::io) },
        )
    }
}

impl SdkClient {
    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, Failure> {
        let (mut head, body) = request.try_into_http1x()?.into_parts();
        let body = body.bytes().unwrap_or_default().to_vec();
        // The library takes no endpoint for a web identity, or for the roles of a profile.
        let url = match &self.sts {
            Some(sts) if body.starts_with(b"Action=AssumeRole") => {
                if let Some(host) = head.uri.authority()
                    && head.headers.contains_key(AUTHORIZATION)
                {
                    // The signature covers it.
                    head.headers.insert(HOST, host.as_str().parse()?);
                }
                sts.clone()
            }
            _ => head.uri.to_string(),
        };
        let request = self.client.request(head.method, url).headers(head.headers).body(body);
        let answer = request.send().await?;
        let (status, headers) = (answer.status(), answer.headers().clone());
        let mut response = HttpResponse::new(status.into(), answer.bytes().await?.into());
        *response.headers_mut() = headers.try_into()?;
        Ok(response)
    }
}
