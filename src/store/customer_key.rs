//! A key that the user supplies to a store, for it to encrypt a state with.

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use crate::error::{Error, Result};

/// An AES-256 key that is sent with each request, and that the store does not keep.
pub(super) struct CustomerKey(pub(super) [u8; 32]);

impl CustomerKey {
    pub(super) fn parse(setting: &str, text: &str) -> Result<Self> {
        let key = BASE64_STANDARD.decode(text.trim()).ok().and_then(|key| key.try_into().ok());
        key.map(Self).ok_or_else(|| Error::config(format!("{setting} must be 32 bytes in base64")))
    }

    /// The headers of Azure and GCS, whose names start with `prefix`.
    pub(super) fn headers(&self, prefix: &str) -> Vec<(String, String)> {
        vec![
            (format!("{prefix}-encryption-algorithm"), "AES256".to_owned()),
            (format!("{prefix}-encryption-key"), BASE64_STANDARD.encode(self.0)),
            (
                format!("{prefix}-encryption-key-sha256"),
                BASE64_STANDARD.encode(Sha256::digest(self.0)),
            ),
        ]
    }
}
