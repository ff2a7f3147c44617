//! Holds `export!`, the crate's one public item, to the functions that it was released with.

use upstate::Registry;

fn registry() -> Registry {
    let mut builder = Registry::builder();
    builder.provider("example").resource("example_server").gap(0, 4).step(4, |_| Ok(()));
    builder.build().unwrap()
}

// `examples/built_in.rs` gives it a reference, and `cargo test` compiles that too.
upstate_wasm::export!(registry());

// SAFETY: these are the signatures that docs/wasm-interface.md gives, with this target's pointers.
unsafe extern "C" {
    safe fn upstate_input(length: usize) -> *mut u8;
    safe fn upstate_call() -> u64;
    safe fn upstate_last_step() -> i64;
}

const CALL: &str = r#"{"interface": 1, "upgrade": {
    "provider": "example", "resource_type": "example_server", "target": 5, "framework": false,
    "seed": "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=", "fields": {},
    "outputs": {"__meta": "{\"schema_version\":\"4\"}"}
}}"#;

#[test]
fn the_exports_answer_a_call() {
    assert_eq!(upstate_last_step(), -1);
    let input = upstate_input(CALL.len());
    // SAFETY: the module has just made room for that many bytes there.
    unsafe { input.copy_from_nonoverlapping(CALL.as_ptr(), CALL.len()) };

    // The high half is the answer's address, which fits there only in WebAssembly.
    let length = upstate_call() & u64::from(u32::MAX);

    assert_eq!(upstate_last_step(), 4);
    assert_eq!(length, registry().answer(CALL.as_bytes()).len() as u64);
}
