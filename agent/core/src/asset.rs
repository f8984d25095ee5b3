//! Tokens. A token is its contract address; a code is only a label.

use crate::{Amount, Network};

/// A token contract and how to show its amounts.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Asset {
    pub contract: String,
    pub code: String,
    pub decimals: u8,
}

/// Network, code and contract of the assets that can be named by code alone.
const WELL_KNOWN: [(Network, &str, &str); 5] = [
    (Network::Testnet, "USDC", "CBIELTK6YBZJU5UP2WWQEUCYKLPU6AUNZ2BQ4WWFEIE3USCIHMXQDAMA"),
    (Network::Testnet, "SXT", "CAYCPWN5YZEHKPGZOXGU3O7R2Q5H7LT7SZ45YIO26VMFM47VBUHOGPO2"),
    (Network::Testnet, "XLM", "CDLZFC3SYJYDZT7K67VZ75HPJVIEUVNIXF47ZG2FB2RMQQVU2HHGCYSC"),
    (Network::Pubnet, "USDC", "CCW67TSZV3SSS2HXMBQ5JFGCKJNXKZM7UQUWUZPUTHXSTZLEO7SJMI75"),
    (Network::Pubnet, "XLM", "CAS3J7GYLGXMF6TDJBBYYSE3HQ6BBSMLNUQ34T6TZMYMW2EVH34XOWMA"),
];

impl Asset {
    /// Every Stellar Asset Contract has seven decimals.
    pub const CLASSIC_DECIMALS: u8 = 7;

    pub fn new(code: &str, contract: &str, decimals: u8) -> Self {
        Self { contract: contract.into(), code: code.into(), decimals }
    }

    /// A classic asset behind its Stellar Asset Contract.
    pub fn classic(code: &str, contract: &str) -> Self {
        Self::new(code, contract, Self::CLASSIC_DECIMALS)
    }

    /// USDC, XLM or (on testnet) SXT, by code in either case or by contract.
    pub fn well_known(network: Network, name: &str) -> Option<Self> {
        WELL_KNOWN
            .iter()
            .filter(|(on, ..)| *on == network)
            .find(|(_, code, contract)| code.eq_ignore_ascii_case(name) || *contract == name)
            .map(|(_, code, contract)| Self::classic(code, contract))
    }

    /// Whether `name` is this asset's code, in either case, or its contract.
    pub fn is_named(&self, name: &str) -> bool {
        self.code.eq_ignore_ascii_case(name) || self.contract == name
    }

    /// An amount for people: `0.01 USDC`.
    pub fn format(&self, amount: Amount) -> String {
        format!("{} {}", amount.to_whole(self.decimals), self.code)
    }
}
