//! Pulumi's secret envelopes: opened where the key is at hand, and sealed again the same way.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};

use aes_gcm::aead::Aead;
use aes_gcm::{Aes256Gcm, KeyInit};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

use crate::engine::{Entropy, Kind, Node, StepError};
use crate::state::json::{Object, Raw, compact};
use crate::system::hold;

/// An object with this key is one special value, of the kind that the key's value names.
pub(crate) const SIGNATURE: &str = "4dabf18193072939515e22adb298388d";
const SECRET: &str = "1b47061264138c4ac30d75fd1eb44270";
const ROUNDS: u32 = 1_000_000;

type Key = [u8; 32];

pub(crate) fn is_secret(value: &Value) -> bool {
    value.get(SIGNATURE).is_some_and(|kind| kind == SECRET)
}

/// A passphrase and the keys derived from it, which are slow to make.
pub(crate) struct Passphrase {
    phrase: String,
    keys: Mutex<HashMap<String, Arc<OnceLock<Option<Key>>>>>,
}

impl Passphrase {
    pub(crate) fn new(phrase: String) -> Self {
        Self { phrase, keys: Mutex::default() }
    }

    /// The key for `v1:SALT:` + a sealed "pulumi", if this is the right phrase.
    fn key(&self, salt: &str) -> Option<Key> {
        let mut keys = hold(&self.keys);
        let slot = Arc::clone(keys.entry(salt.to_owned()).or_default());
        drop(keys);
        *slot.get_or_init(|| {
            let (salt, check) = salt.strip_prefix("v1:")?.split_once(':')?;
            let salt = BASE64_STANDARD.decode(salt).ok()?;
            let phrase = self.phrase.as_bytes();
            let key = pbkdf2::pbkdf2_hmac_array::<sha2::Sha256, 32>(phrase, &salt, ROUNDS);
            (decrypt(&key, check)? == b"pulumi").then_some(key)
        })
    }
}

impl fmt::Debug for Passphrase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Passphrase").finish_non_exhaustive()
    }
}

/// What opens and seals the ciphertexts of one state.
pub(crate) enum Vault<'a> {
    /// The key is not at hand.
    Locked,
    /// Pulumi's provider for tests, which only encodes.
    Base64,
    Passphrase {
        passphrase: &'a Passphrase,
        salt: String,
    },
}

impl<'a> Vault<'a> {
    pub(crate) fn of(provider: Option<&Object<'_>>, passphrase: Option<&'a Passphrase>) -> Self {
        let found = provider.and_then(|provider| match provider.string("type").ok()??.as_ref() {
            "b64" => Some(Self::Base64),
            "passphrase" => {
                let salt = provider.object("state").ok()??.string("salt").ok()??.into_owned();
                Some(Self::Passphrase { passphrase: passphrase?, salt })
            }
            _ => None,
        });
        found.unwrap_or(Self::Locked)
    }

    fn decrypt(&self, ciphertext: &str) -> Option<String> {
        let bytes = match self {
            Self::Locked => None,
            Self::Base64 => BASE64_STANDARD.decode(ciphertext).ok(),
            Self::Passphrase { passphrase, salt } => decrypt(&passphrase.key(salt)?, ciphertext),
        };
        String::from_utf8(bytes?).ok()
    }

    fn encrypt(&self, text: &str, entropy: &mut Entropy) -> Option<String> {
        match self {
            Self::Locked => None,
            Self::Base64 => Some(BASE64_STANDARD.encode(text)),
            Self::Passphrase { passphrase, salt } => {
                let nonce: [u8; 12] = entropy.bytes().ok()?;
                let cipher = Aes256Gcm::new(&passphrase.key(salt)?.into());
                let data =
                    BASE64_STANDARD.encode(cipher.encrypt(&nonce.into(), text.as_bytes()).ok()?);
                Some(format!("v1:{}:{data}", BASE64_STANDARD.encode(nonce)))
            }
        }
    }
}

fn decrypt(key: &Key, sealed: &str) -> Option<Vec<u8>> {
    let (nonce, data) = sealed.strip_prefix("v1:")?.split_once(':')?;
    let nonce: [u8; 12] = BASE64_STANDARD.decode(nonce).ok()?.try_into().ok()?;
    let data = BASE64_STANDARD.decode(data).ok()?;
    Aes256Gcm::new(key.into()).decrypt(&nonce.into(), data.as_slice()).ok()
}

/// Opens the envelopes of one resource, and seals its new secrets in the same form.
pub(crate) struct Envelopes<'a> {
    vault: &'a Vault<'a>,
    /// Set by the first ciphertext. Until then, this may be an export with `--show-secrets`.
    encrypted: bool,
}

impl<'a> Envelopes<'a> {
    pub(crate) fn new(vault: &'a Vault<'a>) -> Self {
        Self { vault, encrypted: false }
    }

    /// A property with its secrets opened. What cannot be opened or read is opaque.
    pub(crate) fn open(&mut self, value: &Value) -> Node {
        self.open_within(value, 0)
    }

    /// `depth` counts through envelopes, each of which could otherwise nest as deep as a file.
    fn open_within(&mut self, value: &Value, depth: usize) -> Node {
        let mut inner = |value| self.open_within(value, depth + 1);
        match value {
            _ if depth > 200 => Node::opaque(value.clone(), is_secret(value)),
            Value::Array(items) => Kind::List(items.iter().map(inner).collect()).into(),
            Value::Object(members) if !members.contains_key(SIGNATURE) => {
                Kind::Object(members.iter().map(|(k, v)| (k.clone(), inner(v))).collect()).into()
            }
            Value::Object(envelope) if is_secret(value) => match self.contents(envelope) {
                Some(contents) => self.open_within(&contents, depth + 1).secret_if(true),
                None => Node::opaque(value.clone(), true),
            },
            Value::Object(_) => Node::opaque(value.clone(), false),
            scalar => scalar.clone().into(),
        }
    }

    fn contents(&mut self, envelope: &Map<String, Value>) -> Option<Value> {
        let text = match envelope.get("ciphertext").and_then(Value::as_str) {
            Some(ciphertext) => {
                self.encrypted = true;
                self.vault.decrypt(ciphertext)?
            }
            None => envelope.get("plaintext")?.as_str()?.to_owned(),
        };
        Raw::parse(&text).and_then(Raw::value).ok()
    }

    /// The stored form of the property at `path`. One envelope covers all that is inside it.
    pub(crate) fn seal(
        &self,
        node: &Node,
        path: &str,
        entropy: &mut Entropy,
    ) -> Result<Value, StepError> {
        let no_key = || StepError::opaque(path.to_owned(), true);
        match &node.kind {
            Kind::Opaque(opaque) if opaque.stored.is_null() => Err(no_key()),
            Kind::Opaque(opaque) if opaque.sealed || !node.secret => Ok(opaque.stored.clone()),
            _ if node.secret => {
                let text = compact(&bare(node).ok_or_else(no_key)?);
                Ok(if self.encrypted {
                    let ciphertext = self.vault.encrypt(&text, entropy).ok_or_else(no_key)?;
                    json!({SIGNATURE: SECRET, "ciphertext": ciphertext})
                } else {
                    json!({SIGNATURE: SECRET, "plaintext": text})
                })
            }
            Kind::List(items) => items.iter().map(|item| self.seal(item, path, entropy)).collect(),
            Kind::Object(members) => members
                .iter()
                .map(|(key, member)| Ok((key.clone(), self.seal(member, path, entropy)?)))
                .collect(),
            _ => bare(node).ok_or_else(no_key),
        }
    }
}

/// A value without envelopes, unless part of it is sealed.
pub(crate) fn bare(node: &Node) -> Option<Value> {
    match &node.kind {
        Kind::Scalar(value) => Some(value.clone()),
        Kind::Opaque(opaque) => (!opaque.sealed).then(|| opaque.stored.clone()),
        Kind::List(items) => items.iter().map(bare).collect(),
        Kind::Object(members) => members.iter().map(|(k, v)| Some((k.clone(), bare(v)?))).collect(),
    }
}
