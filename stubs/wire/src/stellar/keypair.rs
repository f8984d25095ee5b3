//! Throwaway account keys.

use std::fmt;

use ed25519_dalek::{Signer, SigningKey};
use sha2::{Digest, Sha256};
use stellar_strkey::ed25519::PrivateKey;
use stellar_xdr::{AccountId, DecoratedSignature, PublicKey, Signature, SignatureHint};

use super::Malformed;

/// An account's key. `Debug` shows the address alone.
#[derive(Clone)]
pub struct Keypair(SigningKey);

impl Keypair {
    fn from_seed(seed: [u8; 32]) -> Self {
        Self(SigningKey::from_bytes(&seed))
    }

    /// The same key for the same name, so anyone can derive it. Never fund one on a public network.
    pub fn named(name: &str) -> Self {
        Self::from_seed(Sha256::digest(name).into())
    }

    /// Reads an `S…` secret. The error does not repeat it.
    pub fn from_secret(secret: &str) -> Result<Self, Malformed> {
        let key = PrivateKey::from_string(secret)
            .map_err(|_| Malformed { text: "the secret".to_owned(), expected: "an S… key" })?;
        Ok(Self::from_seed(key.0))
    }

    /// The `S…` secret.
    pub fn secret(&self) -> String {
        format!("{}", PrivateKey(self.0.to_bytes()).as_unredacted())
    }

    /// The `G…` address.
    pub fn address(&self) -> String {
        self.account_id().to_string()
    }

    pub fn account_id(&self) -> AccountId {
        AccountId(PublicKey::PublicKeyTypeEd25519(self.public_key().into()))
    }

    pub(super) fn public_key(&self) -> [u8; 32] {
        self.0.verifying_key().to_bytes()
    }

    pub(super) fn sign(&self, hash: &[u8; 32]) -> [u8; 64] {
        self.0.sign(hash).to_bytes()
    }

    /// A signature as an envelope carries it, with the end of the public key as its hint.
    pub(super) fn sign_envelope(&self, hash: &[u8; 32]) -> DecoratedSignature {
        let [.., a, b, c, d] = self.public_key();
        let signature = self.sign(hash).try_into().expect("a signature has 64 bytes");
        DecoratedSignature { hint: SignatureHint([a, b, c, d]), signature: Signature(signature) }
    }
}

impl fmt::Debug for Keypair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Keypair").field(&self.address()).finish()
    }
}
