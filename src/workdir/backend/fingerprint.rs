//! One digest of a store's whole configuration, fit to be a cache key.
//!
//! Secrets count, or a cached record would outlive a changed password. But a cache key is no secret,
//! and whoever has the repository could try passwords against it. So where anything is masked, the
//! digest passes through bcrypt, salted with all that is not.

use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use super::schema::{AttributeValues, Schema, without_nulls};
use super::store_config::StoreConfig;

const COST: u32 = 10;

pub(super) fn of(store: Option<&StoreConfig>) -> String {
    let whole = digest(store, |_, _, value| value.clone());
    let open = digest(store, Schema::masked);
    if whole == open {
        return hex::encode(whole);
    }
    let salt = std::array::from_fn(|index| open[index]);
    hex::encode(Sha256::digest(bcrypt::bcrypt(COST, salt, hex::encode(whole).as_bytes())))
}

fn digest(store: Option<&StoreConfig>, view: fn(Schema, &str, &Json) -> Json) -> [u8; 32] {
    let seen = |schema, settings: &AttributeValues| -> Json {
        let settings = without_nulls(settings).into_iter();
        settings.map(|(name, value)| (name.clone(), as_text(view(schema, &name, &value)))).collect()
    };
    let described = store.map(|store| {
        let provider = store.provider.as_ref().map(|it| {
            let settings = seen(Schema::default(), &it.settings);
            json!([it.source.identity().to_string(), it.version, it.supply, settings])
        });
        json!([store.kind, seen(store.schema(), &store.settings), provider])
    });
    let mut described = json!(["upstate backend fingerprint", 1, described]);
    described.sort_all_objects();
    Sha256::digest(described.to_string()).into()
}

/// So that `3` and `"3"` agree even for an attribute whose type upstate does not know.
fn as_text(value: Json) -> Json {
    match value {
        Json::Bool(_) | Json::Number(_) => value.to_string().into(),
        Json::Array(items) => items.into_iter().map(as_text).collect(),
        Json::Object(members) => members.into_iter().map(|(k, v)| (k, as_text(v))).collect(),
        Json::Null | Json::String(_) => value,
    }
}
