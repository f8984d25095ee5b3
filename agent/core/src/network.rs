//! The two Stellar networks that x402 names.

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

/// A Stellar network. It prints and parses as its CAIP-2 id.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[schemars(with = "String", description = "")]
pub enum Network {
    #[strum(serialize = "stellar:testnet")]
    Testnet,
    #[strum(serialize = "stellar:pubnet")]
    Pubnet,
}

impl Network {
    /// The CAIP-2 id.
    pub fn id(self) -> &'static str {
        self.into()
    }

    /// Its hash is part of everything signed, which ties a signature to one network.
    pub fn passphrase(self) -> &'static str {
        match self {
            Self::Testnet => "Test SDF Network ; September 2015",
            Self::Pubnet => "Public Global Stellar Network ; September 2015",
        }
    }

    pub fn explorer_url(self, tx_hash: &str) -> String {
        let network = match self {
            Self::Testnet => "testnet",
            Self::Pubnet => "public",
        };
        format!("https://stellar.expert/explorer/{network}/tx/{tx_hash}")
    }
}

impl Serialize for Network {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.id())
    }
}
