//! OpenTofu's state encryption: AES-GCM under a key that PBKDF2 derives from a passphrase.
//!
//! A state is sealed again with the key that opened it and a new nonce. So whatever could read it
//! before still can, and moving it to another key is left to OpenTofu.

use std::collections::HashMap;
use std::fmt;
use std::sync::Mutex;

use aes_gcm::aead::consts::U12;
use aes_gcm::aead::{Aead, Payload};
use aes_gcm::aes::Aes192;
use aes_gcm::{Aes128Gcm, Aes256Gcm, AesGcm, KeyInit};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::Value;
use sha2::{Sha256, Sha512};

use crate::engine::Entropy;
use crate::state::error::StateError;
use crate::state::json::{Object, Raw, Splice};
use crate::system::hold;

/// The file says how much work its key takes. OpenTofu's default is 600,000.
const MAX_ITERATIONS: u32 = 10_000_000;
const NONCE_BYTES: usize = 12;
/// What an envelope repeats of the state inside it. OpenTofu refuses one that disagrees.
const REPEATED: [&str; 2] = ["serial", "lineage"];

/// A derived key, or the passphrase that a chain starts with.
type Key = Vec<u8>;

/// One `method` block.
pub(crate) enum Method {
    AesGcm {
        passphrase: String,
        /// The names in `meta` of the key providers. Each one's key is the next one's passphrase.
        chain: Vec<String>,
        aad: Vec<u8>,
    },
    Unencrypted,
    /// Why upstate cannot use it. That matters only if no other method opens the state.
    Unusable(String),
}

/// The method for states, and its fallbacks.
pub(crate) struct Encryption {
    methods: Vec<Method>,
    /// Keys by passphrase and recipe: each takes most of a second to derive.
    keys: Mutex<HashMap<(Key, Recipe), Key>>,
}

/// How a key provider made its key.
#[derive(Clone, PartialEq, Eq, Hash, Deserialize)]
struct Recipe {
    salt: String,
    iterations: u64,
    hash_function: String,
    key_length: usize,
}

/// Puts a new state into the envelope that an old one came out of.
pub(crate) struct Sealer {
    /// With its `encrypted_data` emptied.
    envelope: String,
    key: Key,
    aad: Vec<u8>,
}

impl Encryption {
    pub(crate) fn new(methods: Vec<Method>) -> Self {
        Self { methods, keys: Mutex::default() }
    }

    /// The state inside an envelope, by the first method that opens it.
    pub(crate) fn open(&self, envelope: &str) -> Result<(Vec<u8>, Sealer), StateError> {
        let root = Raw::parse(envelope)?.object()?;
        if root.string("encryption_version")?.as_deref() != Some("v0") {
            return Err(refusal("its `encryption_version` is not v0, the one that upstate knows"));
        }
        let data = root.required("encrypted_data")?;
        let sealed = BASE64_STANDARD.decode(data.string()?.as_bytes()).unwrap_or_default();
        let (nonce, sealed) = sealed
            .split_first_chunk::<NONCE_BYTES>()
            .ok_or_else(|| data.malformed("`encrypted_data` is cut short, or is not base64"))?;
        let mut reasons = Vec::new();
        for method in &self.methods {
            let reason = match method {
                Method::Unencrypted => continue,
                Method::Unusable(reason) => reason.clone(),
                Method::AesGcm { passphrase, chain, aad } => {
                    let payload = Payload { msg: sealed, aad };
                    match self.decrypt(passphrase, chain, &root, *nonce, payload) {
                        Err(error) => error.to_string(),
                        Ok((plain, key)) => {
                            check_repeated(&root, &plain)?;
                            let mut emptied = Splice::new(&root);
                            emptied.set(&root, "encrypted_data", &"".into())?;
                            let sealer =
                                Sealer { envelope: emptied.finish(), key, aad: aad.clone() };
                            return Ok((plain, sealer));
                        }
                    }
                }
            };
            if !reasons.contains(&reason) {
                reasons.push(reason);
            }
        }
        if reasons.is_empty() {
            return Err(refusal("the settings name no method for `state` that decrypts"));
        }
        Err(refusal(&reasons.join(", and ")))
    }

    /// The plain text, and the key that opened it.
    fn decrypt(
        &self,
        passphrase: &str,
        chain: &[String],
        root: &Object<'_>,
        nonce: [u8; NONCE_BYTES],
        payload: Payload<'_, '_>,
    ) -> Result<(Vec<u8>, Key), KeyError> {
        let key = self.key(passphrase, chain, root)?;
        let plain = cipher(Direction::Open, &key, nonce, payload).ok_or(KeyError::Wrong)?;
        Ok((plain, key))
    }

    fn key(&self, passphrase: &str, chain: &[String], root: &Object<'_>) -> Result<Key, KeyError> {
        let meta = root.object("meta").ok().flatten();
        let recipe = |name: &String| {
            let stored = meta.as_ref().and_then(|meta| meta.exact(name));
            let stored = stored.ok_or_else(|| KeyError::OtherProvider(name.clone()))?;
            let json = stored.string().ok().and_then(|it| BASE64_STANDARD.decode(&*it).ok());
            json.and_then(|json| serde_json::from_slice::<Recipe>(&json).ok())
                .ok_or_else(|| KeyError::NotPbkdf2(name.clone()))
        };
        let mut key = passphrase.as_bytes().to_vec();
        for recipe in chain.iter().map(recipe).collect::<Result<Vec<_>, _>>()? {
            let wanted = (key, recipe);
            let known = hold(&self.keys).get(&wanted).cloned();
            key = match known {
                Some(key) => key,
                None => wanted.1.derive(&wanted.0)?,
            };
            hold(&self.keys).insert(wanted, key.clone());
        }
        Ok(key)
    }
}

/// Why one method does not open a state.
#[derive(Debug, thiserror::Error)]
enum KeyError {
    #[error("it was not written with the key provider {0}, or under another name")]
    OtherProvider(String),
    #[error("its `meta` for {0} is not that of pbkdf2")]
    NotPbkdf2(String),
    #[error("its key does not take from 1 to {} iterations", MAX_ITERATIONS)]
    Iterations,
    #[error("its key is not from 1 to 128 bytes long")]
    Length,
    #[error("its salt is not base64")]
    Salt,
    #[error("its hash function is neither sha256 nor sha512")]
    HashFunction,
    #[error("the passphrase or `aad` is not the one it was written with, or it is damaged")]
    Wrong,
}

impl Recipe {
    fn derive(&self, passphrase: &[u8]) -> Result<Key, KeyError> {
        let Ok(iterations @ 1..=MAX_ITERATIONS) = u32::try_from(self.iterations) else {
            return Err(KeyError::Iterations);
        };
        if !(1..=128).contains(&self.key_length) {
            return Err(KeyError::Length);
        }
        let salt = BASE64_STANDARD.decode(&self.salt).map_err(|_| KeyError::Salt)?;
        let mut key = vec![0; self.key_length];
        match self.hash_function.as_str() {
            "sha256" => pbkdf2::pbkdf2_hmac::<Sha256>(passphrase, &salt, iterations, &mut key),
            "sha512" => pbkdf2::pbkdf2_hmac::<Sha512>(passphrase, &salt, iterations, &mut key),
            _ => return Err(KeyError::HashFunction),
        }
        Ok(key)
    }
}

impl Sealer {
    /// The envelope takes its `serial` from `plain`, so raising that one raises both.
    pub(crate) fn seal(&self, plain: &[u8]) -> Result<Vec<u8>, StateError> {
        let failed = |cause: &str| StateError::Encoding {
            cause: format!("it cannot be encrypted again: {cause}; run upstate again"),
        };
        let nonce = Entropy::default().bytes().map_err(|_| failed("the system gave no nonce"))?;
        let sealed =
            cipher(Direction::Seal, &self.key, nonce, Payload { msg: plain, aad: &self.aad });
        let data = [&nonce[..], &sealed.ok_or_else(|| failed("the cipher refused it"))?].concat();

        let root = Raw::parse(&self.envelope)?.object()?;
        let mut splice = Splice::new(&root);
        for (name, value) in REPEATED.into_iter().zip(repeated_of(plain)?) {
            if !value.is_null() {
                splice.set(&root, name, &value)?;
            }
        }
        splice.set(&root, "encrypted_data", &BASE64_STANDARD.encode(data).into())?;
        Ok(splice.finish().into_bytes())
    }
}

impl fmt::Debug for Encryption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Encryption").field("methods", &self.methods.len()).finish_non_exhaustive()
    }
}

impl fmt::Debug for Sealer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sealer").finish_non_exhaustive()
    }
}

fn refusal(cause: &str) -> StateError {
    StateError::Undecryptable { cause: cause.to_owned() }
}

fn repeated(root: &Object<'_>) -> Result<Vec<Value>, StateError> {
    REPEATED.iter().map(|name| root.field(name)?.map_or(Ok(Value::Null), Raw::value)).collect()
}

fn repeated_of(plain: &[u8]) -> Result<Vec<Value>, StateError> {
    repeated(&Raw::parse(&crate::text::decode(plain)?.0)?.object()?)
}

fn check_repeated(envelope: &Object<'_>, plain: &[u8]) -> Result<(), StateError> {
    let pairs = repeated(envelope)?.into_iter().zip(repeated_of(plain)?);
    let mut pairs = REPEATED.iter().zip(pairs);
    match pairs.find(|(_, (outer, inner))| !outer.is_null() && outer != inner) {
        Some((name, _)) => {
            Err(envelope.raw.malformed(format!("`{name}` is not that of the encrypted state")))
        }
        None => Ok(()),
    }
}

#[derive(Clone, Copy)]
enum Direction {
    Open,
    Seal,
}

fn cipher(
    direction: Direction,
    key: &[u8],
    nonce: [u8; NONCE_BYTES],
    text: Payload<'_, '_>,
) -> Option<Vec<u8>> {
    fn run<C: Aead<NonceSize = U12> + KeyInit>(
        direction: Direction,
        key: &[u8],
        nonce: [u8; NONCE_BYTES],
        text: Payload<'_, '_>,
    ) -> Option<Vec<u8>> {
        let cipher = C::new_from_slice(key).ok()?;
        match direction {
            Direction::Open => cipher.decrypt(&nonce.into(), text).ok(),
            Direction::Seal => cipher.encrypt(&nonce.into(), text).ok(),
        }
    }
    match key.len() {
        16 => run::<Aes128Gcm>(direction, key, nonce, text),
        24 => run::<AesGcm<Aes192, U12>>(direction, key, nonce, text),
        _ => run::<Aes256Gcm>(direction, key, nonce, text),
    }
}
