//! The full schema of the newest recorded release of each provider that has a binary to ask.
//!
//! `upstate provider record` writes them. Only the program has them: the library has no use for one.

use std::sync::{Arc, OnceLock};

use flate2::read::GzDecoder;
use semver::Version;

use super::Recorded;
use crate::engine::release_schema::ReleaseSchema;

struct Shipped {
    name: &'static str,
    packed: &'static [u8],
    parsed: OnceLock<Arc<ReleaseSchema>>,
}

#[cfg(feature = "cli")]
static SHIPPED: [Shipped; 6] = [
    Shipped::new("aws", include_bytes!("aws/schema.json.gz")),
    Shipped::new("azurerm", include_bytes!("azurerm/schema.json.gz")),
    Shipped::new("google", include_bytes!("google/schema.json.gz")),
    Shipped::new("kubernetes", include_bytes!("kubernetes/schema.json.gz")),
    Shipped::new("random", include_bytes!("random/schema.json.gz")),
    Shipped::new("tls", include_bytes!("tls/schema.json.gz")),
];
#[cfg(not(feature = "cli"))]
static SHIPPED: [Shipped; 0] = [];

impl Shipped {
    const fn new(name: &'static str, packed: &'static [u8]) -> Self {
        Self { name, packed, parsed: OnceLock::new() }
    }
}

pub(crate) fn shipped_schema(recorded: &Recorded, release: &Version) -> Option<Arc<ReleaseSchema>> {
    let shipped = SHIPPED.iter().find(|it| it.name == recorded.name)?;
    if recorded.catalogue().releases.last() != Some(release) {
        return None;
    }
    let parse = || {
        let json = std::io::read_to_string(GzDecoder::new(shipped.packed)).ok();
        let schema = json.and_then(|json| serde_json::from_str(&json).ok());
        Arc::new(schema.expect("every test run parses the schemas"))
    };
    Some(Arc::clone(shipped.parsed.get_or_init(parse)))
}
