//! The module of upstate's own upgraders, for aws, google and random.

upstate_wasm::export!(upstate::Registry::built_in());
