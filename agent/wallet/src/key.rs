//! A key in this process's memory, and its file.

use std::{fs, io::Write, path::Path};

use ed25519_dalek::{Signer as _, SigningKey};
use futures_util::future::BoxFuture;
use secrecy::{ExposeSecret, SecretString};
use stellar_strkey::ed25519::PrivateKey;
use stellarsight_core::text;
use stellarsight_journal::private;
use stellarsight_rejection::{Code, Rejection};
use stellarsight_stellar::{Signer, SignerError};

use crate::settings::read_text;

/// A key in this process's memory, wiped when dropped.
pub struct LocalKey(SigningKey);

impl LocalKey {
    /// Reads an `S…` seed. `None` where it is not one.
    pub fn from_secret(secret: &str) -> Option<Self> {
        let seed = PrivateKey::from_string(secret.trim().trim_matches(['"', '\''])).ok()?;
        Some(Self(SigningKey::from_bytes(&seed.0)))
    }

    /// Reads a file that holds one `S…` seed.
    pub fn from_file(path: &Path) -> Result<Self, Rejection> {
        let unusable = |why: &dyn std::fmt::Display| {
            let path = text::path(path);
            Code::ConfigMissing
                .because(format!("The key file {path} (PAYER_SECRET_FILE) cannot be used: {why}."))
        };
        let text = SecretString::from(read_text(path).map_err(|error| unusable(&error))?);
        Self::from_secret(text.expose_secret())
            .ok_or_else(|| unusable(&"it must hold one seed, 56 characters that begin with S"))
    }

    /// Makes a new key and writes it to an owner-only file. An existing file is never replaced.
    pub fn create(path: &Path) -> Result<Self, Rejection> {
        let write = || {
            let mut seed = PrivateKey([0; 32]);
            getrandom::fill(&mut seed.0).map_err(std::io::Error::other)?;
            path.parent().map_or(Ok(()), private::create_folder)?;
            let mut file = private::file().create_new(true).open(path)?;
            writeln!(file, "{}", seed.as_unredacted())
                .and_then(|()| file.sync_all())
                .inspect_err(|_| drop(fs::remove_file(path)))?;
            Ok(Self(SigningKey::from_bytes(&seed.0)))
        };
        write().map_err(|error: std::io::Error| {
            let path = text::path(path);
            Code::ConfigMissing.because(match error.kind() {
                std::io::ErrorKind::AlreadyExists => format!(
                    "The key file {path} exists and is never overwritten. For another key, set \
                     PAYER_SECRET_FILE to a new path."
                ),
                _ => format!("The key file {path} cannot be written: {error}."),
            })
        })
    }
}

impl Signer for LocalKey {
    fn public_key(&self) -> [u8; 32] {
        self.0.verifying_key().to_bytes()
    }

    fn sign(&self, hash: [u8; 32]) -> BoxFuture<'_, Result<[u8; 64], SignerError>> {
        Box::pin(async move { Ok(self.0.sign(&hash).to_bytes()) })
    }
}
