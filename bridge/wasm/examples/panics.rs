//! A module for the Go tests, whose second step panics on a server named "broken".

use upstate::Registry;

fn registry() -> Registry {
    let mut builder = Registry::builder();
    builder.provider("example").resource("example_server").step(0, |_| Ok(())).step(1, |state| {
        assert_ne!(state.get_str("name")?.as_deref(), Some("broken"));
        Ok(())
    });
    builder.build().expect("the chain is whole")
}

upstate_wasm::export!(registry());
