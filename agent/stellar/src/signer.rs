//! The seam to the payer's key.

use futures_util::future::BoxFuture;
use stellar_strkey::ed25519::PublicKey;
use stellarsight_core::{Cause, text};

/// Why a [`Signer`] failed. Its text is shown to the caller, so it must hold no secret.
pub type SignerError = Box<dyn std::error::Error + Send + Sync>;

/// An ed25519 key of a Stellar account, wherever it lives.
///
/// The wallet asks only for signatures over hashes of what it built itself, after the policy
/// passed and the journal was written.
pub trait Signer: Send + Sync + 'static {
    fn public_key(&self) -> [u8; 32];

    /// A pure ed25519 signature whose message is these 32 bytes.
    fn sign(&self, hash: [u8; 32]) -> BoxFuture<'_, Result<[u8; 64], SignerError>>;

    /// The `G…` address.
    fn address(&self) -> String {
        PublicKey(self.public_key()).to_string().as_str().to_owned()
    }
}

pub(crate) async fn sign_hash(signer: &dyn Signer, hash: [u8; 32]) -> Result<[u8; 64], Cause> {
    let signed = signer.sign(hash).await;
    signed.map_err(|error| Cause::SignerFailed { error: text::excerpt(&error.to_string()) })
}
