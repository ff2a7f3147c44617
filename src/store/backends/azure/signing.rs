//! Puts a key's signature, a SAS token or a bearer token on a request for a blob.
//!
//! Only the library's signer is used. Its ways to sign in give tokens for storage alone, and
//! fetching an account's key takes one for the management API.

use std::sync::LazyLock;

use futures_util::FutureExt;
use hmac::{Hmac, KeyInit, Mac};
use http::HeaderValue;
use http::request::Parts;
use reqsign_azure_storage::{Credential, RequestSigner};
use reqsign_core::crypto::CryptoProvider;
use reqsign_core::{Context, SignRequest};
use sha2::{Digest, Sha256};

use crate::store::net::request::Unsignable;

const API_VERSION: &str = "2023-11-03";

pub(super) fn sign(head: &mut Parts, credential: &Credential) -> Result<(), Unsignable> {
    static CONTEXT: LazyLock<Context> = LazyLock::new(|| Context::new().with_crypto(Sha2Only));
    head.headers.insert("x-ms-version", HeaderValue::from_static(API_VERSION));
    // It would wait for something only if it were asked for a presigned URL.
    let signed =
        RequestSigner::new().sign_request(&CONTEXT, head, Some(credential), None).now_or_never();
    Ok(signed.ok_or("the signer is waiting")??)
}

/// The library brings no hash functions of its own, and Azure has no use for SHA-1.
#[derive(Debug)]
struct Sha2Only;

fn no_sha1<T>() -> reqsign_core::Result<T> {
    Err(reqsign_core::Error::unexpected("SHA-1 is not offered"))
}

impl CryptoProvider for Sha2Only {
    fn sha256(&self, input: &[u8]) -> reqsign_core::Result<[u8; 32]> {
        Ok(Sha256::digest(input).into())
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> reqsign_core::Result<[u8; 32]> {
        let hmac = Hmac::<Sha256>::new_from_slice(key)
            .map_err(|_| reqsign_core::Error::unexpected("the key does not fit"))?;
        Ok(hmac.chain_update(input).finalize().into_bytes().into())
    }

    fn sha1(&self, _: &[u8]) -> reqsign_core::Result<[u8; 20]> {
        no_sha1()
    }

    fn hmac_sha1(&self, _: &[u8], _: &[u8]) -> reqsign_core::Result<[u8; 20]> {
        no_sha1()
    }
}
