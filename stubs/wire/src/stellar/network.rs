//! Networks, and the assets whose contract ids they decide.

use std::fmt;

use sha2::{Digest, Sha256};
use stellar_xdr::{self as xdr, AccountId, AlphaNum4, AlphaNum12, AssetCode, ContractId};

use super::{Malformed, hash, parse};

const TESTNET_PASSPHRASE: &str = "Test SDF Network ; September 2015";
const PUBNET_PASSPHRASE: &str = "Public Global Stellar Network ; September 2015";
const TESTNET_USDC_ISSUER: &str = "GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5";
const PUBNET_USDC_ISSUER: &str = "GA5ZSEJYB37JRC5AVCIA5MOP4RHTM335X2KGX3IHOJAPP5RE34K4KZVN";
const SXT_ISSUER: &str = "GAC4RE3ZW4G732BC6H3TVQYQ23FCOPTDN4SUQ3TNUARAUSXMDRKM4QUJ";

/// A Stellar network.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Network {
    /// Its name in x402, such as `stellar:testnet`.
    pub id: String,
    /// What its signatures and contract ids are bound to.
    pub passphrase: String,
}

impl Network {
    pub fn testnet() -> Self {
        Self { id: "stellar:testnet".to_owned(), passphrase: TESTNET_PASSPHRASE.to_owned() }
    }

    pub fn pubnet() -> Self {
        Self { id: "stellar:pubnet".to_owned(), passphrase: PUBNET_PASSPHRASE.to_owned() }
    }

    /// Whether money here is real. The passphrase decides, whatever the network is called.
    pub fn is_pubnet(&self) -> bool {
        self.passphrase == PUBNET_PASSPHRASE
    }

    /// The hash of the passphrase, which the protocol calls the network id.
    pub fn hash(&self) -> [u8; 32] {
        Sha256::digest(&self.passphrase).into()
    }

    /// Circle's USDC on this network.
    pub fn usdc(&self) -> Asset {
        let issuer = if self.is_pubnet() { PUBNET_USDC_ISSUER } else { TESTNET_USDC_ISSUER };
        Asset::issued("USDC", issuer).expect("a published asset")
    }

    /// The id of the asset's Stellar Asset Contract, deployed or not.
    pub fn contract(&self, asset: &Asset) -> ContractId {
        let preimage = xdr::HashIdPreimage::ContractId(xdr::HashIdPreimageContractId {
            network_id: self.hash().into(),
            contract_id_preimage: xdr::ContractIdPreimage::Asset(asset.into()),
        });
        ContractId(hash(&preimage).into())
    }

    /// [`Network::contract`] as a `C…` address.
    pub fn contract_address(&self, asset: &Asset) -> String {
        self.contract(asset).to_string()
    }
}

/// A classic asset. It displays as its contract's events name it: `native` or `CODE:ISSUER`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Asset {
    Native,
    Issued { code: AssetCode, issuer: AccountId },
}

impl Asset {
    pub fn issued(code: &str, issuer: &str) -> Result<Self, Malformed> {
        let expected = "an asset code of 1 to 12 letters and digits";
        if code.is_empty() || !code.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Err(Malformed { text: code.to_owned(), expected });
        }
        Ok(Self::Issued { code: parse(code, expected)?, issuer: parse(issuer, "a G… address")? })
    }

    /// The token that STELLARSIGHT publishes on testnet.
    pub fn sxt() -> Self {
        Self::issued("SXT", SXT_ISSUER).expect("a published asset")
    }

    pub fn code(&self) -> String {
        match self {
            Self::Native => "XLM".to_owned(),
            Self::Issued { code, .. } => code.to_string(),
        }
    }

    pub fn issuer(&self) -> Option<&AccountId> {
        match self {
            Self::Native => None,
            Self::Issued { issuer, .. } => Some(issuer),
        }
    }
}

impl fmt::Display for Asset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Native => f.write_str("native"),
            Self::Issued { code, issuer } => write!(f, "{code}:{issuer}"),
        }
    }
}

/// XDR spells an asset in three types with the same variants.
macro_rules! convert_to {
    ($($target:ty),+) => {$(
        impl From<&Asset> for $target {
            fn from(asset: &Asset) -> Self {
                match asset.clone() {
                    Asset::Native => Self::Native,
                    Asset::Issued { code: AssetCode::CreditAlphanum4(asset_code), issuer } => {
                        Self::CreditAlphanum4(AlphaNum4 { asset_code, issuer })
                    }
                    Asset::Issued { code: AssetCode::CreditAlphanum12(asset_code), issuer } => {
                        Self::CreditAlphanum12(AlphaNum12 { asset_code, issuer })
                    }
                }
            }
        }
    )+};
}

convert_to!(xdr::Asset, xdr::TrustLineAsset, xdr::ChangeTrustAsset);

impl From<xdr::Asset> for Asset {
    fn from(asset: xdr::Asset) -> Self {
        match asset {
            xdr::Asset::Native => Self::Native,
            xdr::Asset::CreditAlphanum4(AlphaNum4 { asset_code, issuer }) => {
                Self::Issued { code: AssetCode::CreditAlphanum4(asset_code), issuer }
            }
            xdr::Asset::CreditAlphanum12(AlphaNum12 { asset_code, issuer }) => {
                Self::Issued { code: AssetCode::CreditAlphanum12(asset_code), issuer }
            }
        }
    }
}
