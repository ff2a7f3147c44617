//! The module `cross_test`.

use std::path::Path;

use serde_json::Value;
use upstate::cross_test::{Comparison, Pair, PairError, Proof, ProviderError, RealProvider};
use upstate::{Registry, UpgradeError};

type Answer<T> = Result<T, ProviderError>;

const _: fn(&Pair) -> bool = Pair::is_model;
const _: fn(&Pair, &Registry) -> Result<Value, PairError> = Pair::check;

const _: fn(String) -> PairError = PairError::Unusable;
const _: fn(UpgradeError) -> PairError = PairError::Upgrade;
const _: fn(Vec<String>) -> PairError = PairError::Differs;

const _: fn(&RealProvider, &Registry, u64, usize) -> Answer<Vec<Proof>> = RealProvider::verify;
const _: fn(&RealProvider, &Registry, &str, u64, &Value) -> Answer<Comparison> =
    RealProvider::compare;
const _: fn(&RealProvider, &str, u64, &Value) -> Answer<String> = RealProvider::record;

fn _real_provider<Program: AsRef<Path>>() {
    let _: fn(&str, Program) -> Answer<RealProvider> = RealProvider::start;
}

const _: [Comparison; 2] = [Comparison::Agrees, Comparison::Unanswered];
const _: fn(String) -> Comparison = Comparison::Differs;

fn _proof(proof: Proof) {
    let Proof { resource_type, from, to, agreed, mismatches, .. } = proof;
    let _: (String, u64, u64) = (resource_type, from, to);
    let _: (usize, Vec<(Value, String)>) = (agreed, mismatches);
}
