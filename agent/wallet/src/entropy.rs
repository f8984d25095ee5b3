//! Where nonces come from.

use std::sync::Arc;

use stellarsight_core::Cause;

/// The source of nonces: the operating system, unless a simulation brings a seeded one.
#[derive(Clone, Default)]
pub struct Entropy(Option<Arc<dyn Fn() -> u64 + Send + Sync>>);

impl Entropy {
    /// `next` must never repeat itself for one payer.
    pub fn new(next: impl Fn() -> u64 + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(next)))
    }

    pub(crate) fn nonce(&self) -> Result<i64, Cause> {
        match self.0.as_ref().map_or_else(getrandom::u64, |next| Ok(next())) {
            Ok(random) => Ok((random >> 1).cast_signed()),
            Err(error) => Err(Cause::Unbuildable { error: format!("no random nonce ({error})") }),
        }
    }
}
