//! `random_password`: schema versions 0 to 3.

use base64::Engine;
use base64::alphabet::BCRYPT;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};

use super::arguments::complete_arguments;
use crate::engine::{Attributes, ProviderBuilder, StepError};

/// The only cost that the provider has ever used.
const COST: u32 = 10;
const BASE64: GeneralPurpose = GeneralPurpose::new(&BCRYPT, NO_PAD);

pub(super) fn register(provider: &mut ProviderBuilder) {
    provider
        .resource("random_password")
        .step(0, hash_result)
        .step(1, complete_arguments)
        .step(2, |state| complete_arguments(state).and_then(|()| repair_hash(state)));
}

fn hash_result(state: &mut Attributes) -> Result<(), StepError> {
    let salt = state.random_bytes()?;
    let result = state.get_str("result")?.unwrap_or_default();
    state.set("bcrypt_hash", format!("$2a${COST}${}", salt_and_digest(&result, salt)))
}

/// Some releases stored the hash of another value. What is no hash of theirs is left alone.
fn repair_hash(state: &mut Attributes) -> Result<(), StepError> {
    let hash = state.get_str("bcrypt_hash")?.unwrap_or_default();
    let Some(stored) = hash.strip_prefix(&format!("$2a${COST}$")) else { return Ok(()) };
    let salt = stored.get(..22).and_then(|salt| BASE64.decode(salt).ok()?.try_into().ok());
    let Some(salt) = salt else { return Ok(()) };
    let result = state.get_str("result")?.unwrap_or_default();
    if salt_and_digest(&result, salt) == stored { Ok(()) } else { hash_result(state) }
}

/// The part of a hash after its cost.
///
/// The crate's own formatting comes only with a system generator, which WebAssembly lacks.
fn salt_and_digest(password: &str, salt: [u8; 16]) -> String {
    let key: Vec<u8> = password.bytes().chain([0]).take(72).collect();
    BASE64.encode(salt) + &BASE64.encode(&bcrypt::bcrypt(COST, salt, &key)[..23])
}
