//! A program that uses every public item of the released crate, with its exact type.
//!
//! The compiler is the test: each `const _` and `fn _name` is checked and never run. Add to these
//! files when an item is released. A line that has to change or go is a break for someone's code.

mod cross_test;
mod engine;
mod plan;
mod rollout;
mod traits;

// It is hidden from the documentation, but a program can call it.
const _: fn() -> std::process::ExitCode = upstate::run_cli;
