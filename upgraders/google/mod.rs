//! `hashicorp/google`.

mod storage_bucket;

use crate::engine::ProviderBuilder;

pub(super) fn register(provider: &mut ProviderBuilder) {
    storage_bucket::register(provider);
}
