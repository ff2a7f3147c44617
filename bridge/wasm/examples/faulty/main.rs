//! A module for the Go tests, with a fault planted in each chain.

mod chains;

upstate_wasm::export!(chains::registry());
