//! Exports an [`upstate::Registry`] as a `wasm32-unknown-unknown` module that imports nothing.
//!
//! `docs/bridge.md` is the guide, and `docs/wasm-interface.md` describes the exports.

mod last_step;

/// Makes this crate, a `cdylib`, the module of a registry.
///
/// The argument is evaluated on each call, and gives a `Registry` or a reference to one.
///
/// ```
/// upstate_wasm::export!(upstate::Registry::built_in());
/// ```
#[macro_export]
macro_rules! export {
    ($registry:expr) => {
        const _: () = {
            #[unsafe(no_mangle)]
            extern "C" fn upstate_input(length: usize) -> *mut u8 {
                $crate::exports::input(length)
            }

            #[unsafe(no_mangle)]
            extern "C" fn upstate_call() -> u64 {
                $crate::exports::call(&$registry)
            }

            #[unsafe(no_mangle)]
            extern "C" fn upstate_last_step() -> i64 {
                $crate::exports::last_step()
            }
        };
    };
}

/// What [`export!`] expands to. This is not part of the crate's interface.
#[doc(hidden)]
pub mod exports {
    use std::cell::RefCell;

    pub use crate::last_step::last_step;

    thread_local! {
        /// The call, and then its answer.
        static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
    }

    pub fn input(length: usize) -> *mut u8 {
        BUFFER.set(vec![0; length]);
        BUFFER.with_borrow_mut(|buffer| buffer.as_mut_ptr())
    }

    pub fn call(registry: &upstate::Registry) -> u64 {
        let call = BUFFER.take();
        BUFFER.set(crate::last_step::watch(|| registry.answer(&call)));
        BUFFER.with_borrow(|it| (it.as_ptr().expose_provenance() as u64) << 32 | it.len() as u64)
    }
}
