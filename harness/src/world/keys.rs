//! The keys of a world's accounts.

use stellarsight_stub_wire::stellar::Keypair;

/// Derives each account's key from its name.
pub struct Keys {
    salt: [u8; 32],
}

impl Keys {
    /// The same in every run, so anybody can work them out.
    pub const FIXED: Self = Self { salt: [0; 32] };

    /// Keys that nobody can work out, because a signature here is valid on testnet too.
    pub fn throwaway() -> Result<Self, String> {
        let mut salt = [0; 32];
        getrandom::fill(&mut salt).map_err(|cause| cause.to_string())?;
        Ok(Self { salt })
    }

    pub fn of(&self, name: &str) -> Keypair {
        Keypair::named(&format!("{}{name}", hex::encode(self.salt)))
    }
}
