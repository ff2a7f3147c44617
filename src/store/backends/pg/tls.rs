//! PostgreSQL's `sslmode`: `require` encrypts, `verify-ca` also checks who signed the server's
//! certificate, and `verify-full` also checks its name.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::connection_string::Options;
use crate::error::{Error, ErrorKind, Result};
use crate::store::settings::Settings;

pub(super) fn connector(options: &Options, settings: &Settings) -> Result<MakeRustlsConnect> {
    let unreadable = |name: &str| {
        Error::config(format!("cannot read {name}")).hint("it must name a file in PEM")
    };
    let certificates = |name: &str| {
        let all = CertificateDer::pem_file_iter(settings.path(&options[name]))
            .and_then(Iterator::collect);
        all.map_err(|_| unreadable(name))
    };
    let mode = options["sslmode"].as_str();
    let trusted: Option<Vec<_>> = match options.get("sslrootcert").map(String::as_str) {
        _ if mode == "disable" => None,
        None if !mode.starts_with("verify") => None,
        None | Some("system") => Some(rustls_native_certs::load_native_certs().certs),
        Some(_) => Some(certificates("sslrootcert")?),
    };
    let roots = trusted.map(|trusted| {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted);
        roots
    });
    let provider = Arc::new(crypto::aws_lc_rs::default_provider());
    let algorithms = provider.signature_verification_algorithms;
    let verifier = Verifier { roots, checks_name: mode == "verify-full", algorithms };
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| Error::of(ErrorKind::Bug, error))?;
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    let config = match options.get("sslkey") {
        Some(key) if options.contains_key("sslcert") => {
            let key = PrivateKeyDer::from_pem_file(settings.path(key))
                .map_err(|_| unreadable("sslkey"))?;
            let config = builder.with_client_auth_cert(certificates("sslcert")?, key);
            config
                .map_err(|_| Error::config("sslkey is not the key of sslcert").hint("check both"))?
        }
        _ => builder.with_no_client_auth(),
    };
    Ok(MakeRustlsConnect::new(config))
}

#[derive(Debug)]
struct Verifier {
    roots: Option<RootCertStore>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let parsed = ParsedCertificate::try_from(certificate)?;
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                roots,
                chain,
                now,
                self.algorithms.all,
            )?;
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
