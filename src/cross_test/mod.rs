//! Checks upgraders against what real tools recorded.
//!
//! | against | use |
//! | --- | --- |
//! | a provider's answers to `UpgradeResourceState`, one JSON object per line | [`Pair`] |
//! | Pulumi stacks | [`replay()`], and [`redact()`] to make one that may be committed |
//!
//! `docs/library.md` and `docs/replay.md` give the rules.
//!
//! # Example
//! ```
//! use upstate::{Registry, cross_test::Pair};
//!
//! for line in std::fs::read_to_string("testdata/pairs/aws_eks_cluster.jsonl")?.lines() {
//!     let pair: Pair = line.parse()?;
//!     if pair.is_model() {
//!         pair.check(Registry::built_in())?;
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod pair;
mod redact;
mod replay;
mod stack;

pub use pair::{Pair, PairError};
pub use redact::redact;
pub use replay::{Fault, FaultKind, ReplayError, Replayed, replay};

#[cfg(feature = "plugin")]
pub use crate::plugin::verify::{Comparison, Proof, ProviderError, RealProvider};
