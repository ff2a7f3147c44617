//! The clients that requests go through: their certificates, proxies and redirects.

use std::sync::Arc;

use reqwest::{Client, NoProxy, Proxy, redirect};
use rustls::ClientConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::cache::Shared;
use super::causes;
use super::runtime::CONNECT_TIMEOUT;
use super::tls::{self, Roots, Trust};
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
    /// In place of the system's authorities, as in the tools.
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
        CLIENTS.get(format!("{self:?}"), || self.build(self.tls()?).map_err(failed))
    }

    fn tls(&self) -> Result<ClientConfig> {
        let unusable = |what: &str| {
            errors::failed("prepare to connect", &format!("{what} is not usable"))
                .hint("give it in PEM")
        };
        let certificates = |pem: &str| {
            let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
            all.ok().filter(|all| !all.is_empty())
        };
        let builder = tls::config(match &self.trusted {
            _ if self.is_insecure => Trust::Anyone,
            Some(pem) => {
                let roots = certificates(pem).ok_or_else(|| unusable("the CA's certificate"))?;
                Trust::NamedAndSignedBy(Roots::new(roots))
            }
            None => Trust::NamedAndSignedBy(Roots::of_system()),
        })?;
        let mut config = match &self.identity {
            Some(pem) => {
                let pair =
                    certificates(pem).zip(PrivateKeyDer::from_pem_slice(pem.as_bytes()).ok());
                let config =
                    pair.and_then(|(chain, key)| builder.with_client_auth_cert(chain, key).ok());
                config.ok_or_else(|| unusable("the client's certificate or its key"))?
            }
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(config)
    }

    /// The proxies for HTTP and for HTTPS, unless both are left to the environment.
    fn proxies(&self) -> [Option<String>; 2] {
        if self.http_proxy.is_none() && self.https_proxy.is_none() && self.no_proxy.is_none() {
            return [None, None];
        }
        // reqwest stops reading the environment once it is given any proxy.
        let in_environment = |name: &str| variable(name).or_else(|| variable(&name.to_lowercase()));
        let http = self.http_proxy.clone().or_else(|| in_environment("HTTP_PROXY"));
        let https = self.https_proxy.clone().or_else(|| in_environment("HTTPS_PROXY"));
        // Terraform takes the one for the other. OpenTofu does not.
        [http, https.or_else(|| self.http_proxy.clone())]
    }

    fn build(&self, tls: ClientConfig) -> reqwest::Result<Client> {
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
            .tls_backend_preconfigured(tls);
        let direct = self.no_proxy.as_deref().map_or_else(NoProxy::from_env, NoProxy::from_string);
        let [http, https] = self.proxies();
        for proxy in http.map(Proxy::http).into_iter().chain(https.map(Proxy::https)) {
            builder = builder.proxy(proxy?.no_proxy(direct.clone()));
        }
        builder.build()
    }
}
