//! Checks a server's certificate as Go does, and so as the tools do.
//!
//! rustls refuses two kinds that OpenSSL's short recipes make: a certificate that is its own
//! authority, and one of X.509 version 1.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{
    WantsClientCert, verify_server_cert_signed_by_trust_anchor, verify_server_name,
};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, SignatureVerificationAlgorithm, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, ConfigBuilder, DigitallySignedStruct, RootCertStore,
    SignatureScheme,
};
use x509_cert::der::{Decode, Encode};
use x509_cert::{Certificate, Version};

use crate::error::{Error, ErrorKind, Result};

/// What is checked of a server's certificate.
#[derive(Debug)]
pub(in crate::store) enum Trust {
    Anyone,
    SignedBy(Roots),
    NamedAndSignedBy(Roots),
}

#[derive(Debug)]
pub(in crate::store) struct Roots {
    certificates: Vec<CertificateDer<'static>>,
    store: RootCertStore,
}

impl Roots {
    pub(in crate::store) fn new(certificates: Vec<CertificateDer<'static>>) -> Self {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(certificates.iter().cloned());
        Self { certificates, store }
    }

    pub(in crate::store) fn of_system() -> Self {
        Self::new(rustls_native_certs::load_native_certs().certs)
    }
}

pub(in crate::store) fn config(
    trust: Trust,
) -> Result<ConfigBuilder<ClientConfig, WantsClientCert>> {
    let provider = Arc::new(crypto::aws_lc_rs::default_provider());
    let verifier = Verifier { trust, algorithms: provider.signature_verification_algorithms };
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| Error::of(ErrorKind::Bug, error))?;
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)))
}

#[derive(Debug)]
struct Verifier {
    trust: Trust,
    algorithms: WebPkiSupportedAlgorithms,
}

fn parse(certificate: &CertificateDer<'_>) -> Result<Certificate, CertificateError> {
    Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding)
}

fn of_version_1(certificate: &CertificateDer<'_>) -> Option<Certificate> {
    parse(certificate).ok().filter(|it| it.tbs_certificate().version() == Version::V1)
}

fn check_dates(certificate: &Certificate, now: UnixTime) -> Result<(), CertificateError> {
    let validity = certificate.tbs_certificate().validity();
    if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
        return Err(CertificateError::NotValidYet);
    }
    if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
        return Err(CertificateError::Expired);
    }
    Ok(())
}

fn has_signed(
    signer: &Certificate,
    message: &[u8],
    signature: &[u8],
    algorithms: &[&dyn SignatureVerificationAlgorithm],
) -> bool {
    let key = signer.tbs_certificate().subject_public_key_info().subject_public_key.raw_bytes();
    algorithms.iter().any(|it| it.verify_signature(key, message, signature).is_ok())
}

impl Verifier {
    fn check_signer(
        &self,
        roots: &Roots,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<(), rustls::Error> {
        if roots.certificates.iter().any(|root| root == certificate) {
            return Ok(check_dates(&parse(certificate)?, now)?);
        }
        if let Some(old) = of_version_1(certificate) {
            self.check_issued_by_a_root(roots, &old)?;
            return Ok(check_dates(&old, now)?);
        }
        let parsed = ParsedCertificate::try_from(certificate)?;
        let all = self.algorithms.all;
        verify_server_cert_signed_by_trust_anchor(&parsed, &roots.store, chain, now, all)
    }

    fn check_issued_by_a_root(
        &self,
        roots: &Roots,
        leaf: &Certificate,
    ) -> Result<(), CertificateError> {
        let body = leaf.tbs_certificate();
        let signed = body.to_der().map_err(|_| CertificateError::BadEncoding)?;
        let is_issuer = |root: Certificate| {
            root.tbs_certificate().subject() == body.issuer()
                && has_signed(&root, &signed, leaf.signature().raw_bytes(), self.algorithms.all)
        };
        let mut roots = roots.certificates.iter().filter_map(|root| parse(root).ok());
        if roots.any(is_issuer) { Ok(()) } else { Err(CertificateError::UnknownIssuer) }
    }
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
        match &self.trust {
            Trust::Anyone => {}
            Trust::SignedBy(roots) => self.check_signer(roots, certificate, chain, now)?,
            // Version 1 has no place for the names that count.
            Trust::NamedAndSignedBy(_) if of_version_1(certificate).is_some() => {
                return Err(CertificateError::NotValidForName.into());
            }
            Trust::NamedAndSignedBy(roots) => {
                self.check_signer(roots, certificate, chain, now)?;
                verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let Some(old) = of_version_1(certificate) else {
            return crypto::verify_tls12_signature(message, certificate, signed, &self.algorithms);
        };
        let mut offered = self.algorithms.mapping.iter().filter(|(it, _)| *it == signed.scheme);
        if offered.any(|(_, algorithms)| has_signed(&old, message, signed.signature(), algorithms))
        {
            Ok(HandshakeSignatureValid::assertion())
        } else {
            Err(CertificateError::BadSignature.into())
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let Some(old) = of_version_1(certificate) else {
            return crypto::verify_tls13_signature(message, certificate, signed, &self.algorithms);
        };
        let key = old.tbs_certificate().subject_public_key_info().to_der();
        let key = key.map_err(|_| CertificateError::BadEncoding)?.into();
        crypto::verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
