//! Randomness for steps and for sealing secrets.

use sha2::{Digest, Sha256};

use super::error::StepError;

/// The system's generator, or a stream from a seed where there is none (WebAssembly) and in tests.
#[derive(Clone, Default)]
pub(crate) struct Entropy {
    seed: Option<[u8; 32]>,
    blocks: u64,
}

impl Entropy {
    pub(crate) fn seeded(seed: [u8; 32]) -> Self {
        Self { seed: Some(seed), blocks: 0 }
    }

    /// A stream that repeats nothing of this one, however far this one has been drawn.
    pub(super) fn successor(&self) -> Self {
        let next = |seed| Sha256::new().chain_update(seed).chain_update("successor").finalize();
        Self { seed: self.seed.map(|seed| next(seed).into()), blocks: 0 }
    }

    pub(crate) fn bytes<const N: usize>(&mut self) -> Result<[u8; N], StepError> {
        let Some(seed) = self.seed else {
            return from_system().ok_or_else(|| StepError::failed("no source of randomness"));
        };
        let mut bytes = [0; N];
        for chunk in bytes.chunks_mut(32) {
            let block = Sha256::new().chain_update(seed).chain_update(self.blocks.to_le_bytes());
            chunk.copy_from_slice(&block.finalize()[..chunk.len()]);
            self.blocks += 1;
        }
        Ok(bytes)
    }
}

#[cfg(not(all(target_arch = "wasm32", target_os = "unknown")))]
fn from_system<const N: usize>() -> Option<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).ok().map(|()| bytes)
}

#[cfg(all(target_arch = "wasm32", target_os = "unknown"))]
fn from_system<const N: usize>() -> Option<[u8; N]> {
    None
}
