//! The clients that requests go through: their certificates, proxies and redirects.

use std::sync::Arc;

use reqwest::{Certificate, Client, Identity, NoProxy, Proxy, redirect};

use super::cache::Shared;
use super::causes;
use super::runtime::CONNECT_TIMEOUT;
use crate::error::Result;
use crate::store::errors;
use crate::system::variable;

/// Whether a cloud's instance metadata address may be asked when there are no other credentials.
pub(in crate::store) fn may_ask_instance() -> bool {
    !variable("AWS_EC2_METADATA_DISABLED").is_some_and(|it| it.eq_ignore_ascii_case("true"))
}

/// How to connect. Certificates and keys are in PEM.
#[derive(Debug, Default)]
pub(in crate::store) struct Transport {
    pub(in crate::store) trusted: Option<String>,
    pub(in crate::store) identity: Option<String>,
    pub(in crate::store) is_insecure: bool,
    pub(in crate::store) http_proxy: Option<String>,
    pub(in crate::store) https_proxy: Option<String>,
    pub(in crate::store) no_proxy: Option<String>,
}

impl Transport {
    /// The client, and so the open connections, of everything that connects this way.
    pub(in crate::store) fn client(&self) -> Result<Arc<Client>> {
        static CLIENTS: Shared<Client> = Shared::new();
        let failed = |error| {
            errors::failed("prepare to connect", &causes::root(error))
                .hint("check the certificates and the proxy")
        };
        CLIENTS.get(format!("{self:?}"), || self.build().map_err(failed))
    }

    fn build(&self) -> reqwest::Result<Client> {
        // Any other redirect would take credentials elsewhere, or turn a write into a read.
        let redirects = redirect::Policy::custom(|attempt| {
            let at_home = attempt.previous().iter().all(|it| it.origin() == attempt.url().origin());
            let keeps_method = matches!(attempt.status().as_u16(), 307 | 308);
            let follows = at_home && keeps_method && attempt.previous().len() < 5;
            if follows { attempt.follow() } else { attempt.stop() }
        });
        let mut builder = Client::builder()
            .user_agent(concat!("upstate/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .redirect(redirects)
            .no_gzip()
            .tls_danger_accept_invalid_certs(self.is_insecure);
        if let Some(pem) = &self.trusted {
            builder = builder.tls_certs_merge(Certificate::from_pem_bundle(pem.as_bytes())?);
        }
        if let Some(pem) = &self.identity {
            builder = builder.identity(Identity::from_pem(pem.as_bytes())?);
        }
        let direct = self.no_proxy.as_deref().map_or_else(NoProxy::from_env, NoProxy::from_string);
        let http = self.http_proxy.as_ref().map(Proxy::http);
        for proxy in http.into_iter().chain(self.https_proxy.as_ref().map(Proxy::https)) {
            builder = builder.proxy(proxy?.no_proxy(direct.clone()));
        }
        builder.build()
    }
}
