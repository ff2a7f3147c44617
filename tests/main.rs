//! The integration tests. Those in `real_tools` and `public` need more than Rust, and are ignored
//! unless asked for: see docs/development.md.

mod cases;
mod choosing;
mod cli;
mod encrypted;
mod engine;
mod fleet;
mod given_catalogues;
mod hardening;
mod identities;
mod input;
mod layout;
mod legacy;
mod limits;
mod mutations;
mod pairs;
mod plugins;
mod properties;
mod public;
mod pulumi;
mod pulumi_backend;
mod real_tools;
mod released;
mod replay;
mod reports;
mod rollout;
mod runs;
mod saved_plans;
mod secrecy;
mod stores;
mod support;
mod terraform;
mod typed_steps;
mod verdicts;
mod workdirs;
mod writes;
