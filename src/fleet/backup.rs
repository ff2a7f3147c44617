//! A backup's bytes: the state's own, or those sealed with the key that the user gives its store.

use std::borrow::Cow;

use aes_gcm::aead::{Aead, AeadInOut};
use aes_gcm::{Aes256Gcm, KeyInit};
use sha2::{Digest, Sha256};

use crate::store::Address;

const MAGIC: &[u8] = b"upstate sealed backup 1\n";

/// How journals and backups' names refer to bytes.
pub(super) fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// How a journal knows a state again: the digest of its bytes, or of its contents where its store
/// does not keep the bytes.
pub(super) fn mark(state: &Address, bytes: &[u8]) -> String {
    digest(&state.comparable(bytes))
}

/// The file's name. Two states may have the same bytes and different keys.
pub(super) fn name(before: &str, key: Option<&[u8; 32]>) -> String {
    match key {
        Some(key) => format!("{}.sealed", digest(&[key, before.as_bytes()].concat())),
        None => format!("{before}.backup"),
    }
}

pub(super) fn is_name(name: &str) -> bool {
    name.ends_with(".sealed") || name.ends_with(".backup")
}

fn cipher(key: &[u8; 32]) -> Aes256Gcm {
    let derived: [u8; 32] = Sha256::new().chain_update(MAGIC).chain_update(key).finalize().into();
    Aes256Gcm::new(&derived.into())
}

pub(super) fn seal<'b>(bytes: &'b [u8], key: Option<&[u8; 32]>) -> Option<Cow<'b, [u8]>> {
    let Some(key) = key else { return Some(bytes.into()) };
    let mut nonce = [0; 12];
    getrandom::fill(&mut nonce).ok()?;
    let mut sealed = Vec::with_capacity(MAGIC.len() + nonce.len() + bytes.len() + 16);
    for part in [MAGIC, &nonce, bytes] {
        sealed.extend_from_slice(part);
    }
    let text = &mut sealed[MAGIC.len() + nonce.len()..];
    let tag = cipher(key).encrypt_inout_detached(&nonce.into(), &[], text.into()).ok()?;
    sealed.extend_from_slice(&tag);
    Some(sealed.into())
}

pub(super) fn open(stored: Vec<u8>, key: Option<&[u8; 32]>) -> Option<Vec<u8>> {
    let Some(key) = key else { return Some(stored) };
    let (nonce, sealed) = stored.strip_prefix(MAGIC)?.split_first_chunk::<12>()?;
    cipher(key).decrypt(&(*nonce).into(), sealed).ok()
}
