//! The paying key, which is read when it is first needed.

use std::sync::{Arc, OnceLock};

use stellarsight_rejection::{Code, Rejection};
use stellarsight_stellar::Signer;

use crate::Settings;

/// The key and its address.
pub(crate) struct Payer {
    pub(crate) signer: Box<dyn Signer>,
    pub(crate) address: String,
}

/// The program's own signer, or else the key that the settings name.
pub(crate) struct PayerSource {
    settings: Arc<Settings>,
    payer: OnceLock<Payer>,
    /// Why no key may pay under these settings.
    objection: Option<Rejection>,
}

impl Payer {
    pub(crate) fn of(signer: impl Signer) -> Self {
        Self { address: signer.address(), signer: Box::new(signer) }
    }
}

impl PayerSource {
    pub(crate) fn new(settings: Arc<Settings>, own: Option<Payer>) -> Self {
        let mut objection = settings.check().err();
        if own.is_some() && settings.is_from_stray_file() {
            objection = Some(Code::ConfigMissing.because(
                "The settings come from a ./.env with its own PAYER_SECRET, and it may not govern \
                 another signer. Name the env file explicitly, or remove that key.",
            ));
        }
        Self { settings, payer: own.map_or_else(OnceLock::new, OnceLock::from), objection }
    }

    /// A failure is not remembered, so a running server finds a key file that was made later.
    pub(crate) fn get(&self) -> Result<&Payer, Rejection> {
        if let Some(objection) = &self.objection {
            return Err(objection.clone());
        }
        if let Some(payer) = self.payer.get() {
            return Ok(payer);
        }
        let key = self.settings.load_key()?;
        Ok(self.payer.get_or_init(|| Payer::of(key)))
    }
}
