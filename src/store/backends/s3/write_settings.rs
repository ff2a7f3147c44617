//! What the settings say about each write: its encryption and its checksum.

use crate::error::Result;
use crate::store::customer_key::CustomerKey;
use crate::store::recognise::is_in_pulumis_folder;
use crate::store::settings::Settings;

pub(super) const SSE: &str = "x-amz-server-side-encryption";
pub(super) const KMS_KEY: &str = "x-amz-server-side-encryption-aws-kms-key-id";

pub(super) type Pairs = Vec<(String, String)>;

/// Which writes have a SHA-256 checksum, which some compatible stores refuse. The others have an MD5.
pub(super) enum Checksums {
    All,
    None,
    /// Pulumi leaves them out for a store that is not AWS's.
    NotInPulumisFolder,
}

impl Checksums {
    pub(super) fn of(settings: &Settings, has_endpoint: bool) -> Result<Self> {
        let wish = settings.text("request_checksum_calculation").map(|it| it.to_ascii_lowercase());
        Ok(match wish.as_deref() {
            _ if settings.flag("skip_s3_checksum")? => Self::None,
            Some("when_required") => Self::None,
            None if has_endpoint => Self::NotInPulumisFolder,
            _ => Self::All,
        })
    }

    pub(super) fn skips(&self, name: &str) -> bool {
        match self {
            Self::All => false,
            Self::None => true,
            Self::NotInPulumisFolder => is_in_pulumis_folder(name),
        }
    }
}

/// The headers for encryption by keys that AWS holds, or else the user's own key.
pub(super) fn encryption(settings: &Settings) -> Result<(Pairs, Option<CustomerKey>)> {
    let (encrypt, kind) = (settings.choice("encrypt")?, settings.text("ssetype"));
    let kind = kind.map(|it| {
        if it.eq_ignore_ascii_case("AES256") { "AES256".into() } else { it.to_lowercase() }
    });
    // In a block a key does nothing without `encrypt`. Elsewhere it speaks for itself.
    let key = |name| settings.text(name).filter(|_| encrypt.unwrap_or(!settings.is_block));
    let pair = |name: &str, value: &str| (name.to_owned(), value.to_owned());
    Ok(match (key("kms_key_id"), key("sse_customer_key"), kind.as_deref()) {
        (Some(id), _, kind) => {
            (vec![pair(SSE, kind.unwrap_or("aws:kms")), pair(KMS_KEY, &id)], None)
        }
        (_, Some(key), _) => (Vec::new(), Some(CustomerKey::parse("sse_customer_key", &key)?)),
        (_, _, Some(kind)) => (vec![pair(SSE, kind)], None),
        _ if encrypt == Some(true) => (vec![pair(SSE, "AES256")], None),
        _ => (Vec::new(), None),
    })
}
