//! The integration tests. Those in `real_tools` and `public` need more than Rust, and are ignored
//! unless asked for: see docs/development.md.

mod cases;
mod cli;
mod engine;
mod fleet;
mod input;
mod legacy;
mod pairs;
mod properties;
mod public;
mod pulumi;
mod pulumi_backend;
mod real_tools;
mod rollout;
mod support;
mod terraform;
mod writes;
