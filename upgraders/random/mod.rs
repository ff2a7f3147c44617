//! `hashicorp/random`. Its other types have never left version 0.

mod arguments;
mod password;
mod string;

use crate::engine::ProviderBuilder;

pub(super) fn register(provider: &mut ProviderBuilder) {
    password::register(provider);
    string::register(provider);
}
